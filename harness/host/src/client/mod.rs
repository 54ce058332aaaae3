//! The seam between the harness and a vendor's client. Nothing outside a client's folder branches on its name.
//!
//! Everything here is pure: the guest supplies the I/O, and the gate runs the same code over a journal.

pub mod answer;
mod claude_code;
mod codex;
pub mod facts;

use std::collections::BTreeMap;

use serde_json::Value;

use self::answer::{Flaw, Powers};
use self::facts::{Course, Reading};
use crate::brief::Brief;
use crate::gate::controls::Forger;
use crate::journal::Class;
use crate::pin::Source;
use crate::plan::{Call, Op, Phase, Turn};
use crate::rules::{Findings, Rule};
use crate::scenario::file::Judge;
use crate::scenario::{Action, PreparedStep, Step};
use crate::subject::declared::{Declaration, Declared};
use crate::subject::find::Conventions;
use crate::subject::{Build, Kind};

/// The first is the default.
pub static ALL: [&dyn Client; 2] = [&claude_code::ClaudeCode, &codex::Codex];

pub fn named(name: &str) -> Option<&'static dyn Client> {
    ALL.into_iter().find(|client| client.name() == name)
}

pub fn names() -> Vec<&'static str> {
    ALL.iter().map(|client| client.name()).collect()
}

/// Where any client looks for things, since one plugin may serve several.
pub fn conventions() -> Conventions {
    let mut all = Conventions::default();
    for conventions in ALL.map(|client| client.conventions()) {
        all.manifests.extend(conventions.manifests);
        all.marketplaces.extend(conventions.marketplaces);
        all.project_files.extend(conventions.project_files);
        all.private_files.extend(conventions.private_files);
    }
    all
}

/// The general rules, then each client's own.
pub fn all_rules() -> impl Iterator<Item = &'static Rule> {
    crate::rules::RULES
        .iter()
        .chain(ALL.iter().flat_map(|client| client.rules()))
        .copied()
}

