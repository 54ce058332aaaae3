//! [`Address`]: where a subject is. Each part is validated here, before git or npm sees it.

use std::fmt;
use std::path::{Component, Path, PathBuf};

use serde_json::Value;
use tenterhook_core::format::package::{Ecosystem, looks_like_archive};
use tenterhook_core::util::json::Lenient;
use tenterhook_core::util::text::excerpt;

use crate::download::without_login;
use crate::error::{Error, Result};
use crate::folder::stored_path;

const GITHUB: &str = "https://github.com/";
const FORMS: &str =
    "name a folder, an archive, git+URL[#REF], github:OWNER/REPO[#REF] or npm:NAME[@VERSION]";
const USERS_SCHEMES: [&str; 4] = ["https://", "http://", "git://", "file://"];
const DEFAULT_REVISION: &str = "HEAD";

#[derive(Clone, Debug, PartialEq)]
pub enum Address {
    Folder(PathBuf),
    Archive(PathBuf),
    Git(Repository),
    /// `NAME`, or `NAME@VERSION`.
    Npm(String),
    /// A folder on this machine, as it was at a revision of its repository.
    Revision(PathBuf, String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Repository {
    pub url: String,
    pub revision: String,
    /// The plugin's folder in it.
    pub inner: PathBuf,
}

impl Address {
    /// What is on the disk under that name comes first.
    pub fn parse(written: &Path) -> Result<Self> {
        if written.is_file() {
            return Ok(Self::Archive(written.into()));
        }
        let Some(text) = written.to_str().filter(|_| !written.exists()) else {
            return Ok(Self::Folder(written.into()));
        };
        let (start, revision) = text.split_once('#').unwrap_or((text, DEFAULT_REVISION));
        if let Some(url) = start.strip_prefix("git+") {
            git(url, &USERS_SCHEMES, revision, "")
        } else if let Some(name) = start.strip_prefix("github:").or(start.strip_prefix(GITHUB)) {
            let url = github_url(name.trim_end_matches('/'))?;
            git(&url, &USERS_SCHEMES, revision, "")
        } else if let Some(package) = text.strip_prefix("npm:") {
            match package.rsplit_once('@') {
                Some((name, version)) if !name.is_empty() => npm(name, Some(version)),
                Some(_) | None => npm(package, None),
            }
        } else if text.contains("://") {
            Err(refusal(text, "is a URL with no `git+` before it"))
        } else {
            Ok(Self::Folder(written.into()))
        }
    }

    /// An older state of this one: any address, `git:REF`, or `git:REF:FOLDER`.
    pub fn older(&self, written: &str) -> Result<Self> {
        let Some(revision) = written
            .strip_prefix("git:")
            .filter(|it| !it.starts_with("//"))
        else {
            return Self::parse(Path::new(written));
        };
        match (self, revision.split_once(':')) {
            (_, Some((revision, folder))) => Ok(Self::Revision(folder.into(), revision.into())),
            (Self::Folder(folder), None) => Ok(Self::Revision(folder.clone(), revision.into())),
            (Self::Git(repository), None) => git(&repository.url, &USERS_SCHEMES, revision, ""),
            (Self::Archive(_) | Self::Npm(_) | Self::Revision(..), None) => Err(Error::input(
                format!(
                    "{self} is in no repository, so it has no `{}`",
                    excerpt(written)
                ),
                "give --from the older archive or package",
            )),
        }
    }

    /// The `source` of a marketplace's entry whose files are elsewhere. A commit that it pins
    /// outranks its branch or tag.
    pub fn of_entry(source: &Value) -> Result<Self> {
        if let Some(folder) = source.as_str() {
            return Err(Error::input(
                format!("the marketplace has no folder `{}`", excerpt(folder)),
                "correct the entry's `source`",
            ));
        }
        let revision = source["sha"].as_str().or(source["ref"].as_str());
        let revision = revision.unwrap_or(DEFAULT_REVISION);
        let written = source["url"].as_str().unwrap_or(source["repo"].text());
        match source["source"].text() {
            "github" | "url" | "git" | "git-subdir" => {
                let url = github_url(written).unwrap_or_else(|_| written.into());
                git(&url, &["https://"], revision, source["path"].text())
            }
            "npm" if source["registry"].is_null() => {
                npm(source["package"].text(), source["version"].as_str())
            }
            _ => Err(Error::input(
                format!(
                    "the marketplace's source {} is not fetched",
                    excerpt(&source.to_string())
                ),
                "only its own folders, https repositories and your own npm registry are used: \
                 fetch this plugin yourself, and name its folder",
            )),
        }
    }

    /// Whether it is anything but the user's own folder, now or earlier.
    pub fn is_foreign(&self) -> bool {
        !matches!(self, Self::Folder(_) | Self::Revision(..))
    }
}

/// As a receipt names it, without the folders of this machine.
impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(path) | Self::Archive(path) => {
                write!(
                    formatter,
                    "{}",
                    path.file_name().unwrap_or_default().display()
                )
            }
            Self::Npm(package) => write!(formatter, "npm:{package}"),
            Self::Revision(_, revision) => write!(formatter, "git:{revision}"),
            Self::Git(repository) => {
                match repository.url.strip_prefix(GITHUB) {
                    Some(name) => write!(formatter, "github:{name}")?,
                    None => write!(formatter, "git+{}", repository.url)?,
                }
                if repository.revision != DEFAULT_REVISION {
                    write!(formatter, "#{}", repository.revision)?;
                }
                if repository.inner != Path::new("") {
                    write!(formatter, " in {}", stored_path(&repository.inner))?;
                }
                Ok(())
            }
        }
    }
}

