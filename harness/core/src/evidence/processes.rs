//! Checks on the client's processes: each is a new one, is seen to end, and gives its hooks its own
//! session.

use std::collections::BTreeSet;

use super::breach::Breach;
use super::facts::Facts;
use crate::client::Cited;
use crate::format::journal::Entry;
use crate::hook::HookInput;
use crate::rules::Rejections;

pub fn check(facts: &Facts<'_>, rejections: &mut Rejections<Breach>) {
    check_each_process(facts, rejections);
    for input in facts.hook_inputs() {
        if !is_of_its_session(facts, &input) {
            rejections.add(Breach::InputOfOtherSession, [input.row]);
        }
    }
}

fn check_each_process(facts: &Facts<'_>, rejections: &mut Rejections<Breach>) {
    let mut pids = BTreeSet::new();
    let mut all_sessions = BTreeSet::new();
    for (process, sessions) in facts.timeline.processes.iter().zip(&facts.frames.sessions) {
        let resumes = facts.timeline.is_of_a_resume(facts.spec, process.start);
        let is_new = pids.insert(process.pid)
            && sessions.iter().all(|id| all_sessions.insert(id) || resumes);
        if !is_new {
            let breach = Breach::ProcessReused {
                process: process.name.clone(),
            };
            rejections.add(breach, [process.start]);
        }
        if process.hangup.is_none() || process.exit.is_none() {
            let breach = Breach::ProcessNotStopped {
                process: process.name.clone(),
            };
            rejections.add(breach, [process.start]);
        }
    }
}

fn is_of_its_session(facts: &Facts<'_>, input: &Cited<HookInput<'_>>) -> bool {
    let timeline = &facts.timeline;
    // While a session is cleared, hooks run in one that the frames may never name.
    if facts.clears(timeline.phase_of[input.row]) {
        return true;
    }
    let process = timeline.process_at(input.row);
    let Some(sessions) = process.and_then(|process| facts.frames.sessions.get(process)) else {
        return false;
    };
    // A process that was never prompted, and announced no hook, has not named its session.
    if sessions.is_empty() {
        return matches!(timeline.entry(input.row), Entry::HookStart { .. });
    }
    // Until its first prompt, a resumed process may not have named the session that it took up.
    let mut own = Vec::from_iter(sessions);
    if timeline.is_of_a_resume(facts.spec, input.row) {
        own.extend(
            facts
                .frames
                .sessions
                .iter()
                .take(process.unwrap_or(0))
                .flatten(),
        );
    }
    own.iter()
        .any(|session| input.fact.session() == Some(session))
}
