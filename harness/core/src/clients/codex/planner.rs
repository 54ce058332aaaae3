//! Turns steps into Codex's settings and app-server requests.
//!
//! Codex has no inline plugins, so every install goes through its installer.

use serde_json::{Value, json};

use super::calls;
use super::paths::{CONFIG, HOOKS_FILE, MARKETPLACE, plugin_id};
use super::profile::KEY_VARIABLE;
use super::wire::{THREAD, TRUSTED_HASHES};
use crate::client::{
    Inability, Launch, Op, Planner, Plugin, RunSpec, Turn, TurnKind, harness_hooks, model_turn,
    probe_turn, stand_in_servers,
};
use crate::format::layout::{MARKET, MARKET_NAME, PORT, SUBFOLDER};
use crate::scenario::{Act, Action, Mode, Step, Via};
use crate::util::text::file_name;

/// The client asks before it runs a command.
pub const APPROVAL_POLICY: &str = "untrusted";

/// The policy under which hooks are told that the mode is this one.
pub fn approval_policy(mode: Mode) -> Option<&'static str> {
    match mode {
        Mode::Default => Some(APPROVAL_POLICY),
        Mode::BypassPermissions => Some("never"),
        Mode::AcceptEdits | Mode::Plan | Mode::DontAsk | Mode::Auto => None,
    }
}

pub struct StepPlanner<'a> {
    spec: &'a RunSpec<'a>,
    /// The installer is part of the server, so the first process installs the plugins.
    has_installed: bool,
    /// The flag layer is the command line, so this applies from the next start.
    is_disabled_by_flag: bool,
}

impl Planner for StepPlanner<'_> {
    fn unmet_need(&self) -> Option<Inability> {
        let mode = self.spec.scenario.file.mode;
        approval_policy(mode)
            .is_none()
            .then_some(Inability::NoSuchMode(mode))
    }

    fn configure(&mut self) -> Vec<Op> {
        let spec = self.spec;
        let hooks = json!({ "hooks": harness_hooks(spec, &[]) });
        let mut ops = vec![
            Op::write(
                self.config_path(),
                config_text(&spec.places.workspace) + &servers_text(spec),
            ),
            Op::write(format!("{}/{HOOKS_FILE}", spec.places.home), hooks),
        ];
        // From a subfolder, Codex finds a project's hooks only by its repository.
        if spec.moves_to_subfolder() && spec.is_project() {
            ops.push(Op::exec(&["git", "init", "-q"], &spec.places.workspace));
        }
        if !spec.is_synthetic {
            ops.push(Op::Schemas);
        }
        ops
    }

    fn install(&mut self) -> Vec<Op> {
        let mut ops = Vec::new();
        let mut entries = Vec::new();
        for plugin in self.spec.plugins_to_install() {
            ops.push(Op::Stage {
                folder: plugin.folder,
                root: plugin.market_folder(),
            });
            let path = format!("./{}", file_name(&plugin.name));
            let source = json!({ "source": "local", "path": path });
            entries.push(json!({ "name": plugin.name, "source": source }));
        }
        let listing = json!({ "name": MARKET_NAME, "plugins": entries });
        ops.push(Op::write(marketplace_path(), listing));
        ops
    }

    fn start(&mut self, process: String, launch: Launch) -> Vec<Op> {
        let greeting = json!({
            "clientInfo": { "name": "tenterhook", "version": "1" },
            "capabilities": { "experimentalApi": true },
        });
        let mut ops = vec![
            Op::Start {
                process,
                argv: self.command_line(),
                cwd: self.spec.places.workspace.clone(),
            },
            Op::control("initialize", greeting),
            Op::control("initialized", Value::Null),
            Op::control("server/diagnostics", json!({})),
        ];
        if !self.has_installed {
            self.has_installed = true;
            ops.push(Op::control("marketplace/add", json!({ "source": MARKET })));
            ops.extend(self.spec.plugins_to_install().map(install_plugin));
            ops.extend(self.trust_hooks());
        }
        if launch == Launch::Resumed {
            ops.extend(self.resume_thread());
        } else {
            ops.push(self.start_thread("startup"));
        }
        ops
    }

    fn take(&mut self, step: &Step) -> Result<Vec<Op>, Inability> {
        let spec = self.spec;
        if spec
            .expectations(step)
            .any(|expect| expect.asked == Some(true))
        {
            return Err(Inability::HooksCannotAsk);
        }
        Ok(match &step.action {
            Action::Update(build) => self.update(build, step.written.via),
            Action::Do(act) => self.act(*act, step.written.via),
            Action::Fire(occasion) => return Err(Inability::CannotFire(occasion.clone())),
            Action::Probe(_) => take_turn(probe_turn(spec, step)),
            Action::Skill(name) => {
                let mut turn = model_turn(spec, step, Vec::new());
                turn.prompt = mention_of_skill(spec, name);
                take_turn(turn)
            }
            Action::Prompt(_)
            | Action::Bash(_)
            | Action::Write(_)
            | Action::Read(_)
            | Action::Tool(_)
            | Action::Subagent(_) => {
                let calls = calls::for_step(spec, step)?;
                take_turn(model_turn(spec, step, calls))
            }
        })
    }
}

impl<'a> StepPlanner<'a> {
    pub fn new(spec: &'a RunSpec<'a>) -> Self {
        Self {
            spec,
            has_installed: false,
            is_disabled_by_flag: false,
        }
    }

    fn config_path(&self) -> String {
        format!("{}/{CONFIG}", self.spec.places.home)
    }

    fn subject_id(&self) -> String {
        plugin_id(&self.spec.subject.name)
    }

