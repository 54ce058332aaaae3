//! The rules of docs/architecture.md that no compiler holds: the order of modules, a pure core, a
//! small guest, and shared code that names no client.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use regex::Regex;
use tenterhook_core::clients;

const CRATES: [&str; 3] = ["core", "guest", "host"];

fn source_folder(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("harness/{name}/src"))
}

/// One file of a crate, without its tests.
struct SourceFile {
    /// Relative to the crate's `src`, with `/` between its parts.
    path: String,
    text: String,
}

impl SourceFile {
    /// The top-level module that it is, or is part of.
    fn module(&self) -> &str {
        self.path.split(['/', '.']).next().unwrap()
    }

    /// Each line that matches, as `PATH:NUMBER: TEXT`.
    fn lines_matching(&self, pattern: &Regex) -> Vec<String> {
        let lines = self
            .text
            .lines()
            .zip(1..)
            .filter(|(line, _)| pattern.is_match(line));
        lines
            .map(|(line, number)| format!("{}:{number}: {}", self.path, line.trim()))
            .collect()
    }

    /// The top-level modules that its code names.
    fn imports(&self) -> Vec<String> {
        // From a file at the top, as from the root, `super` is the crate.
        let depth = self.path.trim_end_matches("/mod.rs").split('/').count();
        let to_root = format!(r"(?:\bcrate::|(?:^|[^:\w]){})", "super::".repeat(depth));
        let path = Regex::new(&format!(r"{to_root}(?:(\w+)|\{{([^;]*);)")).unwrap();
        let first_in_group = Regex::new(r"(?:^|,)\s*(\w+)").unwrap();

        let lines = self
            .text
            .lines()
            .filter(|line| !line.trim_start().starts_with("//"));
        let code = lines.collect::<Vec<_>>().join("\n");
        let mut modules = Vec::new();
        for found in path.captures_iter(&code) {
            let list = found.get(1).or(found.get(2)).unwrap().as_str();
            modules.extend(
                first_in_group
                    .captures_iter(list)
                    .map(|name| name[1].to_owned()),
            );
        }
        modules
    }
}

fn sources(name: &str) -> Vec<SourceFile> {
    let root = source_folder(name);
    let mut files = Vec::new();
    let mut paths = vec![root.clone()];
    while let Some(path) = paths.pop() {
        if ["tests", "testing"]
            .map(Into::into)
            .contains(&path.file_stem().unwrap().to_owned())
        {
            continue;
        }
        if path.is_dir() {
            paths.extend(
                fs::read_dir(path)
                    .unwrap()
                    .map(|entry| entry.unwrap().path()),
            );
        } else if path.extension().is_some_and(|ending| ending == "rs") {
            let whole = fs::read_to_string(&path).unwrap();
            files.push(SourceFile {
                path: path
                    .strip_prefix(&root)
                    .unwrap()
                    .to_string_lossy()
                    .replace('\\', "/"),
                text: whole.split("\nmod tests {").next().unwrap().to_owned(),
            });
        }
    }
    assert!(files.len() > 5, "{name} has moved");
    files
}

/// The crate's modules, in the order in which its `lib.rs` declares them.
fn module_order(name: &str) -> Vec<String> {
    let root = fs::read_to_string(source_folder(name).join("lib.rs")).unwrap();
    let declaration = Regex::new(r"(?m)^(?:pub )?mod (\w+);").unwrap();
    declaration
        .captures_iter(&root)
        .map(|found| found[1].to_owned())
        .collect()
}

#[test]
fn each_module_imports_only_from_those_declared_before_it() {
    let mut wrong = Vec::new();
    for name in CRATES {
        let order = module_order(name);
        for file in sources(name) {
            let Some(place) = order.iter().position(|module| module == file.module()) else {
                continue;
            };
            for import in file.imports() {
                if order[place + 1..].contains(&import) {
                    wrong.push(format!("{name}/{} imports {import}", file.path));
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn imports_are_seen_in_each_spelling() {
    let text = "use crate::a::B;\nuse crate::{c, d::E};\n// crate::no\nuse super::super::f;\n\
                use super::sibling;\nfn g() { crate::h::i() }";
    let file = SourceFile {
        path: "module/file.rs".into(),
        text: text.into(),
    };
    assert_eq!(file.imports(), ["a", "c", "d", "f", "h"]);
}

/// With the test above, this keeps `evidence` from judging a plugin, words from deciding a verdict,
/// and the gate from seeing the list of clients.
#[test]
fn the_gate_is_declared_after_its_halves_and_before_words_and_clients() {
    let stages = ["evidence", "verdict", "gate", "advice", "clients"];
    let mut order = module_order("core");
    order.retain(|module| stages.contains(&module.as_str()));
    assert_eq!(order, stages);
}

#[test]
fn the_core_touches_no_file_clock_environment_or_process() {
    let impure = Regex::new(concat!(
        r"\b(fs|env|process|net|thread)::|\bstd::(fs|env|process|net|thread|os)\b",
        r"|\b(Instant|SystemTime|stdin\(\)|stdout\(\)|stderr\(\))|::now\(",
        r"|\b(e?print(ln)?|env|include_\w+)!|\basync (fn|move|\{)",
    ))
    .unwrap();
    let files = sources("core");
    let found: Vec<String> = files
        .iter()
        .flat_map(|file| file.lines_matching(&impure))
        .collect();
    assert!(found.is_empty(), "{found:#?}");
}

#[test]
fn only_a_clients_folder_names_it_or_its_events() {
    let mut names = Vec::new();
    for client in clients::ALL.map(|client| client.profile()) {
        names.push(format!("(?i:{})", client.name.split('-').next().unwrap()));
        for event in client.events.names() {
            // An event such as `Stop` is an ordinary word too, so only its quoted form counts.
            // Nor does a name after `::` count, such as that of a kind of I/O error.
            let is_one_word = event.matches(char::is_uppercase).count() == 1;
            names.push(if is_one_word {
                format!("\"{event}\"")
            } else {
                format!(r"(^|[^:\w]){event}\b")
            });
        }
    }
    let any_name = Regex::new(&names.join("|")).unwrap();

    let mut found = Vec::new();
    for file in CRATES.into_iter().flat_map(sources) {
        // The library's documentation has examples, which must name a client.
        if !["clients", "api"].contains(&file.module()) {
            found.extend(file.lines_matching(&any_name));
        }
    }
    assert!(found.is_empty(), "{found:#?}");
}

#[test]
fn the_guest_needs_no_c_compiler_and_no_async_runtime() {
    let tree = Command::new(env!("CARGO"))
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .args(["tree", "--frozen", "--package", "tenterhook-guest"])
        .args(["--edges", "normal,build", "--prefix", "none"])
        .output()
        .unwrap();
    let tree = String::from_utf8(tree.stdout).unwrap();
    let crates: Vec<&str> = tree
        .lines()
        .filter_map(|line| line.split(' ').next())
        .collect();
    assert!(crates.contains(&"tenterhook-core"), "{tree}");
    for unwanted in ["cc", "pkg-config", "tokio"] {
        assert!(!crates.contains(&unwanted), "{tree}");
    }
}
