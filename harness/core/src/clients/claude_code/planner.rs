//! Turns steps into Claude Code's settings, command line, control requests and prompts.

use serde_json::{Map, json};

use super::paths::{USER_STATE, inline_root, plugin_id, subject_id, user_settings};
use super::staging::{self, Stager};
use super::versions::{HOOKS_LISTING, STAGED_EVENTS};
use super::{calls, installer, options, plan_mode};
use crate::client::{
    Call, Inability, Launch, Op, Planner, RunSpec, Turn, TurnKind, harness_hooks, model_turn,
    probe_turn, stand_in_servers,
};
use crate::format::Format;
use crate::format::layout::SUBFOLDER;
use crate::hook::Role;
use crate::scenario::{Act, Action, Mode, Occasion, Step, Via};

const CLEAR: &str = "/clear";
const COMPACT: &str = "/compact";

pub struct StepPlanner<'a> {
    spec: &'a RunSpec<'a>,
    /// An inline plugin is uninstalled by leaving it off the next command line.
    leaves_subject_out: bool,
    /// Whether the session is in plan mode, unless a hook has kept it from going there.
    is_planning: bool,
    stager: Stager,
}

impl Planner for StepPlanner<'_> {
    fn unmet_need(&self) -> Option<Inability> {
        let spec = self.spec;
        if spec.scenario.file.mode == Mode::Auto {
            return Some(Inability::NoSuchMode(Mode::Auto));
        }
        let plugins = spec.plugins_to_install();
        let builds = plugins.filter_map(|plugin| spec.inputs.folder(plugin.folder));
        let missing = builds
            .flat_map(|build| spec.client.dialect.dependencies(build))
            .find(|dependency| !spec.has_plugin(&dependency.name))?;
        Some(Inability::MissingPlugin(missing.id()))
    }

    fn configure(&mut self) -> Vec<Op> {
        let spec = self.spec;
        // The client asks for approval before it announces its PermissionRequest hooks. With one
        // of the harness's own, there is always such an announcement to wait for.
        let mut roles = Vec::new();
        if spec.has_hook_with_role(Role::AnswersApproval) {
            roles.push(Role::AnswersApproval);
        }
        let mut enabled = Map::new();
        if spec.is_inline() {
            for plugin in spec.plugins_to_install() {
                enabled.insert(plugin_id(spec, &plugin.name), json!(true));
            }
        }
        let mut settings =
            json!({ "enabledPlugins": enabled, "hooks": harness_hooks(spec, &roles) });
        plan_mode::prepare(spec, &mut settings);
        let mut ops = staging::prepare(spec, &mut settings);
        ops.extend(options::store(spec, &mut settings));
        ops.push(Op::write(user_settings(&spec.places), settings));
        ops.extend(trust_workspace(spec));
        ops
    }

    fn install(&mut self) -> Vec<Op> {
        installer::install_all(self.spec)
    }

    fn start(&mut self, process: String, launch: Launch) -> Vec<Op> {
        self.is_planning = self.spec.scenario.file.mode == Mode::Plan;
        if launch != Launch::Resumed {
            self.stager = Stager::default();
        }
        let mut ops = vec![
            Op::Start {
                process,
                argv: self.command_line(launch),
                cwd: self.spec.places.workspace.clone(),
            },
            Op::control("initialize", json!({})),
            get_settings(),
        ];
        ops.extend(self.list_hooks());
        ops
    }

    fn turn_to_subfolder(&self) -> Option<Turn> {
        let command = format!("cd \"{}/{SUBFOLDER}\"", self.spec.places.workspace);
        Some(Turn {
            prompt: "Move to the subfolder.".into(),
            calls: vec![calls::bash(&command, "Move to a subfolder")],
            ..Turn::default()
        })
    }

    fn take(&mut self, step: &Step) -> Result<Vec<Op>, Inability> {
        let spec = self.spec;
        let via = step.written.via;
        Ok(match &step.action {
            Action::Update(build) => installer::update(spec, build, via),
            Action::Do(act) => self.act(*act, via),
            Action::Fire(occasion) => self.fire(step, occasion)?,
            Action::Probe(_) => vec![Op::Turn(probe_turn(spec, step))],
            Action::Prompt(typed) if typed.trim() == CLEAR => self.act(Act::Clear, None),
            Action::Prompt(typed) if typed.trim() == COMPACT => self.act(Act::Compact, None),
            // Only a command that the user types is expanded.
            Action::Skill(name) if spec.step_names_role(step, Role::GatesCommand) => {
                let mut turn = model_turn(spec, step, Vec::new());
                turn.prompt = format!("/{}", calls::qualified_name(spec, name));
                vec![Op::Turn(turn)]
            }
            Action::Prompt(_)
            | Action::Bash(_)
            | Action::Write(_)
            | Action::Read(_)
            | Action::Tool(_)
            | Action::Subagent(_)
            | Action::Skill(_) => {
                let calls = self.around_plan_mode(calls::for_step(spec, step));
                vec![Op::Turn(model_turn(spec, step, calls))]
            }
        })
    }
}

impl<'a> StepPlanner<'a> {
    pub fn new(spec: &'a RunSpec<'a>) -> Self {
        Self {
            spec,
            leaves_subject_out: false,
            is_planning: false,
            stager: Stager::default(),
        }
    }

