//! Runs of `prompt` and `agent` hooks. They give no frames, so their one witness is their request
//! to the model, which holds the hook's prompt.

use super::traces::blank_run;
use crate::evidence::attribution;
use crate::evidence::facts::{Facts, RequestView};
use crate::evidence::hook_run::HookRun;
use crate::format::frozen::Witness;
use crate::format::journal::{Reply, RequestClass};
use crate::hook::{Declaration, HookForm};

pub fn runs<'a>(facts: &Facts<'a>) -> Vec<HookRun<'a>> {
    let mut runs = Vec::new();
    for view in &facts.requests {
        if view.request.class == RequestClass::Hook
            && let Reply::Judgement { ok, reason } = &view.request.reply
            && let Some(hook) = hook_that_asked(facts, view)
        {
            let mut run = blank_run(facts, view.row, &hook.event, Witness::ModelRequest);
            run.command = hook.command.clone();
            run.exit = Some(0);
            run.answer.refusal = (!ok).then(|| reason.clone());
            attribution::find_owner(facts, &mut run);
            runs.push(run);
        }
    }
    runs
}

/// Of the hooks whose prompt is in the request: one whose event it names, then the longest.
fn hook_that_asked<'a>(facts: &Facts<'a>, view: &RequestView<'_>) -> Option<&'a Declaration> {
    facts
        .spec
        .all_hooks()
        .filter(|hook| hook.form == HookForm::Model && holds_prompt(view, &hook.command))
        .max_by_key(|hook| (names_event(view, &hook.event), hook.command.len()))
}

/// The client puts the hook's input in place of `$ARGUMENTS`.
fn holds_prompt(view: &RequestView<'_>, prompt: &str) -> bool {
    prompt
        .split("$ARGUMENTS")
        .all(|part| holds(view, part.trim()))
}

fn names_event(view: &RequestView<'_>, event: &str) -> bool {
    holds(view, &format!("\"hook_event_name\":\"{event}\""))
}

fn holds(view: &RequestView<'_>, text: &str) -> bool {
    view.new_texts.iter().any(|shown| shown.contains(text))
}
