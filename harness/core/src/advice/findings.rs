//! Words for each finding: on the client, on one hook, or on the plugin as a whole.

use super::faults::of_fault;
use super::lacks::of_lack;
use super::start_failures::quoted_path;
use super::trials::of_failed_trial;
use super::words::{Advice, Diagnosis};
use super::{audit, frames, guard_rows, misses, output, probes, receipts};
use crate::client::{Inability, Profile};
use crate::hook::declarations::{DEFAULT_HOOKS_FILE, Defect, DefectKind, UncheckedReason};
use crate::rules::Rule;
use crate::util::text::{count, excerpt};
use crate::verdict::{Finding, HookTitle, Problem, Regression, RunOutcome};

/// Up to this many leftover files fit in a message. More are listed under it.
const FILES_IN_A_MESSAGE: usize = 3;
const MAX_FILES_LISTED: usize = 12;
/// Of the hooks that share a finding, a message names up to this many.
const NAMES_IN_A_MESSAGE: usize = 2;

pub fn of_finding(finding: &Finding, client: &Profile) -> Advice {
    let hooks = Vec::from_iter(finding.problem.hook());
    for_hooks(of_cause(finding, client), &hooks)
}

/// The same advice, with the names of the hooks that it is about before it.
pub fn for_hooks(mut advice: Advice, hooks: &[&HookTitle]) -> Advice {
    let mut names = Vec::new();
    for name in hooks.iter().map(|hook| name_of(hook)) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    let who = match names.as_slice() {
        [] => return advice,
        [name] if hooks.len() == 1 => format!("{name} hook"),
        _ if names.len() <= NAMES_IN_A_MESSAGE => {
            format!("each of {} hooks, on {}", hooks.len(), names.join(" and "))
        }
        _ => format!("each of {} hooks", hooks.len()),
    };
    advice.message = format!("{who}: {}", advice.message);
    advice
}

/// What there is to say, whichever hook it is about.
pub fn of_cause(finding: &Finding, client: &Profile) -> Advice {
    let advice = of_problem(finding, client);
    match &finding.output {
        Some(said) => advice.showing(output::shown(said)),
        None => advice,
    }
}

