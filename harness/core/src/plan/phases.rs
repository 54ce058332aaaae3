//! The phases of a run, in their order.

use std::collections::{BTreeMap, BTreeSet};

use super::guard_tables;
use crate::client::{Client, Inability, Keep, Launch, McpAnswer, Op, Phase, Planner, RunSpec};
use crate::format::frozen::PhaseLabel;
use crate::format::inputs::Purpose;
use crate::format::layout::{REAL_BASH, REAL_SH, SCRATCH, STEP_NUMBER, SUBFOLDER};
use crate::format::trial::{Change, Trial};
use crate::scenario::{Act, Action, Step, Variation};

/// So that a scenario's `setup`, and a hook, can commit.
const GIT_CONFIG: &str = "[user]\n\tname = tenterhook\n\temail = tenterhook@example.invalid\n\
                          [init]\n\tdefaultBranch = main\n";

/// A step that this client cannot take.
#[derive(Clone, Debug, PartialEq)]
pub struct Unsupported {
    pub step: usize,
    pub inability: Inability,
}

pub fn derive(client: &dyn Client, spec: &RunSpec<'_>) -> Result<Vec<Phase>, Unsupported> {
    let mut plan = PlanBuilder {
        spec,
        planner: client.planner(spec),
        phases: Vec::new(),
        processes: 0,
    };
    plan.add_start();
    for step in spec.steps() {
        plan.add_step(step).map_err(|inability| Unsupported {
            step: step.index,
            inability,
        })?;
    }
    let of_tables = guard_tables::phases(spec, plan.planner.as_mut());
    plan.phases
        .extend(of_tables.map_err(|inability| Unsupported { step: 0, inability })?);
    plan.add_finish();
    plan.add_trials();
    name_calls(&mut plan.phases);
    Ok(plan.phases)
}

struct PlanBuilder<'a> {
    spec: &'a RunSpec<'a>,
    planner: Box<dyn Planner + 'a>,
    phases: Vec<Phase>,
    /// How many have been started.
    processes: usize,
}

impl PlanBuilder<'_> {
    fn add_start(&mut self) {
        let mut ops = prepare_workspace(self.spec);
        ops.extend(self.planner.configure());
        ops.extend(self.survey());
        ops.extend(self.planner.install());
        ops.extend(self.start_process(Launch::Fresh));
        self.add_own_phase(PhaseLabel::Start, ops);
        self.add_move_to_subfolder();
    }

    fn add_step(&mut self, step: &Step) -> Result<(), Inability> {
        let mut ops = Vec::from_iter(McpAnswer::of_step(step).map(|answer| answer.written()));
        if self.spec.inputs.purpose == (Purpose::Conformance {}) {
            let number = format!("{}\n", step.index + 1);
            ops.push(Op::write(STEP_NUMBER.into(), number));
        }
        ops.extend(self.ops_for_action(step)?);
        for op in &mut ops {
            if let Op::Turn(turn) = op {
                turn.reply = step.written.reply.clone();
            }
        }
        // The snapshot just before a turn tells whose files its hooks ran.
        if let Some(turn) = ops.iter().position(|op| op.as_turn().is_some()) {
            ops.insert(turn, Op::Copies);
        }
        ops.extend(look_for_expected_files(self.spec, step));
        self.phases.push(Phase {
            label: step.to_string(),
            step: Some(step.index),
            ops,
        });

        if self.spec.launch_by(&step.action).is_some() || step.action == Action::Do(Act::Clear) {
            self.add_move_to_subfolder();
        }
        Ok(())
    }

    fn ops_for_action(&mut self, step: &Step) -> Result<Vec<Op>, Inability> {
        if let Some(launch) = self.spec.launch_by(&step.action) {
            let mut ops = vec![Op::Stop];
            ops.extend(self.start_process(launch));
            return Ok(ops);
        }
        if let Action::Update(build) = &step.action
            && self.spec.is_project()
        {
            let folder = self.spec.folder_of_build(build);
            return Ok(vec![Op::Stage {
                folder,
                root: self.spec.places.workspace.clone(),
            }]);
        }
        self.planner.take(step)
    }

    fn add_finish(&mut self) {
        let mut ops = vec![Op::Stop];
        ops.extend(self.survey());
        self.add_own_phase(PhaseLabel::Finish, ops);
    }

    /// They come once the client has gone. A baseline on either side of them shows whether a hook
    /// does the same each time.
    fn add_trials(&mut self) {
        let trials = self.spec.inputs.trials();
        let targets = BTreeSet::from_iter(trials.iter().flat_map(|trial| &trial.targets));
        if targets.is_empty() {
            return;
        }
        let baseline = Vec::from_iter(targets.into_iter().map(|target| Op::FireDirectly {
            target: target.clone(),
            change: None,
        }));
        self.add_own_phase(PhaseLabel::Baseline, baseline.clone());
        for trial in trials {
            self.phases.push(Phase {
                label: trial_label(trial),
                step: None,
                ops: ops_of_trial(trial, &self.spec.places.workspace),
            });
        }
        self.add_own_phase(PhaseLabel::Baseline, baseline);
    }

    fn add_move_to_subfolder(&mut self) {
        if self.spec.moves_to_subfolder()
            && let Some(turn) = self.planner.turn_to_subfolder()
        {
            self.add_own_phase(
                PhaseLabel::MoveToSubfolder,
                vec![Op::Copies, Op::Turn(turn)],
            );
        }
    }

    fn add_own_phase(&mut self, label: PhaseLabel, ops: Vec<Op>) {
        self.phases.push(Phase {
            label: label.to_string(),
            step: None,
            ops,
        });
    }

    fn start_process(&mut self, launch: Launch) -> Vec<Op> {
        self.processes += 1;
        let mut ops = vec![Op::Copies];
        ops.extend(self.planner.start(process_name(self.processes), launch));
        ops
    }

    /// The gate compares the home before the install with the home after the uninstall.
    fn survey(&self) -> Option<Op> {
        self.spec
            .inputs
            .surveys_a_whole_life()
            .then_some(Op::Survey)
    }
}

