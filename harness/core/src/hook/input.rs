//! The JSON that a client gives a hook on its stdin.

use serde_json::Value;

use crate::util::json::Lenient;

/// A hook's input. A field that is missing reads as empty, and some are spelt in two ways.
#[derive(Clone, Copy, Debug)]
pub struct HookInput<'a>(pub &'a Value);

impl<'a> HookInput<'a> {
    /// Stands for the input of a hook that neither the recorder nor a marker saw.
    pub const UNOBSERVED: Self = Self(&Value::Null);

    pub fn is_observed(self) -> bool {
        !self.0.is_null()
    }

    /// Not every client names it. `Dialect::event_of` can always tell.
    pub fn named_event(self) -> &'a str {
        self.0["hook_event_name"].text()
    }

    pub fn session(self) -> Option<&'a str> {
        self.0["session_id"]
            .as_str()
            .or(self.0["sessionId"].as_str())
    }

    pub fn cwd(self) -> &'a str {
        self.0["cwd"].text()
    }

    pub fn prompt(self) -> &'a str {
        self.0["prompt"].text()
    }

    pub fn permission_mode(self) -> Option<&'a str> {
        let mode = &self.0["permission_mode"];
        (!mode.is_null()).then(|| mode.text())
    }

    pub fn tool_input(self) -> &'a Value {
        &self.0[self.tool_input_field()]
    }

    pub fn tool_input_field(self) -> &'static str {
        let mut others = ["toolArgs", "toolInput"].into_iter();
        let other = others.find(|field| self.0.get(field).is_some());
        other.unwrap_or("tool_input")
    }

    /// The value at a path such as `tool_input.command`. The empty path is the whole input.
    pub fn field(self, path: &str) -> Option<&'a Value> {
        let mut names = path.split_terminator('.');
        names.try_fold(self.0, |outer, name| outer.get(name))
    }

    pub fn is_for_call(self, id: &str) -> bool {
        self.0["tool_use_id"] == id
    }

    /// The id of the model's call that it is for, or is within, as a patch is in a shell command.
    pub fn call(self) -> &'a str {
        let parent = self.0["parent_tool_use_id"].as_str();
        parent.unwrap_or(self.0["tool_use_id"].text())
    }

    /// What the client compared the hook's matcher with. Each event has its own field for that.
    pub fn matched_value(self) -> &'a str {
        let fields = [
            "tool_name",
            "toolName",
            "source",
            "trigger",
            "notification_type",
            "agent_type",
            "agentType",
            "command_name",
            "reason",
            "mcp_server_name",
        ];
        fields
            .iter()
            .find_map(|field| self.0[field].as_str())
            .unwrap_or_default()
    }
}
