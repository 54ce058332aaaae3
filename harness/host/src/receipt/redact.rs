//! Takes the vendor's words out of a run with model turns, so that the repository can keep its receipt.
//!
//! Of each text that a model was shown, only what the scenario or a hook wrote is left. `scripts/record-receipts`
//! calls this.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::{Value, json};

use super::{Evidence, Files, JOURNAL, Opened, SUMS, seal_lines};
use crate::digest::sha256;
use crate::gate::judge;
use crate::journal::{Entry, Line, part_id};
use crate::json::{self, Lenient};

/// The texts that are the project's own.
struct OwnWords(BTreeSet<String>);

impl OwnWords {
    fn of(evidence: &Evidence) -> Self {
        let inputs = evidence.inputs.as_ref().unwrap();
        let plan = crate::plan::derive(&crate::brief::Brief::new(inputs).unwrap()).unwrap();
        let prompts: Vec<&String> = plan
            .iter()
            .filter_map(|phase| Some(&phase.turn()?.prompt))
            .collect();
        let mut sources = vec![
            toml::from_str(&inputs.scenario.text).unwrap(),
            json!([prompts, "<tool_use_error>"]),
        ];
        for row in &evidence.rows {
            if let Entry::HookEnd(end) = &row.entry {
                sources.push(json!([end.stdout, end.stderr, json::parse(&end.stdout)]));
            }
        }
        let texts = sources.iter().flat_map(Value::strings).map(str::trim);
        Self(
            texts
                .filter(|text| text.len() > 3)
                .map(String::from)
                .collect(),
        )
    }

    fn within<'a>(&'a self, text: &str) -> Vec<&'a str> {
        let mut found: Vec<_> = self
            .0
            .iter()
            .filter_map(|own| Some((text.find(own)?, own.as_str())))
            .collect();
        found.sort_unstable();
        found.into_iter().map(|(_, own)| own).collect()
    }

    /// A single word stays. The digest keeps different texts different.
    fn keep_in(&self, value: &mut Value) {
        match value {
            Value::String(text)
                if text.contains(char::is_whitespace) && !self.0.contains(text.trim()) =>
            {
                *text = format!(
                    "{} [redacted {}]",
                    self.within(text).join(" … "),
                    &sha256(&*text)[..8]
                )
                .trim()
                .into();
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.keep_in(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.keep_in(field)),
            _ => {}
        }
    }
}

/// A client lists its own commands, models and tools at length.
fn without_descriptions(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(without_descriptions),
        Value::Object(fields) => {
            fields.retain(|key, _| key != "description");
            fields.values_mut().for_each(without_descriptions);
        }
        _ => {}
    }
}

fn redacted_journal(evidence: &Evidence) -> Vec<u8> {
    let (own, mut renamed, mut kept, mut journal) = (
        OwnWords::of(evidence),
        BTreeMap::new(),
        BTreeSet::new(),
        vec![],
    );
    for (seq, row) in evidence.rows.iter().enumerate() {
        let (mut entry, mut json) = (row.entry.clone(), row.json().clone());
        match &mut entry {
            Entry::Part { id, raw } => {
                if let Some(tools) = json
                    .as_array_mut()
                    .filter(|items| items.iter().any(|item| item["name"].is_string()))
                {
                    tools.retain(|tool| tool["name"].text().starts_with("mcp__"));
                }
                own.keep_in(&mut json);
                *raw = json.to_string();
                // Two parts that differed only in what is gone must stay two.
                while !kept.insert(raw.clone()) {
                    raw.push(' ');
                }
                renamed.insert(std::mem::replace(id, part_id(raw)), part_id(raw));
            }
            Entry::ModelRequest(request) => {
                request
                    .messages
                    .iter_mut()
                    .chain(request.fields.values_mut())
                    .for_each(|id| *id = renamed[id].clone());
            }
            Entry::Frame { raw, .. }
                if row.entry.is_from_client() && json["type"] != "control_request" =>
            {
                without_descriptions(&mut json);
                if matches!(json["type"].text(), "user" | "assistant") {
                    own.keep_in(&mut json);
                }
                *raw = json.to_string();
            }
            Entry::Schemas { schemas } => schemas.clear(),
            _ => {}
        }
        journal.extend(
            json!(Line { seq, entry })
                .to_string()
                .bytes()
                .chain([b'\n']),
        );
    }
    journal
}

fn redact(mut files: Files) -> Files {
    let original = Evidence::read(&files, None).unwrap();
    files
        .bytes
        .insert(JOURNAL.into(), redacted_journal(&original));
    files.bytes.insert(SUMS.into(), seal_lines(&files).into());
    assert_eq!(
        json!(judge(&Evidence::read(&files, None).unwrap())),
        json!(judge(&original))
    );
    files
}

#[test]
#[ignore = "writes files: scripts/record-receipts runs it"]
fn copy_redacted() {
    let [from, to] = ["REDACT_FROM", "REDACT_TO"].map(|name| std::env::var_os(name).expect(name));
    let files = redact(Opened::folder(Path::new(&from)).files().unwrap());
    std::fs::create_dir(&to).unwrap();
    files
        .bytes
        .iter()
        .for_each(|(name, bytes)| std::fs::write(Path::new(&to).join(name), bytes).unwrap());
}

#[test]
fn only_own_words_and_single_words_are_left() {
    let mut message = json!({ "role": "user", "content": ["Be terse. house rules apply", "house rules\n", "Be kind."] });
    OwnWords(["house rules".into()].into()).keep_in(&mut message);
    let texts = message["content"].strings();
    assert!(
        texts[0].starts_with("house rules [redacted ") && texts[2].starts_with("[redacted "),
        "{texts:?}"
    );
    assert_eq!(
        (texts[1], message["role"].text()),
        ("house rules\n", "user")
    );
}
