//! The two scenarios of `init`: a first look that fires the subject's hooks, and the user's first
//! scenario, which expects what the hooks did in that look.

use std::collections::BTreeSet;
use std::mem;

use tenterhook_core::client::{Client, Profile};
use tenterhook_core::format::build::SubjectKind;
use tenterhook_core::format::frozen::{Effect, StepEffect};
use tenterhook_core::report::{Report, RunSummary, StepSummary};
use tenterhook_core::scenario::file::{File, Happening, List, Step};
use tenterhook_core::scenario::{Act, Comments, DEFAULT_BUILD, Expect, PreparedStep, Variation};
use tenterhook_core::trials;
use tenterhook_core::util::json::{self, Lenient};
use tenterhook_core::util::text::steady_words;

use super::{scenarios, stock_table};
use crate::error::Result;
use crate::run::{Source, Subject};

const INTRODUCTION: &str = "\
    `ran`: a hook ran on that event. `build`: it was this plugin's code, and it did not crash.\n\
    `vary`: all again with one thing changed, such as \"spaces\" in the paths.";

const GUARD_EXAMPLE: &str = "\
    Name what your guard must refuse, and what it must not:\n\
    [[guard]]\n\
    deny = [\"a forbidden command\"]\n\
    allow = [\"ls\"]";

const RESPELL: &str =
    "`respell = true` in a table of commands tries other spellings of each `deny` row.";
const LET_THROUGH: &str =
    "The guard let these through. Put any that it should refuse under `deny`:";
const OVERCAUTIOUS: &str =
    "It refused these, which are harmless. If it should not, move them to `allow`:";

/// Whether the first scenario expects the model to see words of a hook's context.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Quoting {
    Context,
    /// For hooks whose words change from run to run.
    Nothing,
}

/// The steps with which `init` tries a subject's hooks.
pub struct FirstLook<'a> {
    subject: &'a Subject,
    client: &'a dyn Client,
    steps: Vec<PreparedStep>,
    guards_calls: bool,
}

#[derive(Clone)]
pub struct FirstScenario {
    pub file: File,
    pub last_comment: String,
}

impl<'a> FirstLook<'a> {
    pub fn new(subject: &'a Subject, client: &'a dyn Client) -> Self {
        let firing = scenarios::firing(subject, client);
        let mut steps = firing.steps;
        if firing.sees_session_end {
            steps.push(Step::act(Act::Restart).into());
        }
        Self {
            subject,
            client,
            steps,
            guards_calls: firing.guards_calls,
        }
    }

    pub fn source(&self) -> Result<Source> {
        let mut file = scenarios::with_steps(self.subject, self.steps.clone());
        file.guard = stock_table::to_try(self.subject, self.client.profile());
        scenarios::source("init", &file, self.subject, self.client)
    }

    /// The scenario that expects what the first look's report shows. `None` if no hook ran.
    pub fn first_scenario(&self, report: &Report, quoting: Quoting) -> Option<FirstScenario> {
        // The hooks that ran at the session's start count to its first step.
        let mut runs = report.steps.first().map(own_runs).unwrap_or_default();
        let summaries = report.steps.iter().filter(|step| step.line.is_some());
        let mut steps = Vec::new();
        for (tried, summary) in self.steps.iter().zip(summaries) {
            runs.extend(own_runs(summary));
            let runs = mem::take(&mut runs);
            let mut kept = tried.clone();
            if !runs.is_empty() {
                kept.step.expect = List::one(expectation(summary, &runs, quoting));
            }
            steps.push(kept);
        }
        let stock = stock_table::sorted(report);
        if steps.iter().all(|kept| kept.step.expect.is_empty()) && stock.tables.is_empty() {
            return None;
        }

        let mut comments = Vec::new();
        if !stock.tables.is_empty() {
            comments.push(RESPELL.to_owned());
        } else if self.guards_calls {
            comments.push(GUARD_EXAMPLE.into());
        }
        for (title, rows) in [
            (LET_THROUGH, stock.let_through),
            (OVERCAUTIOUS, stock.overcautious),
        ] {
            if !rows.is_empty() {
                comments.push(format!("{title}\n  {}", rows.join("\n  ")));
            }
        }
        let last_comment = comments.join("\n");
        let mut file = scenarios::with_steps(self.subject, steps);
        file.guard = stock.tables;
        Some(FirstScenario { file, last_comment })
    }
}

