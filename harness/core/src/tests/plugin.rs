//! The plugin as a whole: its loading, the network, what it leaves behind, and its update.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::sketch::{BESIDE_ROOT, HOOK_URL, ROOT, Sketch, build, http, ran, shell};
use crate::format::build::Build;
use crate::format::inputs::{CheckPart, FolderIndex};
use crate::format::journal::{Entry, HookEnd};
use crate::hook::declarations::{Defect, DefectKind};
use crate::rules::Rule;
use crate::verdict::{Place, Problem, Weight};

const MANIFEST: &str = ".claude-plugin/plugin.json";
const ELSEWHERE: &str = "CONNECT example.invalid:443";

fn plugin() -> Sketch {
    Sketch::of(&[shell("Stop", "hook")])
}

#[test]
fn a_load_error_drops_the_plugin_unless_a_hook_of_it_ran() {
    let dropped = [Problem::NotLoaded {
        lost_every_hook: true,
        defect: None,
    }];
    let mut sketch = plugin();
    assert_eq!(sketch.load_error("bad").judge().only_problems(), dropped);

    sketch.run(ran("Stop", "users own").without_root());
    assert_eq!(sketch.judge().only_problems(), dropped);

    sketch.run(ran("Stop", "hook"));
    assert_eq!(
        sketch.judge().only_problems(),
        [Problem::NotLoaded {
            lost_every_hook: false,
            defect: None
        }]
    );
}

#[test]
fn a_load_error_points_at_the_event_that_it_names_or_else_at_the_first_hook() {
    for (said, hook) in [
        ("at [\"Stop\", 0]", 1),
        ("at hooks.Stop.0", 1),
        ("somewhere", 0),
    ] {
        let mut sketch = Sketch::of(&[shell("Setup", "a"), shell("Stop", "b")]);
        let line = sketch.inspect(|facts| facts.spec.first_declarations().hooks[hook].line);
        let finding = sketch.load_error(said).judge().finding(Rule::PluginLoaded);
        assert_eq!(finding.place.unwrap().line, line, "{said}");
    }
}

fn with_byte_order_mark() -> Sketch {
    let mut sketch = plugin();
    let texts = &mut sketch.inputs.builds[0].texts;
    texts
        .get_mut("hooks/hooks.json")
        .unwrap()
        .insert(0, '\u{feff}');
    sketch
}

#[test]
fn a_defect_that_loses_no_hook_counts_only_if_the_client_lists_none() {
    with_byte_order_mark()
        .lists(&[("Stop", "hook")])
        .judge()
        .assert_clean();

    let defect = Defect {
        file: "hooks/hooks.json".into(),
        line: 1,
        kind: DefectKind::ByteOrderMark,
    };
    assert_eq!(
        with_byte_order_mark().lists(&[]).judge().only_problems(),
        [Problem::NotLoaded {
            lost_every_hook: true,
            defect: Some(defect)
        }]
    );
}

fn attempt(request: &str) -> Entry {
    Entry::Tripwire {
        line: request.into(),
        model: false,
        tree: None,
    }
}

#[test]
fn a_network_attempt_is_a_warning() {
    let finding = plugin().row(attempt(ELSEWHERE)).judge().only_finding();
    assert_eq!(
        finding.problem,
        Problem::NetworkTried {
            request: ELSEWHERE.into(),
            times: 1
        }
    );
    assert_eq!(finding.weight, Weight::Warning);
}

#[test]
fn an_attempt_at_the_clients_own_host_is_expected() {
    plugin()
        .row(attempt("CONNECT api.anthropic.com:443"))
        .judge()
        .assert_clean();
}

#[test]
fn an_attempt_at_an_http_hooks_address_is_expected() {
    let mut sketch = Sketch::of(&[http("Stop")]);
    sketch.row(attempt(&format!("POST {HOOK_URL}")));
    sketch.judge().assert_clean();
}

#[test]
fn the_attempts_of_a_command_that_the_guest_ran_are_expected() {
    let mut sketch = plugin();
    sketch.row(attempt(ELSEWHERE)).row(attempt(ELSEWHERE));
    sketch.row(Entry::Exec {
        argv: Vec::new(),
        exit: Some(0),
        output: String::new(),
    });
    sketch.judge().assert_clean();
}

#[test]
fn an_attempt_during_a_call_is_expected_only_of_a_network_tool() {
    for (tool, warnings) in [("WebFetch", 0), ("Read", 1)] {
        let step = format!("tool = {{ name = '{tool}' }}\nexpect = {{ not_ran = 'Stop' }}");
        let judgement = plugin().steps(&[&step]).row(attempt(ELSEWHERE)).judge();
        assert_eq!(judgement.only_problems().len(), warnings, "{tool}");
        assert_eq!(judgement.breaks(Rule::NoNetwork), warnings > 0);
    }
}

#[derive(Clone, Copy)]
enum Moment {
    HookStarts,
    HookEnds,
    Attempt,
}

/// Whether the warning points at a declaration, after these moments of the hook at `root`.
fn attempt_is_laid_to_a_hook(moments: &[Moment], root: &str) -> bool {
    let handlers = [shell("SessionEnd", "hook")];
    let mut sketch = Sketch::of(&handlers);
    sketch.beside(&handlers);
    let mut end = HookEnd {
        exit: Some(0),
        ..HookEnd::default()
    };
    for moment in moments {
        match moment {
            Moment::HookStarts => {
                end.run = sketch.next_row() as u32;
                sketch.record_start(ran("SessionEnd", "hook").at_root(root))
            }
            Moment::HookEnds => sketch.row(Entry::HookEnd(end.clone())),
            Moment::Attempt => sketch.row(attempt(ELSEWHERE)),
        };
    }
    sketch.judge().finding(Rule::NoNetwork).place.is_some()
}

