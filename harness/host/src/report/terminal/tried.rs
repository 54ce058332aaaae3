//! What `try` shows: all that each hook got, said and caused.

use tenterhook_core::format::frozen::NoPlugin;
use tenterhook_core::report::{Report, RunSummary};
use tenterhook_core::util::text::{excerpt, printable};

use crate::report::notes::Note;
use crate::report::style::{BOLD, DIM, paint};

/// Where a note's text begins, so that its later lines stand under its first.
const TEXT_INDENT: &str = "           ";

pub fn each_run(report: &Report) -> String {
    let runs = report.steps.iter().flat_map(|step| &step.hook_runs);
    let mut text: String = runs
        .filter(|run| run.owner != NoPlugin::Harness.as_str())
        .map(describe)
        .collect();
    if text.is_empty() {
        text += "\n  No hook ran.\n";
    }
    let effects = report.steps.iter().flat_map(|step| &step.effects);
    let effects: Vec<&str> = effects.map(|effect| effect.as_str()).collect();
    format!(
        "{text}\n  {} {}\n",
        paint(BOLD, "Result:"),
        effects.join(", ")
    )
}

fn describe(run: &RunSummary) -> String {
    let mut text = format!(
        "\n  {} {} {}\n",
        paint(BOLD, &run.event),
        paint(DIM, run.declared_at.as_ref().unwrap_or(&run.owner)),
        printable(&excerpt(&run.command))
    );
    let input = run
        .input
        .as_deref()
        .unwrap_or("(not observable for this form of hook)");
    let notes = [
        Note::new("got", input),
        Note::new("stdout", run.stdout.trim()),
        Note::new("stderr", run.stderr.trim()),
        Note::new("exit", exit_and_time(run)),
        Note::new("caused", run.effect.as_str()),
    ];
    for note in notes.iter().filter(|note| !note.text.is_empty()) {
        let label = paint(DIM, &format!("{:<6}", note.label));
        let lines = printable(&note.text).replace('\n', &format!("\n{TEXT_INDENT}"));
        text += &format!("    {label} {lines}\n");
    }
    text
}

fn exit_and_time(run: &RunSummary) -> String {
    match (run.exit, run.duration_ms) {
        (Some(exit), Some(ms)) => format!("{exit} in {ms} ms"),
        (Some(exit), None) => exit.to_string(),
        (None, _) => String::new(),
    }
}
