//! A run written down as the facts that a client's reader would give, for testing the rules that come after it.
//!
//! A sketch says nothing of what a client does. The program's tests show that, on the real ones.

use std::sync::{Arc, LazyLock};

use serde_json::{Value, json};

use crate::brief::Brief;
use crate::client::facts::{
    Announced, CallEnd, CallFacts, Course, Life, Logged, Named, Outcome, Reading, TurnFacts,
};
use crate::digest::sha256;
use crate::gate::outcome::Report;
use crate::gate::{Case, apply_options, apply_rules, summary};
use crate::inputs::{CheckPart, Inputs, Purpose};
use crate::journal::{Class, Entry, HookEnd, ModelRequest, PluginCopy, Reply, Row, part_id};
use crate::rules::Findings;
use crate::subject::{Build, FileState, Kind, Mode, telling_paths, tree_digest};

pub const ROOT: &str = "/sandbox/plugins/demo";
pub const SPACED_ROOT: &str = "/sandbox/my plugins/demo";
pub const CODEX_ROOT: &str = "/sandbox/home/.codex/plugins/cache/shop/demo/local";

static INPUTS: LazyLock<Inputs> = LazyLock::new(|| {
    serde_json::from_str(include_str!(
        "../../../../../receipts/lifecycle-embedded/inputs.json"
    ))
    .unwrap()
});

pub struct Sketch {
    pub inputs: Inputs,
    pub reading: Reading,
    entries: Vec<Entry>,
    /// The scenario, without its builds.
    steps: String,
}

/// A run as the recorder sees it.
#[derive(Clone)]
pub struct Ran {
    command: String,
    root: Option<String>,
    input: Value,
    pub end: HookEnd,
}

/// A shell-form handler. Its event, and its matcher if it has one, stand among its keys.
pub fn shell(event: &str, command: &str) -> Value {
    json!({ "event": event, "type": "command", "command": command })
}

pub fn exec(event: &str, program: &str) -> Value {
    with(shell(event, program), "args", json!([]))
}

pub fn http(event: &str) -> Value {
    json!({ "event": event, "type": "http", "url": "http://localhost/hook" })
}

pub fn with(mut object: Value, key: &str, value: impl Into<Value>) -> Value {
    object[key] = value.into();
    object
}

/// An answer with these fields in its `hookSpecificOutput`.
pub fn specific(event: &str, fields: Value) -> String {
    json!({ "hookSpecificOutput": with(fields, "hookEventName", event) }).to_string()
}

/// A plugin with these handlers, and with these executable files: path and text.
pub fn build(name: &str, plugin: &str, handlers: &[Value], files: &[(&str, &str)]) -> Build {
    let mut events = json!({});
    for handler in handlers {
        let mut handler = handler.as_object().unwrap().clone();
        let (event, matcher) = (
            handler.remove("event").unwrap(),
            handler.remove("matcher").unwrap_or("".into()),
        );
        let path = format!("{}/+", event.as_str().unwrap());
        crate::gate::controls::put(
            &mut events,
            &path,
            json!({ "matcher": matcher, "hooks": [handler] }),
        );
    }
    let texts = [
        ("hooks/hooks.json", json!({ "hooks": events })),
        (".claude-plugin/plugin.json", json!({ "name": plugin })),
    ];
    let texts = texts.map(|(path, json)| (path.to_owned(), format!("{json:#}")));
    let state = |mode, text: &str| FileState {
        mode,
        sha256: sha256(text),
    };
    let scripts = files
        .iter()
        .map(|(path, text)| ((*path).to_owned(), state(Mode::Executable, text)));
    let files = texts
        .iter()
        .map(|(path, text)| (path.clone(), state(Mode::File, text)))
        .chain(scripts)
        .collect();
    Build {
        name: name.into(),
        digest: tree_digest(&files),
        files,
        texts: texts.into(),
        crlf: Vec::new(),
    }
}