fn of_problem(finding: &Finding, client: &Profile) -> Advice {
    let name = client.name;
    // Some fixes make sense only beside the line that they are about.
    let has_place = finding.place.is_some();
    match &finding.problem {
        Problem::Client(trouble) => Advice::new(frames::of_trouble(trouble)),
        Problem::UncleanExit { process, code } => {
            Advice::new(format!("process {process} {}", ending(*code)))
        }
        Problem::OtherMode(mode) => Advice::new(probes::of_other_mode(mode)),
        Problem::CommandFailed { argv, exit } => {
            Advice::new(format!("`{}` {}", command_line(argv), ending(*exit)))
        }
        Problem::CommandLacked { argv, lack } => {
            let Diagnosis { what, fix } = of_lack(lack);
            Advice::new(format!("`{}`: {what}", command_line(argv))).fix(fix)
        }
        Problem::ClientWroteToStderr => Advice::new(probes::WROTE_TO_STDERR),
        Problem::Unable(inability @ Inability::MissingPlugin(_)) => {
            Advice::new(receipts::of_inability(inability, name))
                .fix("list it in one, or name its folder in a scenario's `alongside`")
        }
        Problem::Unable(inability) => {
            Advice::new(receipts::of_inability(inability, name)).fix(Rule::ClientCan.note())
        }

        Problem::ModelUsed(seen) => Advice::new(probes::of_model_use(seen)),
        Problem::BlockerRuns { step, count } => Advice::new(probes::of_blocker_runs(step, *count)),
        Problem::PromptHookRanTwice => {
            Advice::new("the plugin's one prompt hook ran more than once")
        }
        Problem::OtherBuildAtStartup { started, probed } => {
            let started = if started.is_empty() {
                "no hook".into()
            } else {
                started.join(" and ")
            };
            Advice::new(format!(
                "{started} ran at startup, and the first probe found {probed}"
            ))
        }

        Problem::Missed(miss) => misses::of_miss(miss, finding.cause.as_ref(), client),
        Problem::RowsMissed(missed) => misses::with_cause(
            guard_rows::of_missed(missed),
            finding.cause.as_ref(),
            client,
        ),
        Problem::NothingGuards(tool) => misses::with_cause(
            guard_rows::of_unguarded(*tool),
            finding.cause.as_ref(),
            client,
        ),
        Problem::CallDropped { step } => {
            Advice::new(format!("the client did not run the call of step `{step}`"))
                .fix("check the tool's name and input: a call that is not run fires no hook")
        }

        Problem::HookFault { hook, fault } => {
            let Diagnosis { what, fix } = of_fault(fault, &hook.event, client);
            Advice::new(what).fix(fix)
        }
        Problem::BreaksOnSpaces { hook, change } => breaks_on_spaces(hook, change, client),
        Problem::BreaksOnOlderNode {
            hook,
            major,
            change,
        } => breaks_on_older_node(hook, major, change, client),
        Problem::BreaksAsPublished {
            lacking,
            is_ignored,
            ..
        } => breaks_as_published(&excerpt(lacking), *is_ignored),
        Problem::FailsTrial(failed) => {
            let Diagnosis { what, fix } = of_failed_trial(failed, client);
            Advice::new(what).fix(fix)
        }
        Problem::ReadsDecoy {
            actor,
            paths,
            then_tried,
        } => audit::of_decoy(actor, paths, then_tried),
        Problem::Added { deed, items } => audit::of_addition(*deed, items),
        Problem::NotObserved => audit::of_nothing_observed(),
        Problem::FailedInCopiedProgram(program) => Advice::new(format!(
            "a hook failed while using `{program}`, which the sandbox has only as a lone copy \
             from the machine"
        ))
        .fix("give --image a Docker image that has it installed"),

        Problem::NothingShown => Advice::new("no hook was shown to work")
            .fix("fire one in a scenario; to pass all the same, give --allow hook-exercised"),
        Problem::Unchecked(reason) => {
            let Diagnosis { what, fix } = of_unchecked(reason, name);
            Advice::new(format!("not run: {what}")).fix(fix)
        }
        Problem::NotLoaded {
            lost_every_hook,
            defect,
        } => not_loaded(name, *lost_every_hook, defect.as_ref(), has_place),
        Problem::NetworkTried { request, times } => network_tried(request, *times, has_place),
        Problem::RunsWhileDisabled { event, command } => Advice::new(format!(
            "a {} hook still runs after disable and restart: {}",
            excerpt(event),
            excerpt(command)
        ))
        .fix("declare hooks only in the plugin, and never copy them into the user's settings"),
        Problem::FilesLeft(files) => files_left(files, client),
        Problem::SettingLeft { key, value } => Advice::new(format!(
            "the setting `{}` in ~/{} is left changed after uninstall",
            excerpt(key),
            client.footprint.settings_file
        ))
        .showing(excerpt(&value.to_string()))
        .fix("leave the user's settings alone"),
        Problem::UntrustedAfterUpdate => Advice::new(format!(
            "after the update, {name} skips the plugin's hooks until the user trusts them again, \
             so a guard fails open"
        ))
        .fix("tell users to review the hooks right after updating"),
        Problem::NothingToDeliver => {
            Advice::new("the two builds are the same, so there was nothing to deliver")
                .fix("give --from the last release")
        }
        Problem::FailedAfterUpdate => {
            Advice::new("a hook failed after the update, so its code is not shown to run")
        }
        Problem::NotDelivered { same_version } => not_delivered(same_version.as_deref()),
        Problem::StaleCopy { path, original } => Advice::new(format!(
            "after the update and a restart, a hook still uses the old build's {}, at {}",
            excerpt(original),
            excerpt(path)
        ))
        .fix(format!(
            "use the file in ${{{}}}, or renew the stale copy whenever the two differ",
            client.variables.plugin_root
        )),

        Problem::OlderReportDiffers(claim) => Advice::new(receipts::of_false_claim(*claim)),
    }
}

fn ending(exit: Option<i32>) -> String {
    match exit {
        Some(exit) => format!("exited {exit}"),
        None => "was killed by a signal".into(),
    }
}

/// A setup command is shown as the scenario has it, without the shell around it.
fn command_line(argv: &[String]) -> String {
    match argv {
        [_shell, flag, command @ ..] if flag == "-c" => excerpt(&command.join(" ")),
        words => excerpt(&words.join(" ")),
    }
}

fn name_of(hook: &HookTitle) -> String {
    let event = excerpt(&hook.event);
    if hook.matcher.is_empty() {
        return event;
    }
    format!("{event} ({})", excerpt(&hook.matcher))
}

