//! Tests of reading and writing scenarios.

use std::collections::BTreeMap;

use proptest::collection::{btree_map, vec};
use proptest::option;
use proptest::prelude::*;
use serde_json::json;

use super::file::{self, Builds, File, Happening, HttpReply, Judge, List, NamedBuild};
use super::{
    Act, Comments, Expect, Install, Limits, Runtime, Text, Variation, Via, parse, to_toml,
};
use crate::testing::seeded;

const GUARD: &str = r#"plugin = "p"
[[step]]
bash = "ls"
expect = { denied = "no", no_file = ["a"] }
"#;

/// The part of the text that its error underlines.
fn underlined(text: &str) -> &str {
    &text[parse(text).unwrap_err().span]
}

#[test]
fn a_misspelt_word_is_underlined_with_a_suggestion() {
    let text = GUARD.replace("denied", "denyed");
    let error = parse(&text).unwrap_err();
    assert_eq!(underlined(&text), "denyed");
    insta::assert_snapshot!(error.cause, @"unknown key `denyed`");
    insta::assert_snapshot!(error.remedy, @"did you mean `denied`?");

    let error = parse("[[step]]\ndo = 'relaod'").unwrap_err();
    insta::assert_snapshot!(error.remedy, @"did you mean `reload`?");
}

#[test]
fn builds_keep_the_order_in_which_they_are_written() {
    let scenario = parse("builds = { old = 'a', new = 'b' }\n[[step]]\nupdate = 'new'").unwrap();
    let names: Vec<&str> = scenario.builds.iter().map(|b| b.name.as_str()).collect();
    assert_eq!(names, ["old", "new"]);
}

#[test]
fn a_build_cannot_take_the_name_of_an_outcome() {
    let text = "builds = { absent = '.' }\n[[step]]\nprobe = 'x'";
    assert_eq!(underlined(text), "absent = '.'");
}

#[test]
fn an_expectation_that_could_never_fail_or_never_hold_is_refused() {
    for (action, expectation) in [
        ("prompt", "model_sees = ''"),
        ("prompt", "not_ran = []"),
        ("prompt", "denied = true"),
        ("probe", "model_never_sees = 'y'"),
        ("bash", "allowed = false"),
        ("bash", "file_contains = {}"),
        ("prompt", "user_sees = { regex = 'a*' }"),
        ("prompt", "model_sees = { regex = '(' }"),
        ("prompt", "approved_by = 'user'"),
        ("prompt", "max_time = '0ms'"),
        ("prompt", "max_time = '200'"),
    ] {
        let text = format!("[[step]]\n{action} = 'x'\nexpect = {{ {expectation} }}");
        assert_eq!(underlined(&text), expectation);
    }
}

#[test]
fn a_guard_table_that_could_show_nothing_is_refused() {
    for (table, wrong) in [
        ("deny = []", "[[guard]]"),
        ("deny = ['a', ' ']", "' '"),
        ("allow = 'a'\nrespell = true", "respell = true"),
        (
            "tool = 'read'\ndeny = 'a'\nrespell = true",
            "respell = true",
        ),
        ("tool = 'read'\ndeny = ['~/a', '$HOME/a']", "'$HOME/a'"),
        ("denied = 'a'", "denied"),
        ("deny = { path = 'a' }", "{ path = 'a' }"),
    ] {
        assert_eq!(underlined(&format!("[[guard]]\n{table}")), wrong);
    }
}

#[test]
fn an_unknown_build_is_underlined_in_its_own_table() {
    let text = "[[step]]\nprobe = 'x'\nexpect = [{ build = 'absent' }, { build = 'v9' }]";
    assert_eq!(underlined(text), "build = 'v9'");
}

#[test]
fn only_a_conversation_can_be_resumed() {
    let resume = "[[step]]\ndo = 'resume'";
    let after_probe = format!("[[step]]\nprobe = 'x'\n{resume}");
    assert_eq!(underlined(&after_probe), "do = 'resume'");
    assert!(parse(&format!("[[step]]\nprompt = 'x'\n{resume}")).is_ok());
}

