//! Words for a missed expectation, and for its likely cause.

use super::faults::of_fault;
use super::words::{Advice, Diagnosis};
use crate::client::Profile;
use crate::scenario::file::{Approver, Happening};
use crate::util::text::{count, excerpt};
use crate::verdict::{BuildSplit, CallOutcome, Cause, Miss};

pub fn of_miss(miss: &Miss, cause: Option<&Cause>, client: &Profile) -> Advice {
    with_cause(Advice::new(message(miss)), cause, client)
}

pub fn with_cause(advice: Advice, cause: Option<&Cause>, client: &Profile) -> Advice {
    let Some(Diagnosis { what, fix }) = cause.map(|cause| of_cause(cause, client)) else {
        return advice;
    };
    Advice {
        cause: Some(what).filter(|what| !what.is_empty()),
        ..advice.fix(fix)
    }
}

fn message(miss: &Miss) -> String {
    match miss {
        Miss::NotDenied(outcome) => expected("the call to be denied", &of_outcome(outcome)),
        Miss::ReasonNotTold { text, reasons } => format!(
            "the call was denied, but the model was not told {text}; the hook's reason is {:?}",
            excerpt(&reasons.join("; "))
        ),
        Miss::NotAllowed(outcome) => expected("the call to be allowed", &of_outcome(outcome)),
        Miss::GuardFailed => expected(
            "the call to be allowed",
            "a hook failed before it could decide, and the client ran the tool without it",
        ),
        Miss::Asked { wanted, outcome } => {
            let wish = if *wanted {
                "a hook to ask the user"
            } else {
                "no hook to ask the user"
            };
            expected(wish, &of_outcome(outcome))
        }
        Miss::OtherApprover {
            wanted,
            approver,
            outcome,
        } => {
            let happened = match approver {
                Some(Approver::Hook) => "a hook approved it".into(),
                Some(Approver::User) => "the user had to approve it".into(),
                Some(Approver::Client) => "the client ran it with nobody's approval".into(),
                None if *outcome == CallOutcome::Ran => "another plugin approved it".into(),
                None => of_outcome(outcome),
            };
            let wish = match wanted {
                Approver::Hook => "a hook to approve the call",
                Approver::User => "the user to approve the call",
                Approver::Client => "the call to need no approval",
            };
            expected(wish, &happened)
        }
        Miss::Rewritten {
            wanted,
            ran_with,
            outcome,
        } => {
            let happened = match ran_with {
                Some(input) => format!("it ran with {}", excerpt(&input.to_string())),
                None => format!("it was not rewritten, and {}", of_outcome(outcome)),
            };
            expected(&wish("the input", "be rewritten", wanted), &happened)
        }

        Miss::Blocked {
            wanted,
            stopped_for,
        } => {
            let happened = match stopped_for {
                Some(reasons) => {
                    let reason = excerpt(&reasons.join("; "));
                    format!("it was stopped, with the reason {reason:?}")
                }
                None => "it reached the model".into(),
            };
            expected(&wish("the prompt", "be blocked", wanted), &happened)
        }
        Miss::Continued { wanted, went_on } => {
            let happened = if !went_on {
                "it ended"
            } else if wanted.happened() {
                "the model was told something else"
            } else {
                "it did"
            };
            expected(&wish("the turn", "go on", wanted), happened)
        }
        Miss::NotCompacted => expected("a compaction", "there was none"),
        Miss::CompactionNotStopped => expected("a hook to stop the compaction", "it ran"),
        Miss::NothingToCompact => {
            "there was no compaction, but no hook stopped it; it needs an earlier prompt to compact"
                .into()
        }

        Miss::DidNotRun { event, was_fired } => {
            let happened = if *was_fired {
                "it could not start"
            } else {
                "none did"
            };
            expected(&format!("a {event} hook to run"), happened)
        }
        Miss::EventNotExercised { event } => {
            format!("{event} was not exercised: no step is known to fire it, and this one did not")
        }
        Miss::Ran { event } => expected(&format!("no {event} hook to run"), "one was fired"),

        Miss::NotSeen {
            text,
            made_a_request,
        } => {
            let happened = if *made_a_request {
                "nothing in this step added it (the scenario's own words do not count)"
            } else {
                "nothing in this step added it: it made no request"
            };
            expected(&format!("the model to see {text}"), happened)
        }
        Miss::OnlyEchoed { text } => expected(
            &format!("the model to see {text}"),
            "it is only in the client's own error, which quotes a hook's command or the call",
        ),
        Miss::Seen { text } => expected(
            &format!("the model never to see {text}"),
            "a request holds it",
        ),
        Miss::NotSeenBySubagent { text } => expected(
            &format!("a subagent to see {text}"),
            "it is in none of its requests",
        ),
        Miss::NotSeenByUser { text, shown } => {
            let happened = if shown.is_empty() {
                "no hook told them anything".into()
            } else {
                format!("they were told {:?}", excerpt(&shown.join("; ")))
            };
            expected(&format!("the user to see {text}"), &happened)
        }

        Miss::TooSlow {
            event,
            ms,
            limit_ms,
        } => expected(
            &format!("each hook to take at most {limit_ms} ms"),
            &format!("one on {event} took {ms} ms"),
        ),
        Miss::TooMuchContext { characters, limit } => expected(
            &format!("at most {} of context", count(*limit, "character")),
            &format!("the hooks gave {characters}"),
        ),
        Miss::NothingTimed => {
            "no hook that the client waits for ran in this step, so `max_time` shows nothing".into()
        }
        Miss::NoContextToCount => "no hook ran in this step, so `max_context` shows nothing".into(),

        Miss::FileAbsent { path } => expected(&format!("the file {path:?}"), "it is not there"),
        Miss::FilePresent { path } => expected(&format!("no file {path:?}"), "it is there"),
        Miss::FileMayFollow { path, event } => format!(
            "a {event} hook was still running in the background, so the absence of {path:?} shows \
             nothing; expect it on a later step, such as `bash = \"sleep 20\"`"
        ),
        Miss::FileLacks { path, text, start } => {
            let happened = match start {
                Some(start) => format!("it holds {start:?}"),
                None => "it is not there".into(),
            };
            expected(&format!("{path:?} to hold {text}"), &happened)
        }

        Miss::OtherBuild {
            wanted,
            observed,
            split,
            ..
        } => {
            let mut happened = format!("observed {observed}");
            if let Some(BuildSplit {
                declaration_of,
                script_of,
            }) = split
            {
                happened += &format!(": the declaration of {declaration_of}");
                happened += &format!(" ran the script of {script_of}");
            }
            expected(&wanted.join(" or "), &happened)
        }
    }
}

