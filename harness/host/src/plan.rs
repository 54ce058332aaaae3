//! From a run's inputs to the exact list of things that the harness does. The guest performs it; the gate checks it.
//!
//! A receipt is judged against this plan, so a change to what it holds needs a new receipt format.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;

use crate::brief::Brief;
use crate::client::Planner;
use crate::inputs::{CheckPart, Purpose};
use crate::layout::{REAL_BASH, REAL_SH};
use crate::scenario::{Act, Action, Step, Variation};
use crate::subject::Kind;

/// The folder that the `cd` variation moves to.
pub const SUBFOLDER: &str = "sub";

/// The ops between two `step` rows.
#[derive(Clone, Debug)]
pub struct Phase {
    pub label: String,
    /// Its index among the scenario's steps. The run's start and finish have none.
    pub step: Option<usize>,
    pub ops: Vec<Op>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    /// Replaces the files under `root` with those of one of [`crate::inputs::Inputs::folders`].
    Stage {
        folder: usize,
        root: String,
    },
    Write {
        path: String,
        text: String,
    },
    /// Sets one key of a JSON or TOML file, keeping what the client has put there.
    Set {
        path: String,
        key: Vec<String>,
        value: bool,
    },
    Exec {
        argv: Vec<String>,
        cwd: String,
    },
    Copies,
    /// Pattern, and whether to keep the text of what it matches.
    Look(BTreeMap<String, bool>),
    Survey,
    Schemas,
    Start {
        process: String,
        argv: Vec<String>,
        cwd: String,
    },
    Control {
        name: &'static str,
        params: Value,
    },
    Turn(Turn),
    Stop,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Turn {
    pub kind: TurnKind,
    pub prompt: String,
    /// What the stand-in model calls, one a reply, before it says that it is done.
    pub calls: Vec<Call>,
    pub away: Option<Duration>,
    pub hold: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TurnKind {
    #[default]
    Model,
    Probe,
    Compact,
    Clear,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Call {
    pub id: String,
    pub name: String,
    pub input: Value,
    /// Not the step's own call, but one that the client requires around it.
    pub supporting: bool,
    /// Skip the call unless this file exists.
    pub only_if: Option<String>,
}

/// A step that this client cannot take.
#[derive(Clone, Debug)]
pub struct Unsupported {
    pub step: usize,
    pub reason: String,
}

impl Phase {
    pub fn turn(&self) -> Option<&Turn> {
        self.ops.iter().find_map(|op| {
            if let Op::Turn(turn) = op {
                Some(turn)
            } else {
                None
            }
        })
    }
}

impl Op {
    pub fn control(name: &'static str, params: Value) -> Self {
        Self::Control { name, params }
    }

    pub fn exec(argv: &[&str], cwd: &str) -> Self {
        Self::Exec {
            argv: argv.iter().map(|word| (*word).to_owned()).collect(),
            cwd: cwd.into(),
        }
    }

    pub fn write(path: String, text: impl ToString) -> Self {
        Self::Write {
            path,
            text: text.to_string(),
        }
    }
}

impl Call {
    pub fn new(name: &str, input: Value) -> Self {
        Self {
            name: name.into(),
            input,
            ..Self::default()
        }
    }
}

impl Turn {
    /// The call that the step's expectations are about.
    pub fn own_call(&self) -> Option<&Call> {
        self.calls.iter().find(|call| !call.supporting)
    }
}

pub fn derive(brief: &Brief<'_>) -> Result<Vec<Phase>, Unsupported> {
    let mut planner = brief.client.planner(brief);
    let surveys = matches!(
        brief.inputs.purpose,
        Purpose::Check {
            part: CheckPart::Hooks,
            ..
        }
    );
    let mut processes = 0;
    let mut start = |planner: &mut dyn Planner| {
        processes += 1;
        [vec![Op::Copies], planner.start(process_name(processes))].concat()
    };

    let mut ops = workspace(brief);
    ops.extend(planner.configure());
    ops.extend(surveys.then_some(Op::Survey));
    ops.extend(planner.install());
    ops.extend(start(&mut *planner));
    let mut phases = vec![Phase {
        label: "start".into(),
        step: None,
        ops,
    }];
    phases.extend(planner.moves());

    for step in brief.scenario.steps_for(brief.client.name()) {
        let unsupported = |reason| Unsupported {
            step: step.index,
            reason,
        };
        let mut ops = match &step.action {
            Action::Do(Act::Restart) => [vec![Op::Stop], start(&mut *planner)].concat(),
            Action::Update(build) if brief.inputs.subject == Kind::Project => {
                vec![Op::Stage {
                    folder: brief.build_named(build),
                    root: brief.places.workspace.clone(),
                }]
            }
            _ => planner.take(step).map_err(unsupported)?,
        };
        if let Some(at) = ops.iter().position(|op| matches!(op, Op::Turn(_))) {
            ops.insert(at, Op::Copies);
        }
        ops.extend(look(brief, step));
        phases.push(Phase {
            label: step.to_string(),
            step: Some(step.index),
            ops,
        });
        if matches!(step.action, Action::Do(Act::Restart | Act::Clear)) {
            phases.extend(planner.moves());
        }
    }
    let ops = std::iter::once(Op::Stop)
        .chain(surveys.then_some(Op::Survey))
        .collect();
    phases.push(Phase {
        label: "finish".into(),
        step: None,
        ops,
    });
    name_calls(&mut phases);
    Ok(phases)
}

/// A turn for a step that prompts the model, with all that does not depend on the client.
pub fn model_turn(brief: &Brief<'_>, step: &Step, calls: Vec<Call>) -> Turn {
    Turn {
        kind: TurnKind::Model,
        prompt: step
            .written
            .prompt
            .clone()
            .unwrap_or_else(|| format!("Take step {}.", step.index + 1)),
        calls,
        away: step.away,
        hold: step.written.hold || step.expects_event(brief.client.name(), "Notification"),
    }
}

pub fn probe_turn(brief: &Brief<'_>, step: &Step) -> Turn {
    let prompt = crate::emitter::probe_prompt(&brief.inputs.nonce, step.index);
    Turn {
        kind: TurnKind::Probe,
        prompt,
        ..Turn::default()
    }
}

fn workspace(brief: &Brief<'_>) -> Vec<Op> {
    let (inputs, file, workspace) = (brief.inputs, &brief.scenario.file, &brief.places.workspace);
    let mut ops = Vec::new();
    if inputs.subject == Kind::Project {
        ops.push(Op::Stage {
            folder: 0,
            root: workspace.clone(),
        });
    }
    for (index, dependency) in inputs.dependencies.iter().enumerate() {
        let root = format!("{}/deps/{}", crate::layout::SCRATCH, dependency.name);
        ops.push(Op::Stage {
            folder: inputs.builds.len() + inputs.alongside.len() + index,
            root,
        });
    }
    if !brief.needs_no_tools() {
        let identity = "[user]\n\tname = tenterhook\n\temail = tenterhook@example.invalid\n[init]\n\tdefaultBranch = main\n";
        ops.push(Op::write(
            format!("{}/.gitconfig", brief.places.home),
            identity,
        ));
    }
    ops.extend(
        file.files
            .iter()
            .map(|(path, text)| Op::write(format!("{workspace}/{path}"), text)),
    );
    let shell = if brief.variation == Some(Variation::Without("bash".into())) {
        REAL_SH
    } else {
        REAL_BASH
    };
    ops.extend(
        file.setup
            .iter()
            .map(|command| Op::exec(&[shell, "-c", command], workspace)),
    );
    if brief.variation == Some(Variation::Cd) {
        ops.push(Op::exec(&["mkdir", "-p", SUBFOLDER], workspace));
    }
    ops
}

fn look(brief: &Brief<'_>, step: &Step) -> Option<Op> {
    let mut patterns = BTreeMap::new();
    for (_, expect) in step.expectations(brief.client.name()) {
        for path in expect.paths() {
            let read = expect
                .file_contains
                .as_ref()
                .is_some_and(|files| files.contains_key(path));
            for pattern in brief.places_of(path) {
                *patterns.entry(pattern).or_default() |= read;
            }
        }
    }
    (!patterns.is_empty()).then_some(Op::Look(patterns))
}

fn name_calls(phases: &mut [Phase]) {
    for (index, phase) in phases.iter_mut().enumerate() {
        let turns = phase.ops.iter_mut().filter_map(|op| {
            if let Op::Turn(turn) = op {
                Some(turn)
            } else {
                None
            }
        });
        for (place, call) in turns.flat_map(|turn| &mut turn.calls).enumerate() {
            call.id = format!("toolu_tenterhook_{index}_{place}_call");
        }
    }
}

/// A, B, … Z, P27, P28, …
fn process_name(number: u32) -> String {
    char::from_u32('A' as u32 + number - 1)
        .filter(|_| number <= 26)
        .map_or_else(|| format!("P{number}"), String::from)
}
