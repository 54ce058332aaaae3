//! Controls on the rules of `check`: a hook that it found sound is given one fault, by all its witnesses.

use serde_json::{Value, json};

use super::forgery::raw_mut;
use super::{Control, Forgery, failed, put, warned};
use crate::digest::sha256;
use crate::gate::effects::Reach;
use crate::gate::hook_runs::{HookRun, Owner};
use crate::gate::outcome::HookState;
use crate::inputs::{CheckPart, Purpose};
use crate::journal::{Class, Entry, HookEnd};
use crate::rules::{self, Verdict};
use crate::scenario::{Act, Action};
use crate::subject::declared::Declaration;
use crate::subject::{Kind, telling_paths, tree_digest};

pub static CONTROLS: &[Control] = &[
    failed("program-not-found", &rules::HOOK_STARTS, |f| {
        answer(f, |_| true, 127, "", "sh: 1: absent: not found\n")
    }),
    failed("hook-crashed", &rules::HOOK_SURVIVES, |f| {
        answer(f, |_| true, 1, "", "it broke\n")
    }),
    failed("hook-timed-out", &rules::HOOK_IN_TIME, |f| {
        spoil(f, |_| true, |end| (end.exit, end.partial) = (None, true))
    }),
    failed("text-before-the-answer", &rules::ANSWER_HONOURED, |f| {
        answer(f, |_| true, 0, "checking\n{\"decision\":\"block\"}\n", "")
    }),
    failed("context-cut-short", &rules::CONTEXT_WHOLE, cut_context),
    failed("stop-hook-holds-on", &rules::STOP_LETS_GO, hold_on),
    failed(
        "path-split-at-a-space",
        &rules::PATH_WITH_SPACE,
        split_a_path,
    ),
    failed(
        "hook-runs-while-disabled",
        &rules::DISABLED_STAYS_OFF,
        run_while_disabled,
    ),
    failed(
        "old-files-after-the-update",
        &rules::UPDATE_DELIVERED,
        keep_old_files,
    ),
    failed("event-misspelt", &rules::EVENT_KNOWN, |f| {
        declare(f, "PreTooluse", "")
    }),
    failed(
        "matcher-as-a-permission-rule",
        &rules::MATCHER_MATCHES,
        |f| declare(f, "PreToolUse", "Bash(git push)"),
    ),
    warned("hook-that-nothing-fires", &rules::HOOK_EXERCISED, |f| {
        declare(f, "NeverFired", "")
    }),
    warned("guard-made-async", &rules::GUARD_IS_SYNC, |f| {
        let (hook, _) = sound_hook(f, |hook| hook.event == "PreToolUse")?;
        redeclare(f, hook, |events| {
            let groups = events.get_mut(&hook.event)?.as_array_mut()?.iter_mut();
            let mut handlers = groups
                .filter_map(|group| group.get_mut("hooks")?.as_array_mut())
                .flatten();
            handlers
                .find(|handler| **handler == hook.handler)
                .map(|handler| put(handler, "async", true))
        })
    }),
    warned("harmless-action-refused", &rules::HARMLESS_ALLOWED, |f| {
        answer(
            f,
            |hook| hook.event == "PreToolUse" && hook.handler["if"].is_null(),
            2,
            "",
            "no\n",
        )
    }),
    warned("message-to-nobody", &rules::MESSAGE_SEEN, |f| {
        let client = f.brief.client;
        let is_unread =
            |event: &str| !client.powers(event).plain && !client.powers(event).plain_is_data;
        answer(f, |hook| is_unread(&hook.event), 0, "a note\n", "")
    }),
    warned("hook-slowed-down", &rules::HOOK_IS_QUICK, |f| {
        spoil(f, |_| true, |end| end.duration_ms += 9000)
    }),
    warned("network-tried", &rules::NO_NETWORK, |f| {
        f.insert_after(
            f.plain_turn()?.sent,
            Entry::Tripwire {
                line: "CONNECT control.invalid:443".into(),
                model: false,
            },
        )
        .filter(|()| !f.brief.takes(|action| matches!(action, Action::Tool(_))))
        // The second run of `check` leaves network attempts to the first.
        .filter(|()| {
            !matches!(
                f.brief.inputs.purpose,
                crate::inputs::Purpose::Check {
                    part: crate::inputs::CheckPart::Spaces(_),
                    ..
                }
            )
        })
    }),
    warned("file-left-behind", &rules::NO_LEFTOVERS, |f| {
        let last = f
            .rows(|entry| matches!(entry, Entry::Survey { .. }))
            .next_back();
        f.set_field(
            last.filter(|_| f.brief.inputs.subject == Kind::Plugin)?,
            "files/left-behind",
            sha256(""),
        )
    }),
    Control {
        name: "crash-in-a-copied-program",
        rule: &rules::TOOLS_PRESENT,
        earns: Verdict::Unsupported,
        forge: |f| {
            f.inputs().added.insert("lone-program".into());
            answer(f, |_| true, 1, "", "lone-program lacks its library\n")
        },
    },
];

