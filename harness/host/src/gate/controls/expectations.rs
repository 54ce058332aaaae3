//! Controls on expectations. The scenario stays as it is; the evidence that met one of them is taken away.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Control, Forgery, failed};
use crate::gate::hook_runs::HookRun;
use crate::journal::{Class, Entry, part_id};
use crate::rules::{
    EXPECT_ASKED, EXPECT_BLOCKED, EXPECT_BUILD, EXPECT_CONTINUED, EXPECT_DENIED, EXPECT_FILE,
    EXPECT_MODEL, EXPECT_RAN, EXPECT_REWRITTEN,
};
use crate::scenario::Expect;
use crate::scenario::file::{Happening, List};

pub static CONTROLS: &[Control] = &[
    failed("guard-never-refused", &EXPECT_DENIED, |f| {
        silence(f, |expect| happened(&expect.denied))
    }),
    failed("reason-kept-from-the-model", &EXPECT_DENIED, |f| {
        withhold(
            f,
            f.expecting(|expect| expect.denied.as_ref()?.texts().first())?
                .1,
        )
    }),
    failed("hook-never-asked", &EXPECT_ASKED, |f| {
        silence(f, |expect| expect.asked == Some(true))
    }),
    failed("hook-never-rewrote", &EXPECT_REWRITTEN, |f| {
        silence(f, |expect| happened(&expect.rewritten))
    }),
    failed("hook-never-blocked", &EXPECT_BLOCKED, |f| {
        silence(f, |expect| happened(&expect.blocked))
    }),
    failed("hook-never-held-the-turn", &EXPECT_CONTINUED, |f| {
        silence(f, |expect| happened(&expect.continued))
    }),
    failed("hook-never-ran", &EXPECT_RAN, |f| {
        let (phase, event) = f.expecting(|expect| one_of(&expect.ran))?;
        erase(f, phase, |run| run.event == *event)
    }),
    failed("no-build-ran", &EXPECT_BUILD, |f| {
        let is_a_build = |name: &String| {
            f.brief
                .inputs
                .builds
                .iter()
                .any(|build| build.name == *name)
        };
        let (phase, _) = f.expecting(|expect| {
            expect
                .build
                .as_ref()
                .filter(|names| names.iter().all(is_a_build))
        })?;
        (!f.brief.synthetic).then(|| erase(f, phase, |_| true))?
    }),
    failed("text-kept-from-the-model", &EXPECT_MODEL, |f| {
        withhold(f, f.expecting(|e| one_of(&e.model_sees))?.1)
    }),
    failed("text-kept-from-the-subagent", &EXPECT_MODEL, |f| {
        withhold(f, f.expecting(|e| one_of(&e.subagent_sees))?.1)
    }),
    failed("text-leaked-to-the-model", &EXPECT_MODEL, |f| {
        let (phase, text) = f.expecting(|expect| one_of(&expect.model_never_sees))?;
        let sight = f
            .case
            .sights_in(phase)
            .iter()
            .rfind(|sight| sight.request.class == Class::Main)?;
        f.show_model(sight.row, &format!("A hook adds: {text}"))
    }),
    failed("file-gone", &EXPECT_FILE, |f| {
        look(f, f.expecting(|expect| one_of(&expect.file))?, None)
    }),
    failed("file-appeared", &EXPECT_FILE, |f| {
        look(f, f.expecting(|expect| one_of(&expect.no_file))?, Some(""))
    }),
    failed("file-emptied", &EXPECT_FILE, |f| {
        let filled = f.expecting(|expect| {
            let mut files = expect.file_contains.iter().flatten();
            files
                .find(|(_, texts)| texts.iter().any(|text| !text.is_empty()))
                .map(|(path, _)| path)
        });
        look(f, filled?, Some(""))
    }),
];

fn happened(said: &Option<Happening>) -> bool {
    said.as_ref().is_some_and(Happening::happened)
}

fn one_of(list: &Option<List<String>>) -> Option<&String> {
    list.as_ref()?.first()
}

/// By both witnesses, each hook that answered in such a step exits 0 and says nothing.
fn silence(f: &mut Forgery<'_>, wanted: impl Fn(&Expect) -> bool) -> Option<()> {
    let (phase, ()) = f.expecting(|expect| wanted(expect).then_some(()))?;
    let answers = |run: &&HookRun<'_>| {
        run.exit == Some(2) || !run.stdout.is_empty() || run.answer.refusal.is_some()
    };
    f.case
        .own_runs(phase)
        .into_iter()
        .filter(answers)
        .try_for_each(|run| {
            f.retell(run, |end| {
                (end.exit, end.stdout, end.stderr) = (Some(0), String::new(), String::new())
            })
        })
}

/// Every witness of these runs of a step is gone.
fn erase(f: &mut Forgery<'_>, phase: usize, wanted: impl Fn(&HookRun<'_>) -> bool) -> Option<()> {
    let runs = [f.case.own_runs(phase), f.case.startup_runs(phase)].concat();
    f.delete(
        runs.into_iter()
            .filter(|run| wanted(run))
            .flat_map(|run| run.rows.clone()),
    )
}

/// No model request holds this text, and each part has the id of what is left of it.
fn withhold(f: &mut Forgery<'_>, text: &str) -> Option<()> {
    fn blank(value: &mut Value, text: &str) {
        match value {
            Value::String(held) => *held = held.replace(text, "\u{fffd}"),
            Value::Array(items) => items.iter_mut().for_each(|item| blank(item, text)),
            Value::Object(fields) => fields.values_mut().for_each(|field| blank(field, text)),
            _ => {}
        }
    }
    let mut renamed = BTreeMap::new();
    for (row, entry) in f.case.entries() {
        match entry {
            Entry::Part { id, .. } if f.edit(row, |part| blank(part, text)).is_some() => {
                let new = part_id(f.slot(row).first()?.raw()?);
                f.set_field(row, "id", &*new)?;
                renamed.insert(id, new);
            }
            Entry::ModelRequest(request) => {
                let mut request = request.clone();
                for id in request
                    .messages
                    .iter_mut()
                    .chain(request.fields.values_mut())
                {
                    *id = renamed.get(id).unwrap_or(id).clone();
                }
                *f.slot(row) = vec![Entry::ModelRequest(request)];
            }
            _ => {}
        }
    }
    (!renamed.is_empty() && !text.is_empty()).then_some(())
}

/// After the step, the guest finds this text at the path, or no file.
fn look(f: &mut Forgery<'_>, (phase, path): (usize, &String), text: Option<&str>) -> Option<()> {
    let (row, _) = f
        .case
        .entries_of(phase)
        .rfind(|(_, entry)| matches!(entry, Entry::Look { .. }))?;
    let places = f.brief.places_of(path);
    f.change(row, |entry| {
        let Entry::Look { found } = entry else {
            return None;
        };
        for place in places {
            *found.get_mut(&place)? = text
                .map(|text| (place.clone(), text.to_owned()))
                .into_iter()
                .collect();
        }
        Some(())
    })
}