pub fn synthetic_builds() -> Vec<Build> {
    INPUTS.builds.clone()
}

pub fn ran(event: &str, command: &str) -> Ran {
    let input =
        json!({ "hook_event_name": event, "session_id": "s", "permission_mode": "default" });
    Ran {
        command: command.into(),
        root: Some(ROOT.into()),
        input,
        end: HookEnd {
            exit: Some(0),
            ..HookEnd::default()
        },
    }
}

impl Ran {
    pub fn exits(mut self, exit: i32, stderr: &str) -> Self {
        (self.end.exit, self.end.stderr) = (Some(exit), stderr.into());
        self
    }

    pub fn prints(mut self, stdout: &str) -> Self {
        self.end.stdout = stdout.into();
        self
    }

    pub fn takes(mut self, ms: u64) -> Self {
        self.end.duration_ms = ms;
        self
    }

    pub fn times_out(mut self) -> Self {
        (self.end.exit, self.end.partial) = (None, true);
        self
    }

    pub fn given(self, key: &str, value: impl Into<Value>) -> Self {
        Self {
            input: with(self.input, key, value),
            ..self
        }
    }

    pub fn from(self, root: Option<&str>) -> Self {
        Self {
            root: root.map(String::from),
            ..self
        }
    }

    /// The frames of a client that repeats a hook's output.
    pub fn frames(&self) -> Announced {
        let outcome = match self.end.exit {
            Some(0) => Outcome::Success,
            Some(_) => Outcome::Error,
            None => Outcome::Cancelled,
        };
        Announced {
            event: self.input["hook_event_name"].as_str().unwrap().into(),
            subject: self.input["tool_name"].as_str().unwrap_or_default().into(),
            outcome,
            stdout: Some(self.end.stdout.clone()),
            exit: self.end.exit,
            said: self.end.stderr.clone(),
            ..Announced::default()
        }
    }
}

/// What is asked for.
impl Sketch {
    /// One build with these handlers, on Claude Code, at the start of a scenario's one prompt.
    pub fn of(handlers: &[Value]) -> Self {
        Self::of_builds(vec![build("plugin", "demo", handlers, &[])])
    }

    pub fn of_builds(builds: Vec<Build>) -> Self {
        let mut sketch = Self::at_startup(builds);
        sketch.next_step();
        sketch
    }

    pub fn at_startup(builds: Vec<Build>) -> Self {
        let (inputs, entries) = (
            Inputs {
                builds,
                ..INPUTS.clone()
            },
            vec![Entry::Step {
                label: String::new(),
            }],
        );
        let mut sketch = Self {
            inputs,
            reading: Reading::default(),
            entries,
            steps: String::new(),
        };
        sketch
            .steps(&["prompt = 'hi'\nexpect = { not_ran = 'PostCompact' }"])
            .restart();
        sketch
    }

    pub fn steps(&mut self, steps: &[&str]) -> &mut Self {
        self.steps = steps
            .iter()
            .map(|step| format!("[[step]]\n{step}\n"))
            .collect();
        self
    }

    /// One Bash call, with these expectations.
    pub fn expect(&mut self, fields: &str) -> &mut Self {
        self.steps(&[&format!("bash = 'ls'\nexpect = {{ {fields} }}")])
    }

    pub fn beside(&mut self, handlers: &[Value]) -> &mut Self {
        self.inputs
            .alongside
            .push(build("beside", "beside", handlers, &[]));
        self
    }

    pub fn as_project(&mut self) -> &mut Self {
        let texts = &mut self.inputs.builds[0].texts;
        texts.insert(
            ".claude/settings.json".into(),
            texts["hooks/hooks.json"].clone(),
        );
        self.inputs.subject = Kind::Project;
        self
    }

    pub fn on_codex(&mut self) -> &mut Self {
        self.inputs.pin = crate::pin::built_in()
            .iter()
            .find(|pin| pin.client == "codex")
            .unwrap()
            .clone();
        self
    }

