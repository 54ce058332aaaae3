//! One container: the isolation that it asks for and gets, its streams, and its removal whatever happens.

use std::collections::HashMap;
use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use bollard::container::{AttachContainerResults, LogOutput};
use bollard::errors::Error as EngineError;
use bollard::models::{
    ContainerCreateBody, ContainerInspectResponse, HealthConfig, HostConfig, HostConfigLogConfig,
    ResourcesUlimits,
};
use bollard::query_parameters::{
    AttachContainerOptions, CreateContainerOptions, DownloadFromContainerOptions,
    RemoveContainerOptions,
};
use futures_util::StreamExt;
use tokio::io::AsyncWriteExt;

use super::LABEL;
use super::connection::{Answer, Connection, SHORT};
use crate::error::{Error, Result};
use crate::progress::Monitor;
use crate::sandbox::LAUNCH_ARGUMENT;
use crate::sandbox::record::{
    Container, DOCKER, Ending, FileDigest, MEMORY_BYTES, MILLICPUS, PIDS, SCRATCH_BYTES, USER,
};
use crate::sandbox::rootfs::HOSTNAME;
use crate::sandbox::supervise::{Supervisor, TICK};
use crate::{cache, digest, layout};

const STOP_LIMIT: Duration = Duration::from_secs(10);
/// A quota, unlike a count of CPUs, is accepted by an engine that has only one.
const CPU_PERIOD: i64 = 100_000;

/// A container that exists until this value is dropped, or this process dies.
pub struct Created<'a> {
    connection: &'a Connection,
    pub name: String,
    /// A process that removes the container when its stdin closes.
    reaper: Child,
}

/// The promise, in the engine's terms. The image's own variables are named in `unset`.
pub fn confined(image: &str, argument: &str, unset: &[String]) -> ContainerCreateBody {
    let scratch = format!("rw,exec,nosuid,nodev,size={SCRATCH_BYTES},mode=1777");
    let host_config = HostConfig {
        network_mode: Some("none".into()),
        ipc_mode: Some("private".into()),
        readonly_rootfs: Some(true),
        cap_drop: Some(vec!["ALL".into()]),
        security_opt: Some(vec!["no-new-privileges".into()]),
        // An init process would share the guest's stdout, and be open to every hook.
        init: Some(false),
        pids_limit: Some(PIDS as i64),
        memory: Some(MEMORY_BYTES as i64),
        memory_swap: Some(MEMORY_BYTES as i64),
        cpu_period: Some(CPU_PERIOD),
        cpu_quota: Some(CPU_PERIOD * MILLICPUS as i64 / 1000),
        ulimits: Some(vec![ResourcesUlimits {
            name: Some("core".into()),
            soft: Some(0),
            hard: Some(0),
        }]),
        tmpfs: Some(HashMap::from([(layout::SCRATCH.into(), scratch)])),
        log_config: Some(HostConfigLogConfig {
            typ: Some("none".into()),
            config: None,
        }),
        ..HostConfig::default()
    };
    ContainerCreateBody {
        hostname: Some(HOSTNAME.into()),
        user: Some(format!("{USER}:{USER}")),
        working_dir: Some(layout::SCRATCH.into()),
        cmd: Some(vec![argument.into()]),
        // A name with no value takes the variable away.
        env: Some(
            unset
                .iter()
                .cloned()
                .chain(["PATH".into(), "HOSTNAME".into()])
                .collect(),
        ),
        healthcheck: Some(HealthConfig {
            test: Some(vec!["NONE".into()]),
            ..HealthConfig::default()
        }),
        attach_stdin: Some(true),
        open_stdin: Some(true),
        stdin_once: Some(true),
        host_config: Some(host_config),
        ..idle(image)
    }
}

/// For a container whose files are wanted, and which is never started.
pub fn idle(image: &str) -> ContainerCreateBody {
    ContainerCreateBody {
        image: Some(image.into()),
        entrypoint: Some(vec![layout::GUEST.into()]),
        labels: Some(HashMap::from([(LABEL.into(), String::new())])),
        host_config: Some(HostConfig {
            network_mode: Some("none".into()),
            ..HostConfig::default()
        }),
        ..ContainerCreateBody::default()
    }
}