pub fn trial_label(trial: &Trial) -> String {
    format!("{} {}", PhaseLabel::Trial, trial.name)
}

fn ops_of_trial(trial: &Trial, workspace: &str) -> Vec<Op> {
    let mut ops = Vec::new();
    for target in &trial.targets {
        let op = Op::FireDirectly {
            target: target.clone(),
            change: Some(trial.change.clone()),
        };
        if trial.change == Change::Repeat {
            ops.push(op.clone());
        }
        ops.push(op);
    }
    let shell = |command| Op::exec(&[REAL_SH, "-c", command], workspace);
    if let Change::Setup { enter, leave } = &trial.change {
        ops.insert(0, shell(enter));
        ops.push(shell(leave));
    }
    if trial.change == Change::Subfolder {
        ops.insert(0, Op::exec(&["mkdir", "-p", SUBFOLDER], workspace));
    }
    ops
}

fn prepare_workspace(spec: &RunSpec<'_>) -> Vec<Op> {
    let inputs = spec.inputs;
    let workspace = &spec.places.workspace;
    let mut ops = Vec::new();

    if spec.is_project() {
        ops.push(Op::Stage {
            folder: spec.subject.folder,
            root: workspace.clone(),
        });
    }
    let first_dependency = inputs.builds.len() + inputs.alongside.len();
    for (dependency, folder) in inputs.dependencies.iter().zip(first_dependency..) {
        ops.push(Op::Stage {
            folder,
            root: format!("{SCRATCH}/deps/{}", dependency.name),
        });
    }
    ops.extend(furnish_home(spec));
    for (path, text) in &spec.scenario.file.files {
        ops.push(Op::write(format!("{workspace}/{path}"), text));
    }

    let lacks_bash = spec.variation == Some(Variation::Without("bash".into()));
    let shell = if lacks_bash { REAL_SH } else { REAL_BASH };
    for command in spec.scenario.file.setup.iter() {
        ops.push(Op::exec(&[shell, "-c", command], workspace));
    }
    if matches!(
        spec.variation,
        Some(Variation::NoGit | Variation::EmptyRepo)
    ) {
        ops.push(Op::exec(&["rm", "-rf", ".git"], workspace));
    }
    if spec.variation == Some(Variation::EmptyRepo) {
        ops.push(Op::exec(&["git", "init", "-q"], workspace));
    }
    if spec.moves_to_subfolder() {
        ops.push(Op::exec(&["mkdir", "-p", SUBFOLDER], workspace));
    }
    ops
}

/// A scenario's own git settings follow the harness's in one file, and so win where they differ.
fn furnish_home(spec: &RunSpec<'_>) -> Vec<Op> {
    let mut files = spec.scenario.file.home.clone();
    if !spec.needs_no_tools() {
        let git_config = files.entry(".gitconfig".into()).or_default();
        git_config.insert_str(0, GIT_CONFIG);
    }
    let home = &spec.places.home;
    files
        .iter()
        .map(|(path, text)| Op::write(format!("{home}/{path}"), text))
        .collect()
}

fn look_for_expected_files(spec: &RunSpec<'_>, step: &Step) -> Option<Op> {
    let mut patterns = BTreeMap::new();
    for expect in spec.expectations(step) {
        for path in expect.paths() {
            let needed = match &expect.file_contains {
                Some(files) if files.contains_key(path) => Keep::PathAndText,
                _ => Keep::Path,
            };
            for pattern in spec.places_of(path) {
                let keep = patterns.entry(pattern).or_insert(needed);
                *keep = needed.max(*keep);
            }
        }
    }
    (!patterns.is_empty()).then_some(Op::Look(patterns))
}

/// Gives each call an id that is unique in the run.
fn name_calls(phases: &mut [Phase]) {
    for (index, phase) in phases.iter_mut().enumerate() {
        for op in &mut phase.ops {
            let Op::Turn(turn) = op else {
                continue;
            };
            for (place, call) in turn.calls.iter_mut().enumerate() {
                if call.id.is_empty() {
                    call.id = format!("toolu_tenterhook_{index}_{place}_call");
                }
            }
        }
    }
}

/// A, B, … Z, P27, P28, …
fn process_name(number: usize) -> String {
    match ('A'..='Z').nth(number - 1) {
        Some(letter) => letter.into(),
        None => format!("P{number}"),
    }
}
