//! A harmless call of each tool that no kind of step stands for, for `check` to fire hooks with.

use serde_json::{Value, json};

use super::plan_mode;
use crate::client::{HarmlessCall, TextFile};

const NOTEBOOK: &str = "tenterhook-notes.ipynb";
const NOTEBOOK_TEXT: &str = concat!(
    r#"{"cells": [{"id": "a", "cell_type": "code", "source": "0", "metadata": {}, "#,
    r#""outputs": []}], "metadata": {}, "nbformat": 4, "nbformat_minor": 5}"#,
);

/// In order of preference.
pub fn harmless_calls() -> Vec<HarmlessCall> {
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
        call_with_file(
            "Skill",
            json!({ "skill": "tenterhook-hello" }),
            TextFile::new(".claude/commands/tenterhook-hello.md", "Say hello.\n"),
        ),
        call("Glob", json!({ "pattern": "*.txt" })),
        call("Grep", json!({ "pattern": "hello" })),
        call(
            "WebFetch",
            json!({ "url": "https://example.invalid/", "prompt": "Summarise it." }),
        ),
        call("WebSearch", json!({ "query": "hello" })),
        call_with_file(
            "NotebookEdit",
            json!({ "notebook_path": NOTEBOOK, "cell_id": "a", "new_source": "1" }),
            TextFile::new(NOTEBOOK, NOTEBOOK_TEXT),
        ),
        call("AskUserQuestion", json!({ "questions": [question] })),
        call("TodoWrite", json!({ "todos": [] })),
        call("CronList", json!({})),
        call("ListAgents", json!({})),
        // These change the permission mode, so they come last.
        call(plan_mode::ENTER, json!({})),
        call(
            plan_mode::EXIT,
            json!({ "plan": "# Plan\n\n1. Say hello.\n" }),
        ),
    ]
}

fn call(tool: &'static str, input: Value) -> HarmlessCall {
    HarmlessCall {
        tool,
        input,
        files: Vec::new(),
    }
}

fn call_with_file(tool: &'static str, input: Value, file: TextFile) -> HarmlessCall {
    HarmlessCall {
        tool,
        input,
        files: vec![file],
    }
}
