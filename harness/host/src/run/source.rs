//! A scenario with the files that it names, loaded and ready for any client.

use std::fs;
use std::path::{Path, PathBuf};

use crate::builtin;
use crate::client::{self, Client};
use crate::error::{Error, Place, Result};
use crate::scenario::{self, BuildSource, Comments, Scenario, ScenarioError, Spans};
use crate::subject::find::{self, Found};
use crate::subject::load::Loaded;
use crate::subject::{Build, Kind};
use crate::text::{suggestion, without_bom};

pub struct Source {
    pub name: String,
    pub built_in: bool,
    pub text: String,
    pub path: Option<PathBuf>,
    pub scenario: Scenario,
    pub subject: Subject,
}

#[derive(Clone)]
pub struct Subject {
    pub kind: Kind,
    pub folder_name: String,
    pub builds: Vec<Loaded>,
    /// For each build that is a folder here.
    pub paths: Vec<Option<PathBuf>>,
    pub alongside: Vec<Loaded>,
    pub dependencies: Vec<Loaded>,
}

pub const OLD_BUILD: &str = "old";
pub const NEW_BUILD: &str = "new";

/// The scenario files that an argument stands for. A built-in name stands for none.
pub fn find_scenarios(argument: &Path) -> Result<Vec<PathBuf>> {
    if !argument.is_dir() {
        if argument.exists() || argument.extension().is_some() || argument.components().count() > 1
        {
            return Ok(vec![argument.into()]);
        }
        let name = argument.to_string_lossy();
        let cause = format!("`{name}` is neither a built-in scenario nor a file");
        return Err(Error::input(cause, suggestion(&name, &builtin::names())));
    }
    // Other tools keep TOML files too. One of ours has steps, or names its plugin.
    let is_scenario = |path: &PathBuf| {
        let is_ours = |line: &str| {
            [
                "[[step", "step =", "plugin=", "plugin =", "builds =", "[builds]",
            ]
            .iter()
            .any(|sign| line.trim().starts_with(sign))
        };
        path.extension()
            .is_some_and(|extension| extension == "toml")
            && fs::read(path).is_ok_and(|bytes| {
                without_bom(&String::from_utf8_lossy(&bytes))
                    .lines()
                    .any(is_ours)
            })
    };
    let mut walk = ignore::WalkBuilder::new(argument);
    walk.parents(false)
        .git_global(false)
        .filter_entry(|entry| entry.file_name() != "node_modules")
        .sort_by_file_path(Path::cmp);
    let found: Vec<PathBuf> = walk
        .build()
        .flatten()
        .map(ignore::DirEntry::into_path)
        .filter(is_scenario)
        .collect();
    if found.is_empty() {
        let cause = format!("{} holds no scenario", argument.display());
        return Err(Error::input(
            cause,
            "`tenterhook init` writes one, and `tenterhook check` needs none",
        ));
    }
    Ok(found)
}

impl Source {
    pub fn built_in(name: &str, client: &dyn Client) -> Result<Option<Self>> {
        let Some(text) = builtin::text(name, client.name()) else {
            return Ok(None);
        };
        let scenario = scenario::parse(text).map_err(|fault| Error::internal(fault.cause))?;
        let load = |BuildSource { name, from }: &BuildSource| {
            let dir = from
                .as_ref()
                .and_then(|from| builtin::FILES.get_dir(from))
                .ok_or_else(|| Error::internal("a fixture is missing"))?;
            Loaded::from_embedded(name, dir, &client::conventions())
        };
        let builds = scenario
            .builds
            .iter()
            .map(load)
            .collect::<Result<Vec<_>>>()?;
        let subject = Subject::of(
            Kind::Plugin,
            "synthetic".into(),
            builds.into_iter().map(|build| (build, None)).collect(),
        );
        Ok(Some(Self {
            name: name.into(),
            built_in: true,
            text: text.into(),
            path: None,
            scenario,
            subject,
        }))
    }

