//! A run's inputs, understood: its scenario parsed, its builds' hooks read, and its folders placed.
//!
//! The host, the guest and the gate each make a [`RunSpec`] from the same inputs, and so agree.

use std::collections::{BTreeMap, BTreeSet};

use super::manifest::PluginOption;
use super::planner::Launch;
use super::profile::{ClientSetup, Places, Profile};
use crate::format::build::{Build, SubjectKind};
use crate::format::built_ins::BuiltIns;
use crate::format::inputs::{FolderIndex, Inputs};
use crate::format::layout::{
    CLIENT_DIR, MARKET, MARKET_NAME, PATH, PORT, REAL_BASH, SCRATCH, SUBFOLDER,
};
use crate::format::{Format, package};
use crate::hook::declarations::Declarations;
use crate::hook::{Declaration, Event, HookForm, HookInput, Role, Trigger};
use crate::scenario::{
    self, Act, Action, DATA_PREFIX, Expect, HOME_PREFIX, Install, Runtime, Scenario, Step,
    Variation,
};
use crate::util::text::{file_name, fits_pattern};

pub struct RunSpec<'a> {
    pub inputs: &'a Inputs,
    pub format: Format,
    pub client: &'static Profile,
    pub version: semver::Version,
    pub scenario: Scenario,
    steps_taken: BTreeSet<usize>,
    pub variation: Option<Variation>,
    pub places: Places,
    pub setup: ClientSetup,
    /// Whether the subject is tenterhook's own plugin, whose hooks leave markers. All that such a
    /// run may do is known, so the gate is stricter with it.
    pub is_synthetic: bool,
    /// What is under test. A project has a name too, but is never installed.
    pub subject: Plugin,
    pub alongside: Vec<Plugin>,
    /// The name of the marketplace that the guest publishes them in.
    pub market_name: String,
    /// By folder: for each build, then for each plugin alongside.
    pub declarations: Vec<Declarations>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Plugin {
    pub name: String,
    /// The files that it starts with.
    pub folder: FolderIndex,
}

/// Why inputs cannot be those of any run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BadInputs {
    UnknownFormat,
    NonceOfOtherFormat,
    UnknownClient,
    BadVersion,
    /// With the parser's message.
    BadScenario(String),
    UnknownVariation,
    OtherBuilds,
    OtherRows,
}

impl Plugin {
    /// Where the guest publishes it.
    pub fn market_folder(&self) -> String {
        format!("{MARKET}/{}", file_name(&self.name))
    }
}

impl<'a> RunSpec<'a> {
    /// `client` is the one that the pin names.
    pub fn new(
        inputs: &'a Inputs,
        client: &'static Profile,
        built_ins: &BuiltIns,
    ) -> Result<Self, BadInputs> {
        let format = Format::from_number(inputs.format).ok_or(BadInputs::UnknownFormat)?;
        if Format::of_nonce(&inputs.nonce) != Some(format) {
            return Err(BadInputs::NonceOfOtherFormat);
        }
        let version = inputs
            .pin
            .version
            .parse()
            .map_err(|_| BadInputs::BadVersion)?;
        let scenario = scenario::parse(&inputs.scenario.text)
            .map_err(|error| BadInputs::BadScenario(error.cause))?;
        let variation = match &inputs.variation {
            Some(word) => Some(Variation::parse(word).ok_or(BadInputs::UnknownVariation)?),
            None => None,
        };
        let given_builds = inputs.builds.iter().map(|build| &build.name);
        if !given_builds.eq(scenario.builds.iter().map(|build| &build.name)) {
            return Err(BadInputs::OtherBuilds);
        }
        let needs_format_2 = !scenario.file.guard.is_empty() || inputs.only.is_some();
        if !scenario.agrees_with_rows(inputs) || (needs_format_2 && format < Format::V2) {
            return Err(BadInputs::OtherRows);
        }

        let places = places(variation.as_ref());
        let name = plugin_name(client, &inputs.builds[0], &inputs.folder_name);
        let mut alongside = Vec::new();
        for (build, folder) in inputs.alongside.iter().zip(inputs.builds.len()..) {
            alongside.push(Plugin {
                name: plugin_name(client, build, &build.name),
                folder,
            });
        }
        let market_name = market_name(inputs, client, format);
        Ok(Self {
            inputs,
            format,
            client,
            version,
            setup: (client.setup)(&places, &market_name, &name, scenario.file.install),
            market_name,
            steps_taken: scenario.steps_taken(inputs),
            scenario,
            variation,
            places,
            is_synthetic: inputs.is_synthetic(built_ins),
            subject: Plugin { name, folder: 0 },
            alongside,
            declarations: read_declarations(inputs, client, format),
        })
    }
}

