//! Where to look for an engine, in Docker's own order: `DOCKER_HOST`, the current context, and then
//! the usual places.
//!
//! Of Docker's configuration, which holds logins too, only a context's name and address are kept.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fmt, fs};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use tenterhook_core::util::digest::sha256;
use tenterhook_core::util::text::without_bom;
use ureq::http::Uri;

use super::system::System;
use crate::error::{Error, Result};

/// The context that stands for no choice.
const DEFAULT_CONTEXT: &str = "default";
const VARIABLES: [&str; 6] = [
    "DOCKER_CONFIG",
    "DOCKER_CONTEXT",
    "DOCKER_HOST",
    "DOCKER_TLS_VERIFY",
    "TMPDIR",
    "XDG_RUNTIME_DIR",
];

/// Where an engine may be.
#[derive(Clone, Debug, PartialEq)]
pub struct EngineAddress {
    /// In the form of `DOCKER_HOST`.
    pub host: String,
    pub source: Source,
}

/// Why tenterhook looks at an address.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Variable,
    Context(String),
    UsualPlace,
}

impl Source {
    /// What else may help, where nothing answers at its address.
    pub fn way_out(&self) -> &'static str {
        match self {
            Self::Variable => "; or unset DOCKER_HOST, if it is out of date",
            Self::Context(_) => "; or choose another with `docker context use`",
            Self::UsualPlace => "",
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Variable => formatter.write_str("from DOCKER_HOST"),
            Self::Context(name) => write!(formatter, "from the Docker context {name:?}"),
            Self::UsualPlace => formatter.write_str("a usual place"),
        }
    }
}

/// What the search depends on, besides the files of Docker's configuration.
pub struct UserSetup {
    system: System,
    home: Option<PathBuf>,
    /// Those of `VARIABLES` that are set.
    variables: BTreeMap<&'static str, String>,
}

#[derive(Default, Deserialize)]
struct ConfigFile {
    #[serde(rename = "currentContext")]
    current_context: Option<String>,
}

#[derive(Deserialize)]
struct ContextFile {
    #[serde(rename = "Endpoints")]
    endpoints: Endpoints,
}

#[derive(Deserialize)]
struct Endpoints {
    docker: Endpoint,
}

#[derive(Deserialize)]
struct Endpoint {
    #[serde(rename = "Host")]
    host: String,
}

impl UserSetup {
    pub fn current() -> Self {
        let mut variables = BTreeMap::new();
        for name in VARIABLES {
            if let Some(value) = env::var_os(name) {
                variables.insert(name, value.to_string_lossy().into_owned());
            }
        }
        Self {
            system: System::CURRENT,
            home: env::home_dir(),
            variables,
        }
    }

    /// The addresses to try, in order. One that the user has chosen is the only one.
    pub fn addresses(&self) -> Result<Vec<EngineAddress>> {
        if let Some(host) = self.variable("DOCKER_HOST") {
            let wants_tls = self.variable("DOCKER_TLS_VERIFY").is_some();
            return Ok(vec![self.chosen(host, Source::Variable, wants_tls)?]);
        }
        if let Some(name) = self.current_context()? {
            return Ok(vec![self.address_of_context(name)?]);
        }
        let usual = self.usual_hosts().into_iter().map(|host| EngineAddress {
            host,
            source: Source::UsualPlace,
        });
        Ok(usual.collect())
    }

    /// To Docker, an empty variable is not set.
    fn variable(&self, name: &str) -> Option<&str> {
        let value = self.variables.get(name)?;
        (!value.is_empty()).then_some(value)
    }

    fn config_folder(&self) -> Option<PathBuf> {
        match self.variable("DOCKER_CONFIG") {
            Some(folder) => Some(folder.into()),
            None => Some(self.home.as_ref()?.join(".docker")),
        }
    }

    fn current_context(&self) -> Result<Option<String>> {
        let name = match (self.variable("DOCKER_CONTEXT"), self.config_folder()) {
            (Some(name), _) => Some(name.into()),
            (None, Some(folder)) => {
                let config: Option<ConfigFile> = read_json(&folder.join("config.json"))?;
                config.unwrap_or_default().current_context
            }
            (None, None) => None,
        };
        Ok(name.filter(|name| !name.is_empty() && name != DEFAULT_CONTEXT))
    }

    fn address_of_context(&self, name: String) -> Result<EngineAddress> {
        let unknown = Error::unavailable(
            format!("there is no Docker context {name:?}"),
            "choose one that `docker context ls` lists, or set DOCKER_HOST",
        );
        let Some(folder) = self.config_folder() else {
            return Err(unknown);
        };
        let contexts = folder.join("contexts");
        let id = sha256(&name);
        let path = contexts.join("meta").join(&id).join("meta.json");
        let context: ContextFile = read_json(&path)?.ok_or(unknown)?;
        let has_certificates = contexts.join("tls").join(&id).join("docker").is_dir();
        let host = context.endpoints.docker.host;
        self.chosen(&host, Source::Context(name), has_certificates)
    }

