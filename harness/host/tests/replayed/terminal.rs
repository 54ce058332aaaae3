//! What a replay prints, and how that behaves in a terminal, a pipe or a full disk.

use std::fs::File;
use std::io;

use crate::support::{Exit, Ran, Scratch};

const ESCAPE: char = '\u{1b}';

fn is_coloured(variables: &[&str]) -> bool {
    let scratch = Scratch::with_receipt();
    let mut command = scratch.command("replay receipt");
    for variable in variables {
        command.env(variable, "1");
    }
    Ran::of(&mut command).stdout.contains(ESCAPE)
}

fn replay_to_a_full_disk() -> Ran {
    let scratch = Scratch::with_receipt();
    let full_disk = File::create("/dev/full").unwrap();
    Ran::of(scratch.command("replay receipt").stdout(full_disk))
}

#[test]
fn colour_follows_the_stream_and_no_color() {
    assert!(!is_coloured(&[]));
    assert!(is_coloured(&["CLICOLOR_FORCE"]));
    assert!(!is_coloured(&["CLICOLOR_FORCE", "NO_COLOR"]));
}

#[test]
fn a_closed_pipe_keeps_the_verdict() {
    let scratch = Scratch::with_receipt();
    let (reader, writer) = io::pipe().unwrap();
    drop(reader);
    let ran = Ran::of(scratch.command("replay receipt").stdout(writer));
    assert_eq!(ran.exits(Exit::Pass).stderr, "");
}

#[test]
fn a_full_disk_is_an_error() {
    replay_to_a_full_disk().exits(Exit::CannotRun);
}

#[test]
fn many_clean_passes_get_a_line_each() {
    let scratch = Scratch::with_receipt();
    let probe = "baseline";
    scratch.run("report receipt").names(probe);
    let many = scratch.run(&format!("report {}", "receipt ".repeat(8)));
    assert!(!many.exits(Exit::Pass).stdout.contains(probe));
}

/// A replay prints the times that the receipt stores, so none needs masking.
mod wording {
    use insta::assert_snapshot;

    use super::*;
    use crate::support::run_in_repository;

    fn replayed(receipts: &str) -> String {
        run_in_repository(&format!("replay {receipts}")).output()
    }

    #[test]
    fn of_probes_on_two_clients_side_by_side() {
        assert_snapshot!(replayed(
            "receipts/lifecycle-embedded receipts/lifecycle-codex"
        ));
    }

    #[test]
    fn of_a_check_on_two_clients_side_by_side() {
        let receipts = "fixtures/redacted/check-claude-code fixtures/redacted/check-codex";
        assert_snapshot!(replayed(receipts));
    }

    #[test]
    fn of_what_would_mend_each_difference_between_three_clients() {
        let receipts = ["claude-code", "codex", "copilot"]
            .map(|client| format!("fixtures/format-2/unportable-{client}"));
        assert_snapshot!(replayed(&receipts.join(" ")));
    }

    #[test]
    fn of_a_check_with_warnings() {
        assert_snapshot!(replayed("fixtures/format-1/warnings-codex"));
    }

    #[test]
    fn of_a_missed_expectation() {
        assert_snapshot!(replayed("fixtures/format-1/vary-spaces-codex"));
    }

    #[test]
    fn of_try() {
        assert_snapshot!(replayed("fixtures/format-1/try-refused-codex"));
    }

    #[test]
    fn of_a_signed_receipt() {
        assert_snapshot!(replayed(
            "fixtures/format-1/signed-claude-code --signers fixtures/format-1/allowed_signers"
        ));
    }

    #[test]
    fn of_a_full_disk() {
        assert_snapshot!(replay_to_a_full_disk().stderr);
    }
}
