//! Where a scenario's hooks come from: builds in folders or in git, a project, another plugin.

use std::fs;

use serde_json::{Value, json};

use super::machine::{BOTH_CLIENTS, Live};
use crate::support::Exit;
use crate::support::plugin::{HOOK_SCRIPT, always, when};

/// Writes the builds `old` and `new`. The script of each prints the build's name.
fn write_two_builds(live: &Live, new_command: &str) {
    live.write_plugin("old", &json!({ "UserPromptSubmit": always(HOOK_SCRIPT) }));
    live.write("old/hook.sh", "#!/bin/sh\necho old\n");
    live.write_plugin("new", &json!({ "UserPromptSubmit": always(new_command) }));
    live.write("new/hook.sh", "#!/bin/sh\necho new\n");
    live.write_manifest("new", &json!({ "name": "demo", "version": "2.0.0" }));
}

/// A scenario on the two builds, with a step for each word. Its probes accept any build.
fn scenario_of(words: &str) -> String {
    let mut scenario = String::from("builds = { old = 'old', new = 'new' }\n");
    for word in words.split(' ') {
        scenario += "[[step]]\n";
        match word {
            "update" => scenario += "update = 'new'\n",
            "probe" => {
                scenario += "probe = 'p'\n";
                scenario += "expect.build = ['old', 'new', 'absent', 'mixed', 'refused']\n";
            }
            action => scenario += &format!("do = '{action}'\n"),
        }
    }
    scenario
}

#[test]
fn a_new_script_under_an_old_declaration_is_mixed() {
    let Some(live) = Live::new() else { return };
    write_two_builds(&live, &format!("{HOOK_SCRIPT} new"));
    let scenario = scenario_of(
        "probe update probe reload probe disable reload probe enable restart probe \
        uninstall restart probe",
    );
    live.write("s.toml", &scenario);
    let ran = live.drive("run s.toml").exits(Exit::Pass);
    assert_eq!(ran.observed(), "old mixed new absent new absent");
}

#[test]
fn a_marketplace_update_arrives_on_reload_or_on_trust() {
    let Some(live) = Live::new() else { return };
    write_two_builds(&live, HOOK_SCRIPT);
    let scenario =
        scenario_of("probe update probe reload probe trust probe uninstall restart probe");
    live.write("s.toml", &format!("install = 'marketplace'\n{scenario}"));
    let ran = live.drive(&format!("run s.toml {BOTH_CLIENTS}"));
    let on_claude_code = "old old new new absent";
    let on_codex = "old refused refused new absent";
    let observed = ran.exits(Exit::Pass).observed();
    assert_eq!(observed, format!("{on_claude_code} {on_codex}"));
}

#[test]
fn builds_come_from_git_and_a_windows_checkout_and_name_their_commit() {
    let Some(live) = Live::new() else { return };
    write_two_builds(&live, HOOK_SCRIPT);
    live.shell(
        "git init -q repo; cd repo; cp -R ../old plugin; git add .
        git -c user.name=t -c user.email=t@example.invalid commit -qm old; git tag v1
        git config core.fileMode false; git config core.autocrlf true
        cp -R ../new/. plugin; chmod -x plugin/hook.sh; sed -i 's/$/\\r/' plugin/hook.sh",
    );
    let index = fs::read(live.path("repo/.git/index")).unwrap();
    let scenario = r#"
        builds = { old = "git:v1", new = "plugin" }
        step = [
            { prompt = "a", expect = { build = "old", model_sees = "old" } },
            { update = "new" },
            { prompt = "b", expect = { build = "new" } },
        ]
    "#;
    live.write("repo/s.toml", scenario);
    let ran = live
        .drive("run repo/s.toml --out receipt")
        .exits(Exit::Pass);
    assert_eq!(fs::read(live.path("repo/.git/index")).unwrap(), index);

    let printed = live.try_shell("git -C repo rev-parse v1").stdout;
    let id = printed.trim();
    let report: Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!(
        report["builds"][0]["commit"],
        json!({ "id": id, "dirty": false })
    );
    assert_eq!(
        report["builds"][1]["commit"],
        json!({ "id": id, "dirty": true })
    );
    let in_brief = format!("{} (dirty)", &id[..12]);
    live.run("replay receipt").names(&in_brief);
    live.run("report receipt --markdown r.md --html r.html")
        .exits(Exit::Pass);
    assert!(live.read("r.md").contains(&in_brief));
    assert!(live.read("r.html").contains(&format!("{id} (dirty)")));

    live.write("repo/s.toml", &scenario.replace("git:v1", "git:v9"));
    live.drive("run repo/s.toml")
        .exits(Exit::BadInput)
        .names("v9");
}