    fn chosen(&self, host: &str, source: Source, wants_tls: bool) -> Result<EngineAddress> {
        let is_local = host.starts_with("unix:") || host.starts_with("npipe:");
        if wants_tls && !is_local {
            return Err(Error::unavailable(
                format!("tenterhook cannot reach the engine at {host:?} ({source}) over TLS"),
                self.system.how_to_address_an_engine(),
            ));
        }
        let host = with_usual_port(host);
        Ok(EngineAddress { host, source })
    }

    /// Docker's own default comes first, and Podman last.
    fn usual_hosts(&self) -> Vec<String> {
        let root = Some(Path::new("/"));
        let home = self.home.as_deref();
        let runtime = self.variable("XDG_RUNTIME_DIR").map(Path::new);
        let temporary = self.variable("TMPDIR").map(Path::new);
        match self.system {
            System::Linux => socket_hosts(&[
                (root, "var/run/docker.sock"),
                (runtime, "docker.sock"),
                (home, ".docker/desktop/docker.sock"),
                (home, ".colima/default/docker.sock"),
                (home, ".config/colima/default/docker.sock"),
                (home, ".rd/docker.sock"),
                (runtime, "podman/podman.sock"),
                (root, "run/podman/podman.sock"),
            ]),
            System::MacOs => socket_hosts(&[
                (root, "var/run/docker.sock"),
                (home, ".docker/run/docker.sock"),
                (home, ".colima/default/docker.sock"),
                (home, ".config/colima/default/docker.sock"),
                (home, ".orbstack/run/docker.sock"),
                (home, ".rd/docker.sock"),
                (temporary, "podman/podman-machine-default-api.sock"),
                (home, ".local/share/containers/podman/machine/podman.sock"),
            ]),
            System::Windows => vec![
                "npipe:////./pipe/docker_engine".into(),
                "npipe:////./pipe/dockerDesktopLinuxEngine".into(),
                "npipe:////./pipe/podman-machine-default".into(),
            ],
        }
    }
}

/// As Docker reads `tcp://HOST`.
fn with_usual_port(host: &str) -> String {
    match host.parse::<Uri>() {
        Ok(uri) if uri.scheme_str() == Some("tcp") && uri.port().is_none() => {
            format!("tcp://{}:2375", uri.host().unwrap_or_default())
        }
        _ => host.into(),
    }
}

/// Each socket is given as a folder, if the user has that, and a path from there.
fn socket_hosts(sockets: &[(Option<&Path>, &str)]) -> Vec<String> {
    let mut hosts = Vec::new();
    for (folder, path) in sockets {
        if let Some(folder) = folder {
            hosts.push(format!("unix://{}", folder.join(path).display()));
        }
    }
    hosts
}

/// `None` if the file is empty or cannot be read, as after `sudo docker login`. Docker goes on
/// without it too.
fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let text = fs::read_to_string(path).unwrap_or_default();
    let text = without_bom(&text);
    if text.trim().is_empty() {
        return Ok(None);
    }
    // The parser's own words could quote a login.
    serde_json::from_str(text).map_err(|error| {
        let (path, line) = (path.display(), error.line());
        Error::unavailable(
            format!("Docker's configuration in {path} cannot be understood at line {line}"),
            "correct that file, or set DOCKER_HOST",
        )
    })
}

