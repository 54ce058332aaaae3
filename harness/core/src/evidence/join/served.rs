//! Runs of `http` hooks that the stand-in server answered. Only the request names such a hook, and
//! on an event with no frames nothing else tells of it.

use super::traces::blank_run;
use super::untraced::{self, HTTP_SUCCESS};
use crate::client::AnnouncedRun;
use crate::evidence::attribution;
use crate::evidence::facts::Facts;
use crate::evidence::hook_run::HookRun;
use crate::format::Format;
use crate::format::frozen::Witness;
use crate::format::journal::{Entry, RowIndex};
use crate::hook::{Announced, HookInput};

pub struct ServedRequest<'a> {
    pub row: RowIndex,
    pub input: HookInput<'a>,
    url: &'a str,
    status: i32,
}

/// The requests that went to the URL of a hook on their event.
pub fn read<'a>(facts: &Facts<'a>) -> Vec<ServedRequest<'a>> {
    let mut requests = Vec::new();
    for (row, entry) in facts.timeline.entries() {
        if let Entry::Served { target, status, .. } = entry
            && facts.spec.format >= Format::V2
        {
            let input = HookInput(facts.timeline.json(row));
            let mut hooks = facts.spec.all_hooks();
            let hook = hooks.find(|hook| hook.event == input.named_event() && hook.has_url(target));
            requests.extend(hook.map(|hook| ServedRequest {
                row,
                input,
                url: &hook.command,
                status: i32::from(*status),
            }));
        }
    }
    requests
}

impl<'a> ServedRequest<'a> {
    pub fn fits(&self, frames: &AnnouncedRun) -> bool {
        frames.exit == Some(self.status) && frames.answered.is_some_and(|row| self.row < row)
    }

    pub fn is_only_witness(&self, facts: &Facts<'_>) -> bool {
        facts.spec.event(self.input.named_event()).announced == Announced::Never
    }

    pub fn run(&self, facts: &Facts<'a>, frames: Option<&AnnouncedRun>) -> HookRun<'a> {
        let mut run = match frames {
            Some(frames) => untraced::from_frames(facts, frames),
            None => HookRun {
                call: self.input.call(),
                matched_value: self.input.matched_value().into(),
                ..blank_run(facts, self.row, self.input.named_event(), Witness::Server)
            },
        };
        run.command = self.url.into();
        run.exit = Some(if HTTP_SUCCESS.contains(&self.status) {
            0
        } else {
            1
        });
        attribution::find_owner(facts, &mut run);
        run
    }
}
