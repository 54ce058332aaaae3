//! What `show` and `try` print: all that each hook got, said and did, and who was told what.

use tenterhook_core::advice::audit::listed;
use tenterhook_core::report::{RunAccount, RunSummary, StepAccount};
use tenterhook_core::util::text::{excerpt, printable};

use crate::report::notes::Note;
use crate::report::style::{BOLD, DIM, paint};

/// That of the longest label.
const LABEL_WIDTH: usize = 7;
const NAMED_IN_A_LINE: usize = 12;

pub fn story(accounts: &[StepAccount]) -> String {
    accounts.iter().map(account).collect()
}

fn account(account: &StepAccount) -> String {
    let mut text = format!("\n{}\n", paint(BOLD, &account.title));
    text.extend(account.runs.iter().map(hook_run));
    if account.runs.is_empty() {
        text += "  No hook ran.\n";
    }
    for (title, texts) in [
        ("The user saw:", &account.user_saw),
        ("The model was told:", &account.model_was_told),
    ] {
        if !texts.is_empty() {
            let lines = printable(&texts.join("\n")).replace('\n', "\n    ");
            text += &format!("  {}\n    {lines}\n", paint(BOLD, title));
        }
    }
    if !account.result.is_empty() {
        text += &format!("  {} {}\n", paint(BOLD, "Result:"), account.result);
    }
    text
}

fn hook_run(told: &RunAccount) -> String {
    let run = &told.summary;
    let mut text = format!(
        "  {} {} {}\n",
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
        Note::new("started", listed(&told.started, NAMED_IN_A_LINE)),
        Note::new("read", listed(&told.read, NAMED_IN_A_LINE)),
        Note::new("wrote", listed(&told.wrote, NAMED_IN_A_LINE)),
        Note::new("tried", listed(&told.hosts, NAMED_IN_A_LINE)),
        Note::new("caused", &told.caused),
    ];
    // So that a text's later lines stand under its first.
    let next_line = format!("\n    {:LABEL_WIDTH$} ", "");
    for note in notes.iter().filter(|note| !note.text.is_empty()) {
        let label = paint(DIM, &format!("{:<LABEL_WIDTH$}", note.label));
        let lines = printable(&note.text).replace('\n', &next_line);
        text += &format!("    {label} {lines}\n");
    }
    text
}

fn exit_and_time(run: &RunSummary) -> String {
    match (run.exit, run.duration_ms) {
        (Some(exit), Some(ms)) => format!("{exit} in {ms} ms"),
        (Some(exit), None) => exit.to_string(),
        (None, Some(ms)) => format!("none, after {ms} ms"),
        (None, None) => String::new(),
    }
}
