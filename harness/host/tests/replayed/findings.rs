//! The sentences of every stored receipt's report. `format_1` holds the rest of each report.

mod wording {
    use std::collections::BTreeSet;
    use std::fs;

    use crate::support::{Ran, repository, run_in_repository};

    /// Replays each receipt in `fixtures/format-1`, in the order of their names.
    fn replay_each() -> Vec<Ran> {
        let mut receipts = BTreeSet::new();
        for entry in fs::read_dir(repository("fixtures/format-1")).unwrap() {
            let entry = entry.unwrap();
            if entry.path().join("inputs.json").exists() {
                receipts.insert(entry.file_name().into_string().unwrap());
            }
        }
        let mut replays = Vec::new();
        for name in receipts {
            let command = format!("replay fixtures/format-1/{name} --json");
            replays.push(run_in_repository(&command));
        }
        replays
    }

    #[test]
    fn of_the_stored_receipts() {
        let mut findings = String::new();
        let mut about_hooks = BTreeSet::new();
        let mut limits = BTreeSet::new();
        for ran in replay_each() {
            let report = ran.report();
            let receipt = report.receipt.as_ref().unwrap();
            findings += &format!("# {receipt}\n{}", ran.findings_as_text());
            for run in report.hook_runs() {
                about_hooks.insert(format!("effect: {}\n", run.effect));
            }
            for problem in report.hooks.into_iter().filter_map(|hook| hook.problem) {
                about_hooks.insert(format!("problem: {problem}\n"));
            }
            for limit in report.limits {
                limits.insert(format!("{limit}\n"));
            }
        }
        insta::assert_snapshot!("findings", findings);
        insta::assert_snapshot!("hooks", String::from_iter(about_hooks));
        insta::assert_snapshot!("limits", String::from_iter(limits));
    }
}
