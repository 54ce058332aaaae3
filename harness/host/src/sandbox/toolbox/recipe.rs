//! Which parts of a toolbox are pinned and which are the machine's, and what stands in for a layer
//! that cannot be had.

use std::collections::BTreeMap;

use tenterhook_core::format::sandbox::ToolboxKind;

use super::machine::Machine;
use super::programs;
use crate::error::{Error, Result};
use crate::sandbox::layers::Layer;
use crate::sandbox::options::{ToolboxChoice, Tools, WantedLayer};

/// Why each of some layers cannot be had, by the layer's name.
pub type Failures = BTreeMap<&'static str, Error>;

pub struct Recipe<'a> {
    pub kind: ToolboxKind,
    /// Where two have a file at one path, the later one's wins.
    pub layers: Vec<&'static Layer>,
    /// The programs to take from the machine, where it has them.
    pub programs: Vec<&'a str>,
    /// The failures that have shaped this recipe.
    pub not_had: Failures,
}

impl<'a> Recipe<'a> {
    /// The best that can be done in spite of `failures`, or the failure that nothing makes up for.
    pub fn choose(tools: &'a Tools, machine: &Machine, failures: &Failures) -> Result<Self> {
        let mut recipe = Self {
            kind: ToolboxKind::Machine,
            layers: Vec::new(),
            programs: programs::wanted(tools),
            not_had: Failures::new(),
        };
        if tools.toolbox != ToolboxChoice::Machine {
            recipe.try_pinned_base(tools, machine, failures)?;
        } else if !machine.can_lend && !tools.only_libraries {
            return Err(Error::unavailable(
                "this machine's programs cannot run in the sandbox",
                "drop --toolbox machine",
            ));
        }
        for wanted in &tools.runtimes {
            recipe.add_runtime(wanted, tools, machine, failures)?;
        }
        Ok(recipe)
    }

    fn try_pinned_base(
        &mut self,
        tools: &'a Tools,
        machine: &Machine,
        failures: &Failures,
    ) -> Result<()> {
        let mut base = vec![Layer::SHELL];
        if tools.full {
            base.push(Layer::UNIX);
        }
        for layer in &base {
            if let Some(failure) = failures.get(layer.name) {
                return self.do_without(layer, failure, allows_no_stand_in(tools, machine));
            }
        }
        self.kind = ToolboxKind::Pinned;
        self.layers = base;
        self.programs
            .retain(|name| tools.extra.iter().any(|extra| extra == name));
        Ok(())
    }

    fn add_runtime(
        &mut self,
        wanted: &WantedLayer,
        tools: &Tools,
        machine: &Machine,
        failures: &Failures,
    ) -> Result<()> {
        let layer = wanted.layer;
        let main_program = layer.programs[0];
        let prefers_machine = tools.toolbox == ToolboxChoice::Machine
            || tools.extra.iter().any(|extra| extra == main_program);
        let can_run_here = self.kind == ToolboxKind::Pinned || layer.is_portable();

        let is_taken_from_machine = prefers_machine && machine.find(main_program).is_some();
        if wanted.is_required && !can_run_here {
            return Err(self.cannot_run(layer));
        }
        if let Some(failure) = failures.get(layer.name) {
            let must_be_pinned = wanted.is_required || allows_no_stand_in(tools, machine);
            self.do_without(layer, failure, must_be_pinned)?;
        } else if wanted.is_required || (can_run_here && !is_taken_from_machine) {
            self.layers.push(layer);
            self.programs.retain(|name| !layer.programs.contains(name));
            return Ok(());
        }
        let stand_ins = layer.programs.iter();
        self.programs
            .extend(stand_ins.filter(|name| !programs::is_left_out(name, tools)));
        Ok(())
    }

    fn do_without(&mut self, layer: &Layer, failure: &Error, is_fatal: bool) -> Result<()> {
        if is_fatal {
            return Err(failure.clone());
        }
        self.not_had.insert(layer.name, failure.clone());
        Ok(())
    }

    /// The error for a required layer that needs the pinned base, which this recipe lacks.
    fn cannot_run(&self, layer: &Layer) -> Error {
        match self.not_had.values().next() {
            Some(failure) => failure.clone(),
            None => Error::input(
                format!("{} is part of the pinned toolbox", layer.name),
                "drop --toolbox machine, or take that version out of `runtimes`",
            ),
        }
    }
}

fn allows_no_stand_in(tools: &Tools, machine: &Machine) -> bool {
    tools.toolbox == ToolboxChoice::Pinned || !machine.can_lend
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tools(toolbox: ToolboxChoice, program: &str, is_required: bool) -> Tools {
        let layer = Layer::with_program(program).unwrap();
        Tools {
            toolbox,
            full: true,
            runtimes: vec![WantedLayer { layer, is_required }],
            ..Tools::default()
        }
    }

    /// The kind and the layers, on a machine with no programs.
    fn choose(tools: &Tools, failed: &[&'static str]) -> Option<(ToolboxKind, Vec<&'static str>)> {
        let failure = Error::unavailable("", "");
        let failures = failed.iter().map(|name| (*name, failure.clone())).collect();
        let recipe = Recipe::choose(tools, &Machine::searching([]), &failures).ok()?;
        assert_eq!(Vec::from_iter(recipe.not_had.into_keys()), failed);
        let layers = recipe.layers.iter().map(|layer| layer.name);
        Some((recipe.kind, layers.collect()))
    }

    #[test]
    fn without_debians_layers_a_portable_runtime_is_still_pinned() {
        use ToolboxKind::{Machine, Pinned};

        let node = tools(ToolboxChoice::Auto, "node", false);
        assert_eq!(
            choose(&node, &[]),
            Some((Pinned, vec!["shell", "unix", "node-24"]))
        );
        assert_eq!(choose(&node, &["unix"]), Some((Machine, vec!["node-24"])));
        assert_eq!(
            choose(&node, &["node-24"]),
            Some((Pinned, vec!["shell", "unix"]))
        );

        let python = tools(ToolboxChoice::Auto, "python3", false);
        assert_eq!(choose(&python, &["shell"]), Some((Machine, vec![])));
    }

    #[test]
    fn nothing_stands_in_from_a_machine_of_another_platform() {
        let mut machine = Machine::searching([]);
        machine.can_lend = false;
        let node = tools(ToolboxChoice::Auto, "node", false);
        assert!(Recipe::choose(&node, &machine, &Failures::new()).is_ok());
        for layer in ["unix", "node-24"] {
            let failures = Failures::from([(layer, Error::unavailable("", ""))]);
            assert!(Recipe::choose(&node, &machine, &failures).is_err());
        }
        let machines = tools(ToolboxChoice::Machine, "node", false);
        assert!(Recipe::choose(&machines, &machine, &Failures::new()).is_err());
    }

    #[test]
    fn nothing_stands_in_for_what_the_user_asked_for() {
        let pinned = tools(ToolboxChoice::Pinned, "node", false);
        assert_eq!(choose(&pinned, &["unix"]), None);
        assert_eq!(choose(&pinned, &["node-24"]), None);
        assert_eq!(
            choose(&tools(ToolboxChoice::Auto, "node", true), &["node-24"]),
            None
        );
        assert_eq!(
            choose(&tools(ToolboxChoice::Machine, "python3", true), &[]),
            None
        );
    }
}
