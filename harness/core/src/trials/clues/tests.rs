//! The patterns, on scripts as authors write them.

use proptest::prelude::*;

use super::find::hits_in;
use super::script::Script;
use super::shell;
use crate::clients;
use crate::testing::seeded;

/// The name and line of each clue in the hook's only script, which this command starts.
fn clues_under(command: &str, path: &str, text: &str) -> Vec<(String, usize)> {
    let script = Script::of_file(path, text).unwrap();
    let hits = hits_in(&script, &[&script], command, clients::default().profile()).into_iter();
    hits.map(|hit| (hit.name, script.line_at(hit.offset)))
        .collect()
}

fn names(path: &str, text: &str) -> Vec<String> {
    let clues = clues_under(path, path, text).into_iter();
    let mut names = Vec::from_iter(clues.map(|(name, _)| name));
    names.dedup();
    names
}

fn in_bash(body: &str) -> Vec<String> {
    names("hook.sh", &format!("#!/bin/bash\n{body}\n"))
}

fn in_sh(body: &str) -> Vec<String> {
    names("hook.sh", &format!("#!/bin/sh\n{body}\n"))
}

const NONE: [&str; 0] = [];

#[test]
fn a_field_by_a_wrong_name_is_found_in_each_language() {
    assert_eq!(in_bash("jq -r '.tool_result.stdout'"), ["tool_result"]);
    let python = "event = json.load(sys.stdin)\nprint(event.get('message'))";
    assert_eq!(names("hook.py", python), ["message"]);
    let javascript = "const input = JSON.parse(readFileSync(0));\nuse(input.toolName);";
    assert_eq!(names("hook.js", javascript), ["toolName"]);
}

#[test]
fn the_input_is_followed_through_variables() {
    for (path, text, field) in [
        (
            "a.py",
            "raw = sys.stdin.read()\nd = json.loads(raw)\nd.get('command')",
            "command",
        ),
        (
            "a.js",
            "stdin.on('data', c => s += c);\nconst d = JSON.parse(s);\nd.message",
            "message",
        ),
        (
            "a.js",
            "const { cwd, tool_result } = JSON.parse(s);",
            "tool_result",
        ),
        (
            "a.py",
            "r = d.get('tool_response', {})\nr.get('exit_code')",
            "tool_response.exit_code",
        ),
        (
            "a.py",
            "d.get('tool_input', {}).get('path')",
            "tool_input.path",
        ),
        ("a.sh", "x=$(jq -r .command)", "command"),
    ] {
        assert_eq!(names(path, text), [field], "{text}");
    }
    let reused = "d = json.load(sys.stdin)\nd = json.loads(line)\nd['message']";
    assert_eq!(names("a.py", reused), NONE);
}

#[test]
fn a_wrong_name_is_no_clue_beside_the_right_one_or_on_another_value() {
    let both = "data.get('tool_result') or data.get('tool_response')";
    assert_eq!(names("hook.py", both), NONE);
    assert_eq!(
        names("hook.py", "print(error.message, reply['text'])"),
        NONE
    );
    assert_eq!(in_bash("curl -s localhost | jq -r '.message'"), NONE);
    assert_eq!(in_bash("# jq -r '.tool_result'"), NONE);
}

