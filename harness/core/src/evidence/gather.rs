//! From rows to facts, in order: each stage rests on those before it.

use std::sync::Arc;

use super::breach::Breach;
use super::direct::Copier;
use super::facts::Facts;
use super::guard_rows::{self, TableFacts};
use super::{
    client_log, conform, direct, join, observed, permission_mode, probes, processes, requests,
};
use crate::client::{Client, FrameFacts, Phase, RunSpec, Timeline};
use crate::format::journal::Row;
use crate::rules::Rejections;

pub fn gather<'a>(
    client: &dyn Client,
    spec: &'a RunSpec<'a>,
    plan: &'a [Phase],
    rows: &'a [Arc<Row>],
    rejections: &mut Rejections<Breach>,
) -> Facts<'a> {
    let timeline = conform::lay_out(client, spec, plan, rows, rejections);
    let frames = client.read_frames(spec, &timeline);
    for rejection in frames.rejections.iter() {
        let breach = Breach::Frame(rejection.breach.clone());
        rejections.add(breach, rejection.rows.clone());
    }
    complete(client, spec, timeline, frames, rejections)
}

/// The stages that follow the client's own reader, and are the same for every client.
pub fn complete<'a>(
    client: &dyn Client,
    spec: &'a RunSpec<'a>,
    timeline: Timeline<'a>,
    frames: FrameFacts,
    rejections: &mut Rejections<Breach>,
) -> Facts<'a> {
    let mut facts = Facts {
        spec,
        model_api: client.model_api(),
        timeline,
        frames,
        requests: Vec::new(),
        runs: Vec::new(),
        other_trees: Vec::new(),
        direct_runs: Vec::new(),
        tables: TableFacts::default(),
    };
    facts.requests = requests::rebuild(&facts, rejections);
    requests::check_replies_were_heard(&facts, rejections);
    let mut runs = join::hook_runs(&facts, rejections);
    facts.other_trees = join::attach_trees(&facts, &mut runs);
    facts.runs = runs;
    let copier = Copier::new(&facts, rejections);
    let tables = guard_rows::read(&facts, &copier, rejections);
    facts.direct_runs = direct::read(&copier, rejections);
    facts.tables = tables;
    processes::check(&facts, rejections);
    permission_mode::check(&facts, rejections);
    join::check_recorded_ends(&facts, rejections);
    observed::check(&facts, rejections);
    client_log::check(&facts, rejections);
    probes::check(&facts, rejections);
    facts
}
