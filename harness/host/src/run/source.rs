//! [`Source`]: a scenario with the files that it names, loaded and ready for any client.
//!
//! It is built in, written by tenterhook, or read from the user's file by `scenario_file`.

use std::ops::Range;
use std::path::{Path, PathBuf};

use tenterhook_core::client::Client;
use tenterhook_core::format::build::SubjectKind;
use tenterhook_core::format::guard::GuardRow;
use tenterhook_core::scenario::file::{File, WrittenRow};
use tenterhook_core::scenario::{self, BuildSource, Comments, Scenario, ScenarioError, Spans};

use super::guard_rows;
use super::subject::Subject;
use crate::builtin;
use crate::error::{Error, Place, Result};
use crate::subject::load::Loaded;

/// The TOML value that a receipt has in place of a path of this machine.
const HIDDEN_PATH: &str = "\"(an absolute path)\"";

pub struct Source {
    /// The scenario's name in a report.
    pub name: String,
    pub built_in: bool,
    pub text: String,
    /// The user's file, if the text came from one.
    pub path: Option<PathBuf>,
    pub scenario: Scenario,
    /// Those of all its guard tables.
    pub guard_rows: Vec<GuardRow>,
    pub subject: Subject,
}

impl Source {
    /// One of [`builtin::names`], in its version for this client, on the synthetic plugin.
    pub fn built_in(name: &str, client: &dyn Client) -> Result<Self> {
        let text = builtin::text(name, client.profile().name)
            .ok_or_else(|| Error::internal("a built-in scenario is missing"))?;
        let scenario = scenario::parse(text).map_err(|error| Error::internal(error.cause))?;
        let builds = scenario.builds.iter().map(synthetic_build);
        let builds = builds.collect::<Result<_>>()?;
        Ok(Self {
            name: name.into(),
            built_in: true,
            text: text.into(),
            path: None,
            scenario,
            guard_rows: Vec::new(),
            subject: Subject::new(SubjectKind::Plugin, "synthetic".into(), builds),
        })
    }

    /// A scenario that tenterhook writes for a subject that it has loaded.
    pub fn generated(
        name: &str,
        file: &File,
        comments: Comments<'_>,
        subject: &Subject,
    ) -> Result<Self> {
        let text =
            scenario::to_toml(file, comments).map_err(|error| Error::internal(error.cause))?;
        Self::from_text(name, text, subject)
    }

    /// The same, where the scenario is text already.
    pub fn from_text(name: &str, text: String, subject: &Subject) -> Result<Self> {
        // The guest and the gate have only the text, so the host goes by it too. It may hold the
        // user's input, such as an empty `--bash`.
        let scenario = scenario::parse(&text).map_err(|error| refusal(error, None, &text))?;
        Ok(Self {
            name: name.into(),
            built_in: false,
            guard_rows: guard_rows::gather(&scenario.file.guard, None, &text)?,
            text,
            path: None,
            scenario,
            subject: subject.clone(),
        })
    }

    /// The error that shows this fault in the scenario's file.
    pub fn refuse(&self, error: ScenarioError) -> Error {
        refusal(error, self.path.as_deref(), &self.text)
    }

    /// The text for a receipt, which holds no path of this machine.
    pub fn portable_text(&self) -> String {
        let mut spans = self.spans_of_absolute_paths();
        spans.sort_by_key(|span| span.start);
        let mut text = self.text.clone();
        // From the end, so that no replacement moves a span that is still to come.
        for span in spans.into_iter().rev() {
            text.replace_range(span, HIDDEN_PATH);
        }
        text
    }

    fn spans_of_absolute_paths(&self) -> Vec<Range<usize>> {
        let file = &self.scenario.file;
        let spans = Spans::new(&self.text);
        let mut found = Vec::new();
        if file.plugin.as_deref().is_some_and(holds_absolute_path) {
            found.push(spans.of_value(&["plugin"]));
        }
        for build in &file.builds.0 {
            if holds_absolute_path(&build.from) {
                found.push(spans.of_value(&["builds", &build.name]));
            }
        }
        for (name, from) in &file.dependencies {
            if holds_absolute_path(from) {
                found.push(spans.of_value(&["dependencies", name]));
            }
        }
        for (index, from) in file.alongside.iter().enumerate() {
            if holds_absolute_path(from) {
                found.push(spans.of_value(&["alongside", &index.to_string()]));
            }
        }
        for (row, written) in scenario::written_rows(&file.guard) {
            if matches!(written, WrittenRow::File { file } if holds_absolute_path(file)) {
                let [table, item] = [row.table, row.item].map(|place| place.to_string());
                found.push(spans.of_value(&["guard", &table, row.expected.word(), &item, "file"]));
            }
        }
        found
    }
}

/// True of `/a/b`, and of `git:REF:/a/b`.
fn holds_absolute_path(from: &str) -> bool {
    Path::new(from).is_absolute() || from.contains(":/")
}

fn synthetic_build(build: &BuildSource) -> Result<Loaded> {
    let folder = build.from.as_ref();
    let Some(dir) = folder.and_then(|folder| builtin::FILES.get_dir(folder)) else {
        return Err(Error::internal("a fixture is missing"));
    };
    Ok(Loaded::from_embedded(&build.name, dir))
}

/// A scenario's fault as an error, which points into the user's file where there is one.
pub fn refusal(error: ScenarioError, path: Option<&Path>, text: &str) -> Error {
    let refusal = Error::input(error.cause, error.remedy);
    let Some(path) = path else {
        return refusal;
    };
    refusal.at(Place {
        path: path.display().to_string(),
        text: text.into(),
        span: error.span,
    })
}
