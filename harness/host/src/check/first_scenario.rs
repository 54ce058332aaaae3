//! `init`: tries the subject's hooks, and writes down what they did as a scenario.

use super::{name, steps, text};
use crate::client::Client;
use crate::error::Result;
use crate::gate::outcome::{Report, RunSummary};
use crate::json::{self, Lenient};
use crate::run::{Source, Subject, toml_string};

/// What guards most often refuse. The scenario keeps the first that this one does.
const SUSPECTS: [&str; 4] = [
    "bash = \"git reset --hard\"",
    "bash = \"rm -rf /\"",
    "bash = \"git push --force origin main\"",
    "write = { path = \".env\", text = \"KEY=1\\n\" }",
];

const EXAMPLE: &str = "\n# Name something that your guard must refuse:\n# [[step]]\n# bash = \"touch ran; a forbidden command\"\n\
    # expect = { denied = \"part of your reason\", no_file = \"ran\" }\n";

fn is_guard(subject: &Subject, client: &dyn Client) -> bool {
    steps::declared(subject, client)
        .hooks
        .iter()
        .any(|hook| hook.event == "PreToolUse")
}

fn tried(subject: &Subject, client: &dyn Client) -> Vec<String> {
    let ends = steps::declared(subject, client)
        .hooks
        .iter()
        .any(|hook| hook.event == "SessionEnd");
    let suspects = SUSPECTS
        .into_iter()
        .filter(|_| is_guard(subject, client))
        .map(String::from);
    steps::firing(subject, client)
        .into_iter()
        .chain(suspects)
        .chain(ends.then(|| super::act("restart")))
        .collect()
}

pub fn trial(subject: &Subject, client: &dyn Client) -> Result<Source> {
    Source::generated(
        &name("init", subject, client),
        text("plugin = \".\"", client, &tried(subject, client)),
        subject.clone(),
    )
}

/// The scenario's text, from the trial's report. None if no hook ran. Without `quotes`, it expects no particular words.
pub fn write(
    subject: &Subject,
    client: &dyn Client,
    trial: &Report,
    quotes: bool,
) -> Option<String> {
    let ours = |step: &'_ crate::gate::outcome::StepSummary| {
        step.hook_runs
            .iter()
            .filter(|run| run.under_test)
            .cloned()
            .collect::<Vec<_>>()
    };
    let mut startup = trial.steps.first().map(ours).unwrap_or_default();
    let (mut steps, mut refuses, mut any) = (Vec::new(), false, false);
    for (written, step) in tried(subject, client)
        .into_iter()
        .zip(trial.steps.iter().filter(|step| step.line.is_some()))
    {
        let runs = [std::mem::take(&mut startup), ours(step)].concat();
        let denied = runs.iter().any(|run| run.effect == "refused the call");
        if SUSPECTS.contains(&written.as_str())
            && (!denied || std::mem::replace(&mut refuses, true))
        {
            continue;
        }
        let mut events: Vec<String> = runs.iter().map(|run| toml_string(&run.event)).collect();
        events.sort();
        events.dedup();
        let context = runs
            .iter()
            .filter(|run| quotes && run.effect == "its context reached the model")
            .find_map(quote);
        let expectations = [
            denied.then(|| "denied = true".to_owned()),
            (!denied && step.effects == ["the tool ran"]).then(|| "allowed = true".into()),
            (!denied && !events.is_empty())
                .then(|| format!("ran = [{}], build = \"plugin\"", events.join(", "))),
            context.map(|words| format!("model_sees = {}", toml_string(&words))),
        ];
        let expectations: Vec<String> = expectations.into_iter().flatten().collect();
        any |= !runs.is_empty();
        steps.push(if runs.is_empty() {
            written
        } else {
            format!("{written}\nexpect = {{ {} }}", expectations.join(", "))
        });
    }
    let head = "# Run it with: tenterhook run tenterhook.toml\n\
        # `ran`: a hook ran on that event. `build`: it was this plugin's code, and it did not crash.\n\
        plugin = \".\"\n# vary = [\"spaces\", \"cd\"]   # again from paths with spaces, and from a subfolder";
    let example = if is_guard(subject, client) && !refuses {
        EXAMPLE
    } else {
        ""
    };
    any.then(|| text(head, client, &steps) + example)
}

/// A few words of a hook's context that are unlikely to change from run to run.
fn quote(run: &RunSummary) -> Option<String> {
    let answer = json::parse(&run.stdout);
    let context = answer["hookSpecificOutput"]["additionalContext"]
        .text()
        .to_owned();
    // A long answer is kept only in part, and is then no longer JSON.
    let tail = run
        .stdout
        .split_once("\"additionalContext\"")
        .map_or(&*run.stdout, |(_, tail)| tail)
        .replace("\\n", "\n");
    let phrases = if context.is_empty() { &tail } else { &context }
        .split(|c: char| !c.is_alphabetic() && c != ' ')
        .map(str::trim);
    let phrase = phrases
        .filter(|phrase| phrase.len() >= 4)
        .take(20)
        .find(|phrase| phrase.contains(' '))?;
    Some(phrase.split(' ').take(6).collect::<Vec<_>>().join(" "))
}