fn github_url(name: &str) -> Result<String> {
    let is_part = |part: &str| is_word(part, "-_.") && !part.trim_matches('.').is_empty();
    match name.split_once('/') {
        Some((owner, repository)) if is_part(owner) && is_part(repository) => {
            Ok(format!("{GITHUB}{name}"))
        }
        Some(_) | None => Err(refusal(name, "is not OWNER/REPO")),
    }
}

fn git(url: &str, schemes: &[&str], revision: &str, inner: &str) -> Result<Address> {
    if without_login(url) != url || url.starts_with("ssh://") || url.starts_with("git@") {
        return Err(Error::input(
            format!(
                "{} needs a login, and none is used for a plugin",
                excerpt(&without_login(url))
            ),
            "give its public https address, or clone it yourself and name the folder",
        ));
    }
    if !schemes.iter().any(|it| url.starts_with(it)) || url.contains(char::is_control) {
        return Err(refusal(
            url,
            &format!("does not begin with {}", schemes.join(" or ")),
        ));
    }
    // With other signs, git would take it for an option, a pattern or a pair of names.
    if !is_word(revision, "-_./@+") || revision.starts_with(['-', '+']) {
        return Err(refusal(revision, "is no branch, tag or commit"));
    }
    let mut parts = Vec::from_iter(Path::new(inner).components());
    parts.retain(|part| *part != Component::CurDir);
    if !parts
        .iter()
        .all(|part| matches!(part, Component::Normal(name) if *name != ".git"))
    {
        return Err(refusal(inner, "is no folder within a repository"));
    }
    Ok(Address::Git(Repository {
        url: url.into(),
        revision: revision.into(),
        inner: parts.iter().collect(),
    }))
}

/// npm would take any other name or version for a path, a URL or a repository.
fn npm(name: &str, version: Option<&str>) -> Result<Address> {
    if !Ecosystem::Npm.is_name(name) || looks_like_archive(name) {
        return Err(refusal(name, "is no name of an npm package"));
    }
    match version {
        None => Ok(Address::Npm(name.into())),
        Some(it) if is_word(it, "-.+^~*") && !it.starts_with('.') && !looks_like_archive(it) => {
            Ok(Address::Npm(format!("{name}@{it}")))
        }
        Some(version) => Err(refusal(version, "is no version or tag of an npm package")),
    }
}

fn is_word(text: &str, signs: &str) -> bool {
    !text.is_empty()
        && text
            .chars()
            .all(|c| c.is_alphanumeric() || signs.contains(c))
}

fn refusal(text: &str, problem: &str) -> Error {
    Error::input(
        format!("`{}` {problem}", excerpt(&without_login(text))),
        FORMS,
    )
}
