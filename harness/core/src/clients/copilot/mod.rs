//! GitHub Copilot CLI, driven through its headless JSON-RPC server.
//!
//! It reads hooks in two layouts. An event that is spelt as Claude Code spells it gets input and
//! answers much like Claude Code's. In the native spelling, both are in camel case and flat.

mod answers;
mod calls;
mod controls;
mod declarations;
mod dialect;
mod events;
mod forger;
mod frames;
mod model_api;
mod native;
mod paths;
mod planner;
mod profile;
#[cfg(test)]
mod tests;
mod trust_root;
mod wire;

use crate::client::{Client, FrameFacts, ModelApi, Planner, Profile, RunSpec, Timeline, Wire};
use crate::controls::ClientControls;

pub const CONTROLS: ClientControls = ClientControls {
    forger: &forger::HeadlessForger,
    controls: controls::CONTROLS,
};

pub struct Copilot;

impl Client for Copilot {
    fn profile(&self) -> &'static Profile {
        &profile::PROFILE
    }

    fn planner<'a>(&self, spec: &'a RunSpec<'a>) -> Box<dyn Planner + 'a> {
        Box::new(planner::StepPlanner::new(spec))
    }

    fn wire(&self, spec: &RunSpec<'_>, _process: &str) -> Box<dyn Wire> {
        Box::new(wire::Headless::new(spec))
    }

    fn model_api(&self) -> &'static dyn ModelApi {
        &model_api::ChatCompletions
    }

    fn read_frames(&self, spec: &RunSpec<'_>, timeline: &Timeline<'_>) -> FrameFacts {
        frames::read(spec, timeline)
    }
}
