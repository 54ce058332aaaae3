//! Has a hook's recorder give the client a recorded answer, in place of running the hook.

use std::{fs, io};

use tenterhook_core::client::ECHO_CALL_PREFIX;
use tenterhook_core::format::journal::HookEnd;
use tenterhook_core::hook::HookInput;
use tenterhook_core::hook::answer::made_harmless;
use tenterhook_core::util::json;

use crate::hook_socket::{HookStart, Reply};
use crate::private::echo_script;

/// The answers that are due, each with the number of the launch that it was a copy of.
#[derive(Default)]
pub struct Echo(pub Vec<HookEnd>);

impl Echo {
    /// Writes the script that gives this launch's answer, if one is due.
    pub fn prepare(&self, start: &HookStart, earlier: &[HookStart]) -> io::Result<Reply> {
        let mut answers = self.0.iter();
        let Some(end) = answers.find(|end| repeats(start, &earlier[end.run as usize - 1])) else {
            return Ok(Reply::GoOn);
        };
        let input = json::parse(&start.raw);
        let stdout = made_harmless(&end.stdout, HookInput(&input).tool_input());
        let script = format!(
            "printf %s {}\nprintf %s {} >&2\nexit {}\n",
            quoted(&stdout),
            quoted(&end.stderr),
            end.exit.unwrap_or_default()
        );
        fs::write(echo_script(start.pid), script)?;
        Ok(Reply::Echo)
    }
}

/// Whether it is the same hook as on the sample, and on the call that is meant for an echo.
fn repeats(start: &HookStart, on_sample: &HookStart) -> bool {
    let inputs = [&start.raw, &on_sample.raw].map(|raw| json::parse(raw));
    let [now, then] = inputs.each_ref().map(HookInput);
    start.call.starts_with(ECHO_CALL_PREFIX)
        && (&start.command, &start.root) == (&on_sample.command, &on_sample.root)
        && (&start.event, now.matched_value()) == (&on_sample.event, then.matched_value())
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
