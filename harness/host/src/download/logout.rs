//! Makes npm and pip fetch as nobody, from the user's mirror and through the user's proxy.
//!
//! A stranger's plugin could otherwise name a private package, and have it brought into its sandbox.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use regex::Regex;
use tempfile::TempDir;
use tenterhook_core::util::json::{self, Lenient};

use super::tool;
use crate::error::{Error, Result};
use crate::progress::Monitor;

/// Besides its registries, npm keeps these settings.
const NPM_SETTINGS: [&str; 5] = ["proxy", "https-proxy", "noproxy", "cafile", "strict-ssl"];
const PIP_ADDRESSES: [&str; 3] = ["index-url", "extra-index-url", "find-links"];
/// Of those that `pip config list` names, the later outrank the earlier.
const PIP_SECTIONS: [&str; 3] = ["global", "download", ":env:"];

static LOGIN_IN_URL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"://[^/\s]*@").expect("a valid pattern"));

/// What to change in a command's environment. The default changes nothing.
#[derive(Default)]
pub(super) struct Logout {
    removed: Vec<OsString>,
    set: BTreeMap<String, OsString>,
    /// Holds the files that the variables name.
    _folder: Option<TempDir>,
}

impl Logout {
    /// `npm` has no arguments of its own yet.
    pub fn of_npm(mut npm: Command, monitor: &Monitor) -> Result<Self> {
        if !monitor.is_anonymous {
            return Ok(Self::default());
        }
        npm.args(["config", "list"]);
        let folder = tool::neutral_folder()?;
        let file = folder.path().join("npmrc");
        fs::write(&file, public_npm_settings(&listed_settings(npm, monitor)?))
            .map_err(|error| Error::unwritable(&file, &error))?;

        let mut removed = Vec::from_iter(env::vars_os().map(|(name, _)| name));
        removed.retain(|name| {
            name.to_string_lossy()
                .to_lowercase()
                .starts_with("npm_config_")
        });
        let set = [
            ("npm_config_userconfig", file),
            ("npm_config_globalconfig", folder.path().join("none")),
        ];
        Ok(Self {
            removed,
            set: set.map(|(name, path)| (name.into(), path.into())).into(),
            _folder: Some(folder),
        })
    }

    /// `pip` has no arguments of its own yet.
    pub fn of_pip(mut pip: Command, monitor: &Monitor) -> Result<Self> {
        if !monitor.is_anonymous {
            return Ok(Self::default());
        }
        pip.args(["config", "list"]);
        let folder = tool::neutral_folder()?;
        let mut set = public_pip_addresses(&listed_settings(pip, monitor)?);
        set.insert("NETRC".into(), folder.path().join("none").into());
        set.insert("PIP_KEYRING_PROVIDER".into(), "disabled".into());
        Ok(Self {
            removed: Vec::new(),
            set,
            _folder: Some(folder),
        })
    }

    /// `self` must outlive the command's run.
    pub fn apply_to(&self, command: &mut Command) {
        for name in &self.removed {
            command.env_remove(name);
        }
        command.envs(&self.set);
    }
}

fn listed_settings(command: Command, monitor: &Monitor) -> Result<String> {
    tool::output_of(command, monitor)?.ok_or_else(|| {
        Error::unavailable(
            "npm or pip cannot list its settings, so its login cannot be switched off",
            "mend what `npm config list` or `pip config list` complains of",
        )
    })
}

/// From npm's settings as JSON, to an `.npmrc`.
fn public_npm_settings(listing: &str) -> String {
    let mut text = String::new();
    for (name, value) in json::parse(listing).fields() {
        if name == "registry" || (name.starts_with('@') && name.ends_with(":registry")) {
            text += &format!("{name}={}\n", without_login(value.text()));
        } else if NPM_SETTINGS.contains(&name.as_str()) && (value.is_string() || value.is_boolean())
        {
            text += &format!("{name}={value}\n");
        }
    }
    text
}

/// As variables, since those outrank every file of pip's.
fn public_pip_addresses(listing: &str) -> BTreeMap<String, OsString> {
    let mut variables = BTreeMap::new();
    for section in PIP_SECTIONS {
        for name in PIP_ADDRESSES {
            let start = format!("{section}.{name}=");
            if let Some(quoted) = listing.lines().find_map(|line| line.strip_prefix(&start)) {
                let addresses = quoted.trim_matches(['\'', '"']).replace("\\n", " ");
                let variable = format!("PIP_{}", name.to_uppercase().replace('-', "_"));
                variables.insert(variable, without_login(&addresses).into());
            }
        }
    }
    variables
}

pub fn without_login(addresses: &str) -> String {
    LOGIN_IN_URL.replace_all(addresses, "://").into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn npm_keeps_its_mirrors_and_loses_its_login() {
        let listing = r#"{"registry": "https://me:p@ss@mirror.test/", "@own:registry": "https://own.test/",
            "//mirror.test/:_authToken": "secret", "key": "secret", "proxy": null, "strict-ssl": false}"#;
        let expected =
            "@own:registry=https://own.test/\nregistry=https://mirror.test/\nstrict-ssl=false\n";
        assert_eq!(public_npm_settings(listing), expected);
    }

    #[test]
    fn pip_keeps_the_addresses_that_count_and_loses_their_logins() {
        let listing = ":env:.index-url='https://me:secret@first.test/simple'\n\
            global.extra-index-url='https://me:secret@a.test\\nhttps://b.test/x@y'\n\
            global.index-url='https://second.test'\n";
        let variables = public_pip_addresses(listing);
        assert_eq!(variables["PIP_INDEX_URL"], "https://first.test/simple");
        assert_eq!(
            variables["PIP_EXTRA_INDEX_URL"],
            "https://a.test https://b.test/x@y"
        );
    }
}
