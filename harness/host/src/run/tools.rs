//! What a run's toolbox must hold, and which programs can be had for it at all.

use std::collections::BTreeSet;

use tenterhook_core::client::RunSpec;
use tenterhook_core::scenario::Key;
use tenterhook_core::util::text::near_miss;
use tenterhook_core::verdict::is_part_of;

use super::cell::Cell;
use super::programs::own_texts;
use super::runner::{Options, Runner};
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
        only_libraries: false,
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

/// Refuses a `without:TOOL` that takes nothing away, since its run would only repeat the plain one.
pub fn check_omitted_tool(cell: &Cell) -> Result<()> {
    let source = &cell.source;
    let Some(tool) = cell.omitted_tool() else {
        return Ok(());
    };
    let listed = &source.scenario.file.tools;
    let mut known: Vec<&str> = sandbox::usual_tools().collect();
    known.extend(Layer::OPTIONAL.iter().flat_map(|layer| layer.programs));
    known.extend(listed.iter().map(String::as_str));
    if known.contains(&tool)
        || sandbox::on_this_machine(tool)
        || own_texts(&source.subject).any(|text| has_word(&text, tool))
    {
        return Ok(());
    }
    let remedy = match near_miss(tool, known) {
        Some(meant) => format!("did you mean `without:{meant}`?"),
        None => "name a program that a hook runs".into(),
    };
    let cause = format!(
        "`without:{tool}` changes nothing: the sandbox has no such program, and no file under test \
         names it"
    );
    let key = Key::root(&source.text).child("vary");
    Err(source.refuse(key.error(cause, remedy)))
}

/// The scenario itself may be among the subject's files, so the variation's own word is no mention.
fn has_word(text: &str, word: &str) -> bool {
    text.match_indices(word).any(|(start, _)| {
        let before = &text[..start];
        let after = &text[start + word.len()..];
        !before.ends_with(char::is_alphanumeric)
            && !after.starts_with(char::is_alphanumeric)
            && !before.ends_with("without:")
    })
}

/// Whether a run that looks for this program can be given it.
pub fn can_supply(cell: &Cell, runner: &Runner, program: &str) -> bool {
    let tools = Tools {
        without: Vec::from_iter(cell.omitted_tool().map(String::from)),
        ..Tools::default()
    };
    !sandbox::is_left_out(program, &tools)
        && (Layer::with_program(program).is_some() || may_copy(runner, program))
}

/// Those of the `sought` programs that must be copied from this machine.
pub fn to_copy(cell: &Cell, runner: &Runner, sought: &BTreeSet<String>) -> BTreeSet<String> {
    let mut programs = sought.clone();
    programs.retain(|program| {
        Layer::with_program(program).is_none()
            && !sandbox::is_usual_tool(program)
            && can_supply(cell, runner, program)
    });
    programs
}

/// The user's own image, and a toolbox that must be pinned, get only the machine's programs that
/// the user asks for. Another version of Python would be of no use without its library, and a
/// client runs only once it is verified.
fn may_copy(runner: &Runner, program: &str) -> bool {
    let options = &runner.options;
    options.image.is_none()
        && options.toolbox != ToolboxChoice::Pinned
        && !is_part_of(program, "python3")
        && !builtin::pins().iter().any(|pin| pin.program() == program)
        && runner
            .sandbox()
            .is_ok_and(|sandbox| sandbox::can_be_copied(program, sandbox.platform()))
}
