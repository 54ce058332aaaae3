//! One pass through the sandbox: the inputs and the subject's files go in, and the journal comes
//! back to a draft of the receipt.

use std::collections::BTreeSet;
use std::io::{self, BufWriter, PipeReader, Write};
use std::path::Path;
use std::thread;

use tempfile::NamedTempFile;
use tenterhook_core::format::inputs::{GuestJob, Inputs};
use tenterhook_core::format::receipt::ReceiptFiles;
use tenterhook_core::format::sandbox::SandboxRecord;
use tenterhook_core::plan;

use super::cell::Cell;
use super::journal_sink::{JournalSink, Observer};
use super::kept_workspace::Splitter;
use super::runner::Runner;
use super::subject::Subject;
use super::tools::tools;
use crate::builtin;
use crate::error::{Error, Result};
use crate::packages::Offer;
use crate::receipt::Draft;
use crate::sandbox::Job;

/// A finished pass. Its draft is still to be sealed or discarded.
pub struct Attempt {
    pub draft: Draft,
    /// The receipt as it was read back from the disk.
    pub files: ReceiptFiles,
    pub record: SandboxRecord,
    /// A tar of the workspace, if the cell keeps that and the guest got to its end.
    pub workspace: Option<NamedTempFile>,
}

/// What a pass is given for the subject's sake.
#[derive(Clone, Copy)]
pub struct Supplies<'a> {
    /// The programs that the subject is known to look for.
    pub sought: &'a BTreeSet<String>,
    pub offer: &'a Offer,
}

pub fn attempt(
    runner: &Runner,
    cell: &Cell,
    inputs: &Inputs,
    supplies: Supplies<'_>,
    folder: &Path,
    observer: Option<Observer<'_>>,
) -> Result<Attempt> {
    let sandbox = runner.sandbox()?;
    let client = runner.obtain(&cell.client)?;
    let options = &runner.options;
    let spec = cell.spec(inputs)?;
    let plan = plan::derive(cell.client.client, &spec)
        .map_err(|_| Error::internal("a step that was vetted cannot be planned"))?;
    let default_deadline = spec.default_deadline(plan.len());

    let tools = tools(cell, &spec, options, supplies.sought)?;

    let (draft, journal_file) = Draft::begin(folder, inputs)?;
    let keeps_workspace = cell.keep.is_some();
    let mut output = Splitter::new(
        JournalSink::new(journal_file, inputs, observer),
        keeps_workspace,
    );
    let guest_job = GuestJob {
        inputs: inputs.clone(),
        built_ins: builtin::released().clone(),
        sends_workspace: keeps_workspace,
    };
    let job = Job {
        client: &client.cached,
        installation: &options.installation,
        tools: &tools,
        quota: spec.scenario.limits.quota(spec.format),
        files: &spec.setup.image_files,
        base_image: options.image.as_deref(),
        input: Box::new(start_feeding(
            guest_job,
            &cell.source.subject,
            supplies.offer,
        )?),
        output: &mut output,
        deadline: options.deadline.unwrap_or(default_deadline),
        cache: &runner.cache,
        monitor: &runner.monitor.timed(),
    };
    match sandbox.run(job) {
        Ok(record) => Ok(Attempt {
            files: draft.record(&record)?,
            draft,
            record,
            workspace: output.archive,
        }),
        Err(error) => {
            draft.discard();
            Err(error)
        }
    }
}

/// Gives the guest's stdin, which a new thread fills.
fn start_feeding(job: GuestJob, subject: &Subject, offer: &Offer) -> Result<PipeReader> {
    let (reader, writer) = io::pipe().map_err(Error::internal)?;
    let subject = subject.clone();
    let offer = offer.clone();
    // The thread's error is not needed. A file that cannot be sent leaves the guest with half an
    // archive, which its journal then says.
    thread::spawn(move || feed(&job, &subject, &offer, writer));
    Ok(reader)
}

/// Writes the job on one line, and then every folder's files and the registry's as a tar archive.
fn feed(job: &GuestJob, subject: &Subject, offer: &Offer, pipe: impl Write) -> io::Result<()> {
    let mut pipe = BufWriter::new(pipe);
    serde_json::to_writer(&mut pipe, job)?;
    pipe.write_all(b"\n")?;
    let mut archive = tar::Builder::new(pipe);
    for (index, loaded) in subject.folders().enumerate() {
        loaded.append_to(&mut archive, &index.to_string())?;
    }
    offer.append_to(&mut archive)?;
    archive.into_inner()?.flush()
}