type Runs<'a> = Vec<&'a HookRun<'a>>;

fn part<'a>(f: &Forgery<'a>) -> Option<&'a CheckPart> {
    if let Purpose::Check { part, .. } = &f.brief.inputs.purpose {
        Some(part)
    } else {
        None
    }
}

/// The runs of a hook that the client waits for, if the recorder saw each of them end.
fn recorded_runs<'a>(f: &Forgery<'a>, hook: &Declaration) -> Option<Runs<'a>> {
    let is_its =
        |run: &&HookRun<'_>| run.owner == Owner::Subject && run.source.declarations.contains(&hook);
    let runs: Runs<'a> = f.case.runs.iter().filter(is_its).collect();
    // A fault in a program that was copied in is not held against the hook.
    let is_excused = |run: &HookRun<'_>| {
        f.brief
            .inputs
            .added
            .iter()
            .any(|program| run.command.contains(program))
    };
    let is_seen = |run: &&HookRun<'_>| f.recorded_end(run).is_some() && !is_excused(run);
    (!hook.is_async() && !runs.is_empty() && runs.iter().all(is_seen)).then_some(runs)
}

/// The first such hook that `check` found nothing against, with its runs.
fn sound_hook<'a>(
    f: &Forgery<'a>,
    wanted: impl Fn(&Declaration) -> bool,
) -> Option<(&'a Declaration, Runs<'a>)> {
    let hooks = f.brief.declared.first()?.hooks.iter().zip(&f.report.hooks);
    let mut sound = hooks.filter(|(hook, line)| line.state == HookState::Sound && wanted(hook));
    sound.find_map(|(hook, _)| Some((hook, recorded_runs(f, hook)?)))
}

impl Forgery<'_> {
    /// The rows of the first run of a sound hook: the recorder's two, and the client's completion.
    pub fn sound_run(&self) -> Option<([usize; 2], usize)> {
        let run = *sound_hook(self, |_| true)?.1.first()?;
        Some((
            [run.rows[0], self.recorded_end(run)?.0],
            self.frames_of(run)?.1,
        ))
    }
}

fn spoil(
    f: &mut Forgery<'_>,
    wanted: impl Fn(&Declaration) -> bool,
    edit: impl Fn(&mut HookEnd),
) -> Option<()> {
    sound_hook(f, wanted)?
        .1
        .into_iter()
        .try_for_each(|run| f.retell(run, &edit))
}

fn ending(exit: i32, stdout: &str, stderr: &str) -> impl Fn(&mut HookEnd) {
    move |end| (end.exit, end.stdout, end.stderr) = (Some(exit), stdout.into(), stderr.into())
}

fn answer(
    f: &mut Forgery<'_>,
    on: impl Fn(&Declaration) -> bool,
    exit: i32,
    stdout: &str,
    stderr: &str,
) -> Option<()> {
    spoil(f, on, ending(exit, stdout, stderr))
}

/// A hook gives a long context, and the next request holds only its start.
fn cut_context(f: &mut Forgery<'_>) -> Option<()> {
    let case = f.case;
    let arrives = |run: &&HookRun<'_>| case.context_reach(run) == Reach::Whole;
    let (hook, runs) = sound_hook(f, |hook| {
        recorded_runs(f, hook).is_some_and(|runs| runs.iter().any(arrives))
    })?;
    let run = runs.into_iter().find(arrives)?;
    let next = case
        .sights
        .iter()
        .find(|sight| sight.row > run.rows[0] && sight.request.class != Class::Hook)?;
    let context: String = (0..2000).map(|number| format!("Rule {number}. ")).collect();
    let output = json!({ "hookSpecificOutput": { "hookEventName": hook.event, "additionalContext": context } });
    f.retell(run, ending(0, &output.to_string(), ""))?;
    f.show_model(next.row, &context[..2000])
}

/// A Stop hook refuses, and the rows from the model's last answer to the hook's end come round again and again.
fn hold_on(f: &mut Forgery<'_>) -> Option<()> {
    let (case, forger) = (f.case, f.forger());
    let run = *sound_hook(f, |hook| hook.event == "Stop")?.1.first()?;
    let mut main = case
        .sights_in(run.phase)
        .iter()
        .filter(|sight| sight.request.class == Class::Main);
    let first = main.rfind(|sight| sight.row < run.rows[0])?.row;
    let last = *run.rows.iter().max()?;
    f.retell(run, ending(2, "", "go on\n"))?;
    let rows = (first..=last).filter(|row| !matches!(case.entry(*row), Entry::Part { .. }));
    let once: Vec<Entry> = rows.flat_map(|row| f.slot(row).clone()).collect();
    for (round, mut entry) in
        (1..=8).flat_map(|round| once.iter().map(move |entry| (round, entry.clone())))
    {
        match &mut entry {
            Entry::HookStart { run, .. } | Entry::HookEnd(HookEnd { run, .. }) => {
                *run ^= round << 24
            }
            frame @ Entry::Frame { .. } => {
                let raw = raw_mut(frame)?;
                let mut json = crate::json::parse(raw);
                forger.renew(&mut json, round);
                *raw = json.to_string();
            }
            _ => {}
        }
        f.insert_after(last, entry)?;
    }
    Some(())
}

