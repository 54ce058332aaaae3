//! Takes the vendor's words out of a run with model turns, so that the repository can keep its
//! receipt.
//!
//! Of each text that a model was shown, only what the scenario or a hook wrote is left.
//! `scripts/record-receipts` runs this, as an ignored test.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::{env, fs};

use serde_json::{Value, json};

use super::repository::built_ins;
use super::stored::{Stored, stored};
use crate::controls::SoundReceipt;
use crate::format::journal::{Entry, Line, Row, part_id};
use crate::format::observation::{Observation, Origin};
use crate::format::receipt::{JOURNAL, Receipt, ReceiptFiles};
use crate::replay;
use crate::util::digest::sha256;
use crate::util::json::{self, Lenient};

/// A shorter text would be found in the vendor's words by chance.
const SHORTEST_OWN_TEXT: usize = 4;
/// The gate reads this tag in a tool's result.
const TOOL_ERROR_TAG: &str = "<tool_use_error>";

/// The texts that are the project's own: the scenario's, its prompts, and its hooks' output.
struct OwnWords(BTreeSet<String>);

impl OwnWords {
    fn of(sound: &SoundReceipt<'_>) -> Self {
        let scenario: Value = toml::from_str(&sound.spec().inputs.scenario.text).unwrap();
        let mut sources = vec![scenario, json!(TOOL_ERROR_TAG)];
        for turn in sound
            .facts
            .timeline
            .plan
            .iter()
            .filter_map(|phase| phase.turn())
        {
            sources.push(json!(turn.prompt));
        }
        for row in &sound.receipt.rows {
            if let Entry::HookEnd(end) = &row.entry {
                sources.push(json!([end.stdout, end.stderr, json::parse(&end.stdout)]));
            }
        }
        let texts = sources.iter().flat_map(Value::strings).map(str::trim);
        let long_enough = texts.filter(|text| text.len() >= SHORTEST_OWN_TEXT);
        Self(long_enough.map(String::from).collect())
    }

