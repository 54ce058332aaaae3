//! The client's list of its hooks. It says what is loaded and trusted, and it names the hook behind
//! each run.

use serde_json::Value;

use crate::client::{Cited, FrameBreach, FrameFacts, ListedHook, Loaded, RunSpec};
use crate::clients::codex::paths::plugin_id;
use crate::format::journal::RowIndex;
use crate::format::layout::MARKET_NAME;
use crate::hook::marker::{self, BLOCKER};
use crate::util::json::Lenient;

/// The fields that a listed hook shares with its runs, and that together tell it from others.
const IDENTIFYING_FIELDS: [&str; 4] = ["sourcePath", "displayOrder", "eventName", "source"];

/// One reply to `hooks/list`.
pub struct Listing<'a> {
    spec: &'a RunSpec<'a>,
    pub row: RowIndex,
    hooks: &'a [Value],
}

impl<'a> Listing<'a> {
    /// Stands in until a process has listed its hooks.
    pub fn empty(spec: &'a RunSpec<'a>) -> Self {
        Self {
            spec,
            row: 0,
            hooks: &[],
        }
    }

    pub fn read(
        spec: &'a RunSpec<'a>,
        row: RowIndex,
        data: &'a Value,
        facts: &mut FrameFacts,
    ) -> Self {
        let listing = Self {
            spec,
            row,
            hooks: data["hooks"].items(),
        };

        let mut listed = Vec::new();
        for hook in listing
            .hooks
            .iter()
            .filter(|hook| listing.is_subjects(hook))
        {
            listed.push(ListedHook {
                event: event_of(hook),
                command: hook["command"].text().into(),
            });
        }
        facts.listings.push(Cited::new(row, listed));

        for error in load_errors(data) {
            facts.load_errors.push(Cited::new(row, error.into()));
        }
        if spec.is_synthetic && !listing.hooks.iter().all(|hook| listing.was_given(hook)) {
            facts.rejections.add(FrameBreach::ListsUnknownHook, [row]);
        }
        listing
    }

    /// The listed hook that this is a run of.
    pub fn hook_behind(&self, run: &Value) -> Option<&'a Value> {
        self.hooks.iter().find(|hook| is_same_hook(hook, run))
    }

    /// The subject counts as loaded if the client would try to run one of its hooks.
    pub fn loaded(&self) -> Cited<Loaded> {
        for hook in self.hooks {
            let is_active = hook["enabled"] == true && hook["trustStatus"] != "untrusted";
            if is_active && self.is_subjects(hook) {
                let version = self.version_of(hook);
                return Cited::new(self.row, Loaded::Present { version });
            }
        }
        Cited::new(self.row, Loaded::Absent)
    }

    fn is_subjects(&self, hook: &Value) -> bool {
        if self.spec.is_project() {
            hook["source"] == "project"
        } else {
            hook["pluginId"] == plugin_id(&self.spec.subject.name)
        }
    }

    /// Whether a listed hook is the blocker, or one that the subject declares in the version that
    /// it comes from.
    fn was_given(&self, hook: &Value) -> bool {
        if !self.is_subjects(hook) {
            return hook["command"] == marker::command(BLOCKER);
        }
        let event = event_of(hook);
        let version = self.version_of(hook);
        self.spec.subject_hooks().any(|declared| {
            let build = &self.spec.inputs.builds[declared.folder];
            declared.event == event
                && hook["command"] == declared.command
                && self.spec.declared_version(build) == version
        })
    }

    /// The cache folder in a hook's path is named after the declared version.
    fn version_of(&self, hook: &Value) -> Option<String> {
        let cache = format!("/{MARKET_NAME}/{}/", self.spec.subject.name);
        let (_, inside) = hook["sourcePath"].text().split_once(&cache)?;
        inside.split('/').next().map(String::from)
    }
}

/// Each may be a listed hook or a run.
pub fn is_same_hook(one: &Value, other: &Value) -> bool {
    IDENTIFYING_FIELDS
        .iter()
        .all(|field| one[field] == other[field])
}

/// The event of a listed hook or a run. Frames begin its name in lower case.
pub fn event_of(hook: &Value) -> String {
    let mut letters = hook["eventName"].text().chars();
    match letters.next() {
        Some(first) => first.to_uppercase().chain(letters).collect(),
        None => String::new(),
    }
}

fn load_errors(data: &Value) -> Vec<&str> {
    let mut errors = Vec::new();
    for error in data["errors"].items() {
        errors.push(error["message"].text());
    }
    for warning in data["warnings"].items() {
        if warning.text().starts_with("failed to") {
            errors.push(warning.text());
        }
    }
    errors
}
