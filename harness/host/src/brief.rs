//! A run's inputs, read: its scenario, its client, the hooks that each build declares, and where things go.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::client::{self, Client};
use crate::inputs::Inputs;
use crate::layout::{PATH, REAL_BASH, SCRATCH};
use crate::plan::SUBFOLDER;
use crate::scenario::{self, Act, Action, Install, Scenario, Variation};
use crate::subject::declared::{Declaration, Declared};
use crate::subject::{Build, Kind};
use crate::text::{file_name, fits_pattern};

/// The stand-in model and the tripwire share this port on the sandbox's own loopback.
pub const PORT: u16 = 47800;
/// The marketplace that the harness publishes to.
pub const MARKET: &str = "/sandbox/market";
pub const MARKET_NAME: &str = "shop";
/// Holds the name of a variable that the client gives to hooks, by which the recorder knows one.
pub const HOOK_SIGN: &str = "TENTERHOOK_HOOK_SIGN";

pub struct Brief<'a> {
    pub inputs: &'a Inputs,
    pub client: &'static dyn Client,
    pub version: semver::Version,
    pub scenario: Scenario,
    pub variation: Option<Variation>,
    pub places: Places,
    pub synthetic: bool,
    /// The plugin under test, then those alongside. A project has a name too, but is never installed.
    pub plugins: Vec<String>,
    /// For each build, then for each plugin alongside.
    pub declared: Vec<Declared>,
}

pub struct Places {
    pub home: String,
    pub workspace: String,
    /// Holds a folder for each inline plugin.
    pub plugins: String,
}

impl<'a> Brief<'a> {
    pub fn new(inputs: &'a Inputs) -> Result<Self, String> {
        let client = client::named(&inputs.pin.client).ok_or("the pin names an unknown client")?;
        let version = inputs
            .pin
            .version
            .parse()
            .map_err(|_| "the pin's version is not a version")?;
        let scenario = scenario::parse(&inputs.scenario.text)
            .map_err(|fault| format!("its scenario: {}", fault.cause))?;
        let variation = inputs
            .variation
            .as_deref()
            .map(|word| Variation::parse(word).ok_or("an unknown variation"));
        let variation = variation.transpose()?;
        if !inputs
            .builds
            .iter()
            .map(|build| &build.name)
            .eq(scenario.builds.iter().map(|build| &build.name))
        {
            return Err("the builds are not the scenario's".into());
        }
        let prefix = if variation == Some(Variation::Spaces) {
            "my "
        } else {
            ""
        };
        let place = |name| format!("{SCRATCH}/{prefix}{name}");
        let name = |build, fallback: &str| {
            client.manifest(build)["name"].as_str().map_or_else(
                || file_name(&fallback.replace(|c: char| !c.is_ascii(), "x")),
                String::from,
            )
        };
        let beside = inputs.alongside.iter();
        Ok(Self {
            places: Places {
                home: place("home"),
                workspace: place("project"),
                plugins: place("plugins"),
            },
            synthetic: inputs.is_synthetic(),
            plugins: std::iter::once(name(&inputs.builds[0], &inputs.folder_name))
                .chain(beside.clone().map(|build| name(build, &build.name)))
                .collect(),
            declared: (inputs
                .builds
                .iter()
                .map(|build| client.declared(build, inputs.subject)))
            .chain(beside.map(|build| client.declared(build, Kind::Plugin)))
            .collect(),
            inputs,
            client,
            version,
            scenario,
            variation,
        })
    }

    pub fn build_named(&self, name: &str) -> usize {
        self.inputs
            .builds
            .iter()
            .position(|build| build.name == name)
            .unwrap_or_default()
    }

    pub fn declared_version(&self, build: &Build) -> Option<String> {
        self.client.manifest(build)["version"]
            .as_str()
            .map(String::from)
    }

    /// Every declaration of the subject, with the index of its build.
    pub fn hooks(&self) -> impl Iterator<Item = (usize, &Declaration)> {
        self.all_hooks()
            .filter(|(folder, _)| *folder < self.inputs.builds.len())
    }

    /// The same, followed by those of the plugins alongside.
    pub fn all_hooks(&self) -> impl Iterator<Item = (usize, &Declaration)> {
        self.declared
            .iter()
            .enumerate()
            .flat_map(|(folder, declared)| declared.hooks.iter().map(move |hook| (folder, hook)))
    }

    pub fn declares(&self, event: &str) -> bool {
        self.all_hooks().any(|(_, hook)| hook.event == event)
    }

    /// The plugins to install: name, and index among the run's folders.
    pub fn installed(&self) -> impl Iterator<Item = (&str, usize)> {
        let folder = |index: usize| {
            if index == 0 {
                0
            } else {
                self.inputs.builds.len() + index - 1
            }
        };
        let all = self
            .plugins
            .iter()
            .enumerate()
            .map(move |(index, name)| (name.as_str(), folder(index)));
        all.skip(usize::from(self.inputs.subject == Kind::Project))
    }

