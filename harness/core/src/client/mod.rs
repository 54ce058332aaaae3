//! The seam between the harness and a vendor's client.
//!
//! A client is a [`Profile`] of plain facts, and a few pure parts that the [`Client`] trait hands
//! out. The guest supplies their I/O, and the gate runs the same parts over a journal. This module
//! also holds the values that cross the seam: a [`RunSpec`] goes in, and [`Op`]s and
//! [`FrameFacts`] come out. The implementations are in `clients`.

mod direct_runs;
mod facts;
mod frame_breach;
mod frame_checks;
mod guard_calls;
mod manifest;
mod mcp_stand_in;
mod model_api;
mod observed;
mod op;
mod planner;
mod profile;
mod run_spec;
mod seam;
mod time_limits;
mod timeline;
mod wire;

pub use direct_runs::RecordedLaunch;
pub use facts::{
    AnnouncedRun, CallEnd, CallFacts, Cited, ClientTrouble, FrameFacts, HookName, ListedHook,
    Loaded, LoggedRun, ModelSign, RequestPurpose, RunStatus, TurnFacts,
};
pub use frame_breach::{FrameBreach, Identity};
pub use frame_checks::{OpenRequest, check_identity, note_unknown_frame};
pub use guard_calls::{ECHO_CALL_PREFIX, MAX_ECHOES, SAMPLE_TEXT, row_call_id, row_of_call};
pub use manifest::{OptionKind, OverridingManifest, PluginDependency, PluginOption};
pub use mcp_stand_in::{McpAnswer, stand_in_servers};
pub use model_api::{ModelApi, Route, Say};
pub use observed::{are_filled_in, has_arguments_of, may_be_started_as};
pub use op::{Call, Keep, Op, Phase, PhaseIndex, SETUP_PHASE, Turn, TurnKind};
pub use planner::{Inability, Launch, Planner, harness_hooks, model_turn, probe_turn};
pub use profile::{
    ClientSetup, Conventions, Dialect, Footprint, HarmlessCall, HookVariables, InputHabits,
    McpFailure, PackageInstaller, Places, PlainManifest, Profile, Releases, TextFile, WrongPlace,
};
pub use run_spec::{BadInputs, Plugin, RunSpec};
pub use seam::Client;
pub use timeline::{ClientProcess, ProcessExit, ProcessIndex, Timeline};
pub use wire::{Delay, Framing, Question, Transcript, Wire};
