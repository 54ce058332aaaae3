//! What Copilot makes of a hook's exit code and output.
//!
//! Its answers are flat. Only a guard in Claude Code's layout may use `hookSpecificOutput`. A hook
//! for several clients may well give several forms, so a form is a flaw only where its intent is lost.

use serde_json::Value;

use super::events::EVENTS;
use super::native::is_native_input;
use crate::hook::answer::{Answer, AnswerFlaw, EXIT_REFUSE, HookOutput, Unseen, flaw_in_text};
use crate::hook::{Event, Role};
use crate::util::json::{self, Lenient, filled_text};
use crate::util::text::without_bom;

pub fn read(output: HookOutput<'_>) -> Answer {
    let event = EVENTS.get(output.event);
    let mut answer = Answer::default();
    if output.exit != 0 && output.exit != EXIT_REFUSE {
        return answer;
    }
    let text = without_progress(without_bom(output.stdout));
    let object = json::parse(&text);
    let refuses_by_exit = output.exit == EXIT_REFUSE && event.role.can_stop_a_call();

    if object.is_object() && !refuses_by_exit {
        let reads_nested = event.role == Role::GatesTool && !is_native_input(output.input);
        let mut reader = ObjectReader {
            event,
            object: &object,
            reads_nested,
            answer: &mut answer,
        };
        reader.read();
    } else if output.exit == 0 && !text.is_empty() {
        read_text(&text, event, &mut answer);
    }
    if output.exit == EXIT_REFUSE && answer.refusal.is_none() {
        read_exit_2(output.stderr.trim(), event, &mut answer);
    }
    answer
}

/// The client shows each line of `{"type": "progress"}` as it comes, and reads the rest.
fn without_progress(stdout: &str) -> String {
    let is_progress =
        |line: &str| line.contains("progress") && json::parse(line)["type"] == "progress";
    let lines = Vec::from_iter(stdout.lines().filter(|line| !is_progress(line)));
    lines.join("\n").trim().into()
}

fn read_text(text: &str, event: &Event, answer: &mut Answer) {
    let would_be_context = matches!(event.role, Role::OpensSession | Role::GatesPrompt);
    if event.role == Role::AnswersApproval {
        answer.flaws.push(AnswerFlaw::PlainOutputRefuses);
    } else if let Some(flaw) = flaw_in_text(text, would_be_context) {
        answer.flaws.push(flaw);
    } else if would_be_context {
        answer.flaws.push(AnswerFlaw::PlainContextIgnored);
    } else {
        answer.unseen = Some(Unseen::PlainOutput);
    }
}

fn read_exit_2(stderr: &str, event: &Event, answer: &mut Answer) {
    let can = event.capabilities;
    let said = (!stderr.is_empty()).then(|| stderr.to_owned());
    if event.role.can_stop_a_call() {
        answer.refusal = Some(stderr.into());
        answer.unseen = said.map(|_| Unseen::ReasonOnStderr);
    } else if can.exit_2 && said.is_some() {
        answer.context = said;
    } else if can.exit_2_is_message && said.is_some() {
        answer.message = said;
    } else {
        answer.flaws.push(AnswerFlaw::Exit2Ignored);
    }
}

struct ObjectReader<'a> {
    event: &'a Event,
    object: &'a Value,
    reads_nested: bool,
    answer: &'a mut Answer,
}

impl<'a> ObjectReader<'a> {
    fn read(&mut self) {
        let role = self.event.role;
        if role == Role::GatesTool {
            self.read_permission();
        } else if role == Role::AnswersApproval {
            self.read_approval();
        } else if role == Role::FollowsTool {
            self.read_replacement();
        }
        self.read_block();
        self.read_context();
        if self.object["continue"] == false && self.answer.refusal.is_none() {
            self.flaw(AnswerFlaw::HaltIgnored);
        }
        if filled_text(&self.object["systemMessage"]).is_some() {
            self.answer.unseen = Some(Unseen::SystemMessage);
        }
    }

    fn flaw(&mut self, flaw: AnswerFlaw) {
        self.answer.flaws.push(flaw);
    }

    fn nested(&self, field: &str) -> &'a Value {
        &self.object["hookSpecificOutput"][field]
    }

    /// The field from wherever the client takes it.
    fn field(&self, name: &str) -> &'a Value {
        if self.reads_nested && !self.nested(name).is_null() {
            self.nested(name)
        } else {
            &self.object[name]
        }
    }

    fn read_permission(&mut self) {
        let decision = self.field("permissionDecision");
        let reason = self.field("permissionDecisionReason");
        match decision.as_str() {
            Some("deny") => self.answer.refusal = Some(reason.text().into()),
            Some("ask") => {
                self.answer.asks_user = true;
                self.answer.reason_to_ask = filled_text(reason);
            }
            Some("allow") => self.answer.approves = true,
            Some(_) => self.flaw(AnswerFlaw::UnknownPermissionDecision(decision.clone())),
            None if self.nested("permissionDecision").is_null() => {}
            None => self.flaw(AnswerFlaw::OnlyAtTopLevel("permissionDecision")),
        }

        let updated = self.nested("updatedInput");
        if self.reads_nested && !updated.is_null() {
            self.answer.rewrite = Some(updated.clone());
        } else if let Some(modified) = self.object.get("modifiedArgs") {
            self.answer.rewrite = Some(modified.clone());
        } else if !updated.is_null() || !self.object["updatedInput"].is_null() {
            self.flaw(other_name("updatedInput", "modifiedArgs"));
        }
    }

    fn read_approval(&mut self) {
        match self.object["behavior"].text() {
            "deny" => self.answer.refusal = Some(self.object["message"].text().into()),
            "allow" => self.answer.approves = true,
            _ if self.nested("decision")["behavior"].is_null() => {}
            _ => self.flaw(AnswerFlaw::OnlyAtTopLevel("behavior")),
        }
    }

    fn read_replacement(&mut self) {
        self.answer.replacement = filled_text(&self.object["modifiedResult"]["textResultForLlm"]);
        if self.answer.replacement.is_none() && !self.nested("updatedToolOutput").is_null() {
            self.flaw(other_name("updatedToolOutput", "modifiedResult"));
        }
    }

    fn read_block(&mut self) {
        if self.answer.refusal.is_some() {
            return;
        }
        let can_block = self.event.capabilities.block;
        if self.object["decision"] == "block" && can_block {
            self.answer.refusal = Some(self.object["reason"].text().into());
        } else if self.object["decision"] == "block" {
            self.flaw(AnswerFlaw::BlockIgnored);
        } else if self.nested("decision") == "block" && can_block {
            self.flaw(AnswerFlaw::FieldNested("decision"));
        }
    }

    fn read_context(&mut self) {
        let taken = filled_text(self.field("additionalContext"));
        if taken.is_none() && filled_text(self.nested("additionalContext")).is_none() {
            return;
        }
        if !self.event.capabilities.context {
            self.flaw(AnswerFlaw::ContextIgnored);
        } else if taken.is_none() {
            self.flaw(AnswerFlaw::OnlyAtTopLevel("additionalContext"));
        } else {
            self.answer.context = taken;
        }
    }
}

fn other_name(written: &str, meant: &'static str) -> AnswerFlaw {
    AnswerFlaw::MisspeltField {
        written: written.into(),
        meant,
    }
}
