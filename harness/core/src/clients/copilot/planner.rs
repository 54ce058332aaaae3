//! Turns steps into Copilot's requests.
//!
//! A plugin that is given as a folder cannot be disabled, so every plugin is installed from a local
//! marketplace. The client loads it from its place there.

use serde_json::{Value, json};

use super::calls::{self, CREATE_TOOL};
use super::paths::{HARNESS_HOOKS_FILE, MARKETPLACE, plugin_id, plugin_root};
use super::profile::{MODEL, provider_url};
use crate::client::{
    Call, Inability, Launch, Op, Planner, Plugin, RunSpec, Turn, TurnKind, harness_hooks,
    model_turn, probe_turn, stand_in_servers,
};
use crate::format::layout::{MARKET_NAME, REAL_SH, SUBFOLDER};
use crate::scenario::{Act, Action, Mode, Step, Via};
use crate::util::digest::sha256;
use crate::util::json::Lenient;
use crate::util::text::file_name;

/// The client's name for a mode that it has.
pub fn permission_mode(mode: Mode) -> Option<&'static str> {
    match mode {
        Mode::Default => Some("manual"),
        Mode::BypassPermissions => Some("allow-all"),
        Mode::AcceptEdits | Mode::Plan | Mode::DontAsk | Mode::Auto => None,
    }
}

pub struct StepPlanner<'a> {
    spec: &'a RunSpec<'a>,
    /// How many sessions have been opened. The installer is part of the server, so the first
    /// process installs the plugins.
    sessions: usize,
}

impl Planner for StepPlanner<'_> {
    fn unmet_need(&self) -> Option<Inability> {
        let mode = self.spec.scenario.file.mode;
        permission_mode(mode)
            .is_none()
            .then_some(Inability::NoSuchMode(mode))
    }

    fn configure(&mut self) -> Vec<Op> {
        let spec = self.spec;
        let hooks = json!({ "hooks": harness_hooks(spec, &[]) });
        let path = format!("{}/{HARNESS_HOOKS_FILE}", spec.places.home);
        let mut ops = vec![Op::write(path, hooks)];
        // From a subfolder, it finds a project's hooks only by its repository.
        if spec.moves_to_subfolder() && spec.is_project() {
            ops.push(Op::exec(&["git", "init", "-q"], &spec.places.workspace));
        }
        ops
    }

    fn install(&mut self) -> Vec<Op> {
        let places = &self.spec.places;
        let mut ops = Vec::new();
        let mut entries = Vec::new();
        for plugin in self.spec.plugins_to_install() {
            ops.push(Op::Stage {
                folder: plugin.folder,
                root: plugin_root(places, &plugin.name),
            });
            let source = format!("./{}", file_name(&plugin.name));
            entries.push(json!({ "name": plugin.name, "source": source }));
        }
        let owner = json!({ "name": "tenterhook" });
        let listing = json!({ "name": MARKET_NAME, "owner": owner, "plugins": entries });
        ops.push(Op::write(
            format!("{}/{MARKETPLACE}", places.plugins),
            listing,
        ));
        ops
    }

    fn start(&mut self, process: String, launch: Launch) -> Vec<Op> {
        let spec = self.spec;
        let argv = [
            &spec.executable(),
            "--headless",
            "--stdio",
            "--no-auto-update",
        ];
        let mut ops = vec![
            Op::Start {
                process,
                argv: argv.map(String::from).into(),
                cwd: spec.places.workspace.clone(),
            },
            Op::control("connect", json!({})),
        ];
        if self.sessions == 0 && spec.plugins_to_install().next().is_some() {
            let marketplace = json!({ "source": spec.places.plugins });
            ops.push(Op::control("plugins.marketplaces.add", marketplace));
            ops.extend(spec.plugins_to_install().map(install_plugin));
        }
        if launch == Launch::Resumed {
            ops.extend(self.open_session("session.resume"));
        } else {
            ops.extend(self.new_session());
        }
        ops
    }

    fn take(&mut self, step: &Step) -> Result<Vec<Op>, Inability> {
        let spec = self.spec;
        if step.written.via == Some(Via::Flag) {
            return Err(Inability::NoFlagLayer);
        }
        Ok(match &step.action {
            Action::Update(build) => self.update(build, step.written.via),
            Action::Do(act) => self.act(*act),
            Action::Fire(occasion) => return Err(Inability::CannotFire(occasion.clone())),
            Action::Probe(_) => self.take_turn(probe_turn(spec, step)),
            Action::Prompt(_)
            | Action::Bash(_)
            | Action::Write(_)
            | Action::Read(_)
            | Action::Tool(_)
            | Action::Skill(_)
            | Action::Subagent(_) => {
                let call = calls::for_step(spec, step)?;
                let mut ops =
                    Vec::from_iter(call.as_ref().and_then(|call| self.make_folder_for(call)));
                ops.extend(self.take_turn(model_turn(spec, step, Vec::from_iter(call))));
                ops
            }
        })
    }
}