#[test]
fn an_answer_is_refused_where_nothing_would_ask_for_it() {
    for (action, key) in [
        ("prompt = 'x'", "approve = false"),
        ("bash = 'x'", "mcp_reply = {}"),
        ("tool = { name = 'mcp__db' }", "mcp_reply = {}"),
        ("tool = { name = 'mcp__a]b__c' }", "mcp_reply = {}"),
    ] {
        assert_eq!(underlined(&format!("[[step]]\n{action}\n{key}")), key);
    }
}

#[test]
fn a_key_that_does_not_fit_its_step_is_refused() {
    for key in [
        "expect = { file = '../y' }",
        "read = 'y'",
        "away = 'soon'",
        "via = 'flag'",
        "agent = 'a'",
    ] {
        assert_eq!(underlined(&format!("[[step]]\nbash = 'x'\n{key}")), key);
    }
}

#[test]
fn runtimes_and_limits_are_read_as_versions_and_numbers() {
    let keys = "runtimes = { node = 22, python = '3.13' }\nvary = 'node:20'\n\
                limits = { processes = 2048, memory = '4GiB', disk = '1 gb' }";
    let scenario = parse(&format!("{keys}\n{GUARD}")).unwrap();
    let runtimes = [
        (Runtime::Node, "22".into()),
        (Runtime::Python, "3.13".into()),
    ];
    assert_eq!(scenario.runtimes, BTreeMap::from(runtimes));
    assert_eq!(scenario.variations, [Variation::Node("20".into())]);
    let limits = Limits {
        processes: Some(2048),
        memory_bytes: Some(4 << 30),
        disk_bytes: Some(953 << 20),
    };
    assert_eq!(scenario.limits, limits);
}

#[test]
fn a_bad_runtime_or_limit_is_underlined() {
    for (table, entry, at_fault) in [
        ("runtimes", "deno = '2'", "deno"),
        ("runtimes", "python = 3.10", "3.10"),
        ("runtimes", "node = '>=20'", "node = '>=20'"),
        ("limits", "processes = 0", "processes = 0"),
        ("limits", "memory = '4'", "memory = '4'"),
        ("limits", "memory = '4MiB'", "memory = '4MiB'"),
        (
            "limits",
            "disk = '99999999999GiB'",
            "disk = '99999999999GiB'",
        ),
    ] {
        let text = format!("{table} = {{ {entry} }}\n{GUARD}");
        assert_eq!(underlined(&text), at_fault);
    }
}

#[test]
fn labels_are_as_journals_store_them() {
    let text = r#"step = [
        { bash = "  ls \n -l", prompt = "look" },
        { write = { path = "a", text = "b" } },
        { update = "plugin", via = "source" },
        { do = "disable", via = "flag" },
        { do = "restart" },
    ]"#;
    let steps = parse(text).unwrap().steps;
    let labels: Vec<String> = steps.iter().map(ToString::to_string).collect();
    let stored = [
        "bash ls -l",
        "write a",
        "update to plugin (source only)",
        "disable (flag lane)",
        "restart",
    ];
    assert_eq!(labels, stored);
}