    fn thread_folder(&self) -> String {
        if self.spec.moves_to_subfolder() {
            self.spec.absolute(SUBFOLDER)
        } else {
            self.spec.places.workspace.clone()
        }
    }

    fn command_line(&self) -> Vec<String> {
        let mut argv = vec![self.spec.executable(), "app-server".into()];
        if self.is_disabled_by_flag {
            argv.push("-c".into());
            argv.push(format!("plugins.{}.enabled=false", self.subject_id()));
        }
        argv
    }

    /// Approves every listed hook as it now is, the harness's own among them.
    fn trust_hooks(&self) -> Vec<Op> {
        let edit = json!({
            "keyPath": "hooks.state",
            "mergeStrategy": "upsert",
            "value": TRUSTED_HASHES,
        });
        vec![
            Op::control("hooks/list", json!({ "cwds": [self.thread_folder()] })),
            edit_and_reload_config(&[edit]),
        ]
    }

    /// `source` is what its SessionStart hooks are told.
    fn start_thread(&self, source: &str) -> Op {
        let params = json!({
            "cwd": self.thread_folder(),
            "approvalPolicy": approval_policy(self.spec.scenario.file.mode),
            "sessionStartSource": source,
        });
        Op::control("thread/start", params)
    }

    /// Only the client knows the id of the last process's thread, so it is asked for its newest.
    fn resume_thread(&self) -> Vec<Op> {
        let params = json!({
            "threadId": THREAD,
            "cwd": self.thread_folder(),
            "approvalPolicy": approval_policy(self.spec.scenario.file.mode),
        });
        vec![
            Op::control("thread/list", json!({ "limit": 1 })),
            Op::control("thread/resume", params),
        ]
    }

    fn update(&self, build: &str, via: Option<Via>) -> Vec<Op> {
        let subject = &self.spec.subject;
        let mut ops = vec![Op::Stage {
            folder: self.spec.folder_of_build(build),
            root: subject.market_folder(),
        }];
        if via.is_none() {
            ops.push(install_plugin(subject));
        }
        ops
    }

    fn act(&mut self, act: Act, via: Option<Via>) -> Vec<Op> {
        match act {
            Act::Reload => vec![edit_and_reload_config(&[])],
            Act::Disable | Act::Enable if via == Some(Via::Flag) => {
                self.is_disabled_by_flag = act == Act::Disable;
                Vec::new()
            }
            Act::Disable | Act::Enable => vec![Op::Set {
                path: self.config_path(),
                key: vec!["plugins".into(), self.subject_id(), "enabled".into()],
                value: act == Act::Enable,
            }],
            Act::Install => {
                let mut ops = vec![install_plugin(&self.spec.subject)];
                ops.extend(self.trust_hooks());
                ops
            }
            Act::Uninstall => {
                let params = json!({ "pluginId": self.subject_id() });
                vec![Op::control("plugin/uninstall", params)]
            }
            Act::Trust => self.trust_hooks(),
            Act::Compact => take_turn(Turn {
                kind: TurnKind::Compact,
                ..Turn::default()
            }),
            Act::Clear => vec![self.start_thread("clear")],
            Act::Restart | Act::Resume => Vec::new(),
        }
    }
}

/// For a model whose name it does not know, the client offers its tools as plain functions.
fn config_text(workspace: &str) -> String {
    format!(
        r#"model = "stand-in"
model_provider = "stand-in"
chatgpt_base_url = "http://127.0.0.1:{PORT}/backend/"
[model_providers.stand-in]
name = "stand-in"
base_url = "http://127.0.0.1:{PORT}/v1"
wire_api = "responses"
env_key = "{KEY_VARIABLE}"
request_max_retries = 0
stream_max_retries = 0
[analytics]
enabled = false
[features]
apps = false
remote_plugin = false
shell_snapshot = false
unbounded_connection_retries = false
[projects."{workspace}"]
trust_level = "trusted"
"#
    )
}

/// The stand-in MCP servers. The client waits for one that is required before its first turn.
fn servers_text(spec: &RunSpec<'_>) -> String {
    let mut text = String::new();
    for (name, server) in stand_in_servers(spec.steps().filter_map(Step::stand_in_tool)) {
        let (command, args) = (&server["command"], &server["args"]);
        text +=
            &format!("[mcp_servers.{name}]\ncommand = {command}\nargs = {args}\nrequired = true\n");
    }
    text
}

fn marketplace_path() -> String {
    format!("{MARKET}/{MARKETPLACE}")
}

fn install_plugin(plugin: &Plugin) -> Op {
    let params = json!({ "marketplacePath": marketplace_path(), "pluginName": plugin.name });
    Op::control("plugin/install", params)
}

fn edit_and_reload_config(edits: &[Value]) -> Op {
    let params = json!({ "edits": edits, "reloadUserConfig": true });
    Op::control("config/batchWrite", params)
}

/// Frames name a hook only by its place in a listing, so one is taken before each turn.
fn take_turn(turn: Turn) -> Vec<Op> {
    vec![
        Op::control("hooks/list", json!({ "threadId": THREAD })),
        Op::Turn(turn),
    ]
}

/// `$PLUGIN:NAME`, or `$NAME` for a project's.
fn mention_of_skill(spec: &RunSpec<'_>, written: &str) -> String {
    let name = written.rsplit(':').next().unwrap_or(written);
    let command_file = format!("commands/{name}.md");
    let builds = &spec.inputs.builds;
    let is_command = builds
        .iter()
        .any(|build| build.files.contains_key(&command_file));
    // The installer turns each command into a skill.
    let prefix = if is_command { "source-command-" } else { "" };

    if spec.is_project() {
        format!("${prefix}{name}")
    } else {
        format!("${}:{prefix}{name}", spec.subject.name)
    }
}
