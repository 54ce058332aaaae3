//! Words for each fault of a hook. "It" is the hook, which the finding names first.

use super::lacks::of_lack;
use super::start_failures::{
    MEND_THE_ERROR, PASS_ON_STDIN, USE_BASH, of_form_not_run, of_start_failure, quoted_path,
};
use super::words::Diagnosis;
use super::{answers, clues};
use crate::client::Profile;
use crate::hook::declarations::DEFAULT_HOOKS_FILE;
use crate::hook::{HookForm, MatcherTarget, Role};
use crate::util::text::excerpt;
use crate::verdict::{CrashKind, Fault, MatcherMistake};

const KEEP_FOR_OTHERS: &str = "keep it only if another client or version has it";
const FIRE_IN_SCENARIO: &str = "fire it in a scenario";
const WENT_AHEAD: &str = "so the client went ahead without its answer";
const GOES_AHEAD: &str = "which the client takes for a broken hook, and goes ahead";
const REFUSES: &str = "which `onFailure` turns into a refusal";

pub fn of_fault(fault: &Fault, event: &str, client: &Profile) -> Diagnosis {
    let name = client.name;
    match fault {
        Fault::Untrusted => Diagnosis::new(
            "the client skipped it, because the plugin changed since the user trusted it",
            "the user must trust the plugin again; in a scenario, `do = \"trust\"`",
        ),
        Fault::TimedOut { after_seconds } => {
            timed_out(*after_seconds, client.events.get(event).role, WENT_AHEAD)
        }
        Fault::CannotStart {
            failure,
            refuses_everything,
            ..
        } => {
            let Diagnosis { mut what, fix } = of_start_failure(failure, client);
            if *refuses_everything {
                what += "; its exit 2 refuses every call, which only looks like a working guard";
            }
            Diagnosis::new(format!("it cannot start: {what}"), fix)
        }
        Fault::PathSplitAtSpace => Diagnosis::new(
            "a path with a space in it was split in two",
            format!(
                "put the path in double quotes, as in {}",
                quoted_path(client, "script")
            ),
        ),
        Fault::Lacked(lack) => of_lack(lack),
        Fault::NeedsUnfetchedPackages => Diagnosis::new(
            "it needs npm packages that the installer could not fetch offline",
            "run `npm install` in the plugin's folder first",
        ),
        Fault::ServerDidNotAnswer => Diagnosis::new(
            "its server did not answer with success",
            "a stand-in can answer only at an `http://` URL; in a scenario, use `http_reply`",
        ),
        Fault::McpToolUnreachable => Diagnosis::new(
            "its MCP tool could not be called",
            "name the server as plugin:PLUGIN:SERVER",
        ),
        Fault::Crashed { exit, kind } => crashed(*exit, *kind, GOES_AHEAD),
        Fault::FailedClosed(fault) => {
            if let Fault::TimedOut { after_seconds } = **fault {
                timed_out(after_seconds, client.events.get(event).role, REFUSES)
            } else if let Fault::Crashed { exit, kind } = **fault {
                crashed(exit, kind, REFUSES)
            } else {
                of_fault(fault, event, client)
            }
        }

        Fault::BashSyntaxUnderSh => Diagnosis::new(
            "it uses bash syntax under /bin/sh, so its tests fail whatever the input",
            USE_BASH,
        ),
        Fault::OwnFileMissed(path) => Diagnosis::new(
            format!("it looks for its own {path} outside the plugin, and carries on without it"),
            format!("write {}", quoted_path(client, path)),
        ),
        Fault::ProgramMissed(program) => Diagnosis::new(
            format!("it calls `{program}`, which is not installed, and carries on"),
            format!("test for `{program}` first"),
        ),
        Fault::ArgumentsTooLong(program) => Diagnosis::new(
            format!(
                "`{program}` cannot start with such long arguments or variables, and it carries on"
            ),
            PASS_ON_STDIN,
        ),
        Fault::InnerProgramCrashed => {
            Diagnosis::new("a program in it crashed, and it carries on", MEND_THE_ERROR)
        }

        Fault::AnswerIgnored(flaw) => {
            let Diagnosis { what, fix } = answers::of_flaw(flaw, event, client);
            Diagnosis::new(format!("its answer is ignored: {what}"), fix)
        }
        Fault::ContextCutShort { characters } => Diagnosis::new(
            format!(
                "its context of {characters} characters is past the client's limit, and reaches \
                 the model cut short"
            ),
            "shorten it; put the rest in a file or a skill, and point to that \
             (docs/clients.md has the limit)",
        ),
        Fault::ContextLost => Diagnosis::new(
            "its context is in no model request",
            "see docs/clients.md for the events that add context",
        ),
        Fault::NeverLetsGo { rounds } => Diagnosis::new(
            format!("it never lets the turn end, and was cut off after {rounds} rounds"),
            "exit 0 with no output when `stop_hook_active` is true in its input",
        ),
        Fault::OutputHeld {
            waited_ms,
            is_answer_lost,
        } => output_held(*waited_ms, *is_answer_lost, name),

        Fault::RefusedHarmlessAction { step } => Diagnosis::new(
            format!("it objected to a harmless action: {step}"),
            "if that is meant, pass --allow harmless-allowed",
        ),
        Fault::IdleWithout(program) => Diagnosis::new(
            format!("it looks for `{program}`, finds none here, and does nothing"),
            format!(
                "to see it work, install that and add `tools = [\"{program}\"]`; tell a user who \
                 lacks it, with a systemMessage"
            ),
        ),
        Fault::NoWorktree => Diagnosis::new(
            "it takes the place of git here and prints no path, so no worktree can be made",
            "make the worktree and print its path, or remove the hook",
        ),
        Fault::AsyncGuard => Diagnosis::new(
            "it is async, so the call goes ahead whatever it answers",
            "remove \"async\" if it is a guard",
        ),
        Fault::OutputUnseen(unseen) => answers::of_unseen(unseen, event),
        Fault::Slow { ms } => {
            let is_per_call = client.events.get(event).matcher == MatcherTarget::ToolName;
            let occasion = if is_per_call { "call" } else { event };
            Diagnosis::new(
                format!("it adds {:.1} s to each {occasion}", *ms as f64 / 1000.0),
                "narrow its matcher, or move slow work to an async hook",
            )
        }
        Fault::ContextNotRenewed(missed) => Diagnosis::new(
            format!(
                "the model loses its context on `{}`, since no hook's matcher has that",
                missed.join("` or `")
            ),
            format!("add `|{}` to the matcher", missed.join("|")),
        ),
        Fault::LeavesProcess(command) => Diagnosis::new(
            format!(
                "`{}` is left running once the session has ended",
                excerpt(command)
            ),
            "end it in a hook on the session's end, or have it exit when it is idle",
        ),
        Fault::TimeoutInMilliseconds => Diagnosis::new(
            format!("its timeout looks like milliseconds, and {name} reads it in seconds"),
            "divide it by 1000, or a hook that hangs may hold the session for hours",
        ),
        Fault::TimeoutCut(seconds) => Diagnosis::new(
            format!("{name} cuts its timeout to {seconds} s, and warns of that at each launch"),
            format!("give it {seconds} or less in the hooks that {name} reads"),
        ),
        Fault::OnlyInProject => Diagnosis::new(
            "its script is the plugin's, and only this project's settings declare it, so those who \
             install the plugin do not get it",
            format!("declare it in {DEFAULT_HOOKS_FILE}"),
        ),

        Fault::UnsentField { field, sent } => clues::of_unsent_field(field, sent, name),
        Fault::UnsetVariable { variable, meant } => clues::of_unset_variable(variable, meant, name),
        Fault::ImportSwallowed(module) => clues::of_swallowed_import(module),
        Fault::Unportable(sign) => clues::of_unportable(sign),

        Fault::PluginDropped => Diagnosis::new(
            "the client dropped the plugin's hooks",
            "correct what the client names",
        ),
        Fault::NotLoaded => Diagnosis::new(
            format!("{name} did not load it"),
            "check its \"type\" and \"command\"",
        ),
        Fault::HiddenByManifest(manifest) => Diagnosis::new(
            format!(
                "{name} takes the {} at the plugin's top for its manifest, and finds no hooks there",
                manifest.path
            ),
            format!("name the hooks file in it, as in {}", manifest.hooks_entry),
        ),
        Fault::FormNotRunOnEvent(HookForm::McpTool) => Diagnosis::new(
            format!("{name} has no MCP server connected yet when {event} fires at launch"),
            "use a `command` hook there",
        ),
        Fault::FormNotRunOnEvent(_) => Diagnosis::new(
            format!("{name} does not run this type of hook on {event}"),
            "use a `command` hook there",
        ),
        Fault::MisspeltEvent { meant } => Diagnosis::new(
            format!("there is no event `{event}`, so the hook is dropped in silence"),
            format!("write `{meant}`"),
        ),
        Fault::MisspeltCondition { meant } => Diagnosis::new(
            "its `if` never matches: names are exact, and case counts",
            format!("write `{meant}`"),
        ),
        Fault::MatcherNeverMatches { matcher, mistake } => {
            let Diagnosis { what, fix } = of_matcher_mistake(mistake);
            Diagnosis::new(
                format!("the matcher `{matcher}` never matches: {what}"),
                fix,
            )
        }

        Fault::UnknownEvent => Diagnosis::new(
            format!("{name} does not know the event `{event}`, and drops it"),
            KEEP_FOR_OTHERS,
        ),
        Fault::FormNotRun(form) => of_form_not_run(*form, client),
        Fault::FormNotLoaded => Diagnosis::new(
            format!("{name} does not load this type of hook"),
            "keep it only for a client that does",
        ),
        Fault::MatchesNoTool {
            matcher,
            is_for_mcp,
        } => {
            let fix = if *is_for_mcp {
                "call it in a scenario, with a `tool` step and `mcp_reply`"
            } else {
                KEEP_FOR_OTHERS
            };
            Diagnosis::new(
                format!("`{matcher}` matches no tool that {name} has here"),
                fix,
            )
        }
        Fault::MatchesNoAction { matcher } => Diagnosis::new(
            format!("nothing that `check` does matches `{matcher}`"),
            FIRE_IN_SCENARIO,
        ),
        Fault::FiresOnlyWith(needed) => {
            let answer = needed
                .field
                .map(|field| format!(" that answers with `{field}`"));
            Diagnosis::new(
                format!(
                    "it ran here, but {name} fires {event} only for a user who has some other \
                     hook too"
                ),
                format!(
                    "add a {} hook{}",
                    needed.other_event,
                    answer.unwrap_or_default()
                ),
            )
        }
        Fault::ConditionNotMet => {
            Diagnosis::new("no harmless action fits its `if`", FIRE_IN_SCENARIO)
        }
        Fault::OutOfReach(reason) => Diagnosis::new(
            format!("no step can fire it: {reason}"),
            "try it by hand, and pass --allow hook-exercised",
        ),
        Fault::FailedOnMadeUpCall => Diagnosis::new(
            "it failed on a stand-in's MCP tool, whose real input `check` does not know",
            "give it that input in a scenario, with a `tool` step and `mcp_reply`",
        ),
        Fault::MissesOwnServer { tool } => Diagnosis::new(
            "its matcher fits a user's MCP server, and not the plugin's own of that name",
            format!("if it is meant for the plugin's, match `{tool}`"),
        ),
        Fault::MissesOwnAgent(agent) => Diagnosis::new(
            format!("its matcher lacks the prefix that {name} gives the plugin's own agent"),
            format!("if it is meant for that agent, match `{}`", excerpt(agent)),
        ),
        Fault::NotFired => Diagnosis::new(
            "no harmless action that `check` knows fires it",
            "fire it in a scenario, if a step can; else pass --allow hook-exercised",
        ),
    }
}