    fn redact_json(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.redact_text(text),
            Value::Array(items) => {
                for item in items {
                    self.redact_json(item);
                }
            }
            Value::Object(fields) => {
                for field in fields.values_mut() {
                    self.redact_json(field);
                }
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    /// A single word stays. The digest keeps different texts different.
    fn redact_text(&self, text: &str) -> String {
        if !text.contains(char::is_whitespace) || self.0.contains(text.trim()) {
            return text.into();
        }
        let all = self.0.iter().map(String::as_str);
        let mut held: Vec<&str> = all.filter(|own| text.contains(own)).collect();
        held.sort_by_key(|own| text.find(own));
        let redacted = format!("{} [redacted {}]", held.join(" … "), &sha256(text)[..8]);
        redacted.trim().into()
    }
}

/// Redacts a journal's rows, in their order.
struct Redactor {
    own: OwnWords,
    /// By each part's old id.
    new_ids: BTreeMap<String, String>,
    kept_parts: BTreeSet<String>,
}

impl Redactor {
    fn redact(&mut self, row: &Row) -> Entry {
        let mut entry = row.entry.clone();
        if let Entry::Part { id, raw } = &mut entry {
            *raw = self.redact_part(row.json().clone());
            self.new_ids.insert(id.clone(), part_id(raw));
            *id = part_id(raw);
        } else if let Entry::ModelRequest(request) = &mut entry {
            for id in request
                .messages
                .iter_mut()
                .chain(request.fields.values_mut())
            {
                *id = self.new_ids[id].clone();
            }
        } else if let Entry::Observation(tree) = &mut entry
            && tree.origin == Origin::Client
        {
            self.redact_scripts(tree);
        } else if let Entry::Schemas { schemas } = &mut entry {
            schemas.clear();
        } else if let Entry::Frame { raw, .. } = &mut entry
            && row.entry.is_from_client()
            // The harness's answer repeats part of such a request, and the gate compares the two.
            && row.json()["type"] != "control_request"
        {
            *raw = self.redact_frame(row.json().clone());
        }
        entry
    }

    /// A client passes scripts of its own to the shell.
    fn redact_scripts(&self, tree: &mut Observation) {
        let programs = tree.activity.programs.iter_mut();
        let started = programs.flat_map(|program| &mut program.argv);
        for argument in tree.argv.iter_mut().chain(started) {
            if argument.contains('\n') {
                *argument = self.own.redact_text(argument);
            }
        }
    }

    fn redact_part(&mut self, mut part: Value) -> String {
        // Of a list of tools, only the plugin's own stay.
        if let Value::Array(items) = &mut part
            && items
                .iter()
                .any(|item| item["name"].is_string() || item["function"].is_object())
        {
            items.retain(|tool| {
                tool["name"].text().starts_with("mcp__")
                    || tool["function"]["name"].text().contains('-')
            });
        }
        self.own.redact_json(&mut part);
        let mut raw = part.to_string();
        // Two parts that differed only in what is gone must stay two.
        while !self.kept_parts.insert(raw.clone()) {
            raw.push(' ');
        }
        raw
    }

    fn redact_frame(&self, mut frame: Value) -> String {
        remove_descriptions(&mut frame);
        if matches!(frame["type"].text(), "user" | "assistant") {
            self.own.redact_json(&mut frame);
        }
        frame.to_string()
    }
}

/// A client lists its own commands, models and tools at length.
fn remove_descriptions(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(remove_descriptions),
        Value::Object(fields) => {
            fields.retain(|key, _| key != "description");
            fields.values_mut().for_each(remove_descriptions);
        }
        Value::Null | Value::Bool(_) | Value::Number(_) | Value::String(_) => {}
    }
}

/// The receipt's files, redacted and sealed again. It panics if that would change the report.
fn redact(original: &Stored) -> ReceiptFiles {
    let own = replay::with_sound(
        &original.files,
        &original.receipt,
        built_ins(),
        OwnWords::of,
    );
    let mut redactor = Redactor {
        own: own.expect("the receipt is rejected"),
        new_ids: BTreeMap::new(),
        kept_parts: BTreeSet::new(),
    };
    let mut journal = String::new();
    for (seq, row) in original.receipt.rows.iter().enumerate() {
        let entry = redactor.redact(row);
        journal += &format!("{}\n", json!(Line { seq, entry }));
    }
    let mut files = original.files.clone();
    files.bytes.insert(JOURNAL.into(), journal.into());
    files.seal();

    let redacted = Receipt::read(&files, None).unwrap();
    assert_eq!(
        json!(replay::report(&redacted, built_ins())),
        json!(replay::report(&original.receipt, built_ins())),
    );
    files
}

fn folder_in(variable: &str) -> PathBuf {
    env::var_os(variable).expect(variable).into()
}

#[test]
#[ignore = "writes files: scripts/record-receipts runs it"]
fn copy_redacted() {
    let files = redact(&Stored::read(&folder_in("REDACT_FROM")));
    let folder = folder_in("REDACT_TO");
    fs::create_dir(&folder).unwrap();
    for (name, bytes) in &files.bytes {
        fs::write(folder.join(name), bytes).unwrap();
    }
}

#[test]
fn only_own_words_and_single_words_are_left() {
    let mut message = json!({
        "role": "user",
        "content": ["Be terse. house rules apply", "house rules\n", "Be kind."],
    });
    OwnWords(["house rules".into()].into()).redact_json(&mut message);
    let content = [
        format!(
            "house rules [redacted {}]",
            &sha256("Be terse. house rules apply")[..8]
        ),
        "house rules\n".into(),
        format!("[redacted {}]", &sha256("Be kind.")[..8]),
    ];
    assert_eq!(message, json!({ "role": "user", "content": content }));
}

#[test]
fn a_clients_descriptions_go_and_the_report_stays() {
    let original = stored("flag-lane");
    assert!(has_descriptions(&original.files));
    assert!(!has_descriptions(&redact(original)));
}

fn has_descriptions(files: &ReceiptFiles) -> bool {
    let receipt = Receipt::read(files, None).unwrap();
    let mut frames = receipt.rows.iter().filter(|row| row.entry.is_from_client());
    frames.any(|row| row.json().to_string().contains(r#""description":"#))
}