/// The subject, and the plugins alongside it.
impl RunSpec<'_> {
    pub fn is_project(&self) -> bool {
        self.inputs.subject == SubjectKind::Project
    }

    pub fn is_inline(&self) -> bool {
        self.scenario.file.install == Install::Inline
    }

    /// Whether this folder is one of the subject's builds.
    pub fn is_build(&self, folder: FolderIndex) -> bool {
        folder < self.inputs.builds.len()
    }

    /// The plugin whose files are in this folder.
    pub fn plugin_of(&self, folder: FolderIndex) -> &Plugin {
        self.alongside
            .iter()
            .find(|plugin| plugin.folder == folder)
            .unwrap_or(&self.subject)
    }

    pub fn plugins_to_install(&self) -> impl Iterator<Item = &Plugin> {
        let subject = (!self.is_project()).then_some(&self.subject);
        subject.into_iter().chain(&self.alongside)
    }

    /// Whether the subject, or a plugin alongside, has this name.
    pub fn has_plugin(&self, name: &str) -> bool {
        self.subject.name == name || self.alongside.iter().any(|plugin| plugin.name == name)
    }

    /// The folder of a build that the scenario names. Its parser has made sure that there is one.
    pub fn folder_of_build(&self, name: &str) -> FolderIndex {
        self.inputs.build_index(name).unwrap_or_default()
    }

    /// The option of this name, as the last build that has one declares it to this client.
    pub fn option(&self, name: &str) -> Option<PluginOption> {
        let builds = self.inputs.builds.iter().rev();
        builds
            .flat_map(|build| self.client.dialect.options(build))
            .find(|option| option.name == name)
    }

    /// The version that a build's manifest gives.
    pub fn declared_version(&self, build: &Build) -> Option<String> {
        self.client.dialect.manifest(build)["version"]
            .as_str()
            .map(String::from)
    }
}

/// Hooks and events.
impl RunSpec<'_> {
    /// The hooks of every build of the subject.
    pub fn subject_hooks(&self) -> impl Iterator<Item = &Declaration> {
        self.all_hooks().filter(|hook| self.is_build(hook.folder))
    }

    /// The same, followed by those of the plugins alongside.
    pub fn all_hooks(&self) -> impl Iterator<Item = &Declaration> {
        self.declarations
            .iter()
            .flat_map(|declarations| &declarations.hooks)
    }

    /// What the build that the subject starts with declares.
    pub fn first_declarations(&self) -> &Declarations {
        &self.declarations[self.subject.folder]
    }

    pub fn event(&self, name: &str) -> &'static Event {
        self.client.events.get(name)
    }

    pub fn event_of<'i>(&self, input: HookInput<'i>) -> &'i str {
        self.client.dialect.event_of(input)
    }

    pub fn role_of(&self, event: &str) -> Role {
        self.event(event).role
    }

    pub fn has_hook_with_role(&self, role: Role) -> bool {
        self.all_hooks()
            .any(|hook| self.role_of(&hook.event) == role)
    }

    /// Whether each hook that the plugins can have on this event passes through the recorder.
    pub fn records_every_hook_on(&self, event: &str) -> bool {
        let mut hooks = self.all_hooks().filter(|hook| hook.event == event);
        hooks.all(|hook| hook.form == HookForm::Shell)
            && self
                .declarations
                .iter()
                .all(|declared| declared.unchecked.is_empty())
    }

    pub fn has_hook_of_form(&self, form: HookForm) -> bool {
        self.all_hooks().any(|hook| hook.form == form)
    }
}

