//! What to do where one plugin's hooks fare differently on several clients.
//!
//! The answers that it recommends come from the stored measurements, and so were seen to work.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde_json::json;
use tenterhook_core::client::Profile;
use tenterhook_core::clients;
use tenterhook_core::conformance::Effect as Measured;
use tenterhook_core::format::build::{Build, SubjectKind};
use tenterhook_core::format::frozen::Effect;
use tenterhook_core::hook::answer::StockAnswer;
use tenterhook_core::report::{HookLine, OutcomeSummary, ReportedFinding};
use tenterhook_core::rules::Rule;

use super::behaviour;
use crate::builtin;
use crate::run::Judged;

/// The rules that a hook breaks by the form of its answer.
const ANSWER_RULES: [Rule; 2] = [Rule::AnswerHonoured, Rule::MessageSeen];

/// A few lines on one hook, or on the plugin.
#[derive(Debug, PartialEq)]
pub struct Remark {
    pub about: String,
    pub lines: Vec<String>,
}

/// `runs` are the first runs of `check` on one subject, one for each client.
pub fn remarks(runs: &[&Judged]) -> Vec<Remark> {
    if runs.len() < 2 {
        return Vec::new();
    }
    let mut by_hook: BTreeMap<String, Vec<(&Judged, &HookLine)>> = BTreeMap::new();
    for run in runs {
        let names = behaviour::outline(&run.report).into_iter();
        for (named, hook) in names.zip(&run.report.hooks) {
            by_hook.entry(named.name).or_default().push((run, hook));
        }
    }
    let mut hooks = Vec::from_iter(by_hook);
    hooks.sort_by_key(|(_, on_each)| on_each[0].1.line);

    let mut all = Vec::new();
    for (about, on_each) in hooks {
        let lines = on_difference(&on_each);
        if !lines.is_empty() {
            all.push(Remark { about, lines });
        }
    }
    all.extend(on_lines_of_code(runs));
    all.extend(unclaimed_clients(runs));
    all
}

/// The findings in a hook's own code that only some of the clients have.
fn on_lines_of_code(runs: &[&Judged]) -> Vec<Remark> {
    let mut by_place: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for Judged { report, .. } in runs {
        for finding in &report.findings {
            if let (Some(file), Some(line), Some(fix)) = (&finding.file, finding.line, &finding.fix)
                && report.hooks.iter().all(|hook| hook.file != *file)
                && !runs.iter().all(|run| has_the_like(run, finding))
            {
                let lines = by_place.entry(format!("{file}:{line}")).or_default();
                lines.push(format!("on {}: {fix}", report.client.name));
            }
        }
    }
    let places = by_place.into_iter();
    places
        .map(|(about, lines)| Remark { about, lines })
        .collect()
}

fn has_the_like(run: &Judged, finding: &ReportedFinding) -> bool {
    let mut findings = run.report.findings.iter();
    findings.any(|it| (it.rule, &it.file, it.line) == (finding.rule, &finding.file, finding.line))
}

/// Nothing, unless the hook does better on one client than on another.
fn on_difference(on_each: &[(&Judged, &HookLine)]) -> Vec<String> {
    let Some((_, best)) = on_each.iter().min_by_key(|(_, hook)| hook.state) else {
        return Vec::new();
    };
    let worse = Vec::from_iter(on_each.iter().filter(|(_, hook)| hook.state > best.state));
    let is_about_the_answer = worse.iter().all(|(run, hook)| {
        finding_on(run, hook)
            .is_some_and(|finding| ANSWER_RULES.iter().any(|rule| rule.id() == finding.rule))
    });
    if !worse.is_empty()
        && is_about_the_answer
        && let Some(aim) = aim_of(best)
    {
        let names = Vec::from_iter(
            on_each
                .iter()
                .map(|(run, _)| run.report.client.name.as_str()),
        );
        return answers_that_work(&best.event, aim, &names);
    }

    let mut lines = Vec::new();
    for (run, hook) in worse {
        let fix = finding_on(run, hook).and_then(|finding| finding.fix.as_ref());
        lines.extend(fix.map(|fix| format!("on {}: {fix}", run.report.client.name)));
    }
    lines
}

/// A finding may stand at the hook's command, its matcher or its event, so this takes the nearest.
fn finding_on<'a>(run: &'a Judged, hook: &HookLine) -> Option<&'a ReportedFinding> {
    let findings = run.report.findings.iter();
    let in_file = findings.filter(|finding| finding.file.as_ref() == Some(&hook.file));
    let with_distance =
        in_file.filter_map(|finding| Some((finding.line?.abs_diff(hook.line), finding)));
    let (_, nearest) = with_distance.min_by_key(|(distance, _)| *distance)?;
    Some(nearest)
}

/// What the hook is out to do, as far as it was seen to do it.
fn aim_of(hook: &HookLine) -> Option<&'static [Measured]> {
    let OutcomeSummary::Effect(effect) = hook.effect else {
        return None;
    };
    Some(match effect {
        Effect::ContextArrived | Effect::ContextPending => {
            &[Measured::ModelTold, Measured::SubagentTold]
        }
        Effect::RefusedCall => &[Measured::CallStopped],
        Effect::StoppedPrompt => &[Measured::PromptStopped],
        Effect::StoppedCompaction => &[Measured::CompactionStopped],
        Effect::ContinuedTurn => &[Measured::TurnContinued, Measured::SubagentContinued],
        Effect::AskedUser => &[Measured::UserAsked],
        Effect::RewroteInput => &[Measured::InputRewritten],
        Effect::MessagedUser => &[Measured::Shown],
        _ => return None,
    })
}

