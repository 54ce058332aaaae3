//! The page around the articles, with the grid and the clients side by side.

use askama::Template;

use crate::error::{Error, Result};
use crate::report::batch::Batch;
use crate::report::comparison::{Comparison, comparisons};
use crate::report::escape::legible;
use crate::report::grid::{Grid, GridEntry};

/// How every such file begins.
pub const SIGN: &str = "<!DOCTYPE html>\n<!-- tenterhook report -->";

#[derive(Template)]
#[template(path = "page.html")]
struct Page<'a> {
    batch: &'a Batch,
    grid: &'a Grid,
    comparisons: Vec<Comparison<'a>>,
    articles: &'a [String],
}

/// `articles` are those of the batch's first runs: the ones that have a receipt.
pub fn page(batch: &Batch, articles: &[String]) -> Result<String> {
    let grid = Grid::of(batch);
    let page = Page {
        batch,
        grid: &grid,
        comparisons: comparisons(batch, &grid),
        articles,
    };
    let html = page.render().map_err(Error::internal)?;
    // The markup itself holds no control character but the line feed, so this changes only text.
    Ok(format!("{SIGN}\n{}\n", legible(&html)))
}

impl Page<'_> {
    fn article_of(&self, entry: &GridEntry) -> Option<usize> {
        entry.run.filter(|run| *run < self.articles.len())
    }
}