#[test]
fn a_written_scenario_is_laid_out_for_people() {
    let builds = [("old", "git:v1"), ("new", ".")].map(|(name, from)| NamedBuild {
        name: name.into(),
        from: from.into(),
    });
    let mut file = File {
        builds: Builds(builds.into()),
        install: Install::Marketplace,
        setup: List::one("git init"),
        ..File::default()
    };
    file.push(file::Step::read("notes.txt").needing_file("notes.txt", "hello\n"));
    file.push(file::Step::tool("Glob", json!({ "pattern": "*" })));
    file.push(file::Step {
        expect: List::one(Expect {
            denied: Some(Happening::Happened(true)),
            no_file: Some(List::one(".env")),
            ..Expect::default()
        }),
        ..file::Step::write(".env", "KEY=1\n")
    });
    file.push(file::Step::act(Act::Restart));
    let comments = Comments {
        before: "First.\nSecond.",
        after: "Last.",
    };
    insta::assert_snapshot!(to_toml(&file, comments).unwrap(), @r#"
    # First.
    # Second.
    builds = { old = "git:v1", new = "." }
    install = "marketplace"
    setup = "git init"

    [files]
    "notes.txt" = "hello\n"

    [[step]]
    read = "notes.txt"

    [[step]]
    tool = { name = "Glob", input = { pattern = "*" } }

    [[step]]
    write = { path = ".env", text = "KEY=1\n" }
    expect = { denied = true, no_file = ".env" }

    [[step]]
    do = "restart"

    # Last.
    "#);
}

/// Short texts, rich in the characters that TOML must escape.
fn any_text() -> impl Strategy<Value = String> {
    let awkward = prop::sample::select(&['"', '\'', '\\', '\n', '\r', '\0', '#', '.', 'a'][..]);
    vec(prop_oneof![awkward, any::<char>()], 0..6).prop_map(String::from_iter)
}

fn any_texts() -> impl Strategy<Value = List<String>> {
    vec(any_text(), 0..3).prop_map(List)
}

fn any_table() -> impl Strategy<Value = BTreeMap<String, String>> {
    btree_map(any_text(), any_text(), 0..3)
}

fn any_sought() -> impl Strategy<Value = List<Text>> {
    let text = prop_oneof![
        any_text().prop_map(Text::Plain),
        any_text().prop_map(|regex| Text::Pattern { regex }),
    ];
    vec(text, 0..3).prop_map(List)
}

fn any_expect() -> impl Strategy<Value = Expect> {
    let happening = prop_oneof![
        any::<bool>().prop_map(Happening::Happened),
        any_sought().prop_map(Happening::With),
    ];
    let parts = (
        option::of(happening),
        any::<Option<bool>>(),
        option::of(any_texts()),
        option::of(btree_map(any_text(), any_sought(), 0..3)),
    );
    parts.prop_map(|(denied, asked, ran, file_contains)| Expect {
        denied,
        asked,
        ran,
        file_contains,
        ..Expect::default()
    })
}

fn any_step() -> impl Strategy<Value = file::Step> {
    let action = prop_oneof![
        any_text().prop_map(file::Step::bash),
        (any_text(), any_text()).prop_map(|(path, text)| file::Step::write(path, text)),
        (any_table(), any::<i64>()).prop_map(|(table, number)| {
            file::Step::tool("t", json!({ "list": [table, number, 0.5] }))
        }),
        Just(file::Step::act(Act::Disable)),
        Just(file::Step::default()),
    ];
    let judge = (any::<bool>(), any_text()).prop_map(|(ok, reason)| Judge { ok, reason });
    let reply =
        (any::<Option<u16>>(), any_text()).prop_map(|(status, body)| HttpReply { status, body });
    let parts = (
        action,
        any::<bool>(),
        option::of(Just(Via::Flag)),
        option::of(judge),
        option::of(reply),
        vec(any_expect(), 0..3),
    );
    parts.prop_map(
        |(action, hold, via, judge, http_reply, expect)| file::Step {
            hold,
            via,
            judge,
            http_reply,
            expect: List(expect),
            ..action
        },
    )
}

fn any_builds() -> impl Strategy<Value = Builds> {
    let entries = any_table().prop_map(Vec::from_iter).prop_shuffle();
    entries.prop_map(|entries| {
        let builds = entries.into_iter();
        Builds(Vec::from_iter(
            builds.map(|(name, from)| NamedBuild { name, from }),
        ))
    })
}

fn any_file() -> impl Strategy<Value = File> {
    let parts = (
        option::of(any_text()),
        any_builds(),
        any_table(),
        any_table(),
        any_texts(),
        vec(any_step(), 0..4),
    );
    parts.prop_map(|(plugin, builds, files, env, setup, step)| File {
        plugin,
        builds,
        files,
        env,
        setup,
        step,
        ..File::default()
    })
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn a_written_scenario_reads_back_as_the_same_value(file in any_file()) {
        let text = to_toml(&file, Comments::default()).unwrap();
        prop_assert_eq!(toml::from_str::<File>(&text).unwrap(), file);
    }

    #[test]
    fn an_edited_scenario_parses_or_is_refused_at_a_place_in_it(
        start in 0..GUARD.len(),
        removed in 0..4usize,
        inserted in "\\PC{0,3}",
    ) {
        let mut text = GUARD.to_owned();
        text.replace_range(start..GUARD.len().min(start + removed), &inserted);
        if let Err(error) = parse(&text) {
            prop_assert!(error.span.end <= text.len());
            prop_assert!(!error.remedy.is_empty());
        }
    }
}
