//! Reads the manual's pages and examples.

use std::fs;

use super::scratch::repository;

pub fn page(path: &str) -> String {
    fs::read_to_string(repository(path)).unwrap()
}

/// The path of every page, from the repository's root.
pub fn pages() -> Vec<String> {
    let readmes = [
        "README.md",
        "hooks/README.md",
        "packaging/package-readme.md",
    ];
    let mut paths = Vec::from(readmes.map(String::from));
    for entry in fs::read_dir(repository("docs")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        paths.push(format!("docs/{name}"));
    }
    paths
}

/// The text of each fenced block in this language.
pub fn code_blocks(path: &str, language: &str) -> Vec<String> {
    let mut blocks = Vec::new();
    for rest in page(path).split(&format!("```{language}\n")).skip(1) {
        let (block, _) = rest.split_once("```").unwrap();
        blocks.push(block.to_owned());
    }
    assert!(!blocks.is_empty(), "{path} has no {language} block");
    blocks
}

/// The scenarios that the manual shows for `examples/careful`, all of which pass.
pub fn scenarios() -> Vec<String> {
    let mut scenarios = code_blocks("docs/testing.md", "toml");
    scenarios.extend(code_blocks("docs/scenarios.md", "toml"));
    scenarios
}
