//! Controls on the witnesses of a hook's run: its marker or the recorder, and the client's start and completion.

use super::journal::estrange;
use super::{Control, Forgery, failed, rejected};
use crate::emitter::{self, BLOCKER};
use crate::gate::hook_runs::{Ending, HookRun};
use crate::journal::Entry;
use crate::rules::{
    BLOCKER_HELD, EXPECT_BUILD, HOOKS_PAIRED, LOADED_STATE_FITS, ONE_SESSION, PERMISSION_MODE,
    PROCESS_LIFE, STARTUP_FITS, WITNESSES_AGREE,
};
use crate::subject::Build;

pub static CONTROLS: &[Control] = &[
    rejected("hook-start-deleted", &HOOKS_PAIRED, |f| {
        f.delete([frames(f)?.0])
    }),
    rejected("hook-start-duplicated", &HOOKS_PAIRED, |f| {
        f.duplicate(frames(f)?.0)
    }),
    rejected("hook-start-of-another-session", &ONE_SESSION, |f| {
        estrange(f, frames(f)?.0)
    }),
    rejected("completion-deleted", &HOOKS_PAIRED, |f| {
        f.delete([frames(f)?.1])
    }),
    rejected("completion-duplicated", &HOOKS_PAIRED, |f| {
        f.duplicate(frames(f)?.1)
    }),
    rejected("completion-of-another-session", &ONE_SESSION, |f| {
        estrange(f, frames(f)?.1)
    }),
    rejected("completion-before-its-start", &HOOKS_PAIRED, |f| {
        f.move_after(frames(f)?.0, frames(f)?.1)
    }),
    rejected("completion-after-the-next-prompt", &HOOKS_PAIRED, |f| {
        let next = f.reading.turns.range(calm(f)?.phase + 1..).next()?.1;
        f.move_after(frames(f)?.1, next.sent)
    }),
    rejected("completion-after-the-exit", &PROCESS_LIFE, |f| {
        let (course, completion) = (f.case.course, frames(f)?.1);
        f.move_after(
            completion,
            course.lives[course.life_at(completion)?].exit?.0,
        )
    }),
    rejected("both-frames-deleted", &WITNESSES_AGREE, |f| {
        f.delete(<[usize; 2]>::from(frames(f)?))
    }),
    rejected("hook-input-of-another-session", &ONE_SESSION, |f| {
        f.set(calm(f)?.rows[0], "session_id", "another")
    }),
    rejected("hook-input-in-bypass-mode", &PERMISSION_MODE, |f| {
        f.set(calm(f)?.rows[0], "permission_mode", "bypassPermissions")
    }),
    rejected("marker-with-no-mode", &PERMISSION_MODE, |f| {
        f.set(blocker(f)?.rows[0], "permission_mode", None::<bool>)
    }),
    rejected("marker-after-the-exit", &PROCESS_LIFE, |f| {
        f.move_after(blocker(f)?.rows[0], f.case.course.lives.last()?.exit?.0)
    }),
    rejected("marker-before-its-prompt", &WITNESSES_AGREE, |f| {
        f.move_after(
            marked(f)?.rows[0],
            f.reading.turns.get(&marked(f)?.phase)?.sent - 1,
        )
    }),
    rejected("recorded-start-deleted", &HOOKS_PAIRED, |f| {
        f.delete([recorded(f)?.rows[0]])
    }),
    rejected("recorded-end-deleted", &HOOKS_PAIRED, |f| {
        f.delete([f.recorded_end(recorded(f)?)?.0])
    }),
    rejected("recorded-exit-changed", &WITNESSES_AGREE, |f| {
        f.set_field(f.recorded_end(recorded(f)?)?.0, "exit", 3)
    }),
    rejected("marker-deleted", &WITNESSES_AGREE, |f| {
        f.delete([marked(f)?.rows[0]])
    }),
    rejected("marker-duplicated", &WITNESSES_AGREE, |f| {
        f.duplicate(marked(f)?.rows[0])
    }),
    rejected("marker-of-another-build", &WITNESSES_AGREE, |f| {
        f.set_field(marked(f)?.rows[0], "build", &*builds(f, marked(f)?)?.1.name)
    }),
    rejected("marker-of-an-unknown-build", &WITNESSES_AGREE, |f| {
        f.set_field(marked(f)?.rows[0], "build", "unknown")
    }),
    rejected("marker-relabelled-as-the-blocker", &WITNESSES_AGREE, |f| {
        f.set_field(marked(f)?.rows[0], "build", BLOCKER)
    }),
    rejected("marker-of-an-earlier-probe", &WITNESSES_AGREE, |f| {
        let (old, new) = (
            marked(f)?,
            probed(f).filter(|run| run.marker != Some(BLOCKER)).nth(1)?,
        );
        f.set_field(new.rows[0], "raw", f.case.entry(old.rows[0]).raw()?)
    }),
    rejected("marker-after-its-completion", &WITNESSES_AGREE, |f| {
        f.move_after(marked(f)?.rows[0], f.frames_of(marked(f)?)?.1)
    }),
    rejected("marker-and-frames-deleted", &LOADED_STATE_FITS, |f| {
        f.delete(marked(f)?.rows.clone())
    }),
    rejected(
        "marker-and-frames-of-another-build",
        &LOADED_STATE_FITS,
        |f| {
            let (run, version) = (marked(f)?, |build| f.brief.declared_version(build));
            let (ran, other) =
                builds(f, run).filter(|(ran, other)| version(ran) != version(other))?;
            let is_listed = f.report.steps.get(run.phase)?.listed_version.is_some();
            let listing = f
                .reading
                .turns
                .get(&run.phase)?
                .loaded
                .as_ref()
                .filter(|_| is_listed)?
                .0;
            relabel(f, [&run.rows[..], &[listing]].concat(), ran, other)
        },
    ),
    failed("another-build-by-every-witness", &EXPECT_BUILD, |f| {
        let (run, course) = (marked(f)?, f.case.course);
        let (ran, other) = builds(f, run)?;
        let (phase, wanted) = f.expecting(|expect| expect.build.as_ref())?;
        (phase == run.phase && !wanted.contains(&other.name)).then_some(())?;
        let is_told = |row: &usize| {
            f.case.entry(*row).is_from_client() || f.json(*row)["hook_event_name"].is_string()
        };
        let rows: Vec<usize> = (0..course.rows_of(phase).end).filter(is_told).collect();
        let (old, new) = (
            f.brief.declared_version(ran)?,
            f.brief.declared_version(other)?,
        );
        f.replace(rows.clone(), &format!("\"{old}\""), &format!("\"{new}\""));
        f.replace(rows.clone(), &format!("/{old}/"), &format!("/{new}/"));
        relabel(f, rows, ran, other)
    }),
    rejected("blocker-never-ran", &BLOCKER_HELD, |f| {
        f.delete(blocker(f)?.rows.clone())
    }),
    rejected("blocker-of-another-probe", &WITNESSES_AGREE, |f| {
        let (run, other) = (
            blocker(f)?,
            emitter::probe_prompt(&f.brief.inputs.nonce, usize::MAX),
        );
        f.replace(run.rows.clone(), run.input["prompt"].as_str()?, &other)
    }),
    failed("startup-hook-never-ran", &STARTUP_FITS, |f| {
        f.delete(startup(f)?.rows.clone())
    }),
    rejected("startup-marker-of-a-resumed-session", &STARTUP_FITS, |f| {
        let begins_once = f
            .case
            .runs
            .iter()
            .all(|run| run.event != "SessionStart" || run.subject == "startup");
        let stays = f
            .case
            .phases()
            .all(|(phase, _)| f.case.turn(phase).is_none() || f.case.is_probe(phase));
        f.set(
            startup(f).filter(|_| begins_once && stays)?.rows[0],
            "source",
            "resume",
        )
    }),
];

