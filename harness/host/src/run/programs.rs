//! The programs that hooks look for, so that one which this machine has is never missing in the sandbox.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::Subject;
use crate::brief::Brief;
use crate::gate::missing_programs;
use crate::journal::Entry;
use crate::receipt::Evidence;
use crate::subject::declared::Form;

/// Programs that a declaration starts, that a script's first line names, or that a script tests for.
/// A hook that finds one of these missing may go quiet, which no output would show.
pub fn named(brief: &Brief<'_>, subject: &Subject) -> BTreeSet<String> {
    static SOUGHT: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r#"\A#!\s*(?:/usr/bin/env\s+(?:-S\s+)?|\S*/)([\w.+-]+)|(?:command -v |which\(["']|(?:if|!|&&|\|\||\n|\$\()\s*(?:which|hash|type(?: -[pP])?) )([\w.+-]+)"#).ok()
    });
    let commands = brief
        .all_hooks()
        .map(|(_, hook)| hook)
        .filter(|hook| matches!(hook.form, Form::Shell | Form::Exec));
    let mut texts: Vec<String> = commands
        .map(|hook| {
            format!(
                "#!/{}",
                hook.command.trim_start().trim_start_matches("/usr/bin/")
            )
        })
        .collect();
    texts.retain(|command| {
        !command
            .split_whitespace()
            .next()
            .is_some_and(|program| program.contains(['$', '"']) || program.matches('/').count() > 1)
    });
    texts.extend(
        subject
            .folders()
            .flat_map(|loaded| loaded.build.scripts().filter_map(|path| loaded.text(path))),
    );
    texts.extend(
        brief
            .all_hooks()
            .map(|(_, hook)| format!("\n{}", hook.command)),
    );
    let found = SOUGHT
        .iter()
        .flat_map(|sought| texts.iter().flat_map(|text| sought.captures_iter(text)));
    found
        .filter_map(|groups| Some(groups.iter().skip(1).flatten().next()?.as_str().to_owned()))
        .collect()
}

/// Programs that a hook or a setup command was seen to miss.
pub fn missed(evidence: &Evidence) -> BTreeSet<String> {
    let complaints = evidence.rows.iter().map(|row| match &row.entry {
        Entry::HookEnd(end) => end.stderr.as_str(),
        Entry::Exec { output, .. } => output,
        Entry::Frame { raw, .. } if raw.contains("ENOENT") || raw.contains("not found") => {
            row.json()["stderr"].as_str().unwrap_or_default()
        }
        _ => "",
    });
    complaints.flat_map(missing_programs).collect()
}
