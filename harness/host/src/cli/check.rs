//! `check`, `try` and `init`: the commands that need no scenario.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::arguments::{Check, Init, Receipts, Try};
use super::console::Console;
use super::results::Results;
use super::run::{output_folder, runner, with_prefetch};
use super::{Exit, find_rule};
use crate::check::first_scenario::{Quoting, Trial};
use crate::check::{self, scenarios};
use crate::client::{self, Client};
use crate::error::{Error, Result};
use crate::inputs::{CheckPart, Purpose};
use crate::receipt::Evidence;
use crate::report::{shell_word, terminal};
use crate::rules::{Group, PLUGIN_LOADED, Verdict};
use crate::run::{Cell, Judged, Runner, Source, Subject, in_parallel};
use crate::subject::find::{self, Found};
use crate::text::printable;

fn cell(source: Source, client: usize, purpose: Purpose) -> Cell {
    Cell {
        source: Arc::new(source),
        variation: None,
        purpose,
        client,
        matrix: None,
    }
}

fn has_hooks(subject: &Subject, client: &dyn Client) -> bool {
    let declared = client.declared(subject.newest_build(), subject.kind);
    !declared.hooks.is_empty() || !declared.defects.is_empty()
}

fn no_hooks(folder: &Path, subjects: &[&Subject], asked: &dyn Client) -> Error {
    let other = client::ALL
        .into_iter()
        .find(|other| subjects.iter().any(|subject| has_hooks(subject, *other)));
    let remedy = other.map_or(
        "name a folder whose hooks/hooks.json, manifest or settings declare one".into(),
        |other| format!("pass --client {}", other.name()),
    );
    let astray = [
        ".claude-plugin/hooks.json",
        ".claude-plugin/hooks/hooks.json",
        "hooks.json",
    ]
    .into_iter()
    .find(|path| folder.join(path).is_file());
    let remedy = astray.map_or(remedy, |path| {
        format!("the client does not read {path}: move it to hooks/hooks.json")
    });
    Error::input(
        format!("{} declares no hook for {}", folder.display(), asked.name()),
        remedy,
    )
}

/// The one subject in a folder, which must have hooks for every client asked for.
fn only_subject(folder: &Path, runner: &Runner) -> Result<(Found, Subject)> {
    let found = find::one(folder, &client::conventions())?;
    let subject = Subject::at(&found)?;
    match runner
        .options
        .clients
        .iter()
        .find(|wanted| !has_hooks(&subject, wanted.client))
    {
        Some(wanted) => Err(no_hooks(folder, &[&subject], wanted.client)),
        None => Ok((found, subject)),
    }
}

/// One plugin on one client.
struct Task {
    subject: Subject,
    update: Option<Subject>,
    client: usize,
    /// The plugin's folder within a marketplace, which its receipts keep, since two plugins may have one name.
    inner: PathBuf,
}

fn tasks(arguments: &Check, runner: &Runner, console: &Console) -> Result<Vec<Task>> {
    let conventions = client::conventions();
    let search = find::all(&arguments.dir, &conventions)?;
    if search.found.is_empty() {
        return Err(find::nothing_in(&arguments.dir, &conventions));
    }
    let subjects = search
        .found
        .iter()
        .map(Subject::at)
        .collect::<Result<Vec<_>>>()?;
    let (mut tasks, mut skipped) = (Vec::new(), BTreeSet::new());
    for (index, wanted) in runner.options.clients.iter().enumerate() {
        if !subjects
            .iter()
            .any(|subject| has_hooks(subject, wanted.client))
        {
            return Err(no_hooks(
                &arguments.dir,
                &Vec::from_iter(&subjects),
                wanted.client,
            ));
        }
        for (found, subject) in search.found.iter().zip(&subjects) {
            if !has_hooks(subject, wanted.client) {
                skipped.insert(subject.folder_name.clone());
                continue;
            }
            // In a marketplace, the old folder has each plugin at the same place.
            let inner = found
                .folder
                .strip_prefix(&arguments.dir)
                .unwrap_or(Path::new(""));
            let old = |from: &String| {
                Some(Path::new(from).join(inner))
                    .filter(|old| old.is_dir())
                    .map_or(from.clone(), |old| old.display().to_string())
            };
            let update = arguments
                .from
                .as_ref()
                .map(|from| subject.updated_from(&old(from), found))
                .transpose()?;
            tasks.push(Task {
                subject: subject.clone(),
                update,
                client: index,
                inner: inner.into(),
            });
        }
    }
    for (names, why) in [
        (Vec::from_iter(skipped), "no hooks"),
        (search.elsewhere, "their files are elsewhere"),
    ] {
        if !names.is_empty() {
            console.note(&format!(
                "Not checked ({why}): {}\n",
                printable(&names.join(", "))
            ));
        }
    }
    Ok(tasks)
}