    pub fn checking(&mut self, part: CheckPart) -> &mut Self {
        self.inputs.purpose = Purpose::Check {
            part,
            strict: false,
            allow: Default::default(),
        };
        self
    }

    pub fn vary(&mut self, variation: &str) -> &mut Self {
        self.inputs.variation = Some(variation.into());
        self
    }
}

/// What happened, in order.
impl Sketch {
    /// The number that the next row gets.
    pub fn next_row(&self) -> usize {
        self.entries.len()
    }

    pub fn row(&mut self, entry: Entry) -> &mut Self {
        self.entries.push(entry);
        self
    }

    /// A row that stands for a frame or a log line.
    fn blank(&mut self) -> usize {
        self.row(Entry::Wait {
            reason: String::new(),
            ms: 0,
        })
        .next_row()
            - 1
    }

    fn phase(&self) -> usize {
        self.entries
            .iter()
            .filter(|entry| matches!(entry, Entry::Step { .. }))
            .count()
            - 1
    }

    pub fn turn(&mut self) -> &mut TurnFacts {
        self.reading.turns.entry(self.phase()).or_default()
    }

    pub fn next_step(&mut self) -> &mut Self {
        self.row(Entry::Step {
            label: String::new(),
        })
    }

    pub fn restart(&mut self) -> &mut Self {
        let (process, pid) = ("A".into(), self.next_row() as u32);
        self.reading.sessions.push(vec![self.session(1)]);
        self.row(Entry::Start {
            process,
            pid,
            argv: Vec::new(),
            env: Default::default(),
            cwd: String::new(),
        })
    }

    fn session(&self, ahead: usize) -> String {
        "s".repeat(self.reading.sessions.len() + ahead)
    }

    /// The plugin's folders hold these builds.
    pub fn on_disk(&mut self, copies: &[(&str, usize)]) -> &mut Self {
        let builds = &self.inputs.builds;
        let copy = |&(root, build): &(&str, usize)| {
            let telling = builds
                .get(build)
                .map(|build| build.digest_of(&telling_paths(builds)))
                .unwrap_or_default();
            PluginCopy {
                root: root.into(),
                digest: format!("digest {build}"),
                telling,
            }
        };
        self.row(Entry::Copies {
            copies: copies.iter().map(copy).collect(),
        })
    }

    /// Both witnesses tell of this run.
    pub fn run(&mut self, ran: Ran) -> &mut Self {
        let frames = ran.frames();
        self.record(ran);
        let client = crate::client::named(&self.inputs.pin.client).unwrap();
        if client.announces(&frames.event, false) {
            self.announce(frames)
        } else {
            self
        }
    }

    pub fn record(&mut self, ran: Ran) -> &mut Self {
        let end = HookEnd {
            run: self.next_row() as u32,
            ..ran.end.clone()
        };
        self.begin(ran).row(Entry::HookEnd(end))
    }

    /// The recorder's first row alone. The run's number is that of the row.
    pub fn begin(
        &mut self,
        Ran {
            command,
            root,
            input,
            ..
        }: Ran,
    ) -> &mut Self {
        let raw = with(input, "session_id", self.session(0)).to_string();
        self.row(Entry::HookStart {
            run: self.next_row() as u32,
            command,
            root,
            raw,
        })
    }

    pub fn announce(&mut self, frames: Announced) -> &mut Self {
        let (started, answered) = (
            self.blank(),
            (frames.outcome != Outcome::Pending).then(|| self.blank()),
        );
        self.reading.announced.push(Announced {
            started,
            answered,
            ..frames
        });
        self
    }

    pub fn log(
        &mut self,
        event: &str,
        command: &str,
        plugin: Option<&str>,
        exit: Option<i32>,
    ) -> &mut Self {
        let (row, named) = (
            self.blank(),
            Named {
                command: command.into(),
                plugin: plugin.map(String::from),
            },
        );
        self.reading.logged.push(Logged {
            row,
            event: event.into(),
            named,
            exit,
            timed_out: false,
            duration_ms: None,
        });
        self
    }

