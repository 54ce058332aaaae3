//! From the options of `try` to the step that it takes.

use tenterhook_core::client::SAMPLE_TEXT;
use tenterhook_core::scenario::PreparedStep;
use tenterhook_core::scenario::file::{Step, Tool, Write};

use crate::cli::arguments::TriedStep;
use crate::error::{Error, Result};

pub fn prepare(options: &TriedStep) -> Result<PreparedStep> {
    if let Some(text) = &options.step {
        return from_toml(text).map(PreparedStep::from);
    }
    let step = Step {
        prompt: options.prompt.clone(),
        bash: options.bash.clone(),
        read: options.read.clone(),
        write: options.write.clone().map(|path| Write {
            path,
            text: SAMPLE_TEXT.into(),
        }),
        tool: options
            .tool_call
            .as_deref()
            .map(call_from_json)
            .transpose()?,
        ..Step::default()
    };
    Ok(match &options.read {
        Some(path) if is_in_the_workspace(path) => {
            step.needing_file(path.trim_start_matches("./"), SAMPLE_TEXT)
        }
        Some(_) | None => step.into(),
    })
}

fn is_in_the_workspace(path: &str) -> bool {
    !path.is_empty() && !path.starts_with(['/', '~', '$']) && !path.contains("..")
}

fn call_from_json(text: &str) -> Result<Tool> {
    serde_json::from_str(text).map_err(|error| {
        Error::input(
            format!("--tool-call is no call: {error}"),
            r#"write it like '{"name": "Glob", "input": {"pattern": "*.md"}}'"#,
        )
    })
}

fn from_toml(text: &str) -> Result<Step> {
    toml::from_str(text).map_err(|error| {
        Error::input(
            format!("--step is no step: {}", error.message()),
            "write the keys of one [[step]], a line each, such as 'do = \"restart\"'",
        )
    })
}
