//! The `package` command: writes a hook as an installable plugin, with its release archive.
//!
//! One folder serves every client. It holds the executable and, for each client, the files that
//! [`manifests`] generates. The plugin is built in memory, so bad input is refused before anything
//! is written.

mod archive;
mod hook;
mod manifests;
mod platform;

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::error::{Error, Result};
use crate::files::{self, Creation};
pub use hook::Hook;
use platform::Platform;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The content of each file in a plugin, by its relative path with `/`.
type PluginFiles = BTreeMap<String, Vec<u8>>;

/// Writes the plugin and its archive into `out`, and returns the archive's path.
pub fn write(
    hook: Hook,
    out: &Path,
    executable: &Path,
    mcp_file: Option<&Path>,
) -> Result<PathBuf> {
    require_new_or_empty(out)?;
    let program = fs::read(executable).map_err(|error| Error::io("read", executable, error))?;
    let Some(platform) = Platform::of_executable(&program) else {
        let message = "not a Linux, macOS or Windows executable; give a built tenterhook-hooks";
        return Err(Error::in_file(executable, message));
    };
    let mcp_servers = match mcp_file {
        Some(path) => Some(read_mcp_servers(path)?),
        None => None,
    };

    let mut plugin = manifests::generate(hook, platform, mcp_servers);
    plugin.insert(platform.executable_path().to_owned(), program);
    let release_name = format!("{}-{VERSION}", hook.name());
    let archive_path = out.join(format!("{release_name}.tar.gz"));
    let archive = archive::pack(&release_name, &plugin, platform.executable_path())
        .map_err(|error| Error::io("pack", &archive_path, error))?;

    for (path, content) in &plugin {
        write_new_file(&out.join(path), content)?;
    }
    write_new_file(&archive_path, &archive)?;
    #[cfg(unix)]
    make_executable(&out.join(platform.executable_path()))?;
    Ok(archive_path)
}

fn require_new_or_empty(out: &Path) -> Result<()> {
    let is_in_use = match fs::read_dir(out) {
        Ok(mut entries) => entries.next().is_some(),
        Err(error) if error.kind() == ErrorKind::NotFound => false,
        Err(error) if error.kind() == ErrorKind::NotADirectory => true,
        Err(error) => return Err(Error::io("read", out, error)),
    };
    if is_in_use {
        return Err(Error::in_file(
            out,
            "already in use; give --out a new or empty folder",
        ));
    }
    Ok(())
}

/// The `mcpServers` member of the file that `--mcp` names.
fn read_mcp_servers(path: &Path) -> Result<Value> {
    let Some(text) = files::read_text(path)? else {
        return Err(Error::in_file(
            path,
            "no such file; check the path after --mcp",
        ));
    };
    let content: Value = serde_json::from_str(&text)
        .map_err(|error| Error::in_file(path, format!("not JSON: {error}")))?;
    if let Some(servers) = content["mcpServers"].as_object()
        && !servers.is_empty()
        && servers.values().all(has_command_or_url)
    {
        return Ok(Value::Object(servers.clone()));
    }
    let message = r#"expected {"mcpServers": {"NAME": {…}}}, each with a "command" or a "url""#;
    Err(Error::in_file(path, message))
}

fn has_command_or_url(server: &Value) -> bool {
    server["command"].is_string() || server["url"].is_string()
}

fn write_new_file(path: &Path, content: &[u8]) -> Result<()> {
    files::create_parent(path)?;
    match files::create_if_absent(path, content)? {
        Creation::Created => Ok(()),
        Creation::AlreadyExists => Err(Error::in_file(
            path,
            "something else is writing here; choose another --out",
        )),
    }
}

#[cfg(unix)]
fn make_executable(path: &Path) -> Result<()> {
    use std::os::unix::fs::PermissionsExt;

    fs::set_permissions(path, fs::Permissions::from_mode(0o755))
        .map_err(|error| Error::io("set the mode of", path, error))
}