/// Runs with two witnesses, on an event whose hooks all succeeded at once, so that no other can stand in for them.
fn calm_runs<'a>(f: &Forgery<'a>) -> impl Iterator<Item = &'a HookRun<'a>> {
    let is_calm = |run: &HookRun<'_>| {
        let succeeded =
            (run.exit, run.ending) == (Some(0), Ending::Ended) && run.complaint.is_empty();
        let whole =
            run.marker.is_some() || f.recorded_end(run).is_some_and(|(_, end)| !end.partial);
        succeeded && whole && f.frames_of(run).is_some() && !run.stdout.contains("\"async\"")
    };
    let may_be_late = |event: &str| {
        event == "SessionStart"
            || f.brief
                .all_hooks()
                .any(|(_, hook)| hook.event == event && hook.is_async())
    };
    f.case.runs.iter().filter(move |run| {
        let mut siblings = f
            .case
            .runs_in(run.phase)
            .iter()
            .filter(|other| other.event == run.event);
        f.is_plain(run.phase) && !may_be_late(&run.event) && siblings.all(is_calm)
    })
}

fn calm<'a>(f: &Forgery<'a>) -> Option<&'a HookRun<'a>> {
    calm_runs(f).next()
}

fn frames(f: &Forgery<'_>) -> Option<(usize, usize)> {
    f.frames_of(calm(f)?)
}

