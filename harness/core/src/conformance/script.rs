//! The hook that gives each experiment's answer: a shell script an event, in the sandbox's home.
//!
//! It goes by the step's number, which the plan writes to a file, and not by its input or by a
//! count of its runs. So it does not matter what a client sends, or how often it fires the event.

use std::collections::BTreeMap;

use super::experiment::Experiment;
use crate::format::layout::STEP_NUMBER;

const FOLDER: &str = "tenterhook-conformance";

/// The command of the hook on this event. It starts no second shell, which would cost time.
pub fn hook_command(event: &str) -> String {
    format!(". \"$HOME/{}\"", script_path(event))
}

/// The files for the scenario's `home`: path to text.
pub fn hook_scripts(experiments: &[Experiment]) -> BTreeMap<String, String> {
    let mut arms: BTreeMap<&str, String> = BTreeMap::new();
    for experiment in experiments {
        *arms.entry(experiment.event.name).or_default() += &case_arm(experiment);
    }
    arms.into_iter()
        .map(|(event, arms)| (script_path(event), script(&arms)))
        .collect()
}

fn script_path(event: &str) -> String {
    format!("{FOLDER}/{event}.sh")
}

/// Each answer is given once, so that a turn which it prolongs does end.
fn script(arms: &str) -> String {
    format!(
        r#"answer() {{
  given="$HOME/{FOLDER}/given-$1"
  [ -e "$given" ] && exit 0
  : >"$given"
  printf %s "$3"
  printf %s "$4" >&2
  exit "$2"
}}
[ -e {STEP_NUMBER} ] || exit 0
read -r step <{STEP_NUMBER}
case $step in
{arms}esac
"#
    )
}

fn case_arm(experiment: &Experiment) -> String {
    let steps = experiment.steps.clone();
    let numbers = Vec::from_iter(steps.map(|index| (index + 1).to_string()));
    let output = experiment.output();
    format!(
        "{}) answer {} {} {} {} ;; # {}\n",
        numbers.join("|"),
        experiment.steps.start + 1,
        output.exit,
        quoted(&output.stdout),
        quoted(&output.stderr),
        experiment.answer.name(),
    )
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
