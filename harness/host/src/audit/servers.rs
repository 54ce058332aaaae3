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
    let mut servers = BTreeMap::new();
    let mut add = |file: &str, table: Option<&Value>| {
        let listed = loaded.build.text(file).map(String::from);
        let text = listed.or_else(|| loaded.text(file)).unwrap_or_default();
        let whole = json::parse(&text);
        let table = table.unwrap_or(&whole);
        for (name, fields) in table.get(SERVERS_KEY).unwrap_or(table).fields() {
            servers.extend(server(name, fields, file, &text).map(|it| (name.clone(), it)));
        }
    };
    add(SERVERS_FILE, None);

    let manifest = client.dialect.manifest(&loaded.build);
    let mut manifests = loaded.build.texts.iter();
    let manifest_file = manifests.find(|(_, text)| json::parse(text) == manifest);
    let listing = loaded.build.listing.as_ref();
    for (declaring, own_file) in [
        (&manifest, manifest_file.map(|(file, _)| file)),
        (&loaded.build.listed_entry(), listing.map(|it| &it.path)),
    ] {
        // Each has a table of servers, the name of a file with one, or a list of either.
        let declared = &declaring[SERVERS_KEY];
        for item in declared.items().iter().chain([declared]) {
            match (item.as_str(), own_file) {
                (Some(file), _) => add(file.trim_start_matches("./"), None),
                (None, Some(file)) => add(file, Some(item)),
                (None, None) => {}
            }
        }
    }
    servers.into_values().collect()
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
