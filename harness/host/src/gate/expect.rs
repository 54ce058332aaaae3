//! Judges a scenario's expectations.

use super::Case;
use super::attribute::observed;
use super::explain::{Miss, explain};
use super::faults::{never_started, refusal};
use super::hook_runs::{HookRun, Owner};
use crate::client::facts::CallEnd;
use crate::journal::{Class, Entry};
use crate::json::Lenient;
use crate::rules::{self, Findings, Rule, Verdict};
use crate::scenario::file::Happening;
use crate::scenario::{Expect, Spans};
use crate::text::{excerpt, line_at};

const DECIDING: &[&str] = &["PreToolUse", "PermissionRequest"];
const PROMPTING: &[&str] = &["UserPromptSubmit", "UserPromptExpansion"];
/// The events that some step is known to fire.
#[rustfmt::skip]
const FIRED_BY_STEPS: [&str; 17] = [
    "SessionStart", "SessionEnd", "UserPromptSubmit", "UserPromptExpansion", "PreToolUse", "PermissionRequest",
    "PostToolUse", "PostToolUseFailure", "PostToolBatch", "Notification", "Stop", "SubagentStart", "SubagentStop",
    "PreCompact", "PostCompact", "PreModelRequest", "PostModelRequest",
];

/// Whether a hook's silence on this event may be the harness's doing, and not the plugin's.
fn is_rare(case: &Case<'_>, event: &str) -> bool {
    !FIRED_BY_STEPS.contains(&event)
        && case.brief.client.events().contains(&event)
        && case.brief.declares(event)
}

pub fn check(case: &Case<'_>, findings: &mut Findings) {
    let (text, spans) = (&case.brief.inputs.scenario.text, std::cell::OnceCell::new());
    for (phase, step) in case
        .phases()
        .filter_map(|(phase, _)| Some((phase, case.step(phase)?)))
    {
        // A call with bad input fires no hook, so `not_ran` and its like would hold for the wrong reason.
        let dropped = case
            .own_call(phase)
            .filter(|call| call.end == CallEnd::NotRun && !call.result.is_empty());
        let is_judged =
            |(_, expect): (usize, &Expect)| expect.allowed.is_none() && expect.denied.is_none();
        if let Some(call) =
            dropped.filter(|_| step.expectations(case.brief.client.name()).any(is_judged))
        {
            findings
                .warn(
                    &rules::CLIENT_CAN,
                    format!("the client did not run the call of step `{step}`"),
                )
                .at(call.rows.clone())
                .showing(excerpt(&call.result));
        }
        for (place, expect) in step.expectations(case.brief.client.name()) {
            let mut judge = Judge {
                case,
                phase,
                runs: case.own_runs(phase),
                misses: Vec::new(),
            };
            judge.call(expect);
            judge.turn(expect);
            judge.events(expect);
            judge.sights(expect);
            judge.files(expect);
            judge.build(expect);
            for (order, miss) in judge.misses.iter().enumerate() {
                let span = spans.get_or_init(|| Spans::new(text)).of(&[
                    "step",
                    &step.index.to_string(),
                    "expect",
                    &place.to_string(),
                    miss.key,
                ]);
                let verdict = if miss.rule == &rules::CLIENT_CAN {
                    Verdict::Unsupported
                } else {
                    Verdict::Fail
                };
                let finding = findings
                    .add(miss.rule, verdict, &miss.message)
                    .at([case.course.rows_of(phase).start]);
                (finding.scenario_line, finding.span) =
                    (Some(line_at(text, span.start)), Some(span));
                // A file's fate follows from the call's, which is explained already.
                if verdict == Verdict::Fail && (order == 0 || miss.rule != &rules::EXPECT_FILE) {
                    explain(case, phase, miss, finding);
                }
            }
        }
    }
}

struct Judge<'a, 'b> {
    case: &'b Case<'a>,
    phase: usize,
    runs: Vec<&'b HookRun<'a>>,
    misses: Vec<Miss<'a>>,
}

impl<'a, 'b> Judge<'a, 'b> {
    fn miss(
        &mut self,
        rule: &'static Rule,
        key: &'static str,
        events: &[&'a str],
        message: String,
    ) -> &mut Miss<'a> {
        self.misses.push_mut(Miss {
            rule,
            key,
            message,
            events: events.into(),
            text: None,
        })
    }

    fn on(&self, events: &[&str]) -> Vec<&'b HookRun<'a>> {
        self.runs
            .iter()
            .copied()
            .filter(|run| events.is_empty() || events.contains(&run.event.as_str()))
            .collect()
    }

