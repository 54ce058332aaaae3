//! GitHub Actions' workflow commands: findings as annotations, and keeping all other text from
//! being taken for one.

use std::collections::BTreeMap;
use std::path::Path;

use anstream::adapter::strip_str;
use tenterhook_core::format::inputs::CellName;
use tenterhook_core::report::ReportedFinding;
use tenterhook_core::util::text::{clipped, line_at};

use super::batch::{Batch, Broken, cell_of};
use super::escape::legible;
use super::notes::{file_of, in_words, severity_word};
use crate::run::Judged;

const MAX_TITLE_CHARACTERS: usize = 200;
const MAX_MESSAGE_CHARACTERS: usize = 4000;

/// Gives a path of this machine relative to the job's workspace, if it lies there.
type Locate<'a> = &'a dyn Fn(&Path) -> Option<String>;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Annotation {
    level: &'static str,
    place: Option<FileLine>,
    rule: &'static str,
    message: String,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct FileLine {
    file: String,
    line: usize,
}

/// One command a line.
pub fn annotations(batch: &Batch, locate: impl Fn(&Path) -> Option<String>) -> String {
    // GitHub shows ten errors a step, so what several runs found alike is told once.
    let mut runs_by_annotation: BTreeMap<Annotation, Vec<String>> = BTreeMap::new();
    for judged in &batch.judged {
        for finding in &judged.report.findings {
            for annotation in of_finding(finding, judged, &locate) {
                runs_by_annotation
                    .entry(annotation)
                    .or_default()
                    .push(run_name(&cell_of(judged)));
            }
        }
    }
    for broken in &batch.broken {
        let runs = runs_by_annotation
            .entry(of_error(broken, &locate))
            .or_default();
        runs.extend(broken.cell.as_ref().map(run_name));
    }
    runs_by_annotation
        .into_iter()
        .map(|(annotation, runs)| annotation.command(runs))
        .collect()
}

fn run_name(cell: &CellName) -> String {
    format!("{} on {}", cell.title, cell.client)
}

/// One at the hook's line and one at the scenario's, or else one with no place.
fn of_finding(finding: &ReportedFinding, judged: &Judged, locate: Locate<'_>) -> Vec<Annotation> {
    let mut places = vec![
        hook_line(finding, judged, locate),
        scenario_line(finding, judged, locate),
    ];
    places.retain(Option::is_some);
    if places.is_empty() {
        places.push(None);
    }
    let level = severity_word(finding);
    let message = in_words(finding, judged);
    places
        .into_iter()
        .map(|place| Annotation {
            level,
            place,
            rule: finding.rule,
            message: message.clone(),
        })
        .collect()
}

fn hook_line(finding: &ReportedFinding, judged: &Judged, locate: Locate<'_>) -> Option<FileLine> {
    // A replay does not know where the plugin is, and a guess could blame another plugin's file.
    judged.build_paths.get(finding.folder)?.as_ref()?;
    Some(FileLine {
        file: locate(&file_of(finding, judged)?)?,
        line: finding.line?,
    })
}

fn scenario_line(
    finding: &ReportedFinding,
    judged: &Judged,
    locate: Locate<'_>,
) -> Option<FileLine> {
    Some(FileLine {
        file: locate(judged.scenario_path.as_ref()?)?,
        line: finding.scenario_line?,
    })
}

fn of_error(Broken { error, .. }: &Broken, locate: Locate<'_>) -> Annotation {
    let place = error.place().and_then(|place| {
        Some(FileLine {
            file: locate(place.path.as_ref())?,
            line: line_at(&place.text, place.span.start),
        })
    });
    Annotation {
        level: "error",
        place,
        rule: "tenterhook",
        message: format!("{error}\nfix: {}", error.remedy()),
    }
}

impl Annotation {
    fn command(self, mut runs: Vec<String>) -> String {
        runs.dedup();
        let mut title = self.rule.to_owned();
        if !runs.is_empty() {
            title = clipped(
                &format!("{title}: {}", runs.join(", ")),
                MAX_TITLE_CHARACTERS,
            );
        }
        let mut properties = String::new();
        if let Some(FileLine { file, line }) = &self.place {
            properties += &format!("file={},line={line},", as_property(file));
        }
        properties += &format!("title={}", as_property(&defused(&legible(&title))));
        let message = defused(&legible(&clipped(&self.message, MAX_MESSAGE_CHARACTERS)));
        format!("::{} {properties}::{}\n", self.level, as_data(&message))
    }
}

fn as_data(text: &str) -> String {
    text.replace('%', "%25")
        .replace('\r', "%0D")
        .replace('\n', "%0A")
}

fn as_property(text: &str) -> String {
    as_data(text).replace(':', "%3A").replace(',', "%2C")
}

/// The runner obeys `::name` at the start of a line, after any blanks, and `##[name]` anywhere.
pub fn defused(text: &str) -> String {
    text.replace("##[", "##\\[")
        .split_inclusive(['\n', '\r'])
        .map(defused_line)
        .collect()
}

fn defused_line(line: &str) -> String {
    let without_colour = strip_str(line).to_string();
    let start = without_colour.trim_start();
    // `::: ` is how a diagnostic names its second file, and no command's name begins so.
    if start.starts_with("::") && !start.starts_with("::: ") {
        line.replacen(':', "\\:", 1)
    } else {
        line.into()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::error::Error;

    const PIECES: &str = r"(::|::error::|##\[|#|%0A|,|\n|\r| |\u{a0}|\x1b\[1m|a){0,12}";

    proptest! {
        #![proptest_config(crate::testing::seeded(500))]

        #[test]
        fn no_defused_line_is_a_command(text in PIECES) {
            for line in defused(&text).split(['\n', '\r']).filter(|line| !line.contains("::: ")) {
                prop_assert!(!strip_str(line).to_string().trim_start().starts_with("::"));
                prop_assert!(!line.contains("##["));
            }
        }

        #[test]
        fn an_annotation_is_one_command_whatever_it_quotes(text in PIECES) {
            let cell = Some(CellName { title: text.clone(), client: text.clone() });
            let broken = vec![Broken { cell, error: Error::input(&text, "end") }];
            let written = annotations(&Batch { broken, ..Batch::default() }, |_| None);

            let rest = written.strip_prefix("::error title=").unwrap();
            let (title, message) = rest.split_once("::").unwrap();
            prop_assert!(title.contains(" on ") && !title.contains([',', ':']));
            prop_assert!(message.ends_with("%0Afix: end\n"));
            prop_assert_eq!(written.matches(['\n', '\r']).count(), 1);
        }
    }
}