pub fn check(arguments: &Check, console: &Console) -> Result<Exit> {
    for id in &arguments.allow {
        if find_rule(id)?.group != Group::Hook {
            return Err(Error::input(
                format!("`{id}` is a rule on the evidence, and cannot be allowed"),
                "only the rules on hooks can; `tenterhook explain` lists them",
            ));
        }
    }
    let runner = runner(&arguments.machine, &arguments.receipts, console)?;
    let mut tasks = tasks(arguments, &runner, console)?;
    let (out, mut results) = (
        output_folder(&arguments.receipts, &runner)?,
        Results::new(console, &arguments.output)?,
    );
    if let Some(shard) = arguments.many.shard {
        tasks = shard.select(tasks, |task| {
            (
                runner.options.clients[task.client].label(),
                task.subject.paths.clone(),
            )
        });
    }
    let work = |task: &Task| {
        let mut done = Vec::new();
        let outcome = check_one(task, arguments, &runner, &out, console, &mut done);
        let wanted = &runner.options.clients[task.client];
        let place = (
            scenarios::name("check", &task.subject, wanted.client),
            wanted.label(),
        );
        (
            place,
            done.into_iter()
                .map(Ok)
                .chain(outcome.err().map(Err))
                .collect(),
        )
    };
    let show = |(place, done): ((String, String), Vec<Result<Judged>>)| {
        done.into_iter()
            .for_each(|result| results.add_cell(Some(place.clone()), result))
    };
    with_prefetch(
        &runner,
        tasks.iter().map(|task| task.client).collect(),
        || in_parallel(&tasks, arguments.many.jobs(), work, show),
    );
    results.close(Some(&out))
}

fn check_one(
    task: &Task,
    arguments: &Check,
    runner: &Runner,
    out: &Path,
    console: &Console,
    done: &mut Vec<Judged>,
) -> Result<()> {
    let wanted = &runner.options.clients[task.client];
    let told = Mutex::new(BTreeSet::new());
    // A hook's line is final only with the whole run, so these go to stderr as progress.
    let show_known = |evidence: &Evidence| {
        let is_news = |hook: &&crate::gate::outcome::HookLine| {
            hook.ran
                && hook.effect != crate::gate::CONTEXT_PENDING
                && told.lock().is_ok_and(|mut told| told.insert(hook.key()))
        };
        let lines: Vec<_> = crate::gate::evaluate(evidence)
            .hooks
            .iter()
            .filter(is_news)
            .map(terminal::hook_line)
            .collect();
        lines
            .iter()
            .for_each(|line| console.passing(&terminal::table(std::slice::from_ref(line))));
    };
    let mut run = |source: Source, part: CheckPart, variation: Option<&str>| {
        if runner.watch.interrupted() {
            return Err(Error::interrupted());
        }
        let observer = (part == CheckPart::Hooks).then_some(&show_known as _);
        let purpose = Purpose::Check {
            part,
            strict: arguments.strict,
            allow: arguments.allow.iter().cloned().collect(),
        };
        let cell = Cell {
            variation: variation.map(String::from),
            ..cell(source, task.client, purpose)
        };
        console.status(&format!("running {} on {}", cell.title(), wanted.label()));
        let judged = runner.run(
            &cell,
            &cell.folder(&out.join(&task.inner), &runner.options.clients),
            observer,
        )?;
        Ok(done.push_mut(judged).report.clone())
    };
    let first = run(
        scenarios::hooks(&task.subject, wanted.client)?,
        CheckPart::Hooks,
        None,
    )?;
    let working = check::working_hooks(&first);
    let loads = first
        .findings
        .iter()
        .all(|finding| finding.rule != PLUGIN_LOADED.id);
    if !working.is_empty() && loads && first.verdict <= Verdict::Fail {
        run(
            scenarios::spaces(&task.subject, wanted.client)?,
            CheckPart::Spaces(working),
            Some("spaces"),
        )?;
    }
    if let Some(subject) = &task.update {
        run(
            scenarios::update(subject, wanted.client)?,
            CheckPart::Update,
            None,
        )?;
    }
    Ok(())
}

