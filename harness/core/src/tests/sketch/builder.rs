//! The `Sketch` itself: what is asked for, what happened, and what the gate makes of it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::sync::{Arc, LazyLock};

use serde_json::{Value, json};

use super::plugin::{build, build_of_plugin, with};
use super::run::SketchedRun;
use crate::client::{
    AnnouncedRun, CallEnd, CallFacts, Cited, Client, ClientProcess, FrameFacts, HookName,
    ListedHook, LoggedRun, Op, Phase, PhaseIndex, ProcessExit, RunSpec, RunStatus, Timeline,
    TurnFacts,
};
use crate::evidence::{self, Facts, HookRun};
use crate::format::Format;
use crate::format::build::{Build, SubjectKind, telling_paths};
use crate::format::inputs::{CheckPart, FolderIndex, Inputs, Purpose};
use crate::format::journal::{
    Entry, HookEnd, ModelRequest, PluginCopy, Reply, RequestClass, Row, RowIndex, part_id,
};
use crate::format::observation::{Activity, Hindrance, Observation, Origin};
use crate::format::receipt::Receipt;
use crate::format::trial::{DirectRun, FileEnd};
use crate::gate::Judgement;
use crate::report::{self, Report};
use crate::rules::Rejections;
use crate::testing::{built_ins, repository};
use crate::{clients, plan};

/// A prompt whose expectation holds in every sketch.
pub const PROMPT_STEP: &str = "prompt = 'hi'\nexpect = { not_ran = 'PostCompact' }";

/// Those of a real run of the synthetic plugin on Claude Code.
static INPUTS: LazyLock<Inputs> = LazyLock::new(|| {
    let path = repository("receipts/lifecycle-embedded/inputs.json");
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
});

pub fn synthetic_builds() -> Vec<Build> {
    INPUTS.builds.clone()
}

pub struct Sketch {
    pub inputs: Inputs,
    pub frames: FrameFacts,
    entries: Vec<Entry>,
    /// The scenario's text, without its builds.
    steps: String,
}

/// What is asked for.
impl Sketch {
    /// One build with these handlers, on Claude Code, as the scenario's one prompt begins.
    pub fn of(handlers: &[Value]) -> Self {
        Self::of_builds(vec![build("plugin", handlers, &[])])
    }

    /// The same in format 2, in a sandbox that did not let the guest observe.
    pub fn unobserved(handlers: &[Value], hindrance: Hindrance) -> Self {
        let mut sketch = Self::of(handlers);
        sketch.entries.insert(1, Entry::Unobserved { hindrance });
        sketch.in_format_2();
        sketch
    }

    pub fn of_builds(builds: Vec<Build>) -> Self {
        let mut sketch = Self::at_startup(builds);
        sketch.next_step();
        sketch
    }

    /// The client has started, and the first step has not begun.
    pub fn at_startup(builds: Vec<Build>) -> Self {
        let mut sketch = Self {
            inputs: Inputs {
                builds,
                ..INPUTS.clone()
            },
            frames: FrameFacts::default(),
            entries: Vec::new(),
            steps: String::new(),
        };
        sketch.steps(&[PROMPT_STEP]).next_step().start_process();
        sketch
    }

    /// Each is the body of a `[[step]]` table.
    pub fn steps(&mut self, steps: &[&str]) -> &mut Self {
        self.steps = steps
            .iter()
            .map(|step| format!("[[step]]\n{step}\n"))
            .collect();
        self
    }

    /// A top-level key of the scenario, as a line of TOML.
    pub fn with_key(&mut self, line: &str) -> &mut Self {
        self.steps = format!("{line}\n{}", self.steps);
        self
    }

    /// The scenario is one call of `ls`, with these expectations.
    pub fn expect(&mut self, fields: &str) -> &mut Self {
        self.steps(&[&format!("bash = 'ls'\nexpect = {{ {fields} }}")])
    }

    /// A plugin named `beside` is installed too.
    pub fn beside(&mut self, handlers: &[Value]) -> &mut Self {
        self.inputs
            .alongside
            .push(build_of_plugin("beside", "beside", handlers, &[]));
        self
    }

    /// The subject is a project with the same hooks.
    pub fn in_project(&mut self) -> &mut Self {
        let texts = &mut self.inputs.builds[0].texts;
        texts.insert(
            ".claude/settings.json".into(),
            texts["hooks/hooks.json"].clone(),
        );
        self.inputs.subject = SubjectKind::Project;
        self
    }

