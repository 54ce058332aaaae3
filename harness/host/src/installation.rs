//! tenterhook's own files on this machine: its executable, and the bundle that a package puts
//! beside it.
//!
//! ```text
//! bin/tenterhook
//! lib/tenterhook/PLATFORM/guest     the guest, linked statically
//! lib/tenterhook/debian/NAME.deb    the toolbox's Debian archives
//! ```
//!
//! An installation from source has no bundle.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::error::{Error, Result};
use crate::platform::Platform;

const SETTING: &str = "TENTERHOOK_BUNDLE";

#[derive(Clone, Debug, Default)]
pub struct Installation {
    /// It also serves as the sandboxes' helper processes.
    pub executable: PathBuf,
    bundle: Option<Bundle>,
}

#[derive(Clone, Debug)]
struct Bundle {
    folder: PathBuf,
    /// The user has named it, so it must hold the guest.
    is_chosen: bool,
}

impl Installation {
    /// That of the running program.
    pub fn current() -> Result<Self> {
        let executable = env::current_exe().map_err(|error| {
            let cause = format!("cannot find tenterhook's own executable: {error}");
            Error::unavailable(cause, "mount /proc")
        })?;
        Ok(Self::of(executable))
    }

    pub fn of(executable: PathBuf) -> Self {
        let chosen = env::var_os(SETTING).filter(|folder| !folder.is_empty());
        Self::with_bundle(executable, chosen.map(PathBuf::from))
    }

    fn with_bundle(executable: PathBuf, chosen: Option<PathBuf>) -> Self {
        let is_chosen = chosen.is_some();
        let folder = chosen.or_else(|| bundle_beside(&executable));
        Self {
            bundle: folder.map(|folder| Bundle { folder, is_chosen }),
            executable,
        }
    }

    /// The executable to run inside a sandbox: the bundle's, or else tenterhook's own if it can.
    pub fn guest(&self, platform: Platform) -> Result<PathBuf> {
        let name = platform.name();
        let remedy = format!(
            "unpack this version's {name} release, and set {SETTING} to its folder lib/tenterhook"
        );
        if let Some(bundle) = &self.bundle {
            let guest = bundle.folder.join(name).join("guest");
            if guest.is_file() {
                return std::path::absolute(&guest).map_err(Error::internal);
            }
            if bundle.is_chosen {
                let cause = format!("{SETTING} is set, but there is no {}", guest.display());
                return Err(Error::unavailable(cause, remedy));
            }
        }
        if platform.is_this_machines() {
            return Ok(self.executable.clone());
        }
        let cause =
            format!("the sandbox is {name}, and this copy of tenterhook has no guest to run there");
        Err(Error::unavailable(cause, remedy))
    }

    /// The bundle's copy of the file that a Debian mirror has at `location`. It is not yet verified.
    pub fn debian_archive(&self, location: &str) -> Option<PathBuf> {
        let name = location.rsplit('/').next()?;
        let path = self.bundle.as_ref()?.folder.join("debian").join(name);
        path.is_file().then_some(path)
    }
}

/// Package managers put a link to the executable on `PATH`, so its real place counts.
fn bundle_beside(executable: &Path) -> Option<PathBuf> {
    let real = fs::canonicalize(executable).ok()?;
    let prefix = real.parent()?.parent()?;
    Some(prefix.join("lib").join("tenterhook"))
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::os::unix::fs::symlink;

    use tempfile::TempDir;

    use super::*;

    fn with_files(paths: &[&str]) -> TempDir {
        let folder = tempfile::tempdir().unwrap();
        for path in paths {
            let path = folder.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, "").unwrap();
        }
        folder
    }

    fn foreign() -> Platform {
        match Platform::native().unwrap() {
            Platform::LinuxX64 => Platform::LinuxArm64,
            Platform::LinuxArm64 => Platform::LinuxX64,
        }
    }

    #[test]
    fn the_bundle_is_found_through_a_link_to_the_executable() {
        let guest = "package/lib/tenterhook/linux-arm64/guest";
        let archive = "package/lib/tenterhook/debian/dash.deb";
        let folder = with_files(&["package/bin/tenterhook", guest, archive]);
        let top = folder.path().canonicalize().unwrap();
        symlink("package/bin/tenterhook", top.join("link")).unwrap();

        let installation = Installation::with_bundle(top.join("link"), None);
        let found = installation.guest(Platform::LinuxArm64);
        assert_eq!(found.unwrap(), top.join(guest));
        let found = installation.debian_archive("pool/d/dash.deb");
        assert_eq!(found, Some(top.join(archive)));
        assert_eq!(installation.debian_archive("pool/b/bash.deb"), None);
    }

    #[test]
    fn with_no_bundle_the_executable_is_the_guest_of_its_own_platform_alone() {
        let folder = with_files(&["bin/tenterhook"]);
        let executable = folder.path().join("bin/tenterhook");
        let installation = Installation::with_bundle(executable.clone(), None);
        let native = Platform::native().unwrap();
        assert_eq!(installation.guest(native).unwrap(), executable);
        assert!(installation.guest(foreign()).is_err());
    }

    #[test]
    fn a_chosen_bundle_must_hold_the_guest() {
        let folder = with_files(&["bin/tenterhook"]);
        let executable = folder.path().join("bin/tenterhook");
        let installation = Installation::with_bundle(executable, Some(folder.path().into()));
        assert!(installation.guest(Platform::native().unwrap()).is_err());
    }
}
