//! `explain` and `generate`: the reference that is made from the code.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::CommandFactory;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};
use schemars::{Schema, schema_for};
use tenterhook_core::conformance::Conformance;
use tenterhook_core::format::container::Container;
use tenterhook_core::format::inputs::Inputs;
use tenterhook_core::format::journal;
use tenterhook_core::format::pin::Pin;
use tenterhook_core::format::sandbox::{Execution, Image, Readback};
use tenterhook_core::report::Report;
use tenterhook_core::scenario;

use super::arguments::{Cli, Generated, SchemaOf};
use super::console::Console;
use super::exit::Exit;
use super::help;
use crate::conformance::read_result;
use crate::error::{Error, Result};
use crate::report::{conformance, rules};
use crate::run::find_rule;

pub fn explain(rule: Option<&str>, console: &Console) -> Result<Exit> {
    let text = match rule {
        Some(id) => rules::explain(find_rule(id)?),
        None => rules::markdown(),
    };
    console.print(&text);
    Ok(Exit::Pass)
}

pub fn generate(what: &Generated, console: &Console) -> Result<Exit> {
    let mut bytes = Vec::new();
    match what {
        Generated::Completions { shell } => {
            clap_complete::generate(*shell, &mut Cli::command(), "tenterhook", &mut bytes);
        }
        Generated::Man => write_manual(&mut bytes).map_err(Error::internal)?,
        Generated::Schema { file } => bytes = format!("{:#}\n", schema(*file).as_value()).into(),
        Generated::Tables { files } => bytes = tables(files)?.into(),
    }
    console.print(&String::from_utf8_lossy(&bytes));
    Ok(Exit::Pass)
}

fn tables(files: &[PathBuf]) -> Result<String> {
    let mut tables = Vec::new();
    for file in files {
        tables.extend(read_result(file)?.clients.iter().map(conformance::markdown));
    }
    Ok(tables.join("\n"))
}

fn schema(file: SchemaOf) -> Schema {
    match file {
        SchemaOf::Scenario => schema_for!(scenario::file::File),
        SchemaOf::Pin => schema_for!(Pin),
        SchemaOf::Journal => schema_for!(journal::Line),
        SchemaOf::Inputs => schema_for!(Inputs),
        SchemaOf::Execution => schema_for!(Execution),
        SchemaOf::Container => schema_for!(Container),
        SchemaOf::Image => schema_for!(Image),
        SchemaOf::Readback => schema_for!(Readback),
        SchemaOf::Report => schema_for!(Report),
        SchemaOf::Conformance => schema_for!(Conformance),
    }
}

/// One page, with each command's options under its own heading.
fn write_manual(page: &mut Vec<u8>) -> io::Result<()> {
    let mut program = Cli::command().disable_help_subcommand(true);
    program.build();
    let top = Man::new(program.clone());
    top.render_title(page)?;
    top.render_name_section(page)?;
    top.render_synopsis_section(page)?;
    top.render_extra_section(page)?;
    for command in program.get_subcommands() {
        let man = Man::new(command.clone());
        let mut sections = Vec::new();
        man.render_synopsis_section(&mut sections)?;
        man.render_description_section(&mut sections)?;
        man.render_options_section(&mut sections)?;
        examples_section(command.get_name()).to_writer(&mut sections)?;
        // In roff, `.SH` starts a section and `.SS` a subsection.
        let subsections = String::from_utf8_lossy(&sections).replace(".SH ", ".SS ");
        let name = command.get_name().to_uppercase();
        write!(page, ".SH \"TENTERHOOK {name}\"\n{subsections}")?;
    }
    Ok(())
}

fn examples_section(command: &str) -> Roff {
    let mut section = Roff::new();
    section.control("SH", ["EXAMPLES"]);
    for example in help::examples_of(command) {
        section.control("TP", []);
        section.text([bold(example.command_line())]);
        section.text([roman(example.purpose)]);
    }
    section
}
