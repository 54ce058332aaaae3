//! The floor's sandbox: bubblewrap with no network, an empty environment and a new home.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use crate::script::Script;
use crate::{Result, driver};

pub struct Floor {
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
        fs::write(
            folder.path().join("passwd"),
            "user:x:1000:1000::/sandbox/home:/bin/bash\n",
        )?;
        Ok(Self {
            folder,
            client,
            driver: std::env::current_exe()?,
        })
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new("bwrap");
        command.args(
            "--unshare-all --clearenv --die-with-parent --new-session --cap-drop ALL".split(' '),
        );
        command.args("--uid 1000 --gid 1000 --proc /proc --dev /dev".split(' '));
        command.args("--tmpfs /sandbox --dir /sandbox/tmp --symlink /sandbox/tmp /tmp".split(' '));
        for folder in ["/usr", "/bin", "/lib", "/lib64", "/etc/alternatives"] {
            command.args(["--ro-bind-try", folder, folder]);
        }
        let files = [
            (&self.client, "/opt/client/claude"),
            (&self.driver, "/opt/driver"),
            (&self.folder.path().join("script.json"), driver::SCRIPT),
            (&self.folder.path().join("passwd"), "/etc/passwd"),
        ];
        for (source, target) in files {
            command.arg("--ro-bind").arg(source).arg(target);
        }
        command.args(["/opt/driver", driver::ARGUMENT]);
        command
    }
}