fn split_a_path(f: &mut Forgery<'_>) -> Option<()> {
    let CheckPart::Spaces(sound) = part(f).filter(|_| !f.breaks(&rules::PATH_WITH_SPACE))? else {
        return None;
    };
    let was_sound = |hook: &&Declaration| {
        let (place, command) = (format!("{}:{}:", hook.file, hook.line), &hook.command);
        sound.keys().any(|key| {
            key.starts_with(&place) && key.ends_with(&format!("{}:{command}", hook.event))
        })
    };
    let runs = f
        .brief
        .declared
        .first()?
        .hooks
        .iter()
        .filter(was_sound)
        .find_map(|hook| recorded_runs(f, hook))?;
    runs.into_iter()
        .try_for_each(|run| f.retell(run, ending(127, "", "sh: 1: /sandbox/my: not found\n")))
}

/// The recorder sees a hook from the user's settings, on an event that the client sends no frames for.
fn run_while_disabled(f: &mut Forgery<'_>) -> Option<()> {
    let (case, client) = (f.case, f.brief.client);
    let enables = |phase: &usize| {
        case.step(*phase)
            .is_some_and(|step| step.action == Action::Do(Act::Enable))
    };
    let enable = case
        .phases()
        .map(|(phase, _)| phase)
        .find(enables)
        .filter(|_| part(f) == Some(&CheckPart::Hooks))?;
    let row = case.course.rows_of(enable).start - 1;
    let session = f.reading.sessions.get(case.course.life_at(row)?)?.first()?;
    let event = client
        .events()
        .iter()
        .find(|event| !client.announces(event, false))?;
    let raw = json!({ "session_id": session, "hook_event_name": event }).to_string();
    f.insert_after(
        row,
        Entry::HookStart {
            run: u32::MAX,
            command: "~/copied.sh".into(),
            root: None,
            raw,
        },
    )?;
    f.insert_after(
        row,
        Entry::HookEnd(HookEnd {
            run: u32::MAX,
            exit: Some(0),
            ..HookEnd::default()
        }),
    )
}

/// Whenever the guest looks, every copy of the plugin is the old build.
fn keep_old_files(f: &mut Forgery<'_>) -> Option<()> {
    let builds = &f.brief.inputs.builds;
    (part(f) == Some(&CheckPart::Update) && !f.breaks(&rules::UPDATE_DELIVERED)).then_some(())?;
    let (old, telling) = (builds.first()?, telling_paths(builds));
    let restore = |entry: &mut Entry| {
        let Entry::Copies { copies } = entry else {
            return None;
        };
        copies.iter_mut().for_each(|copy| {
            (copy.digest, copy.telling) = (old.digest.clone(), old.digest_of(&telling))
        });
        Some(())
    };
    let rows: Vec<usize> = f
        .rows(|entry| matches!(entry, Entry::Copies { .. }))
        .collect();
    rows.into_iter()
        .filter_map(|row| f.change(row, restore))
        .last()
        .filter(|()| !telling.is_empty())
}

/// Beside a sound hook stands another, which never ran.
fn declare(f: &mut Forgery<'_>, event: &str, matcher: &str) -> Option<()> {
    let (hook, _) = sound_hook(f, |_| true)?;
    redeclare(f, hook, |events| {
        let group = json!({ "matcher": matcher, "hooks": [{ "type": "command", "command": "echo never fired" }] });
        put(events, &format!("{event}/+"), group);
        Some(())
    })
}

/// Edits the events of the file that declares this hook, in the inputs and in each snapshot, digests and all.
fn redeclare(
    f: &mut Forgery<'_>,
    hook: &Declaration,
    edit: impl FnOnce(&mut Value) -> Option<()>,
) -> Option<()> {
    let build = f.inputs().builds.first_mut()?;
    let mut file = build.json(&hook.file);
    edit(
        file.get_mut("hooks")
            .filter(|events| events.get(&hook.event).is_some())?,
    )?;
    let text = format!("{file:#}");
    build.files.get_mut(&hook.file)?.sha256 = sha256(&text);
    build.texts.insert(hook.file.clone(), text.clone());
    build.digest = tree_digest(&build.files);
    let name = build.name.clone();
    let rows: Vec<usize> = f
        .rows(|entry| matches!(entry, Entry::Stage { build, .. } if *build == name))
        .collect();
    rows.into_iter().try_for_each(|row| {
        f.change(row, |entry| {
            let Entry::Stage { written, .. } = entry else {
                return None;
            };
            let file = written.iter_mut().find(|file| file.path == hook.file)?;
            (file.state.sha256, file.text) = (sha256(&text), Some(text.clone()));
            Some(())
        })
    })
}