pub fn attempt(arguments: &Try, console: &Console) -> Result<Exit> {
    let runner = runner(&arguments.machine, &arguments.receipts, console)?;
    let (_, subject) = only_subject(&arguments.dir, &runner)?;
    let (out, mut results) = (
        output_folder(&arguments.receipts, &runner)?,
        Results::new(console, &arguments.output)?,
    );
    for (index, wanted) in runner
        .options
        .clients
        .iter()
        .enumerate()
        .take_while(|_| !runner.watch.interrupted())
    {
        let step = crate::scenario::file::Step {
            bash: arguments.bash.clone(),
            prompt: arguments.prompt.clone(),
            ..Default::default()
        };
        let source = scenarios::single_step(&step, &subject, wanted.client)?;
        let (cell, clients) = (
            cell(source, index, Purpose::Try {}),
            &runner.options.clients,
        );
        console.status(&format!("running {} on {}", cell.title(), wanted.label()));
        results.add_cell(
            Some((cell.title(), wanted.label())),
            runner.run(
                &cell,
                &if clients.len() == 1 {
                    out.clone()
                } else {
                    cell.folder(&out, clients)
                },
                None,
            ),
        );
    }
    results.close(Some(&out))
}

pub fn init(arguments: &Init, console: &Console) -> Result<Exit> {
    let runner = runner(&arguments.machine, &Receipts::default(), console)?;
    let (found, subject) = only_subject(&arguments.dir, &runner)?;
    let (client, path) = (
        runner.options.clients[0].client,
        found.folder.join("tenterhook.toml"),
    );
    let exists = || {
        Error::input(
            format!("{} is there already", path.display()),
            "run it, or move it away and run `init` again",
        )
    };
    if path.symlink_metadata().is_ok() {
        return Err(exists());
    }
    let out = output_folder(&Receipts::default(), &runner)?;
    console.status("trying the hooks");
    let tried = Trial::new(&subject, client);
    let mut last = runner.run(
        &cell(tried.source()?, 0, Purpose::Try {}),
        &out.join("trial"),
        None,
    )?;
    let trial = last.report.clone();
    for quotes in [Quoting::Context, Quoting::Nothing]
        .into_iter()
        .filter(|_| trial.verdict == Verdict::Pass)
    {
        let Some(source) = tried.first_scenario(&trial, quotes)? else {
            break;
        };
        console.status("running the new scenario");
        let text = source.text.clone();
        last = runner.run(
            &cell(source, 0, Purpose::Run {}),
            &out.join(if quotes == Quoting::Context {
                "scenario"
            } else {
                "plainer"
            }),
            None,
        )?;
        if last.report.verdict == Verdict::Pass {
            std::fs::File::create_new(&path)
                .and_then(|mut file| file.write_all(text.as_bytes()))
                .map_err(|error| match error.kind() {
                    std::io::ErrorKind::AlreadyExists => exists(),
                    _ => Error::unwritable(&path, &error),
                })?;
            let word = printable(&shell_word(path.strip_prefix(".").unwrap_or(&path)));
            console.print(&format!(
                "Wrote {word}, which passes:\n\n{}\nRun it with: tenterhook run {word}\n",
                printable(&text)
            ));
            return Ok(Exit::Pass);
        }
    }
    console.print(&terminal::findings(&last, console.width()));
    console.note(
        "\nNo scenario was written, because no hook ran soundly. `tenterhook check` says why.\n",
    );
    Ok(Exit::from(last.report.verdict).max(Exit::Fail))
}
