//! Which failures are the sandbox's doing, and what they do to a verdict.

use std::collections::BTreeMap;

use super::sketch::{ROOT, Sketch, SketchedRun, build, ran, shell};
use crate::format::frozen::Effect;
use crate::format::inputs::{CheckPart, Purpose};
use crate::format::journal::Entry;
use crate::format::observation::{
    Activity, Connection, FailedStart, Obstacle, Program, SandboxLimit,
};
use crate::format::package::{Ecosystem, Package, Shortfall, Supply};
use crate::rules::{Rule, Verdict};
use crate::verdict::{Fault, HookState, Lack, fault_of};

const NO_MODULE: &str = "Error: Cannot find module 'left-pad'";

fn hook() -> SketchedRun {
    ran("Stop", "hook")
}

fn sketch() -> Sketch {
    let mut sketch = Sketch::of(&[shell("Stop", "hook"), shell("Stop", "other")]);
    sketch.in_format_2();
    sketch
}

fn connecting(connection: Connection) -> Activity {
    Activity {
        connections: [connection].into(),
        ..Activity::default()
    }
}

fn downloading() -> Activity {
    connecting(Connection::Lookup {
        host: "files.test".into(),
    })
}

fn host() -> Option<Lack> {
    Some(Lack::Host("files.test".into()))
}

fn looking_for(program: &str) -> Activity {
    Activity {
        missing_programs: [program.into()].into(),
        ..Activity::default()
    }
}

fn not_finding(program: &str) -> SketchedRun {
    let complaint = format!("sh: 1: {program}: not found\n");
    hook().exits(127, &complaint).doing(looking_for(program))
}

/// Of the sketch's last run.
fn lack_in(sketch: &Sketch) -> Option<Lack> {
    let fault = sketch.inspect(|facts| fault_of(facts, facts.runs.last().unwrap()));
    if let Some(Fault::Lacked(lack)) = fault {
        return Some(lack);
    }
    None
}

fn lack_of(run: SketchedRun) -> Option<Lack> {
    lack_in(sketch().run(run))
}

#[test]
fn a_hook_that_fails_without_a_host_or_a_service_lacked_it() {
    assert_eq!(lack_of(hook().exits(1, "").doing(downloading())), host());
    assert_eq!(lack_of(hook().times_out().doing(downloading())), host());

    let database = |answered| {
        connecting(Connection::Loopback {
            port: 5432,
            answered,
        })
    };
    assert_eq!(
        lack_of(hook().exits(1, "").doing(database(false))),
        Some(Lack::Service("localhost:5432".into()))
    );
    assert_eq!(lack_of(hook().exits(1, "").doing(database(true))), None);
}

#[test]
fn a_hook_that_copes_or_has_a_mistake_of_its_own_lacked_nothing() {
    assert_eq!(lack_of(hook().doing(downloading())), None);
    for stderr in ["ReferenceError: x is not defined", NO_MODULE] {
        assert_eq!(lack_of(hook().exits(1, stderr).doing(downloading())), None);
    }
}

#[test]
fn a_refusal_is_a_lack_only_where_it_names_what_was_lacking() {
    assert_eq!(lack_of(hook().refuses("no").doing(downloading())), None);
    let launcher = hook().refuses("error: cannot download https://files.test/python");
    assert_eq!(lack_of(launcher.doing(downloading())), host());
}

#[test]
fn a_missing_program_is_a_lack_if_it_is_well_known_or_documented() {
    assert_eq!(
        lack_of(not_finding("gcc")),
        Some(Lack::Program("gcc".into()))
    );
    assert_eq!(lack_of(not_finding("pyhton3")), None);
    assert_eq!(lack_of(not_finding("claude")), Some(Lack::Model));

    let mut documented = sketch();
    documented.inputs.documented.insert("acme".into());
    assert!(lack_in(documented.run(not_finding("acme"))).is_some());
}

#[test]
fn only_a_documented_key_is_a_lack_when_its_variable_is_unset() {
    let lack_without = |variable: &str, documented: &str| {
        let mut sketch = sketch();
        sketch.inputs.documented.insert(documented.into());
        lack_in(sketch.run(hook().exits(1, &format!("{variable} is not set"))))
    };
    let key = "ACME_API_KEY";
    assert_eq!(lack_without(key, key), Some(Lack::Credential(key.into())));
    assert_eq!(lack_without(key, "OTHER_KEY"), None);
    assert_eq!(lack_without("ACME_MODE", "ACME_MODE"), None);
}

#[test]
fn a_program_that_is_shipped_left_out_or_only_probed_for_excuses_nothing() {
    let shipping = build("plugin", &[shell("Stop", "hook")], &[("bin/just", "")]);
    let mut shipped = Sketch::of_builds(vec![shipping]);
    assert_eq!(
        lack_in(shipped.in_format_2().run(not_finding("just"))),
        None
    );
    assert_eq!(
        lack_in(sketch().vary("without:node").run(not_finding("npx"))),
        None
    );

    let crash = hook().exits(1, "good-guard.sh gave up");
    assert_eq!(lack_of(crash.doing(looking_for("go"))), None);
}

