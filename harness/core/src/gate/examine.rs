//! Takes one receipt through the gate's stages, as far as it can go.

use super::judgement::Judgement;
use super::stored_report;
use crate::client::{BadInputs, Client, Phase, RunSpec};
use crate::evidence::{self, Breach, Facts, provenance};
use crate::format::built_ins::BuiltIns;
use crate::format::inputs::Inputs;
use crate::format::receipt::Receipt;
use crate::plan;
use crate::rules::Rejections;

/// All that a verdict depends on, besides the receipt. The gate is given one client, and not the
/// list of them, so that adding a client cannot change a verdict.
#[derive(Clone, Copy)]
pub struct Gate<'a> {
    /// The client that the receipt's pin names, if there is such a client.
    pub client: Option<&'static dyn Client>,
    pub built_ins: &'a BuiltIns,
}

/// A run whose inputs make sense, so that its journal can be held to a plan.
struct PlannedRun<'a> {
    client: &'static dyn Client,
    spec: RunSpec<'a>,
    plan: Vec<Phase>,
}

impl Gate<'_> {
    pub fn judge(&self, receipt: &Receipt) -> Judgement {
        self.examine(receipt, |judgement, _| judgement)
    }

    /// Hands the judgement to `then`, with the facts behind it if the gate got as far as those. The
    /// facts borrow from the plan, which lives only as long as this call.
    pub fn examine<T>(
        &self,
        receipt: &Receipt,
        then: impl FnOnce(Judgement, Option<&Facts<'_>>) -> T,
    ) -> T {
        let mut rejections = Rejections::default();
        provenance::check(receipt, self.built_ins, &mut rejections);
        let run = match receipt.inputs.as_ref().map(|inputs| self.plan_run(inputs)) {
            Some(Ok(run)) => Some(run),
            Some(Err(breach)) => {
                rejections.add(breach, []);
                None
            }
            // That is damage, which is noted already.
            None => None,
        };

        let facts = run.as_ref().map(|run| {
            evidence::gather(
                run.client,
                &run.spec,
                &run.plan,
                &receipt.rows,
                &mut rejections,
            )
        });
        let mut judgement = match &facts {
            Some(facts) => Judgement::of_facts(facts, rejections),
            None => Judgement {
                rejections,
                ..Judgement::default()
            },
        };
        stored_report::check(receipt, &mut judgement);
        then(judgement, facts.as_ref())
    }

    fn plan_run<'a>(&self, inputs: &'a Inputs) -> Result<PlannedRun<'a>, Breach> {
        let client = self
            .client
            .filter(|client| client.profile().name == inputs.pin.client);
        let client = client.ok_or(Breach::BadInputs(BadInputs::UnknownClient))?;
        let spec =
            RunSpec::new(inputs, client.profile(), self.built_ins).map_err(Breach::BadInputs)?;
        let plan = plan::derive(client, &spec)
            .map_err(|unsupported| Breach::ImpossibleScenario(unsupported.inability))?;
        Ok(PlannedRun { client, spec, plan })
    }
}
