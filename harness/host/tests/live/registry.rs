//! A registry on the loopback, for npm and pip, with tiny packages that a test makes up.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Cursor, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex, Once};
use std::{mem, thread};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};
use sha2::{Digest, Sha512};

use super::machine::{BOTH_CLIENTS, Live};
use crate::support::Exit;
use crate::support::plugin::always;

pub struct Registry {
    pub url: String,
    /// The tests share a cache, so the names of this registry's packages all begin with this.
    prefix: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// By path.
    files: BTreeMap<String, Vec<u8>>,
    requests: Vec<String>,
    logins: usize,
}

impl Registry {
    pub fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let shared = shared.clone();
                thread::spawn(move || answer(&socket, &shared));
            }
        });
        let prefix = format!("t{:x}-", getrandom::u64().unwrap());
        Self { url, prefix, state }
    }

    /// Turns each `~` into the prefix of this registry's names.
    pub fn named(&self, text: &str) -> String {
        text.replace('~', &self.prefix)
    }

    /// The paths that were asked for since the last call.
    pub fn take_requests(&self) -> Vec<String> {
        mem::take(&mut self.state.lock().unwrap().requests)
    }

    /// How many requests have come with a login since the last call.
    pub fn take_logins(&self) -> usize {
        mem::take(&mut self.state.lock().unwrap().logins)
    }

    /// Makes it the registry of the command's npm and pip.
    pub fn serve<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command
            .env("npm_config_registry", &self.url)
            .env("PIP_INDEX_URL", format!("{}/simple/", self.url))
            .env("PIP_CONFIG_FILE", "/dev/null")
            .env("no_proxy", "127.0.0.1")
            .env_remove("PIP_EXTRA_INDEX_URL")
    }

    /// Publishes a version under a dist-tag, and gives its archive's digest. `files` may replace
    /// the archive's `package.json`.
    pub fn publish_npm(&self, manifest: &Value, tag: &str, files: &[(&str, &str)]) -> String {
        let text = self.named(&manifest.to_string());
        let mut manifest: Value = serde_json::from_str(&text).unwrap();
        let name = manifest["name"].as_str().unwrap().to_owned();
        let version = manifest["version"].as_str().unwrap().to_owned();

        let mut tar = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
        for (path, text) in [&[("package.json", text.as_str())], files].concat() {
            let text = self.named(text);
            let mut header = tar::Header::new_gnu();
            header.set_mode(0o755);
            header.set_size(text.len() as u64);
            let path = format!("package/{path}");
            tar.append_data(&mut header, path, text.as_bytes()).unwrap();
        }
        let archive = tar.into_inner().unwrap().finish().unwrap();
        let integrity = format!(
            "sha512-{}",
            BASE64_STANDARD.encode(Sha512::digest(&archive))
        );
        let path = format!("/{name}/-/{version}.tgz");
        let tarball = format!("{}{path}", self.url);
        manifest["dist"] = json!({ "tarball": tarball, "integrity": integrity });

        let files = &mut self.state.lock().unwrap().files;
        files.insert(path, archive);
        let stored = files.entry(format!("/{name}")).or_default();
        let mut listing = serde_json::from_slice(stored).unwrap_or(json!({ "name": name }));
        listing["versions"][&version] = manifest;
        listing["dist-tags"][tag] = json!(version);
        *stored = listing.to_string().into();
        integrity
    }

    /// Publishes a wheel with one module, which has the name that follows the prefix.
    pub fn publish_wheel(&self, name: &str, version: &str, tag: &str, headers: &str) {
        let module = name.trim_start_matches('~');
        let name = self.named(name);
        let stem = format!("{}-{version}", name.replace('-', "_"));
        let metadata =
            format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{headers}");
        let wheel = format!("Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n");

        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for (path, text) in [
            (format!("{module}.py"), format!("version = '{version}'")),
            (format!("{stem}.dist-info/METADATA"), self.named(&metadata)),
            (format!("{stem}.dist-info/WHEEL"), wheel),
            (format!("{stem}.dist-info/RECORD"), String::new()),
        ] {
            let options = zip::write::SimpleFileOptions::default();
            zip.start_file(path, options).unwrap();
            zip.write_all(text.as_bytes()).unwrap();
        }
        let bytes = zip.finish().unwrap().into_inner();
        self.publish_file(&name, &format!("{stem}-{tag}.whl"), bytes);
    }

    /// Lists a file on a Python package's page.
    pub fn publish_file(&self, name: &str, file: &str, bytes: Vec<u8>) {
        let file = self.named(file);
        let files = &mut self.state.lock().unwrap().files;
        files.insert(format!("/files/{file}"), bytes);
        let page = files.entry(self.named(&format!("/simple/{name}/")));
        let link = format!("<a href=\"/files/{file}\">{file}</a>\n");
        page.or_default().extend(link.bytes());
    }
}

fn answer(mut socket: &TcpStream, state: &Mutex<State>) {
    let lines = BufReader::new(socket).lines().map_while(Result::ok);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let target = head.first().and_then(|line| line.split(' ').nth(1));
    let path = target.unwrap_or_default().replace("%2f", "/");

    let mut state = state.lock().unwrap();
    let (status, body) = match state.files.get(&path) {
        Some(body) => ("200 OK", body.clone()),
        None => ("404 Not Found", Vec::new()),
    };
    let kind = if path.ends_with('/') {
        "text/html"
    } else {
        "application/octet-stream"
    };
    state.requests.push(path);
    let has_login = head
        .iter()
        .any(|line| line.to_lowercase().starts_with("authorization:"));
    state.logins += usize::from(has_login);
    drop(state);
    let length = body.len();
    let head = format!(
        "HTTP/1.1 {status}\r\ncontent-type: {kind}\r\ncontent-length: {length}\r\n\
         connection: close\r\n\r\n"
    );
    let _ = socket.write_all(&[head.into_bytes(), body].concat());
}

/// A [`Live`] whose cache has the clients and runtimes, which a test's own registry lacks.
pub fn live_with_runtimes() -> Option<Live> {
    static FETCHED: Once = Once::new();
    let live = Live::new()?;
    FETCHED.call_once(|| {
        let hook = always("node -v && uv -V && python3 -V && echo present");
        // `check` also tries the oldest node.
        let scenario = "tools = ['uv']\nvary = 'node:20'\n[[step]]\nprompt = 'hi'\nexpect.model_sees = 'present'";
        let events = json!({ "UserPromptSubmit": hook });
        let live = Live::new().unwrap();
        let ran = live.run_scenario(&events, scenario, BOTH_CLIENTS);
        ran.exits(Exit::Pass);
    });
    Some(live)
}

/// The packages in a receipt's inputs, as `NAME VERSION`, with the reason for each that is lacking.
pub fn packages_in(live: &Live, receipt: &str, registry: &Registry) -> Vec<String> {
    let inputs = live.read(&format!("{receipt}/inputs.json"));
    let inputs: Value = serde_json::from_str(&inputs.replace(&registry.prefix, "~")).unwrap();
    let mut packages = Vec::new();
    for package in inputs["packages"].as_array().into_iter().flatten() {
        let parts = [
            &package["name"],
            &package["version"],
            &package["supply"]["lacking"],
        ];
        let words = parts.into_iter().filter_map(Value::as_str);
        packages.push(Vec::from_iter(words.filter(|it| !it.is_empty())).join(" "));
    }
    packages
}
