//! Controls on the journal's account of what the harness did, and of the client's processes and turns.

use super::files::OTHER_DIGEST;
use super::{Control, Forgery, failed, rejected};
use crate::client::facts::Life;
use crate::journal::{Class, Entry, Reply, part_id};
use crate::rules::{
    CLEAN_EXIT, CLIENT_IDENTITY, COMMANDS_SUCCEEDED, CONTROLS_ANSWERED, FILES_AS_BUILT,
    FRAMES_UNDERSTOOD, ISOLATION_HELD, JOURNAL_WHOLE, LAUNCH_AS_PLANNED, NO_MODEL_USE, ONE_SESSION,
    PLUGIN_LOADED, PROCESS_LIFE, REQUESTS_WHOLE, RUN_FINISHED, STEPS_AS_PLANNED, TURNS_COMPLETE,
};

pub static CONTROLS: &[Control] = &[
    rejected("opening-row-deleted", &JOURNAL_WHOLE, |f| f.delete([0])),
    rejected("closing-row-deleted", &JOURNAL_WHOLE, |f| {
        f.delete(last_row(f))
    }),
    rejected("guest-gave-up", &RUN_FINISHED, |f| {
        f.set_field(last_row(f)?, "stopped", "it gave up")
    }),
    rejected("guest-sees-a-route-out", &ISOLATION_HELD, |f| {
        f.set_field(0, "isolation/routes", 1)
    }),
    rejected("step-deleted", &STEPS_AS_PLANNED, |f| {
        f.delete(f.case.course.rows_of(1))
    }),
    rejected("closing-row-repeated", &JOURNAL_WHOLE, |f| {
        f.duplicate(last_row(f)?)
    }),
    rejected("last-step-deleted", &STEPS_AS_PLANNED, |f| {
        f.delete(
            f.case
                .course
                .rows_of(f.case.course.reached().checked_sub(1)?)
                .start..last_row(f)?,
        )
    }),
    rejected("prompt-back-dated-unasked", &STEPS_AS_PLANNED, |f| {
        f.insert_after(
            f.plain_turn()?.sent,
            Entry::Backdate {
                path: String::new(),
                seconds: u64::MAX,
                times: 1,
            },
        )
    }),
    rejected("frame-sent-after-the-hangup", &PROCESS_LIFE, |f| {
        f.move_after(f.exchange(|_| true)?.0, life(f, 0)?.hangup?)
    }),
    rejected("step-added", &STEPS_AS_PLANNED, |f| {
        f.insert_after(
            0,
            Entry::Step {
                label: "hidden".into(),
            },
        )
    }),
    rejected("hidden-update", &STEPS_AS_PLANNED, |f| {
        let (row, root) = (f.plain_turn()?.sent - 1, f.brief.roots().pop()?);
        f.insert_after(
            row,
            Entry::Stage {
                build: "unknown".into(),
                root,
                written: Vec::new(),
                removed: Vec::new(),
            },
        )
    }),
    rejected("other-settings-written", &STEPS_AS_PLANNED, |f| {
        f.set_field(
            first(f, |entry| matches!(entry, Entry::Write { .. }))?,
            "text",
            "{\"disableAllHooks\":true}",
        )
    }),
    rejected("control-lost", &STEPS_AS_PLANNED, |f| {
        f.delete(<[usize; 2]>::from(f.exchange(|_| true)?))
    }),
    rejected("control-repeated", &STEPS_AS_PLANNED, |f| {
        f.duplicate(f.exchange(|_| true)?.0)
    }),
    rejected("controls-reordered", &STEPS_AS_PLANNED, |f| {
        let (request, reply) = f.exchange(|_| true)?;
        let is_frame = |row: &&usize| matches!(f.case.entry(**row), Entry::Frame { .. });
        let next = *f
            .case
            .course
            .ops
            .range(reply..)
            .map(|(row, _)| row)
            .find(is_frame)?;
        f.move_after(request, next)
    }),
    rejected("prompt-changed", &STEPS_AS_PLANNED, |f| {
        f.set(f.plain_turn()?.sent, "added", "text")
    }),
    rejected("frame-direction-flipped", &STEPS_AS_PLANNED, |f| {
        f.set_field(f.exchange(|_| true)?.1, "dir", "to-client")
    }),
    rejected("launch-argument-added", &LAUNCH_AS_PLANNED, |f| {
        f.set_field(life(f, 0)?.start, "argv/+", "--no-hooks")
    }),
    rejected("launch-variable-changed", &LAUNCH_AS_PLANNED, |f| {
        f.set_field(life(f, 0)?.start, "env/HOME", "/root")
    }),
    rejected("snapshot-incomplete", &FILES_AS_BUILT, |f| {
        f.change(snapshot(f)?, |entry| {
            if let Entry::Stage { written, .. } = entry {
                written.pop().map(drop)
            } else {
                None
            }
        })
    }),
    rejected("snapshot-altered", &FILES_AS_BUILT, |f| {
        f.set_field(snapshot(f)?, "written/0/sha256", OTHER_DIGEST)
    }),
    rejected("files-on-disk-altered", &FILES_AS_BUILT, |f| {
        let row = first(
            f,
            |entry| matches!(entry, Entry::Copies { copies } if !copies.is_empty()),
        );
        f.set_field(
            row.filter(|_| f.brief.synthetic)?,
            "copies/0/digest",
            OTHER_DIGEST,
        )
    }),
    failed("command-exited-1", &COMMANDS_SUCCEEDED, |f| {
        // An installer that fails is the plugin's fault, and has a rule of its own.
        let is_setup =
            |argv: &[String]| !argv.join(" ").contains("plugin ") && !f.breaks(&PLUGIN_LOADED);
        f.set_field(
            first(
                f,
                |entry| matches!(entry, Entry::Exec { argv, exit: Some(0), .. } if is_setup(argv)),
            )?,
            "exit",
            1,
        )
    }),
    rejected("frame-of-another-process", &PROCESS_LIFE, |f| {
        f.set_field(f.exchange(|_| true)?.1, "process", "other")
    }),
    rejected("frame-after-the-exit", &PROCESS_LIFE, |f| {
        f.move_after(f.exchange(|_| true)?.1, life(f, 0)?.exit?.0)
    }),
    rejected("exit-deleted", &PROCESS_LIFE, |f| {
        f.delete([life(f, 0)?.exit?.0])
    }),
    rejected("restart-overlaps", &PROCESS_LIFE, |f| {
        f.move_after(life(f, 0)?.exit?.0, life(f, 1)?.start)
    }),
    rejected("restart-reuses-the-pid", &PROCESS_LIFE, |f| {
        f.set_field(life(f, 1)?.start, "pid", life(f, 0)?.pid)
    }),
    rejected("restart-reuses-the-session", &PROCESS_LIFE, |f| {
        let ([old, new, ..], life) = (f.reading.sessions.as_slice(), life(f, 1)?) else {
            return None;
        };
        f.replace(life.start..life.exit?.0, new.first()?, old.first()?)
    }),
    failed("client-exited-1", &CLEAN_EXIT, |f| {
        f.set_field(life(f, 0)?.exit?.0, "code", 1)
    }),
    rejected("other-pid-started", &CLIENT_IDENTITY, |f| {
        f.set_field(life(f, 0)?.start, "pid", life(f, 0)?.pid ^ 1 << 30)
    }),
    rejected("other-version-pinned", &CLIENT_IDENTITY, |f| {
        f.inputs().pin.version = "999.0.0".into();
        Some(())
    }),
    rejected("result-of-another-session", &ONE_SESSION, |f| {
        estrange(f, f.plain_turn()?.ended?)
    }),
    rejected("reply-deleted", &CONTROLS_ANSWERED, |f| {
        f.delete([f.exchange(|_| true)?.1])
    }),
    rejected("reply-duplicated", &CONTROLS_ANSWERED, |f| {
        f.duplicate(f.exchange(|_| true)?.1)
    }),
    rejected("result-duplicated", &TURNS_COMPLETE, |f| {
        f.duplicate(f.plain_turn()?.ended?)
    }),
    rejected("result-in-the-next-step", &TURNS_COMPLETE, |f| {
        let end = f.plain_turn()?.ended?;
        f.move_after(end, f.case.course.rows_of(f.case.course.phase_of[end]).end)
    }),
    rejected("request-at-the-tripwire", &NO_MODEL_USE, trip),
    rejected("part-of-a-request-in-a-probe", &NO_MODEL_USE, |f| {
        f.insert_after(
            f.probe()?.sent,
            Entry::Part {
                id: part_id("\"stray\""),
                raw: "\"stray\"".into(),
            },
        )
    }),
    failed("probe-reached-the-model", &NO_MODEL_USE, |f| {
        trip(f).and(f.add_model_turn())
    }),
    rejected("request-part-altered", &REQUESTS_WHOLE, |f| {
        f.set_field(part(f)?, "raw", "\"altered\"")
    }),
    rejected("request-part-deleted", &REQUESTS_WHOLE, |f| {
        f.delete(part(f))
    }),
    rejected("request-deleted", &REQUESTS_WHOLE, |f| {
        let mut main = f
            .case
            .sights
            .iter()
            .filter(|sight| sight.request.class == Class::Main);
        f.delete(
            main.find(|sight| sight.request.reply == Reply::Done)
                .map(|sight| sight.row),
        )
    }),
    rejected("frame-that-is-not-json", &FRAMES_UNDERSTOOD, |f| {
        f.insert_frame(f.exchange(|_| true)?.1, "not JSON")
    }),
    rejected("hook-error-on-stderr", &FRAMES_UNDERSTOOD, |f| {
        let life = life(f, 0).filter(|_| f.brief.synthetic && !f.brief.uses_the_model())?;
        f.insert_after(
            life.start,
            Entry::Log {
                process: life.name.clone(),
                raw: "a hook was skipped".into(),
            },
        )
    }),
];