#[test]
fn a_guessed_variable_is_a_clue_unless_the_script_sets_it_or_reads_the_field() {
    assert_eq!(in_bash(r#"lint "$CLAUDE_FILE_PATH""#), ["CLAUDE_FILE_PATH"]);
    assert_eq!(names("hook.js", "process.env.TOOL_NAME"), ["TOOL_NAME"]);
    for sound in [
        "TOOL_NAME=x\necho $TOOL_NAME",
        "read -r TOOL_NAME\necho $TOOL_NAME",
        "echo ${CLAUDE_SESSION_ID:-$(jq -r .session_id)}",
        "cd ${CLAUDE_PROJECT_DIR:-.}",
        "echo $FILE_PATH",
        r#"echo "Tell it \${CLAUDE_SESSION_ID}""#,
    ] {
        assert_eq!(in_bash(sound), NONE, "{sound}");
    }
}

#[test]
fn an_import_is_a_clue_only_if_it_is_not_standard_and_fails_in_silence() {
    let python = |module: &str, then: &str| {
        let text = format!("try:\n    import {module}\nexcept ImportError:\n    {then}\n");
        names("hook.py", &text)
    };
    assert_eq!(python("yaml", "sys.exit(0)"), ["yaml"]);
    assert_eq!(python("fcntl", "sys.exit(0)"), NONE);
    assert_eq!(python("yaml", "yaml = None"), NONE);

    let javascript = "try {\n  yaml = require('js-yaml');\n} catch {\n  process.exit(0);\n}\n";
    assert_eq!(names("hook.js", javascript), ["js-yaml"]);
}

#[test]
fn what_macos_lacks_is_a_clue() {
    for (body, sign) in [
        ("timeout 5 make", "timeout"),
        ("size=$(stat -c %s file)", "stat -c"),
        ("if grep -qP '\\d' file; then :; fi", "grep -P"),
        ("flock 9 || exit 0", "flock"),
        ("echo \"${name,,}\"", "${name,,}"),
    ] {
        assert_eq!(in_bash(body), [sign]);
    }
}

#[test]
fn a_test_a_fallback_or_a_mere_mention_is_no_clue() {
    for body in [
        "command -v timeout && timeout 5 make",
        "stat -c %s file || wc -c <file",
        "stat -c %s file\nstat -f %z file",
        "[ $(uname) = Linux ] && flock 9",
        "echo 'run: timeout 5 make; flock 9'",
        "cat <<EOF\ntimeout 5 make\nEOF",
        "true # ; timeout 5 make",
        "((BASH_VERSINFO > 3)) && declare -A seen",
    ] {
        assert_eq!(in_bash(body), NONE, "{body}");
    }
}

#[test]
fn a_bashism_is_a_clue_only_under_sh_and_only_once() {
    let body = "[[ -n $1 ]] && source ./more";
    assert_eq!(in_sh(body), ["[[ … ]]"]);
    assert_eq!(in_bash(body), NONE);
    let started_by = |command| clues_under(command, "hook.sh", body).len();
    assert_eq!(started_by("sh ./hook.sh"), 1);
    assert_eq!(started_by("bash ./hook.sh"), 0);
}

#[test]
fn a_line_is_counted_alike_however_the_file_is_saved() {
    let clean = "#!/bin/bash\n# café\n\ntimeout 5 make\n";
    for text in [
        clean.into(),
        clean.replace('\n', "\r\n"),
        format!("\u{feff}{clean}"),
    ] {
        assert_eq!(
            clues_under("hook.sh", "hook.sh", &text),
            [("timeout".into(), 4)]
        );
    }
}

const PIECES: &str = r#"(['"\\#$()\n é日]|<<|<<<|E|timeout 5|\|\||\.tool_result|jq '){0,24}"#;

proptest! {
    #![proptest_config(seeded(512))]

    #[test]
    fn blanking_moves_no_byte_and_no_line(text in PIECES) {
        let blanked = shell::blanked(&text);
        for after in [blanked.without_comments, blanked.without_strings] {
            prop_assert_eq!(after.len(), text.len());
            for (old, new) in text.bytes().zip(after.bytes()) {
                prop_assert!(new == old || (new == b' ' && old != b'\n'));
            }
        }
    }

    #[test]
    fn any_text_gives_only_lines_that_it_has(text in PIECES) {
        for path in ["hook.sh", "hook.py", "hook.js"] {
            for (_, line) in clues_under(path, path, &text) {
                prop_assert!(line <= text.lines().count());
            }
        }
    }
}

#[test]
fn a_field_that_the_client_spells_otherwise_is_a_clue_unless_both_are_read() {
    let client = clients::named("copilot").unwrap().profile();
    for (filter, expected) in [
        (".tool_input.file_path", vec!["tool_input.file_path"]),
        (".tool_input.file_path // .tool_input.path", vec![]),
        (".tool_input.command", vec![]),
    ] {
        let script = Script::of_file("g.sh", &format!("jq -r '{filter}'\n")).unwrap();
        let hits = super::fields::renamed(&script, &[&script], client).into_iter();
        assert_eq!(
            Vec::from_iter(hits.map(|hit| hit.name)),
            expected,
            "{filter}"
        );
    }
}
