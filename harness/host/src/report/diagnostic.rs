//! Findings and errors in a compiler's manner: the line underlined, the hook at fault, its output,
//! and the fix.

use std::ops::Range;

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use tenterhook_core::report::ReportedFinding;
use tenterhook_core::rules::{Severity, Verdict};
use tenterhook_core::util::text::{clipped, printable, without_bom};

use super::notes::{self, Note, file_of};
use crate::error::Error;
use crate::run::Judged;

const MIN_WIDTH: usize = 40;
const MAX_OUTPUT_CHARACTERS: usize = 1500;
const MAX_ROWS_CITED: usize = 6;

type Excerpt = Snippet<'static, Annotation<'static>>;

pub fn error(error: &Error, width: usize) -> String {
    let mut group = Group::with_title(Level::ERROR.primary_title(printable(error.cause())));
    if let Some(place) = error.place() {
        let underline = AnnotationKind::Primary;
        group = group.element(excerpt(
            &place.path,
            &place.text,
            place.span.clone(),
            underline,
        ));
    }
    render(
        group.element(Level::HELP.message(printable(error.remedy()))),
        width,
    )
}

pub fn finding(finding: &ReportedFinding, judged: &Judged, width: usize) -> String {
    let level = if finding.severity == Severity::Error {
        Level::ERROR
    } else {
        Level::WARNING
    };
    let title = level
        .primary_title(printable(&finding.message))
        .id(finding.rule);
    let mut group = Group::with_title(title).elements(scenario_excerpt(finding, judged));
    group = match declaration_excerpt(finding, judged) {
        Some(excerpt) => group.element(excerpt),
        None => group.elements(bare_place(finding, judged)),
    };
    for Note { label, text } in notes_under(finding) {
        group = group.element(Level::NOTE.with_name(label).message(printable(&text)));
    }
    if let Some(fix) = &finding.fix {
        group = group.element(Level::HELP.with_name("fix").message(printable(fix)));
    }
    if let Some(toml) = &finding.reproduction {
        let pasted = printable(toml.trim());
        group = group.element(Level::NOTE.with_name("scenario").message(pasted));
    }
    // `try` has just shown all that there is.
    if let Some(command) = notes::show_command(finding, judged).filter(|_| judged.story.is_empty())
    {
        group = group.element(Level::HELP.with_name("more").message(printable(&command)));
    }
    render(group, width)
}

fn scenario_excerpt(finding: &ReportedFinding, judged: &Judged) -> Option<Excerpt> {
    let scenario = &judged.inputs.as_ref()?.scenario;
    let path = match &judged.scenario_path {
        Some(path) => path.display().to_string(),
        None => scenario.name.clone(),
    };
    Some(excerpt(
        &path,
        &scenario.text,
        finding.span.clone()?,
        AnnotationKind::Primary,
    ))
}

/// The text comes from the receipt, so a replay can show it too.
fn declaration_excerpt(finding: &ReportedFinding, judged: &Judged) -> Option<Excerpt> {
    let build = judged.inputs.as_ref()?.folder(finding.folder)?;
    let text = without_bom(build.text(finding.file.as_ref()?)?);
    let path = file_of(finding, judged)?.display().to_string();
    let underline = if finding.span.is_some() {
        AnnotationKind::Context
    } else {
        AnnotationKind::Primary
    };
    Some(excerpt(
        &path,
        text,
        span_of_line(text, finding.line?),
        underline,
    ))
}

/// A receipt has no text of a script.
fn bare_place(finding: &ReportedFinding, judged: &Judged) -> Option<Origin<'static>> {
    let path = file_of(finding, judged)?.display().to_string();
    Some(Origin::path(printable(&path)).line(finding.line?))
}

/// Without the blanks at either end of it.
fn span_of_line(text: &str, number: usize) -> Range<usize> {
    let line_start: usize = text
        .split_inclusive('\n')
        .take(number - 1)
        .map(str::len)
        .sum();
    let line = text[line_start..].lines().next().unwrap_or_default();
    let start = line_start + line.len() - line.trim_start().len();
    start..start + line.trim().len()
}

fn notes_under(finding: &ReportedFinding) -> Vec<Note> {
    // Rows help only someone who has to look into the journal, as after a rejection.
    let rows: Vec<String> = finding
        .rows
        .iter()
        .take(MAX_ROWS_CITED)
        .map(usize::to_string)
        .collect();
    let cites_rows = finding.verdict == Verdict::Rejected && !rows.is_empty();
    notes::present([
        ("each", notes::cases_of(finding)),
        ("also at", notes::other_places(finding)),
        ("cause", finding.cause.clone()),
        (
            "output",
            finding
                .evidence
                .as_ref()
                .map(|said| clipped(said, MAX_OUTPUT_CHARACTERS)),
        ),
        ("journal rows", cites_rows.then(|| rows.join(", "))),
    ])
}

fn excerpt(path: &str, text: &str, span: Range<usize>, underline: AnnotationKind) -> Excerpt {
    let span = text.floor_char_boundary(span.start)..text.floor_char_boundary(span.end);
    Snippet::source(with_controls_blanked(text))
        .path(printable(path))
        .annotation(underline.span(span))
}

/// Blanks, and does not spell out, so that every offset stays where it was.
fn with_controls_blanked(text: &str) -> String {
    let mut blanked = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() && c != '\n' && c != '\t' {
            blanked += &" ".repeat(c.len_utf8());
        } else {
            blanked.push(c);
        }
    }
    blanked
}

fn render(group: Group<'_>, width: usize) -> String {
    Renderer::styled()
        .term_width(width.max(MIN_WIDTH))
        .render(&[group])
        + "\n"
}
