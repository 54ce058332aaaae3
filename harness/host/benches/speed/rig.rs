//! The benchmark's folder, which holds a warm cache and the floor's copy of the client, and the
//! tenterhook commands that run in it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;

use crate::error::Result;
use crate::floor::Floor;
use crate::measure::{self, Time};
use crate::script::Script;

pub struct Rig {
    folder: TempDir,
    /// The pinned client's npm archive.
    archive: PathBuf,
}

/// One tenterhook command.
pub struct Job {
    /// Separated by spaces.
    arguments: &'static str,
    /// The value of `--sandbox`.
    pub sandbox: &'static str,
    pub cache: Cache,
    pub release: Release,
}

pub enum Release {
    This,
    /// `scripts/bench` builds it. It has a cache of its own.
    First,
}

pub enum Cache {
    Warm,
    /// Empty, so that the client comes from its archive.
    Cold,
}

impl Job {
    pub fn new(arguments: &'static str) -> Self {
        Self {
            arguments,
            sandbox: "embedded",
            cache: Cache::Warm,
            release: Release::This,
        }
    }
}

/// A job that is ready to run. What it writes is removed with this value.
pub struct PreparedJob {
    pub command: Command,
    folder: TempDir,
}

impl PreparedJob {
    /// The folder of each receipt that the job has left.
    fn receipts(&self) -> Result<Vec<PathBuf>> {
        let out = self.folder.path().join("out");
        if out.join("journal.jsonl").exists() {
            return Ok(vec![out]);
        }
        let mut receipts = Vec::new();
        for entry in fs::read_dir(out)? {
            receipts.push(entry?.path());
        }
        Ok(receipts)
    }
}

impl Rig {
    pub fn new() -> Result<Self> {
        let Some(archive) = env::var_os("TENTERHOOK_ARCHIVE") else {
            return Err("run scripts/bench, which fetches the client".into());
        };
        let rig = Self {
            folder: tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?,
            archive: archive.into(),
        };

        // This fills the cache. It also refuses an archive that differs from its pin, before the
        // floor can run what is in it.
        rig.warm_up(&Job::new("run lifecycle"))?;

        let mut unpack = Command::new("tar");
        measure::time(
            unpack
                .arg("-xzf")
                .arg(&rig.archive)
                .current_dir(&rig.folder),
        )?;

        // Or the kernel would write both copies of the client out during the first case.
        let mut sync = Command::new("sync");
        measure::time(sync.arg("--file-system").arg(rig.folder.path()))?;
        Ok(rig)
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.folder.path().join(path)
    }

    pub fn write(&self, path: &str, text: &str) -> Result<()> {
        let path = self.path(path);
        if let Some(folder) = path.parent() {
            fs::create_dir_all(folder)?;
        }
        fs::write(path, text)?;
        Ok(())
    }

    pub fn prepare(&self, job: &Job) -> Result<PreparedJob> {
        let folder = tempfile::tempdir_in(&self.folder)?;
        let (executable, cache) = match job.release {
            Release::This => (env!("CARGO_BIN_EXE_tenterhook").into(), "cache"),
            Release::First => (env::var("TENTERHOOK_FIRST_RELEASE")?, "first-cache"),
        };
        let mut command = Command::new(executable);
        command.current_dir(&self.folder);
        command.args(job.arguments.split(' '));
        command.args(["--sandbox", job.sandbox]);
        command.arg("--out").arg(folder.path().join("out"));
        match job.cache {
            Cache::Warm => {
                command.env("TENTERHOOK_CACHE", self.path(cache));
            }
            Cache::Cold => {
                command.env("TENTERHOOK_CACHE", folder.path().join("cache"));
                command.arg("--archive").arg(&self.archive);
            }
        }
        Ok(PreparedJob { command, folder })
    }

    /// Runs a job once, with the client from its archive, so that its cache has all that it needs.
    pub fn warm_up(&self, job: &Job) -> Result<()> {
        let mut prepared = self.prepare(job)?;
        measure::time(prepared.command.arg("--archive").arg(&self.archive))?;
        Ok(())
    }

    pub fn time(&self, job: &Job) -> Result<Time> {
        measure::time(&mut self.prepare(job)?.command)
    }

    /// A floor for each receipt that a job left.
    ///
    /// `plugin` holds the plugin's files, or a folder of them for each build.
    pub fn floors(&self, finished: &PreparedJob, plugin: &Path) -> Result<Vec<Floor>> {
        let mut floors = Vec::new();
        for receipt in finished.receipts()? {
            let journal = fs::read_to_string(receipt.join("journal.jsonl"))?;
            let script = Script::from_journal(&journal, plugin)?;
            floors.push(Floor::new(&script, self.path("package/claude"))?);
        }
        Ok(floors)
    }
}
