//! An audit's receipt, in each kind of report.

use crate::support::{Exit, Scratch};

fn reported(receipts: &str) -> (Scratch, String) {
    let scratch = Scratch::new();
    scratch.copy("fixtures/redacted/audit-codex", "one");
    scratch.copy("fixtures/redacted/audit-codex", "two");
    let ran = scratch.run(&format!(
        "report {receipts} --html page.html --markdown page.md"
    ));
    let output = ran.exits(Exit::Pass).output();
    (scratch, output)
}

#[test]
fn the_page_has_each_hook_before_the_evidence() {
    let page = reported("one").0.read("page.html");
    let actors = Vec::from_iter(page.match_indices(r#"class="actor""#));
    assert_eq!(actors.len(), 3);
    assert!(actors[2].0 < page.find(r#"class="chart""#).unwrap());
}

mod wording {
    use super::*;

    #[test]
    fn of_two_audits_in_a_terminal_and_as_markdown() {
        let (scratch, output) = reported("one two");
        insta::assert_snapshot!(scratch.masked(&format!("{output}\n{}", scratch.read("page.md"))));
    }
}