    pub fn on_codex(&mut self) -> &mut Self {
        self.on("codex")
    }

    pub fn on(&mut self, client: &str) -> &mut Self {
        let pin = built_ins().pins.iter().find(|pin| pin.client == client);
        self.inputs.pin = pin.unwrap().clone();
        self
    }

    pub fn checking(&mut self, part: CheckPart) -> &mut Self {
        self.inputs.purpose = Purpose::Check {
            part,
            strict: false,
            allow: BTreeSet::new(),
        };
        self
    }

    /// Each recorded run from here on has its tree.
    pub fn in_format_2(&mut self) -> &mut Self {
        self.inputs.format = Format::V2.number();
        self.inputs.nonce = Format::V2.new_nonce(&[2]);
        self
    }

    pub fn vary(&mut self, variation: &str) -> &mut Self {
        self.inputs.variation = Some(variation.into());
        self
    }
}

/// What the guest did, in order.
impl Sketch {
    pub fn next_row(&self) -> RowIndex {
        self.entries.len()
    }

    pub fn row(&mut self, entry: Entry) -> &mut Self {
        self.entries.push(entry);
        self
    }

    pub fn next_step(&mut self) -> &mut Self {
        self.row(Entry::Step {
            label: String::new(),
        })
    }

    /// It has a session of its own.
    pub fn start_process(&mut self) -> &mut Self {
        let session = format!("session {}", self.frames.sessions.len());
        self.frames.sessions.push(vec![session]);
        self.row(Entry::Start {
            process: "A".into(),
            pid: self.next_row() as u32,
            argv: Vec::new(),
            env: BTreeMap::new(),
            cwd: String::new(),
        })
    }

    /// Each of these folders holds the build with this index. Past the last, it holds none of them.
    pub fn on_disk(&mut self, folders: &[(&str, FolderIndex)]) -> &mut Self {
        let builds = &self.inputs.builds;
        let paths = telling_paths(builds);
        let mut copies = Vec::new();
        for &(root, index) in folders {
            let telling = builds.get(index).map(|build| build.digest_of(&paths));
            copies.push(PluginCopy {
                root: root.into(),
                digest: format!("digest {index}"),
                telling: telling.unwrap_or_default(),
            });
        }
        self.row(Entry::Copies { copies })
    }

    /// Adds a row that stands for a frame or a log line.
    fn blank_row(&mut self) -> RowIndex {
        let row = self.next_row();
        self.row(Entry::Wait {
            reason: String::new(),
            ms: 0,
        });
        row
    }

    fn phase(&self) -> PhaseIndex {
        let steps = self
            .entries
            .iter()
            .filter(|entry| matches!(entry, Entry::Step { .. }));
        steps.count() - 1
    }

    fn client(&self) -> &'static dyn Client {
        clients::named(&self.inputs.pin.client).unwrap()
    }
}

/// What the witnesses tell of hooks, in order.
impl Sketch {
    /// The recorder tells of this run. So do the frames, if the event has any.
    pub fn run(&mut self, run: SketchedRun) -> &mut Self {
        let frames = run.frames();
        self.record(run);
        if self
            .client()
            .profile()
            .events
            .get(&frames.event)
            .is_announced(false)
        {
            self.announce(frames);
        }
        self
    }

    pub fn runs(&mut self, runs: &[SketchedRun]) -> &mut Self {
        for run in runs {
            self.run(run.clone());
        }
        self
    }

    /// The recorder's two rows and, from format 2 on, the tree between them.
    pub fn record(&mut self, run: SketchedRun) -> &mut Self {
        let end = HookEnd {
            run: self.next_row() as u32,
            ..run.end.clone()
        };
        let tree = Observation {
            activity: run.activity.clone(),
            left_running: run.left_running.clone(),
            ..Observation::of_recorded(end.run, end.run, self.phase(), &run.command)
        };
        self.record_start(run);
        let is_hindered = matches!(self.entries[1], Entry::Unobserved { .. });
        if self.inputs.format != Format::V1.number() && !is_hindered {
            self.row(Entry::Observation(tree));
        }
        self.row(Entry::HookEnd(end))
    }