pub trait Client: Sync {
    fn source(&self) -> &'static Source;
    fn name(&self) -> &'static str {
        self.source().client
    }
    fn default_version(&self) -> &'static str;
    fn oldest_version(&self) -> &'static str;
    fn rules(&self) -> &'static [&'static Rule] {
        &[]
    }

    fn conventions(&self) -> Conventions;
    /// The manifest that this client reads, or null.
    fn manifest(&self, build: &Build) -> Value;
    fn declared(&self, build: &Build, kind: Kind) -> Declared;
    /// The events of the default version. They catch a typo in a scenario; a plugin is judged by the client's own list.
    fn events(&self) -> &'static [&'static str];
    /// The names by which a matcher can select the tool that this action calls.
    fn tool_names(&self, action: &Action) -> Vec<String>;
    /// Harmless steps that call the client's own tools, in order of preference.
    fn harmless_calls(&self) -> Vec<PreparedStep> {
        Vec::new()
    }
    /// A prompt that fires this event, where that takes a file of the client's in the workspace.
    fn harmless_prompt(&self, _event: &str) -> Option<PreparedStep> {
        None
    }
    /// What an event's matcher is compared with, where that is a fixed set other than tool names.
    fn matcher_values(&self, event: &str) -> &'static [&'static str];

    fn environment(&self, brief: &Brief<'_>) -> Vec<(&'static str, String)>;
    /// Read-only files for the image: path and text.
    fn image_files(&self) -> Vec<(String, String)> {
        Vec::new()
    }
    /// Patterns for the folders from which the plugin's hooks may run.
    fn plugin_roots(&self, brief: &Brief<'_>) -> Vec<String>;
    /// Whether the client itself writes this file, given relative to the home.
    fn owns_file(&self, path: &str) -> bool;
    /// The settings file, relative to the home, and its keys that the client or the harness writes.
    fn settings(&self) -> (&'static str, &'static [&'static str]);
    /// Hosts that the client may try by itself.
    fn own_hosts(&self) -> &'static [&'static str];
    /// JSON Schemas inside the client's executable, by title.
    fn schemas_in(&self, _executable: &mut dyn std::io::Read) -> BTreeMap<String, String> {
        BTreeMap::new()
    }

    fn planner<'a>(&self, brief: &'a Brief<'a>) -> Box<dyn Planner + 'a>;
    fn wire(&self, brief: &Brief<'_>, process: &str) -> Box<dyn Wire>;
    fn model(&self) -> &'static dyn Model;

    /// Frames to facts, with a finding wherever the frames are at odds with the protocol.
    fn read(&self, brief: &Brief<'_>, course: &Course<'_>, findings: &mut Findings) -> Reading;
    /// Whether a hook on this event must show in the frames.
    fn announces(&self, event: &str, is_async: bool) -> bool;
    fn powers(&self, event: &str) -> Powers;
    /// Why this client cannot run a declaration as it was meant.
    fn objection(&self, _hook: &Declaration) -> Option<Flaw> {
        None
    }
    /// What only this client holds against an answer.
    fn flaws(&self, event: &str, output: &Value, schemas: &BTreeMap<String, String>) -> Vec<Flaw>;
    /// What this version cannot witness.
    fn blind_spots(&self, version: &semver::Version) -> Vec<String>;
    /// How to corrupt its frames, for the negative controls.
    fn forger(&self) -> &'static dyn Forger;
}

/// Steps to ops. It is called in the scenario's order, and may remember what came before.
pub trait Planner {
    /// Writes the client's settings.
    fn configure(&mut self) -> Vec<Op>;
    /// Installs the plugins, as far as that can be done before a process runs.
    fn install(&mut self) -> Vec<Op>;
    /// Why the client would not load the subject in this run, through no fault of the subject's.
    fn unmet(&self) -> Option<String> {
        None
    }
    fn start(&mut self, process: String) -> Vec<Op>;
    /// Under the `cd` variation: how a new session gets to the subfolder, unless it starts there.
    fn moves(&mut self) -> Option<Phase> {
        None
    }
    /// Any step but a restart, or the reason why this client cannot take it.
    fn take(&mut self, step: &Step) -> Result<Vec<Op>, String>;
}

/// One process's protocol, without I/O.
pub trait Wire {
    fn control(&mut self, name: &str, params: &Value) -> Value;
    fn prompt(&mut self, turn: &Turn) -> Value;
    fn hear(&mut self, frame: &Value);
    /// Returns whether the line belongs in the journal.
    fn hear_log(&mut self, line: &str) -> bool;
    /// Whether all that was sent has been answered, and every hook that the client waits for has ended.
    fn settled(&self) -> bool;
    /// The oldest question of the client's that is still open.
    fn question(&self) -> Option<Question>;
    fn answered(&mut self);
    /// The session's transcript, and a text that is in it once the current prompt is.
    fn transcript(&self) -> Option<(String, String)>;
}

pub struct Question {
    pub answer: Value,
    /// Why the answer should wait, if it should, and for how long at most.
    pub premature: Option<(&'static str, std::time::Duration)>,
}

/// The client's model API, as far as a stand-in needs it.
pub trait Model: Sync {
    /// The class and conversation of a model request; `None` for any other request.
    fn route(
        &self,
        target: &str,
        headers: &BTreeMap<String, String>,
        body: &str,
    ) -> Option<(Class, String)>;
    /// The field of a request's body that lists the messages.
    fn messages_field(&self) -> &'static str;
    /// The response's body, as server-sent events.
    fn respond(&self, say: Say<'_>, serial: usize, body: &str) -> String;
    /// The texts that a message shows the model, the stand-in's own words aside.
    fn texts<'a>(&self, message: &'a Value) -> Vec<&'a str>;
    /// The texts of another field that come from a plugin, such as a subagent's definition.
    fn field_texts<'a>(&self, class: Class, field: &str, value: &'a Value) -> Vec<&'a str>;
}

#[derive(Clone, Copy)]
pub enum Say<'a> {
    Call(&'a Call),
    Done,
    Summary,
    Judgement(&'a Judge),
}
