//! What `check` can say of a hook that it did not fire.

use super::sketch::{Sketch, build, ran, shell};
use crate::format::build::FileMode;
use crate::format::inputs::CheckPart;
use crate::format::observation::Activity;
use crate::verdict::{Fault, HookState, StartFailure};

/// The plugin has `hook.sh`, `crlf.sh` and `plain.js`, and another hook that does this. In the
/// command, `@` stands for the plugin's folder.
fn start_failure_after(activity: Activity, command: &str) -> Option<StartFailure> {
    let command = command.replace('@', "${CLAUDE_PLUGIN_ROOT}");
    let handlers = [shell("TeammateIdle", &command), shell("Stop", "other")];
    let files = [("hook.sh", ""), ("crlf.sh", ""), ("plain.js", "")];
    let mut plugin = build("plugin", &handlers, &files);
    plugin.files.get_mut("plain.js").unwrap().mode = FileMode::File;
    plugin.crlf.push("crlf.sh".into());

    let mut sketch = Sketch::of_builds(vec![plugin]);
    sketch.in_format_2().checking(CheckPart::Hooks);
    let hooks = sketch
        .run(ran("Stop", "other").doing(activity))
        .judge()
        .hooks;
    let unfired = hooks.into_iter().find(|health| !health.ran).unwrap();
    if let Some(Fault::CannotStart { failure, .. }) = unfired.worst_fault {
        return Some(failure);
    }
    None
}

fn start_failure(command: &str) -> Option<StartFailure> {
    start_failure_after(Activity::default(), command)
}

#[test]
fn its_script_must_exist_and_be_fit_to_start() {
    for command in ["\"@/gone.sh\" now", "python3 -u \"@\"/gone.py"] {
        assert_eq!(start_failure(command), Some(StartFailure::ScriptMissing));
    }
    assert_eq!(
        start_failure("@/plain.js"),
        Some(StartFailure::NotExecutable("plain.js".into()))
    );
    assert_eq!(
        start_failure("@/crlf.sh"),
        Some(StartFailure::CrlfLineEnds("crlf.sh".into()))
    );
}

#[test]
fn it_is_not_blamed_where_it_might_start() {
    for command in [
        "@/hook.sh @/gone.txt",
        "node @/plain.js",
        "node @/plain",
        "@/gone.sh || true",
        "@/bin/$OSTYPE/hook",
        "$CLAUDE_PROJECT_DIR/gone.sh",
    ] {
        assert_eq!(start_failure(command), None, "{command}");
    }
    let building = Activity {
        files_written: ["/sandbox/plugin/made.sh".into()].into(),
        ..Activity::default()
    };
    assert_eq!(start_failure_after(building, "@/made.sh"), None);
}

#[test]
fn a_hook_that_ran_only_thanks_to_the_harness_is_not_shown_to_work() {
    let state_after = |answer: &str| {
        let handlers = [shell("CwdChanged", "hook"), shell("SessionStart", "other")];
        let runs = [
            ran("SessionStart", "other").prints(answer),
            ran("CwdChanged", "hook"),
        ];
        let mut sketch = Sketch::of(&handlers);
        let hooks = sketch.checking(CheckPart::Hooks).runs(&runs).judge().hooks;
        let watcher = hooks.iter().find(|health| health.hook.command == "hook");
        watcher.unwrap().state()
    };
    assert_eq!(state_after(""), HookState::NotExercised);
    assert_eq!(state_after(r#"{"watchPaths":["/a"]}"#), HookState::Sound);
}