    /// The recorder's first row alone. The run's id is the number of that row.
    pub fn record_start(&mut self, run: SketchedRun) -> &mut Self {
        let session = self.frames.sessions.last().unwrap()[0].clone();
        self.row(Entry::HookStart {
            run: self.next_row() as u32,
            command: run.command,
            root: run.root,
            raw: with(run.input, "session_id", session).to_string(),
        })
    }

    /// The guest fires a hook directly, as a copy of the first run that the recorder told of.
    pub fn fires_directly(&mut self, run: SketchedRun, files: &[(&str, &str)]) -> &mut Self {
        let mut entries = self.entries.iter();
        let first = entries.position(|entry| matches!(entry, Entry::HookStart { .. }));
        let tree = Observation {
            origin: Origin::Direct,
            activity: run.activity,
            ..Observation::of_recorded(self.next_row() as u32, 0, self.phase(), &run.command)
        };
        let mut direct = DirectRun {
            end: first.map(|row| HookEnd {
                run: row as u32,
                ..run.end
            }),
            files: BTreeMap::new(),
        };
        for &(path, text) in files {
            let (size, text) = (text.len() as u64, text.into());
            direct.files.insert(path.into(), FileEnd { size, text });
        }
        self.row(Entry::Observation(tree))
            .row(Entry::DirectRun(direct))
    }

    /// The client started a program with these arguments, which did this.
    pub fn client_starts(&mut self, argv: &[&str], activity: Activity) -> &mut Self {
        self.row(Entry::Observation(Observation {
            tree: self.next_row() as u32,
            origin: Origin::Client,
            phase: self.phase(),
            argv: argv.iter().map(ToString::to_string).collect(),
            activity,
            left_running: Vec::new(),
            cut_off: false,
        }))
    }

    pub fn announce(&mut self, mut frames: AnnouncedRun) -> &mut Self {
        frames.started = self.blank_row();
        if frames.status != RunStatus::Pending {
            frames.answered = Some(self.blank_row());
        }
        self.frames.announced.push(frames);
        self
    }

    /// A line of the client's debug log.
    pub fn log(
        &mut self,
        event: &str,
        command: &str,
        plugin: Option<&str>,
        exit: Option<i32>,
    ) -> &mut Self {
        let line = LoggedRun {
            row: self.blank_row(),
            event: event.into(),
            name: HookName {
                command: command.into(),
                plugin: plugin.map(String::from),
            },
            exit,
            timed_out: false,
            duration_ms: None,
        };
        self.frames.logged.push(line);
        self
    }

    /// The client lists these hooks (event and command) as the subject's.
    pub fn lists(&mut self, hooks: &[(&str, &str)]) -> &mut Self {
        let mut listed = Vec::new();
        for &(event, command) in hooks {
            listed.push(ListedHook {
                event: event.into(),
                command: command.into(),
            });
        }
        self.frames.listings.push(Cited::new(0, listed));
        self
    }

    pub fn load_error(&mut self, said: &str) -> &mut Self {
        self.frames.load_errors.push(Cited::new(0, said.into()));
        self
    }
}

/// What happened in the current step's turn, in order.
impl Sketch {
    pub fn turn(&mut self) -> &mut TurnFacts {
        self.frames.turns.entry(self.phase()).or_default()
    }

    /// A request that adds this text to its conversation.
    pub fn request(&mut self, class: RequestClass, reply: Reply, text: &str) -> &mut Self {
        let turn = self.turn();
        if class == RequestClass::Main && reply == Reply::Done {
            turn.endings_heard += 1;
        }
        let earlier_requests = self.entries.iter().filter(
            |entry| matches!(entry, Entry::ModelRequest(earlier) if earlier.class == class),
        );
        let shared = earlier_requests.count();
        let message = self.part(json!({ "row": self.next_row(), "content": [{ "text": text }] }));
        self.row(Entry::ModelRequest(ModelRequest {
            line: String::new(),
            class,
            conversation: format!("{class:?}"),
            fields: BTreeMap::new(),
            shared,
            messages: vec![message],
            reply,
        }))
    }

    /// Adds a part of a request, and gives its id.
    pub fn part(&mut self, part: Value) -> String {
        let raw = part.to_string();
        let id = part_id(&raw);
        self.row(Entry::Part {
            id: id.clone(),
            raw,
        });
        id
    }

    /// The model is shown this text, and says that it is done.
    pub fn model_sees(&mut self, text: &str) -> &mut Self {
        self.request(RequestClass::Main, Reply::Done, text)
    }

