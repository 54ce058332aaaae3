//! The floor, inside its sandbox: sends the client the recorded frames, and keeps and judges nothing.

use std::fs;
use std::io::{BufRead, BufReader, Lines, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::script::{Action, Script, text};
use crate::{Result, model};

pub const ARGUMENT: &str = "--drive";
pub const SCRIPT: &str = "/opt/script.json";
/// Where the harness runs git. A journal does not say.
const MARKET: &str = "/sandbox/market";

pub fn drive() -> Result<()> {
    let Script {
        env,
        workspace,
        actions,
        replies,
        hooks,
    } = serde_json::from_slice(&fs::read(SCRIPT)?)?;
    let unused = model::serve(
        env["ANTHROPIC_BASE_URL"].trim_start_matches("http://"),
        replies,
    )?;
    [&env["HOME"], &workspace, MARKET]
        .into_iter()
        .try_for_each(fs::create_dir_all)?;
    let command = |argv: &[String]| {
        let mut command = Command::new(&argv[0]);
        command
            .args(&argv[1..])
            .envs(&env)
            .current_dir(if argv[0] == "git" { MARKET } else { &workspace });
        command
    };
    let (mut client, mut answered) = (None, 0);
    for action in actions {
        match action {
            Action::Write { path, text } => write(Path::new(&path), &text)?,
            Action::Exec(argv) if command(&argv).output()?.status.success() => {}
            Action::Exec(argv) => return Err(format!("the floor could not run {argv:?}").into()),
            Action::Start(argv) => client = Some(Client::start(command(&argv))?),
            Action::Send(frame) => client
                .as_mut()
                .ok_or("no client is open")?
                .exchange(&frame)?,
            Action::Hangup => answered += client.take().ok_or("no client is open")?.finish()?,
        }
    }
    // A floor that skipped work would look fast.
    match unused() {
        0 if answered == hooks => Ok(()),
        0 => Err(format!("the floor ran {answered} hooks, and the harness {hooks}").into()),
        count => Err(format!("the floor made {count} model requests too few").into()),
    }
}

fn write(path: &Path, text: &str) -> std::io::Result<()> {
    let draft = "/sandbox/draft";
    let mode = if text.starts_with("#!") { 0o755 } else { 0o644 };
    fs::File::options()
        .write(true)
        .create_new(true)
        .mode(mode)
        .open(draft)?
        .write_all(text.as_bytes())?;
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::rename(draft, path)
}

struct Client {
    child: Child,
    frames: Lines<BufReader<ChildStdout>>,
    hooks_started: usize,
    hooks_answered: usize,
}

impl Client {
    fn start(mut command: Command) -> Result<Self> {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let frames = BufReader::new(child.stdout.take().ok_or("stdout is not piped")?).lines();
        Ok(Self {
            child,
            frames,
            hooks_started: 0,
            hooks_answered: 0,
        })
    }

    fn send(&mut self, frame: &Value) -> Result<()> {
        let stdin = self.child.stdin.as_mut().ok_or("stdin is closed")?;
        Ok(stdin.write_all(format!("{frame}\n").as_bytes())?)
    }

    /// Sends a frame, and waits for its answer and for every hook that has started.
    fn exchange(&mut self, frame: &Value) -> Result<()> {
        self.send(frame)?;
        let answer = if frame["type"] == "user" {
            "result"
        } else {
            "control_response"
        };
        let mut done = false;
        while !done || self.hooks_answered < self.hooks_started {
            let heard: Value = serde_json::from_str(
                &self
                    .frames
                    .next()
                    .ok_or("the floor's client ended early")??,
            )?;
            match (text(&heard["type"]), text(&heard["subtype"])) {
                ("system", "hook_started") => self.hooks_started += 1,
                ("system", "hook_response") => self.hooks_answered += 1,
                ("control_request", _) => {
                    let allow =
                        json!({ "behavior": "allow", "updatedInput": heard["request"]["input"] });
                    let response = json!({ "subtype": "success", "request_id": heard["request_id"], "response": allow });
                    self.send(&json!({ "type": "control_response", "response": response }))?;
                }
                _ if heard["is_error"] == true => {
                    return Err(format!("a turn of the floor failed: {heard}").into());
                }
                (kind, _) => done |= kind == answer,
            }
        }
        Ok(())
    }

    /// Gives the number of hooks that answered.
    fn finish(mut self) -> Result<usize> {
        drop(self.child.stdin.take());
        self.frames.for_each(drop);
        let status = self.child.wait()?;
        if status.success() {
            Ok(self.hooks_answered)
        } else {
            Err(format!("the floor's client: {status}").into())
        }
    }
}