    fn fire(&mut self, step: &Step, occasion: &Occasion) -> Result<Vec<Op>, Inability> {
        let spec = self.spec;
        let is_new_enough = STAGED_EVENTS.is_in(&spec.version);
        // `check` then reports the one hook as not fired, and still judges the others.
        if !is_new_enough && spec.inputs.check_part().is_some() {
            return Ok(Vec::new());
        }
        if is_new_enough
            && spec.client.events.firing_of(occasion).is_some()
            && let Some(ops) = self.stager.ops(spec, step, occasion)
        {
            return Ok(ops);
        }
        Err(Inability::CannotFire(occasion.clone()))
    }

    /// Puts before a step's calls those that the approval of a plan needs.
    fn around_plan_mode(&mut self, calls: Vec<Call>) -> Vec<Call> {
        let mut all = Vec::new();
        for call in calls {
            if call.name == plan_mode::EXIT && self.spec.format >= Format::V2 {
                all.extend(plan_mode::calls_before_exit(&call, self.is_planning));
            }
            if let Some(mode) = plan_mode::mode_after(&call.name) {
                self.is_planning = mode == Mode::Plan;
            }
            all.push(call);
        }
        all
    }

    /// The stand-in MCP servers as `--mcp-config` takes them, if the scenario needs any.
    fn mcp_config(&self) -> Option<String> {
        let of_steps = self.spec.steps().filter_map(Step::stand_in_tool);
        let servers = stand_in_servers(of_steps.chain(staging::stand_in_tools(self.spec)));
        (!servers.is_empty()).then(|| json!({ "mcpServers": servers }).to_string())
    }

    fn command_line(&self, launch: Launch) -> Vec<String> {
        let spec = self.spec;
        let executable = spec.executable();
        let sources = if spec.is_synthetic {
            "user"
        } else {
            "user,project"
        };

        let mut words = vec![executable.as_str()];
        words.extend(["--input-format", "stream-json"]);
        words.extend(["--output-format", "stream-json"]);
        words.extend(["--verbose", "--include-hook-events"]);
        words.extend(["--setting-sources", sources]);
        words.extend(["--permission-mode", spec.scenario.file.mode.word()]);
        if spec.uses_the_model() {
            words.extend(["--permission-prompt-tool", "stdio"]);
        } else {
            words.extend(["--strict-mcp-config", "--tools", ""]);
        }
        if !spec.is_synthetic {
            words.push("--debug-to-stderr");
        }
        match launch {
            Launch::Fresh => {}
            Launch::Resumed => words.push("--continue"),
            Launch::WithFlag(flag) => words.push(flag),
        }

        let mut argv: Vec<String> = words.into_iter().map(String::from).collect();
        if let Some(config) = self.mcp_config() {
            argv.extend(["--mcp-config".into(), config]);
        }
        for plugin in spec.plugins_to_install() {
            let is_left_out = self.leaves_subject_out && *plugin == spec.subject;
            if spec.is_inline() && !is_left_out {
                argv.push("--plugin-dir".into());
                argv.push(inline_root(&spec.places, &plugin.name));
            }
        }
        argv
    }

    fn act(&mut self, act: Act, via: Option<Via>) -> Vec<Op> {
        match act {
            Act::Reload => {
                let mut ops = vec![get_settings(), Op::control("reload_plugins", json!({}))];
                ops.extend(self.list_hooks());
                ops
            }
            Act::Disable | Act::Enable => self.switch_subject(act, via),
            Act::Install | Act::Uninstall if self.spec.is_inline() => {
                self.leaves_subject_out = act == Act::Uninstall;
                Vec::new()
            }
            Act::Install | Act::Uninstall => installer::apply_to_subject(self.spec, act),
            Act::Compact => vec![typed_command(TurnKind::Compact, COMPACT)],
            Act::Clear => {
                self.stager.forget_tasks();
                vec![typed_command(TurnKind::Clear, CLEAR)]
            }
            // Installing is all the trust that this client asks for.
            Act::Trust | Act::Restart | Act::Resume => Vec::new(),
        }
    }

    /// Enables or disables it.
    fn switch_subject(&self, act: Act, via: Option<Via>) -> Vec<Op> {
        let id = subject_id(self.spec);
        let is_enabled = act == Act::Enable;
        if via == Some(Via::Flag) {
            let flags = json!({ "settings": { "enabledPlugins": { id: is_enabled } } });
            return vec![Op::control("apply_flag_settings", flags), get_settings()];
        }
        if !self.spec.is_inline() {
            return installer::apply_to_subject(self.spec, act);
        }
        let edit = Op::Set {
            path: user_settings(&self.spec.places),
            key: vec!["enabledPlugins".into(), id],
            value: is_enabled,
        };
        vec![edit, get_settings()]
    }

    fn list_hooks(&self) -> Option<Op> {
        HOOKS_LISTING
            .is_in(&self.spec.version)
            .then(|| Op::control("get_hooks_listing", json!({})))
    }
}

/// A project's user has trusted its folder, without which the client skips its agents' hooks. A
/// scenario that writes the client's state itself decides that too.
fn trust_workspace(spec: &RunSpec<'_>) -> Option<Op> {
    let has_own_state = spec.scenario.file.home.contains_key(USER_STATE);
    if spec.format == Format::V1 || !spec.is_project() || has_own_state {
        return None;
    }
    let places = &spec.places;
    let state = json!({ "projects": { &places.workspace: { "hasTrustDialogAccepted": true } } });
    Some(Op::write(format!("{}/{USER_STATE}", places.home), state))
}

/// This is also a barrier: until it is sent, a reload may use settings that the client cached
/// before the last write.
fn get_settings() -> Op {
    Op::control("get_settings", json!({}))
}

fn typed_command(kind: TurnKind, command: &str) -> Op {
    Op::Turn(Turn {
        kind,
        prompt: command.into(),
        ..Turn::default()
    })
}
