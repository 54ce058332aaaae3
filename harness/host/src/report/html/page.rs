//! The page around the articles, with the grid and the clients side by side.

use std::cmp::Reverse;

use askama::Template;
use tenterhook_core::format::receipt::{Receipt, ReceiptFiles};

use super::article::article;
use crate::error::{Error, Result};
use crate::report::audit;
use crate::report::batch::{Batch, Mark};
use crate::report::comparison::{Comparison, comparisons};
use crate::report::escape::legible;
use crate::report::grid::{Grid, GridRow};
use crate::run::Judged;

/// How every such file begins.
pub const SIGN: &str = "<!DOCTYPE html>\n<!-- tenterhook report -->";

/// A whole article holds its journal, and weighs half a megabyte or more. So a page of many receipts
/// has only this many whole, and gives them to the first that do not pass.
const MAX_WHOLE_ARTICLES: usize = 8;

/// Each is rendered by itself, so that only one journal is in memory at a time.
pub struct Articles {
    rendered: Vec<String>,
    has_room_for_all: bool,
    whole: usize,
}

impl Articles {
    pub fn for_page_of(receipts: usize) -> Self {
        Self {
            rendered: Vec::new(),
            has_room_for_all: receipts <= MAX_WHOLE_ARTICLES,
            whole: 0,
        }
    }

    pub fn add(&mut self, judged: &Judged, receipt: &Receipt, files: &ReceiptFiles) -> Result<()> {
        let deserves_room = Mark::of(judged) != Mark::Pass && self.whole < MAX_WHOLE_ARTICLES;
        let is_whole = self.has_room_for_all || deserves_room;
        self.whole += usize::from(is_whole);
        let run = self.rendered.len();
        self.rendered
            .push(article(run, is_whole, judged, receipt, files)?);
        Ok(())
    }
}

#[derive(Template)]
#[template(path = "page.html")]
struct Page<'a> {
    batch: &'a Batch,
    grid: &'a Grid,
    comparisons: Vec<Comparison<'a>>,
    audits: Option<audit::Table>,
    /// The worst first.
    articles: Vec<&'a str>,
}

/// `articles` are those of the batch's first runs: the ones that have a receipt.
pub fn page(batch: &Batch, articles: &Articles) -> Result<String> {
    let mut grid = Grid::of(batch);
    let worst_of = |row: &GridRow| row.cells.iter().flatten().map(|it| it.mark).max();
    grid.rows.sort_by_key(|row| Reverse(worst_of(row)));
    let mut marked = Vec::from_iter(batch.judged.iter().zip(&articles.rendered));
    marked
        .sort_by_key(|(judged, _)| (Reverse(Mark::of(judged)), judged.report.findings.is_empty()));
    let audits = audit::Table::of(batch);
    let page = Page {
        batch,
        grid: &grid,
        comparisons: if audits.is_some() {
            Vec::new()
        } else {
            comparisons(batch, &grid)
        },
        audits,
        articles: marked.iter().map(|(_, html)| html.as_str()).collect(),
    };
    let html = page.render().map_err(Error::internal)?;
    // The markup itself holds no control character but the line feed, so this changes only text.
    Ok(format!("{SIGN}\n{}\n", legible(&html)))
}

impl Page<'_> {
    fn article_of(&self, run: &Option<usize>) -> Option<usize> {
        run.filter(|run| *run < self.articles.len())
    }
}
