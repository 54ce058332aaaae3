//! What a sandbox leaves in a receipt, and how its isolation compares with the promise. Pure.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(super) const DOCKER: &str = "docker";
pub(super) const EMBEDDED: &str = "embedded";

// The promise. Receipts are judged against these values, so none may ever be lowered.
pub(super) const USER: u32 = 1000;
pub(super) const PIDS: u64 = 128;
pub(super) const MEMORY_BYTES: u64 = 2 << 30;
pub(super) const MILLICPUS: u64 = 2000;
pub(super) const SCRATCH_BYTES: u64 = 1 << 30;

/// The four files that a sandbox contributes to a receipt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Record {
    pub execution: Execution,
    pub container: Container,
    pub image: Image,
    pub readback: Readback,
}

/// How the guest ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Execution {
    pub ending: Ending,
    /// The guest's exit code, or 128 plus a signal's number. Absent unless it exited.
    pub exit_code: Option<i64>,
    pub duration_ms: u64,
    /// The first 64 KiB of the guest's stderr.
    pub stderr: String,
}

/// Why the sandbox stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    /// The guest ended by itself.
    Exited,
    /// Time ran out.
    Deadline,
    /// Ctrl-C or SIGTERM.
    Interrupted,
    /// The guest wrote more than 1 GiB.
    OutputLimit,
    /// The engine, the launcher or the guest's input broke off.
    Lost,
}

/// The isolation in force, as the engine reports it or as the launcher set it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Container {
    /// `docker` or `embedded`.
    pub sandbox: String,
    /// `none`: only loopback.
    pub network: String,
    /// `uid:gid`.
    pub user: String,
    pub read_only_root: bool,
    pub privileged: bool,
    pub all_capabilities_dropped: bool,
    pub no_new_privileges: bool,
    /// The process, IPC and host-name namespaces are the sandbox's own.
    pub private_namespaces: bool,
    /// Volumes, devices and folders of the machine, the read-only toolbox aside.
    pub machine_mounts: u64,
    /// The engine keeps a copy of the output.
    pub output_logged: bool,
    pub syscall_filter: bool,
    pub scratch_bytes: Option<u64>,
    /// Processes and threads. Here and below, an absent limit is not enforced.
    pub pids: Option<u64>,
    pub memory_bytes: Option<u64>,
    /// Swap on top of `memory_bytes`.
    pub swap_bytes: Option<u64>,
    pub millicpus: Option<u64>,
    /// The limits that this sandbox could not enforce, in words.
    pub not_enforced: Vec<String>,
}

/// What the sandbox's root held.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Image {
    /// The engine's id for the image; for the embedded sandbox, a digest of `layers`.
    pub id: String,
    /// The digest of every file taken from the machine.
    pub toolbox: String,
    /// The programs on `PATH`.
    pub tools: Vec<String>,
    /// The id of the image that this one was built on.
    pub base: Option<String>,
    /// Digests of the content, the same in both sandboxes: the client, the toolbox, and the guest with `/etc`.
    pub layers: Vec<String>,
}

/// The two executables, as they were read back from inside the image.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Readback {
    pub client: FileDigest,
    pub guest: FileDigest,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FileDigest {
    pub size: u64,
    pub sha256: String,
}

impl FileDigest {
    /// What a rehearsal has in place of a client.
    pub(super) fn of_nothing() -> Self {
        Self {
            size: 0,
            sha256: crate::digest::sha256([]),
        }
    }
}

/// A limit that not every sandbox can enforce.
struct Limit {
    name: &'static str,
    enforced: bool,
    /// Whether this sandbox may go without it, provided that it says so.
    optional: bool,
}

