//! Claude Code, driven over its stream-json control protocol.

mod background;
mod calls;
mod components;
mod controls;
mod dialect;
mod events;
mod forger;
mod frames;
mod harmless_calls;
mod installer;
mod log;
mod model_api;
mod options;
mod paths;
mod plan_mode;
mod planner;
mod profile;
mod staging;
mod versions;
mod wire;

use crate::client::{Client, FrameFacts, ModelApi, Planner, Profile, RunSpec, Timeline, Wire};
use crate::controls::ClientControls;

pub const CONTROLS: ClientControls = ClientControls {
    forger: &forger::StreamJsonForger,
    controls: controls::CONTROLS,
};

pub struct ClaudeCode;

impl Client for ClaudeCode {
    fn profile(&self) -> &'static Profile {
        &profile::PROFILE
    }

    fn planner<'a>(&self, spec: &'a RunSpec<'a>) -> Box<dyn Planner + 'a> {
        Box::new(planner::StepPlanner::new(spec))
    }

    fn wire(&self, spec: &RunSpec<'_>, process: &str) -> Box<dyn Wire> {
        Box::new(wire::StreamJson::new(spec, process))
    }

    fn model_api(&self) -> &'static dyn ModelApi {
        &model_api::MessagesApi
    }

    fn read_frames(&self, spec: &RunSpec<'_>, timeline: &Timeline<'_>) -> FrameFacts {
        frames::read(spec, timeline)
    }
}