#[cfg(all(test, unix))]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;
    use tempfile::TempDir;

    use super::*;
    use crate::testing::seeded;

    const COLIMA: &str = "unix:///Users/zoë b/colima.sock";

    /// A home whose current context is `colima`.
    struct Home(TempDir);

    impl Home {
        fn new() -> Self {
            let home = Self(tempfile::tempdir().unwrap());
            home.write(".docker/config.json", r#"{"currentContext": "colima"}"#);
            home.add_context(".docker", "colima", COLIMA);
            home
        }

        fn write(&self, path: &str, text: &str) {
            let path = self.0.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }

        fn add_context(&self, config_folder: &str, name: &str, host: &str) {
            let path = format!("{config_folder}/contexts/meta/{}/meta.json", sha256(name));
            let context = json!({ "Name": name, "Endpoints": { "docker": { "Host": host } } });
            self.write(&path, &context.to_string());
        }

        fn search(&self, variables: &[(&'static str, &str)]) -> Result<Vec<EngineAddress>> {
            setup(System::MacOs, self.0.path(), variables).addresses()
        }

        fn hosts(&self, variables: &[(&'static str, &str)]) -> Vec<String> {
            let addresses = self.search(variables).unwrap();
            addresses.into_iter().map(|it| it.host).collect()
        }

        fn gives_the_usual_places(&self, variables: &[(&'static str, &str)]) -> bool {
            self.search(variables).unwrap()[0].source == Source::UsualPlace
        }
    }

    fn setup(system: System, home: &Path, set: &[(&'static str, &str)]) -> UserSetup {
        UserSetup {
            system,
            home: Some(home.into()),
            variables: set.iter().map(|&(name, it)| (name, it.into())).collect(),
        }
    }

    #[test]
    fn the_variables_come_before_the_current_context() {
        let home = Home::new();
        home.add_context(".docker", "other", "tcp://other:2375");
        let context = ("DOCKER_CONTEXT", "other");
        let host = ("DOCKER_HOST", "tcp://named:2375");
        assert_eq!(home.hosts(&[context, host]), ["tcp://named:2375"]);
        assert_eq!(home.hosts(&[context]), ["tcp://other:2375"]);
        assert_eq!(home.hosts(&[("DOCKER_HOST", "")]), [COLIMA]);
    }

    #[test]
    fn an_address_with_no_port_has_dockers_usual_one() {
        let hosts = |host| Home::new().hosts(&[("DOCKER_HOST", host)]);
        assert_eq!(hosts("tcp://engine"), ["tcp://engine:2375"]);
        assert_eq!(hosts("tcp://[::1]"), ["tcp://[::1]:2375"]);
        assert_eq!(hosts("tcp://engine:80"), ["tcp://engine:80"]);
    }

    #[test]
    fn docker_config_takes_the_place_of_the_homes_folder() {
        let home = Home::new();
        home.write("my é/config.json", r#"{"currentContext": "other"}"#);
        home.add_context("my é", "other", "tcp://other:2375");
        let folder = home.0.path().join("my é");
        let hosts = home.hosts(&[("DOCKER_CONFIG", folder.to_str().unwrap())]);
        assert_eq!(hosts, ["tcp://other:2375"]);
    }

    #[test]
    fn with_no_choice_the_usual_places_are_tried() {
        let home = Home::new();
        assert!(home.gives_the_usual_places(&[("DOCKER_CONTEXT", "default")]));
        for config in ["", "\r\n", "{}", r#"{"currentContext": "default"}"#] {
            home.write(".docker/config.json", config);
            assert!(home.gives_the_usual_places(&[]), "{config}");
        }
    }

    #[test]
    fn each_system_has_its_own_usual_places() {
        let variables = [("XDG_RUNTIME_DIR", "/run/user/7"), ("TMPDIR", "/var/T/")];
        let [linux, mac, windows] = [System::Linux, System::MacOs, System::Windows]
            .map(|system| setup(system, Path::new("/é b"), &variables).usual_hosts());
        assert_eq!(
            linux[..2],
            [
                "unix:///var/run/docker.sock",
                "unix:///run/user/7/docker.sock"
            ]
        );
        assert!(linux.contains(&"unix:///run/user/7/podman/podman.sock".into()));
        assert_eq!(mac[1], "unix:///é b/.docker/run/docker.sock");
        assert!(mac.contains(&"unix:///var/T/podman/podman-machine-default-api.sock".into()));
        assert!(windows.iter().all(|host| host.starts_with("npipe://")));
    }

    #[test]
    fn a_context_that_does_not_exist_is_an_error() {
        let error = Home::new().search(&[("DOCKER_CONTEXT", "gone")]);
        assert!(error.unwrap_err().cause().contains("gone"));
    }

    #[test]
    fn an_engine_that_wants_tls_is_never_reached_without_it() {
        let home = Home::new();
        let tls = ("DOCKER_TLS_VERIFY", "1");
        assert!(home.search(&[tls, ("DOCKER_HOST", "tcp://a:1")]).is_err());
        assert!(home.search(&[tls, ("DOCKER_HOST", "unix:///a")]).is_ok());

        home.add_context(".docker", "colima", "tcp://a:1");
        assert!(home.search(&[]).is_ok());
        let id = sha256("colima");
        home.write(&format!(".docker/contexts/tls/{id}/docker/ca.pem"), "");
        assert!(home.search(&[]).is_err());
    }

    proptest! {
        #![proptest_config(seeded(64))]

        #[test]
        fn a_configuration_is_read_however_it_was_saved(
            name in "[a-cé ./-]{1,12}",
            bom in "\u{feff}?",
            gap in "(\r\n|\n|\t| ){0,3}",
        ) {
            let home = Home::new();
            home.add_context(".docker", &name, "tcp://a:1");
            let config = format!(r#"{bom}{gap}{{"auths": {{}},{gap}"currentContext": "{name}"}}{gap}"#);
            home.write(".docker/config.json", &config);
            prop_assert_eq!(home.hosts(&[]), ["tcp://a:1"]);
        }

        #[test]
        fn a_damaged_configuration_is_named_and_never_quoted(start in 1..40usize) {
            let home = Home::new();
            let config = r#"{"auths": {"registry.test": {"auth": "made-up-login"}}}"#;
            home.write(".docker/config.json", &config[start..]);
            let error = home.search(&[]).unwrap_err();
            prop_assert!(error.cause().contains("config.json"));
            prop_assert!(!error.cause().contains("login"));
        }
    }
}