impl FirstScenario {
    pub fn comments(&self) -> Comments<'_> {
        Comments {
            before: INTRODUCTION,
            after: &self.last_comment,
        }
    }

    /// With one more step, like the first that has free text, and a text that is hard on hooks.
    pub fn with_hard_text(&self, client: &Profile) -> Option<Self> {
        let text = trials::hardest_text();
        let all = self.file.step.iter();
        let mut steps = all.filter(|step| fires_a_hook_each_time(step, client));
        let mut step = steps.find_map(|step| step.with_text(&text))?;
        let expect = step.expect.0.first_mut()?;
        // The hooks that opened the session do not run again, and give no context.
        *expect = Expect {
            build: expect.build.clone(),
            allowed: expect.allowed,
            denied: expect.denied.clone(),
            ..Expect::default()
        };
        let mut harder = self.clone();
        harder.file.step.push(step);
        Some(harder)
    }

    /// Those that are worth a try.
    pub fn variations(subject: &Subject) -> Vec<Variation> {
        let mut variations = vec![Variation::Spaces, Variation::Cd];
        // A project is its own repository.
        if subject.kind == SubjectKind::Plugin {
            variations.extend([Variation::NoGit, Variation::EmptyRepo]);
        }
        variations
    }
}

fn fires_a_hook_each_time(step: &Step, client: &Profile) -> bool {
    let lists = step.expect.iter().filter_map(|expect| expect.ran.as_ref());
    let mut events = lists.flat_map(|list| list.iter());
    events.any(|event| !client.events.get(event).is_occasional())
}

/// The runs of the subject's hooks in a step.
fn own_runs(step: &StepSummary) -> Vec<&RunSummary> {
    step.hook_runs.iter().filter(|run| run.under_test).collect()
}

fn is_refused(runs: &[&RunSummary]) -> bool {
    runs.iter().any(|run| run.effect.is(Effect::RefusedCall))
}

/// What a step in which these hooks ran should show again.
fn expectation(step: &StepSummary, runs: &[&RunSummary], quoting: Quoting) -> Expect {
    let mut expect = Expect::default();
    if is_refused(runs) {
        expect.denied = Some(Happening::Happened(true));
    } else {
        let events: BTreeSet<String> = runs.iter().map(|run| run.event.clone()).collect();
        expect.ran = Some(List(Vec::from_iter(events)));
        expect.build = Some(List::one(DEFAULT_BUILD));
        if step.effects == [StepEffect::ToolRan] {
            expect.allowed = Some(true);
        }
    }
    if quoting == Quoting::Context {
        expect.model_sees = runs
            .iter()
            .filter(|run| run.effect.is(Effect::ContextArrived))
            .find_map(|run| steady_words(&context_in(&run.stdout)))
            .map(List::one);
    }
    expect
}

/// The context in a hook's output, which may be JSON or plain text.
fn context_in(stdout: &str) -> String {
    let answer = json::parse(stdout);
    for level in [&answer["hookSpecificOutput"], &answer] {
        let context = level["additionalContext"].text();
        if !context.is_empty() {
            return context.to_owned();
        }
    }
    // The report keeps only the start of a long answer, which is then no longer JSON.
    let text = match stdout.split_once("\"additionalContext\"") {
        Some((_, after_key)) => after_key,
        None => stdout,
    };
    text.replace("\\n", "\n")
}
