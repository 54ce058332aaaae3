//! The two streams. Results go to stdout, and progress and errors to stderr.
//!
//! On a terminal, the last line of stderr is a status line that each message replaces. A reader
//! that has gone away changes no verdict.

use std::collections::BTreeSet;
use std::env;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use console::Term;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle, TermLike};
use tenterhook_core::util::text::printable;

use super::actions::inert;
use super::exit::Exit;
use crate::error::Error;
use crate::progress::{Monitor, Progress};
use crate::report::diagnostic;

/// The width to which quoted lines are cut where stdout is no terminal.
const DEFAULT_WIDTH: usize = 160;
const SPINNER_TICK: Duration = Duration::from_millis(120);

pub struct Console {
    /// Its prefix holds the early results.
    status_line: ProgressBar,
    interrupt: Arc<AtomicBool>,
    /// Why stdout could not be written, unless it was only closed.
    stdout_error: OnceLock<Error>,
}

impl Console {
    pub fn new() -> Self {
        Self {
            status_line: ProgressBar::hidden(),
            interrupt: Arc::default(),
            stdout_error: OnceLock::new(),
        }
    }

    /// The terminal's width, if stdout is one.
    pub fn columns(&self) -> Option<usize> {
        let stdout = Term::stdout();
        stdout.is_term().then(|| stdout.width().into())
    }

    /// The width to which quoted lines are cut.
    pub fn width(&self) -> usize {
        self.columns().unwrap_or(DEFAULT_WIDTH)
    }

    /// Writes a result to stdout, in place of any early results.
    pub fn print(&self, text: &str) {
        self.status_line.set_prefix("");
        let written = self.status_line.suspend(|| {
            anstream::stdout().write_all(inert(text).as_bytes())?;
            io::stdout().flush()
        });
        if let Err(error) = written
            && error.kind() != io::ErrorKind::BrokenPipe
        {
            self.stdout_error
                .get_or_init(|| Error::unwritable(Path::new("stdout"), &error));
        }
    }

    /// Writes to stderr.
    pub fn note(&self, text: &str) {
        let _ = self
            .status_line
            .suspend(|| anstream::stderr().write_all(inert(text).as_bytes()));
    }

    /// Only a terminal shows it, above the status line until the final result is printed.
    pub fn early_result(&self, text: &str) {
        let earlier = self.status_line.prefix();
        let unstyled = anstream::adapter::strip_str(text);
        self.status_line.set_prefix(format!("{earlier}{unstyled}"));
    }

    /// Shows an error, and gives the exit code that it calls for.
    pub fn error(&self, error: &Error) -> Exit {
        self.note(&diagnostic::error(error, self.width()));
        error.into()
    }

    /// Says what is going on. Only a terminal shows it.
    pub fn status(&self, text: &str) {
        self.status_line.set_message(printable(text));
    }

    /// Starts to show progress. From here on, Ctrl-C and SIGTERM stop the work in good order.
    pub fn monitor(&self) -> Monitor {
        set_when_interrupted(self.interrupt.clone());
        let is_dumb = env::var_os("TERM").is_some_and(|term| term == "dumb");
        let listener: Arc<dyn Fn(Progress) + Send + Sync> =
            if io::stderr().is_terminal() && !is_dumb {
                let line = self.show_status_line();
                Arc::new(move |progress| show_on(&line, &progress))
            } else {
                let logged = Mutex::default();
                Arc::new(move |progress| log_once(activity(&progress), &logged))
            };
        Monitor {
            interrupt: self.interrupt.clone(),
            listener,
            ..Monitor::silent()
        }
    }

    fn show_status_line(&self) -> ProgressBar {
        let style = ProgressStyle::with_template("{prefix}{spinner} {wide_msg}")
            .unwrap_or_else(|_| ProgressStyle::default_spinner());
        let line = self.status_line.clone();
        line.set_draw_target(ProgressDrawTarget::stderr());
        line.set_style(style);
        line.enable_steady_tick(SPINNER_TICK);
        line
    }

    /// Clears the status line, and gives the process's exit code.
    pub fn finish(&self, mut exit: Exit) -> Exit {
        self.status_line.finish_and_clear();
        if let Some(error) = self.stdout_error.get() {
            exit = exit.max(self.error(error));
        }
        if self.interrupt.load(Ordering::Relaxed) {
            exit = Exit::Interrupted;
        }
        exit
    }
}

#[cfg(unix)]
fn set_when_interrupted(flag: Arc<AtomicBool>) {
    use signal_hook::consts::{SIGINT, SIGTERM};
    for signal in [SIGINT, SIGTERM] {
        let _ = signal_hook::flag::register(signal, flag.clone());
    }
}

/// This asks the console itself. The C library's imitation of signals forgets a handler once called.
#[cfg(windows)]
fn set_when_interrupted(flag: Arc<AtomicBool>) {
    let _ = ctrlc::set_handler(move || flag.store(true, Ordering::Relaxed));
}

/// Whole mebibytes, as sizes are shown.
pub fn mebibytes(bytes: u64) -> u64 {
    bytes >> 20
}

fn activity(progress: &Progress) -> String {
    match progress {
        Progress::Phase(what) => what.clone(),
        Progress::Notice(text) => format!("note: {text}"),
        Progress::Download { what, .. } => format!("downloading {what}"),
        Progress::Rows { total, .. } => format!("trying {total} rows"),
    }
}

fn show_on(status_line: &ProgressBar, progress: &Progress) {
    let text = printable(&with_amount(progress));
    if matches!(progress, Progress::Notice(_)) {
        status_line.println(text);
    } else {
        status_line.set_message(text);
    }
}

/// The activity, with how far it has come where that is known.
fn with_amount(progress: &Progress) -> String {
    let activity = activity(progress);
    if let Progress::Rows { done, .. } = progress {
        return format!("{activity}: {done} done");
    }
    let Progress::Download { done, total, .. } = *progress else {
        return activity;
    };
    let done = mebibytes(done);
    match total {
        Some(total) => format!("{activity}: {done} of {} MiB", mebibytes(total)),
        None => format!("{activity}: {done} MiB"),
    }
}

/// With no status line, each activity gets one line on stderr.
fn log_once(activity: String, logged: &Mutex<BTreeSet<String>>) {
    let line = printable(&activity);
    let mut logged = logged.lock().unwrap_or_else(PoisonError::into_inner);
    if logged.insert(activity) {
        let _ = writeln!(io::stderr(), "{}", inert(&line));
    }
}
