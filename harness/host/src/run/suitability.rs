//! What can be said against a scenario once its subject and its client are known, before any
//! sandbox starts: that it is bad input, or that this client cannot run it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use tenterhook_core::client::{Client, Inability, Op, Profile, RunSpec};
use tenterhook_core::clients;
use tenterhook_core::format::inputs::Purpose;
use tenterhook_core::hook::{Declaration, Role, Trigger, matcher};
use tenterhook_core::plan::{self, Unsupported};
use tenterhook_core::scenario::{
    Act, Action, DATA_PREFIX, Expect, HOME_PREFIX, Key, ScenarioError, Step, Via,
};
use tenterhook_core::util::text::suggestion;

use super::{plugin_options, runtimes};

/// Refuses bad input, whatever the client can do. `text` is the scenario as the user wrote it.
pub fn check(spec: &RunSpec<'_>, text: &str) -> Result<(), ScenarioError> {
    let root = Key::root(text);
    check_world(spec, &root)?;
    check_plugins(spec, &root)?;
    for step in &spec.scenario.steps {
        let at = root.child("step").child(step.index);
        check_names(spec, step, &at)?;
        check_paths(spec, step, &at)?;
        if spec.is_project() {
            check_fits_a_project(step, &at)?;
        }
    }
    for step in spec.steps() {
        check_build_can_be_seen(spec, step, &root.child("step").child(step.index))?;
    }
    let expects_nothing = spec
        .scenario
        .steps
        .iter()
        .all(|step| step.written.expect.is_empty());
    for (index, table) in spec.scenario.file.guard.iter().enumerate() {
        client_meant(
            table.client.as_deref(),
            spec.client,
            &root.child("guard").child(index),
        )?;
    }
    if is_for_run(spec) && expects_nothing && spec.scenario.file.guard.is_empty() {
        return Err(root.child("step").child(0).error(
            "the scenario has no expectation, so it could not fail",
            "add one, such as `expect = { allowed = true }`; `tenterhook try` looks without \
             judging",
        ));
    }
    Ok(())
}

/// Why this client cannot run the scenario, if it cannot.
pub fn unsupported(client: &dyn Client, spec: &RunSpec<'_>) -> Option<Unsupported> {
    if let Some(inability) = client.planner(spec).unmet_need() {
        return Some(Unsupported { step: 0, inability });
    }
    for step in spec.steps() {
        let mut events = spec.expectations(step).flat_map(Expect::events);
        if let Some(event) = events.find(|event| spec.client.events.is_foreign(event)) {
            return Some(Unsupported {
                step: step.index,
                inability: Inability::NoSuchEvent(event.clone()),
            });
        }
    }
    let expects_nothing = !spec.expects(|_| true) && spec.inputs.guard_rows.is_empty();
    if is_for_run(spec) && expects_nothing {
        return Some(Unsupported {
            step: 0,
            inability: Inability::NothingExpected,
        });
    }
    plan::derive(client, spec).err()
}

/// The scenarios of `check` and `try` need no expectation.
fn is_for_run(spec: &RunSpec<'_>) -> bool {
    spec.inputs.purpose == Purpose::Run {}
}

/// Checks the keys that `[project]` may hold too. `root` is the table in which they stand.
pub fn check_world(spec: &RunSpec<'_>, root: &Key<'_>) -> Result<(), ScenarioError> {
    let fixed = spec.fixed_environment();
    if let Some(name) = spec
        .scenario
        .file
        .env
        .keys()
        .find(|name| fixed.contains_key(*name))
    {
        return Err(root
            .child("env")
            .child(name)
            .error(format!("`{name}` is set by the harness"), "remove it"));
    }
    for (runtime, version) in &spec.scenario.runtimes {
        if let Err(error) = runtimes::pinned_version(*runtime, version) {
            let key = root.child("runtimes").child(runtime);
            return Err(key.error(error.to_string(), error.remedy()));
        }
    }
    let declared = plugin_options::declared(&spec.inputs.builds);
    plugin_options::check(
        &spec.scenario.file.options,
        &declared,
        &root.child("options"),
    )?;
    check_home(spec, &root.child("home"))
}

/// No file of `home` may stand where the plan writes another, or one of the two would be lost.
fn check_home(spec: &RunSpec<'_>, key: &Key<'_>) -> Result<(), ScenarioError> {
    let files = &spec.scenario.file.home;
    if files.is_empty() {
        return Ok(());
    }
    let mut written = files_written(spec);
    // In this order a path comes just before those within it.
    written.sort();
    let clash = written
        .windows(2)
        .find(|pair| pair[1].starts_with(&pair[0]));
    let home = Path::new(&spec.places.home);
    let at_fault = clash.and_then(|pair| files.keys().find(|path| pair.contains(&home.join(path))));
    let Some(path) = at_fault else {
        return Ok(());
    };
    Err(key.child(path).error(
        format!(
            "`{path}` is in the way of another file in the home: one of these, or the settings \
             that the harness writes for {}",
            spec.client.name
        ),
        "remove it; a client's settings can go in `files`, as those of the project",
    ))
}

