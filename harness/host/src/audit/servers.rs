//! The MCP servers that a build declares.

use std::collections::BTreeMap;

use serde_json::Value;
use tenterhook_core::client::Profile;
use tenterhook_core::format::audit::Server;
use tenterhook_core::util::json::{self, Lenient};
use tenterhook_core::util::text::line_at;

use crate::subject::load::Loaded;

const SERVERS_FILE: &str = ".mcp.json";
const SERVERS_KEY: &str = "mcpServers";

/// A later declaration of a name takes the place of an earlier one.
pub fn declared_by(loaded: &Loaded, client: &Profile) -> Vec<Server> {
    let build = &loaded.build;
    let mut servers = Servers {
        loaded,
        by_name: BTreeMap::new(),
    };
    servers.add_file(SERVERS_FILE);

    let manifest = client.dialect.manifest(build);
    let mut texts = build.texts.iter();
    let manifest_file = texts.find(|(_, text)| json::parse(text) == manifest);
    servers.add_declared(&manifest, manifest_file.map(|(file, _)| file.as_str()));

    let listing_file = build.listing.as_ref().map(|listing| listing.path.as_str());
    servers.add_declared(&build.listed_entry(), listing_file);
    servers.by_name.into_values().collect()
}

struct Servers<'a> {
    loaded: &'a Loaded,
    by_name: BTreeMap<String, Server>,
}

impl Servers<'_> {
    /// A manifest, or a marketplace's entry, has a table of servers, the name of a file with one,
    /// or a list of either. `own_file` is the one that holds `declaring`.
    fn add_declared(&mut self, declaring: &Value, own_file: Option<&str>) {
        let declared = &declaring[SERVERS_KEY];
        for item in declared.items().iter().chain([declared]) {
            if let Some(file) = item.as_str() {
                self.add_file(file.trim_start_matches("./"));
            } else if let Some(file) = own_file {
                self.add_table(item, file, &self.text_of(file));
            }
        }
    }

    fn add_file(&mut self, file: &str) {
        let text = self.text_of(file);
        self.add_table(&json::parse(&text), file, &text);
    }

    /// `text` is that of `file`, in which the table stands.
    fn add_table(&mut self, table: &Value, file: &str, text: &str) {
        for (name, fields) in table.get(SERVERS_KEY).unwrap_or(table).fields() {
            if let Some(server) = server(name, fields, file, text) {
                self.by_name.insert(name.clone(), server);
            }
        }
    }

    fn text_of(&self, file: &str) -> String {
        match self.loaded.build.text(file) {
            Some(recorded) => recorded.into(),
            None => self.loaded.text(file).unwrap_or_default(),
        }
    }
}

fn server(name: &str, fields: &Value, file: &str, text: &str) -> Option<Server> {
    let url = fields["url"].as_str().map(String::from);
    let mut argv = Vec::from_iter(fields["command"].as_str().map(String::from));
    if url.is_none() && argv.is_empty() {
        return None;
    }
    argv.extend(fields["args"].items().iter().map(|it| it.text().to_owned()));
    let start = text.find(SERVERS_KEY).unwrap_or_default();
    let offset = text[start..].find(&Value::from(name).to_string());
    Some(Server {
        name: name.into(),
        file: file.into(),
        line: line_at(text, start + offset.unwrap_or_default()),
        argv,
        url,
    })
}
