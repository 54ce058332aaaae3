//! The floor, inside its sandbox: it follows a [`Script`], and keeps and judges nothing.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::process::Command;

use crate::client::Client;
use crate::error::Result;
use crate::model::Model;
use crate::script::{Action, Script};

/// The argument that makes this executable the driver.
pub const ARGUMENT: &str = "--drive";
pub const SCRIPT_PATH: &str = "/opt/script.json";

/// Where the guest runs git. A journal does not say.
const MARKETPLACE: &str = "/sandbox/market";
const NO_CLIENT: &str = "no client is open";

pub fn drive() -> Result<()> {
    let script: Script = serde_json::from_slice(&fs::read(SCRIPT_PATH)?)?;
    let address = script.env["ANTHROPIC_BASE_URL"].trim_start_matches("http://");
    let model = Model::serve(address, script.replies.clone())?;
    for folder in [&script.env["HOME"], &script.workspace, MARKETPLACE] {
        fs::create_dir_all(folder)?;
    }
    let hooks_answered = take_actions(&script)?;

    // A floor that skipped work would look fast.
    let unused = model.replies_left();
    if unused > 0 {
        return Err(format!("the floor made {unused} model requests too few").into());
    }
    let recorded = script.hooks_answered;
    if hooks_answered != recorded {
        let cause = format!("the floor ran {hooks_answered} hooks, and tenterhook {recorded}");
        return Err(cause.into());
    }
    Ok(())
}

/// Returns the number of hooks that answered.
fn take_actions(script: &Script) -> Result<usize> {
    let mut client = None;
    let mut hooks_answered = 0;
    for action in &script.actions {
        match action {
            Action::Write { path, text } => write_atomically(Path::new(path), text)?,
            Action::Exec(argv) => {
                if !command(script, argv).output()?.status.success() {
                    return Err(format!("the floor could not run {argv:?}").into());
                }
            }
            Action::Start(argv) => client = Some(Client::start(command(script, argv))?),
            Action::Send(frame) => client.as_mut().ok_or(NO_CLIENT)?.exchange(frame)?,
            Action::Hangup => hooks_answered += client.take().ok_or(NO_CLIENT)?.finish()?,
        }
    }
    Ok(hooks_answered)
}

fn command(script: &Script, argv: &[String]) -> Command {
    let mut command = Command::new(&argv[0]);
    command.args(&argv[1..]).envs(&script.env);
    if argv[0] == "git" {
        command.current_dir(MARKETPLACE);
    } else {
        command.current_dir(&script.workspace);
    }
    command
}

/// A running client must never see half a file.
fn write_atomically(path: &Path, text: &str) -> io::Result<()> {
    let draft = "/sandbox/draft";
    let mode = if text.starts_with("#!") { 0o755 } else { 0o644 };
    let mut options = File::options();
    options.write(true).create_new(true).mode(mode);
    options.open(draft)?.write_all(text.as_bytes())?;
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    fs::rename(draft, path)
}