    /// A scenario that tenterhook writes for a subject that it has loaded.
    pub fn generated(
        name: &str,
        file: &scenario::file::File,
        comments: Comments<'_>,
        subject: &Subject,
    ) -> Result<Self> {
        let subject = subject.clone();
        let text =
            scenario::to_toml(file, comments).map_err(|fault| Error::internal(fault.cause))?;
        let scenario =
            scenario::parse(&text).map_err(|fault| Error::input(fault.cause, fault.remedy))?;
        Ok(Self {
            name: name.into(),
            built_in: false,
            text,
            path: None,
            scenario,
            subject,
        })
    }

    pub fn from_file(path: &Path) -> Result<Self> {
        let metadata = fs::metadata(path).map_err(|error| Error::unreadable(path, &error))?;
        if metadata.len() > scenario::MAX_BYTES as u64 {
            return Err(Error::input(
                format!(
                    "{} is over {} MiB",
                    path.display(),
                    scenario::MAX_BYTES >> 20
                ),
                "split the scenario",
            ));
        }
        let bytes = fs::read(path).map_err(|error| Error::unreadable(path, &error))?;
        let text = String::from_utf8(bytes).map_err(|_| {
            Error::input(
                format!("{} is not UTF-8", path.display()),
                "save it as UTF-8",
            )
        })?;
        let text = without_bom(&text).replace("\r\n", "\n");
        let reader = Reader {
            path,
            text: &text,
            folder: path
                .parent()
                .filter(|folder| !folder.as_os_str().is_empty())
                .unwrap_or(Path::new(".")),
        };
        let scenario = scenario::parse(&text).map_err(|fault| located(Some(path), &text, fault))?;
        let subject = reader.subject(&scenario)?;
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let name = if matches!(&*stem, "scenario" | "tenterhook") {
            name_of(reader.folder)
        } else {
            stem.into()
        };
        Ok(Self {
            name,
            built_in: false,
            path: Some(path.into()),
            text,
            scenario,
            subject,
        })
    }

    pub fn refuse(&self, fault: ScenarioError) -> Error {
        located(self.path.as_deref(), &self.text, fault)
    }

    /// The text for a receipt, which holds no path of the machine.
    pub fn portable_text(&self) -> String {
        let (file, spans) = (&self.scenario.file, Spans::new(&self.text));
        let numbers: Vec<String> = (0..file.alongside.len())
            .map(|index| index.to_string())
            .collect();
        let mut absolute: Vec<_> = (file.plugin.iter().map(|from| (vec!["plugin"], from)))
            .chain(
                file.builds
                    .0
                    .iter()
                    .map(|build| (vec!["builds", &build.name], &build.from)),
            )
            .chain(
                file.dependencies
                    .iter()
                    .map(|(name, from)| (vec!["dependencies", name], from)),
            )
            .chain(
                numbers
                    .iter()
                    .zip(file.alongside.iter())
                    .map(|(number, from)| (vec!["alongside", number], from)),
            )
            .filter(|(_, from)| Path::new(from).is_absolute() || from.contains(":/"))
            .map(|(key, _)| spans.of_value(&key))
            .collect();
        absolute.sort_by_key(|span| std::cmp::Reverse(span.start));
        let mut text = self.text.clone();
        absolute
            .into_iter()
            .for_each(|span| text.replace_range(span, "\"(an absolute path)\""));
        text
    }
}

fn located(path: Option<&Path>, text: &str, fault: ScenarioError) -> Error {
    let error = Error::input(fault.cause, fault.remedy);
    match path {
        Some(path) => error.at(Place {
            path: path.display().to_string(),
            text: text.into(),
            span: fault.span,
        }),
        None => error,
    }
}

fn name_of(folder: &Path) -> String {
    let real = fs::canonicalize(folder).unwrap_or_else(|_| folder.into());
    real.file_name()
        .map_or("plugin".into(), |name| name.to_string_lossy().into_owned())
}

impl Subject {
    fn of(kind: Kind, folder_name: String, builds: Vec<(Loaded, Option<PathBuf>)>) -> Self {
        let (builds, paths) = builds.into_iter().unzip();
        Self {
            kind,
            folder_name,
            builds,
            paths,
            alongside: Vec::new(),
            dependencies: Vec::new(),
        }
    }

