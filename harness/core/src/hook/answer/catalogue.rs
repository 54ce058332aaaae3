//! The forms in which hooks commonly answer, each spelt out. Nothing here says what a form does:
//! that differs by client and event, and `conformance` measures it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::types::EXIT_REFUSE;
use crate::hook::event::Role;

/// A form of answer. A nested field stands in `hookSpecificOutput`, beside `hookEventName`.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum StockAnswer {
    Silence,
    Plain,
    Context,
    TopLevelContext,
    BothContexts,
    #[serde(rename = "exit-2")]
    Exit2,
    #[serde(rename = "silent-exit-2")]
    SilentExit2,
    #[serde(rename = "exit-1")]
    Exit1,
    Block,
    Halt,
    SystemMessage,
    Deny,
    Ask,
    Allow,
    TopLevelDeny,
    TopLevelAsk,
    TopLevelAllow,
    BothDenials,
    UpdatedInput,
    AllowUpdatedInput,
    BehaviorDeny,
    BehaviorAllow,
    TopLevelBehaviorDeny,
    TopLevelBehaviorAllow,
}

/// All that a hook gives, to answer in one form.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SpeltAnswer {
    pub exit: i32,
    pub stdout: String,
    pub stderr: String,
}

impl StockAnswer {
    const ON_ANY_EVENT: [Self; 11] = [
        Self::Silence,
        Self::Plain,
        Self::Context,
        Self::TopLevelContext,
        Self::BothContexts,
        Self::Exit2,
        Self::SilentExit2,
        Self::Exit1,
        Self::Block,
        Self::Halt,
        Self::SystemMessage,
    ];
    const ON_A_TOOL_GATE: [Self; 9] = [
        Self::Deny,
        Self::Ask,
        Self::Allow,
        Self::TopLevelDeny,
        Self::TopLevelAsk,
        Self::TopLevelAllow,
        Self::BothDenials,
        Self::UpdatedInput,
        Self::AllowUpdatedInput,
    ];
    const ON_AN_APPROVAL: [Self; 4] = [
        Self::BehaviorDeny,
        Self::BehaviorAllow,
        Self::TopLevelBehaviorDeny,
        Self::TopLevelBehaviorAllow,
    ];

    pub fn all() -> Vec<Self> {
        [
            &Self::ON_ANY_EVENT[..],
            &Self::ON_A_TOOL_GATE,
            &Self::ON_AN_APPROVAL,
        ]
        .concat()
    }

    /// The forms that make sense on an event with this role, silence first.
    pub fn for_role(role: Role) -> Vec<Self> {
        let mut answers = Self::ON_ANY_EVENT.to_vec();
        if role == Role::GatesTool {
            answers.extend(Self::ON_A_TOOL_GATE);
        }
        if role == Role::AnswersApproval {
            answers.extend(Self::ON_AN_APPROVAL);
        }
        answers
    }

    /// As it is stored and shown.
    pub fn name(self) -> String {
        json!(self).as_str().unwrap_or_default().into()
    }

    /// `text` is its context, reason or message, and `new_input` what it gives a call instead.
    pub fn spelt(self, event: &str, text: &str, new_input: &Value) -> SpeltAnswer {
        let context = json!({ "additionalContext": text });
        let allow = json!({ "permissionDecision": "allow" });
        let deny = json!({ "permissionDecision": "deny", "permissionDecisionReason": text });
        let ask = json!({ "permissionDecision": "ask", "permissionDecisionReason": text });
        let approval = json!({ "behavior": "allow" });
        let refusal = json!({ "behavior": "deny", "message": text });
        match self {
            Self::Silence => SpeltAnswer::default(),
            Self::Plain => printed(text),
            Self::Context => printed(nested(event, context)),
            Self::TopLevelContext => printed(context),
            Self::BothContexts => printed(at_both_levels(event, context)),
            Self::Exit2 => failed(EXIT_REFUSE, text),
            Self::SilentExit2 => failed(EXIT_REFUSE, ""),
            Self::Exit1 => failed(1, text),
            Self::Block => printed(json!({ "decision": "block", "reason": text })),
            Self::Halt => printed(json!({ "continue": false, "stopReason": text })),
            Self::SystemMessage => printed(json!({ "systemMessage": text })),
            Self::Deny => printed(nested(event, deny)),
            Self::Ask => printed(nested(event, ask)),
            Self::Allow => printed(nested(event, allow)),
            Self::TopLevelDeny => printed(deny),
            Self::TopLevelAsk => printed(ask),
            Self::TopLevelAllow => printed(allow),
            Self::BothDenials => printed(at_both_levels(event, deny)),
            Self::UpdatedInput => printed(nested(event, json!({ "updatedInput": new_input }))),
            Self::AllowUpdatedInput => {
                let fields = json!({ "permissionDecision": "allow", "updatedInput": new_input });
                printed(nested(event, fields))
            }
            Self::BehaviorDeny => printed(nested(event, json!({ "decision": refusal }))),
            Self::BehaviorAllow => printed(nested(event, json!({ "decision": approval }))),
            Self::TopLevelBehaviorDeny => printed(refusal),
            Self::TopLevelBehaviorAllow => printed(approval),
        }
    }
}

fn nested(event: &str, mut fields: Value) -> Value {
    fields["hookEventName"] = json!(event);
    json!({ "hookSpecificOutput": fields })
}

fn at_both_levels(event: &str, fields: Value) -> Value {
    let mut object = nested(event, fields.clone());
    for (name, value) in fields.as_object().into_iter().flatten() {
        object[name] = value.clone();
    }
    object
}

fn printed(stdout: impl ToString) -> SpeltAnswer {
    SpeltAnswer {
        stdout: stdout.to_string(),
        ..SpeltAnswer::default()
    }
}

fn failed(exit: i32, stderr: &str) -> SpeltAnswer {
    SpeltAnswer {
        exit,
        stdout: String::new(),
        stderr: stderr.into(),
    }
}