fn files_written(spec: &RunSpec<'_>) -> Vec<PathBuf> {
    let client = clients::named(spec.client.name);
    let plan = client.and_then(|client| plan::derive(client, spec).ok());
    let mut paths = Vec::new();
    for op in plan.into_iter().flatten().flat_map(|phase| phase.ops) {
        if let Op::Write { path, .. } = op
            && path.starts_with(&spec.places.home)
        {
            paths.push(path.into());
        }
    }
    paths
}

fn check_plugins(spec: &RunSpec<'_>, root: &Key<'_>) -> Result<(), ScenarioError> {
    if spec.is_project() && !spec.is_inline() {
        return Err(root
            .child("install")
            .error("a project's hooks are not installed", "remove `install`"));
    }
    let mut names = BTreeSet::from([&spec.subject.name]);
    if let Some(twin) = spec
        .alongside
        .iter()
        .find(|plugin| !names.insert(&plugin.name))
    {
        let cause = format!("two plugins are named `{}`", twin.name);
        return Err(root
            .child("alongside")
            .error(cause, "list each plugin once"));
    }
    Ok(())
}

/// The clients and events that a step names must exist, even if it is for another client.
fn check_names(spec: &RunSpec<'_>, step: &Step, at: &Key<'_>) -> Result<(), ScenarioError> {
    let steps_client = client_meant(step.written.client.as_deref(), spec.client, at)?;
    if let Action::Fire(occasion) = &step.action {
        let known = known_events(spec, steps_client);
        if !known.contains(&occasion.event.as_str()) {
            let cause = format!("unknown event `{}`", occasion.event);
            let remedy = suggestion(&occasion.event, &known);
            return Err(at.child("fire").error(cause, remedy));
        }
    }
    for (index, expect) in step.written.expect.iter().enumerate() {
        let client = client_meant(expect.client.as_deref(), steps_client, at)?;
        let known = known_events(spec, client);
        if let Some(event) = expect
            .events()
            .find(|event| !known.contains(&event.as_str()))
        {
            let is_in_ran = expect.ran.as_ref().is_some_and(|ran| ran.contains(event));
            let key = if is_in_ran { "ran" } else { "not_ran" };
            let at = at.child("expect").child(index).child(key);
            return Err(at.error(
                format!("unknown event `{event}`"),
                suggestion(event, &known),
            ));
        }
    }
    Ok(())
}

/// The client that a `client` key names, or `otherwise` if there is no such key.
fn client_meant(
    name: Option<&str>,
    otherwise: &'static Profile,
    step: &Key<'_>,
) -> Result<&'static Profile, ScenarioError> {
    let Some(name) = name else {
        return Ok(otherwise);
    };
    match clients::named(name) {
        Some(client) => Ok(client.profile()),
        None => Err(step.child("client").error(
            format!("unknown client `{name}`"),
            suggestion(name, &clients::names()),
        )),
    }
}

/// A declared event counts too, since a newer version of the client may have it.
fn known_events<'a>(spec: &'a RunSpec<'_>, client: &Profile) -> Vec<&'a str> {
    let mut events: BTreeSet<&str> = client.events.names().collect();
    events.extend(client.events.foreign);
    events.extend(spec.all_hooks().map(|hook| hook.event.as_str()));
    events.into_iter().collect()
}

/// A path is looked for as it is written. So `no_file` would hold for any path that means something
/// else to its author. The parser takes these, since stored receipts hold them.
fn check_paths(spec: &RunSpec<'_>, step: &Step, at: &Key<'_>) -> Result<(), ScenarioError> {
    for (index, expect) in step.written.expect.iter().enumerate() {
        let at = at.child("expect").child(index);
        if let Some(path) = expect.paths().find(|path| starts_elsewhere(path)) {
            return Err(at.error(
                format!("`{path}` is not a path in the workspace"),
                "give a path relative to the workspace, or begin it with `~/` or `$DATA/`; if that \
                 is the file's real name, put `./` before it",
            ));
        }
        if spec.is_project() && expect.paths().any(|path| path.starts_with(DATA_PREFIX)) {
            let cause = "`$DATA` is a plugin's folder, and this is a project";
            return Err(at.error(cause, "give a path in the workspace or the home"));
        }
        let mut absent = expect.no_file.iter().flatten();
        if let Some(path) = absent.find(|path| path.contains("**")) {
            return Err(at.child("no_file").error(
                format!("`**` does not search the folders below, so `{path}` would miss files"),
                "`*` stands for part of one name: list each depth, as in [\"*.log\", \"*/*.log\"]",
            ));
        }
    }
    Ok(())
}

