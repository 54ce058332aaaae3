//! A run that a signal or its deadline stops keeps its evidence, and leaves nothing running.

use std::process::Stdio;
use std::time::Duration;
use std::{fs, process, thread};

use super::machine::{Live, Sandbox};
use crate::support::{Exit, Ran};

const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// A `sleep` of about a day, whose exact length marks it among the machine's processes.
struct Sleeper {
    seconds: String,
}

impl Sleeper {
    /// Each test gives a number of its own.
    fn new(test: u32) -> Self {
        let seconds = format!("{}.{}", 86_300 + test, process::id());
        Self { seconds }
    }

    /// Writes `s.toml`, whose one step starts this sleeper.
    fn write_scenario(&self, live: &Live) {
        live.copy("fixtures/cases/good-guard/plugin", "plugin");
        let seconds = &self.seconds;
        let scenario = format!(
            r#"plugin = "plugin"
            step = [{{ bash = "sleep {seconds}", expect = {{ allowed = true }} }}]"#
        );
        live.write("s.toml", &scenario);
    }

    fn is_running(&self) -> bool {
        let command_line = format!("sleep\0{}\0", self.seconds);
        for process in fs::read_dir("/proc").unwrap().flatten() {
            let read = fs::read(process.path().join("cmdline"));
            if read.is_ok_and(|bytes| bytes == command_line.as_bytes()) {
                return true;
            }
        }
        false
    }
}

fn assert_stopped_by(signal: &str, sandbox: Sandbox, sleeper: &Sleeper) {
    let Some(live) = Live::in_sandbox(sandbox) else {
        return;
    };
    sleeper.write_scenario(&live);
    let mut command = live.sandboxed("run s.toml --out out");
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    // The run has a deadline of its own, which bounds this wait.
    while !sleeper.is_running() && child.try_wait().unwrap().is_none() {
        thread::sleep(POLL_INTERVAL);
    }
    if sleeper.is_running() {
        live.shell(&format!("kill -{signal} {}", child.id()));
    }
    Ran::from(child.wait_with_output().unwrap()).exits(Exit::Interrupted);
    assert!(!sleeper.is_running());

    assert!(
        live.read("out/journal.jsonl")
            .contains(r#""kind":"hook_end""#)
    );
    let replayed = live.run("replay out --json").exits(Exit::Rejected);
    assert!(replayed.report().rules().contains(&"run-finished"));
}

#[test]
fn ctrl_c_keeps_what_was_seen_and_leaves_no_process() {
    assert_stopped_by("INT", Sandbox::Embedded, &Sleeper::new(1));
}

#[test]
fn sigterm_keeps_what_was_seen_and_leaves_no_container() {
    assert_stopped_by("TERM", Sandbox::Docker, &Sleeper::new(2));
}

#[test]
fn a_run_past_its_deadline_is_rejected_as_incomplete() {
    let Some(live) = Live::new() else { return };
    let sleeper = Sleeper::new(3);
    sleeper.write_scenario(&live);
    let ran = live.drive("run s.toml --deadline 2").exits(Exit::Rejected);
    assert_eq!(ran.report().rules(), ["run-finished"]);
    assert!(!sleeper.is_running());
}
