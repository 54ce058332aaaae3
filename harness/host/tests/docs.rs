//! The manual is true: its examples run, its generated pages are fresh, and its links lead somewhere.

use std::fs;
use std::process::Command;

use serde_json::Value;

use crate::support::{Scratch, any_sandbox, repository};

fn page(path: &str) -> String {
    fs::read_to_string(repository(path)).unwrap()
}

fn blocks(path: &str, language: &str) -> Vec<String> {
    let opening = format!("```{language}\n");
    page(path)
        .split(&opening)
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap().to_owned())
        .collect()
}

/// The example plugin as its author has it: a repository with an earlier release.
fn example() -> Scratch {
    let scratch = Scratch::new();
    let script = "cp -R \"$0/.\" .; git init -q; sed -i s/1.1.0/1.0.0/ .claude-plugin/plugin.json; echo >> hooks/guard.sh; git add .
        git -c user.name=t -c user.email=t@example.invalid commit -qm old; git tag v1.0.0; cp -R \"$0/.\" .";
    let mut sh = Command::new("sh");
    assert!(
        sh.args(["-ec", script])
            .arg(repository("examples/careful"))
            .current_dir(scratch.path(""))
            .status()
            .unwrap()
            .success()
    );
    scratch
}

/// Runs each `$` line. Every other line must be in the output, but for the sandbox and time at the end of a heading.
fn replay_transcripts(path: &str, scratch: &Scratch, code: i32) {
    let transcripts = blocks(path, "console").concat();
    assert!(!transcripts.is_empty());
    for exchange in transcripts.split("$ tenterhook ").skip(1) {
        let (command, shown) = exchange.split_once('\n').unwrap();
        let words = shlex::split(command).unwrap();
        let ran = scratch.run(
            &words
                .iter()
                .map(String::as_str)
                .chain(["--sandbox", any_sandbox()])
                .collect::<Vec<_>>(),
        );
        for line in shown.lines() {
            ran.exits(code)
                .says(line.split(", embedded sandbox").next().unwrap());
        }
        ran.exits(code);
    }
}

#[test]
fn the_readme_shows_real_output() {
    let scratch = Scratch::new();
    replay_transcripts("README.md", scratch.copy("fixtures", "fixtures"), 1);
}

#[test]
fn the_guide_shows_real_output() {
    replay_transcripts("docs/testing.md", &example(), 0);
}

#[test]
fn every_scenario_in_the_manual_passes_on_both_clients() {
    let (scratch, scenarios) = (
        example(),
        [
            blocks("docs/testing.md", "toml"),
            blocks("docs/scenarios.md", "toml"),
        ]
        .concat(),
    );
    let schema =
        jsonschema::validator_for(&serde_json::from_str(&page("schemas/scenario.json")).unwrap())
            .unwrap();
    for (index, text) in scenarios.iter().enumerate() {
        assert!(schema.is_valid(&toml::from_str(text).unwrap()), "{text}");
        scratch.write(&format!("example-{index}.toml"), text);
    }
    assert!(!schema.is_valid(&toml::from_str("[[step]]\nbassh = \"ls\"").unwrap()));
    let ran = scratch.drive(&["run", ".", "--client", "claude-code", "--client", "codex"]);
    assert!(ran.exits(0).reports().len() >= 2 * scenarios.len());
}

#[test]
fn generated_pages_are_fresh() {
    let (scratch, stale) = (Scratch::new(), "run scripts/generate-docs");
    assert!(
        scratch.run(&["explain"]).stdout == page("docs/rules.md"),
        "{stale}"
    );
    for schema in fs::read_dir(repository("schemas"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        let generated = scratch
            .run(&[
                "generate",
                "schema",
                schema.file_stem().unwrap().to_str().unwrap(),
            ])
            .stdout;
        assert!(
            generated == fs::read_to_string(&schema).unwrap(),
            "{schema:?}: {stale}"
        );
    }
}

#[test]
fn stored_receipts_fit_the_published_schemas() {
    for name in [
        "journal",
        "inputs",
        "execution",
        "container",
        "image",
        "readback",
        "report",
    ] {
        let schema = jsonschema::validator_for(
            &serde_json::from_str(&page(&format!("schemas/{name}.json"))).unwrap(),
        )
        .unwrap();
        for receipt in ["lifecycle-docker", "lifecycle-codex", "marketplace"] {
            let text = page(&format!(
                "receipts/{receipt}/{name}.json{}",
                if name == "journal" { "l" } else { "" }
            ));
            for value in serde_json::Deserializer::from_str(&text).into_iter::<Value>() {
                assert_eq!(
                    schema
                        .validate(&value.unwrap())
                        .map_err(|error| error.to_string()),
                    Ok(()),
                    "{receipt}/{name}"
                );
            }
        }
    }
}

#[test]
fn every_link_leads_to_a_file() {
    let docs = fs::read_dir(repository("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    for path in docs.chain([repository("README.md")]) {
        let text = fs::read_to_string(&path).unwrap();
        for target in text
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split([')', '#']).next())
            .filter(|target| !target.contains("://"))
        {
            assert!(
                path.with_file_name(target).exists(),
                "{path:?} links to {target}"
            );
        }
    }
}

#[test]
fn explain_describes_a_rule_and_corrects_a_slip() {
    let scratch = Scratch::new();
    scratch
        .run(&["explain", "trust-honoured"])
        .exits(0)
        .says("never bypassed");
    scratch
        .run(&["explain", "hook-start"])
        .exits(2)
        .says("did you mean `hook-starts`?");
}
