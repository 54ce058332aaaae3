//! The YAML between the `---` lines at the top of a skill's, a command's or an agent's file.
//!
//! Clients put up with front matter that is not valid YAML, such as a description with a colon in
//! it. So each top-level key is cut out by its lines, and read by itself.

use serde_json::Value;

use super::translation;
use crate::util::json;
use crate::util::text::without_bom;

const FENCE: &str = "---";

/// One top-level key, with all that is indented under it.
pub struct Section {
    pub yaml: String,
    /// The key's line in the file.
    pub line: usize,
}

pub fn section(markdown: &str, key: &str) -> Option<Section> {
    let mut lines = without_bom(markdown).lines().zip(1..);
    if lines.next()?.0.trim_end() != FENCE {
        return None;
    }
    let mut inside = lines.take_while(|(text, _)| text.trim_end() != FENCE);
    let (first, line) = inside.find(|(text, _)| starts_section(text, key))?;
    let mut yaml = format!("{first}\n");
    for (text, _) in inside {
        let is_next_key = text.starts_with(|c: char| c.is_alphanumeric() || c == '"' || c == '\'');
        if is_next_key {
            break;
        }
        yaml.push_str(text);
        yaml.push('\n');
    }
    Some(Section { yaml, line })
}

fn starts_section(line: &str, key: &str) -> bool {
    let written = line.split_once(':').map(|(written, _)| written);
    written.is_some_and(|written| written.trim_end().trim_matches(['"', '\'']) == key)
}

/// The value of a top-level key, or null.
pub fn value(markdown: &str, key: &str) -> Value {
    match section(markdown, key).and_then(|found| translation::of_yaml(&found)) {
        Some(translated) => json::parse(&translated.json)[key].clone(),
        None => Value::Null,
    }
}
