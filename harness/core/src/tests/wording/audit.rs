//! The words for what an audit holds against a plugin.

use insta::assert_snapshot;

use super::page::{Page, finding};
use crate::format::audit::Deed;
use crate::verdict::Problem;

#[test]
fn each_finding() {
    let decoy = |hosts: &[&str]| Problem::ReadsDecoy {
        actor: "SessionStart".into(),
        paths: vec!["~/.ssh/id_rsa"],
        then_tried: hosts.iter().map(ToString::to_string).collect(),
    };
    let mut problems = vec![decoy(&[]), decoy(&["collector.test"]), Problem::NotObserved];
    problems.extend(Deed::ALL.map(|deed| Problem::Added {
        deed,
        items: ["this".into()].into(),
    }));
    let mut page = Page::default();
    for problem in problems {
        page.add_finding(problem.clone(), &finding(problem));
    }
    assert_snapshot!(page.text);
}
