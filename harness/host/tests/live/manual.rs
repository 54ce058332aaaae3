//! The manual's examples work as it shows them.

use super::machine::{BOTH_CLIENTS, Live};
use crate::support::{Exit, Ran, manual};

const COMMIT_AN_EARLIER_RELEASE: &str = "
    git init -q
    sed -i s/1.1.0/1.0.0/ .claude-plugin/plugin.json
    echo >>hooks/guard.sh
    git add .
    git -c user.name=t -c user.email=t@example.invalid commit -qm old
    git tag v1.0.0
";

/// The example plugin as its author has it: a repository with an earlier release.
fn example_plugin() -> Option<Live> {
    let live = Live::new()?;
    live.copy("examples/careful/.", ".");
    live.shell(COMMIT_AN_EARLIER_RELEASE);
    live.copy("examples/careful/.", ".");
    Some(live)
}

#[test]
fn every_scenario_in_the_manual_passes_on_both_clients() {
    let Some(live) = example_plugin() else { return };
    let scenarios = manual::scenarios();
    for (index, text) in scenarios.iter().enumerate() {
        live.write(&format!("example-{index}.toml"), text);
    }
    let ran = live.drive(&format!("run . {BOTH_CLIENTS}"));
    assert!(ran.exits(Exit::Pass).reports().len() >= 2 * scenarios.len());
}

/// The manual's transcripts serve as the snapshots here. Edit them by hand.
mod wording {
    use super::*;

    /// Runs each `$` line of a page. The output must hold every line that the page shows.
    fn assert_transcripts_are_real(page: &str, live: &Live, exit: Exit) {
        let transcripts = manual::code_blocks(page, "console").concat();
        for exchange in transcripts.split("$ tenterhook ").skip(1) {
            let (arguments, shown) = exchange.split_once('\n').unwrap();
            let output = Ran::of(&mut live.sandboxed(arguments)).exits(exit).output();
            for line in shown.lines() {
                // A heading ends with the sandbox and the time, which vary.
                let line = line.split(", embedded sandbox").next().unwrap();
                let timed = line.rsplit_once(", ").filter(|_| line.ends_with(" ms"));
                let line = timed.map_or(line, |(start, _)| start);
                assert!(output.contains(line), "{page}: no {line:?} in\n{output}");
            }
        }
    }

    #[test]
    fn the_readme_shows_real_output() {
        let Some(live) = Live::new() else { return };
        live.copy("fixtures/cases", "fixtures/cases");
        assert_transcripts_are_real("README.md", &live, Exit::Fail);
    }

    #[test]
    fn the_page_on_checking_shows_real_output() {
        let Some(live) = example_plugin() else { return };
        assert_transcripts_are_real("docs/check.md", &live, Exit::Pass);
    }

    #[test]
    fn the_page_on_tests_shows_real_output() {
        let Some(live) = example_plugin() else { return };
        assert_transcripts_are_real("docs/testing.md", &live, Exit::Pass);
    }

    #[test]
    fn the_page_on_guards_shows_real_output() {
        let Some(live) = example_plugin() else { return };
        let tables = manual::code_blocks("docs/guards.md", "toml");
        live.write("tenterhook.toml", &tables[0]);
        assert_transcripts_are_real("docs/guards.md", &live, Exit::Fail);
    }

    #[test]
    fn the_page_on_releases_shows_real_output() {
        let Some(live) = example_plugin() else { return };
        assert_transcripts_are_real("docs/release.md", &live, Exit::Pass);
    }

    #[test]
    fn the_page_on_audits_shows_real_output() {
        let Some(live) = example_plugin() else { return };
        assert_transcripts_are_real("docs/audit.md", &live, Exit::Pass);
    }
}
