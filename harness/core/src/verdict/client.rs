//! Bad news about the client itself, and about the commands that the guest ran.

use super::diagnosis::lack;
use super::finding::{Findings, Problem, Weight};
use crate::client::{ClientProcess, ClientTrouble};
use crate::evidence::{Facts, client_log, permission_mode};
use crate::format::journal::{Entry, RequestClass};

pub fn check(facts: &Facts<'_>, findings: &mut Findings) {
    for trouble in &facts.frames.troubles {
        let is_harmless = matches!(trouble.fact, ClientTrouble::UnknownFrame(_));
        let problem = Problem::Client(trouble.fact.clone());
        let finding = findings
            .add(Weight::failure_if(!is_harmless), problem)
            .at([trouble.row]);
        if let ClientTrouble::RequestRefused { said, .. } = &trouble.fact {
            finding.quoting(said);
        }
    }
    check_exits(facts, findings);
    if let Some(other) = permission_mode::other_mode(facts)
        && other.is_agreed
    {
        findings.fail(Problem::OtherMode(other.mode)).at(other.rows);
    }
    check_commands(facts, findings);
    for line in client_log::unexpected_lines(facts) {
        if !line.bears_on_a_claim {
            findings
                .warn(Problem::ClientWroteToStderr)
                .at([line.row])
                .quoting(line.text);
        }
    }
}

fn check_exits(facts: &Facts<'_>, findings: &mut Findings) {
    for process in &facts.timeline.processes {
        if let Some(exit) = process.exit
            && process.hangup.is_some()
            && exit.code != Some(0)
            && !(exit.code == Some(1) && ends_on_an_outage(facts, process))
        {
            let problem = Problem::UncleanExit {
                process: process.name.clone(),
                code: exit.code,
            };
            findings.fail(problem).at([exit.row]);
        }
    }
}

/// A client exits 1 if its last turn ended in an error, which a `fire` step may have planned.
fn ends_on_an_outage(facts: &Facts<'_>, process: &ClientProcess) -> bool {
    let mut rows = process.rows.iter().rev();
    let last_turn = rows.find_map(|row| facts.timeline.ops.get(row)?.as_turn());
    last_turn.is_some_and(|turn| turn.outage == Some(RequestClass::Main))
}

fn check_commands(facts: &Facts<'_>, findings: &mut Findings) {
    for (row, entry) in facts.timeline.entries() {
        if let Entry::Exec { argv, exit, output } = entry
            && *exit != Some(0)
            // A trial whose change cannot be made is left out.
            && !facts.is_direct(facts.timeline.phase_of[row])
        {
            let argv = argv.clone();
            let finding = match lack::of_command(facts, row, &argv, output) {
                Some(lack) => {
                    findings.add(Weight::Unsupported, Problem::CommandLacked { argv, lack })
                }
                None => findings.fail(Problem::CommandFailed { argv, exit: *exit }),
            };
            finding.at([row]).quoting(output.trim());
        }
    }
}
