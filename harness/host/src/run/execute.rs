//! One run: the plan goes into a sandbox, the journal comes back to disk, and the receipt is judged like any other.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use super::{Cell, Judged, Wanted, programs, suitability};
use crate::brief::Brief;
use crate::cache::Cache;
use crate::error::{Error, Result};
use crate::gate::outcome::{ClientId, Report};
use crate::inputs::{FORMAT, Harness, Inputs, ScenarioText};
use crate::pin::{self, CachedClient, Origin, Pin};
use crate::progress::Monitor;
use crate::receipt::sign::Key;
use crate::receipt::{Draft, Evidence, Files};
use crate::rules::{self, Findings, Verdict};
use crate::sandbox::{self, Choice, Job, Record, Sandbox, Tools};
use crate::scenario::{Spans, Variation};

/// A hook may need a second program only once it has the first.
const MAX_ROUNDS: usize = 4;

#[derive(Default)]
pub struct Options {
    pub clients: Vec<Wanted>,
    /// One for each client, or none.
    pub archives: Vec<PathBuf>,
    pub sandbox: Choice,
    pub image: Option<String>,
    pub tools: Vec<String>,
    pub pins: PathBuf,
    pub locked: bool,
    pub key: Option<Key>,
    /// For a whole run. The default grows with the scenario.
    pub deadline: Option<Duration>,
    /// The executable to run inside the sandbox.
    pub guest: PathBuf,
}

/// What the runs of one command share. Each costly thing is made once, by the first run that needs it.
pub struct Runner {
    pub options: Options,
    pub cache: Cache,
    pub watch: Monitor,
    sandbox: OnceLock<Result<Sandbox>>,
    clients: Vec<OnceLock<Result<(CachedClient, Origin)>>>,
}

/// Told of the evidence so far, each time a step ends.
pub type Observer<'a> = &'a (dyn Fn(&Evidence) + Sync);

impl Runner {
    pub fn new(options: Options, watch: Monitor) -> Result<Self> {
        if !options.archives.is_empty() && options.archives.len() != options.clients.len() {
            return Err(Error::input(
                "there are not as many --archive files as clients",
                "give one for each --client, in the same order",
            ));
        }
        let clients = options.clients.iter().map(|_| OnceLock::new()).collect();
        Ok(Self {
            options,
            cache: Cache::locate()?,
            watch,
            sandbox: OnceLock::new(),
            clients,
        })
    }

    pub fn sandbox(&self) -> Result<&Sandbox> {
        self.sandbox
            .get_or_init(|| Sandbox::select(self.options.sandbox))
            .as_ref()
            .map_err(Error::clone)
    }

    /// Pins, fetches and verifies a client.
    pub fn client(&self, index: usize) -> Result<&(CachedClient, Origin)> {
        let (wanted, options) = (&self.options.clients[index], &self.options);
        let archive = options.archives.get(index).map(PathBuf::as_path);
        let obtain = || {
            let request = pin::Request {
                source: wanted.client.source(),
                version: &wanted.version,
                pins_folder: &options.pins,
                locked: options.locked,
                archive,
            };
            let (pin, origin) = pin::resolve(&request, &self.cache, &self.watch)?;
            Ok((
                pin::obtain(&pin, archive, &self.cache, &self.watch)?,
                origin,
            ))
        };
        self.clients[index]
            .get_or_init(obtain)
            .as_ref()
            .map_err(Error::clone)
    }

    /// Refuses bad input, and gives the verdict on what the client cannot do. It fetches and starts nothing.
    pub fn vet(&self, cell: &Cell) -> Result<Option<Judged>> {
        let wanted = &self.options.clients[cell.client];
        let known = pin::built_in()
            .iter()
            .find(|pin| pin.client == wanted.client.name())
            .ok_or_else(|| Error::internal("a client has no pin"))?;
        let inputs = inputs(cell, known, Origin::BuiltIn, String::new());
        let brief = Brief::new(&inputs).map_err(Error::internal)?;
        suitability::check(&brief, &cell.source.text).map_err(|fault| cell.source.refuse(fault))?;
        let Some(unsupported) = suitability::unsupported(&brief) else {
            return Ok(None);
        };

        let (text, mut findings) = (&inputs.scenario.text, Findings::default());
        let span = Spans::new(text).of(&["step", &unsupported.step.to_string()]);
        let finding = findings
            .add(&rules::CLIENT_CAN, Verdict::Unsupported, unsupported.reason)
            .fix(rules::CLIENT_CAN.detail);
        (finding.scenario_line, finding.span) =
            (Some(crate::text::line_at(text, span.start)), Some(span));
        let report = Report {
            verdict: Verdict::Unsupported,
            scenario: cell.source.name.clone(),
            variation: cell.variation.clone(),
            client: ClientId {
                name: wanted.client.name().into(),
                version: wanted.version.clone(),
            },
            findings: findings.0,
            gate_revision: crate::gate::REVISION,
            ..Report::default()
        };
        Ok(Some(Judged {
            report,
            inputs: Some(inputs),
            scenario_path: cell.source.path.clone(),
            ..Judged::default()
        }))
    }

