//! The command `report`: replays receipts, names the cells that their matrix lacks, and writes the
//! HTML and Markdown pages.

use std::path::{Path, PathBuf};

use super::stored::{StoredReceipts, Unreadable};
use crate::error::{Error, Result};
use crate::report::batch::{Batch, Broken, cell_by_path};
use crate::report::{RunKind, html, markdown, missing};
use crate::report_file::{ReportFile, ReportKind, require_distinct};
use crate::run::Judged;

/// What the user asked `report` to do.
pub struct ReportRequest<'a> {
    pub receipts: &'a [PathBuf],
    pub signers: Option<&'a Path>,
    pub html: Option<&'a Path>,
    pub markdown: Option<&'a Path>,
    /// The caller writes these. They are named here so that no other report takes their paths.
    pub other_files: Vec<&'a Path>,
}

/// What `report` has to say, in the order in which it comes.
pub enum ReportProgress<'a> {
    /// This many receipts were found.
    Found(usize),
    /// The verdict on a receipt, or on a cell that has none.
    Judged(&'a Judged),
    Unreadable(&'a Broken),
    /// The only receipt is one of this many cells, and the others are not looked for.
    OneOf(usize),
    PageNotWritten(Error),
}

pub fn report(
    request: &ReportRequest<'_>,
    mut on_progress: impl FnMut(ReportProgress<'_>),
) -> Result<()> {
    let pages = request.html.into_iter().chain(request.markdown);
    require_distinct(pages.chain(request.other_files.iter().copied()))?;
    let html_file = ReportFile::claim(ReportKind::Html, request.html)?;
    let markdown_file = ReportFile::claim(ReportKind::Markdown, request.markdown)?;
    let stored = StoredReceipts::find(request.receipts, request.signers)?;
    // Who names one receipt's own folder asks about that run, and not about its matrix.
    let is_lone = stored.paths() == [&request.receipts[0]] && request.receipts[0].is_dir();
    let receipts = stored.paths().len();
    on_progress(ReportProgress::Found(receipts));

    let mut batch = Batch::default();
    let mut articles = html::Articles::for_page_of(receipts);
    for replayed in stored.replay() {
        match replayed {
            Ok(run) => {
                if html_file.is_some() {
                    articles.add(&run.judged, &run.receipt, &run.files)?;
                }
                on_progress(ReportProgress::Judged(&run.judged));
                batch.judged.push(run.judged);
            }
            Err(unreadable) => {
                let broken = as_broken_cell(unreadable);
                on_progress(ReportProgress::Unreadable(&broken));
                batch.broken.push(broken);
            }
        }
    }

    let missing = missing::cells(&batch.judged)?;
    if !is_lone {
        for judged in missing {
            on_progress(ReportProgress::Judged(&judged));
            batch.judged.push(judged);
        }
    } else if !missing.is_empty() {
        on_progress(ReportProgress::OneOf(missing.len() + 1));
    }

    if let Some(file) = html_file
        && let Err(error) = html::page(&batch, &articles).and_then(|page| file.write(&page))
    {
        on_progress(ReportProgress::PageNotWritten(error));
    }
    if let Some(file) = markdown_file
        && let Err(error) = file.write(&markdown::page(&batch, RunKind::Replayed))
    {
        on_progress(ReportProgress::PageNotWritten(error));
    }
    Ok(())
}

/// An unreadable receipt names no scenario or client, so the grid files it under its path.
fn as_broken_cell(unreadable: Unreadable) -> Broken {
    Broken {
        cell: Some(cell_by_path(&unreadable.path)),
        error: unreadable.error,
    }
}
