//! Gives a live test what it needs of this machine: a sandbox, an engine and the cached clients.

use std::env;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;

use crate::support::{Ran, Scratch, has, has_program};

pub const BOTH_CLIENTS: &str = "--client claude-code --client codex";

/// A busy machine can slow any hook, and no test may depend on the time.
pub const ALLOW_SLOW_HOOKS: &str = "--allow hook-is-quick";

/// The cache that all live tests share.
pub fn cache() -> PathBuf {
    match env::var_os("TENTERHOOK_CACHE") {
        Some(folder) => folder.into(),
        None => Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"),
    }
}

#[derive(Clone, Copy)]
pub enum Sandbox {
    Embedded,
    Docker,
}

impl Sandbox {
    fn name(self) -> &'static str {
        match self {
            Self::Embedded => "embedded",
            Self::Docker => "docker",
        }
    }

    fn works(self) -> bool {
        static EMBEDDED: LazyLock<bool> = LazyLock::new(|| Sandbox::Embedded.passes_doctor());
        static DOCKER: LazyLock<bool> = LazyLock::new(|| Sandbox::Docker.passes_doctor());
        match self {
            Self::Embedded => *EMBEDDED,
            Self::Docker => *DOCKER,
        }
    }

    fn passes_doctor(self) -> bool {
        let live = Live {
            scratch: Scratch::new(),
            sandbox: self,
        };
        Ran::of(&mut live.sandboxed("doctor")).succeeded()
    }
}

/// A [`Scratch`] folder in which clients can be run too.
pub struct Live {
    scratch: Scratch,
    sandbox: Sandbox,
}

impl Deref for Live {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.scratch
    }
}

impl Live {
    /// With the quicker of the sandboxes that work here. None, said aloud, if neither does.
    pub fn new() -> Option<Self> {
        if Sandbox::Embedded.works() {
            Self::in_sandbox(Sandbox::Embedded)
        } else {
            Self::in_sandbox(Sandbox::Docker)
        }
    }

    /// None, said aloud, if this sandbox does not work here.
    pub fn in_sandbox(sandbox: Sandbox) -> Option<Self> {
        let need = format!("the {} sandbox: see `tenterhook doctor`", sandbox.name());
        if !has_program("npm") || !has(&need, sandbox.works()) {
            return None;
        }
        let scratch = Scratch::new();
        Some(Self { scratch, sandbox })
    }

    /// The program, with the shared cache and the machine's programs.
    pub fn with_clients(&self, arguments: &str) -> Command {
        let mut command = self.command(arguments);
        command.env("TENTERHOOK_CACHE", cache());
        command.env("PATH", env::var_os("PATH").unwrap());
        command
    }

    /// The same, with `--sandbox` and the caller's engine.
    pub fn sandboxed(&self, arguments: &str) -> Command {
        let mut command = self.with_clients(arguments);
        command.args(["--sandbox", self.sandbox.name()]);
        match env::var_os("DOCKER_HOST") {
            Some(engine) => command.env("DOCKER_HOST", engine),
            None => command.env_remove("DOCKER_HOST"),
        };
        command
    }

    /// Runs a command that starts a client, with `--json`.
    pub fn drive(&self, arguments: &str) -> Ran {
        Ran::of(self.sandboxed(arguments).arg("--json"))
    }

    /// Runs a scenario on the plugin in the folder `plugin`, whose hooks it writes first.
    pub fn run_scenario(&self, events: &Value, scenario: &str, options: &str) -> Ran {
        self.write_plugin("plugin", events);
        self.write("s.toml", &format!("plugin = \"plugin\"\n{scenario}"));
        self.drive(&format!("run s.toml {options}"))
    }
}