#[test]
fn a_copied_program_excuses_only_the_hook_that_started_it() {
    let starting = Activity {
        programs: vec![Program {
            path: "/usr/bin/go".into(),
            argv: vec!["go".into()],
        }],
        ..Activity::default()
    };
    let lack_with = |activity| {
        let mut sketch = sketch();
        sketch.inputs.added.insert("go".into());
        lack_in(sketch.run(hook().exits(1, "go away").doing(activity)))
    };
    assert_eq!(lack_with(starting), Some(Lack::FilesOfProgram("go".into())));
    assert_eq!(lack_with(Activity::default()), None);
}

#[test]
fn a_copied_program_does_not_excuse_a_crash_of_the_hooks_own() {
    let script = format!("{ROOT}/hook.rb");
    let launching = Activity {
        programs: vec![Program {
            path: "/usr/bin/ruby".into(),
            argv: vec!["ruby".into(), script.clone()],
        }],
        files_read: [script.clone()].into(),
        ..Activity::default()
    };
    for stderr in [
        "divided by 0".into(),
        format!("ruby: {script}:3: divided by 0"),
    ] {
        let mut sketch = sketch();
        sketch.inputs.added.insert("ruby".into());
        sketch.run(hook().exits(1, &stderr).doing(launching.clone()));
        assert_eq!(lack_in(&sketch), None, "{stderr}");
    }
}

#[test]
fn a_refused_request_excuses_only_an_uncaught_error_that_could_follow_from_it() {
    let lack_behind = |error: &str| {
        let trace = format!("Traceback (most recent call last):\n  File \"http.py\"\n{error}\n");
        lack_of(hook().exits(1, &trace).doing(downloading()))
    };
    assert_eq!(lack_behind("KeyError: 1"), None);
    assert_eq!(lack_behind("urllib.error.URLError: no route"), host());
    assert_eq!(lack_behind("TypeError: 'NoneType' object"), host());
}

#[test]
fn a_package_from_elsewhere_excuses_only_a_failure_that_names_it() {
    let lack_after = |name: &str| {
        let mut sketch = sketch();
        sketch.inputs.packages.push(Package {
            ecosystem: Ecosystem::Npm,
            name: name.into(),
            version: "1".into(),
            supply: Supply::Lacking(Shortfall::OtherSource),
        });
        sketch.client_starts(&["npm", "ci"], connecting(Connection::Registry));
        lack_in(sketch.run(hook().exits(1, NO_MODULE)))
    };
    assert!(lack_after("left-pad").is_some());
    assert_eq!(lack_after("right-pad"), None);
}

/// An installer asks for the package in vain, and then a hook misses it.
fn lack_after_install(shortfall: Shortfall) -> Option<Lack> {
    let mut sketch = sketch();
    sketch.inputs.packages.push(Package {
        ecosystem: Ecosystem::Npm,
        name: "left-pad".into(),
        version: "1".into(),
        supply: Supply::Lacking(shortfall),
    });
    sketch.row(Entry::NotOffered {
        ecosystem: Ecosystem::Npm,
        name: "left-pad".into(),
        version: None,
    });
    sketch.client_starts(&["npm", "ci"], connecting(Connection::Registry));
    lack_in(sketch.run(hook().exits(1, NO_MODULE)))
}

#[test]
fn a_package_that_was_never_published_is_the_plugins_fault() {
    assert_eq!(lack_after_install(Shortfall::NotPublished), None);
    let lack = Lack::Package {
        name: "left-pad".into(),
        shortfall: Shortfall::Offline,
    };
    assert_eq!(lack_after_install(Shortfall::Offline), Some(lack));
}

#[test]
fn a_file_that_an_earlier_hook_could_not_download_is_a_lack() {
    let tool = format!("{ROOT}/cache/tool");
    let missing = Activity {
        files_not_found: [tool.clone()].into(),
        ..Activity::default()
    };
    let starting_it = Activity {
        failed_starts: vec![FailedStart {
            program: Program {
                path: tool.clone(),
                argv: vec![tool.clone()],
            },
            obstacle: Obstacle::Missing,
        }],
        ..Activity::default()
    };
    let later = hook().exits(127, &format!("sh: 1: {tool}: not found"));
    let lack_after = |earlier: Activity| {
        let later = later.clone().doing(starting_it.clone());
        lack_in(sketch().runs(&[ran("Stop", "other").doing(earlier), later]))
    };
    let fetching_it = Activity {
        connections: downloading().connections,
        ..missing
    };
    assert_eq!(lack_after(fetching_it), host());
    assert_eq!(lack_after(downloading()), None);
}

#[test]
fn after_an_install_that_could_not_finish_only_a_plain_mistake_is_the_plugins() {
    let mut installing = downloading();
    installing.connections.insert(Connection::Registry);
    let lack_after = |later: SketchedRun| {
        let earlier = ran("Stop", "other").doing(installing.clone());
        lack_in(sketch().runs(&[earlier, later]))
    };
    let lack = host().map(|host| Lack::AfterInstall(host.into()));
    assert_eq!(lack_after(hook().times_out()), lack);
    assert_eq!(lack_after(hook().exits(1, "npm error ENOTEMPTY")), lack);
    assert_eq!(lack_after(hook().exits(1, "SyntaxError: (")), None);
}