impl Container {
    /// The whole promise, before a sandbox takes away what it cannot enforce.
    pub(super) fn promised(sandbox: &str) -> Self {
        Self {
            sandbox: sandbox.into(),
            network: "none".into(),
            user: format!("{USER}:{USER}"),
            read_only_root: true,
            privileged: false,
            all_capabilities_dropped: true,
            no_new_privileges: true,
            private_namespaces: true,
            machine_mounts: 0,
            output_logged: false,
            syscall_filter: true,
            scratch_bytes: Some(SCRATCH_BYTES),
            pids: Some(PIDS),
            memory_bytes: Some(MEMORY_BYTES),
            swap_bytes: Some(0),
            millicpus: Some(MILLICPUS),
            not_enforced: Vec::new(),
        }
    }

    /// What namespaces give without cgroups. Older kernels cannot count processes by namespace.
    pub(super) fn embedded(counts_processes: bool) -> Self {
        let (pids, promised) = (counts_processes.then_some(PIDS), Self::promised(EMBEDDED));
        Self {
            syscall_filter: false,
            pids,
            memory_bytes: None,
            swap_bytes: None,
            millicpus: None,
            ..promised
        }
        .declaring_gaps()
    }

    pub(super) fn declaring_gaps(self) -> Self {
        Self {
            not_enforced: self.gaps(),
            ..self
        }
    }

    fn limits(&self) -> [Limit; 5] {
        let embedded = self.sandbox == EMBEDDED;
        [
            Limit {
                name: "process limit",
                enforced: self.pids.is_some(),
                optional: embedded,
            },
            Limit {
                name: "memory limit",
                enforced: self.memory_bytes.is_some(),
                optional: embedded,
            },
            // Many kernels are booted without swap accounting.
            Limit {
                name: "swap limit",
                enforced: self.swap_bytes.is_some(),
                optional: true,
            },
            Limit {
                name: "CPU limit",
                enforced: self.millicpus.is_some(),
                optional: embedded,
            },
            Limit {
                name: "system call filter",
                enforced: self.syscall_filter,
                optional: embedded,
            },
        ]
    }

    fn gaps(&self) -> Vec<String> {
        self.limits()
            .iter()
            .filter(|limit| !limit.enforced)
            .map(|limit| limit.name.into())
            .collect()
    }

    /// Every way in which this is weaker than the promise, or at odds with itself.
    pub fn weaknesses(&self) -> Vec<String> {
        let within =
            |limit: Option<u64>, most| limit.is_none_or(|limit| (1..=most).contains(&limit));
        let claims = [
            (
                [DOCKER, EMBEDDED].contains(&self.sandbox.as_str()),
                "the sandbox is of no known kind",
            ),
            (self.network == "none", "the sandbox has a network"),
            (
                self.user == format!("{USER}:{USER}"),
                "the user is not 1000:1000",
            ),
            (self.read_only_root, "the root is writable"),
            (!self.privileged, "the sandbox is privileged"),
            (self.all_capabilities_dropped, "some capabilities are kept"),
            (self.no_new_privileges, "new privileges can be gained"),
            (self.private_namespaces, "a namespace is shared"),
            (
                self.machine_mounts == 0,
                "something of the machine is mounted",
            ),
            (!self.output_logged, "the engine keeps a copy of the output"),
            (
                self.scratch_bytes.is_some() && within(self.scratch_bytes, SCRATCH_BYTES),
                "scratch space exceeds 1 GiB",
            ),
            (
                within(self.pids, PIDS),
                "more than 128 processes are allowed",
            ),
            (
                within(self.memory_bytes, MEMORY_BYTES),
                "more than 2 GiB of memory is allowed",
            ),
            (
                self.swap_bytes.is_none_or(|swap| swap == 0),
                "extra swap is allowed",
            ),
            (
                within(self.millicpus, MILLICPUS),
                "more than 2 CPUs are allowed",
            ),
            (
                self.not_enforced == self.gaps(),
                "the list of what is not enforced does not match the limits",
            ),
        ];
        let mut found = broken(&claims);
        let missing = self
            .limits()
            .into_iter()
            .filter(|limit| !limit.enforced && !limit.optional);
        found.extend(missing.map(|limit| format!("there is no {}", limit.name)));
        found
    }

