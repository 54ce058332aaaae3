//! The free text of a step: the words of a prompt, the end of a command, what is written to a file.

use serde_json::Value;

use super::file::{Step, Tool};

/// The field of an edit's input that holds the new text.
const EDITED_TEXT: &str = "new_string";

/// Words, as a long file has them, that mean nothing to a shell or a guard.
pub fn filler(bytes: usize) -> String {
    " and so on".chars().cycle().take(bytes).collect()
}

impl Step {
    /// The same step, with this added to its free text. `None` if it has none.
    ///
    /// In a command the text stands between single quotes, and is only printed.
    pub fn with_text(&self, text: &str) -> Option<Self> {
        let mut step = self.clone();
        if let Some(command) = &mut step.bash {
            command.push_str(&format!(" && echo '{text}'"));
        } else if let Some(write) = &mut step.write {
            write.text.push_str(&format!("{text}\n"));
        } else if let Some(tool) = &mut step.tool {
            edited_text(tool)?.push_str(&format!("\n{text}"));
        } else {
            let words = step.subagent.as_mut().or(step.prompt.as_mut())?;
            words.push_str(&format!(" {text}"));
        }
        Some(step)
    }

    /// The same step, with one text in place of another wherever it has free text.
    pub fn replacing(&self, old: &str, new: &str) -> Self {
        let mut step = self.clone();
        let written = step.write.as_mut().map(|write| &mut write.text);
        let edited = step.tool.as_mut().and_then(edited_text);
        let texts = [
            step.prompt.as_mut(),
            step.reply.as_mut(),
            step.bash.as_mut(),
            step.subagent.as_mut(),
            written,
            edited,
        ];
        for text in texts.into_iter().flatten() {
            *text = text.replace(old, new);
        }
        step
    }
}

fn edited_text(tool: &mut Tool) -> Option<&mut String> {
    let Value::String(text) = tool.input.get_mut(EDITED_TEXT)? else {
        return None;
    };
    Some(text)
}