    /// A folder as the only build.
    pub fn at(found: &Found) -> Result<Self> {
        let build = Loaded::from_folder("plugin", &found.folder, &client::conventions())?;
        Ok(Self::of(
            found.kind,
            name_of(&found.folder),
            vec![(build, Some(found.folder.clone()))],
        ))
    }

    /// The builds `old`, from a folder or `git:REF`, and `new`, which is this one.
    pub fn updated_from(&self, old: &str, found: &Found) -> Result<Self> {
        let (old, path) = load_build("old", old, Path::new("."), &found.folder)?;
        let mut new = self.builds[0].clone();
        new.build.name = "new".into();
        Ok(Self::of(
            self.kind,
            self.folder_name.clone(),
            vec![
                (old, path.map(|found| found.folder)),
                (new, self.paths[0].clone()),
            ],
        ))
    }

    pub fn newest_build(&self) -> &Build {
        &self.builds[self.builds.len() - 1].build
    }

    pub fn folders(&self) -> impl Iterator<Item = &Loaded> {
        self.builds
            .iter()
            .chain(&self.alongside)
            .chain(&self.dependencies)
    }
}

/// `git:REF` is `current` at that revision, and `git:REF:FOLDER` is that folder.
fn load_build(
    name: &str,
    from: &str,
    base: &Path,
    current: &Path,
) -> Result<(Loaded, Option<Found>)> {
    let conventions = client::conventions();
    if let Some(revision) = from.strip_prefix("git:") {
        let (revision, folder) = revision
            .split_once(':')
            .map_or((revision, current.into()), |(revision, folder)| {
                (revision, base.join(folder))
            });
        return Ok((
            Loaded::from_git(name, &folder, revision, &conventions)?,
            None,
        ));
    }
    let folder = if base == Path::new(".") {
        from.into()
    } else {
        base.join(from)
    };
    let found = find::one(&folder, &conventions)?;
    Ok((
        Loaded::from_folder(name, &found.folder, &conventions)?,
        Some(found),
    ))
}

struct Reader<'a> {
    path: &'a Path,
    text: &'a str,
    folder: &'a Path,
}

impl Reader<'_> {
    fn at<T>(&self, key: &[&str], result: Result<T>) -> Result<T> {
        let place = || Place {
            path: self.path.display().to_string(),
            text: self.text.into(),
            span: Spans::new(self.text).of(key),
        };
        result.map_err(|error| error.at(place()))
    }

    fn subject(&self, scenario: &Scenario) -> Result<Subject> {
        let (file, conventions) = (&scenario.file, client::conventions());
        let key = |name| {
            if file.builds.0.is_empty() {
                vec!["plugin"]
            } else {
                vec!["builds", name]
            }
        };
        let on_disk = scenario
            .builds
            .iter()
            .find_map(|BuildSource { name, from }| {
                Some((
                    name,
                    from.as_ref().filter(|from| !from.starts_with("git:"))?,
                ))
            });
        let current = match on_disk {
            Some((name, from)) => {
                self.at(&key(name), find::one(&self.folder.join(from), &conventions))?
            }
            None => self.at(&["plugin"], find::around(self.folder, &conventions))?,
        };
        let mut builds = Vec::new();
        for BuildSource { name, from } in &scenario.builds {
            builds.push(match from {
                Some(from) => self
                    .at(
                        &key(name),
                        load_build(name, from, self.folder, &current.folder),
                    )
                    .map(|(build, found)| (build, found.map(|found| found.folder)))?,
                None => (
                    Loaded::from_folder(name, &current.folder, &conventions)?,
                    Some(current.folder.clone()),
                ),
            });
        }
        let mut subject = Subject::of(current.kind, name_of(&current.folder), builds);
        for from in file.alongside.iter() {
            let name = name_of(&self.folder.join(from));
            subject.alongside.push(
                self.at(
                    &["alongside"],
                    load_build(&name, from, self.folder, self.folder),
                )?
                .0,
            );
        }
        for (name, from) in &file.dependencies {
            let loaded =
                Loaded::from_folder(name, &self.folder.join(from), &find::Conventions::default());
            subject
                .dependencies
                .push(self.at(&["dependencies", name], loaded)?);
        }
        Ok(subject)
    }
}