#[test]
fn a_network_attempt_is_laid_to_the_subjects_hook_that_was_running_at_the_first() {
    use Moment::{Attempt, HookEnds, HookStarts};
    assert!(attempt_is_laid_to_a_hook(
        &[HookStarts, Attempt, HookEnds, Attempt],
        ROOT
    ));
    assert!(!attempt_is_laid_to_a_hook(
        &[Attempt, HookStarts, HookEnds],
        ROOT
    ));
    assert!(!attempt_is_laid_to_a_hook(
        &[HookStarts, HookEnds, Attempt],
        ROOT
    ));
    assert!(!attempt_is_laid_to_a_hook(
        &[HookStarts, Attempt, HookEnds],
        BESIDE_ROOT
    ));
}

fn survey(paths: &[&str], settings: Value) -> Entry {
    let mut files = BTreeMap::new();
    for path in paths {
        files.insert(format!("/sandbox/{path}"), String::new());
    }
    Entry::Survey {
        files,
        settings: settings.to_string(),
    }
}

/// Before the install there was one file and one setting, each named `kept`.
fn problems_after_uninstall(paths: &[&str], settings: Value) -> Vec<Problem> {
    let mut sketch = Sketch::of(&[]);
    sketch.checking(CheckPart::Hooks);
    sketch.row(survey(&["project/kept"], json!({ "kept": 1 })));
    sketch.row(survey(paths, settings));
    sketch.judge().only_problems()
}

#[test]
fn what_git_check_or_the_client_writes_anyway_is_no_leftover() {
    let paths = [
        "project/kept",
        "project/.git/index",
        "project/tenterhook-notes.txt",
        "home/.claude/settings.json",
    ];
    let settings =
        json!({ "kept": 1, "enabledPlugins": { "a": true }, "hooks": {}, "model": null });
    assert_eq!(problems_after_uninstall(&paths, settings), []);
}

#[test]
fn a_changed_setting_is_a_leftover() {
    assert_eq!(
        problems_after_uninstall(&[], json!({ "model": "other" })),
        [Problem::SettingLeft {
            key: "model".into(),
            value: json!("other")
        }]
    );
}

#[test]
fn a_new_file_is_a_leftover_and_so_is_one_that_changes_how_git_behaves() {
    let paths = [
        "home/.state",
        "project/.git/config",
        "project/.git/hooks/pre-commit",
        "project/a",
    ];
    let shown = [
        "~/.state",
        "./.git/config",
        "./.git/hooks/pre-commit",
        "./a",
    ];
    assert_eq!(
        problems_after_uninstall(&paths, json!({})),
        [Problem::FilesLeft(shown.map(String::from).into())]
    );
}

/// A build with one hook that runs a script, and one that does not.
fn release(name: &str, version: &str) -> Build {
    let handlers = [
        shell("Stop", &format!("./hook.sh {name}")),
        shell("Stop", &format!("echo {name}")),
    ];
    let mut build = build(name, &handlers, &[("hook.sh", name)]);
    let manifest = json!({ "name": "demo", "version": version });
    build.texts.insert(MANIFEST.into(), format!("{manifest:#}"));
    build
}

const OLD: FolderIndex = 0;
const NEW: FolderIndex = 1;

/// The last step of an update from version 1, with this build's files on disk.
fn updated_to(version: &str, on_disk: FolderIndex) -> Sketch {
    let mut sketch = Sketch::of_builds(vec![release("old", "1"), release("new", version)]);
    sketch.steps(&["prompt = 'hi'\nname = 'after'\nexpect = { not_ran = 'Setup' }"]);
    sketch
        .checking(CheckPart::Update)
        .on_disk(&[(ROOT, on_disk)]);
    sketch
}

#[test]
fn an_update_is_delivered_if_its_files_are_there_and_nothing_old_ran() {
    updated_to("2", NEW)
        .run(ran("Stop", "./hook.sh new"))
        .judge()
        .assert_clean();
    for judgement in [
        updated_to("2", OLD).judge(),
        updated_to("2", NEW)
            .run(ran("Stop", "./hook.sh old"))
            .judge(),
        updated_to("2", NEW).run(ran("Stop", "echo old")).judge(),
    ] {
        let finding = judgement.only_finding();
        assert_eq!(
            finding.problem,
            Problem::NotDelivered { same_version: None }
        );
        assert_eq!(finding.weight, Weight::Failure);
    }
}

#[test]
fn an_undelivered_update_points_at_a_version_that_was_not_raised() {
    let finding = updated_to("1", OLD).judge().only_finding();
    assert_eq!(
        finding.problem,
        Problem::NotDelivered {
            same_version: Some("1".into())
        }
    );
    assert_eq!(
        finding.place,
        Some(Place {
            folder: NEW,
            file: MANIFEST.into(),
            line: 3
        })
    );
}

#[test]
fn a_command_of_the_guests_that_fails_is_a_finding() {
    let argv = vec!["make".to_owned()];
    let command = Entry::Exec {
        argv: argv.clone(),
        exit: Some(2),
        output: String::new(),
    };
    assert_eq!(
        plugin().row(command).judge().only_problems(),
        [Problem::CommandFailed {
            argv,
            exit: Some(2)
        }]
    );
}
