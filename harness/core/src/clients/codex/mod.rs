//! Codex, driven through `codex app-server`.

mod calls;
mod controls;
mod dialect;
mod events;
mod forger;
mod frames;
mod model_api;
mod paths;
mod planner;
mod profile;
mod schema_check;
mod schemas;
mod wire;

use crate::client::{Client, FrameFacts, ModelApi, Planner, Profile, RunSpec, Timeline, Wire};
use crate::controls::ClientControls;

pub const CONTROLS: ClientControls = ClientControls {
    forger: &forger::AppServerForger,
    controls: controls::CONTROLS,
};

pub struct Codex;

impl Client for Codex {
    fn profile(&self) -> &'static Profile {
        &profile::PROFILE
    }

    fn planner<'a>(&self, spec: &'a RunSpec<'a>) -> Box<dyn Planner + 'a> {
        Box::new(planner::StepPlanner::new(spec))
    }

    fn wire(&self, _spec: &RunSpec<'_>, _process: &str) -> Box<dyn Wire> {
        Box::new(wire::AppServer::default())
    }

    fn model_api(&self) -> &'static dyn ModelApi {
        &model_api::ResponsesApi
    }

    fn read_frames(&self, spec: &RunSpec<'_>, timeline: &Timeline<'_>) -> FrameFacts {
        frames::read(spec, timeline)
    }
}