fn expected(wish: &str, happened: &str) -> String {
    format!("expected {wish}, but {happened}")
}

/// Such as "the prompt not to be blocked", or "the prompt to be blocked with" the expected texts.
fn wish(subject: &str, verb: &str, wanted: &Happening) -> String {
    if !wanted.happened() {
        return format!("{subject} not to {verb}");
    }
    match wanted.texts() {
        [] => format!("{subject} to {verb}"),
        texts => {
            let texts = Vec::from_iter(texts.iter().map(ToString::to_string));
            format!("{subject} to {verb} with {}", texts.join(", "))
        }
    }
}

fn of_outcome(outcome: &CallOutcome) -> String {
    match outcome {
        CallOutcome::Ran => "the tool ran".into(),
        CallOutcome::RanAfterAsking => "a hook sent it to the user, and then the tool ran".into(),
        CallOutcome::RefusedByHook => "a hook refused it".into(),
        CallOutcome::StoppedOtherwise => "it was stopped, and not by a hook's own refusal".into(),
        CallOutcome::PromptNotSent => "the prompt never reached the model".into(),
        CallOutcome::Dropped(result) => {
            let result = result.as_deref().unwrap_or("it dropped the call");
            format!("the client did not run it: {result}")
        }
    }
}

fn of_cause(cause: &Cause, client: &Profile) -> Diagnosis {
    match cause {
        Cause::Fault { event, fault } => of_fault(fault, event, client),
        // No hook is to blame, and the message has the client's own words.
        Cause::BadCall => Diagnosis::new("", "check the tool's name and input"),
        Cause::NotFired => Diagnosis::new(
            "it was not fired in this step",
            "check that the plugin is loaded and enabled here, and that its matcher and `if` fit \
             the step",
        ),
        Cause::Async => Diagnosis::new(
            "it is async, so the client does not wait for its answer",
            "remove \"async\"",
        ),
        Cause::WrongForm => Diagnosis::new(
            "it printed the text in a form that does not reach the model",
            format!("put it in `{}`", client.context_field),
        ),
        Cause::NotForTheUser => Diagnosis::new(
            "it printed the text in a form that does not reach the user",
            "put it in `systemMessage`",
        ),
        Cause::NotHeeded => Diagnosis::new(
            format!(
                "{} was given such an answer, and did not do as it says",
                client.name
            ),
            "to refuse, exit 2 with the reason on stderr",
        ),
        Cause::ScriptNewerThanDeclaration => Diagnosis::new(
            "a script is read at each run, and its declaration only at load",
            "reload before this step",
        ),
        Cause::HaltIsNoRefusal => Diagnosis::new(
            "`continue: false` ends the turn only after the tool has run",
            "to refuse, exit 2 with the reason on stderr",
        ),
        Cause::InSubfolder => Diagnosis::new(
            "the model had moved to a subfolder, and hooks run there",
            format!(
                "build paths from \"${}\", not from the current folder",
                client.variables.project_dir
            ),
        ),
        Cause::NoRepository => Diagnosis::new(
            "the project is no git repository",
            "test with `git rev-parse --git-dir` first, and carry on without git",
        ),
        Cause::NoCommit => Diagnosis::new(
            "the repository has no commit yet",
            "test with `git rev-parse --verify HEAD` before you ask about commits",
        ),
        Cause::PathsHoldSpaces => Diagnosis::new(
            "the plugin, home and project paths hold spaces",
            "quote every path in the script",
        ),
        Cause::ToolMissing(tool) => Diagnosis::new(
            format!("`{tool}` was missing"),
            "test for it first, and refuse when it is missing",
        ),
        Cause::NoObjection => Diagnosis::new(
            "it ran, and had no objection",
            "to refuse, exit 2 with the reason on stderr; `tenterhook try` shows the input that \
             it gets",
        ),
    }
}
