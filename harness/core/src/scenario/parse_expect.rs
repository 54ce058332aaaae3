//! Checks one `expect` table. An expectation that could never hold, or never fail, is refused.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::checked::Action;
use super::duration::read_duration;
use super::error::{Key, ScenarioError};
use super::file::{Act, Expect, Happening};
use super::parse_world::check_workspace_path;
use super::text::Text;
use crate::format::frozen::NoBuild;
use crate::util::text::suggestion;

/// A path that begins so is in the home, or in the plugin's data folder.
pub const HOME_PREFIX: &str = "~/";
pub const DATA_PREFIX: &str = "$DATA/";

/// What `build` may expect besides a build's name.
pub(super) const EXPECTABLE_OUTCOMES: [&str; 4] = [
    NoBuild::Absent.as_str(),
    NoBuild::Refused.as_str(),
    NoBuild::Crashed.as_str(),
    NoBuild::Mixed.as_str(),
];

pub(super) fn check_expect(
    expect: &Expect,
    action: &Action,
    build_names: &[&str],
    key: &Key<'_>,
) -> Result<(), ScenarioError> {
    let says_nothing = Expect {
        client: expect.client.clone(),
        ..Expect::default()
    };
    if *expect == says_nothing {
        return Err(key.error("this `expect` is empty", "say what must hold, or remove it"));
    }
    check_can_be_judged(expect, action, key)?;
    check_call_outcome(expect, key)?;
    check_lists_are_filled(expect, key)?;
    check_texts(expect, key)?;
    if let Some(written) = &expect.max_time
        && expect.time_limit().is_none()
    {
        let cause = format!("`{written}` is not a duration");
        return Err(key
            .child("max_time")
            .error(cause, "write it like `200ms` or `2s`"));
    }
    for path in expect.paths() {
        check_workspace_path(path, key)?;
    }
    check_builds_are_known(expect, build_names, key)
}

impl Expect {
    /// The value of `max_time`.
    pub fn time_limit(&self) -> Option<Duration> {
        read_duration(self.max_time.as_ref()?).filter(|limit| !limit.is_zero())
    }
}

/// The kind of step on which an expectation can be judged.
#[derive(Clone, Copy)]
enum StepKind {
    Call,
    Prompt,
    Compaction,
    /// A prompt, or a compaction, which also sends a request to the model.
    Request,
    /// Any tool call may start a subagent.
    Subagent,
}

impl StepKind {
    fn includes(self, action: &Action) -> bool {
        let compacts = *action == Action::Do(Act::Compact);
        match self {
            Self::Call | Self::Subagent => action.calls_a_tool(),
            Self::Prompt => action.prompts_the_model(),
            Self::Compaction => compacts,
            Self::Request => action.prompts_the_model() || compacts,
        }
    }

    fn remedy(self) -> &'static str {
        match self {
            Self::Call => "it needs a step that calls a tool; for a prompt, use `blocked`",
            Self::Prompt | Self::Request => {
                "it needs a step that can reach the model: a prompt or a tool call"
            }
            Self::Compaction => "it needs `do = \"compact\"`",
            Self::Subagent => "it needs a `subagent` step",
        }
    }
}

fn check_can_be_judged(
    expect: &Expect,
    action: &Action,
    key: &Key<'_>,
) -> Result<(), ScenarioError> {
    use StepKind::{Call, Compaction, Prompt, Request, Subagent};

    let keys = [
        ("denied", expect.denied.is_some(), Call),
        ("allowed", expect.allowed.is_some(), Call),
        ("asked", expect.asked.is_some(), Call),
        ("approved_by", expect.approved_by.is_some(), Call),
        ("rewritten", expect.rewritten.is_some(), Call),
        ("blocked", expect.blocked.is_some(), Prompt),
        ("continued", expect.continued.is_some(), Prompt),
        ("compacted", expect.compacted.is_some(), Compaction),
        ("model_sees", expect.model_sees.is_some(), Request),
        (
            "model_never_sees",
            expect.model_never_sees.is_some(),
            Request,
        ),
        ("subagent_sees", expect.subagent_sees.is_some(), Subagent),
    ];
    for (name, is_given, kind) in keys {
        if is_given && !kind.includes(action) {
            let cause = format!("`{name}` cannot be judged on this step");
            return Err(key.child(name).error(cause, kind.remedy()));
        }
    }
    Ok(())
}

