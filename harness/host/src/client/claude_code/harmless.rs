//! Harmless steps that fire hooks on Claude Code's own tools and events, for `check`.

use serde_json::json;

use crate::scenario::PreparedStep;
use crate::scenario::file::Step;

const NOTES: &str = "tenterhook-notes.txt";
const NOTEBOOK: &str = "tenterhook-notes.ipynb";
const NOTEBOOK_TEXT: &str = concat!(
    r#"{"cells": [{"id": "a", "cell_type": "code", "source": "0", "metadata": {}, "#,
    r#""outputs": []}], "metadata": {}, "nbformat": 4, "nbformat_minor": 5}"#,
);

/// A call of each tool that no common step calls, in order of preference.
pub fn calls() -> Vec<PreparedStep> {
    let edit = json!({ "file_path": NOTES, "old_string": "hello", "new_string": "hello again" });
    let fetch = json!({ "url": "https://example.invalid/", "prompt": "Summarise it." });
    let notebook_edit = json!({ "notebook_path": NOTEBOOK, "cell_id": "a", "new_source": "1" });
    let question = json!({
        "question": "Go on?",
        "header": "Next",
        "multiSelect": false,
        "options": [
            { "label": "Yes", "description": "Go on" },
            { "label": "No", "description": "Stop" },
        ],
    });
    vec![
        Step::tool("Edit", edit).needing_file(NOTES, "hello\n"),
        with_command(Step::tool("Skill", json!({ "skill": "tenterhook-hello" }))),
        Step::tool("Glob", json!({ "pattern": "*.txt" })).into(),
        Step::tool("Grep", json!({ "pattern": "hello" })).into(),
        Step::tool("WebFetch", fetch).into(),
        Step::tool("WebSearch", json!({ "query": "hello" })).into(),
        Step::tool("NotebookEdit", notebook_edit).needing_file(NOTEBOOK, NOTEBOOK_TEXT),
        Step::tool("AskUserQuestion", json!({ "questions": [question] })).into(),
        Step::tool("TodoWrite", json!({ "todos": [] })).into(),
        Step::tool("CronList", json!({})).into(),
        Step::tool("ListAgents", json!({})).into(),
    ]
}

/// A prompt that fires the event, with the file that makes it do so.
pub fn prompt(event: &str) -> Option<PreparedStep> {
    match event {
        "InstructionsLoaded" => {
            Some(Step::prompt("Say hello.").needing_file("CLAUDE.md", "Be brief.\n"))
        }
        "UserPromptExpansion" => Some(with_command(Step::prompt("/tenterhook-hello"))),
        _ => None,
    }
}

/// The step, in a project that has the command `/tenterhook-hello`.
fn with_command(step: Step) -> PreparedStep {
    step.needing_file(".claude/commands/tenterhook-hello.md", "Say hello.\n")
}
