//! One hook as a build declares it, and how to tell whether a command that ran was that hook's.

use serde_json::Value;

use crate::format::inputs::{FolderIndex, hook_key};
use crate::util::json::Lenient;
use crate::util::text::matches_pieces;

#[derive(Clone, Debug, PartialEq)]
pub struct Declaration {
    /// The build, or the plugin alongside, that holds it.
    pub folder: FolderIndex,
    pub file: String,
    /// The line of its command.
    pub line: usize,
    pub event_line: usize,
    pub matcher_line: usize,
    pub event: String,
    /// The same as the file spells it, which differs where a client has two names for one event.
    pub written_event: String,
    pub matcher: String,
    /// Tells `"matcher": ""` from none at all, which one client does too.
    pub has_matcher: bool,
    pub form: HookForm,
    /// The command with its arguments, or the URL, prompt or tool.
    pub command: String,
    /// The handler as written.
    pub handler: Value,
    /// The variables in `command` that the client replaces with the plugin's folder.
    pub root_variables: &'static [&'static str],
    /// Set for a hook in front matter, which the client has only once that component is in use.
    pub component: Option<Component>,
}

/// A skill, a command or an agent, by its name within the subject.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Component {
    /// A skill or a command that the model may use. Its hooks last for the rest of the session.
    Skill(String),
    /// The same, where only the user may.
    TypedCommand(String),
    /// Its hooks last while it runs.
    Agent(String),
}

/// How the client runs a hook.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HookForm {
    /// A command line, given to the shell. Only this form passes through the recorder.
    Shell,
    /// A program with `args`, started with no shell.
    Exec,
    Http,
    /// A `prompt` or `agent` hook, which a model answers.
    Model,
    McpTool,
}

impl Declaration {
    /// Whether the client goes on without waiting for it.
    pub fn is_async(&self) -> bool {
        self.handler["async"] == true || self.wakes_the_model()
    }

    /// Whether its answer, when it comes, may start a turn of its own.
    pub fn wakes_the_model(&self) -> bool {
        self.handler["asyncRewake"] == true
    }

    /// Whether it asks for its failure to count as a refusal. An async hook's never does.
    pub fn asks_to_block_on_failure(&self) -> bool {
        self.handler["onFailure"] == "block" && !self.is_async()
    }

    /// Its `if`, such as `Bash(git push *)`.
    pub fn condition(&self) -> Option<&str> {
        let condition = &self.handler["if"];
        (!condition.is_null()).then(|| condition.text())
    }

    pub fn timeout_seconds(&self) -> Option<f64> {
        self.handler["timeout"].as_f64()
    }

    /// Its `command` alone, without any `args`.
    pub fn program(&self) -> &str {
        self.handler["command"].text()
    }

    pub fn arguments(&self) -> &[Value] {
        self.handler["args"].items()
    }

    /// For an `http` hook, its server as `HOST:PORT`.
    pub fn server(&self) -> Option<String> {
        let (server, _path) = split_url(&self.command)?;
        (self.form == HookForm::Http).then_some(server)
    }

    /// Whether it is an `http` hook with this URL, or with one that only spells the port otherwise.
    pub fn has_url(&self, url: &str) -> bool {
        self.form == HookForm::Http
            && split_url(url).is_some_and(|parts| Some(parts) == split_url(&self.command))
    }

    /// Tells it from the build's other hooks, from one run of `check` to the next.
    pub fn key(&self) -> String {
        hook_key(&self.file, self.line, &self.event, &self.command)
    }

    /// Whether a client that ran `command`, for the plugin at `root`, may have been running this.
    pub fn could_be(&self, command: &str, root: Option<&str>) -> bool {
        if self.is_exactly(command, root) {
            return true;
        }
        let names_the_root = self.command.contains("PLUGIN_ROOT}");
        let is_of_another_plugin =
            names_the_root && root.is_some_and(|root| !command.contains(root));
        !is_of_another_plugin && fills_template(&self.command, command)
    }

    /// The same, with no guess at what any other variable stood for.
    pub fn is_exactly(&self, command: &str, root: Option<&str>) -> bool {
        // In `sh -c COMMAND` as an exec-form hook, the recorder sees only the last argument.
        let is_shell_argument = self.arguments().last().is_some_and(|last| last == command);
        self.command == command
            || root.is_some_and(|root| self.command_at(root) == command)
            || is_shell_argument
    }

    fn command_at(&self, root: &str) -> String {
        let mut command = self.command.clone();
        for variable in self.root_variables {
            command = command.replace(&format!("${{{variable}}}"), root);
        }
        command
    }
}

/// Gives `HOST:PORT`, and what follows the slash after that.
fn split_url(url: &str) -> Option<(String, &str)> {
    let (scheme, rest) = url.split_once("://")?;
    let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
    let usual_port = match scheme {
        _ if authority.contains(':') => "",
        "https" => ":443",
        _ => ":80",
    };
    Some((format!("{authority}{usual_port}"), path))
}

/// Whether `command` is `template` with each `${…}` filled in, as a client does before it runs or
/// logs a command.
pub fn fills_template(template: &str, command: &str) -> bool {
    let mut parts = template.split("${");
    let mut literals = Vec::from_iter(parts.next());
    for part in parts {
        match part.split_once('}') {
            Some((_variable, literal)) => literals.push(literal),
            None => literals.push(part),
        }
    }
    matches_pieces(&literals, command)
}