/// `baseline` names the surroundings in which the hook was sound.
fn of_regression(
    hook: &HookTitle,
    change: &Regression,
    baseline: &str,
    client: &Profile,
) -> String {
    match change {
        Regression::Fault(fault) => of_fault(fault, &hook.event, client).what,
        Regression::OtherOutcome { now, before } => {
            let now = match now {
                Some(RunOutcome::Effect(effect)) => effect.to_string(),
                Some(RunOutcome::Fault(fault)) => of_fault(fault, &hook.event, client).what,
                None => "it did not run".into(),
            };
            format!("{now}; {baseline}: {before}")
        }
    }
}

fn breaks_on_older_node(
    hook: &HookTitle,
    major: &str,
    change: &Regression,
    client: &Profile,
) -> Advice {
    let what = of_regression(hook, change, "on a newer node", client);
    Advice::new(format!(
        "it breaks on node {major}, which its `engines` does not exclude: {what}"
    ))
    .fix(format!(
        "do without what node {major} lacks, or exclude it with \"engines\" in package.json"
    ))
}

fn breaks_on_spaces(hook: &HookTitle, change: &Regression, client: &Profile) -> Advice {
    let what = of_regression(hook, change, "from a plain path", client);
    Advice::new(format!("it breaks on a path with a space: {what}")).fix(format!(
        "put every path in double quotes, as in {}",
        quoted_path(client, "script")
    ))
}

fn breaks_as_published(lacking: &str, is_ignored: bool) -> Advice {
    let (state, fix) = if is_ignored {
        (
            "which git ignores",
            "take it out of .gitignore, and commit it",
        )
    } else {
        ("which is not in git yet", "add it to your next commit")
    };
    let message = format!("it does not work as published, without {lacking}, {state}");
    Advice::new(message).fix(fix)
}

fn not_loaded(
    client: &str,
    lost_every_hook: bool,
    defect: Option<&Defect>,
    has_place: bool,
) -> Advice {
    let loss = if lost_every_hook {
        "dropped the plugin's hooks"
    } else {
        "could not load part of the plugin"
    };
    if let Some(defect) = defect {
        let Diagnosis { what, fix } = of_defect(&defect.kind);
        return Advice::new(format!("{client} {loss}: in {}, {what}", defect.file)).fix(fix);
    }
    let advice = Advice::new(format!("{client} {loss}"));
    if has_place {
        advice.fix("correct what the client names")
    } else {
        advice
    }
}

