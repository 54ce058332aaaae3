//! Finds the Debian mirror that this machine uses, and downloads from it.
//!
//! Every file is pinned by digest, so a mirror need not be trusted.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;
use std::{env, thread};

use tenterhook_core::util::path::name_of;
use ureq::Agent;
use ureq::config::ConfigBuilder;
use ureq::typestate::AgentScope;

use crate::error::{Error, Result};
use crate::folder::children;
use crate::progress::Monitor;
use crate::sandbox::layers::Archive;

const SETTING: &str = "TENTERHOOK_DEBIAN_MIRROR";
const APT_SOURCES: &str = "/etc/apt/sources.list";
const APT_SOURCES_FOLDER: &str = "/etc/apt/sources.list.d";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(60);
const BODY_TIMEOUT: Duration = Duration::from_secs(600);
const POLL_INTERVAL: Duration = Duration::from_millis(25);

#[derive(Clone)]
pub struct Mirror {
    url: String,
    agent: Agent,
}

impl Mirror {
    /// The one that the setting names, else the first of apt's.
    pub fn find() -> Result<Self> {
        let setting = env::var(SETTING).ok().filter(|url| !url.is_empty());
        let Some(url) = setting.or_else(mirror_of_apt) else {
            return Err(Error::unavailable(
                "the pinned toolbox comes from a Debian mirror, and this machine names none",
                format!(
                    "set {SETTING} to the http:// URL of one, or install the package of \
                     tenterhook for the sandbox's processor"
                ),
            ));
        };
        let config = config_for(&url)?
            .timeout_resolve(Some(CONNECT_TIMEOUT))
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_recv_response(Some(ANSWER_TIMEOUT))
            .timeout_recv_body(Some(BODY_TIMEOUT));
        Ok(Self {
            url: url.trim_end_matches('/').into(),
            agent: config.build().into(),
        })
    }

    /// Downloads an archive into `folder`, which is private and empty, and gives its path.
    pub fn download(&self, archive: Archive, folder: &Path, monitor: &Monitor) -> Result<PathBuf> {
        let path = folder.join("package.deb");
        let file = File::create(&path).map_err(|error| Error::unwritable(&path, &error))?;
        // A request cannot be interrupted, so it gets a thread that may be left behind.
        let (sender, outcome) = mpsc::channel();
        let mirror = self.clone();
        thread::spawn(move || sender.send(mirror.copy(&archive, file)));
        loop {
            monitor.check_while("waiting for the Debian mirror")?;
            match outcome.recv_timeout(POLL_INTERVAL) {
                Ok(Ok(())) => return Ok(path),
                Ok(Err(error)) => return Err(not_fetched(&archive, &error)),
                Err(mpsc::RecvTimeoutError::Timeout) => {}
                Err(error) => return Err(Error::internal(error)),
            }
        }
    }

    fn copy(&self, archive: &Archive, mut file: File) -> Result<(), ureq::Error> {
        let url = format!("{}/{}", self.url, archive.location);
        let body = self.agent.get(url).call()?.into_body().into_reader();
        // One byte too many is enough to show that it is another file.
        io::copy(&mut body.take(archive.size + 1), &mut file)?;
        Ok(())
    }
}

#[cfg(target_os = "linux")]
fn config_for(_url: &str) -> Result<ConfigBuilder<AgentScope>> {
    use ureq::tls::{RootCerts, TlsConfig};

    #[expect(
        deprecated,
        reason = "the files are public and pinned, and this is quick to build"
    )]
    let cryptography = rustls::crypto::ring::default_provider();
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(cryptography.into());
    Ok(Agent::config_builder().tls_config(tls.build()))
}

/// Other systems' packages carry the archives. They do without TLS, and so need no C compiler.
#[cfg(not(target_os = "linux"))]
fn config_for(url: &str) -> Result<ConfigBuilder<AgentScope>> {
    if url.starts_with("https:") {
        return Err(Error::unavailable(
            "on this system, tenterhook reads a Debian mirror only over HTTP",
            format!("begin {SETTING} with http://; each file is held to its pinned digest"),
        ));
    }
    Ok(Agent::config_builder())
}

/// The mirror's address is left out, since it may hold a password and a receipt keeps this text.
fn not_fetched(archive: &Archive, error: &ureq::Error) -> Error {
    let name = name_of(archive.location);
    let (reason, remedy) = match error {
        ureq::Error::StatusCode(404) => (
            "it has no such file".into(),
            format!("update tenterhook, or set {SETTING} to a snapshot of Debian's archive"),
        ),
        ureq::Error::BadUri(_) | ureq::Error::Http(_) => (
            "its address is no URL".into(),
            format!("set {SETTING} to a URL that begins with http:// or https://"),
        ),
        other => (
            other.to_string(),
            format!("check the network, or set {SETTING} to another mirror"),
        ),
    };
    Error::unavailable(
        format!("the Debian mirror did not give {name}: {reason}"),
        remedy,
    )
}

fn mirror_of_apt() -> Option<String> {
    let mut files = children(Path::new(APT_SOURCES_FOLDER));
    files.sort_by_key(|file| (!file.ends_with("debian.sources"), file.clone()));
    files.insert(0, APT_SOURCES.into());
    files
        .iter()
        .find_map(|file| mirror_in(&fs::read_to_string(file).ok()?))
}

/// The first address of Debian's main archive in a list of apt's sources, of either style.
///
/// Other makers' repositories often end in `/debian` too, but have no component `main`.
fn mirror_in(sources: &str) -> Option<String> {
    let mut address = None;
    for line in sources.lines() {
        let words = line
            .split('#')
            .next()
            .unwrap_or_default()
            .split_whitespace();
        for word in words {
            if word.starts_with("http://") || word.starts_with("https://") {
                address = Some(word).filter(|url| url.trim_end_matches('/').ends_with("/debian"));
            } else if word == "main" && address.is_some() {
                return address.map(String::from);
            }
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mirror_is_the_first_source_of_debians_main_archive() {
        let one_line = "# deb http://old.test/debian bookworm main\n\
                        deb [arch=amd64] https://vendor.test/linux/debian bookworm stable\n\
                        deb http://security.test/debian-security bookworm-security main\n\
                        deb http://mirror.test/debian/ bookworm main contrib\n";
        assert_eq!(mirror_in(one_line).unwrap(), "http://mirror.test/debian/");

        let stanza = "Types: deb\r\nURIs: https://mirror.test/debian\r\nComponents: main\r\n";
        assert_eq!(mirror_in(stanza).unwrap(), "https://mirror.test/debian");
        assert_eq!(mirror_in("deb http://mirror.test/ubuntu noble main"), None);
    }
}
