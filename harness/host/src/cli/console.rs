//! The two streams. Results go to stdout and progress to stderr; a reader that has gone away changes no verdict.

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle, TermLike};

use super::Exit;
use crate::error::Error;
use crate::progress::{Monitor, Progress};
use crate::report::diagnostic;
use crate::text::printable;

pub struct Console {
    status: ProgressBar,
    interrupt: Arc<AtomicBool>,
    /// Why stdout could not be written, unless it was only closed.
    broken: OnceLock<Error>,
}

impl Console {
    pub fn new() -> Self {
        Self {
            status: ProgressBar::hidden(),
            interrupt: Arc::default(),
            broken: OnceLock::new(),
        }
    }

    /// None where stdout is no terminal.
    pub fn columns(&self) -> Option<usize> {
        Some(console::Term::stdout())
            .filter(console::Term::is_term)
            .map(|terminal| terminal.width().into())
    }

    /// For quoted lines, which are cut to fit.
    pub fn width(&self) -> usize {
        self.columns().unwrap_or(160)
    }

    pub fn print(&self, text: &str) {
        let text = super::actions::inert(text);
        self.status.set_prefix("");
        let written = self.status.suspend(|| {
            anstream::stdout()
                .write_all(text.as_bytes())
                .and_then(|()| io::stdout().flush())
        });
        if let Some(error) = written
            .err()
            .filter(|error| error.kind() != io::ErrorKind::BrokenPipe)
        {
            self.broken
                .get_or_init(|| Error::unwritable("stdout".as_ref(), &error));
        }
    }

    pub fn note(&self, text: &str) {
        let text = super::actions::inert(text);
        let _ = self
            .status
            .suspend(|| anstream::stderr().write_all(text.as_bytes()));
    }

    /// An early result. On a terminal it stays above the status line until the final one is printed.
    pub fn passing(&self, text: &str) {
        if self.status.is_hidden() {
            return self.note(text);
        }
        self.status
            .set_prefix(self.status.prefix() + &anstream::adapter::strip_str(text).to_string());
    }

    pub fn error(&self, error: &Error) -> Exit {
        self.note(&diagnostic::error(error, self.width()));
        error.into()
    }

    /// What is going on, on a line that the next message replaces. Only a terminal shows it.
    pub fn status(&self, text: &str) {
        self.status.set_message(printable(text));
    }

    /// From here on, Ctrl-C and SIGTERM stop the work in good order.
    pub fn watch(&self) -> Monitor {
        for signal in [signal_hook::consts::SIGINT, signal_hook::consts::SIGTERM] {
            let _ = signal_hook::flag::register(signal, self.interrupt.clone());
        }
        let (status, is_live) = (
            self.status.clone(),
            io::stderr().is_terminal()
                && std::env::var_os("TERM").is_none_or(|term| term != "dumb"),
        );
        if is_live {
            status.set_draw_target(ProgressDrawTarget::stderr());
            status.set_style(
                ProgressStyle::with_template("{prefix}{spinner} {wide_msg}")
                    .unwrap_or_else(|_| ProgressStyle::default_spinner()),
            );
            status.enable_steady_tick(Duration::from_millis(120));
        }
        let told = std::sync::Mutex::new(std::collections::BTreeSet::new());
        let listener = move |progress| {
            let (what, amount) = match progress {
                Progress::Phase(what) => (what, String::new()),
                Progress::Download { what, done, total } => {
                    let of = total
                        .map(|total| format!(" of {}", total >> 20))
                        .unwrap_or_default();
                    (
                        format!("downloading {what}"),
                        format!(": {}{of} MiB", done >> 20),
                    )
                }
            };
            status.set_message(printable(&format!("{what}{amount}")));
            if !is_live && told.lock().is_ok_and(|mut told| told.insert(what.clone())) {
                let _ = writeln!(io::stderr(), "{}", super::actions::inert(&printable(&what)));
            }
        };
        Monitor {
            interrupt: self.interrupt.clone(),
            listener: Arc::new(listener),
        }
    }

    pub fn finish(&self, exit: Exit) -> Exit {
        self.status.finish_and_clear();
        let interrupted = self
            .interrupt
            .load(std::sync::atomic::Ordering::Relaxed)
            .then_some(Exit::Interrupted);
        [
            Some(exit),
            self.broken.get().map(|error| self.error(error)),
            interrupted,
        ]
        .into_iter()
        .flatten()
        .max()
        .unwrap_or(exit)
    }
}
