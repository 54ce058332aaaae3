//! How a `fire` step brings about each event that no other step does.

use serde_json::{Value, json};

use super::calls;
use super::paths::user_settings;
use crate::client::{Call, McpAnswer, Op, RunSpec, Turn, model_turn};
use crate::format::journal::RequestClass;
use crate::format::layout::SAMPLE_PREFIX;
use crate::hook::Announced;
use crate::hook::marker::{self, BLOCKER};
use crate::scenario::{McpTool, Mode, Occasion, Step};

pub const SET_MODE: &str = "set_permission_mode";
pub const ADD_DIRECTORY: &str = "register_repo_root";

const CREATE_WORKTREE: &str = "WorktreeCreate";
/// A setting that means nothing without a terminal.
const IDLE_SETTING: &str = "spinnerTipsEnabled";
const WATCHED_FILE: &str = "tenterhook-watched.txt";
const ASKING_SERVER: &str = "tenterhook";
const ASKING_TOOL: &str = "ask";
/// A switch to the model in use would be none, so these take turns.
const MODELS: [&str; 2] = ["sonnet", "opus"];

/// What is done to fire an event.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Staging {
    SwitchModel,
    CreateTask,
    CompleteTask,
    FillContext,
    FailRequest,
    RefuseInAutoMode,
    AskThroughServer,
    EditSettings,
    UseWorktree,
    AddDirectory,
    ChangeFile,
    ChangeFolder,
}

impl Staging {
    fn of(occasion: &Occasion) -> Option<Self> {
        Some(match occasion.event.as_str() {
            "PreModelSwitch" | "PostModelSwitch" => Self::SwitchModel,
            "TaskCreated" => Self::CreateTask,
            "TaskCompleted" => Self::CompleteTask,
            "PreCompact" | "PostCompact" => Self::FillContext,
            "StopFailure" => Self::FailRequest,
            "PermissionDenied" => Self::RefuseInAutoMode,
            "Elicitation" | "ElicitationResult" | "Notification" => Self::AskThroughServer,
            "ConfigChange" => Self::EditSettings,
            CREATE_WORKTREE | "WorktreeRemove" => Self::UseWorktree,
            "DirectoryAdded" => Self::AddDirectory,
            "FileChanged" => Self::ChangeFile,
            "CwdChanged" => Self::ChangeFolder,
            _ => return None,
        })
    }
}

/// Plans the `fire` steps of one session.
#[derive(Default)]
pub struct Stager {
    model_switches: usize,
    tasks: usize,
}

impl Stager {
    /// `None` if there is no way to fire it.
    pub fn ops(&mut self, spec: &RunSpec<'_>, step: &Step, occasion: &Occasion) -> Option<Vec<Op>> {
        let mut turn = Turn {
            awaited_event: awaited_event(spec, occasion),
            ..model_turn(spec, step, Vec::new())
        };
        let mut before = Vec::new();
        let mut after = Vec::new();
        match Staging::of(occasion)? {
            Staging::SwitchModel => {
                turn.prompt = format!("/model {}", MODELS[self.model_switches % MODELS.len()]);
                self.model_switches += 1;
            }
            Staging::CreateTask => turn.calls = vec![self.create_task()],
            Staging::CompleteTask => {
                let create = self.create_task().supporting();
                let update = json!({ "taskId": self.tasks.to_string(), "status": "completed" });
                turn.calls = vec![create, Call::new("TaskUpdate", update)];
            }
            Staging::FillContext => {
                turn.calls = vec![Call {
                    fills_context: true,
                    ..calls::bash("true", "Do nothing")
                }];
            }
            Staging::FailRequest => turn.outage = Some(RequestClass::Main),
            // Auto mode refuses a call that it cannot ask its model about.
            Staging::RefuseInAutoMode => {
                before.push(set_mode(Mode::Auto));
                turn.calls = vec![calls::bash("sh -c true", "Run a shell")];
                turn.outage = Some(RequestClass::Hook);
                after.push(set_mode(spec.scenario.file.mode));
            }
            Staging::AskThroughServer => {
                let answer = McpAnswer {
                    question: Some("What is your name?".into()),
                    ..McpAnswer::default()
                };
                before.push(answer.written());
                let McpTool { server, tool } = asking_tool(occasion);
                turn.calls = vec![Call::new(&format!("mcp__{server}__{tool}"), json!({}))];
            }
            Staging::EditSettings => before.push(Op::Set {
                path: user_settings(&spec.places),
                key: vec![IDLE_SETTING.into()],
                value: false,
            }),
            Staging::UseWorktree => turn.calls = use_worktree(step),
            Staging::AddDirectory => {
                let workspace = &spec.places.workspace;
                let folder = format!("{workspace}/{SAMPLE_PREFIX}folder-{}", step.index + 1);
                before.push(Op::exec(&["mkdir", "-p", &folder], workspace));
                before.push(Op::control(ADD_DIRECTORY, json!({ "directory": folder })));
            }
            Staging::ChangeFile => {
                let path = spec.absolute(watched_file(occasion)).replace('\'', "'\\''");
                turn.calls = vec![calls::bash(&format!("echo >> '{path}'"), "Change a file")];
            }
            Staging::ChangeFolder => {
                let folder = format!("{SAMPLE_PREFIX}folder");
                turn.calls = vec![
                    calls::bash(&format!("mkdir -p {folder} && cd {folder}"), "Go down"),
                    calls::bash("cd ..", "Go back").supporting(),
                ];
            }
        }
        Some([before, vec![Op::Turn(turn)], after].concat())
    }

