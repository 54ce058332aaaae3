//! Follows the client's processes through the journal. One runs at a time, and each of its rows
//! lies between its start and its exit.

use crate::client::{ClientProcess, ProcessExit};
use crate::evidence::breach::Breach;
use crate::format::journal::{Direction, Entry, RowIndex};

/// Adds the row to the process that it belongs to.
pub fn track(
    processes: &mut Vec<ClientProcess>,
    row: RowIndex,
    entry: &Entry,
) -> Result<(), Breach> {
    let running = processes
        .last_mut()
        .filter(|process| process.exit.is_none());
    match entry {
        Entry::Start { process, pid, .. } => {
            let overlaps = running.is_some();
            processes.push(ClientProcess {
                name: process.clone(),
                pid: *pid,
                start: row,
                ..ClientProcess::default()
            });
            if overlaps {
                return Err(Breach::ProcessesOverlap);
            }
        }
        Entry::Frame {
            process,
            dir: Direction::ToClient,
            ..
        } => {
            let running = running.ok_or(Breach::RowOutsideProcess)?;
            if running.name != *process || running.hangup.is_some() {
                return Err(Breach::SentToClosedProcess);
            }
            running.rows.push(row);
        }
        Entry::Frame {
            process,
            dir: Direction::FromClient,
            ..
        }
        | Entry::Log { process, .. } => {
            named(running, process)?.rows.push(row);
        }
        Entry::Hangup { process } => {
            let running = named(running, process)?;
            if running.hangup.is_some() {
                return Err(Breach::RowOutsideProcess);
            }
            running.hangup = Some(row);
        }
        Entry::Exit { process, code } => {
            named(running, process)?.exit = Some(ProcessExit { row, code: *code });
        }
        Entry::Marker { .. } => {
            running.ok_or(Breach::RowOutsideProcess)?;
        }
        // A user's hook, and what it starts, may outlive the client.
        Entry::HookStart { .. }
        | Entry::HookEnd(_)
        | Entry::DirectRun(_)
        | Entry::RowRun { .. }
        | Entry::Echo { .. }
        | Entry::Observation(_)
        | Entry::Aftermath(_)
        | Entry::Unobserved { .. }
        | Entry::Part { .. }
        | Entry::ModelRequest(_)
        | Entry::Served { .. }
        | Entry::NotOffered { .. }
        | Entry::Tripwire { .. } => {}
        // The guest's own doings belong to no process.
        Entry::Open { .. }
        | Entry::Step { .. }
        | Entry::Stage { .. }
        | Entry::Write { .. }
        | Entry::Exec { .. }
        | Entry::Copies { .. }
        | Entry::Look { .. }
        | Entry::Survey { .. }
        | Entry::Schemas { .. }
        | Entry::Backdate { .. }
        | Entry::Wait { .. }
        | Entry::Close { .. } => {}
    }
    Ok(())
}

fn named<'a>(
    running: Option<&'a mut ClientProcess>,
    name: &str,
) -> Result<&'a mut ClientProcess, Breach> {
    running
        .filter(|process| process.name == name)
        .ok_or(Breach::RowOutsideProcess)
}
