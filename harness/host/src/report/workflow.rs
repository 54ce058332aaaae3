//! GitHub Actions' workflow commands: findings as annotations, and keeping all other text from being taken for one.

use std::collections::BTreeMap;
use std::path::Path;

use super::grid::{Batch, cell_of};
use super::{diagnostic, legible};
use crate::rules::Severity;
use crate::text::{clipped, line_at};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Annotation {
    level: &'static str,
    place: Option<(String, usize)>,
    rule: &'static str,
    message: String,
}

/// One command a line. `locate` gives a path of this machine relative to the workspace, if it lies there.
pub fn annotations(batch: &Batch, locate: impl Fn(&Path) -> Option<String>) -> String {
    // GitHub shows ten errors a step, so what several runs found alike is told once.
    let mut all: BTreeMap<Annotation, Vec<String>> = BTreeMap::new();
    let name = |(title, client): &(String, String)| format!("{title} on {client}");
    for judged in &batch.judged {
        for finding in &judged.report.findings {
            let level = if finding.severity == Severity::Error {
                "error"
            } else {
                "warning"
            };
            // A replay does not know where the plugin is, and a guess could blame another plugin's file.
            let is_here = judged
                .build_paths
                .get(finding.build)
                .is_some_and(Option::is_some);
            let hook = diagnostic::file_of(finding, judged)
                .filter(|_| is_here)
                .and_then(|file| locate(file.as_ref()));
            let scenario = judged.scenario_path.as_deref().and_then(&locate);
            let mut places: Vec<_> =
                [hook.zip(finding.line), scenario.zip(finding.scenario_line)].into();
            places.retain(Option::is_some);
            places.resize(places.len().max(1), None);
            for place in places {
                let message = super::in_words(finding, judged);
                let runs = all
                    .entry(Annotation {
                        level,
                        place,
                        rule: finding.rule,
                        message,
                    })
                    .or_default();
                runs.push(name(&cell_of(judged)));
            }
        }
    }
    for broken in &batch.broken {
        let (error, message) = (
            &broken.error,
            format!("{}\nfix: {}", broken.error, broken.error.remedy()),
        );
        let place = error
            .place()
            .and_then(|at| Some((locate(at.path.as_ref())?, line_at(&at.text, at.span.start))));
        let runs = all
            .entry(Annotation {
                level: "error",
                place,
                rule: "tenterhook",
                message,
            })
            .or_default();
        runs.extend(broken.cell.as_ref().map(name));
    }
    let command = |(
        Annotation {
            level,
            place,
            rule,
            message,
        },
        mut runs,
    ): (Annotation, Vec<String>)| {
        runs.dedup();
        let place = place
            .map(|(file, line)| format!("file={},line={line},", property(&file)))
            .unwrap_or_default();
        let title = if runs.is_empty() {
            rule.into()
        } else {
            clipped(&format!("{rule}: {}", runs.join(", ")), 200)
        };
        let message = data(&defused(&legible(&clipped(&message, 4000))));
        format!(
            "::{level} {place}title={}::{message}\n",
            property(&defused(&legible(&title)))
        )
    };
    all.into_iter().map(command).collect()
}

fn data(text: &str) -> String {
    text.replace('%', "%25")
        .replace('\r', "%0D")
        .replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

/// The runner obeys `::name` at the start of a line, after any blanks, and `##[name]` anywhere.
pub fn defused(text: &str) -> String {
    let line = |line: &str| {
        let plain = anstream::adapter::strip_str(line).to_string();
        // `::: ` is how a diagnostic names its second file, and no command's name begins so.
        let commands = plain
            .trim_start()
            .strip_prefix("::")
            .is_some_and(|rest| !rest.starts_with(": "));
        if commands {
            line.replacen(':', "\\:", 1)
        } else {
            line.into()
        }
    };
    text.replace("##[", "##\\[")
        .split_inclusive(['\n', '\r'])
        .map(line)
        .collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::error::Error;
    use crate::report::grid::Broken;

    const PIECES: &str = r"(::|::error::|##\[|#|%0A|,|\n|\r| |\u{a0}|\x1b\[1m|a){0,12}";

    proptest! {
        #![proptest_config(crate::testing::seeded(500))]

        #[test]
        fn no_defused_line_is_a_command(text in PIECES) {
            for line in defused(&text).split(['\n', '\r']).filter(|line| !line.contains("::: ")) {
                prop_assert!(!anstream::adapter::strip_str(line).to_string().trim_start().starts_with("::"));
                prop_assert!(!line.contains("##["));
            }
        }

        #[test]
        fn an_annotation_is_one_command_whatever_it_quotes(text in PIECES) {
            let broken = Broken { cell: Some((text.clone(), text.clone())), error: Error::input(&text, "end") };
            let written = annotations(&Batch { broken: vec![broken], ..Batch::default() }, |_| None);
            let (properties, message) = written.strip_prefix("::error title=").unwrap().split_once("::").unwrap();
            prop_assert!(properties.contains(" on ") && !properties.contains([',', ':']));
            prop_assert!(message.ends_with("%0Afix: end\n") && written.matches(['\n', '\r']).count() == 1);
        }
    }
}