impl<'a> StepPlanner<'a> {
    pub fn new(spec: &'a RunSpec<'a>) -> Self {
        Self { spec, sessions: 0 }
    }

    /// The harness names each session, so that a later process can resume it.
    fn session_id(&self) -> String {
        let digest = sha256(format!("{} {}", self.spec.inputs.nonce, self.sessions));
        format!("{}-0000-4000-8000-{}", &digest[..8], &digest[8..20])
    }

    /// A request about the current session.
    fn in_session(&self, method: &'static str, mut params: Value) -> Op {
        params["sessionId"] = json!(self.session_id());
        Op::control(method, params)
    }

    fn new_session(&mut self) -> Vec<Op> {
        self.sessions += 1;
        self.open_session("session.create")
    }

    fn open_session(&self, method: &'static str) -> Vec<Op> {
        let spec = self.spec;
        let folder = if spec.moves_to_subfolder() {
            spec.absolute(SUBFOLDER)
        } else {
            spec.places.workspace.clone()
        };
        let mut servers = stand_in_servers(spec.steps().filter_map(Step::stand_in_tool));
        for server in servers.values_mut() {
            server["tools"] = json!(["*"]);
        }
        let session = json!({
            "workingDirectory": folder,
            "model": MODEL,
            "provider": { "type": "openai", "baseUrl": provider_url(), "apiKey": "fake-offline-key" },
            "mcpServers": servers,
            "requestPermission": true,
            // Without it, a session loads no installed plugin.
            "enableConfigDiscovery": true,
        });
        // In a terminal, the client does not ask before it reads the project's files.
        let reads = json!({ "approveAllReadPermissionRequests": true });
        let mode = json!({ "mode": permission_mode(spec.scenario.file.mode) });
        vec![
            self.in_session(method, session),
            self.in_session("session.permissions.configure", reads),
            self.in_session("session.permissions.setMode", mode),
        ]
    }

    /// The client's list of plugins is a second witness of what is loaded.
    fn take_turn(&self, turn: Turn) -> Vec<Op> {
        vec![
            self.in_session("session.plugins.list", json!({})),
            Op::Turn(turn),
        ]
    }

    /// The client makes a file only in a folder that is there. Its model would make that first.
    fn make_folder_for(&self, call: &Call) -> Option<Op> {
        let workspace = &self.spec.places.workspace;
        let (folder, _) = call.input["path"].text().rsplit_once('/')?;
        let argv = [REAL_SH, "-c", r#"mkdir -p "$0" || true"#, folder];
        (call.name == CREATE_TOOL && folder != workspace).then(|| Op::exec(&argv, workspace))
    }

    fn update(&self, build: &str, via: Option<Via>) -> Vec<Op> {
        let name = &self.spec.subject.name;
        let mut ops = vec![Op::Stage {
            folder: self.spec.folder_of_build(build),
            root: plugin_root(&self.spec.places, name),
        }];
        if via.is_none() {
            ops.push(Op::control(
                "plugins.update",
                json!({ "name": plugin_id(name) }),
            ));
        }
        ops
    }

    fn act(&mut self, act: Act) -> Vec<Op> {
        let id = plugin_id(&self.spec.subject.name);
        match act {
            Act::Reload => vec![self.in_session("session.plugins.reload", json!({}))],
            Act::Disable => vec![Op::control("plugins.disable", json!({ "names": [id] }))],
            Act::Enable => vec![Op::control("plugins.enable", json!({ "names": [id] }))],
            Act::Install => vec![install_plugin(&self.spec.subject)],
            Act::Uninstall => vec![Op::control("plugins.uninstall", json!({ "name": id }))],
            Act::Compact => self.take_turn(Turn {
                kind: TurnKind::Compact,
                ..Turn::default()
            }),
            Act::Clear => {
                let mut ops = vec![self.in_session("session.destroy", json!({}))];
                ops.extend(self.new_session());
                ops
            }
            Act::Trust | Act::Restart | Act::Resume => Vec::new(),
        }
    }
}

fn install_plugin(plugin: &Plugin) -> Op {
    Op::control(
        "plugins.install",
        json!({ "source": plugin_id(&plugin.name) }),
    )
}
