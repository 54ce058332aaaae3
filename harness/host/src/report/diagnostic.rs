//! Findings and errors in a compiler's manner: the line underlined, the hook at fault, its output, and the fix.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::error::Error;
use crate::rules::{Finding, Severity};
use crate::run::Judged;
use crate::text::{printable, without_bom};

/// A user's file with its control characters blanked, so that every offset stays where it was.
fn harmless(text: &str) -> String {
    text.chars()
        .map(|c| {
            if c.is_control() && c != '\n' && c != '\t' {
                " ".repeat(c.len_utf8())
            } else {
                c.into()
            }
        })
        .collect()
}

fn snippet<'a>(
    path: &str,
    text: &str,
    span: Range<usize>,
    kind: AnnotationKind,
    label: &str,
) -> Snippet<'a, annotate_snippets::Annotation<'a>> {
    let span = text.floor_char_boundary(span.start)..text.floor_char_boundary(span.end);
    let label = Some(printable(label)).filter(|label| !label.is_empty());
    Snippet::source(harmless(text))
        .path(printable(path))
        .annotation(kind.span(span).label(label))
}

fn render(group: Group<'_>, width: usize) -> String {
    Renderer::styled()
        .term_width(width.max(40))
        .render(&[group])
        + "\n"
}

pub fn error(error: &Error, width: usize) -> String {
    let mut group = Group::with_title(Level::ERROR.primary_title(printable(error.cause())));
    if let Some(place) = error.place() {
        group = group.element(snippet(
            &place.path,
            &place.text,
            place.span.clone(),
            AnnotationKind::Primary,
            "",
        ));
    }
    render(
        group.element(Level::HELP.message(printable(error.remedy()))),
        width,
    )
}

/// The path by which the user knows a finding's file.
pub fn file_of(finding: &Finding, judged: &Judged) -> Option<String> {
    let file = finding.file.as_ref()?;
    let folder = judged
        .build_paths
        .get(finding.build)
        .and_then(Option::as_ref);
    let path = folder.map_or_else(|| file.into(), |folder| folder.join(file));
    Some(
        path.components()
            .filter(|part| *part != std::path::Component::CurDir)
            .collect::<std::path::PathBuf>()
            .display()
            .to_string(),
    )
}

pub fn finding(finding: &Finding, judged: &Judged, width: usize) -> String {
    let level = if finding.severity == Severity::Error {
        Level::ERROR
    } else {
        Level::WARNING
    };
    let mut group = Group::with_title(
        level
            .primary_title(printable(&finding.message))
            .id(finding.rule),
    );
    let inputs = judged.inputs.as_ref();
    if let Some((inputs, span)) = inputs.zip(finding.span.clone()) {
        let path = judged.scenario_path.as_ref().map_or_else(
            || inputs.scenario.name.clone(),
            |path| path.display().to_string(),
        );
        group = group.element(snippet(
            &path,
            &inputs.scenario.text,
            span,
            AnnotationKind::Primary,
            "",
        ));
    }
    let declaration = inputs.and_then(|inputs| {
        inputs
            .folders()
            .nth(finding.build)?
            .texts
            .get(finding.file.as_ref()?)
    });
    let cause = finding.cause.as_deref().unwrap_or_default();
    if let (Some(text), Some(line), Some(path)) = (
        declaration.map(|text| without_bom(text)),
        finding.line,
        file_of(finding, judged),
    ) {
        let start: usize = text
            .split_inclusive('\n')
            .take(line - 1)
            .map(str::len)
            .sum();
        let whole = text[start..].lines().next().unwrap_or_default();
        let span = start + whole.len() - whole.trim_start().len()
            ..start
                + whole
                    .trim_end()
                    .len()
                    .max(whole.len() - whole.trim_start().len());
        let kind = if finding.span.is_some() {
            AnnotationKind::Context
        } else {
            AnnotationKind::Primary
        };
        group = group.element(snippet(&path, text, span, kind, ""));
    }
    let rows: Vec<String> = finding.rows.iter().take(6).map(usize::to_string).collect();
    let cites = finding.verdict == crate::rules::Verdict::Rejected && !rows.is_empty();
    let notes = [
        (
            "cause",
            Some(cause.to_owned()).filter(|cause| !cause.is_empty()),
        ),
        (
            "output",
            finding
                .evidence
                .as_ref()
                .map(|evidence| crate::text::clipped(evidence, 1500)),
        ),
        ("journal rows", cites.then(|| rows.join(", "))),
    ];
    for (name, text) in notes
        .into_iter()
        .filter_map(|(name, text)| Some((name, text?)))
    {
        group = group.element(Level::NOTE.with_name(name).message(printable(&text)));
    }
    render(
        group.elements(
            finding
                .fix
                .iter()
                .map(|fix| Level::HELP.with_name("fix").message(printable(fix))),
        ),
        width,
    )
}
