//! Each place that can declare a hook, and each wrong shape of a declaration.

use proptest::prelude::*;
use serde_json::json;

use super::sketch::{Sketch, ran, shell};
use crate::clients;
use crate::format::build::{Build, Listing, SubjectKind};
use crate::format::inputs::CheckPart;
use crate::hook::Component;
use crate::hook::declarations::{Declarations, DefectKind, UncheckedReason};
use crate::rules::Rule;
use crate::testing::seeded;
use crate::verdict::{HookState, Problem};

const HOOKS_FILE: &str = "hooks/hooks.json";
const MANIFEST: &str = ".claude-plugin/plugin.json";
const SOUND_HOOKS: &str = r#"{"Stop":[{"hooks":[{"type":"command","command":"own"}]}]}"#;

/// As saved on Windows, with a description that is not valid YAML.
const FRONT_MATTER: &str = "\u{feff}---\r\nname: named\r\ndescription: Use: always\r\n\
    hooks:\r\n  Stop:\r\n  - hooks:\r\n\r\n    - timeout: 5\r\n      command: 'é \"x\"'\r\n\
    model: small\r\n---\r\nhooks: prose\r\n";

fn build_with(texts: &[(&str, &str)]) -> Build {
    let texts = texts.iter().map(|&(path, text)| (path.into(), text.into()));
    Build {
        texts: texts.collect(),
        ..Build::default()
    }
}

fn declared(client: &str, kind: SubjectKind, build: &Build) -> Declarations {
    let dialect = clients::named(client).unwrap().profile().dialect;
    dialect.declarations(build, kind)
}

fn in_plugin(texts: &[(&str, &str)]) -> Declarations {
    declared("claude-code", SubjectKind::Plugin, &build_with(texts))
}

fn in_project(client: &str, path: &str, text: &str) -> Declarations {
    declared(client, SubjectKind::Project, &build_with(&[(path, text)]))
}

fn reasons(declared: &Declarations) -> Vec<UncheckedReason> {
    let places = declared.unchecked.iter();
    places.map(|place| place.reason.clone()).collect()
}

#[test]
fn a_skills_hooks_are_read_with_their_lines_wherever_the_manifest_puts_it() {
    let manifest = r#"{"skills": ["./more/", "./single"]}"#;
    for (path, name) in [
        ("skills/a/SKILL.md", "a"),
        ("more/b/SKILL.md", "b"),
        ("single/SKILL.md", "single"),
        ("SKILL.md", "named"),
    ] {
        let hook = &in_plugin(&[(MANIFEST, manifest), (path, FRONT_MATTER)]).hooks[0];
        assert_eq!((hook.line, hook.command.as_str()), (9, "é \"x\""));
        assert_eq!(hook.timeout_seconds(), Some(5.0));
        assert_eq!(hook.component, Some(Component::Skill(name.into())));
    }
}

#[test]
fn a_projects_agent_stops_as_a_subagent() {
    let hook = &in_project("claude-code", ".claude/agents/file.md", FRONT_MATTER).hooks[0];
    assert_eq!(hook.event, "SubagentStop");
    assert_eq!(hook.component, Some(Component::Agent("named".into())));
}

