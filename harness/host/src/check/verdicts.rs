//! The command `check`: a verdict on each subject in a folder, on each client.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use tenterhook_core::format::build::SubjectKind;
use tenterhook_core::format::inputs::{CellName, Matrix};

use super::subjects::{any_has_hooks, has_hooks, require_hooks};
use super::task::{Context, OnProgress, Progress, Request, Task};
use super::{allowances, runs};
use crate::error::Result;
use crate::run::{Judged, Runner, Subject, WantedClient, in_parallel};
use crate::subject::find::{self, Conventions, Found};

/// Checks every subject in the request's folder, and gives the folder of the receipts.
///
/// `on_results` gets the verdict or error of each run of one subject, by client and then by subject.
pub fn check(
    runner: &Runner,
    request: &Request<'_>,
    on_progress: OnProgress<'_>,
    mut on_results: impl FnMut(CellName, Vec<Result<Judged>>),
) -> Result<PathBuf> {
    let all_tasks = list_tasks(request, &runner.clients, on_progress)?;
    let out = runner.claim_output_folder()?;
    let mut context = Context {
        runner,
        request,
        out: &out,
        on_progress,
        matrix: Matrix::default(),
        has_spare_jobs: request.jobs >= 2 * all_tasks.len(),
    };
    // Bad input is refused, and a task that cannot run is known, before any client is fetched.
    // Every shard lists every task, so that any receipt can tell `report` which others are due.
    let mut vetted = Vec::new();
    for task in &all_tasks {
        vetted.push((task, task.vet_and_list(&mut context)?));
    }
    if let Some(shard) = request.shard {
        vetted = shard.select(vetted, |(task, _)| {
            (task.client.label(), task.subject.build_paths())
        });
    }
    let mut tasks = Vec::new();
    let mut clients = Vec::new();
    for (task, is_fit_to_run) in vetted {
        tasks.push(task);
        if is_fit_to_run {
            clients.push(&task.client);
        }
    }
    runner.while_fetching(&clients, || {
        in_parallel(
            &tasks,
            request.jobs,
            |task| runs::perform(task, &context),
            |task, results| on_results(task.name(), results),
        );
    });
    Ok(out)
}

/// A task for each client and each subject that has hooks for it.
fn list_tasks(
    request: &Request<'_>,
    clients: &[WantedClient],
    on_progress: OnProgress<'_>,
) -> Result<Vec<Task>> {
    let folder = request.target.folder;
    let all = request.target.load_all()?;
    let (found, subjects): (Vec<Found>, Vec<Subject>) = all.loaded.iter().cloned().unzip();
    allowances::check(&request.allow, &subjects)?;

    let mut tasks = Vec::new();
    let mut without_hooks = BTreeSet::new();
    let mut unclaimed = Vec::new();
    for wanted in clients {
        if wanted.is_one_of_all && !any_has_hooks(&all.loaded, wanted.client) {
            unclaimed.push(wanted.profile().name.to_owned());
            continue;
        }
        require_hooks(folder, &all.loaded, wanted.client)?;
        for (found, subject) in &all.loaded {
            if has_hooks(subject, wanted.client) {
                // Where there are plugins, it is they that `--from` updates.
                let is_updated = found.kind == SubjectKind::Plugin || all.loaded.len() == 1;
                let from = request.from.filter(|_| is_updated);
                let mut task = new_task(folder, from, found, subject, wanted)?;
                if let Some(update) = &mut task.update {
                    update.builds[0].build.source = request.from_source.cloned();
                }
                tasks.push(task);
            } else {
                without_hooks.insert(subject.folder_name.clone());
            }
        }
    }
    if tasks.is_empty() {
        require_hooks(folder, &all.loaded, clients[0].client)?;
    }
    tell_not_checked(
        &unclaimed,
        "clients that it declares no hook for",
        on_progress,
    );
    tell_not_checked(&Vec::from_iter(without_hooks), "no hooks", on_progress);
    tell_not_checked(&all.elsewhere, "their files are elsewhere", on_progress);
    let nested = find::unlisted(folder, &found, &Conventions::of_all_clients());
    let nested = Vec::from_iter(nested.iter().map(|path| path.display().to_string()));
    tell_not_checked(
        &nested,
        "plugins that no marketplace here lists",
        on_progress,
    );
    let errors = Vec::from_iter(all.project_error.iter().map(ToString::to_string));
    tell_not_checked(&errors, "the project's own hooks", on_progress);
    Ok(tasks)
}

fn tell_not_checked(names: &[String], reason: &'static str, on_progress: OnProgress<'_>) {
    if !names.is_empty() {
        on_progress(Progress::NotChecked { names, reason });
    }
}

fn new_task(
    folder: &Path,
    from: Option<&str>,
    found: &Found,
    subject: &Subject,
    client: &WantedClient,
) -> Result<Task> {
    let inner_folder = found.folder.strip_prefix(folder);
    let inner_folder = inner_folder.unwrap_or(Path::new(""));
    let update = match from {
        Some(from) => Some(subject.updated_from(&old_build(from, inner_folder), &found.folder)?),
        None => None,
    };
    Ok(Task {
        subject: subject.clone(),
        update,
        client: client.clone(),
        inner_folder: inner_folder.into(),
    })
}

/// Where a plugin's old build is. An old copy of a marketplace has each plugin at the same place.
fn old_build(from: &str, inner_folder: &Path) -> String {
    let same_place = Path::new(from).join(inner_folder);
    if same_place.is_dir() {
        same_place.display().to_string()
    } else {
        from.into()
    }
}
