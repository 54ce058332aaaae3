//! The isolation of a container: what is asked of the engine, and what the engine says is in force.

use std::collections::HashMap;

use bollard::models::{
    ContainerCreateBody, ContainerInspectResponse, HealthConfig, HostConfig, HostConfigLogConfig,
    ResourcesUlimits,
};
use tenterhook_core::format::container::{Container, DOCKER, MILLICPUS, Quota, USER};
use tenterhook_core::format::layout;

use super::images::ROLE_LABEL;
use super::podman;
use crate::sandbox::skeleton::HOSTNAME;

/// In microseconds. A quota, unlike a count of CPUs, is accepted by an engine that has only one.
const CPU_PERIOD: i64 = 100_000;
const NO_NEW_PRIVILEGES: &str = "no-new-privileges";

/// A container that runs the guest with all of the promised isolation. `image_variables` are the
/// names of the variables that the image sets, which the guest must not get.
pub fn confined(
    image: &str,
    argument: &str,
    quota: Quota,
    image_variables: &[String],
) -> ContainerCreateBody {
    // A name with no value takes the variable away.
    let mut unset = image_variables.to_vec();
    unset.extend(["PATH".into(), "HOSTNAME".into()]);
    ContainerCreateBody {
        hostname: Some(HOSTNAME.into()),
        user: Some(format!("{USER}:{USER}")),
        working_dir: Some(layout::SCRATCH.into()),
        cmd: Some(vec![argument.into()]),
        env: Some(unset),
        healthcheck: Some(HealthConfig {
            test: Some(vec!["NONE".into()]),
            ..HealthConfig::default()
        }),
        attach_stdin: Some(true),
        open_stdin: Some(true),
        stdin_once: Some(true),
        host_config: Some(confined_host_config(quota)),
        ..never_started(image)
    }
}

fn confined_host_config(quota: Quota) -> HostConfig {
    let size = quota.scratch_bytes;
    let scratch = format!("rw,exec,nosuid,nodev,size={size},mode=1777");
    HostConfig {
        network_mode: Some("none".into()),
        // The engine would copy in the machine's name server, which cannot be reached. No query
        // would then be sent, and the guest would not learn which host a hook is after.
        dns: Some(vec!["127.0.0.1".into()]),
        dns_search: Some(vec![".".into()]),
        ipc_mode: Some("private".into()),
        readonly_rootfs: Some(true),
        cap_drop: Some(vec!["ALL".into()]),
        security_opt: Some(vec![NO_NEW_PRIVILEGES.into()]),
        // An init process would share the guest's stdout, and be open to every hook.
        init: Some(false),
        pids_limit: Some(quota.processes as i64),
        memory: Some(quota.memory_bytes as i64),
        memory_swap: Some(quota.memory_bytes as i64),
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
    }
}

/// A container of which only the files are wanted.
pub fn never_started(image: &str) -> ContainerCreateBody {
    ContainerCreateBody {
        image: Some(image.into()),
        entrypoint: Some(vec![layout::GUEST.into()]),
        labels: Some(HashMap::from([(ROLE_LABEL.into(), String::new())])),
        host_config: Some(HostConfig {
            network_mode: Some("none".into()),
            ..HostConfig::default()
        }),
        ..ContainerCreateBody::default()
    }
}

/// The isolation that the engine has on record for a container.
pub fn in_force(inspected: ContainerInspectResponse, is_podman: bool) -> Container {
    let host = inspected.host_config.unwrap_or_default();
    let config = inspected.config.unwrap_or_default();
    let security_options = host.security_opt.as_deref().unwrap_or_default();
    let mounts = inspected.mounts.unwrap_or_default();
    let other_mounts = mounts
        .iter()
        .filter(|mount| mount.destination.as_deref() != Some(layout::SCRATCH));
    let devices = host.devices.as_deref().unwrap_or_default();
    let log_driver = host.log_config.as_ref().and_then(|log| log.typ.as_deref());
    let container = Container {
        sandbox: DOCKER.into(),
        network: host.network_mode.clone().unwrap_or_default(),
        user: config.user.unwrap_or_default(),
        read_only_root: host.readonly_rootfs == Some(true),
        privileged: host.privileged == Some(true),
        all_capabilities_dropped: drops_all_capabilities(&host, is_podman),
        no_new_privileges: security_options
            .iter()
            .any(|option| option == NO_NEW_PRIVILEGES),
        private_namespaces: is_private(&host.pid_mode)
            && is_private(&host.ipc_mode)
            && is_private(&host.uts_mode),
        machine_mounts: (other_mounts.count() + devices.len()) as u64,
        output_logged: log_driver != Some("none"),
        syscall_filter: !security_options
            .iter()
            .any(|option| turns_seccomp_off(option)),
        scratch_bytes: scratch_bytes(&host),
        pids: limit(host.pids_limit),
        memory_bytes: limit(host.memory),
        swap_bytes: swap_bytes(&host),
        millicpus: millicpus(&host),
        not_enforced: Vec::new(),
    };
    container.declaring_gaps()
}