fn first(f: &Forgery<'_>, wanted: impl Fn(&Entry) -> bool) -> Option<usize> {
    f.rows(wanted).next()
}

fn last_row(f: &Forgery<'_>) -> Option<usize> {
    f.case.course.rows.len().checked_sub(1)
}

fn life<'a>(f: &Forgery<'a>, index: usize) -> Option<&'a Life> {
    f.case.course.lives.get(index)
}

fn snapshot(f: &Forgery<'_>) -> Option<usize> {
    first(
        f,
        |entry| matches!(entry, Entry::Stage { written, .. } if !written.is_empty()),
    )
}

/// The first message that a model was shown.
fn part(f: &Forgery<'_>) -> Option<usize> {
    let wanted = f.case.sights.first()?.request.messages.first()?;
    first(
        f,
        |entry| matches!(entry, Entry::Part { id, .. } if id == wanted),
    )
}

fn trip(f: &mut Forgery<'_>) -> Option<()> {
    f.insert_after(
        f.probe()?.sent,
        Entry::Tripwire {
            line: "POST /model".into(),
            model: true,
        },
    )
}

/// The row names a session that its process never had.
pub(super) fn estrange(f: &mut Forgery<'_>, row: usize) -> Option<()> {
    let (sessions, raw) = (
        f.reading.sessions.get(f.case.course.life_at(row)?)?,
        f.case.entry(row).raw()?,
    );
    f.replace(
        [row],
        sessions.iter().find(|session| raw.contains(*session))?,
        "another-session",
    )
}
