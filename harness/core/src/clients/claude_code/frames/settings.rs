//! Holds the settings that the client reports to those that the journal shows were written.

use serde_json::Value;

use crate::client::{Cited, FrameBreach, FrameFacts, RunSpec, Timeline};
use crate::clients::claude_code::paths::{subject_id, user_settings};
use crate::format::journal::{Entry, RowIndex};
use crate::util::json::{self, Lenient};

/// The user's settings file in the course of a run.
pub struct WrittenSettings<'a> {
    spec: &'a RunSpec<'a>,
    /// Its text at each row that shows it.
    texts: Vec<Cited<&'a str>>,
}

impl<'a> WrittenSettings<'a> {
    pub fn new(spec: &'a RunSpec<'a>, timeline: &Timeline<'a>) -> Self {
        let file = user_settings(&spec.places);
        let mut texts = Vec::new();
        for (row, entry) in timeline.entries() {
            if let Some(text) = text_of_file(entry, &file) {
                texts.push(Cited::new(row, text));
            }
        }
        Self { spec, texts }
    }

    /// Checks a reply to `get_settings`, from a process that has these settings at its flag layer.
    pub fn check_reply(&self, row: RowIndex, reply: &Value, flags: &Value, facts: &mut FrameFacts) {
        let earlier = self.texts.partition_point(|text| text.row < row);
        let Some(latest) = self.texts[..earlier].last() else {
            return;
        };
        let given = Layers {
            user: &json::parse(latest.fact),
            flags,
        };
        // A user's hook may edit the settings, so then only the subject's own switch is compared.
        let agrees = given.agree_on_plugin(reply, &subject_id(self.spec))
            && (!self.spec.is_synthetic || given.agree_on_everything(reply));
        if !agrees {
            facts
                .rejections
                .add(FrameBreach::OtherSettings, [latest.row, row]);
        }
    }
}

/// The settings that the client was given. The flags override the user's.
struct Layers<'a> {
    user: &'a Value,
    flags: &'a Value,
}

impl Layers<'_> {
    fn agree_on_plugin(&self, reply: &Value, id: &str) -> bool {
        let by_user = switch_of(self.user, id);
        let by_flag = switch_of(self.flags, id);
        let effective = if by_flag.is_null() { by_user } else { by_flag };
        switch_of(reported_layer(reply, "userSettings"), id) == by_user
            && switch_of(&reply["effective"], id) == effective
    }

    fn agree_on_everything(&self, reply: &Value) -> bool {
        let layers = if self.flags.is_null() { 1 } else { 2 };
        reported_layer(reply, "userSettings") == self.user
            && reported_layer(reply, "flagSettings") == self.flags
            && reply["sources"].items().len() == layers
            && reply["effective"] == self.merged()
    }

    fn merged(&self) -> Value {
        let mut merged = self.user.clone();
        if let Some(Value::Object(switches)) = merged.get_mut("enabledPlugins") {
            for (id, switch) in self.flags["enabledPlugins"].fields() {
                switches.insert(id.clone(), switch.clone());
            }
        }
        merged
    }
}

/// Whether these settings enable the plugin, or null if they do not say.
fn switch_of<'a>(settings: &'a Value, id: &str) -> &'a Value {
    &settings["enabledPlugins"][id]
}

fn reported_layer<'a>(reply: &'a Value, name: &str) -> &'a Value {
    let layers = reply["sources"].items();
    match layers.iter().find(|layer| layer["source"] == name) {
        Some(layer) => &layer["settings"],
        None => &Value::Null,
    }
}

fn text_of_file<'a>(entry: &'a Entry, file: &str) -> Option<&'a str> {
    if let Entry::Write { path, text } = entry
        && path == file
    {
        return Some(text);
    }
    let Entry::Look { found } = entry else {
        return None;
    };
    found.get(file)?.get(file).map(String::as_str)
}