/// An engine drops a limit that its kernel cannot enforce, and then reports it as 0 or -1.
fn limit(reported: Option<i64>) -> Option<u64> {
    match reported? {
        value @ 1.. => Some(value as u64),
        _ => None,
    }
}

fn drops_all_capabilities(host: &HostConfig, is_podman: bool) -> bool {
    let all: &[&str] = if is_podman {
        &podman::DEFAULT_CAPABILITIES
    } else {
        &["ALL"]
    };
    let dropped = host.cap_drop.as_deref().unwrap_or_default();
    let added = host.cap_add.as_deref().unwrap_or_default();
    added.is_empty() && all.iter().all(|name| dropped.iter().any(|it| it == name))
}

fn is_private(namespace_mode: &Option<String>) -> bool {
    matches!(namespace_mode.as_deref(), None | Some("" | "private"))
}

fn turns_seccomp_off(security_option: &str) -> bool {
    security_option.starts_with("seccomp") && security_option.ends_with("unconfined")
}

fn scratch_bytes(host: &HostConfig) -> Option<u64> {
    let options = host.tmpfs.as_ref()?.get(layout::SCRATCH)?;
    options
        .split(',')
        .find_map(|option| option.strip_prefix("size=")?.parse().ok())
}

/// The engine's figure is for memory and swap together.
fn swap_bytes(host: &HostConfig) -> Option<u64> {
    Some(limit(host.memory_swap)?.saturating_sub(limit(host.memory)?))
}

fn millicpus(host: &HostConfig) -> Option<u64> {
    Some(limit(host.cpu_quota)?.saturating_mul(1000) / limit(host.cpu_period)?)
}

#[cfg(test)]
mod tests {
    use bollard::models::ContainerConfig;
    use tenterhook_core::format::container::Weakness;
    use tenterhook_core::format::frozen::Limit;

    use super::*;

    /// What is recorded when the engine reports what was asked of it, but for one edit.
    fn recorded(edit: impl Fn(&mut HostConfig)) -> Container {
        recorded_from(false, edit)
    }

    fn recorded_from(is_podman: bool, edit: impl Fn(&mut HostConfig)) -> Container {
        let mut body = confined("image", "argument", Quota::default(), &[]);
        edit(body.host_config.as_mut().unwrap());
        let inspected = ContainerInspectResponse {
            host_config: body.host_config,
            config: Some(ContainerConfig {
                user: body.user,
                ..ContainerConfig::default()
            }),
            ..ContainerInspectResponse::default()
        };
        in_force(inspected, is_podman)
    }

    #[test]
    fn a_list_of_capabilities_counts_only_from_podman_and_only_when_whole() {
        let whole = podman::DEFAULT_CAPABILITIES.map(String::from);
        let drops_all = |is_podman, dropped: &[String]| {
            let container = recorded_from(is_podman, |host| host.cap_drop = Some(dropped.into()));
            container.all_capabilities_dropped
        };
        assert!(drops_all(true, &whole));
        assert!(!drops_all(true, &whole[1..]));
        assert!(!drops_all(false, &whole));
    }

    #[test]
    fn what_is_asked_of_the_engine_is_the_promise() {
        assert_eq!(
            recorded(|_| {}),
            Container::promised(DOCKER, Quota::default())
        );
    }

    #[test]
    fn a_limit_that_the_engine_dropped_is_not_recorded_as_in_force() {
        let without_swap_limit = recorded(|host| host.memory_swap = Some(-1));
        assert_eq!(without_swap_limit.not_enforced, ["swap limit"]);

        let without_process_limit = recorded(|host| host.pids_limit = Some(0));
        assert_eq!(without_process_limit.pids, None);
        assert_eq!(
            without_process_limit.weaknesses(Quota::default()),
            [Weakness::Lacks(Limit::Processes)]
        );
    }
}