impl<'a> Created<'a> {
    /// `None` if the engine does not have the image. Creating a container never pulls one.
    pub fn new(
        connection: &'a Connection,
        guest: &Path,
        body: ContainerCreateBody,
    ) -> Result<Option<Self>> {
        let name = format!("tenterhook-{}", cache::random_name()?);
        let mut command = Command::new(guest);
        command
            .args([LAUNCH_ARGUMENT, &connection.host, &name])
            .env_clear()
            .process_group(0);
        let reaper = command
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn();
        let created = Self {
            connection,
            name,
            reaper: reaper.map_err(|error| Error::unreadable(guest, &error))?,
        };
        let options = CreateContainerOptions {
            name: Some(created.name.clone()),
            ..CreateContainerOptions::default()
        };
        let answer = connection.complete(
            SHORT,
            connection.docker.create_container(Some(options), body),
        )?;
        Ok(connection
            .found("create a container", answer)?
            .map(|_| created))
    }

    /// Hashes one file as the engine serves it.
    pub fn read_back(&self, path: &str) -> Result<FileDigest> {
        let options = DownloadFromContainerOptions { path: path.into() };
        let stream = self
            .connection
            .docker
            .download_from_container(&self.name, Some(options));
        let mut archive = tar::Archive::new(self.connection.download(stream));
        let mut first = || {
            digest::sha256_stream(
                archive
                    .entries()?
                    .next()
                    .ok_or(io::ErrorKind::UnexpectedEof)??,
            )
        };
        let (size, sha256) = first().map_err(|error| {
            self.connection
                .refused("read the image back", &error.to_string())
        })?;
        Ok(FileDigest { size, sha256 })
    }

    /// Attaches, and says what isolation the engine has on record.
    pub fn attach(&self) -> Result<(AttachContainerResults, Container)> {
        let docker = &self.connection.docker;
        let options = AttachContainerOptions {
            stream: true,
            stdin: true,
            stdout: true,
            stderr: true,
            ..Default::default()
        };
        let both = async {
            tokio::try_join!(
                docker.attach_container(&self.name, Some(options)),
                docker.inspect_container(&self.name, None)
            )
        };
        let (streams, inspected) = self.connection.call("attach to a container", both)?;
        Ok((streams, isolation(inspected)))
    }

    /// Starts the guest and passes its streams on until it has gone. Gives its exit code.
    pub fn run(
        &self,
        streams: AttachContainerResults,
        supervisor: &mut Supervisor,
    ) -> Result<Option<i64>> {
        let (
            connection,
            AttachContainerResults {
                mut output,
                mut input,
            },
        ) = (self.connection, streams);
        let started =
            connection.complete(SHORT, connection.docker.start_container(&self.name, None))?;
        started.map_err(|error| connection.explain("start a container", &error))?;
        let (sender, mut receiver) = tokio::sync::mpsc::channel::<Vec<u8>>(4);
        supervisor.start(move |bytes| sender.blocking_send(bytes.into()).is_ok());
        connection.runtime.spawn(async move {
            while let Some(bytes) = receiver.recv().await {
                input.write_all(&bytes).await?;
            }
            input.shutdown().await
        });
        Ok(connection.runtime.block_on(async {
            let mut exit = std::pin::pin!(self.exit_code());
            let (mut draining, mut stopping) = (true, None::<Instant>);
            while stopping.is_none_or(|since| since.elapsed() < STOP_LIMIT) {
                if stopping.is_none() && supervisor.must_stop() {
                    stopping = Some(Instant::now());
                    let _ = tokio::time::timeout(STOP_LIMIT, connection.docker.kill_container(&self.name, None)).await;
                }
                tokio::select! {
                    chunk = output.next(), if draining => match chunk {
                        Some(Ok(LogOutput::StdOut { message })) => supervisor.stdout(&message),
                        Some(Ok(other)) => supervisor.stderr(&other.into_bytes()),
                        // A guest that exits with input unread resets the connection.
                        Some(Err(EngineError::IOError { err })) if err.kind() == io::ErrorKind::ConnectionReset => draining = false,
                        Some(Err(_)) => {
                            supervisor.stop(Ending::Lost);
                            draining = false;
                        }
                        None => draining = false,
                    },
                    code = &mut exit, if !draining => return code,
                    () = tokio::time::sleep(TICK) => {}
                }
            }
            None
        }))
    }

    async fn exit_code(&self) -> Option<i64> {
        match std::pin::pin!(self.connection.docker.wait_container(&self.name, None))
            .next()
            .await?
        {
            Ok(answer) => Some(answer.status_code),
            Err(EngineError::DockerContainerWaitError { code, .. }) => Some(code),
            Err(_) => None,
        }
    }
}