/// The scenario, as far as it applies to this client.
impl RunSpec<'_> {
    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        let taken = self.steps_taken.iter();
        taken.map(|&index| &self.scenario.steps[index])
    }

    pub fn expectations<'s>(&self, step: &'s Step) -> impl Iterator<Item = &'s Expect> + use<'s> {
        step.expectations(self.client.name)
            .map(|(_, expect)| expect)
    }

    /// Whether the step expects that an event with this role fires, or that it does not.
    pub fn step_names_role(&self, step: &Step, role: Role) -> bool {
        self.expectations(step)
            .flat_map(Expect::events)
            .any(|event| self.role_of(event) == role)
    }

    pub fn expects(&self, wanted: impl Fn(&Expect) -> bool) -> bool {
        let mut all = self.steps().flat_map(|step| self.expectations(step));
        all.any(wanted)
    }

    pub fn has_action(&self, wanted: impl Fn(&Action) -> bool) -> bool {
        self.steps().any(|step| wanted(&step.action))
    }

    /// The version that the run asks for, if it does. Its variation wins over `runtimes`.
    pub fn chosen_runtime(&self, runtime: Runtime) -> Option<&str> {
        if runtime == Runtime::Node
            && let Some(Variation::Node(major)) = &self.variation
        {
            return Some(major);
        }
        self.scenario.runtimes.get(&runtime).map(String::as_str)
    }

    pub fn moves_to_subfolder(&self) -> bool {
        self.variation == Some(Variation::Cd)
    }

    pub fn uses_the_model(&self) -> bool {
        self.moves_to_subfolder()
            || !self.inputs.guard_rows.is_empty()
            || self.has_action(Action::prompts_the_model)
            || self
                .has_action(|action| matches!(action, Action::Do(Act::Compact) | Action::Fire(_)))
    }

    /// How the step starts a new process, if it does.
    pub fn launch_by(&self, action: &Action) -> Option<Launch> {
        if let Action::Fire(occasion) = action
            && let Trigger::LaunchWithFlag(flag) = self.client.events.firing_of(occasion)?.trigger
        {
            return Some(Launch::WithFlag(flag));
        }
        if *action == Action::Do(Act::Resume) {
            return Some(Launch::Resumed);
        }
        (*action == Action::Do(Act::Restart)).then_some(Launch::Fresh)
    }

    /// Probes of the synthetic plugin need a shell and nothing else.
    pub fn needs_no_tools(&self) -> bool {
        self.is_synthetic
            && !self.client.needs_unix_tools
            && self.is_inline()
            && !self.uses_the_model()
            && self.scenario.file.setup.is_empty()
    }
}