    /// Labelled lines for a report.
    pub fn summary(&self) -> Vec<(&'static str, String)> {
        let either =
            |holds: bool, yes: &'static str, no: &'static str| if holds { yes } else { no };
        let privileges = [
            either(
                self.all_capabilities_dropped && !self.privileged,
                "no capabilities",
                "capabilities kept",
            ),
            either(
                self.no_new_privileges,
                "no new privileges",
                "new privileges allowed",
            ),
        ];
        let limits = [
            self.pids.map(|pids| format!("{pids} processes")),
            self.memory_bytes
                .map(|bytes| format!("{} MiB of memory", bytes >> 20)),
            self.millicpus
                .map(|millicpus| format!("{} CPUs", millicpus as f64 / 1000.0)),
            self.scratch_bytes
                .map(|bytes| format!("{} MiB of scratch space", bytes >> 20)),
        ];
        let mut lines = vec![
            ("sandbox", self.sandbox.clone()),
            ("network", self.network.clone()),
            (
                "root",
                either(self.read_only_root, "read-only", "writable").into(),
            ),
            ("user", format!("{}, {}", self.user, privileges.join(", "))),
            (
                "limits",
                limits.into_iter().flatten().collect::<Vec<_>>().join(", "),
            ),
        ];
        if !self.not_enforced.is_empty() {
            lines.push(("not enforced", self.not_enforced.join(", ")));
        }
        lines
    }
}

/// The complaints of the claims that do not hold.
pub(super) fn broken(claims: &[(bool, &str)]) -> Vec<String> {
    claims
        .iter()
        .filter(|(holds, _)| !holds)
        .map(|(_, complaint)| (*complaint).into())
        .collect()
}

#[cfg(test)]
pub(super) mod tests {
    use serde_json::Value;

    use super::*;

    /// Every value that differs from `value` in one scalar, or by one list emptied.
    pub fn mutations(value: &Value) -> Vec<Value> {
        let replace = |key: &dyn Fn(&mut Value) -> &mut Value, inner: &Value| -> Vec<Value> {
            let whole = |mutation| {
                let mut whole = value.clone();
                *key(&mut whole) = mutation;
                whole
            };
            mutations(inner).into_iter().map(whole).collect()
        };
        match value {
            Value::Null => vec![],
            Value::Bool(flag) => vec![(!flag).into()],
            Value::Number(number) => vec![(number.as_u64().unwrap() + 1).into(), Value::Null],
            Value::String(text) => vec![format!("{text}x").into()],
            Value::Array(items) => {
                let each = items
                    .iter()
                    .enumerate()
                    .flat_map(|(at, item)| replace(&|whole| &mut whole[at], item));
                each.chain((!items.is_empty()).then(|| Value::Array(vec![])))
                    .collect()
            }
            Value::Object(fields) => fields
                .iter()
                .flat_map(|(name, field)| replace(&|whole| &mut whole[name], field))
                .collect(),
        }
    }

    #[test]
    fn any_one_change_to_a_sound_container_is_a_weakness() {
        for container in [
            Container::promised(DOCKER),
            Container::embedded(true),
            Container::embedded(false),
        ] {
            assert_eq!(container.weaknesses(), [""; 0]);
            for changed in mutations(&serde_json::to_value(&container).unwrap()) {
                let parsed = serde_json::from_value::<Container>(changed.clone()).ok();
                assert!(
                    parsed.is_none_or(|container| !container.weaknesses().is_empty()),
                    "{changed}"
                );
            }
        }
    }

    #[test]
    fn docker_cannot_declare_its_memory_limit_away() {
        let container = Container {
            memory_bytes: None,
            ..Container::promised(DOCKER)
        }
        .declaring_gaps();
        assert_eq!(container.weaknesses(), ["there is no memory limit"]);
    }

    #[test]
    fn the_embedded_summary_says_what_is_not_enforced() {
        let gaps = "memory limit, swap limit, CPU limit, system call filter";
        assert_eq!(
            Container::embedded(true).summary().pop(),
            Some(("not enforced", gaps.into()))
        );
    }
}