    pub fn market_folder(plugin: &str) -> String {
        format!("{MARKET}/{}", file_name(plugin))
    }

    pub fn takes(&self, wanted: impl Fn(&Action) -> bool) -> bool {
        self.scenario
            .steps_for(self.client.name())
            .any(|step| wanted(&step.action))
    }

    pub fn uses_the_model(&self) -> bool {
        let compacts = |action: &Action| *action == Action::Do(Act::Compact);
        self.variation == Some(Variation::Cd)
            || self.takes(|action| action.prompts_the_model() || compacts(action))
    }

    /// Probes of the synthetic plugin need a shell and nothing else.
    pub fn needs_no_tools(&self) -> bool {
        let file = &self.scenario.file;
        self.synthetic
            && !self.uses_the_model()
            && file.install == Install::Inline
            && file.setup.is_empty()
    }

    /// The harness's own hooks: the blocker for probes, a witness of rewritten input, and whatever the client adds.
    pub fn harness_hooks(&self, more: &[&str]) -> Value {
        let name = self.client.name();
        let mut expectations = self
            .scenario
            .steps_for(name)
            .flat_map(|step| step.expectations(name));
        let mut events = more.to_vec();
        if self.takes(|action| matches!(action, Action::Probe(_))) {
            events.push("UserPromptSubmit");
        }
        if expectations.any(|(_, expect)| expect.rewritten.is_some()) {
            events.extend(
                ["PostToolUse", "PostToolUseFailure"]
                    .into_iter()
                    .filter(|e| self.client.events().contains(e)),
            );
        }
        let group = json!([{ "hooks": [{ "type": "command", "command": crate::emitter::command(crate::emitter::BLOCKER) }] }]);
        Value::Object(
            events
                .into_iter()
                .map(|event| (event.to_owned(), group.clone()))
                .collect(),
        )
    }

    /// Where a scenario's path may be. After `cd`, a tool writes in the subfolder and a hook may write in either.
    pub fn places_of(&self, path: &str) -> Vec<String> {
        let (workspace, path) = (&self.places.workspace, path.trim_start_matches("./"));
        let moved = (self.variation == Some(Variation::Cd))
            .then(|| format!("{workspace}/{SUBFOLDER}/{path}"));
        moved
            .into_iter()
            .chain([format!("{workspace}/{path}")])
            .collect()
    }

    pub fn absolute(&self, path: &str) -> String {
        if path.starts_with('/') {
            path.into()
        } else {
            format!(
                "{}/{}",
                self.places.workspace,
                path.trim_start_matches("./")
            )
        }
    }

    /// The variables that the harness depends on. A scenario cannot set them.
    pub fn fixed_environment(&self) -> BTreeMap<String, String> {
        let proxy = format!("http://127.0.0.1:{PORT}");
        let mut env = vec![
            ("HOME", self.places.home.clone()),
            ("TMPDIR", format!("{SCRATCH}/tmp")),
        ];
        env.extend(
            ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"]
                .map(|name| (name, proxy.clone())),
        );
        env.extend(["NO_PROXY", "no_proxy"].map(|name| (name, "127.0.0.1,localhost".to_owned())));
        env.extend(self.client.environment(self));
        env.into_iter()
            .map(|(name, value)| (name.to_owned(), value))
            .collect()
    }

    /// The whole environment of the client and of every command.
    pub fn environment(&self) -> BTreeMap<String, String> {
        // npm would otherwise retry a refused download for over a minute.
        let defaults = [
            ("PATH", PATH),
            ("SHELL", REAL_BASH),
            ("LANG", "C.UTF-8"),
            ("npm_config_fetch_retries", "0"),
        ];
        let defaults = defaults.map(|(name, value)| (name.to_owned(), value.to_owned()));
        defaults
            .into_iter()
            .chain(self.scenario.file.env.clone())
            .chain(self.fixed_environment())
            .collect()
    }

    /// Patterns for the folders from which the subject's hooks may run.
    pub fn roots(&self) -> Vec<String> {
        if self.inputs.subject == Kind::Project {
            vec![self.places.workspace.clone()]
        } else {
            self.client.plugin_roots(self)
        }
    }

    pub fn is_root(&self, folder: &str) -> bool {
        self.roots()
            .iter()
            .any(|pattern| fits_pattern(pattern, folder))
    }

    /// How long the guest waits for one thing. A turn may run several slow hooks in a row.
    pub fn op_limit(&self) -> std::time::Duration {
        self.scenario.hook_limit * 3 + std::time::Duration::from_secs(30)
    }

    pub fn executable(&self) -> String {
        format!(
            "{}/{}",
            crate::layout::CLIENT_DIR,
            self.inputs.pin.program()
        )
    }
}