fn recorded<'a>(f: &Forgery<'a>) -> Option<&'a HookRun<'a>> {
    calm_runs(f).find(|run| run.marker.is_none())
}

/// The runs that left a marker at a probe.
fn probed<'a>(f: &Forgery<'a>) -> impl Iterator<Item = &'a HookRun<'a>> + use<'a> {
    let case = f.case;
    case.runs.iter().filter(|run| {
        run.marker.is_some() && run.event == "UserPromptSubmit" && case.is_probe(run.phase)
    })
}

/// The synthetic plugin's first answer to a probe.
fn marked<'a>(f: &Forgery<'a>) -> Option<&'a HookRun<'a>> {
    probed(f).find(|run| f.brief.synthetic && run.marker != Some(BLOCKER))
}

fn blocker<'a>(f: &Forgery<'a>) -> Option<&'a HookRun<'a>> {
    probed(f).find(|run| run.marker == Some(BLOCKER))
}

/// Its SessionStart hook, in a run that begins with a probe.
fn startup<'a>(f: &Forgery<'a>) -> Option<&'a HookRun<'a>> {
    let first = marked(f).filter(|run| run.phase == 1 && !f.breaks(&STARTUP_FITS))?;
    f.case
        .runs
        .iter()
        .find(|run| run.event == "SessionStart" && run.phase <= 1 && run.marker == first.marker)
}

/// The build that left this marker, and another.
fn builds<'a>(f: &Forgery<'a>, run: &HookRun<'_>) -> Option<(&'a Build, &'a Build)> {
    let (all, is_its) = (&f.brief.inputs.builds, |build: &&Build| {
        Some(&*build.name) == run.marker
    });
    all.iter()
        .find(is_its)
        .zip(all.iter().find(|build| !is_its(build)))
}

/// In these rows, the hook's command, its words and its marker all name the other build.
fn relabel(f: &mut Forgery<'_>, rows: Vec<usize>, ran: &Build, other: &Build) -> Option<()> {
    for &row in &rows {
        if matches!(f.case.entry(row), Entry::Marker { build, .. } if *build == ran.name) {
            f.set_field(row, "build", &*other.name)?;
        }
    }
    f.replace(
        rows.clone(),
        &emitter::command(&ran.name),
        &emitter::command(&other.name),
    );
    f.replace(
        rows,
        &format!("{} ran on ", ran.name),
        &format!("{} ran on ", other.name),
    )
}