    pub fn run(&self, cell: &Cell, out: &Path, observer: Option<Observer<'_>>) -> Result<Judged> {
        if let Some(unsupported) = self.vet(cell)? {
            return Ok(unsupported);
        }
        self.sandbox()?;
        let (client, origin) = self.client(cell.client)?;
        let mut inputs = inputs(
            cell,
            client.pin(),
            *origin,
            sandbox::guest_digest(&self.options.guest)?.sha256,
        );
        let brief = Brief::new(&inputs).map_err(Error::internal)?;
        let mut sought = if brief.synthetic {
            BTreeSet::new()
        } else {
            programs::named(&brief, &cell.source.subject)
        };
        for round in 1.. {
            let Attempt {
                draft,
                files,
                record,
            } = self.attempt(cell, &mut inputs, &sought, out, observer)?;
            let evidence = Evidence::read(&files, None)?;
            let is_absent = |program: &String| {
                !record.image.tools.contains(program)
                    && !sought.contains(program)
                    && sandbox::on_this_machine(program)
            };
            let left_out = |program: &String| cell.variation == Some(format!("without:{program}"));
            let missed: Vec<String> = programs::missed(&evidence)
                .into_iter()
                .filter(|program| is_absent(program) && !left_out(program))
                .collect();
            if missed.is_empty() || round == MAX_ROUNDS || self.watch.interrupted() {
                let (scenario_path, build_paths) =
                    (cell.source.path.clone(), cell.source.subject.paths.clone());
                let judged = Judged {
                    scenario_path,
                    build_paths,
                    ..Judged::of(&evidence, out.into())
                };
                draft.seal(files, &judged.report, self.options.key.as_ref())?;
                return Ok(judged);
            }
            // That run showed the sandbox, not the plugin.
            self.watch.tell(crate::progress::Progress::Phase(format!(
                "adding {} to the sandbox",
                missed.join(", ")
            )));
            sought.extend(missed);
            draft.discard();
        }
        Err(Error::internal("the rounds never ended"))
    }

    fn attempt(
        &self,
        cell: &Cell,
        inputs: &mut Inputs,
        sought: &BTreeSet<String>,
        out: &Path,
        observer: Option<Observer<'_>>,
    ) -> Result<Attempt> {
        let (subject, scenario) = (&cell.source.subject, &cell.source.scenario);
        let without: Vec<String> = match cell.variation.as_deref().and_then(Variation::parse) {
            Some(Variation::Without(tool)) => vec![tool],
            _ => Vec::new(),
        };
        let asked: Vec<String> = scenario
            .file
            .tools
            .iter()
            .chain(&self.options.tools)
            .filter(|tool| !without.contains(tool))
            .cloned()
            .collect();
        let is_addition = |program: &&String| {
            !sandbox::is_usual_tool(program)
                && !without.contains(program)
                && sandbox::on_this_machine(program)
        };
        inputs.added = sought
            .iter()
            .filter(is_addition)
            .filter(|_| self.options.image.is_none())
            .cloned()
            .collect();
        inputs.nonce = nonce()?;

        let brief = Brief::new(inputs).map_err(Error::internal)?;
        let plan = crate::plan::derive(&brief)
            .map_err(|unsupported| Error::internal(unsupported.reason))?;
        let started = |op: &crate::plan::Op| matches!(op, crate::plan::Op::Exec { argv, .. } if argv[0] == "git");
        let needs_git = plan
            .iter()
            .flat_map(|phase| &phase.ops)
            .any(started)
            .then(|| "git".to_owned());
        let tools = Tools {
            full: !brief.needs_no_tools(),
            record_hooks: !brief.synthetic,
            extra: asked
                .into_iter()
                .chain(inputs.added.iter().cloned())
                .chain(needs_git.filter(|_| !sandbox::on_this_machine("git")))
                .collect(),
            without,
            libraries_for: subject
                .folders()
                .flat_map(|loaded| loaded.executables())
                .collect(),
        };
        let (draft, file) = Draft::begin(out, inputs)?;
        let seen = Evidence {
            inputs: observer.map(|_| inputs.clone()),
            ..Evidence::default()
        };
        let mut journal = Sink {
            file,
            observer,
            seen,
            partial: Vec::new(),
        };
        let (input, pipe) = io::pipe().map_err(Error::internal)?;
        let job = Job {
            client: &self.client(cell.client)?.0,
            guest: &self.options.guest,
            tools: &tools,
            files: &brief.client.image_files(),
            base_image: self.options.image.as_deref(),
            input: Box::new(input),
            output: &mut journal,
            deadline: self
                .options
                .deadline
                .unwrap_or(brief.op_limit() * 2 + Duration::from_secs(20) * plan.len() as u32),
            cache: &self.cache,
            monitor: &self.watch,
        };
        // A file that cannot be sent leaves the guest with half an archive, which its journal then says.
        let (sent, files) = (inputs.clone(), subject.clone());
        std::thread::spawn(move || feed(&sent, &files, pipe));
        match self.sandbox()?.run(job) {
            Ok(record) => Ok(Attempt {
                files: draft.record(&record)?,
                draft,
                record,
            }),
            Err(error) => {
                draft.discard();
                Err(error)
            }
        }
    }
}

