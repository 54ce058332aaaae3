//! The reaper: a helper process that removes a container if the host is killed.
//!
//! It waits for the end of its stdin, which the host holds open. A host that ends in good order
//! removes the container itself, and then kills the reaper.

use std::io::{self, Read};
use std::path::Path;
use std::process::{Child, Command, ExitCode, Stdio};
use std::time::Duration;

use bollard::query_parameters::RemoveContainerOptions;

use super::connection::{CALL_TIMEOUT, Connection};
use crate::error::{Error, Result};
use crate::progress::Monitor;
use crate::sandbox::options::LAUNCH_ARGUMENT;

const REMOVAL_ATTEMPTS: u32 = 20;
const RETRY_INTERVAL: Duration = Duration::from_millis(100);

/// A running reaper, which is killed on drop.
pub struct Reaper {
    process: Child,
}

impl Reaper {
    /// Starts `executable`, which is tenterhook's own, as the reaper of a container.
    pub fn start(executable: &Path, host: &str, container: &str) -> Result<Self> {
        let mut command = Command::new(executable);
        detach_from_terminal(&mut command);
        let process = command
            .args([LAUNCH_ARGUMENT, host, container])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .map_err(|error| Error::unreadable(executable, &error))?;
        Ok(Self { process })
    }
}

/// Neither Ctrl-C nor the closing of the terminal may reach the reaper.
fn detach_from_terminal(command: &mut Command) {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    #[cfg(windows)]
    {
        const DETACHED_PROCESS: u32 = 0x8;
        std::os::windows::process::CommandExt::creation_flags(command, DETACHED_PROCESS);
    }
}

impl Drop for Reaper {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// The reaper's `main`.
pub fn reap(host: &str, container: &str) -> ExitCode {
    let _ = io::stdin().read(&mut [0]);
    let Ok(connection) = Connection::open(host, &Monitor::silent()) else {
        return ExitCode::FAILURE;
    };
    // The engine may still be creating the container.
    for _ in 0..REMOVAL_ATTEMPTS {
        if remove_container(&connection, container).is_ok() {
            return ExitCode::SUCCESS;
        }
        std::thread::sleep(RETRY_INTERVAL);
    }
    ExitCode::FAILURE
}

/// Removes a container with its volumes, even if it is running.
pub fn remove_container(connection: &Connection, name: &str) -> Result<()> {
    let options = RemoveContainerOptions {
        force: true,
        v: true,
        link: false,
    };
    let removal = connection.docker.remove_container(name, Some(options));
    connection
        .wait_uninterrupted(CALL_TIMEOUT, removal)?
        .map_err(|error| connection.explain("remove a container", &error))
}