impl Drop for Created<'_> {
    fn drop(&mut self) {
        let _ = remove(self.connection, &self.name);
        let _ = self.reaper.kill();
        let _ = self.reaper.wait();
    }
}

fn remove(connection: &Connection, name: &str) -> Result<Answer<()>> {
    let options = RemoveContainerOptions {
        force: true,
        v: true,
        link: false,
    };
    connection.complete(
        SHORT,
        connection.docker.remove_container(name, Some(options)),
    )
}

/// The reaper. Its parent kills it after a tidy removal, so the end of stdin means that the parent is dead.
pub fn reap(host: &str, name: &str) -> ExitCode {
    let _ = io::stdin().read(&mut [0]);
    let Ok(connection) = Connection::open(host, &Monitor::silent()) else {
        return ExitCode::FAILURE;
    };
    // The engine may still be creating the container.
    for _ in 0..20 {
        if matches!(remove(&connection, name), Ok(Ok(()))) {
            return ExitCode::SUCCESS;
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    ExitCode::FAILURE
}

/// An engine drops a limit that its kernel cannot enforce, and then reports it as unset.
fn isolation(inspected: ContainerInspectResponse) -> Container {
    let host = inspected.host_config.unwrap_or_default();
    let positive = |value: Option<i64>| {
        value
            .and_then(|value| u64::try_from(value).ok())
            .filter(|value| *value > 0)
    };
    let security = host.security_opt.unwrap_or_default();
    let private = |mode: &Option<String>| matches!(mode.as_deref(), None | Some("" | "private"));
    let scratch = host
        .tmpfs
        .as_ref()
        .and_then(|mounts| mounts.get(layout::SCRATCH));
    let mounts = inspected.mounts.unwrap_or_default();
    let mounts = mounts
        .iter()
        .filter(|mount| mount.destination.as_deref() != Some(layout::SCRATCH))
        .count();
    let millicpus = positive(host.cpu_quota).zip(positive(host.cpu_period));
    Container {
        sandbox: DOCKER.into(),
        network: host.network_mode.unwrap_or_default(),
        user: inspected
            .config
            .and_then(|config| config.user)
            .unwrap_or_default(),
        read_only_root: host.readonly_rootfs == Some(true),
        privileged: host.privileged == Some(true),
        all_capabilities_dropped: host.cap_drop.unwrap_or_default().contains(&"ALL".into())
            && host.cap_add.unwrap_or_default().is_empty(),
        no_new_privileges: security.iter().any(|option| option == "no-new-privileges"),
        private_namespaces: [&host.pid_mode, &host.ipc_mode, &host.uts_mode]
            .into_iter()
            .all(private),
        machine_mounts: (mounts + host.devices.unwrap_or_default().len()) as u64,
        output_logged: host.log_config.and_then(|log| log.typ).as_deref() != Some("none"),
        syscall_filter: !security
            .iter()
            .any(|option| option.starts_with("seccomp") && option.ends_with("unconfined")),
        scratch_bytes: scratch.and_then(|options| {
            options
                .split(',')
                .find_map(|option| option.strip_prefix("size=")?.parse().ok())
        }),
        pids: positive(host.pids_limit),
        memory_bytes: positive(host.memory),
        swap_bytes: positive(host.memory_swap)
            .zip(positive(host.memory))
            .map(|(both, memory)| both.saturating_sub(memory)),
        millicpus: millicpus.map(|(quota, period)| quota.saturating_mul(1000) / period),
        not_enforced: Vec::new(),
    }
    .declaring_gaps()
}

#[cfg(test)]
mod tests {
    use bollard::models::ContainerConfig;

    use super::*;

    fn reported(edit: fn(&mut HostConfig)) -> Container {
        let mut body = confined("image", "argument", &[]);
        edit(body.host_config.as_mut().unwrap());
        let config = Some(ContainerConfig {
            user: body.user,
            ..ContainerConfig::default()
        });
        isolation(ContainerInspectResponse {
            host_config: body.host_config,
            config,
            ..Default::default()
        })
    }

    #[test]
    fn what_is_asked_of_the_engine_is_the_promise() {
        assert_eq!(reported(|_| {}), Container::promised(DOCKER));
    }

    #[test]
    fn a_limit_that_the_engine_dropped_is_not_recorded_as_in_force() {
        assert_eq!(
            reported(|host| host.memory_swap = Some(-1)).not_enforced,
            ["swap limit"]
        );
        assert_eq!(
            reported(|host| host.pids_limit = Some(0)).weaknesses(),
            ["there is no process limit"]
        );
    }
}