    /// The model is asked, and says that it is done.
    pub fn model_ends(&mut self) -> &mut Self {
        self.model_sees("")
    }

    pub fn call_id(&self) -> String {
        format!("toolu_tenterhook_{}_0_call", self.phase())
    }

    /// The model makes the step's call, which comes to this end.
    pub fn call(&mut self, end: CallEnd) -> &mut Self {
        self.call_with(CallFacts {
            end,
            ..CallFacts::default()
        })
    }

    /// The same, where the client asks the user on a hook's behalf, and the tool then runs.
    pub fn call_after_asking(&mut self) -> &mut Self {
        self.call_with(CallFacts {
            end: CallEnd::Ran,
            asked_by_hook: true,
            ..CallFacts::default()
        })
    }

    pub fn call_with(&mut self, call: CallFacts) -> &mut Self {
        let id = self.call_id();
        self.request(RequestClass::Main, Reply::Call(id.clone()), "");
        self.turn().calls.insert(id, call);
        self
    }

    pub fn compact(&mut self) -> &mut Self {
        self.turn().compacted = true;
        self
    }
}

/// What the gate makes of it.
impl Sketch {
    pub fn judge(&self) -> Judgement {
        self.examine(|judgement, _| judgement)
    }

    pub fn report(&self) -> Report {
        self.examine(|judgement, facts| {
            report::describe(&Receipt::default(), &judgement, Some(facts))
        })
    }

    pub fn inspect<T>(&self, look: impl FnOnce(&Facts<'_>) -> T) -> T {
        self.examine(|_, facts| look(facts))
    }

    pub fn inspect_first_run<T>(&self, look: impl FnOnce(&Facts<'_>, &HookRun<'_>) -> T) -> T {
        self.inspect(|facts| look(facts, &facts.runs[0]))
    }

    fn examine<T>(&self, then: impl FnOnce(Judgement, &Facts<'_>) -> T) -> T {
        let client = self.client();
        let inputs = self.inputs_with_scenario();
        let spec = RunSpec::new(&inputs, client.profile(), built_ins()).unwrap();
        let plan = plan::derive(client, &spec).unwrap();
        let entries = self
            .entries
            .iter()
            .cloned()
            .chain([Entry::Close { stopped: None }]);
        let rows: Vec<Arc<Row>> = entries.map(|entry| Arc::new(Row::new(entry))).collect();

        let mut rejections = Rejections::default();
        let timeline = timeline(&rows, &plan);
        let facts = evidence::complete(
            client,
            &spec,
            timeline,
            self.frames.clone(),
            &mut rejections,
        );
        then(Judgement::of_facts(&facts, rejections), &facts)
    }

    fn inputs_with_scenario(&self) -> Inputs {
        let mut inputs = self.inputs.clone();
        let builds: Vec<String> = inputs
            .builds
            .iter()
            .map(|build| format!("{} = '.'", build.name))
            .collect();
        inputs.scenario.text = format!("builds = {{ {} }}\n{}", builds.join(", "), self.steps);
        inputs.scenario.built_in = false;
        inputs
    }
}

/// A sketch lacks most of the rows that its plan calls for, so it is not held to the plan. Each
/// process is taken to have ended well.
fn timeline<'a>(rows: &'a [Arc<Row>], plan: &'a [Phase]) -> Timeline<'a> {
    let mut phases_begun = 0;
    let mut phase_of = Vec::new();
    let mut processes = Vec::new();
    let all_ops = plan.iter().flat_map(|phase| &phase.ops);
    let mut direct_ops = all_ops.filter(|op| matches!(op, Op::FireDirectly { .. }));
    let mut ops = BTreeMap::new();
    for (index, row) in rows.iter().enumerate() {
        if let Entry::Step { .. } = row.entry {
            phases_begun += 1;
        }
        phase_of.push(phases_begun - 1);
        if let Entry::DirectRun(_) = row.entry {
            ops.extend(direct_ops.next().map(|op| (index, op)));
        }
        if let Entry::Start { pid, .. } = row.entry {
            processes.push(ClientProcess {
                pid,
                start: index,
                hangup: Some(0),
                exit: Some(ProcessExit {
                    row: 0,
                    code: Some(0),
                }),
                ..ClientProcess::default()
            });
        }
    }
    Timeline {
        rows,
        plan,
        phase_of,
        ops,
        processes,
    }
}
