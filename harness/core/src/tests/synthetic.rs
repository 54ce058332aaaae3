//! The stricter rules for a run of the synthetic plugin, where all that may happen is known.

use serde_json::{Value, json};

use super::sketch::{Sketch, synthetic_builds};
use crate::controls::{Forgery, SoundReceipt};
use crate::evidence::Breach;
use crate::format::journal::{Entry, HookEnd, RowIndex};
use crate::format::receipt::Receipt;
use crate::gate::Judgement;
use crate::rules::Rule;
use crate::testing::{find, forged};
use crate::verdict::Problem;

const LIFECYCLE: &str = "lifecycle-embedded";
const ACTIVATION: &str = "activation-claude-code";
const STARTUP: &str = "SessionStart";
const PROMPT: &str = "UserPromptSubmit";

/// The rows of one run of the first build's hook.
struct MarkedRun {
    start: RowIndex,
    marker: RowIndex,
    completion: RowIndex,
}

impl MarkedRun {
    fn first_on(sound: &SoundReceipt<'_>, event: &str) -> Option<Self> {
        let completion = find(sound, &["hook_response", &format!("v1 ran on {event}")])?;
        Some(Self {
            start: find(sound, &[sound.json(completion)["hook_id"].as_str()?])?,
            marker: find(sound, &["\"build\":\"v1\"", "\"marker\"", event])?,
            completion,
        })
    }

    fn rows(&self) -> [RowIndex; 3] {
        [self.start, self.marker, self.completion]
    }

    /// The receipt in which it runs again after this row, on this event, with ids of its own.
    fn again(&self, sound: &SoundReceipt<'_>, after: RowIndex, event: &str) -> Option<Receipt> {
        let own_event = sound.json(self.start)["hook_event"].as_str()?;
        let mut forgery = Forgery::of(sound);
        for row in self.rows() {
            let mut text = json!(sound.entry(row))
                .to_string()
                .replace(own_event, event);
            for key in ["uuid", "hook_id"] {
                if let Some(id) = sound.json(row)[key].as_str() {
                    text = text.replace(id, &format!("{id}-2"));
                }
            }
            forgery.insert_after(after, serde_json::from_str(&text).ok()?);
        }
        forgery.finish()
    }
}

/// The first run on `event` is followed at once by its like on `next_event`.
fn with_second_run(event: &str, next_event: &str) -> Judgement {
    forged(LIFECYCLE, |sound| {
        let run = MarkedRun::first_on(sound, event)?;
        run.again(sound, run.completion, next_event)
    })
}

#[test]
fn its_prompt_hook_runs_once_a_probe() {
    assert_eq!(
        with_second_run(PROMPT, PROMPT).only_problems(),
        [Problem::PromptHookRanTwice]
    );
}

#[test]
fn its_startup_hook_runs_once_a_process() {
    assert_eq!(
        with_second_run(STARTUP, STARTUP).only_problems(),
        [Problem::OtherBuildAtStartup {
            started: vec!["v1".into(), "v1".into()],
            probed: "v1".into()
        }]
    );
}

#[test]
fn it_has_a_hook_on_no_other_event() {
    with_second_run(STARTUP, "Setup").assert_has(Breach::NothingFiredIt);
}

#[test]
fn a_startup_hook_within_a_turn_is_no_second_prompt_hook() {
    let judgement = forged(ACTIVATION, |sound| {
        MarkedRun::first_on(sound, STARTUP)?.again(sound, sound.plain_turn()?.sent, STARTUP)
    });
    assert!(!judgement.problems().contains(&Problem::PromptHookRanTwice));
}

#[test]
fn its_startup_hook_runs_before_the_first_probe_is_over() {
    let judgement = forged(LIFECYCLE, |sound| {
        let update = find(sound, &["\"step\"", "update"])?;
        let mut forgery = Forgery::of(sound);
        for row in MarkedRun::first_on(sound, STARTUP)?.rows() {
            forgery.move_after(row, update);
        }
        forgery.finish()
    });
    assert_eq!(judgement.only_breaches(), [Breach::NotAStartup]);
}

#[test]
fn it_has_no_http_hook() {
    let served = Entry::Served {
        target: "/hook".into(),
        raw: "{}".into(),
        status: 200,
    };
    let judgement = forged(LIFECYCLE, |sound| {
        Forgery::of(sound)
            .insert_after(sound.probe()?.sent, served)
            .finish()
    });
    assert_eq!(judgement.only_breaches(), [Breach::StrayHttpHook]);
}

#[test]
fn it_runs_without_the_recorder() {
    let judgement = forged(LIFECYCLE, |sound| {
        let marker = MarkedRun::first_on(sound, STARTUP)?.marker;
        let start = Entry::HookStart {
            run: 1,
            command: "hook".into(),
            root: None,
            raw: sound.entry(marker).raw()?.into(),
        };
        let end = Entry::HookEnd(HookEnd {
            run: 1,
            ..HookEnd::default()
        });
        let prompt = sound.probe()?.sent;
        Forgery::of(sound)
            .insert_after(prompt, start)
            .insert_after(prompt, end)
            .finish()
    });
    judgement.assert_has(Breach::StrayRecordedStart);
}

#[test]
fn its_subagent_asks_the_model_once() {
    let judgement = forged(ACTIVATION, |sound| {
        Forgery::of(sound)
            .duplicate(find(sound, &["\"class\":\"subagent\""])?)
            .finish()
    });
    assert_eq!(judgement.only_breaches(), [Breach::RepliesNotHeard]);
}

#[test]
fn none_of_its_calls_is_dropped_even_by_a_client_that_would_hide_that() {
    let judgement = forged("activation-codex", |sound| {
        let call = find(sound, &["item/completed", "mcpToolCall"])?;
        Forgery::of(sound).delete(call).finish()
    });
    assert_eq!(judgement.only_breaches(), [Breach::RepliesNotHeard]);
}

#[test]
fn the_version_that_the_client_lists_is_that_of_the_build_that_ran() {
    let judgement = forged(ACTIVATION, |sound| {
        let init = find(sound, &["\"subtype\":\"init\""])?;
        Forgery::of(sound)
            .replace_text(&[init], "1.0.0", "2.0.0")
            .finish()
    });
    let breaches = judgement.only_breaches();
    assert!(
        matches!(breaches[..], [Breach::PluginListContradicted { .. }]),
        "{breaches:?}"
    );
}

fn marker(label: &str, input: Value) -> Entry {
    Entry::Marker {
        build: label.into(),
        raw: input.to_string(),
    }
}

fn session_start(source: &str) -> Entry {
    marker(
        "v1",
        json!({ "hook_event_name": STARTUP, "source": source }),
    )
}

#[test]
fn the_harnesss_own_hooks_and_a_compactions_session_start_are_no_strays() {
    let mut sketch = Sketch::at_startup(synthetic_builds());
    sketch.steps(&[
        "probe = 'first'\nexpect = { build = 'v1' }",
        "do = 'compact'",
    ]);
    sketch.row(session_start("startup"));

    sketch.next_step().turn().sent = 0;
    sketch.row(marker("v1", json!({ "hook_event_name": PROMPT })));

    sketch.next_step().row(session_start("compact"));
    sketch.row(marker(
        "blocker",
        json!({ "hook_event_name": "PostToolUse" }),
    ));

    let judgement = sketch.judge();
    assert!(!judgement.breaks(Rule::StartupFits));
    assert!(!judgement.breaches().contains(&Breach::NothingFiredIt));
}
