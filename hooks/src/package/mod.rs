//! `package`: writes a hook as an installable plugin, with its release archive.

mod archive;
mod manifests;

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::error::{Error, Result};
use crate::files;
pub use manifests::Hook;
use manifests::Platform;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// A plugin's files, by their paths with `/`.
type Tree = BTreeMap<String, Vec<u8>>;

/// Returns the archive's path. Every input is read and checked before anything is written.
pub fn write(hook: Hook, out: &Path, executable: &Path, mcp: Option<&Path>) -> Result<PathBuf> {
    require_unused(out)?;
    let program = fs::read(executable).map_err(|error| Error::io("read", executable, error))?;
    let platform = Platform::of(&program).ok_or_else(|| {
        Error::in_file(
            executable,
            "not a Linux, macOS or Windows executable; give a built tenterhook-hooks",
        )
    })?;
    let mut tree = manifests::tree(hook, platform, mcp.map(read_servers).transpose()?);
    tree.insert(platform.executable().into(), program);

    let name = format!("{}-{VERSION}", hook.name());
    let archive = out.join(format!("{name}.tar.gz"));
    let packed = archive::pack(&name, &tree, platform.executable())
        .map_err(|error| Error::io("pack", &archive, error))?;
    let contents = tree.iter().map(|(path, content)| (out.join(path), content));
    for (path, content) in contents.chain([(archive.clone(), &packed)]) {
        files::create_parent(&path)?;
        if files::create_if_absent(&path, content)? == files::Creation::AlreadyExists {
            return Err(Error::in_file(
                &path,
                "something else is writing here; choose another --out",
            ));
        }
    }
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let path = out.join(platform.executable());
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755))
            .map_err(|e| Error::io("set the mode of", &path, e))?;
    }
    Ok(archive)
}

fn require_unused(out: &Path) -> Result<()> {
    match fs::read_dir(out).map(|mut entries| entries.next().is_none()) {
        Ok(true) => Ok(()),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Err(error) if error.kind() != ErrorKind::NotADirectory => {
            Err(Error::io("read", out, error))
        }
        _ => Err(Error::in_file(
            out,
            "already in use; give --out a new or empty folder",
        )),
    }
}

fn read_servers(path: &Path) -> Result<Value> {
    let text = files::read_text(path)?
        .ok_or_else(|| Error::in_file(path, "no such file; check the path after --mcp"))?;
    let content: Value = serde_json::from_str(&text)
        .map_err(|error| Error::in_file(path, format!("not JSON: {error}")))?;
    let reachable = |server: &Value| server["command"].is_string() || server["url"].is_string();
    match content["mcpServers"].as_object() {
        Some(servers) if !servers.is_empty() && servers.values().all(reachable) => {
            Ok(content["mcpServers"].clone())
        }
        _ => Err(Error::in_file(
            path,
            r#"expected {"mcpServers": {"NAME": {…}}}, each with a "command" or a "url""#,
        )),
    }
}