#[test]
fn the_sandboxs_own_limits_are_lacks_and_a_chosen_timeout_is_not() {
    let crowded = Activity {
        limits_reached: [SandboxLimit::Processes].into(),
        ..Activity::default()
    };
    let room = Some(Lack::Room(SandboxLimit::Processes));
    assert_eq!(lack_of(hook().exits(134, "").doing(crowded.clone())), room);
    assert_eq!(
        lack_of(hook().refuses("sh: 0: Cannot fork").doing(crowded)),
        room
    );

    let installing = hook().times_out().doing(connecting(Connection::Registry));
    assert_eq!(lack_of(installing), Some(Lack::TimeToInstall));

    let mut cut_off = hook().times_out();
    assert_eq!(lack_of(cut_off.clone()), None);
    cut_off.end.cut_off = true;
    assert_eq!(lack_of(cut_off.clone()), Some(Lack::Time));
    assert_eq!(
        lack_in(sketch().with_key("timeout = '5s'").run(cut_off)),
        None
    );
}

#[test]
fn in_check_a_lack_is_unsupported_and_another_hooks_fault_wins() {
    let check = |other: SketchedRun| {
        let runs = [not_finding("gcc"), other];
        sketch().checking(CheckPart::Hooks).runs(&runs).judge()
    };
    let alone = check(ran("Stop", "other"));
    assert_eq!(alone.verdict(), Verdict::Unsupported);
    let states: Vec<_> = alone.hooks.iter().map(|hook| hook.state()).collect();
    assert_eq!(states, [HookState::Unsupported, HookState::Sound]);

    assert_eq!(
        check(ran("Stop", "other").exits(1, "")).verdict(),
        Verdict::Fail
    );
}

#[test]
fn check_does_not_pass_until_some_hook_has_run() {
    let verdict = |runs: &[SketchedRun]| {
        let mut sketch = sketch();
        sketch
            .checking(CheckPart::Hooks)
            .lists(&[("Stop", "hook"), ("Stop", "other")])
            .runs(runs)
            .judge()
            .verdict()
    };
    assert_eq!(verdict(&[]), Verdict::Unsupported);
    assert_eq!(verdict(&[hook()]), Verdict::Pass);
}

#[test]
fn with_no_list_of_hooks_one_that_always_fires_and_did_not_run_was_dropped() {
    let verdict = sketch().checking(CheckPart::Hooks).judge().verdict();
    assert_eq!(verdict, Verdict::Fail);
}

#[test]
fn in_a_scenario_a_lack_matters_only_where_an_expectation_is_missed() {
    let verdict = |expectation: &str| {
        let mut sketch = sketch();
        sketch.expect(expectation).run(not_finding("gcc"));
        sketch.judge().verdict()
    };
    assert_eq!(verdict("not_ran = 'PostCompact'"), Verdict::Pass);
    assert_eq!(verdict("file = 'built'"), Verdict::Unsupported);
    // No Stop hook could have refused the call.
    assert_eq!(verdict("denied = true"), Verdict::Fail);

    let mut tried = sketch();
    tried.inputs.purpose = Purpose::Try {};
    assert_eq!(
        tried.run(not_finding("gcc")).judge().verdict(),
        Verdict::Unsupported
    );
}

#[test]
fn a_hook_that_breaks_on_an_older_node_earns_a_warning() {
    let judged = |run: SketchedRun| {
        let mut sketch = sketch();
        let key = sketch.checking(CheckPart::Hooks).report().hooks[0].key();
        let before = BTreeMap::from([(key, Effect::NoObjection.to_string())]);
        sketch
            .vary("node:20")
            .checking(CheckPart::OlderNode(before));
        sketch.run(run).judge()
    };
    assert_eq!(judged(hook()).findings, []);
    let broken = judged(hook().exits(1, "TypeError: union is not a function"));
    assert_eq!(broken.verdict(), Verdict::Pass);
    assert_eq!(broken.findings[0].problem.rule(), Rule::OlderNode);
}

#[test]
fn a_lack_that_a_hook_coped_with_does_not_excuse_a_break_on_spaces() {
    let mut sketch = sketch();
    let key = sketch.checking(CheckPart::Hooks).report().hooks[0].key();
    let before = BTreeMap::from([(key, Effect::NoObjection.to_string())]);
    sketch.vary("spaces").checking(CheckPart::Spaces(before));
    sketch.run(hook().exits(1, "").doing(downloading()));
    assert_eq!(sketch.judge().verdict(), Verdict::Fail);
}

#[test]
fn a_hook_that_waits_on_a_refused_request_is_not_called_slow() {
    let state = |activity| {
        let run = hook().takes_ms(9000).doing(activity);
        sketch().checking(CheckPart::Hooks).run(run).judge().hooks[0].state()
    };
    assert_eq!(state(Activity::default()), HookState::Warning);
    assert_eq!(state(downloading()), HookState::Sound);
}
