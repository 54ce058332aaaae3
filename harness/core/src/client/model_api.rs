//! The API that a client expects of a model, as far as the stand-in and the gate need it.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::Value;

use super::op::Call;
use crate::format::journal::RequestClass;
use crate::scenario::file::Judge;

pub trait ModelApi: Sync {
    /// What an HTTP request is for, or `None` if it is no model request.
    fn route(&self, target: &str, headers: &BTreeMap<String, String>, body: &str) -> Option<Route>;

    /// The field of a request's body that lists the messages.
    fn messages_field(&self) -> &'static str;

    /// The media type of its responses.
    fn content_type(&self) -> &'static str {
        "text/event-stream"
    }

    /// The response to a request with this body. `serial` makes its ids new.
    fn respond(&self, say: Say<'_>, serial: usize, body: &str) -> String;

    /// The texts that a message shows the model, the stand-in's own words aside.
    fn message_texts<'a>(&self, message: &'a Value) -> Vec<&'a str>;

    /// The texts in another field that come from a plugin, such as a subagent's definition.
    fn field_texts<'a>(&self, class: RequestClass, field: &str, value: &'a Value) -> Vec<&'a str>;

    /// Undoes any escaping that the client applies to a hook's text, which a model reads through.
    fn unescape<'a>(&self, text: &'a str) -> Cow<'a, str> {
        text.into()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Route {
    pub class: RequestClass,
    /// Requests with the same value continue one conversation.
    pub conversation: String,
}

/// What the stand-in model says.
#[derive(Clone, Copy)]
pub enum Say<'a> {
    Call(&'a Call),
    /// Its last words in a turn.
    Done(&'a str),
    /// The answer to a compaction.
    Summary,
    /// The answer to a hook that asks a model.
    Judgement(&'a Judge),
}
