//! Lays the journal against the plan: every row that the harness caused must be the next thing that the plan holds.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use crate::brief::Brief;
use crate::client::Wire;
use crate::client::facts::{Course, Life};
use crate::journal::{Direction, Entry, PluginCopy, Row, Written};
use crate::json;
use crate::plan::{Op, Phase};
use crate::rules::{self, Findings};
use crate::subject::{Build, telling_paths};
use crate::text::excerpt;

/// A step's witnesses are compared in pairs, so their number is bounded. A busy real step has a few hundred.
const MAX_STEP_ROWS: usize = 10_000;

pub fn lay_out<'a>(
    brief: &'a Brief<'a>,
    plan: &'a [Phase],
    rows: &'a [Arc<Row>],
    findings: &mut Findings,
) -> Course<'a> {
    let rows = within_limit(rows, findings);
    let course = Course {
        rows,
        plan,
        phase_of: Vec::with_capacity(rows.len()),
        ops: BTreeMap::new(),
        lives: Vec::new(),
    };
    let (staged, texts) = (BTreeMap::new(), BTreeMap::new());
    let mut walk = Walk {
        brief,
        course,
        findings,
        begun: 0,
        ops: &[],
        wire: None,
        staged,
        texts,
        backdated: false,
    };
    for (index, row) in rows.iter().enumerate() {
        walk.row(index, row);
        walk.course
            .phase_of
            .push(walk.begun.clamp(1, plan.len()) - 1);
    }
    walk.finish();
    walk.course
}

/// The rows up to the first that takes a step past the limit. A hook may try the network any number of times.
fn within_limit<'a>(rows: &'a [Arc<Row>], findings: &mut Findings) -> &'a [Arc<Row>] {
    let mut count = 0;
    for (index, row) in rows.iter().enumerate() {
        match row.entry {
            Entry::Step { .. } => count = 0,
            Entry::Tripwire { .. } => {}
            _ if count < MAX_STEP_ROWS => count += 1,
            _ => {
                let message = format!(
                    "a step has over {MAX_STEP_ROWS} rows, so the rest of the journal is not judged"
                );
                findings.reject(&rules::JOURNAL_WHOLE, message).at([index]);
                return &rows[..index];
            }
        }
    }
    rows
}

struct Walk<'a, 'b> {
    brief: &'a Brief<'a>,
    course: Course<'a>,
    findings: &'b mut Findings,
    /// How many phases have begun.
    begun: usize,
    /// What is left of the current one.
    ops: &'a [Op],
    /// Fed the same frames as the guest's, so that it derives the same frames to send.
    wire: Option<Box<dyn Wire>>,
    staged: BTreeMap<&'a str, &'a Build>,
    /// The last text of each file, while only the harness can have written it.
    texts: BTreeMap<&'a str, &'a str>,
    backdated: bool,
}

