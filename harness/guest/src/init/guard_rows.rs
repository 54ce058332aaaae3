//! Fires the hooks on the rows of guard tables, and keeps one answer of each form for the client.

use std::collections::BTreeMap;
use std::io;

use tenterhook_core::client::RunSpec;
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
    /// The first row that was answered in each form, with its answers.
    firsts: BTreeMap<(GuardedTool, AnswerForm), (usize, Vec<HookEnd>)>,
}

impl GuardRows {
    pub fn fire(
        &mut self,
        spec: &RunSpec<'_>,
        events: &mut EventLoop<'_>,
        place: usize,
    ) -> io::Result<Entry> {
        let row = &spec.inputs.guard_rows[place];
        let to_copy = self.launches.entry(row.tool).or_insert_with(|| {
            spec.launches_for_rows(row.tool, as_recorded(&events.hooks.launches))
        });
        let mut ends = Vec::new();
        for &run in &*to_copy {
            let mut launch = events.hooks.launches[run as usize - 1].clone();
            launch.raw = spec.input_for_row(&launch.raw, row);
            let end = run_to_its_end(events, &launch, spec.limit_on_a_row(&launch.command))?;
            ends.push(HookEnd { run, ..end });
        }
        if let Some(form) = AnswerForm::of_all(&ends) {
            self.firsts
                .entry((row.tool, form))
                .or_insert_with(|| (place, ends.clone()));
        }
        Ok(Entry::RowRun { ends })
    }

    pub fn echo(
        &mut self,
        events: &mut EventLoop<'_>,
        tool: GuardedTool,
        form: AnswerForm,
    ) -> Entry {
        let (guard_row, ends) = self.firsts.remove(&(tool, form)).unzip();
        events.hooks.echo = Echo(ends.unwrap_or_default());
        Entry::Echo { guard_row }
    }
}
