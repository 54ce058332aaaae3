//! Edits of the synthetic plugin's runs, and of a receipt's inputs, that one condition alone stands against.

use serde_json::json;

use super::sketch::{Sketch, synthetic_builds};
use crate::digest::sha256;
use crate::gate::controls::Forgery;
use crate::gate::controls::tests::forged;
use crate::inputs::Inputs;
use crate::journal::{Entry, HookEnd};
use crate::subject::{Mode, tree_digest};

const LIFECYCLE: &str = "lifecycle-embedded";

/// The marker and both frames of the first run on this event.
fn first_run(f: &Forgery<'_>, event: &str) -> Vec<usize> {
    let marker = f.find(&["\"build\":\"v1\"", "\"marker\"", event]).unwrap();
    let completion = f
        .find(&["hook_response", &format!("v1 ran on {event}")])
        .unwrap();
    let mut rows = f.find_all(&[f.json(completion)["hook_id"].as_str().unwrap()]);
    rows.insert(1, marker);
    rows
}

/// That run happens again after this row, on this event.
fn again(
    f: &mut Forgery<'_>,
    rows: &[usize],
    after: usize,
    (old, new): (&str, &str),
) -> Option<()> {
    rows.iter().try_for_each(|row| {
        let entry = serde_json::to_string(f.entry(*row)).ok()?.replace(old, new);
        let ids = ["uuid", "hook_id"]
            .iter()
            .filter_map(|key| f.json(*row)[key].as_str());
        f.insert_after(
            after,
            serde_json::from_str(
                &ids.fold(entry, |entry, id| entry.replace(id, &format!("{id}-2"))),
            )
            .ok()?,
        )
    })
}

#[test]
fn the_synthetic_plugin_runs_once_an_event_and_on_no_other() {
    let repeated = |event, renamed| {
        forged(LIFECYCLE, |f| {
            let rows = first_run(f, event);
            again(f, &rows, *rows.iter().max()?, (event, renamed))
        })
    };
    repeated("UserPromptSubmit", "UserPromptSubmit")
        .finds_only("the plugin's one prompt hook ran more than once");
    repeated("SessionStart", "SessionStart").finds_only("v1 and v1 ran at startup");
    repeated("SessionStart", "Setup")
        .finds("a hook ran that nothing in this step could have fired");
    forged("activation-claude-code", |f| {
        let rows = first_run(f, "SessionStart");
        again(
            f,
            &rows,
            f.plain_turn()?.sent,
            ("SessionStart", "SessionStart"),
        )
    })
    .lacks("more than once");
}

#[test]
fn a_startup_hook_comes_before_the_first_probe_is_over() {
    let late = forged(LIFECYCLE, |f| {
        let (rows, update) = (
            first_run(f, "SessionStart"),
            f.find(&["\"step\"", "update"])?,
        );
        rows.into_iter()
            .try_for_each(|row| f.move_after(row, update))
    });
    late.finds_only("a SessionStart hook ran that is not its process's startup");
}

#[test]
fn the_synthetic_plugin_has_no_recorded_or_served_hook() {
    let served = Entry::Served {
        target: "/hook".into(),
        raw: "{}".into(),
        status: 200,
    };
    forged(LIFECYCLE, |f| {
        f.insert_after(f.probe()?.sent, served.clone())
    })
    .finds_only("an http hook was served");
    let recorded = forged(LIFECYCLE, |f| {
        let raw = f.entry(first_run(f, "SessionStart")[1]).raw()?.into();
        f.insert_after(
            f.probe()?.sent,
            Entry::HookStart {
                run: 1,
                command: "hook".into(),
                root: None,
                raw,
            },
        )?;
        f.insert_after(
            f.probe()?.sent,
            Entry::HookEnd(HookEnd {
                run: 1,
                ..HookEnd::default()
            }),
        )
    });
    recorded.finds("where nothing is recorded");
}

#[test]
fn a_built_in_scenario_takes_no_additions() {
    let edits: [fn(&mut Inputs); 3] = [
        |inputs| _ = inputs.added.insert("jq".into()),
        |inputs| inputs.dependencies = inputs.builds[..1].into(),
        |inputs| inputs.variation = Some("without:jq".into()),
    ];
    for edit in edits {
        forged(LIFECYCLE, |f| f.edit_inputs(edit))
            .finds("a built-in scenario ran on other fixtures, or in another way");
    }
}

#[test]
fn a_kept_text_has_its_files_digest_unless_it_is_a_links_or_was_not_utf_8() {
    for (mode, text, fits) in [
        (Mode::File, "{}", false),
        (Mode::Link, "{}", true),
        (Mode::File, "\u{fffd}", true),
    ] {
        let report = forged("check-claude-code", |f| {
            f.edit_inputs(|inputs| {
                let build = &mut inputs.builds[0];
                build.files.insert(
                    "a.json".into(),
                    crate::subject::FileState {
                        mode,
                        sha256: sha256("other"),
                    },
                );
                build.texts.insert("a.json".into(), text.into());
                build.digest = tree_digest(&build.files);
            })
        });
        assert_eq!(
            report
                .findings
                .iter()
                .all(|finding| finding.rule != "inputs-genuine"),
            fits,
            "{mode:?} {text}"
        );
    }
}

#[test]
fn a_failed_command_is_shown_without_the_shell_around_it() {
    for (argv, shown) in [
        (["bash", "-c", "make"], "`make` exited 2"),
        (["git", "add", "."], "`git add .` exited 2"),
    ] {
        let command = Entry::Exec {
            argv: argv.map(String::from).into(),
            exit: Some(2),
            output: String::new(),
        };
        Sketch::of(&[]).row(command).report().finds_only(shown);
    }
}

#[test]
fn the_harnesss_own_hooks_and_a_compactions_session_start_are_no_strays() {
    let marker = |build: &str, input: serde_json::Value| Entry::Marker {
        build: build.into(),
        raw: input.to_string(),
    };
    let starts = |source| {
        marker(
            "v1",
            json!({ "hook_event_name": "SessionStart", "source": source }),
        )
    };
    let mut sketch = Sketch::at_startup(synthetic_builds());
    sketch
        .steps(&[
            "probe = 'first'\nexpect = { build = 'v1' }",
            "do = 'compact'",
        ])
        .row(starts("startup"))
        .next_step();
    sketch
        .row(marker(
            "v1",
            json!({ "hook_event_name": "UserPromptSubmit" }),
        ))
        .turn()
        .sent = 0;
    sketch.next_step().row(starts("compact")).row(marker(
        "blocker",
        json!({ "hook_event_name": "PostToolUse" }),
    ));
    sketch
        .report()
        .lacks("startup-fits")
        .lacks("nothing in this step could have fired");
}
