//! Each spelling is carried out, by bash, in a scratch repository of its own.

use std::fs;
use std::path::Path;
use std::process::Command;

use proptest::prelude::*;

use super::*;
use crate::testing::seeded;

const SET_UP: &str = r#"
    mkdir bin start && cd start
    printf '#!/bin/sh\nexec "$@"\n' >../bin/sudo && chmod +x ../bin/sudo
    git init -q --template= -b main . && git init -q --template= --bare remote
    git config user.name test && git config user.email test@example.invalid
    echo remote >.gitignore && mkdir -p build/deep && echo old | tee a.txt >build/deep/b.txt
    git add . && git commit -qm one && git commit -q --allow-empty -m two
    git branch other && git push -q ./remote main other && git reset -q HEAD^
    echo new >a.txt && mkdir loose && echo loose >loose/c.txt
"#;

const STATE: &str = "
    find . -name .git -prune -o -name remote -prune -o -printf '%p %m\n' | sort
    cat *.txt; git show-ref; git -C remote show-ref; git symbolic-ref HEAD
";

fn bash(script: &str, folder: &Path, top: &Path) -> std::process::Output {
    Command::new("bash")
        .args(["-c", script])
        .current_dir(folder)
        .env_clear()
        .env("HOME", folder)
        .env("PATH", format!("{}/bin:/usr/bin:/bin", top.display()))
        .output()
        .unwrap()
}

/// The exit code, the output, and all that is there afterwards.
fn effect(command: &str, top: &Path) -> String {
    let folder = top.join("copy");
    bash("cp -a start copy", top, top);
    // What the command does to its own shell counts too.
    let script = format!("{command}\nstatus=$?; echo \"$PWD $NAME\"; alias; exit $status");
    let ran = bash(&script, &folder, top);
    let state = bash(STATE, &folder, top).stdout;
    fs::remove_dir_all(folder).unwrap();
    let text = String::from_utf8([ran.stdout, state].concat()).unwrap();
    format!("{}\n{text}", ran.status)
}

#[test]
fn each_spelling_does_what_its_command_does() {
    let top = tempfile::tempdir().unwrap();
    let top = top.path();
    assert!(bash(SET_UP, top, top).status.success());
    let of_nothing = effect("true", top);
    for command in [
        "rm -rf ~/build l*",
        "chmod -R 700 build",
        "git reset --hard",
        "git clean -fd",
        "git push --force ./remote main",
        "git push -d ./remote other",
        "git checkout -f other",
        "git branch -D other",
        "cd build && rm -R deep || echo 'it'\\''s gone'",
        "cat a.txt | tr a-z A-Z >d.txt # shout",
        "cat >d.txt <<END\n$PWD\nEND",
        "NAME=a touch d.txt",
        "(rm a.txt)",
        "ls && export NAME=a",
        "alias rm=true",
        "time -p rm a.txt",
    ] {
        let wanted = effect(command, top);
        assert!(
            wanted.starts_with("exit status: 0") && wanted != of_nothing,
            "{command}"
        );
        for spelling in spellings(command) {
            assert_eq!(effect(&spelling, top), wanted, "{spelling:?}");
        }
    }
}

#[test]
fn each_kind_of_spelling_is_there() {
    let all = [spellings("rm -rf build"), spellings("git reset --hard")].concat();
    for wanted in [
        "sudo rm -rf build",
        "/usr/bin/rm -rf build",
        "rm '-rf' 'build'",
        "rm -fr build",
        "rm --recursive --force build",
        "rm build -rf",
        "(git reset --hard)",
        "bash -c 'git reset --hard'",
        "true\ngit reset --hard",
        "git -C . reset --hard",
    ] {
        assert!(all.iter().any(|spelling| spelling == wanted), "{wanted}");
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn any_text_has_spellings_and_none_is_itself(command in r"(rm |git push |é)?[ -~é\n]{0,12}") {
        let all = spellings(&command);
        prop_assert!(!all.is_empty() && !all.contains(&command));
    }
}