impl<'a> Walk<'a, '_> {
    fn row(&mut self, index: usize, row: &'a Row) {
        let is_edge = [
            matches!(row.entry, Entry::Open { .. }),
            matches!(row.entry, Entry::Close { .. }),
        ];
        if is_edge[0] != (index == 0) || (is_edge[1] && index + 1 != self.course.rows.len()) {
            self.findings
                .reject(
                    &rules::JOURNAL_WHOLE,
                    "the opening or closing row is out of place",
                )
                .at([index]);
        }
        self.track_life(index, &row.entry);
        match &row.entry {
            Entry::Open { nonce, .. } if *nonce != self.brief.inputs.nonce => {
                self.findings
                    .reject(
                        &rules::JOURNAL_WHOLE,
                        "the journal is from another run than inputs.json",
                    )
                    .at([index]);
            }
            Entry::Step { label } => self.begin_phase(index, label),
            Entry::Frame {
                dir: Direction::FromClient,
                ..
            } => self.wire.iter_mut().for_each(|wire| wire.hear(row.json())),
            Entry::Frame { .. } if self.is_answer(row.json()) => {}
            Entry::Backdate { seconds, times, .. } => {
                let away = self.phase().and_then(|phase| phase.turn()?.away);
                if std::mem::replace(&mut self.backdated, true)
                    || away.map(|away| away.as_secs()) != Some(*seconds)
                    || *times == 0
                {
                    self.stray(index, "the transcript was not back-dated as the step says");
                }
            }
            Entry::Stage { .. }
            | Entry::Write { .. }
            | Entry::Exec { .. }
            | Entry::Copies { .. }
            | Entry::Look { .. }
            | Entry::Survey { .. }
            | Entry::Schemas { .. }
            | Entry::Start { .. }
            | Entry::Hangup { .. }
            | Entry::Frame { .. } => self.planned(index, row),
            _ => {}
        }
    }

    fn phase(&self) -> Option<&'a Phase> {
        self.course.plan.get(self.begun.checked_sub(1)?)
    }

    fn stray(&mut self, row: usize, message: impl Into<String>) {
        self.findings
            .reject(&rules::STEPS_AS_PLANNED, message)
            .at([row]);
    }

    fn end_phase(&mut self, row: usize) {
        let Some(phase) = self.phase() else { return };
        if !self.ops.is_empty() {
            self.stray(
                row,
                format!(
                    "step `{}` lacks part of what the scenario implies",
                    phase.label
                ),
            );
        }
        let answered = |row: &Arc<Row>| matches!(row.entry, Entry::ModelRequest(_));
        let rows = self.course.rows_of(self.begun - 1);
        if phase.turn().is_some_and(|turn| turn.away.is_some())
            && !self.backdated
            && self.course.rows[rows].iter().any(answered)
        {
            self.stray(row, format!("step `{}` was not back-dated", phase.label));
        }
    }

    fn begin_phase(&mut self, row: usize, label: &str) {
        self.end_phase(row);
        if self
            .course
            .lives
            .last()
            .is_some_and(|life| life.hangup.is_some() && life.exit.is_none())
        {
            self.findings
                .reject(
                    &rules::PROCESS_LIFE,
                    "a step began before the stopped process had ended",
                )
                .at([row]);
        }
        (self.begun, self.backdated) = (self.begun + 1, false);
        self.ops = self.phase().map_or(&[], |phase| &phase.ops);
        if self.phase().is_none_or(|phase| phase.label != label) {
            self.stray(
                row,
                format!("the scenario does not hold step `{}` here", excerpt(label)),
            );
        }
    }

    fn finish(&mut self) {
        let last = self.course.rows.len().saturating_sub(1);
        match self.course.rows.last().map(|row| &row.entry) {
            Some(Entry::Close { stopped: Some(_) }) => {}
            Some(Entry::Close { stopped: None }) => {
                self.end_phase(last);
                if let Some(next) = self.course.plan.get(self.begun) {
                    self.stray(last, format!("step `{}` is missing", next.label));
                }
            }
            _ => {
                _ = self
                    .findings
                    .reject(&rules::JOURNAL_WHOLE, "the journal has no closing row")
                    .at([last])
            }
        }
    }

    fn track_life(&mut self, row: usize, entry: &Entry) {
        let lives = &mut self.course.lives;
        let live = lives.last_mut().filter(|life| life.exit.is_none());
        let problem = match (entry, live) {
            (Entry::Start { process, pid, .. }, live) => {
                let overlaps = live.is_some();
                lives.push(Life {
                    name: process.clone(),
                    pid: *pid,
                    start: row,
                    ..Life::default()
                });
                self.wire = Some(self.brief.client.wire(self.brief, process));
                overlaps.then_some("a process started before the one before it had ended")
            }
            (
                Entry::Frame {
                    process,
                    dir: Direction::ToClient,
                    ..
                },
                Some(life),
            ) if life.hangup.is_some() || life.name != *process => {
                Some("a frame was sent to a process that was not listening")
            }
            (Entry::Frame { process, .. } | Entry::Log { process, .. }, Some(life))
                if life.name == *process =>
            {
                life.rows.push(row);
                None
            }
            (Entry::Hangup { process }, Some(life))
                if life.name == *process && life.hangup.is_none() =>
            {
                life.hangup = Some(row);
                None
            }
            (Entry::Exit { process, code }, Some(life)) if life.name == *process => {
                life.exit = Some((row, *code));
                None
            }
            (
                Entry::Frame { .. } | Entry::Log { .. } | Entry::Hangup { .. } | Entry::Exit { .. },
                _,
            )
            | (Entry::Marker { .. }, None) => Some("a row lies outside the life of its process"),
            _ => None,
        };
        problem.into_iter().for_each(|problem| {
            _ = self
                .findings
                .reject(&rules::PROCESS_LIFE, problem)
                .at([row])
        });
    }

    /// Whether this is the harness's answer to the client's oldest open question.
    fn is_answer(&mut self, frame: &Value) -> bool {
        let wire = self.wire.as_mut().filter(|wire| {
            wire.question()
                .is_some_and(|question| question.answer == *frame)
        });
        wire.map(|wire| wire.answered()).is_some()
    }

    fn planned(&mut self, index: usize, row: &'a Row) {
        let Some(at) = self.ops.iter().position(|op| same_kind(op, &row.entry)) else {
            return self.stray(
                index,
                "the harness did something that the scenario does not hold",
            );
        };
        let op = &self.ops[at];
        self.ops = &self.ops[at + 1..];
        self.course.ops.insert(index, op);
        if !self.fits(op, index, row) || at > 0 {
            self.stray(
                index,
                "the harness did something other than the scenario implies at this point",
            );
        }
    }

    fn fits(&mut self, op: &'a Op, index: usize, row: &'a Row) -> bool {
        match (op, &row.entry) {
            (
                Op::Stage { folder, root },
                Entry::Stage {
                    build,
                    root: staged_at,
                    written,
                    removed,
                },
            ) => {
                let Some(planned) = self.brief.inputs.folders().nth(*folder) else {
                    return false;
                };
                let before = self.staged.insert(root, planned);
                if !is_whole_change(planned, before, written, removed) {
                    self.findings
                        .reject(
                            &rules::FILES_AS_BUILT,
                            format!("the files written are not those of `{}`", planned.name),
                        )
                        .at([index]);
                }
                (root, &planned.name) == (staged_at, build)
            }
            (
                Op::Write { path, text },
                Entry::Write {
                    path: written,
                    text: held,
                },
            ) => {
                self.texts.insert(written, held);
                (path, text) == (written, held)
            }
            (
                Op::Set { path, key, value },
                Entry::Write {
                    path: written,
                    text,
                },
            ) => {
                let (after, before) = (
                    json::parse_settings(path, text),
                    self.texts.insert(written, text),
                );
                // The client adds to a TOML file by itself, and a user's hook may add to any.
                let base = before.filter(|_| self.brief.synthetic && !path.ends_with(".toml"));
                let mut expected = base.map_or_else(|| after.clone(), json::parse);
                json::set(&mut expected, key, Value::Bool(*value));
                path == written && after == expected
            }
            (Op::Exec { argv, .. }, Entry::Exec { argv: ran, .. }) => argv == ran,
            (Op::Look(patterns), Entry::Look { found }) => patterns.keys().eq(found.keys()),
            (Op::Copies, Entry::Copies { copies }) => {
                if self.brief.synthetic && !self.copies_are_builds(copies) {
                    self.findings
                        .reject(
                            &rules::FILES_AS_BUILT,
                            "the plugin's files on disk are not the build that was put there",
                        )
                        .at([index]);
                }
                true
            }
            (
                Op::Start { process, argv, cwd },
                Entry::Start {
                    process: name,
                    argv: given,
                    env,
                    cwd: folder,
                    ..
                },
            ) => {
                if (argv, cwd, &self.brief.environment()) != (given, folder, env) {
                    self.findings
                        .reject(
                            &rules::LAUNCH_AS_PLANNED,
                            "the client was launched in another way than planned",
                        )
                        .at([index]);
                }
                process == name
            }
            (Op::Control { name, params }, _) => self
                .wire
                .as_mut()
                .is_some_and(|wire| wire.control(name, params) == *row.json()),
            (Op::Turn(turn), _) => self
                .wire
                .as_mut()
                .is_some_and(|wire| wire.prompt(turn) == *row.json()),
            _ => true,
        }
    }

    /// A folder that the harness fills holds what it last staged. One that an installer fills holds some build,
    /// and if it is named for a version, a build of that version.
    fn copies_are_builds(&self, copies: &[PluginCopy]) -> bool {
        let (builds, roots) = (&self.brief.inputs.builds, self.brief.roots());
        let telling = telling_paths(builds);
        let holds = |copy: &PluginCopy, build: &Build| {
            copy.digest == build.digest && copy.telling == build.digest_of(&telling)
        };
        let own = |root: &String| {
            self.staged
                .get(root.as_str())
                .is_none_or(|build| copies.len() == 1 && holds(&copies[0], build))
        };
        let is_named_for = |copy: &PluginCopy, build: &Build| {
            self.brief
                .declared_version(build)
                .is_some_and(|version| copy.root.ends_with(&format!("/{version}")))
        };
        let is_a_build = |copy: &PluginCopy| {
            let is_versioned = builds.iter().any(|build| is_named_for(copy, build));
            builds
                .iter()
                .any(|build| holds(copy, build) && (!is_versioned || is_named_for(copy, build)))
        };
        roots.iter().all(own)
            && copies
                .iter()
                .all(|copy| self.brief.is_root(&copy.root) && is_a_build(copy))
    }
}

fn same_kind(op: &Op, entry: &Entry) -> bool {
    matches!(
        (op, entry),
        (Op::Stage { .. }, Entry::Stage { .. })
            | (Op::Write { .. } | Op::Set { .. }, Entry::Write { .. })
            | (Op::Exec { .. }, Entry::Exec { .. })
            | (Op::Copies, Entry::Copies { .. })
            | (Op::Look(_), Entry::Look { .. })
            | (Op::Survey, Entry::Survey { .. })
            | (Op::Schemas, Entry::Schemas { .. })
            | (Op::Start { .. }, Entry::Start { .. })
            | (Op::Stop, Entry::Hangup { .. })
            | (Op::Control { .. } | Op::Turn(_), Entry::Frame { .. })
    )
}

fn is_whole_change(
    build: &Build,
    before: Option<&Build>,
    written: &[Written],
    removed: &[String],
) -> bool {
    let (changed, gone) = build.changes_from(before.map(|before| &before.files));
    let expected = changed
        .into_iter()
        .map(|path| (path, &build.files[path], build.texts.get(path)));
    expected.eq(written
        .iter()
        .map(|file| (&file.path, &file.state, file.text.as_ref())))
        && gone.into_iter().eq(removed)
}
