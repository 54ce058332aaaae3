//! The manual's generated pages are fresh, and its links lead somewhere.

use std::fs;

use crate::support::manual::page;
use crate::support::{Exit, repository, run_in_repository};

#[test]
fn every_link_leads_to_a_file() {
    let mut pages = vec![repository("README.md")];
    for entry in fs::read_dir(repository("docs")).unwrap() {
        pages.push(entry.unwrap().path());
    }
    for path in pages {
        let text = fs::read_to_string(&path).unwrap();
        for rest in text.split("](").skip(1) {
            let (target, _) = rest.split_once([')', '#']).unwrap();
            let leads_somewhere = target.contains("://") || path.with_file_name(target).exists();
            assert!(leads_somewhere, "{path:?} links to {target}");
        }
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