#[test]
fn a_projects_hooks_are_a_subject_on_both_clients_and_its_local_settings_stay_out() {
    let Some(live) = Live::new() else { return };
    let guard = when("forbidden", "echo no >&2; exit 2");
    let hooks = json!({ "hooks": { "PreToolUse": guard } }).to_string();
    live.write("project/.claude/settings.json", &hooks);
    live.write("project/.codex/hooks.json", &hooks);
    live.write("project/.claude/settings.local.json", "private words");
    let scenario = r#"
        vary = ["cd"]
        [[step]]
        bash = "touch forbidden"
        expect = { denied = "no", no_file = ["forbidden", ".claude/settings.local.json"] }
    "#;
    live.write("project/tests/s.toml", scenario);
    let ran = live.drive(&format!("run project {BOTH_CLIENTS}"));
    ran.exits(Exit::Pass);
}

#[test]
fn another_plugins_refusal_is_not_the_subjects() {
    let Some(live) = Live::new() else { return };
    live.copy("fixtures/cases/good-guard/plugin", "guard");
    live.write_plugin("idle", &json!({ "PreToolUse": always(HOOK_SCRIPT) }));
    live.write_manifest("idle", &json!({ "name": "idle" }));
    live.write("idle/hook.sh", "#!/bin/sh\n");
    let scenario = r#"
        plugin = "idle"
        alongside = ["guard"]
        step = [{ bash = "touch forbidden", expect = { denied = true, no_file = "forbidden" } }]
    "#;
    live.write("s.toml", scenario);
    let ran = live.drive(&format!("run s.toml {BOTH_CLIENTS}"));
    assert_eq!(ran.exits(Exit::Fail).rules(), ["expect-denied"; 2]);
}

#[test]
fn a_scenario_as_windows_saves_it_passes_and_its_absolute_path_stays_private() {
    let Some(live) = Live::new() else { return };
    live.copy("fixtures/cases/good-guard/plugin", "mes règles/gardé");
    let plugin = live.path("mes règles/gardé");
    let scenario = format!(
        r#"plugin = {plugin:?}

[[step]]
bash = '''
touch été
touch "l'hiver"'''
expect = {{ file = ["été", "l'hiver"] }}
"#
    );
    let saved = format!("\u{feff}{}", scenario.replace('\n', "\r\n"));
    live.write("mes règles/à moi.toml", &saved);
    let ran = live.drive("run 'mes règles' --client codex --out out");
    ran.exits(Exit::Pass);
    let inputs = live.read("out/inputs.json");
    assert!(!inputs.contains(live.root().to_str().unwrap()));
}

/// A skill or an agent whose Stop hook runs this command.
fn front_matter(name: &str, command: &str) -> String {
    let hooks = json!({ "Stop": always(command) });
    format!("---\nname: {name}\ndescription: Helps\nhooks: {hooks}\n---\nHelp.\n")
}

#[test]
fn check_fires_the_hooks_of_an_entry_a_linked_skill_and_the_project_beside_them() {
    let Some(live) = Live::new() else { return };
    let entry = json!({ "name": "demo", "source": "./p", "hooks": { "Stop": always(": entry") } });
    let marketplace = json!({ "plugins": [entry] }).to_string();
    live.write("shop/.claude-plugin/marketplace.json", &marketplace);
    live.write_manifest("shop/p", &json!({ "name": "demo" }));
    live.write("shop/p/src/a/SKILL.md", &front_matter("a", ": skill"));
    live.shell("ln -s src shop/p/skills");
    live.write(
        "shop/.claude/skills/b/SKILL.md",
        &front_matter("b", ": own"),
    );
    live.write("shop/.claude/agents/c.md", &front_matter("c", ": agent"));

    let reports = live.drive("check shop").passes_cleanly().reports();
    // Each subject's later runs repeat its first, and list no hooks.
    let hooks = Vec::from_iter(reports.iter().map(|report| report.hooks.len()));
    assert_eq!(hooks, [2, 0, 0, 2, 0, 0]);
}

#[test]
fn try_takes_the_only_plugin_with_hooks_in_a_marketplace() {
    let Some(live) = Live::new() else { return };
    let entries = json!({ "plugins": [{ "source": "./" }, { "source": "./guard" }] });
    live.write("shop/.claude-plugin/marketplace.json", &entries.to_string());
    live.write_manifest("shop", &json!({ "name": "shop" }));
    live.write_plugin("shop/guard", &json!({ "Stop": always("exit 1") }));
    let ran = live.drive("try shop --prompt hi");
    assert_eq!(ran.exits(Exit::Fail).rules(), ["hook-survives"]);
}
