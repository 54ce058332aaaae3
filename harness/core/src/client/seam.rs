//! The trait that a client's folder implements.

use super::facts::FrameFacts;
use super::model_api::ModelApi;
use super::planner::Planner;
use super::profile::Profile;
use super::run_spec::RunSpec;
use super::timeline::Timeline;
use super::wire::Wire;

pub trait Client: Sync {
    fn profile(&self) -> &'static Profile;

    /// Turns this run's steps into ops.
    fn planner<'a>(&self, spec: &'a RunSpec<'a>) -> Box<dyn Planner + 'a>;

    /// Speaks the protocol with one of this run's processes.
    fn wire(&self, spec: &RunSpec<'_>, process: &str) -> Box<dyn Wire>;

    /// Speaks the API that the client expects of a model.
    fn model_api(&self) -> &'static dyn ModelApi;

    /// Turns a run's frames into facts that do not depend on the client.
    fn read_frames(&self, spec: &RunSpec<'_>, timeline: &Timeline<'_>) -> FrameFacts;
}