/// Whether a shell would take the path's start for a home or a variable that tenterhook lacks.
fn starts_elsewhere(path: &str) -> bool {
    if path.starts_with(HOME_PREFIX) || path.starts_with(DATA_PREFIX) {
        return false;
    }
    if let Some(name) = path.strip_prefix('$') {
        return name.starts_with(|c: char| c.is_ascii_uppercase() || c == '{');
    }
    path == "~" || (path.starts_with('~') && path.contains('/'))
}

fn check_fits_a_project(step: &Step, at: &Key<'_>) -> Result<(), ScenarioError> {
    if let Action::Do(act @ (Act::Disable | Act::Enable | Act::Install | Act::Uninstall)) =
        step.action
    {
        let cause = format!("`{}` needs a plugin, and this is a project", act.word());
        return Err(at.child("do").error(cause, "remove the step"));
    }
    if step.written.via == Some(Via::Source) {
        return Err(at
            .child("via")
            .error("a project has no marketplace", "remove `via`"));
    }
    Ok(())
}

/// On a step that fires none of the subject's hooks, every build would be `absent`.
fn check_build_can_be_seen(
    spec: &RunSpec<'_>,
    step: &Step,
    at: &Key<'_>,
) -> Result<(), ScenarioError> {
    let mut expectations = step.expectations(spec.client.name);
    let Some((index, _)) = expectations.find(|(_, expect)| expect.build.is_some()) else {
        return Ok(());
    };
    if spec.subject_hooks().any(|hook| may_fire(spec, step, hook)) {
        return Ok(());
    }
    let prompt_events: Vec<&str> = spec.client.events.names_with(Role::GatesPrompt).collect();
    Err(at.child("expect").child(index).child("build").error(
        "no build declares a hook that this step fires, so `build` would prove nothing",
        format!(
            "put it on a step that fires one of the plugin's hooks; a probe fires only {}",
            prompt_events.join(" and ")
        ),
    ))
}

fn may_fire(spec: &RunSpec<'_>, step: &Step, hook: &Declaration) -> bool {
    let event = spec.event(&hook.event);
    if matches!(step.action, Action::Probe(_)) {
        return event.role == Role::GatesPrompt;
    }
    event
        .firings
        .iter()
        .any(|firing| pulls(spec, step, hook, firing.trigger))
}

/// Whether the step sets off this trigger for this hook.
fn pulls(spec: &RunSpec<'_>, step: &Step, hook: &Declaration, trigger: Trigger) -> bool {
    let action = &step.action;
    match trigger {
        Trigger::Launch => spec.launch_by(action).is_some() || is_first_prompt(spec, step),
        Trigger::Resume => *action == Action::Do(Act::Resume),
        Trigger::LaunchWithFlag(_) | Trigger::Staged | Trigger::StagedWithName => {
            matches!(action, Action::Fire(occasion) if occasion.event == hook.event)
        }
        // The client may load such a file at any time, so no step is sure to see it.
        Trigger::LaunchWithFile(_) => false,
        Trigger::Exit => spec.launch_by(action).is_some(),
        Trigger::Clear => *action == Action::Do(Act::Clear),
        Trigger::Compaction => *action == Action::Do(Act::Compact),
        Trigger::Prompt => action.prompts_the_model(),
        Trigger::TypedCommand(_) => {
            let typed = step.written.prompt.as_deref().unwrap_or_default();
            matches!(action, Action::Skill(_)) || typed.starts_with('/')
        }
        Trigger::ToolCall | Trigger::FailingToolCall | Trigger::FailingRead => {
            matcher::selects_any(&hook.matcher, spec.client.dialect.tool_names(action))
        }
        Trigger::AnyToolCall | Trigger::HeldApproval => action.calls_a_tool(),
        Trigger::Subagent => matches!(action, Action::Subagent(_) | Action::Tool(_)),
    }
}

/// A session's start counts to its first prompt.
fn is_first_prompt(spec: &RunSpec<'_>, step: &Step) -> bool {
    let mut session_is_new = true;
    for earlier in spec
        .steps()
        .take_while(|earlier| earlier.index < step.index)
    {
        if spec.launch_by(&earlier.action).is_some() || earlier.action == Action::Do(Act::Clear) {
            session_is_new = true;
        } else if earlier.action.prompts_the_model() || matches!(earlier.action, Action::Probe(_)) {
            session_is_new = false;
        }
    }
    session_is_new && step.action.prompts_the_model()
}
