//! [`Cell`]: one scenario, in one variation, on one client. Each cell is one run and one receipt.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tenterhook_core::client::RunSpec;
use tenterhook_core::format::Format;
use tenterhook_core::format::build::Build;
use tenterhook_core::format::guard::GuardRow;
use tenterhook_core::format::inputs::{CellName, Harness, Inputs, Matrix, Purpose, ScenarioText};
use tenterhook_core::format::pin::{Origin, Pin};
use tenterhook_core::report;
use tenterhook_core::scenario::{Install, Variation};
use tenterhook_core::util::digest::sha256;
use tenterhook_core::util::text::file_name;

use super::documented::documented_names;
use super::source::Source;
use super::wanted::WantedClient;
use crate::builtin;
use crate::error::{Error, Result};
use crate::subject::load::Loaded;

/// How much of a title's digest tells two folders apart.
const SUFFIX_DIGITS: usize = 8;

#[derive(Clone)]
pub struct Cell {
    pub source: Arc<Source>,
    pub variation: Option<Variation>,
    pub purpose: Purpose,
    pub client: WantedClient,
    /// Set by `check`, and where `run` has several cells.
    pub matrix: Option<Matrix>,
    /// The text of `--only`.
    pub only: Option<String>,
    /// The folder to which its workspace is copied at the end.
    pub keep: Option<PathBuf>,
}

impl Cell {
    /// A cell in no variation and no matrix.
    pub fn new(source: impl Into<Arc<Source>>, client: &WantedClient, purpose: Purpose) -> Self {
        Self {
            source: source.into(),
            variation: None,
            purpose,
            client: client.clone(),
            matrix: None,
            only: None,
            keep: None,
        }
    }

    pub fn title(&self) -> String {
        report::title(&self.source.name, self.variation_word().as_deref())
    }

    pub fn name(&self) -> CellName {
        CellName {
            title: self.title(),
            client: self.client.label(),
        }
    }

    /// The variation as a receipt and a report spell it.
    pub fn variation_word(&self) -> Option<String> {
        self.variation.as_ref().map(Variation::to_string)
    }

    /// The program that the cell's variation takes out of the sandbox.
    pub fn omitted_tool(&self) -> Option<&str> {
        match &self.variation {
            Some(Variation::Without(tool)) => Some(tool),
            _ => None,
        }
    }

    /// Its receipt's folder, in a command of `cell_count` cells. A lone cell's is `out` itself.
    pub fn receipt_folder(&self, out: &Path, cell_count: usize) -> PathBuf {
        if cell_count == 1 {
            out.into()
        } else {
            self.subfolder(out)
        }
    }

    /// Its receipt's folder among several, such as `guard.spaces.NAME@VERSION`.
    pub fn subfolder(&self, out: &Path) -> PathBuf {
        let title = self.title();
        let spelt = title
            .replace(" [", ".")
            .replace(']', "")
            .replace([' ', ':'], "-");
        let mut name = file_name(&spelt);
        // Two titles may be spelt alike as file names. Where that could be, a digest is added.
        let source = &self.source;
        let is_odd_user_name = source.path.is_some() && file_name(&source.name) != source.name;
        if name != spelt || is_odd_user_name {
            name = format!("{name}-{}", &sha256(&title)[..SUFFIX_DIGITS]);
        }
        out.join(format!("{name}.{}", self.client.label()))
    }

    fn guard_rows(&self) -> impl Iterator<Item = &GuardRow> {
        let (client, only) = (self.client.profile().name, self.only.as_deref());
        let all = self.source.guard_rows.iter();
        all.filter(move |row| self.source.scenario.takes_row(row, client, only))
    }

    /// `inputs` are this cell's own.
    pub fn spec<'a>(&self, inputs: &'a Inputs) -> Result<RunSpec<'a>> {
        RunSpec::new(inputs, self.client.profile(), builtin::released())
            .map_err(|problem| Error::internal(format!("unusable inputs: {problem:?}")))
    }

    /// The cell's `inputs.json`, as yet with no random part in its nonce and no added programs.
    pub fn inputs(&self, pin: &Pin, pinned: Origin, guest_sha256: String) -> Inputs {
        let subject = &self.source.subject;
        let mut builds = builds_of(&subject.builds);
        // A plugin that is loaded from its folder gets nothing from its marketplace's entry.
        if self.source.scenario.file.install == Install::Inline {
            builds.iter_mut().for_each(|build| build.listing = None);
        }
        Inputs {
            format: Format::CURRENT.number(),
            tenterhook: Harness {
                version: env!("CARGO_PKG_VERSION").into(),
                sha256: guest_sha256,
            },
            nonce: Format::CURRENT.new_nonce(&[]),
            pin: pin.clone(),
            pinned,
            scenario: ScenarioText {
                name: self.source.name.clone(),
                built_in: self.source.built_in,
                text: self.source.portable_text(),
            },
            variation: self.variation_word(),
            purpose: self.purpose.clone(),
            subject: subject.kind,
            folder_name: subject.folder_name.clone(),
            builds,
            alongside: builds_of(&subject.alongside),
            dependencies: builds_of(&subject.dependencies),
            added: BTreeSet::new(),
            documented: documented_names(subject),
            packages: Vec::new(),
            guard_rows: self.guard_rows().cloned().collect(),
            only: self.only.clone(),
            matrix: self.matrix.clone(),
        }
    }
}

fn builds_of(folders: &[Loaded]) -> Vec<Build> {
    folders.iter().map(|loaded| loaded.build.clone()).collect()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::run::scenario_file;

    #[test]
    fn an_inline_plugin_gets_nothing_from_its_marketplaces_entry() {
        let top = tempfile::tempdir().unwrap();
        for folder in [".claude-plugin", "plugin"] {
            fs::create_dir(top.path().join(folder)).unwrap();
        }
        let entries = r#"{"plugins":[{"source":"./plugin","hooks":{"Stop":[]}}]}"#;
        fs::write(top.path().join(".claude-plugin/marketplace.json"), entries).unwrap();
        let client = WantedClient::parse("claude-code").unwrap();
        let path = top.path().join("s.toml");
        for (install, has_entry) in [("inline", false), ("marketplace", true)] {
            let text = format!("plugin = 'plugin'\ninstall = '{install}'\n[[step]]\nprompt = 'a'");
            fs::write(&path, text).unwrap();
            let cell = Cell::new(
                scenario_file::read(&path).unwrap(),
                &client,
                Purpose::Run {},
            );
            let inputs = cell.inputs(&builtin::pins()[0], Origin::BuiltIn, String::new());
            assert_eq!(inputs.builds[0].listing.is_some(), has_entry, "{install}");
        }
    }
}