    /// A request that adds this text to its conversation.
    pub fn request(&mut self, class: Class, reply: Reply, text: &str) -> &mut Self {
        let raw = json!({ "row": self.next_row(), "content": [{ "text": text }] }).to_string();
        let is_earlier = |entry: &&Entry| matches!(entry, Entry::ModelRequest(earlier) if earlier.class == class);
        let shared = self.entries.iter().filter(is_earlier).count();
        self.turn().dones += usize::from((class, &reply) == (Class::Main, &Reply::Done));
        let (conversation, messages) = (format!("{class:?}"), vec![part_id(&raw)]);
        let (line, fields) = (String::new(), Default::default());
        let request = ModelRequest {
            line,
            class,
            conversation,
            fields,
            shared,
            messages,
            reply,
        };
        self.row(Entry::Part {
            id: part_id(&raw),
            raw,
        })
        .row(Entry::ModelRequest(request))
    }

    /// The model sees this text, and is done.
    pub fn shown(&mut self, text: &str) -> &mut Self {
        self.request(Class::Main, Reply::Done, text)
    }

    pub fn call_id(&self) -> String {
        format!("toolu_tenterhook_{}_0_call", self.phase())
    }

    /// The model makes the step's call, which comes to this end.
    pub fn call(&mut self, end: CallEnd) -> &mut Self {
        let id = self.call_id();
        self.request(Class::Main, Reply::Call(id.clone()), "")
            .turn()
            .calls
            .insert(
                id,
                CallFacts {
                    end,
                    ..CallFacts::default()
                },
            );
        self
    }

    pub fn own_call(&mut self) -> &mut CallFacts {
        self.turn().calls.values_mut().next().unwrap()
    }
}

/// What the gate makes of it.
impl Sketch {
    pub fn report(&self) -> Report {
        self.weigh(|case, mut findings| {
            let mut report = Report::default();
            apply_rules(case, &mut report, &mut findings);
            apply_options(case.brief.inputs, &mut findings);
            summary::conclude(report, findings)
        })
    }

    pub(super) fn case<T>(&self, look: impl FnOnce(&Case<'_>) -> T) -> T {
        self.weigh(|case, _| look(case))
    }

    fn weigh<T>(&self, look: impl FnOnce(&Case<'_>, Findings) -> T) -> T {
        let mut inputs = self.inputs.clone();
        inputs.scenario.built_in = false;
        let builds: Vec<String> = inputs
            .builds
            .iter()
            .map(|build| format!("{} = '.'", build.name))
            .collect();
        inputs.scenario.text = format!("builds = {{ {} }}\n{}", builds.join(", "), self.steps);
        let brief = Brief::new(&inputs).unwrap();
        let plan = crate::plan::derive(&brief).unwrap();
        let entries = self
            .entries
            .iter()
            .cloned()
            .chain([Entry::Close { stopped: None }]);
        let rows: Vec<Arc<Row>> = entries.map(|entry| Arc::new(Row::new(entry))).collect();
        let mut course = Course {
            rows: &rows,
            plan: &plan,
            phase_of: vec![0],
            ops: Default::default(),
            lives: vec![],
        };
        for (start, row) in rows.iter().enumerate().skip(1) {
            course.phase_of.push(
                course.phase_of[start - 1] + usize::from(matches!(row.entry, Entry::Step { .. })),
            );
            if let Entry::Start { pid, .. } = row.entry {
                course.lives.push(Life {
                    pid,
                    start,
                    hangup: Some(0),
                    exit: Some((0, Some(0))),
                    ..Life::default()
                });
            }
        }
        let mut findings = Findings::default();
        let case = Case::new(&brief, &course, &self.reading, &mut findings);
        look(&case, findings)
    }
}
