//! The benchmark's folder: a cache, the floor's copy of the client, and tenterhook's command lines.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::floor::Floor;
use crate::{Result, measure, script};

pub struct Rig {
    folder: TempDir,
    archive: PathBuf,
}

#[derive(Default)]
pub struct Job<'a> {
    pub arguments: &'a [&'a str],
    pub docker: bool,
    /// An empty cache, and the client from its archive.
    pub cold: bool,
}

/// A command that is ready to run. What it writes is removed with this value.
pub struct Prepared {
    pub command: Command,
    folder: TempDir,
}

impl Rig {
    pub fn new() -> Result<Self> {
        let archive = std::env::var_os("TENTERHOOK_ARCHIVE")
            .ok_or("run scripts/bench, which fetches the client")?;
        let rig = Self {
            folder: tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?,
            archive: archive.into(),
        };
        // This fills the cache, and refuses an archive that differs from its pin before the floor can run it.
        let job = Job {
            arguments: &["run", "lifecycle"],
            ..Job::default()
        };
        measure::cost(
            rig.prepare(&job)?
                .command
                .arg("--archive")
                .arg(&rig.archive),
        )?;
        measure::cost(
            Command::new("tar")
                .arg("-xzf")
                .arg(&rig.archive)
                .current_dir(&rig.folder),
        )?;
        // Or the kernel would write both copies out during the first case.
        measure::cost(
            Command::new("sync")
                .arg("--file-system")
                .arg(rig.folder.path()),
        )?;
        Ok(rig)
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.folder.path().join(path)
    }

    pub fn write(&self, path: &str, text: &str) -> Result<()> {
        let path = self.path(path);
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        Ok(fs::write(path, text)?)
    }

    pub fn prepare(&self, job: &Job) -> Result<Prepared> {
        let folder = tempfile::tempdir_in(&self.folder)?;
        let mut command = Command::new(env!("CARGO_BIN_EXE_tenterhook"));
        command
            .args(job.arguments)
            .args(["--sandbox", if job.docker { "docker" } else { "embedded" }]);
        command
            .arg("--out")
            .arg(folder.path().join("out"))
            .current_dir(&self.folder);
        if job.cold {
            command.arg("--archive").arg(&self.archive);
        }
        command.env(
            "TENTERHOOK_CACHE",
            if job.cold {
                folder.path().join("cache")
            } else {
                self.path("cache")
            },
        );
        Ok(Prepared { command, folder })
    }

    /// A floor for each receipt that a command left. `plugin` holds the files, or a folder of them for each build.
    pub fn floors(&self, ran: &Prepared, plugin: &Path) -> Result<Vec<Floor>> {
        let out = ran.folder.path().join("out");
        let receipts = match out.join("journal.jsonl").exists() {
            true => vec![out],
            false => fs::read_dir(out)?
                .map(|entry| Ok(entry?.path()))
                .collect::<Result<_>>()?,
        };
        let floor = |receipt: &PathBuf| {
            let script =
                script::from_journal(&fs::read_to_string(receipt.join("journal.jsonl"))?, plugin)?;
            Floor::new(&script, self.path("package/claude"))
        };
        receipts.iter().map(floor).collect()
    }
}