    fn refusals(&self, events: &[&str]) -> Vec<&'b str> {
        self.on(events)
            .into_iter()
            .filter_map(|run| refusal(self.case, run))
            .collect()
    }

    fn call(&mut self, expect: &'a Expect) {
        let call = self.case.own_call(self.phase);
        let (end, asked) = (
            call.map(|call| call.end),
            call.is_some_and(|call| call.asked_by_hook)
                && self.on(DECIDING).iter().any(|run| run.answer.asks),
        );
        let refused_by_hook = end == Some(CallEnd::Refused) && !self.refusals(DECIDING).is_empty();
        let happened = match end {
            Some(CallEnd::Ran) if asked => {
                "a hook sent it to the user, and then the tool ran".into()
            }
            Some(CallEnd::Ran) => "the tool ran".into(),
            Some(CallEnd::Refused) if refused_by_hook => "a hook refused it".into(),
            Some(CallEnd::Refused) => "it was stopped, and not by a hook's own refusal".into(),
            _ if !self.case.reached_the_model(self.phase) => {
                "the prompt never reached the model".into()
            }
            _ => format!(
                "the client did not run it: {}",
                excerpt(call.map_or("it dropped the call", |call| &call.result))
            ),
        };
        if let Some(denied) = &expect.denied {
            // A client may repeat the command, so the words must be a hook's. It may also drop a final full stop.
            let hooks_said = |text: &str| {
                self.on(DECIDING)
                    .iter()
                    .flat_map(|run| run.answer.refusal.iter().chain(&run.answer.context))
                    .any(|said| said.contains(text))
            };
            let told = |text: &&String| {
                hooks_said(text)
                    && self
                        .case
                        .added(self.phase)
                        .any(|added| added.contains(text.trim_end_matches('.')))
            };
            if !refused_by_hook {
                self.miss(
                    &rules::EXPECT_DENIED,
                    "denied",
                    DECIDING,
                    format!("expected the call to be denied, but {happened}"),
                );
            } else if let Some(text) = denied.texts().iter().find(|text| !told(text)) {
                let reason = excerpt(&self.refusals(DECIDING).join("; "));
                let message = format!(
                    "the call was denied, but the model was not told {text:?}; the hook's reason is {reason:?}"
                );
                self.miss(&rules::EXPECT_DENIED, "denied", DECIDING, message);
            }
        }
        if expect.allowed.is_some() && (end != Some(CallEnd::Ran) || asked) {
            self.miss(
                &rules::EXPECT_ALLOWED,
                "allowed",
                &[DECIDING, PROMPTING].concat(),
                format!("expected the call to be allowed, but {happened}"),
            );
        }
        if let Some(wanted) = expect.asked.filter(|wanted| *wanted != asked) {
            let message = format!(
                "expected {} hook to ask the user, but {happened}",
                if wanted { "a" } else { "no" }
            );
            self.miss(&rules::EXPECT_ASKED, "asked", DECIDING, message);
        }
        if let Some(wanted) = &expect.rewritten {
            let ran_with = self.rewritten_input();
            let holds = |text: &String| {
                ran_with
                    .is_some_and(|input| input.strings().iter().any(|value| value.contains(text)))
            };
            if wanted.happened() != ran_with.is_some() || !wanted.texts().iter().all(holds) {
                let happened = ran_with
                    .map_or(format!("it was not rewritten, and {happened}"), |input| {
                        format!("it ran with {}", excerpt(&input.to_string()))
                    });
                self.miss(
                    &rules::EXPECT_REWRITTEN,
                    "rewritten",
                    DECIDING,
                    format!(
                        "expected {}, but {happened}",
                        wish(wanted, "the input to be rewritten")
                    ),
                );
            }
        }
    }

    /// The input that the harness's own hook saw after the call, if it is a hook's and not the model's.
    fn rewritten_input(&self) -> Option<&'a serde_json::Value> {
        let call = self.case.turn(self.phase)?.own_call()?;
        // A patch in a shell command is a call within the call.
        let is_after_it = |run: &&HookRun<'_>| {
            run.owner == Owner::Harness
                && ["tool_use_id", "parent_tool_use_id"]
                    .iter()
                    .any(|key| run.input[key] == *call.id)
        };
        let witness = self.case.runs_in(self.phase).iter().find(is_after_it)?;
        let (ran_with, scripted) = (&witness.input["tool_input"], call.input.strings());
        let is_applied = |rewrite: &serde_json::Value| {
            let mut fields = rewrite.as_object().into_iter().flatten();
            fields.all(|(name, value)| ran_with[name] == *value)
                && rewrite
                    .strings()
                    .iter()
                    .any(|value| !scripted.contains(value))
        };
        self.on(DECIDING)
            .iter()
            .filter_map(|run| run.answer.rewrite.as_ref())
            .any(is_applied)
            .then_some(ran_with)
    }

    fn turn(&mut self, expect: &'a Expect) {
        let (case, phase) = (self.case, self.phase);
        let stops = |events: &[&str]| {
            [
                self.refusals(events),
                self.on(events)
                    .iter()
                    .filter_map(|run| run.answer.halt.as_deref())
                    .collect(),
            ]
            .concat()
        };
        let (reasons, compaction_stopped, reached) = (
            stops(PROMPTING),
            !stops(&["PreCompact"]).is_empty(),
            case.reached_the_model(phase),
        );
        if let Some(wanted) = &expect.blocked {
            let given = wanted
                .texts()
                .iter()
                .all(|text| reasons.iter().any(|reason| reason.contains(text)));
            if if wanted.happened() {
                reached || reasons.is_empty() || !given
            } else {
                !reached
            } {
                let happened = if reached {
                    "it reached the model".into()
                } else {
                    format!(
                        "it was stopped, with the reason {:?}",
                        excerpt(&reasons.join("; "))
                    )
                };
                self.miss(
                    &rules::EXPECT_BLOCKED,
                    "blocked",
                    PROMPTING,
                    format!(
                        "expected {}, but {happened}",
                        wish(wanted, "the prompt to be blocked")
                    ),
                );
            }
        }
        if let Some(wanted) = &expect.continued {
            let goes_on = |event, class| {
                case.continuations(phase, class) > 0
                    && self
                        .on(&[event])
                        .iter()
                        .any(|run| refusal(case, run).is_some() || run.answer.context.is_some())
            };
            let went_on = goes_on("Stop", Class::Main) || goes_on("SubagentStop", Class::Subagent);
            if wanted.happened() != went_on
                || !wanted
                    .texts()
                    .iter()
                    .all(|text| case.added(phase).any(|added| added.contains(text)))
            {
                let happened = if !went_on {
                    "it ended"
                } else if wanted.happened() {
                    "the model was told something else"
                } else {
                    "it did"
                };
                let message = format!(
                    "expected {}, but {happened}",
                    wish(wanted, "the turn to go on")
                );
                self.miss(
                    &rules::EXPECT_CONTINUED,
                    "continued",
                    &["Stop", "SubagentStop"],
                    message,
                );
            }
        }
        let compacted = case
            .reading
            .turns
            .get(&phase)
            .is_some_and(|turn| turn.compacted);
        let message = match expect.compacted {
            Some(true) if !compacted => "expected a compaction, but there was none",
            Some(false) if compacted => "expected a hook to stop the compaction, but it ran",
            Some(false) if !compaction_stopped => {
                "there was no compaction, but no hook stopped it; it needs an earlier prompt to compact"
            }
            _ => return,
        };
        self.miss(
            &rules::EXPECT_COMPACTED,
            "compacted",
            &["PreCompact"],
            message.into(),
        );
    }

    fn events(&mut self, expect: &'a Expect) {
        let runs = [self.runs.clone(), self.case.startup_runs(self.phase)].concat();
        for event in expect.ran.iter().flat_map(|events| events.iter()) {
            let mut fired = runs.iter().filter(|run| run.event == *event).peekable();
            let happened = if fired.peek().is_some() {
                "it could not start"
            } else {
                "none did"
            };
            if fired.peek().is_none() && is_rare(self.case, event) {
                self.miss(
                    &rules::CLIENT_CAN,
                    "ran",
                    &[event],
                    format!("{event} was not exercised: no step is known to fire it, and this one did not"),
                );
            } else if fired.all(|run| never_started(self.case, run)) {
                self.miss(
                    &rules::EXPECT_RAN,
                    "ran",
                    &[event],
                    format!("expected a {event} hook to run, but {happened}"),
                );
            }
        }
        let unknown = self
            .case
            .runs_in(self.phase)
            .iter()
            .filter(|run| run.owner == Owner::Unknown);
        let fired: Vec<&String> = runs
            .iter()
            .copied()
            .chain(unknown)
            .map(|run| &run.event)
            .collect();
        for event in expect
            .not_ran
            .iter()
            .flat_map(|events| events.iter())
            .filter(|event| fired.contains(event))
        {
            self.miss(
                &rules::EXPECT_RAN,
                "not_ran",
                &[event],
                format!("expected no {event} hook to run, but one was fired"),
            );
        }
    }

    fn sights(&mut self, expect: &'a Expect) {
        let (case, phase) = (self.case, self.phase);
        let subagent = || {
            case.sights_in(phase)
                .iter()
                .filter(|sight| sight.request.class == Class::Subagent)
                .flat_map(|sight| &sight.texts)
        };
        let none_made = if case.sights_in(phase).is_empty() {
            ": it made no request"
        } else {
            " (the scenario's own words do not count)"
        };
        for (key, texts) in [
            ("model_sees", &expect.model_sees),
            ("model_never_sees", &expect.model_never_sees),
            ("subagent_sees", &expect.subagent_sees),
        ] {
            for text in texts.iter().flat_map(|texts| texts.iter()) {
                let message = match key {
                    "model_sees" if !case.model_saw(phase, text) => {
                        format!(
                            "expected the model to see {text:?}, but nothing in this step added it{none_made}"
                        )
                    }
                    "model_never_sees" if case.model_saw(phase, text) => {
                        format!("expected the model never to see {text:?}, but a request holds it")
                    }
                    "subagent_sees" if !subagent().any(|shown| shown.contains(text)) => {
                        format!(
                            "expected a subagent to see {text:?}, but it is in none of its requests"
                        )
                    }
                    _ => continue,
                };
                self.miss(&rules::EXPECT_MODEL, key, &[], message).text = Some(text);
            }
        }
    }

    fn files(&mut self, expect: &'a Expect) {
        let (case, phase) = (self.case, self.phase);
        let look = case.entries_of(phase).rev().find_map(|(_, entry)| {
            if let Entry::Look { found } = entry {
                Some(found)
            } else {
                None
            }
        });
        let found = |path: &str| -> Vec<&String> {
            case.brief
                .places_of(path)
                .iter()
                .filter_map(|pattern| look?.get(pattern))
                .flat_map(|files| files.values())
                .collect()
        };
        for path in expect
            .file
            .iter()
            .flat_map(|paths| paths.iter())
            .filter(|path| found(path).is_empty())
        {
            self.miss(
                &rules::EXPECT_FILE,
                "file",
                &[],
                format!("expected the file {path:?}, but it is not there"),
            );
        }
        for path in expect
            .no_file
            .iter()
            .flat_map(|paths| paths.iter())
            .filter(|path| !found(path).is_empty())
        {
            self.miss(
                &rules::EXPECT_FILE,
                "no_file",
                &[],
                format!("expected no file {path:?}, but it is there"),
            );
        }
        for (path, texts) in expect.file_contains.iter().flatten() {
            for text in texts
                .iter()
                .filter(|text| !found(path).iter().any(|held| held.contains(*text)))
            {
                let happened = found(path)
                    .first()
                    .map_or("it is not there".into(), |held| {
                        format!("it holds {:?}", excerpt(held))
                    });
                self.miss(
                    &rules::EXPECT_FILE,
                    "file_contains",
                    &[],
                    format!("expected {path:?} to hold {text:?}, but {happened}"),
                );
            }
        }
    }

    fn build(&mut self, expect: &'a Expect) {
        let (Some(wanted), seen) = (&expect.build, observed(self.case, self.phase)) else {
            return;
        };
        if !wanted.iter().any(|name| name == seen) {
            let source = self.runs.iter().map(|run| &run.source).find(|source| {
                source
                    .files_of
                    .is_some_and(|files| !source.declared_by.contains(&files))
            });
            let name = |build: usize| &self.case.brief.inputs.builds[build].name;
            let apart = source.filter(|_| seen == "mixed").and_then(|source| {
                Some(format!(
                    ": the declaration of {} ran the script of {}",
                    name(*source.declared_by.first()?),
                    name(source.files_of?)
                ))
            });
            let message = format!(
                "expected {}, but observed {seen}{}",
                wanted.join(" or "),
                apart.unwrap_or_default()
            );
            let events = if self.case.is_probe(self.phase) {
                &PROMPTING[..1]
            } else {
                &[]
            };
            self.miss(&rules::EXPECT_BUILD, "build", events, message);
        }
    }
}

fn wish(wanted: &Happening, what: &str) -> String {
    match wanted.texts() {
        _ if !wanted.happened() => what.replacen(" to ", " not to ", 1),
        [] => what.into(),
        texts => format!("{what} with {:?}", texts.join(", ")),
    }
}
