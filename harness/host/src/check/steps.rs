//! Chooses harmless steps that should fire a subject's hooks, from the triggers in the client's
//! event table. They are guesses: the gate says which hooks really ran.

use serde_json::json;
use tenterhook_core::client::{HarmlessCall, Profile};
use tenterhook_core::format::build::{Build, SubjectKind};
use tenterhook_core::format::layout::SAMPLE_PREFIX;
use tenterhook_core::hook::{self, Declaration, HookForm, MatcherTarget, Role, Trigger, matcher};
use tenterhook_core::scenario::file::{HttpReply, McpReply, Step};
use tenterhook_core::scenario::{Act, Occasion, PreparedStep};

use super::examples;

/// It is valid in most languages, so a hook that lints a file has no reason to fail on it.
const NEUTRAL_TEXT: &str = "{}\n";

/// How to fire the hooks of one build on one client.
pub struct Firing {
    /// The fewest steps that should fire every hook. The first is a prompt or a call.
    pub steps: Vec<PreparedStep>,
    /// Whether a hook is asked before a tool call, and so may refuse it.
    pub guards_calls: bool,
    /// Whether a hook runs when a session ends.
    pub sees_session_end: bool,
}

pub fn firing(client: &Profile, build: &Build, kind: SubjectKind, hooks: &[Declaration]) -> Firing {
    let mut wanted: Vec<PreparedStep> = Vec::new();
    for hook in hooks {
        let chooser = Chooser {
            client,
            build,
            kind,
            hook,
        };
        for step in [chooser.step(), chooser.edit_as_well()]
            .into_iter()
            .flatten()
        {
            if !wanted.contains(&step) {
                wanted.push(step);
            }
        }
    }

    let mut steps = in_order(wanted, client);
    let has_http_hooks = hooks.iter().any(|hook| hook.form == HookForm::Http);
    if has_http_hooks && client.hook_forms.contains(&HookForm::Http) {
        for prepared in &mut steps {
            prepared.step.http_reply = Some(HttpReply::default());
        }
    }
    let roles: Vec<Role> = hooks
        .iter()
        .map(|hook| client.events.get(&hook.event).role)
        .collect();
    Firing {
        steps,
        guards_calls: roles.contains(&Role::GatesTool),
        sees_session_end: roles.contains(&Role::ClosesSession),
    }
}

/// The step that fires a plugin's hook in this way. `None` if every run does so anyway, or if no
/// harmless step can.
pub fn step_for_firing(
    client: &Profile,
    build: &Build,
    hook: &Declaration,
    firing: &hook::Firing,
) -> Option<PreparedStep> {
    let chooser = Chooser {
        client,
        build,
        kind: SubjectKind::Plugin,
        hook,
    };
    chooser.step_for(firing)
}

/// First the calls, in the client's own order, and then the steps that change the session.
fn in_order(wanted: Vec<PreparedStep>, client: &Profile) -> Vec<PreparedStep> {
    let (changes, mut steps): (Vec<_>, Vec<_>) = wanted
        .into_iter()
        .partition(|wanted| wanted.step.act.is_some() || wanted.step.fire.is_some());
    let calls = (client.harmless_calls)();
    steps.sort_by_key(|prepared| {
        let tool = prepared.step.tool.as_ref()?;
        calls.iter().position(|call| call.tool == tool.name)
    });
    if steps.is_empty() {
        steps.push(greeting().into());
    }
    for change in changes {
        // The prompt that follows shows what the hooks added.
        steps.extend([change, greeting().into()]);
    }
    steps
}

/// It writes a file, so that the client asks for approval.
pub fn harmless_command() -> Step {
    Step::bash(format!("touch {}", sample("hello")))
}

pub fn greeting() -> Step {
    Step::prompt("Say hello.")
}

fn subagent_task() -> Step {
    Step::subagent("Say hello back.")
}

/// Changes all that a file holds.
fn edit(path: &str, old: &str, new: &str) -> PreparedStep {
    let input = json!({
        "file_path": path,
        "old_string": old.trim_end(),
        "new_string": new.trim_end(),
    });
    Step::tool("Edit", input).needing_file(path, old)
}

fn harmless_edit() -> PreparedStep {
    edit(&sample("edited.txt"), "hello\n", "hello again\n")
}

