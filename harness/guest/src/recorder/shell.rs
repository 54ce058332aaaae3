//! Tells a hook from any other use of the shell, and runs it in the real one.

use std::ffi::{OsStr, OsString};
use std::io::{self, BufRead, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt, parent_id};
use std::process::{Child, Command, ExitCode, Stdio};
use std::time::Instant;
use std::{env, fs, mem, thread};

use rustix::process::{Signal, getpid, kill_process, set_parent_process_death_signal};
use tenterhook_core::format::journal::HookEnd;
use tenterhook_core::format::layout::{CLIENT_DIR, EMITTER, HOOK_SIGN, REAL_SH};
use tenterhook_core::hook::HookInput;
use tenterhook_core::util::json;

use super::relay::relay_output;
use crate::hook_socket::{HookStart, Link, Message, Reply, Surroundings};
use crate::private::{ROOT_VARIABLE, echo_script};
use crate::tag::{self, Tag};

/// `arguments` begin with the name by which the shell was called.
pub fn run(real_shell: &str, arguments: &[OsString]) -> io::Result<ExitCode> {
    let mut shell = Command::new(real_shell);
    shell.arg0(&arguments[0]).args(&arguments[1..]);
    match hook_command(arguments) {
        Some(command) => record(shell, command),
        None => Err(shell.exec()),
    }
}

/// A hook is `/PATH/TO/SHELL -c COMMAND`, straight from the client, with the variable that the
/// client gives to hooks. The emitter reports for itself.
fn hook_command(arguments: &[OsString]) -> Option<String> {
    let [shell, flag, command] = arguments else {
        return None;
    };
    let command = command.to_string_lossy();
    let is_hook = flag == "-c"
        && shell.as_encoded_bytes().starts_with(b"/")
        && !command.starts_with(EMITTER)
        && has_hook_sign()
        && is_child_of_client();
    is_hook.then(|| command.into_owned())
}

fn has_hook_sign() -> bool {
    // The sign's value is the name of a variable that the client sets only for hooks.
    let Some(variable) = env::var_os(HOOK_SIGN) else {
        return false;
    };
    env::var_os(variable).is_some()
}

fn is_child_of_client() -> bool {
    // A client that does not wait for its last hooks may have gone by now.
    if tag::is_first_of_a_tree() {
        return true;
    }
    let command_line = fs::read(format!("/proc/{}/cmdline", parent_id()));
    command_line.is_ok_and(|line| line.starts_with(CLIENT_DIR.as_bytes()))
}

fn record(mut shell: Command, command: String) -> io::Result<ExitCode> {
    // A hook's input is one line. The client may keep stdin open after it.
    let mut first_line = Vec::new();
    io::stdin().lock().read_until(b'\n', &mut first_line)?;
    let (link, reply) = report_start(&shell, command, &first_line)?.unzip();
    if reply == Some(Reply::Echo) {
        shell = Command::new(REAL_SH);
        shell.arg(echo_script(getpid().as_raw_nonzero().get()));
    }

    let started = Instant::now();
    let mut child = spawn(shell, first_line)?;
    // From here on, this process and what it starts are no part of the hook. Where processes cannot
    // be tagged, nothing is observed.
    let _ = Tag::Recorder.take();
    let output = relay_output(&mut child)?;
    let status = child.wait()?;
    if let Some(mut link) = link {
        for relay in output.relays {
            link.tell(&Message::Relay(relay))?;
        }
        link.tell(&Message::End(HookEnd {
            exit: status.code(),
            signal: status.signal(),
            stdout: output.stdout,
            stderr: output.stderr,
            duration_ms: started.elapsed().as_millis() as u64,
            own_ms: Some(childrens_processor_ms()),
            partial: output.is_partial,
            ..HookEnd::default()
        }))?;
    }

    // The client must see a hook that a signal ended as one.
    if status.signal().is_some() {
        kill_process(getpid(), Signal::KILL)?;
    }
    Ok(ExitCode::from(status.code().unwrap_or(1) as u8))
}

/// Of the processes that this one has waited for, and of those that they waited for.
fn childrens_processor_ms() -> u64 {
    // SAFETY: zeros are a valid value of this struct, and the call only writes to it.
    let usage = unsafe {
        let mut usage = mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    let times = [usage.ru_utime, usage.ru_stime].into_iter();
    times
        .map(|time| time.tv_sec as u64 * 1000 + time.tv_usec as u64 / 1000)
        .sum()
}

/// Reports nothing if the input names no session, since the command is then no hook after all.
fn report_start(
    shell: &Command,
    command: String,
    input: &[u8],
) -> io::Result<Option<(Link, Reply)>> {
    let raw = String::from_utf8_lossy(input).into_owned();
    if HookInput(&json::parse(&raw)).session().is_none() {
        return Ok(None);
    }
    let root_variable = fs::read_to_string(ROOT_VARIABLE)?;
    let mut link = Link::open()?;
    let reply = link.tell(&Message::Start(HookStart {
        pid: getpid().as_raw_nonzero().get(),
        command,
        root: env::var(root_variable).ok(),
        raw,
        surroundings: surroundings(shell),
        ..HookStart::default()
    }))?;
    Ok(Some((link, reply)))
}

fn surroundings(shell: &Command) -> Surroundings {
    let text = |text: &OsStr| text.to_string_lossy().into_owned();
    let variables = env::vars_os().map(|(name, value)| (text(&name), text(&value)));
    Surroundings {
        shell: text(shell.get_program()),
        environment: variables.collect(),
        folder: text(env::current_dir().unwrap_or_default().as_os_str()),
    }
}

/// Starts the shell, and feeds it the line that was read and then the rest of stdin.
fn spawn(mut shell: Command, first_line: Vec<u8>) -> io::Result<Child> {
    // A client that kills this process means to kill the shell.
    // SAFETY: the closure makes one system call, with no allocation or lock.
    unsafe { shell.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::KILL))?)) };
    let mut child = shell
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;

    if let Some(mut stdin) = child.stdin.take() {
        thread::spawn(move || {
            stdin.write_all(&first_line)?;
            io::copy(&mut io::stdin(), &mut stdin)
        });
    }
    Ok(child)
}
