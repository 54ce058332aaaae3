//! What Podman needs, where its imitation of Docker's API falls short.
//!
//! Through that API, a read-only container always gets a writable `/run`, `/tmp` and `/var/tmp`,
//! outside its quota. So a container is created through Podman's own API, from the same request.
//! Every other call is Docker's.

use bollard::models::{ContainerCreateBody, HostConfig};
use bollard::{BollardRequest, Docker};
use serde_json::{Value, json};

/// As Podman lists itself among an engine's components.
pub const COMPONENT: &str = "Podman Engine";

/// What Podman gives a container unasked. It reports those that were dropped, and never `ALL`.
pub const DEFAULT_CAPABILITIES: [&str; 11] = [
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];

const CREATE_PATH: &str = "/v4.0.0/libpod/containers/create";
/// Without Podman's writable folders this one is read-only too, so it is mounted as Docker has it.
const SHARED_MEMORY: (&str, &str) = ("/dev/shm", "rw,noexec,nosuid,nodev,size=64m,mode=1777");

/// A client for one call of `create_container`, which it sends to Podman's own API. The answer has
/// the same form in both.
pub fn creating(docker: &Docker, name: &str, body: &ContainerCreateBody) -> Docker {
    let specification = specification(name, body).to_string();
    docker.clone().with_request_modifier(move |request| {
        let (mut head, _) = request.into_parts();
        let mut address = head.uri.into_parts();
        address.path_and_query = CREATE_PATH.parse().ok();
        head.uri = address.try_into().expect("only the path has changed");
        BollardRequest::from_parts(head, bollard::body_full(specification.clone().into()))
    })
}

/// Podman's words for all that `isolation` asks of Docker.
fn specification(name: &str, body: &ContainerCreateBody) -> Value {
    let host = body.host_config.clone().unwrap_or_default();
    let ulimits = host.ulimits.iter().flatten();
    let ulimits = ulimits.map(|it| json!({ "type": it.name, "soft": it.soft, "hard": it.hard }));
    json!({
        "name": name,
        "image": body.image,
        "labels": body.labels,
        "entrypoint": body.entrypoint,
        "command": body.cmd,
        "hostname": body.hostname,
        "user": body.user,
        "work_dir": body.working_dir,
        "stdin": body.open_stdin,
        "healthconfig": body.healthcheck,
        "netns": { "nsmode": host.network_mode },
        "ipcns": { "nsmode": host.ipc_mode },
        "read_only_filesystem": host.readonly_rootfs,
        "cap_drop": host.cap_drop,
        "init": host.init,
        "mounts": mounts(&host),
        "r_limits": Vec::from_iter(ulimits),
        "resource_limits": {
            "pids": { "limit": host.pids_limit },
            "memory": { "limit": host.memory, "swap": host.memory_swap },
            "cpu": { "period": host.cpu_period, "quota": host.cpu_quota },
        },
        "no_new_privileges": true,
        "log_configuration": { "driver": "none" },

        // The rest turns off what Podman adds, and Docker does not.
        "read_write_tmpfs": false,
        "unsetenvall": true,
        "httpproxy": false,
        "systemd": "false",
        // Podman refuses to set a name server where there is no network. With an empty
        // resolv.conf, or none, queries go to the loopback all the same.
        "use_image_resolve_conf": true,
        // On Red Hat's systems, the machine's subscription keys are mounted in /run/secrets.
        "mask": ["/etc/resolv.conf", "/run/secrets"],
    })
}

fn mounts(host: &HostConfig) -> Vec<Value> {
    let mut mounts = vec![tmpfs(SHARED_MEMORY.0, SHARED_MEMORY.1)];
    for (point, options) in host.tmpfs.iter().flatten() {
        mounts.push(tmpfs(point, options));
    }
    mounts
}

fn tmpfs(point: &str, options: &str) -> Value {
    let options = Vec::from_iter(options.split(','));
    json!({ "destination": point, "type": "tmpfs", "source": "tmpfs", "options": options })
}