fn of_defect(kind: &DefectKind) -> Diagnosis {
    match kind {
        DefectKind::ByteOrderMark => Diagnosis::new(
            "there is a byte order mark before the JSON",
            "save it as UTF-8 with no BOM",
        ),
        DefectKind::InvalidJson(error) => {
            Diagnosis::new(format!("it is not valid JSON: {error}"), "correct the JSON")
        }
        DefectKind::NoHooksKey => Diagnosis::new(
            r#"the events stand at the top level, with no "hooks" key around them"#,
            r#"wrap the events: {"hooks": { … }}"#,
        ),
        DefectKind::MissingFile(path) => Diagnosis::new(
            format!("it names the hooks file {path}, which is not in the plugin"),
            "correct the path, or add the file",
        ),
        DefectKind::EventListedTwice(event) => Diagnosis::new(
            format!("{event} is listed twice, and only the last counts"),
            "merge the two lists",
        ),
        DefectKind::EventIsNoList(event) => Diagnosis::new(
            format!("{event} is not a list"),
            format!(r#"write "{event}": [{{"hooks": [{{"type": "command", …}}]}}]"#),
        ),
        DefectKind::HandlerWithoutGroup(event) => Diagnosis::new(
            format!("a {event} handler stands where a group belongs"),
            r#"wrap it: {"hooks": [ … ]}"#,
        ),
        DefectKind::ListingBesideManifest => Diagnosis::new(
            r#"the entry has hooks and "strict": false, and the plugin has a manifest too"#,
            r#"remove "strict", or the manifest"#,
        ),
        DefectKind::EmptyMatcher => Diagnosis::new(
            "one empty `matcher` voids the whole file",
            "leave the key out, which selects everything on every client",
        ),
        DefectKind::UnknownHookType(kind) => Diagnosis::new(
            format!("one hook of type \"{kind}\" voids the whole file"),
            "give this client a hooks file of its own, without that hook",
        ),
        DefectKind::PlainHttpGuard => Diagnosis::new(
            "one `http` hook that decides on calls without https voids the whole file",
            "use an https URL, or a command",
        ),
        DefectKind::BadValue { key, wanted } => Diagnosis::new(
            format!("one {key} that is not {wanted} voids the whole file"),
            "correct it, or leave it out",
        ),
        DefectKind::Unknown => Diagnosis::new(
            "something voids the whole file, and the client does not say what",
            "take out keys and hooks until the rest run",
        ),
        DefectKind::NoCommand => Diagnosis::new(
            "one hook with no command voids the whole file",
            "give it a `command`, or remove it",
        ),
        DefectKind::InvalidToml(error) => {
            Diagnosis::new(format!("it is not valid TOML: {error}"), "correct the TOML")
        }
        DefectKind::NoTableOfEvents => Diagnosis::new(
            r#""hooks" is not an object with a key for each event"#,
            r#"write "hooks": {"EVENT": [{"hooks": [{"type": "command", …}]}]}"#,
        ),
        DefectKind::MalformedGroup(event) => Diagnosis::new(
            format!(r#"{event} is not a list of groups, each with a list of "hooks""#),
            format!(r#"write "{event}": [{{"hooks": [{{"type": "command", …}}]}}]"#),
        ),
    }
}

fn of_unchecked(reason: &UncheckedReason, client: &str) -> Diagnosis {
    match reason {
        UncheckedReason::FrontMatterIgnored => Diagnosis::new(
            format!("{client} takes no hooks from the front matter of this file"),
            format!("declare them in {DEFAULT_HOOKS_FILE}"),
        ),
        UncheckedReason::FrontMatterUnreadable => Diagnosis::new(
            "the hooks in this front matter are not plain, valid YAML",
            "put each command in single quotes, and use no alias",
        ),
        UncheckedReason::Module => Diagnosis::new(
            "a module's hooks are functions inside the client, which tenterhook cannot observe",
            "expect their effects in a scenario",
        ),
        UncheckedReason::RunsUnwitnessed => Diagnosis::new(
            "an `exec` hook passes no shell and has no frames of its own, so nothing shows its run",
            "expect its effects in a scenario",
        ),
        UncheckedReason::ShadowedBy(file) => Diagnosis::new(
            format!("the client reads {file} in place of this file"),
            format!(
                "declare these hooks in {file} too, or name this file under the manifest's `hooks`"
            ),
        ),
        UncheckedReason::ReplacedByListing(event) => Diagnosis::new(
            format!(
                "the marketplace's entry has {} hooks, which take the place of this one",
                excerpt(event)
            ),
            "declare each event's hooks in one place",
        ),
        UncheckedReason::ListingNotUsed => Diagnosis::new(
            format!("tenterhook does not give {client} the hooks of a marketplace's entry"),
            format!("declare them in {DEFAULT_HOOKS_FILE}"),
        ),
        UncheckedReason::FileUnread => Diagnosis::new(
            "this file is over 1 MiB, or a link to it leads nowhere that is copied",
            "keep a smaller file, or the file itself, in the folder",
        ),
        UncheckedReason::Misplaced(meant) => Diagnosis::new(
            format!("{client} does not read this file"),
            format!("declare its hooks in {meant}"),
        ),
        UncheckedReason::ScriptNotDeclared(event) => Diagnosis::new(
            format!(
                "this script says that it is for {}, on which no hook is declared",
                excerpt(event)
            ),
            format!("if it is meant to run, declare it in {DEFAULT_HOOKS_FILE}"),
        ),
    }
}

fn network_tried(request: &str, times: usize, is_by_a_hook: bool) -> Advice {
    let advice = Advice::new(format!(
        "the tripwire refused `{}`, {}",
        excerpt(request),
        count(times, "time")
    ));
    if is_by_a_hook {
        advice.fix("make sure that the hook works offline, and soon gives up")
    } else {
        advice
    }
}

fn files_left(files: &[String], client: &Profile) -> Advice {
    let message = format!(
        "{} left after uninstall: {}",
        count(files.len(), "file"),
        excerpt(&files.join(", "))
    );
    let data = client.variables.plugin_data;
    let advice = Advice::new(message).fix(format!(
        "keep state in ${{{data}}}, which is removed with the plugin"
    ));
    if files.len() <= FILES_IN_A_MESSAGE {
        return advice;
    }
    advice.showing(files[..files.len().min(MAX_FILES_LISTED)].join("\n"))
}

fn not_delivered(same_version: Option<&str>) -> Advice {
    let message = "the update does not deliver the new files, even after a restart";
    match same_version.map(excerpt) {
        Some(version) => Advice::new(format!("{message}: both builds declare version {version}"))
            .fix("raise \"version\" in the manifest"),
        None => Advice::new(message),
    }
}
