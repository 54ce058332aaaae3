//! What a run's toolbox must hold.

use tenterhook_core::client::{Op, Phase, RunSpec};

use super::cell::Cell;
use crate::sandbox::{self, Tools};
use crate::subject::load::Loaded;

/// `asked` are the programs that the command line adds.
pub fn tools(cell: &Cell, spec: &RunSpec<'_>, plan: &[Phase], asked: &[String]) -> Tools {
    let source = &cell.source;
    let mut extra = [&source.scenario.file.tools, asked].concat();
    extra.retain(|tool| cell.omitted_tool() != Some(tool));
    extra.extend(spec.inputs.added.iter().cloned());
    // git is a usual tool, left out in silence where the machine lacks it. Asking for it by name
    // makes that an error.
    if runs_git(plan) && !sandbox::on_this_machine("git") {
        extra.push("git".into());
    }
    Tools {
        full: !spec.needs_no_tools(),
        record_hooks: !spec.is_synthetic,
        extra,
        without: Vec::from_iter(cell.omitted_tool().map(String::from)),
        libraries_for: source
            .subject
            .folders()
            .flat_map(Loaded::executables)
            .collect(),
    }
}

fn runs_git(plan: &[Phase]) -> bool {
    let mut ops = plan.iter().flat_map(|phase| &phase.ops);
    ops.any(|op| matches!(op, Op::Exec { argv, .. } if argv[0] == "git"))
}