/// Paths and variables inside the sandbox.
impl RunSpec<'_> {
    pub fn executable(&self) -> String {
        format!("{CLIENT_DIR}/{}", self.inputs.pin.program())
    }

    /// A path that is absolute, in the home or the data folder, or relative to the workspace.
    pub fn absolute(&self, path: &str) -> String {
        if let Some(elsewhere) = self.outside_the_workspace(path) {
            return elsewhere;
        }
        if path.starts_with('/') {
            return path.into();
        }
        format!(
            "{}/{}",
            self.places.workspace,
            path.trim_start_matches("./")
        )
    }

    /// Format 1 took every path for one in the workspace.
    fn outside_the_workspace(&self, path: &str) -> Option<String> {
        let mut folders = [
            (HOME_PREFIX, &self.places.home),
            (DATA_PREFIX, &self.setup.plugin_data),
        ]
        .into_iter();
        folders
            .find_map(|(prefix, folder)| Some(format!("{folder}/{}", path.strip_prefix(prefix)?)))
            .filter(|_| self.format >= Format::V2)
    }

    /// Where a file that the scenario expects may be. After `cd`, a tool writes in the subfolder,
    /// and a hook may write in either place.
    pub fn places_of(&self, path: &str) -> Vec<String> {
        if let Some(elsewhere) = self.outside_the_workspace(path) {
            return vec![elsewhere];
        }
        let workspace = &self.places.workspace;
        let path = path.trim_start_matches("./");
        let mut places = Vec::new();
        if self.moves_to_subfolder() {
            places.push(format!("{workspace}/{SUBFOLDER}/{path}"));
        }
        places.push(format!("{workspace}/{path}"));
        places
    }

    /// Patterns for the folders from which the subject's hooks may run.
    pub fn roots(&self) -> &[String] {
        if self.is_project() {
            std::slice::from_ref(&self.places.workspace)
        } else {
            &self.setup.plugin_roots
        }
    }

    pub fn is_root(&self, folder: &str) -> bool {
        self.roots()
            .iter()
            .any(|pattern| fits_pattern(pattern, folder))
    }

    /// The variables that the harness depends on. A scenario cannot set them.
    pub fn fixed_environment(&self) -> BTreeMap<String, String> {
        let mut environment = BTreeMap::new();
        environment.insert("HOME".into(), self.places.home.clone());
        environment.insert("TMPDIR".into(), format!("{SCRATCH}/tmp"));
        // The proxy is the tripwire.
        for name in ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"] {
            environment.insert(name.into(), format!("http://127.0.0.1:{PORT}"));
        }
        for name in ["NO_PROXY", "no_proxy"] {
            environment.insert(name.into(), "127.0.0.1,localhost".into());
        }
        environment.extend(self.setup.environment.clone());
        environment
    }

    /// The whole environment of the client and of every command.
    pub fn environment(&self) -> BTreeMap<String, String> {
        let mut environment = BTreeMap::from([
            ("PATH".into(), PATH.into()),
            ("SHELL".into(), REAL_BASH.into()),
            ("LANG".into(), "C.UTF-8".into()),
            // npm would otherwise retry a refused download for over a minute.
            ("npm_config_fetch_retries".into(), "0".into()),
        ]);
        if self.format >= Format::V2 {
            environment.extend(package::environment());
            // The toolbox is read-only, and has no compiled modules.
            let compiled = format!("{SCRATCH}/.pycache");
            environment.insert("PYTHONPYCACHEPREFIX".into(), compiled);
        }
        environment.extend(self.scenario.file.env.clone());
        environment.extend(self.fixed_environment());
        environment
    }
}

fn places(variation: Option<&Variation>) -> Places {
    let prefix = if variation == Some(&Variation::Spaces) {
        "my "
    } else {
        ""
    };
    Places {
        home: format!("{SCRATCH}/{prefix}home"),
        workspace: format!("{SCRATCH}/{prefix}project"),
        plugins: format!("{SCRATCH}/{prefix}plugins"),
    }
}

/// The name in the manifest, or else one made from the folder's that any client accepts.
fn plugin_name(client: &Profile, build: &Build, folder_name: &str) -> String {
    match client.dialect.manifest(build)["name"].as_str() {
        Some(name) => name.into(),
        None => file_name(&folder_name.replace(|c: char| !c.is_ascii(), "x")),
    }
}

/// A dependency that names its marketplace is found only in a marketplace of that name.
fn market_name(inputs: &Inputs, client: &Profile, format: Format) -> String {
    let plugins = inputs.builds.iter().chain(&inputs.alongside);
    let named = plugins
        .flat_map(|build| client.dialect.dependencies(build))
        .find_map(|dependency| dependency.marketplace);
    match named {
        Some(name) if format >= Format::V2 => file_name(&name),
        _ => MARKET_NAME.into(),
    }
}

fn read_declarations(inputs: &Inputs, client: &Profile, format: Format) -> Vec<Declarations> {
    let mut all = Vec::new();
    for (folder, build) in inputs.builds.iter().chain(&inputs.alongside).enumerate() {
        let is_subject = folder < inputs.builds.len();
        let kind = if is_subject {
            inputs.subject
        } else {
            SubjectKind::Plugin
        };
        let declared = client.dialect.declarations(build, kind);
        all.push(declared.known_to(format).in_folder(folder));
    }
    all
}
