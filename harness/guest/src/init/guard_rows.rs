//! Fires the hooks on the rows of guard tables, and keeps one answer of each form for the client.

use std::collections::BTreeMap;
use std::io;

use tenterhook_core::client::{MAX_ECHOES, RunSpec};
use tenterhook_core::format::guard::GuardedTool;
use tenterhook_core::format::journal::{Entry, HookEnd};
use tenterhook_core::hook::answer::AnswerForm;

use super::direct::{as_recorded, run_to_its_end};
use super::echo::Echo;
use super::event_loop::EventLoop;

#[derive(Default)]
pub struct GuardRows {
    /// By tool, the numbers of the launches that its rows copy.
    launches: BTreeMap<GuardedTool, Vec<u32>>,
    /// By tool, the first row that was answered in each form.
    firsts: BTreeMap<GuardedTool, Vec<Answered>>,
}

struct Answered {
    guard_row: usize,
    form: AnswerForm,
    ends: Vec<HookEnd>,
}

impl GuardRows {
    pub fn fire(
        &mut self,
        spec: &RunSpec<'_>,
        events: &mut EventLoop<'_>,
        guard_row: usize,
    ) -> io::Result<Entry> {
        let row = &spec.inputs.guard_rows[guard_row];
        let to_copy = self.launches.entry(row.tool).or_insert_with(|| {
            spec.launches_for_rows(row.tool, as_recorded(&events.hooks.launches))
        });
        let mut ends = Vec::new();
        for &run in &*to_copy {
            let mut launch = events.hooks.launches[run as usize - 1].clone();
            launch.raw = spec.input_for_row(&launch.raw, guard_row);
            let end = run_to_its_end(events, &launch, spec.limit_on_a_row(&launch.command))?;
            ends.push(HookEnd { run, ..end });
        }
        let firsts = self.firsts.entry(row.tool).or_default();
        if let Some(form) = AnswerForm::of(&ends)
            && firsts.len() < MAX_ECHOES
            && firsts.iter().all(|first| first.form != form)
        {
            let ends = ends.clone();
            firsts.push(Answered {
                guard_row,
                form,
                ends,
            });
        }
        Ok(Entry::RowRun { ends })
    }

    pub fn echo(&self, events: &mut EventLoop<'_>, tool: GuardedTool, form: usize) -> Entry {
        let first = self.firsts.get(&tool).and_then(|firsts| firsts.get(form));
        events.hooks.echo = Echo(first.map(|it| it.ends.clone()).unwrap_or_default());
        Entry::Echo {
            guard_row: first.map(|it| it.guard_row),
        }
    }
}
