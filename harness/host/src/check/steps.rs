//! Chooses harmless steps that should fire a subject's hooks, from the triggers in the client's
//! event table. They are guesses: the gate says which hooks really ran.

use tenterhook_core::client::{HarmlessCall, Profile};
use tenterhook_core::format::build::{Build, SubjectKind};
use tenterhook_core::format::layout::SAMPLE_PREFIX;
use tenterhook_core::hook::{self, Declaration, MatcherTarget, Role, Trigger, matcher};
use tenterhook_core::scenario::file::Step;
use tenterhook_core::scenario::{Act, PreparedStep};

/// How to fire the hooks of one build on one client.
pub struct Firing {
    /// The fewest steps that should fire every hook. The first is a prompt or a call.
    pub steps: Vec<PreparedStep>,
    /// Whether a hook is asked before a tool call, and so may refuse it.
    pub guards_calls: bool,
    /// Whether a hook runs when a session ends.
    pub sees_session_end: bool,
}

pub fn firing(client: &Profile, build: &Build, kind: SubjectKind) -> Firing {
    let hooks = client.dialect.declarations(build, kind).hooks;
    let mut wanted: Vec<PreparedStep> = Vec::new();
    for hook in &hooks {
        if let Some(step) = (Chooser {
            client,
            build,
            hook,
        })
        .step()
            && !wanted.contains(&step)
        {
            wanted.push(step);
        }
    }

    let (acts, mut steps): (Vec<_>, Vec<_>) = wanted
        .into_iter()
        .partition(|wanted| wanted.step.act.is_some());
    if steps.is_empty() {
        steps.push(greeting().into());
    }
    for act in acts {
        // The prompt after a compaction or a cleared session shows what the hooks added.
        steps.extend([act, greeting().into()]);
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

/// It writes a file, so that the client asks for approval.
pub fn harmless_command() -> Step {
    Step::bash(format!("touch {}", sample("hello")))
}

fn greeting() -> Step {
    Step::prompt("Say hello.")
}

fn subagent_task() -> Step {
    Step::subagent("Say hello back.")
}

/// A name for a file or a command of `check`'s own.
fn sample(name: &str) -> String {
    format!("{SAMPLE_PREFIX}{name}")
}

/// Chooses the step for one hook.
struct Chooser<'a> {
    client: &'a Profile,
    build: &'a Build,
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
        match firing.trigger {
            Trigger::Launch | Trigger::Exit | Trigger::Prompt => None,
            Trigger::LaunchWithFile(path) => Some(greeting().needing_file(path, "Be brief.\n")),
            Trigger::Clear => Some(Step::act(Act::Clear).into()),
            Trigger::Compaction => Some(Step::act(Act::Compact).into()),
            Trigger::TypedCommand(folder) => self.typed_command(folder),
            Trigger::ToolCall => self
                .call_for_condition()
                .or_else(|| self.first_selected(self.harmless_calls())),
            Trigger::FailingToolCall => self.first_selected(failing_calls()),
            Trigger::AnyToolCall => Some(harmless_command().into()),
            Trigger::HeldApproval => Some(
                Step {
                    hold: true,
                    ..harmless_command()
                }
                .into(),
            ),
            Trigger::Subagent => self.subagent(event.matcher),
        }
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

    fn first_selected(&self, calls: Vec<PreparedStep>) -> Option<PreparedStep> {
        calls
            .into_iter()
            .find(|call| matcher::selects_any(&self.hook.matcher, self.tool_names(&call.step)))
    }

    fn harmless_calls(&self) -> Vec<PreparedStep> {
        let notes = sample("notes.txt");
        let mut calls = vec![
            harmless_command().into(),
            Step::write(sample("hello.txt"), "hello\n").into(),
            Step::read(&notes).needing_file(&notes, "hello\n"),
            subagent_task().into(),
        ];
        calls.extend((self.client.harmless_calls)().into_iter().map(prepared));
        calls
    }

    /// A call that fits an `if` such as `Bash(git commit *)` or `Write(*.ts)`. Nothing in the
    /// sandbox can come to harm.
    fn call_for_condition(&self) -> Option<PreparedStep> {
        let (tool, pattern) = self.hook.condition()?.strip_suffix(')')?.split_once('(')?;
        let step = match tool {
            "Bash" => {
                let command = pattern.trim_end_matches([':', '*', ' ']).replace('*', "");
                Step::bash(format!("{command} --help || true"))
            }
            "Write" if !pattern.contains("..") => {
                let one_name = pattern.replace("**/", "").replace("**", "*");
                let path = one_name.replace('*', &sample("hello"));
                Step::write(path.trim_start_matches(['/', '~']), "hello\n")
            }
            _ => return None,
        };
        Some(step.into())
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
    vec![
        Step::bash("exit 3").into(),
        Step::read(sample("missing.txt")).into(),
    ]
}

fn prepared(call: HarmlessCall) -> PreparedStep {
    let mut prepared = PreparedStep::from(Step::tool(call.tool, call.input));
    prepared
        .files
        .extend(call.files.into_iter().map(|file| (file.path, file.text)));
    prepared
}
