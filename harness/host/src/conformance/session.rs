//! [`Session`]: one run of many experiments, with the plugin and the scenario made for it.

use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;
use tenterhook_core::conformance::{Experiment, hook_command, hook_scripts};
use tenterhook_core::format::build::SubjectKind;
use tenterhook_core::format::inputs::Purpose;
use tenterhook_core::hook::declarations::DEFAULT_HOOKS_FILE;
use tenterhook_core::plan;
use tenterhook_core::scenario::{Comments, DEFAULT_BUILD};

use super::series::Series;
use super::steps;
use crate::check::{greeting, with_steps};
use crate::error::{Error, Result};
use crate::run::{Cell, ObtainedClient, Source, Subject, WantedClient};
use crate::subject::find::Conventions;
use crate::subject::load::Loaded;

const PLUGIN_NAME: &str = "conformance";

pub struct Session {
    pub cell: Cell,
    pub experiments: Vec<Experiment>,
    /// The cell's build is read from here.
    _plugin: TempDir,
}

impl Session {
    pub fn new(name: &str, wanted: &WantedClient, all_series: &[Series]) -> Result<Self> {
        let client = wanted.profile();
        let plugin = tempfile::tempdir()
            .map_err(|error| Error::unwritable(&std::env::temp_dir(), &error))?;
        let subject = write_plugin(plugin.path(), wanted, all_series)?;
        let build = subject.newest_build();
        let hooks = client.dialect.declarations(build, subject.kind).hooks;

        // A prompt comes first, so that there is a conversation. One follows each series, so that
        // the client passes on what it has kept for the next prompt.
        let mut file = with_steps(&subject, [greeting().into()]);
        let mut experiments = Vec::new();
        for series in all_series {
            let hook = hooks.iter().find(|hook| hook.event == series.event.name);
            let hook = hook.ok_or_else(|| Error::internal("a written hook was not read back"))?;
            for answer in series.answers_to_give() {
                let first = file.step.len();
                for step in steps::of_experiment(client, build, hook, series.firing()) {
                    file.push(step);
                }
                experiments.push(Experiment {
                    event: series.event,
                    answer,
                    steps: first..file.step.len(),
                });
            }
            file.push(greeting());
        }
        file.home = hook_scripts(&experiments);

        let source = Source::generated(name, &file, Comments::default(), &subject)?;
        Ok(Self {
            cell: Cell::new(source, wanted, Purpose::Conformance {}),
            experiments,
            _plugin: plugin,
        })
    }

    /// Whether this version of the client can take each step.
    pub fn can_be_planned(&self, obtained: &ObtainedClient) -> Result<bool> {
        let pin = obtained.cached.pin();
        let inputs = self.cell.inputs(pin, obtained.origin, String::new());
        let spec = self.cell.spec(&inputs)?;
        Ok(plan::derive(self.cell.client.client, &spec).is_ok())
    }
}

/// One hook on each event. It has no `matcher` key, since not every client takes an empty one.
fn write_plugin(folder: &Path, wanted: &WantedClient, all_series: &[Series]) -> Result<Subject> {
    let mut events = json!({});
    for series in all_series {
        let hook = json!({ "type": "command", "command": hook_command(series.event.name) });
        events[series.event.name] = json!([{ "hooks": [hook] }]);
    }
    let manifest_path = wanted.profile().conventions.manifests[0];
    let manifest = json!({ "name": PLUGIN_NAME, "version": "1.0.0" });
    write_json(&folder.join(manifest_path), &manifest)?;
    write_json(
        &folder.join(DEFAULT_HOOKS_FILE),
        &json!({ "hooks": events }),
    )?;

    let build = Loaded::from_folder(DEFAULT_BUILD, folder, &Conventions::of_all_clients())?;
    Ok(Subject::new(
        SubjectKind::Plugin,
        PLUGIN_NAME.into(),
        vec![build],
    ))
}

fn write_json(path: &Path, value: &Value) -> Result<()> {
    super::files::create(path, &format!("{value:#}\n"))
}
