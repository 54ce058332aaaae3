//! What a run's toolbox must hold, and which programs can be had for it at all.

use std::collections::BTreeSet;

use tenterhook_core::client::RunSpec;
use tenterhook_core::verdict::is_part_of;

use super::cell::Cell;
use super::runner::Options;
use super::runtimes::wanted_layers;
use crate::builtin;
use crate::error::{Error, Result};
use crate::sandbox::{self, Layer, ToolboxChoice, Tools};
use crate::subject::load::Loaded;

/// `sought` are the programs that the run is known to look for.
pub fn tools(
    cell: &Cell,
    spec: &RunSpec<'_>,
    options: &Options,
    sought: &BTreeSet<String>,
) -> Result<Tools> {
    let source = &cell.source;
    let mut extra = [&source.scenario.file.tools[..], &options.tools].concat();
    extra.retain(|tool| cell.omitted_tool() != Some(tool));
    let mut sought = sought.clone();
    sought.extend(extra.iter().cloned());
    extra.extend(spec.inputs.added.iter().cloned());

    let mut tools = Tools {
        toolbox: options.toolbox,
        full: !spec.needs_no_tools(),
        runtimes: Vec::new(),
        record_hooks: !spec.is_synthetic,
        extra,
        without: Vec::from_iter(cell.omitted_tool().map(String::from)),
        libraries_for: source
            .subject
            .folders()
            .flat_map(Loaded::executables)
            .collect(),
    };
    let mut runtimes = wanted_layers(spec, &source.subject, &sought)?;
    if let Some(image) = &options.image
        && let Some(chosen) = runtimes.iter().find(|wanted| wanted.is_required)
    {
        return Err(Error::input(
            format!(
                "the scenario asks for {}, but the programs of {image} come first",
                chosen.layer.name
            ),
            "drop --image, or take that version out of `runtimes` and `vary`",
        ));
    }
    runtimes.retain(|wanted| !sandbox::is_left_out(wanted.layer.programs[0], &tools));
    tools.runtimes = runtimes;
    Ok(tools)
}

/// Whether a run that looks for this program can be given it.
pub fn can_supply(cell: &Cell, options: &Options, program: &str) -> bool {
    let tools = Tools {
        without: Vec::from_iter(cell.omitted_tool().map(String::from)),
        ..Tools::default()
    };
    !sandbox::is_left_out(program, &tools)
        && (Layer::with_program(program).is_some() || may_copy(options, program))
}

/// Those of the `sought` programs that must be copied from this machine.
pub fn to_copy(cell: &Cell, options: &Options, sought: &BTreeSet<String>) -> BTreeSet<String> {
    let mut programs = sought.clone();
    programs.retain(|program| {
        Layer::with_program(program).is_none()
            && !sandbox::is_usual_tool(program)
            && can_supply(cell, options, program)
    });
    programs
}

/// The user's own image, and a toolbox that must be pinned, get only the machine's programs that
/// the user asks for. Another version of Python would be of no use without its library, and a
/// client runs only once it is verified.
fn may_copy(options: &Options, program: &str) -> bool {
    options.image.is_none()
        && options.toolbox != ToolboxChoice::Pinned
        && !is_part_of(program, "python3")
        && !builtin::pins().iter().any(|pin| pin.program() == program)
        && sandbox::can_be_copied(program)
}