/// One answer for all these clients or, where there is none, as few as will serve them.
fn answers_that_work(event: &str, aim: &[Measured], clients: &[&str]) -> Vec<String> {
    let mut unserved = clients.to_vec();
    let mut lines = vec!["no one answer works on all of them".to_owned()];
    while let Some(first) = unserved.first() {
        let Some((form, served)) = widest_form(first, &unserved, event, aim) else {
            lines.push(format!("on {}: no answer does that", unserved.remove(0)));
            continue;
        };
        if served == clients {
            return vec![format!("everywhere: {}", in_words(form, event))];
        }
        unserved.retain(|name| !served.contains(name));
        let names = Vec::from_iter(served.into_iter().map(with_its_sign));
        lines.push(format!(
            "on {}: {}",
            names.join(" and "),
            in_words(form, event)
        ));
    }
    lines
}

/// Of the forms that work on `client`, the first that works on the most of `all`, with those.
fn widest_form<'a>(
    client: &str,
    all: &[&'a str],
    event: &str,
    aim: &[Measured],
) -> Option<(StockAnswer, Vec<&'a str>)> {
    let mut candidates = Vec::new();
    for form in forms_that_work(client, event, aim) {
        let mut served = all.to_vec();
        served.retain(|name| forms_that_work(name, event, aim).contains(&form));
        candidates.push((form, served));
    }
    candidates
        .into_iter()
        .min_by_key(|(_, served)| Reverse(served.len()))
}

/// The plainest first. A form that does more besides is left out, such as a refusal whose reason
/// the model is told, where the aim is only to tell it something.
fn forms_that_work(client: &str, event: &str, aim: &[Measured]) -> Vec<StockAnswer> {
    let measured = builtin::measurement(client).map(|measured| measured.events.as_slice());
    let Some(event) = measured
        .unwrap_or_default()
        .iter()
        .find(|it| it.event == event)
    else {
        return Vec::new();
    };
    let only_informs = [Measured::ModelTold, Measured::SubagentTold, Measured::Shown];
    let mut forms = Vec::new();
    for (form, effects) in &event.answers {
        let does_it = aim.iter().any(|effect| effects.contains(effect));
        let does_more = effects
            .iter()
            .any(|it| !aim.contains(it) && !only_informs.contains(it));
        // A crash is no answer to recommend, whatever a client makes of it.
        if does_it && !does_more && *form != StockAnswer::Exit1 {
            forms.push(*form);
        }
    }
    // A refusal whose reason is lost is only a last resort.
    let gives_its_text = |form: &StockAnswer| {
        only_informs
            .iter()
            .any(|it| event.answers[form].contains(it))
    };
    if forms.iter().any(gives_its_text) {
        forms.retain(gives_its_text);
    }
    forms
}

fn in_words(form: StockAnswer, event: &str) -> String {
    let spelt = form.spelt(event, "…", &json!({ "…": "…" }));
    match (spelt.exit, spelt.stdout.as_str()) {
        (0, "…") => "print plain text".into(),
        (0, stdout) => format!("print {stdout}"),
        (exit, _) => format!("exit {exit}, with the reason on stderr"),
    }
}

/// A hook that must answer each client in its own way has to tell which one runs it.
fn with_its_sign(name: &str) -> String {
    let sign = clients::named(name).and_then(|client| client.profile().variables.own_sign);
    match sign {
        Some(variable) => format!("{name} (where ${variable} is set)"),
        None => name.into(),
    }
}

/// A client may load a plugin by another's manifest, though its author never meant it to.
fn unclaimed_clients(runs: &[&Judged]) -> Option<Remark> {
    let inputs = runs.first()?.inputs.as_ref()?;
    let build = inputs.builds.last()?;
    let is_claimed = |client: &Profile| has_own_manifest(client, build);
    let claims_some = clients::ALL
        .iter()
        .any(|client| is_claimed(client.profile()));
    if inputs.subject != SubjectKind::Plugin || !claims_some {
        return None;
    }
    let mut lines = Vec::new();
    for run in runs {
        let client = clients::named(&run.report.client.name)?.profile();
        if !is_claimed(client) {
            lines.push(format!(
                "{} loads it by another client's manifest",
                client.name
            ));
        }
    }
    lines.dedup();
    (!lines.is_empty()).then(|| Remark {
        about: "Not claimed by the plugin".into(),
        lines,
    })
}

fn has_own_manifest(client: &Profile, build: &Build) -> bool {
    let conventions = &client.conventions;
    let plain = conventions.plain_manifest.map(|plain| plain.path);
    let mut paths = conventions.manifests.iter().copied().chain(plain);
    paths.any(|path| build.files.contains_key(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_that_tells_its_reason_everywhere_is_chosen_over_exit_2() {
        let lines = answers_that_work("PreToolUse", &[Measured::CallStopped], &clients::names());
        assert_eq!(
            lines,
            [format!(
                "everywhere: {}",
                in_words(StockAnswer::Deny, "PreToolUse")
            )]
        );
    }

    #[test]
    fn a_prompt_is_stopped_everywhere_by_a_block_and_on_two_clients_by_exit_2() {
        let aim = [Measured::PromptStopped];
        for (names, form) in [
            (&clients::names()[..], StockAnswer::Block),
            (&clients::names()[..2], StockAnswer::Exit2),
        ] {
            let expected = format!("everywhere: {}", in_words(form, "UserPromptSubmit"));
            assert_eq!(
                answers_that_work("UserPromptSubmit", &aim, names),
                [expected]
            );
        }
    }

    #[test]
    fn each_answer_that_is_recommended_for_context_does_nothing_else() {
        for client in clients::names() {
            let forms = forms_that_work(client, "PreToolUse", &[Measured::ModelTold]);
            assert!(forms.contains(&StockAnswer::Context), "{client}");
            assert!(!forms.contains(&StockAnswer::Deny), "{client}");
        }
    }
}