    /// A cleared session keeps its model, and has no tasks.
    pub fn forget_tasks(&mut self) {
        self.tasks = 0;
    }

    /// The client numbers a session's tasks from 1.
    fn create_task(&mut self) -> Call {
        self.tasks += 1;
        let task = json!({ "subject": "Say hello", "description": "Greet the user." });
        Call::new("TaskCreate", task)
    }
}

/// Adds to the user's settings what the scenario's `fire` steps need, and gives the ops for the
/// rest.
pub fn prepare(spec: &RunSpec<'_>, settings: &mut Value) -> Vec<Op> {
    let mut ops = Vec::new();
    for occasion in occasions(spec) {
        match Staging::of(occasion) {
            Some(Staging::CreateTask | Staging::CompleteTask) => {
                settings["env"]["CLAUDE_CODE_ENABLE_TODO_TOOLS"] = json!("1");
                settings["env"]["CLAUDE_CODE_ENABLE_TASKS"] = json!("1");
            }
            // It is there from the start, so that the edit leaves nothing behind.
            Some(Staging::EditSettings) => settings[IDLE_SETTING] = json!(false),
            // The client watches only for a hook in settings, and then tells a plugin's too.
            Some(Staging::ChangeFile) => {
                let file = watched_file(occasion);
                add_hook(settings, &occasion.event, file, marking_hook());
                // It may miss the making of a file, so the file is there from the start.
                ops.push(Op::exec(&["touch", "--", file], &spec.places.workspace));
            }
            Some(Staging::ChangeFolder) => add_hook(settings, &occasion.event, "", marking_hook()),
            // The client asks hooks to remove only a worktree that a hook has made.
            Some(Staging::UseWorktree) if !has_hook_on(spec, CREATE_WORKTREE) => {
                let maker = json!({ "type": "command", "command": "mktemp", "args": ["-d"] });
                add_hook(settings, CREATE_WORKTREE, "", maker);
            }
            _ => {}
        }
    }
    ops
}

/// The tools that stand-in servers must have for the scenario's `fire` steps.
pub fn stand_in_tools<'a>(spec: &'a RunSpec<'_>) -> impl Iterator<Item = McpTool<'a>> {
    occasions(spec)
        .filter(|occasion| Staging::of(occasion) == Some(Staging::AskThroughServer))
        .map(asking_tool)
}

fn occasions<'a>(spec: &'a RunSpec<'_>) -> impl Iterator<Item = &'a Occasion> {
    spec.steps().filter_map(Step::occasion)
}

/// The client does not hold up a turn for a hook that its frames do not announce.
fn awaited_event(spec: &RunSpec<'_>, occasion: &Occasion) -> Option<String> {
    let is_silent = spec.event(&occasion.event).announced == Announced::Never;
    (is_silent && has_hook_on(spec, &occasion.event)).then(|| occasion.event.clone())
}

fn has_hook_on(spec: &RunSpec<'_>, event: &str) -> bool {
    spec.all_hooks().any(|hook| hook.event == event)
}

fn marking_hook() -> Value {
    json!({ "type": "command", "command": marker::command(BLOCKER) })
}

fn add_hook(settings: &mut Value, event: &str, matcher: &str, hook: Value) {
    let groups = &mut settings["hooks"][event];
    let mut all = groups.as_array().cloned().unwrap_or_default();
    all.push(json!({ "matcher": matcher, "hooks": [hook] }));
    *groups = all.into();
}

fn set_mode(mode: Mode) -> Op {
    Op::control(SET_MODE, json!({ "mode": mode.word() }))
}

fn watched_file(occasion: &Occasion) -> &str {
    occasion.value.as_deref().unwrap_or(WATCHED_FILE)
}

/// A notification's value is its kind, and no server's name.
fn asking_tool(occasion: &Occasion) -> McpTool<'_> {
    let named = occasion.value.as_deref();
    let server = named.filter(|_| occasion.event != "Notification");
    McpTool {
        server: server.unwrap_or(ASKING_SERVER),
        tool: ASKING_TOOL,
    }
}

fn use_worktree(step: &Step) -> Vec<Call> {
    let name = format!("{SAMPLE_PREFIX}tree-{}", step.index + 1);
    let removal = json!({ "action": "remove", "discard_changes": true });
    vec![
        Call::new("EnterWorktree", json!({ "name": name })),
        Call::new("ExitWorktree", removal),
    ]
}