/// `allowed` and `denied` must name one outcome of the call between them.
fn check_call_outcome(expect: &Expect, key: &Key<'_>) -> Result<(), ScenarioError> {
    if expect.allowed == Some(false) {
        let cause = "`allowed = false` does not say what must happen";
        return Err(key.child("allowed").error(cause, "use `denied` or `asked`"));
    }
    if expect.denied == Some(Happening::Happened(false)) {
        let cause = "`denied = false` does not say what must happen";
        return Err(key.child("denied").error(cause, "use `allowed = true`"));
    }
    if expect.denied.is_some() && expect.allowed.is_some() {
        let cause = "a call cannot be both denied and allowed";
        return Err(key.child("allowed").error(cause, "keep one of them"));
    }
    if expect.denied.is_some() && expect.approved_by.is_some() {
        let cause = "a call cannot be both denied and approved";
        return Err(key.child("approved_by").error(cause, "keep one of them"));
    }
    Ok(())
}

fn check_lists_are_filled(expect: &Expect, key: &Key<'_>) -> Result<(), ScenarioError> {
    let lists = [
        ("ran", expect.ran.as_deref()),
        ("not_ran", expect.not_ran.as_deref()),
        ("file", expect.file.as_deref()),
        ("no_file", expect.no_file.as_deref()),
        ("build", expect.build.as_deref()),
    ];
    for (name, list) in lists {
        if list.is_some_and(|list| list.is_empty() || list.iter().any(|it| is_blank(it))) {
            return Err(proves_nothing(key, name));
        }
    }
    if expect
        .file_contains
        .as_ref()
        .is_some_and(BTreeMap::is_empty)
    {
        return Err(proves_nothing(key, "file_contains"));
    }
    Ok(())
}

fn check_texts(expect: &Expect, key: &Key<'_>) -> Result<(), ScenarioError> {
    let mut lists = vec![
        ("denied", given_texts(&expect.denied)),
        ("rewritten", given_texts(&expect.rewritten)),
        ("blocked", given_texts(&expect.blocked)),
        ("continued", given_texts(&expect.continued)),
        ("model_sees", expect.model_sees.as_deref()),
        ("model_never_sees", expect.model_never_sees.as_deref()),
        ("subagent_sees", expect.subagent_sees.as_deref()),
        ("user_sees", expect.user_sees.as_deref()),
    ];
    for texts in expect.file_contains.iter().flat_map(BTreeMap::values) {
        lists.push(("file_contains", Some(texts)));
    }
    for (name, texts) in lists {
        let Some(texts) = texts else { continue };
        let mut plain = texts.iter().filter_map(Text::as_plain);
        if texts.is_empty() || plain.any(|text| is_blank(text)) {
            return Err(proves_nothing(key, name));
        }
        for (place, text) in texts.iter().enumerate() {
            text.check_pattern(&key.child(name).child(place))?;
        }
    }
    Ok(())
}

/// The texts of a key that was given texts, and not `true` or `false`.
fn given_texts(happening: &Option<Happening>) -> Option<&[Text]> {
    match happening {
        Some(Happening::With(texts)) => Some(texts),
        Some(Happening::Happened(_)) | None => None,
    }
}

fn is_blank(text: &str) -> bool {
    text.trim().is_empty()
}

fn proves_nothing(expect: &Key<'_>, name: &str) -> ScenarioError {
    let cause = format!("`{name}` is empty, so it would prove nothing");
    expect.child(name).error(cause, "give it a text")
}

fn check_builds_are_known(
    expect: &Expect,
    build_names: &[&str],
    key: &Key<'_>,
) -> Result<(), ScenarioError> {
    for name in expect.build.iter().flatten() {
        let name = name.as_str();
        if build_names.contains(&name) || EXPECTABLE_OUTCOMES.contains(&name) {
            continue;
        }
        let mut known = BTreeSet::from(EXPECTABLE_OUTCOMES);
        known.extend(build_names);
        let cause = format!("no build is named `{name}`");
        let remedy = suggestion(name, &Vec::from_iter(known));
        return Err(key.child("build").error(cause, remedy));
    }
    Ok(())
}