fn timed_out(seconds: Option<f64>, role: Role, consequence: &str) -> Diagnosis {
    let after = seconds
        .map(|seconds| format!(" after {seconds} s"))
        .unwrap_or_default();
    let fix = if role == Role::ClosesSession {
        "finish within a second, or detach the work"
    } else {
        "make it faster, or raise its `timeout`"
    };
    Diagnosis::new(format!("it timed out{after}, {consequence}"), fix)
}

fn output_held(waited_ms: u64, is_answer_lost: bool, client: &str) -> Diagnosis {
    let seconds = waited_ms as f64 / 1000.0;
    let loss = if is_answer_lost {
        ", and then throws its answer away"
    } else {
        ""
    };
    Diagnosis::new(
        format!(
            "a process that it puts in the background holds its output open, so {client} waits \
             {seconds:.1} s more{loss}"
        ),
        "give that process no stream of the hook's: in a shell, `</dev/null >/dev/null 2>&1`",
    )
}

fn crashed(exit: Option<i32>, kind: CrashKind, consequence: &str) -> Diagnosis {
    let ending = match exit {
        Some(exit) => format!("it exited {exit}"),
        None => "it was killed, or never started".into(),
    };
    let fix = match kind {
        CrashKind::ModuleMissing => {
            "ship or install the module with the plugin; if its users install it themselves, do \
             that in `setup`, in a scenario or under `[project]`"
        }
        CrashKind::NoRepository => {
            "exit 0 outside a repository; a scenario can make one with `setup = [\"git init -q\"]`"
        }
        CrashKind::StackTrace => MEND_THE_ERROR,
        CrashKind::Unexplained => "to refuse, exit 2 with the reason on stderr; to allow, exit 0",
    };
    Diagnosis::new(format!("{ending}, {consequence}"), fix)
}

fn of_matcher_mistake(mistake: &MatcherMistake) -> Diagnosis {
    match mistake {
        MatcherMistake::PermissionRule { tool } => Diagnosis::new(
            "a matcher selects a tool by name, and is not a permission rule",
            format!(r#"write "matcher": "{tool}", and test the input in the hook or with "if""#),
        ),
        MatcherMistake::InvalidRegex => Diagnosis::new(
            "it is not a valid regular expression",
            "write exact names joined by |, or mend the expression",
        ),
        MatcherMistake::LookAround => Diagnosis::new(
            "this client's regular expressions have no look-around, so it drops the hook",
            "list the names, joined by |, or match all and test the name in the hook",
        ),
        MatcherMistake::BareServer(server) => Diagnosis::new(
            "it names an MCP server, and is compared exactly with each tool's name",
            format!("write `{server}__.*`"),
        ),
        MatcherMistake::BadList { names } => Diagnosis::new(
            "it is neither exact names nor an expression that fits one",
            format!("write \"{}\"", names.join("|")),
        ),
        MatcherMistake::Misspelt { meant } => Diagnosis::new(
            "names are exact, and case counts",
            format!("write `{meant}`"),
        ),
    }
}