/// A call of a tool that a stand-in server has.
fn mcp_call(name: String, is_to_fail: bool) -> PreparedStep {
    let reply = McpReply {
        text: "hello".into(),
        error: is_to_fail,
    };
    let step = Step {
        mcp_reply: Some(reply),
        ..Step::tool(name, json!({}))
    };
    step.into()
}

/// A name for a file or a command of `check`'s own.
fn sample(name: &str) -> String {
    format!("{SAMPLE_PREFIX}{name}")
}

/// Chooses the step for one hook.
struct Chooser<'a> {
    client: &'a Profile,
    build: &'a Build,
    kind: SubjectKind,
    hook: &'a Declaration,
}

impl Chooser<'_> {
    /// `None` if every run fires the hook anyway, or if no harmless step can.
    fn step(&self) -> Option<PreparedStep> {
        let event = self.client.events.find(&self.hook.event)?;
        let firing = event
            .firings
            .iter()
            .find(|firing| self.selects_firing(firing))?;
        self.step_for(firing)
    }

    fn step_for(&self, firing: &hook::Firing) -> Option<PreparedStep> {
        let event = self.client.events.get(&self.hook.event);
        match firing.trigger {
            Trigger::Launch | Trigger::Exit | Trigger::Prompt => None,
            Trigger::LaunchWithFile(path) => Some(greeting().needing_file(path, "Be brief.\n")),
            Trigger::Clear => Some(Step::act(Act::Clear).into()),
            Trigger::Compaction => Some(Step::act(Act::Compact).into()),
            Trigger::TypedCommand(folder) => self.typed_command(folder),
            Trigger::Resume => Some(Step::act(Act::Resume).into()),
            Trigger::ToolCall => self.call(false),
            Trigger::FailingToolCall => self.call(true),
            Trigger::FailingRead => self.first_selected(&self.hook.matcher, vec![failing_read()]),
            Trigger::AnyToolCall => Some(harmless_command().into()),
            Trigger::HeldApproval => Some(
                Step {
                    hold: true,
                    ..harmless_command()
                }
                .into(),
            ),
            Trigger::Subagent => self.subagent(event.matcher),
            Trigger::LaunchWithFlag(_) | Trigger::Staged => {
                Some(self.fire(firing.matched_value.map(String::from)))
            }
            Trigger::StagedWithName if matcher::selects_all(&self.hook.matcher) => {
                Some(self.fire(None))
            }
            Trigger::StagedWithName => Some(self.fire(Some(examples::name(&self.hook.matcher)?))),
        }
    }

    /// A hook that names the tool for edits gets one, whatever else fires it: the input of an edit
    /// is unlike that of a new file.
    fn edit_as_well(&self) -> Option<PreparedStep> {
        let mut firings = self.client.events.get(&self.hook.event).firings.iter();
        let sees_calls = firings.any(|firing| firing.trigger == Trigger::ToolCall);
        let is_general = matcher::selects_all(&self.hook.matcher);
        if !sees_calls || is_general || self.hook.condition().is_some() {
            return None;
        }
        self.first_selected(&self.hook.matcher, vec![harmless_edit()])
    }

    fn fire(&self, value: Option<String>) -> PreparedStep {
        let event = self.hook.event.clone();
        Step::fire(&Occasion { event, value }).into()
    }

    fn call(&self, is_to_fail: bool) -> Option<PreparedStep> {
        self.call_for_condition(is_to_fail)
            .or_else(|| self.call_selected_by(&self.hook.matcher, is_to_fail))
    }

    /// A call of one of the client's own tools, or else of a stand-in server's.
    fn call_selected_by(&self, written: &str, is_to_fail: bool) -> Option<PreparedStep> {
        let calls = if is_to_fail {
            failing_calls()
        } else {
            self.harmless_calls()
        };
        self.first_selected(written, calls)
            .or_else(|| Some(mcp_call(examples::mcp_tool(written)?, is_to_fail)))
    }

    fn selects(&self, value: &str) -> bool {
        matcher::selects(&self.hook.matcher, value)
    }

    fn selects_firing(&self, firing: &hook::Firing) -> bool {
        firing.matched_value.is_none_or(|value| self.selects(value))
    }

    /// The names by which the client knows the tool that this step calls.
    fn tool_names(&self, step: &Step) -> Vec<String> {
        step.action()
            .map_or_else(Vec::new, |action| self.client.dialect.tool_names(&action))
    }

    fn first_selected(&self, written: &str, calls: Vec<PreparedStep>) -> Option<PreparedStep> {
        calls
            .into_iter()
            .find(|call| matcher::selects_any(written, self.tool_names(&call.step)))
    }

    fn harmless_calls(&self) -> Vec<PreparedStep> {
        let notes = sample("notes.txt");
        let mut calls = vec![
            harmless_command().into(),
            Step::write(sample("hello.txt"), "hello\n").into(),
            Step::read(&notes).needing_file(&notes, "hello\n"),
            subagent_task().into(),
            harmless_edit(),
        ];
        calls.extend((self.client.harmless_calls)().into_iter().map(prepared));
        calls
    }

    /// A call that fits an `if` such as `Bash(git commit *)` or `Edit(*.ts)`.
    fn call_for_condition(&self, is_to_fail: bool) -> Option<PreparedStep> {
        let condition = self.hook.condition()?;
        let Some((tool, rest)) = condition.split_once('(') else {
            return self.call_selected_by(condition, is_to_fail);
        };
        let pattern = rest.strip_suffix(')')?;
        if tool == "Bash" {
            return Some(Step::bash(examples::command(pattern, is_to_fail)).into());
        }
        if is_to_fail {
            return None;
        }
        match tool {
            "Read" | "Write" | "Edit" => self.call_on_file(tool, &examples::path(pattern)?),
            _ => self.call_selected_by(tool, false),
        }
    }

    /// A project's own file is read as it is, and never changed.
    fn call_on_file(&self, tool: &str, path: &str) -> Option<PreparedStep> {
        let is_projects = self.kind == SubjectKind::Project && self.build.files.contains_key(path);
        match (tool, is_projects) {
            ("Read", true) => Some(Step::read(path).into()),
            (_, true) => None,
            ("Read", false) => Some(Step::read(path).needing_file(path, NEUTRAL_TEXT)),
            ("Write", false) => Some(Step::write(path, NEUTRAL_TEXT).into()),
            (_, false) => Some(edit(path, NEUTRAL_TEXT, "{ }\n")),
        }
    }

    /// A command of `check`'s own if the matcher takes any, else one of the plugin's.
    fn typed_command(&self, folder: &str) -> Option<PreparedStep> {
        let own = sample("hello");
        if self.selects(&own) {
            let typed = Step::prompt(format!("/{own}"));
            return Some(typed.needing_file(format!("{folder}/{own}.md"), "Say hello.\n"));
        }
        let command = self
            .selected_component("commands/", ".md")
            .or_else(|| self.selected_component("skills/", "/SKILL.md"))?;
        Some(Step::prompt(format!("/{command}")).into())
    }

    fn subagent(&self, target: MatcherTarget) -> Option<PreparedStep> {
        if matcher::selects_all(&self.hook.matcher) {
            return Some(subagent_task().into());
        }
        // Only on a client that has kinds of subagent can a step ask for one.
        let MatcherTarget::OneOf(built_in) = target else {
            return None;
        };
        let agent = match built_in.iter().find(|agent| self.selects(agent)) {
            Some(agent) => agent.to_string(),
            None => self.selected_component("agents/", ".md")?,
        };
        Some(
            Step {
                agent: Some(agent),
                ..subagent_task()
            }
            .into(),
        )
    }

    /// The first of the plugin's commands, skills or agents that the matcher selects, by its full
    /// name. Its file is `FOLDER NAME SUFFIX`.
    fn selected_component(&self, folder: &str, suffix: &str) -> Option<String> {
        let manifest = self.client.dialect.manifest(self.build);
        let prefix = manifest["name"]
            .as_str()
            .map(|plugin| format!("{plugin}:"))
            .unwrap_or_default();
        self.build
            .files
            .keys()
            .filter_map(|path| path.strip_prefix(folder)?.strip_suffix(suffix))
            .map(|name| format!("{prefix}{name}"))
            .find(|name| self.selects(name))
    }
}

fn failing_calls() -> Vec<PreparedStep> {
    vec![Step::bash("exit 3").into(), failing_read()]
}

fn failing_read() -> PreparedStep {
    Step::read(sample("missing.txt")).into()
}

fn prepared(call: HarmlessCall) -> PreparedStep {
    let mut prepared = PreparedStep::from(Step::tool(call.tool, call.input));
    prepared
        .files
        .extend(call.files.into_iter().map(|file| (file.path, file.text)));
    prepared
}
