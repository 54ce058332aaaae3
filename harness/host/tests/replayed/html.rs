//! The HTML report: one page that stands alone. `live::noisy_hook` shows that it escapes text.

use std::collections::BTreeSet;

use crate::support::{Exit, Scratch, run_in_repository};

/// The page for these arguments of `report`, which may name any stored receipt.
fn page(arguments: &str, exit: Exit) -> String {
    let scratch = Scratch::new();
    scratch.link("fixtures");
    scratch.link("receipts");
    let ran = scratch.run(&format!("report {arguments} --html page.html"));
    ran.exits(exit);
    scratch.read("page.html")
}

/// Every value that an attribute has on the page.
fn values_of<'a>(attribute: &str, page: &'a str) -> BTreeSet<&'a str> {
    let mut values = BTreeSet::new();
    for rest in page.split(&format!(" {attribute}=\"")).skip(1) {
        let (value, _) = rest.split_once('"').unwrap();
        values.insert(value);
    }
    values
}

#[test]
fn each_link_leads_to_a_place_on_the_page_and_nothing_is_loaded() {
    let page = page(
        "receipts/lifecycle-embedded receipts/lifecycle-codex \
        fixtures/format-1/rejected-deadline-codex",
        Exit::Rejected,
    );
    let links = values_of("href", &page);
    let ids = values_of("id", &page);
    // Each run, and a row of the first one's journal.
    for link in ["#r0", "#r1", "#r2", "#r0-20"] {
        assert!(links.contains(link), "{link}");
    }
    for link in links {
        let id = link.strip_prefix('#').expect("a link leaves the page");
        assert!(ids.contains(id), "{link}");
    }
    assert!(values_of("src", &page).is_empty());
    assert!(!page.contains("url("));
}

#[test]
fn the_page_lists_the_rules_that_apply_and_no_others() {
    let page = page("receipts/lifecycle-codex", Exit::Pass);
    for rule in ["no-model-use", "expect-build", "trust-honoured"] {
        assert!(page.contains(rule), "{rule}");
    }
    assert!(!page.contains("expect-denied"), "no step expects a refusal");
}

#[test]
fn the_page_claims_nothing_about_trust_for_a_client_that_asks_for_none() {
    let page = page("receipts/lifecycle-embedded", Exit::Pass);
    assert!(!page.contains("trust-honoured"));
}

#[test]
fn a_check_has_its_hooks_on_the_page_for_each_client() {
    let receipts = "fixtures/redacted/check-claude-code fixtures/redacted/check-codex";
    let page = page(receipts, Exit::Pass);
    assert_eq!(page.matches("<code>PreToolUse</code>").count(), 2);
}

#[test]
fn a_cell_with_no_receipt_is_marked_on_the_page() {
    let receipts = "fixtures/redacted/project-claude-code fixtures/redacted/project-codex";
    let page = page(receipts, Exit::Rejected);
    assert!(values_of("class", &page).contains("chip missing"));
}

#[test]
fn the_page_holds_each_finding_and_limit_that_the_json_has() {
    let receipt = "fixtures/format-1/lifecycle-claude-code-2.1.143";
    let page = page(receipt, Exit::Fail);
    let report = run_in_repository(&format!("replay {receipt} --json")).report();
    let mut sentences = report.limits;
    sentences.extend(report.findings.into_iter().map(|it| it.message));
    for sentence in sentences {
        // The page escapes some characters, so this looks only for what lies between them.
        for part in sentence.split(['\'', '"', '&', '<', '>']) {
            assert!(page.contains(part), "{sentence}");
        }
    }
}

mod wording {
    use regex::Regex;

    use super::*;

    /// The page's headings, and what it says of replays and signatures.
    #[test]
    fn of_a_signed_receipt_and_an_unsigned_one() {
        let page = page(
            "fixtures/format-1/signed-claude-code fixtures/format-1/try-refused-codex \
            --signers fixtures/format-1/allowed_signers",
            Exit::Rejected,
        );
        let wanted = Regex::new(r"<h\d[^>]*>([^<]+)|>([^<]*(?:uthenticated|replay)[^<]*)").unwrap();
        let mut text = String::new();
        for found in wanted.captures_iter(&page) {
            let (_, [words]) = found.extract();
            text += &format!("{}\n", words.trim());
        }
        insta::assert_snapshot!(text);
    }
}

#[test]
fn a_hundred_receipts_fit_in_ten_megabytes_with_the_failure_first_and_whole() {
    let scratch = Scratch::new();
    for number in 0..99 {
        scratch.copy("receipts/lifecycle-embedded", &format!("all/{number}"));
    }
    scratch.copy("fixtures/format-1/answer-ignored-claude-code", "all/last");
    scratch.run("report all --html page.html").exits(Exit::Fail);
    let page = scratch.read("page.html");
    assert!(page.len() < 10_000_000);
    assert_eq!(page.find("<article "), page.find(r#"<article id="r99""#));
    let ids = values_of("id", &page);
    assert!(ids.contains("r99-20"));
    for link in values_of("href", &page) {
        assert!(ids.contains(&link[1..]), "{link}");
    }
}