#[test]
fn what_cannot_be_run_is_listed_with_its_reason() {
    use UncheckedReason::{FrontMatterIgnored, FrontMatterUnreadable, Module};
    for (path, text, reason) in [
        ("agents/a.md", FRONT_MATTER, FrontMatterIgnored),
        ("commands/a.md", FRONT_MATTER, FrontMatterIgnored),
        (
            "skills/a/SKILL.md",
            "---\nhooks: \"a\"/b\n---",
            FrontMatterUnreadable,
        ),
        (HOOKS_FILE, r#"{"modules": ["./a.ts"]}"#, Module),
    ] {
        let found = in_plugin(&[(path, text)]);
        assert_eq!(reasons(&found), [reason]);
        assert!(found.hooks.is_empty() && found.defects.is_empty());
    }
}

#[test]
fn codex_takes_hooks_from_its_settings_too() {
    let text = "\u{feff}[hooks.state.a]\r\nenabled = true\r\n[[hooks.Stop]]\r\n[[hooks.PreToolUse]]\r\n\
        hooks = [{ command = 'a' }]\r\n[[hooks.Stop.hooks]]\r\ncommand = 'b'\r\n";
    let found = in_project("codex", ".codex/config.toml", text);
    let hooks = found.hooks.iter().map(|hook| (hook.line, hook.program()));
    assert_eq!(Vec::from_iter(hooks), [(5, "a"), (7, "b")]);
    assert_eq!(found.defects, []);

    let broken = in_project("codex", ".codex/config.toml", "\n[[hooks.Stop");
    assert!(matches!(broken.defects[0].kind, DefectKind::InvalidToml(_)));
    assert_eq!(broken.defects[0].line, 2);
}

#[test]
fn an_entrys_hooks_replace_the_plugins_on_the_same_event() {
    let mut build = build_with(&[(HOOKS_FILE, &format!(r#"{{"hooks":{SOUND_HOOKS}}}"#))]);
    let replaced = vec![UncheckedReason::ReplacedByListing("Stop".into())];
    for (command, lost) in [("listed", replaced), ("own", Vec::new())] {
        let hooks = SOUND_HOOKS.replace("own", command);
        build.listing = Some(Listing {
            path: "../shop.json".into(),
            text: format!("{{\"plugins\":[{{}},\n{{\"hooks\":{hooks}}}]}}"),
            entry: 1,
        });
        let found = declared("claude-code", SubjectKind::Plugin, &build);
        let keys = Vec::from_iter(found.hooks.iter().map(|hook| hook.key()));
        assert_eq!(keys, [format!("../shop.json:2:Stop:{command}")]);
        assert_eq!(reasons(&found), lost);
    }
}

#[test]
fn each_wrong_shape_is_a_defect_in_every_kind_of_file() {
    let handler = json!({ "type": "command", "command": "x" });
    for hooks in [
        json!([{ "event": "Stop", "command": ["x"] }]),
        json!([{ "event": "Stop", "hooks": [handler] }]),
        handler.clone(),
        json!(true),
        json!({ "Stop": "x" }),
        json!({ "Stop": ["x"] }),
        json!({ "Stop": [[handler]] }),
        json!({ "Stop": { "run": "x" } }),
        json!({ "Stop": [{ "hooks": handler }] }),
        json!({ "Stop": [{ "type": "prompt", "prompt": "x" }] }),
        json!({ "Stop": [{ "matcher": "", "hook": [handler] }] }),
    ] {
        let text = json!({ "hooks": hooks }).to_string();
        for found in [
            in_plugin(&[(HOOKS_FILE, &text)]),
            in_plugin(&[(MANIFEST, &text)]),
            in_plugin(&[("skills/a/SKILL.md", &format!("---\nhooks: {hooks}\n---"))]),
            in_project("claude-code", ".claude/settings.json", &text),
        ] {
            assert!(found.defects.iter().any(|it| it.hides_hooks()), "{text}");
        }
    }
    for whole_file in [json!([handler]), json!({ "hook": { "Stop": [handler] } })] {
        let found = in_plugin(&[(HOOKS_FILE, &whole_file.to_string())]);
        assert_eq!(found.defects[0].kind, DefectKind::NoTableOfEvents);
    }
}

#[test]
fn what_is_merely_empty_or_a_comment_is_no_defect() {
    for text in [
        "{}",
        r#"{"description": "None yet", "hooks": {}}"#,
        r#"{"hooks": {"Stop": [], "_comment": "x"}}"#,
        r#"{"hooks": {"Stop": [{"matcher": "", "hooks": []}]}}"#,
    ] {
        assert!(in_plugin(&[(HOOKS_FILE, text)]).is_empty(), "{text}");
    }
    assert!(in_plugin(&[("agents/a.md", "---\nhooks: {}\n---")]).is_empty());
}

/// `check` on a plugin whose one sound hook works, with this file too.
fn checked_with(path: &str, text: &str, is_format_2: bool) -> Sketch {
    let mut sketch = Sketch::of(&[shell("Stop", "hook")]);
    if is_format_2 {
        sketch.in_format_2();
    }
    sketch.inputs.builds[0]
        .texts
        .insert(path.into(), text.into());
    sketch.checking(CheckPart::Hooks).lists(&[("Stop", "hook")]);
    sketch.run(ran("Stop", "hook"));
    sketch
}

#[test]
fn a_wrong_shape_fails_beside_a_sound_hook_but_not_in_format_1() {
    let manifest = r#"{"name": "demo", "hooks": {"Setup": "x"}}"#;
    let finding = checked_with(MANIFEST, manifest, true)
        .judge()
        .only_finding();
    assert_eq!(finding.problem.rule(), Rule::PluginLoaded);
    checked_with(MANIFEST, manifest, false)
        .judge()
        .assert_clean();
}

#[test]
fn hooks_that_the_client_ignores_are_a_finding_of_check() {
    let judgement = checked_with("agents/a.md", FRONT_MATTER, true).judge();
    assert_eq!(
        judgement.only_problems(),
        [Problem::Unchecked(UncheckedReason::FrontMatterIgnored)]
    );
}

#[test]
fn a_skills_hook_is_not_blamed_for_missing_from_the_clients_list() {
    let report = checked_with("skills/a/SKILL.md", FRONT_MATTER, true).report();
    let states = Vec::from_iter(report.hooks.iter().map(|hook| hook.state));
    assert_eq!(states, [HookState::Sound, HookState::NotExercised]);
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn any_command_survives_yaml_and_toml(command in "[ -~é\n]{1,20}") {
        let quoted = json!(command);
        let yaml = format!("---\nhooks:\n Stop:\n - hooks:\n   - command: {quoted}\n---");
        let toml = format!("[[hooks.Stop]]\nhooks = [{{ command = {quoted} }}]");
        for found in [
            in_plugin(&[("skills/a/SKILL.md", &yaml)]),
            in_project("codex", ".codex/config.toml", &toml),
        ] {
            prop_assert_eq!(&found.hooks[0].command, &command);
        }
    }

    #[test]
    fn any_front_matter_leaves_lines_inside_the_file(yaml in "[\\[\\]{}:,&*'\"#|a \n-]{0,30}") {
        let text = format!("---\nhooks:\n Stop: {yaml}\n---");
        let found = in_plugin(&[("skills/a/SKILL.md", &text)]);
        let lines = 1..=text.lines().count();
        prop_assert!(found.defects.iter().all(|defect| lines.contains(&defect.line)));
    }
}
