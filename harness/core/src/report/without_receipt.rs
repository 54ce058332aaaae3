//! Reports on runs that left no receipt: one that was never made, or whose receipt is lost.

use super::findings;
use super::scenario_index::ScenarioIndex;
use super::types::{ClientId, Report, ReportedFinding};
use crate::advice;
use crate::client::{Inability, RunSpec};
use crate::gate::REVISION;
use crate::plan::Unsupported;
use crate::rules::{Rule, Verdict};
use crate::verdict::{Finding, Problem, ScenarioPlace, Weight};

/// The client cannot run the scenario, so it was not started. `version` is the one asked for.
pub fn unsupported(spec: &RunSpec<'_>, version: &str, unsupported: Unsupported) -> Report {
    let inputs = spec.inputs;
    let is_about_a_step = !matches!(
        unsupported.inability,
        Inability::MissingPlugin(_) | Inability::NoSuchMode(_)
    );
    let finding = Finding {
        scenario_place: is_about_a_step.then_some(ScenarioPlace::Step(unsupported.step)),
        ..Finding::new(Weight::Unsupported, Problem::Unable(unsupported.inability))
    };
    let scenario = ScenarioIndex::new(&inputs.scenario.text);
    Report {
        scenario: inputs.scenario.name.clone(),
        variation: inputs.variation.clone(),
        client: ClientId {
            name: spec.client.name.into(),
            version: version.into(),
        },
        ..with_only(findings::of_alike(&[&finding], spec.client, &scenario))
    }
}

/// Other receipts name this cell of their matrix as one that could not be run. `title` and
/// `client` are as the matrix gives them.
pub fn unsupported_cell(title: &str, client: &str) -> Report {
    let advice = advice::of_unsupported_cell(title, client);
    let finding = findings::from_advice(Rule::ClientCan, Verdict::Unsupported, advice);
    of_cell(title, client, finding)
}

/// They name it as one that was run, and its receipt is not among them.
pub fn absent_receipt(title: &str, client: &str) -> Report {
    let advice = advice::of_absent_receipt(title, client);
    let finding = findings::from_advice(Rule::ReceiptSealed, Verdict::Rejected, advice);
    of_cell(title, client, finding)
}

fn of_cell(title: &str, client: &str, finding: ReportedFinding) -> Report {
    let (name, version) = client.split_once('@').unwrap_or((client, ""));
    let mut report = with_only(finding);
    report.client = ClientId {
        name: name.into(),
        version: version.into(),
    };
    // This undoes `types::title`.
    if let Some(rest) = title.strip_suffix(']')
        && let Some((scenario, variation)) = rest.rsplit_once(" [")
    {
        report.scenario = scenario.into();
        report.variation = Some(variation.into());
    } else {
        report.scenario = title.into();
    }
    report
}

fn with_only(finding: ReportedFinding) -> Report {
    Report {
        verdict: finding.verdict,
        findings: vec![finding],
        gate_revision: REVISION,
        ..Report::default()
    }
}
