//! The manual's generated pages are fresh, its links lead somewhere, and its commands parse.

use std::collections::BTreeSet;
use std::fs;

use crate::support::manual::{page, pages};
use crate::support::{Exit, Scratch, repository, run_in_repository};

const FENCE: &str = "```";

/// How a line begins that runs the program.
const INVOCATIONS: [&str; 3] = ["tenterhook ", "$ tenterhook ", "cargo run --release -- "];

/// clap ends each of its errors with this, and the program's own errors do not.
const USAGE_ERROR: &str = "For more information, try '--help'.";

/// A page's text without its fenced blocks.
fn prose(text: &str) -> String {
    text.split(FENCE).step_by(2).collect()
}

/// The anchors that GitHub gives a page's headings.
fn anchors(text: &str) -> Vec<String> {
    let mut anchors = Vec::new();
    for line in prose(text).lines().filter(|line| line.starts_with('#')) {
        let mut heading = line.trim_start_matches('#').trim().to_lowercase();
        heading.retain(|it| it.is_alphanumeric() || " -_".contains(it));
        anchors.push(heading.replace(' ', "-"));
    }
    anchors
}

/// The arguments of each command line that a page shows, in a fenced block or within a sentence.
fn command_lines(text: &str) -> Vec<String> {
    let mut code = Vec::new();
    for block in text.split(FENCE).skip(1).step_by(2) {
        code.extend(block.lines().map(String::from));
    }
    for span in prose(text).split('`').skip(1).step_by(2) {
        code.push(span.replace('\n', " "));
    }
    let mut found = Vec::new();
    for line in &code {
        for start in INVOCATIONS {
            found.extend(line.strip_prefix(start).map(String::from));
        }
    }
    found
}

/// This really runs the command, because `--help` would skip clap's checks for missing and
/// conflicting arguments. With no files, no cache and nothing on `PATH`, it ends at once.
fn usage_error(arguments: &str) -> Option<String> {
    let stderr = Scratch::new().run(arguments).stderr;
    stderr.contains(USAGE_ERROR).then_some(stderr)
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    for path in pages() {
        for rest in prose(&page(&path)).split("](").skip(1) {
            let (link, _) = rest.split_once(')').unwrap();
            if link.contains("://") {
                continue;
            }
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let mut target = repository(&path);
            if !file.is_empty() {
                target.set_file_name(file);
            }
            assert!(target.exists(), "{path}: no file for {link}");
            if !anchor.is_empty() {
                let headings = anchors(&fs::read_to_string(target).unwrap());
                let has_heading = headings.iter().any(|it| it == anchor);
                assert!(has_heading, "{path}: no heading for {link}");
            }
        }
    }
}

#[test]
fn every_command_line_parses() {
    let mut shown = BTreeSet::new();
    for path in pages() {
        shown.extend(command_lines(&page(&path)));
    }
    assert!(shown.contains("check --client all"), "{shown:#?}");
    for arguments in shown {
        // A rule's note leaves the number to the reader.
        let arguments = arguments.replace("--row N", "--row 1");
        assert_eq!(usage_error(&arguments), None, "tenterhook {arguments}");
    }
}

#[test]
fn a_wrong_command_line_in_the_manual_would_be_noticed() {
    for arguments in ["chek", "check --clint all", "check --sandbox none", "show"] {
        assert!(usage_error(arguments).is_some(), "{arguments}");
    }
}

/// The committed pages serve as the snapshots here. `scripts/generate-docs` rewrites them.
mod wording {
    use tenterhook_core::clients;

    use super::*;

    #[track_caller]
    fn assert_is_output_of(path: &str, command: &str) {
        let generated = run_in_repository(command).exits(Exit::Pass).stdout;
        assert!(generated == page(path), "{path}: run scripts/generate-docs");
    }

    #[test]
    fn the_list_of_rules_is_fresh() {
        assert_is_output_of("docs/rules.md", "explain");
    }

    #[test]
    fn the_measured_tables_are_fresh() {
        let mut files = clients::names();
        files.sort_unstable();
        let paths = files
            .iter()
            .map(|name| format!("fixtures/conformance/{name}.json"));
        let command = format!("generate tables {}", Vec::from_iter(paths).join(" "));
        let tables = run_in_repository(&command).exits(Exit::Pass).stdout;
        let between_marks = format!("<!-- measured -->\n{tables}<!-- end of measured -->\n");
        let is_fresh = page("docs/clients.md").contains(&between_marks);
        assert!(is_fresh, "docs/clients.md: run scripts/generate-docs");
    }

    #[test]
    fn the_schemas_are_fresh() {
        for entry in fs::read_dir(repository("schemas")).unwrap() {
            let file = entry.unwrap().file_name().into_string().unwrap();
            let name = file.strip_suffix(".json").unwrap();
            let command = format!("generate schema {name}");
            assert_is_output_of(&format!("schemas/{file}"), &command);
        }
    }

    #[test]
    fn of_one_rule() {
        insta::assert_snapshot!(run_in_repository("explain trust-honoured").output());
    }
}