struct Attempt {
    draft: Draft,
    files: Files,
    record: Record,
}

fn nonce() -> Result<String> {
    let mut bytes = [0; 12];
    getrandom::fill(&mut bytes).map_err(Error::internal)?;
    Ok(hex::encode(bytes))
}

fn inputs(cell: &Cell, pin: &Pin, pinned: Origin, guest: String) -> Inputs {
    let (source, subject) = (&cell.source, &cell.source.subject);
    let builds = |loaded: &[crate::subject::load::Loaded]| {
        loaded.iter().map(|loaded| loaded.build.clone()).collect()
    };
    Inputs {
        format: FORMAT,
        tenterhook: Harness {
            version: env!("CARGO_PKG_VERSION").into(),
            sha256: guest,
        },
        nonce: String::new(),
        pin: pin.clone(),
        pinned,
        scenario: ScenarioText {
            name: source.name.clone(),
            built_in: source.built_in,
            text: source.portable_text(),
        },
        variation: cell.variation.clone(),
        purpose: cell.purpose.clone(),
        subject: subject.kind,
        folder_name: subject.folder_name.clone(),
        builds: builds(&subject.builds),
        alongside: builds(&subject.alongside),
        dependencies: builds(&subject.dependencies),
        added: BTreeSet::new(),
        matrix: cell.matrix.clone(),
    }
}

/// The guest's stdin: the inputs on one line, then every folder's files.
fn feed(inputs: &Inputs, subject: &super::Subject, pipe: impl Write) -> io::Result<()> {
    let mut pipe = io::BufWriter::new(pipe);
    serde_json::to_writer(&mut pipe, inputs)?;
    pipe.write_all(b"\n")?;
    let mut archive = tar::Builder::new(pipe);
    for (index, loaded) in subject.folders().enumerate() {
        loaded.append_to(&mut archive, &index.to_string())?;
    }
    archive.into_inner()?.flush()
}

/// Puts rows on the disk as they arrive, and shows them to the observer if there is one.
struct Sink<'a> {
    file: std::fs::File,
    observer: Option<Observer<'a>>,
    seen: Evidence,
    partial: Vec<u8>,
}

impl Write for Sink<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write_all(bytes)?;
        let Some(observer) = self.observer else {
            return Ok(bytes.len());
        };
        self.partial.extend(bytes);
        if let Some(end) = bytes.iter().rposition(|&byte| byte == b'\n') {
            let (whole, known): (Vec<u8>, _) = (
                self.partial
                    .drain(..=self.partial.len() - bytes.len() + end)
                    .collect(),
                self.seen.rows.len(),
            );
            self.seen.read_journal(&whole);
            if self.seen.rows[known..]
                .iter()
                .any(|row| matches!(row.entry, crate::journal::Entry::Step { .. }))
            {
                observer(&self.seen);
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
