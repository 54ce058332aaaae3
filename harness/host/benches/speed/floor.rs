//! The floor's sandbox: bubblewrap with no network, an empty environment and a new home.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;

use crate::driver;
use crate::error::Result;
use crate::script::Script;

const SANDBOX_OPTIONS: &str = "--unshare-all --clearenv --die-with-parent --new-session \
    --cap-drop ALL --uid 1000 --gid 1000 --proc /proc --dev /dev \
    --tmpfs /sandbox --dir /sandbox/tmp --symlink /sandbox/tmp /tmp";

/// The machine's folders that the sandbox may read.
const SYSTEM_FOLDERS: [&str; 5] = ["/usr", "/bin", "/lib", "/lib64", "/etc/alternatives"];

const PASSWD: &str = "user:x:1000:1000::/sandbox/home:/bin/bash\n";

/// One script, ready to be run any number of times.
pub struct Floor {
    /// Holds `script.json` and `passwd`.
    folder: TempDir,
    client: PathBuf,
    driver: PathBuf,
}

impl Floor {
    pub fn new(script: &Script, client: PathBuf) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        fs::write(
            folder.path().join("script.json"),
            serde_json::to_vec(script)?,
        )?;
        fs::write(folder.path().join("passwd"), PASSWD)?;
        let driver = env::current_exe()?;
        Ok(Self {
            folder,
            client,
            driver,
        })
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new("bwrap");
        command.args(SANDBOX_OPTIONS.split(' '));
        for folder in SYSTEM_FOLDERS {
            command.args(["--ro-bind-try", folder, folder]);
        }
        for (outside, inside) in [
            (&self.client, "/opt/client/claude"),
            (&self.driver, "/opt/driver"),
            (&self.folder.path().join("script.json"), driver::SCRIPT_PATH),
            (&self.folder.path().join("passwd"), "/etc/passwd"),
        ] {
            command.arg("--ro-bind").arg(outside).arg(inside);
        }
        command.args(["/opt/driver", driver::ARGUMENT]);
        command
    }
}
