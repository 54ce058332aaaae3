//! The guest's own files. Hooks run as the same user, so these are out of the way, and not out of
//! reach.

/// It also holds the files of each of the run's folders, under that folder's index.
pub const FOLDER: &str = "/sandbox/.tenterhook";
pub const HOOK_SOCKET: &str = "/sandbox/.tenterhook/hooks.sock";
/// Holds the name of the variable in which the client gives a hook its plugin's folder. PID 1
/// writes it for the recorder.
pub const ROOT_VARIABLE: &str = "/sandbox/.tenterhook/root-variable";
/// A file in the making, before it is renamed into place.
pub const DRAFT: &str = "/sandbox/.tenterhook/draft";
/// The output of the command that an op is running.
pub const COMMAND_OUTPUT: &str = "/sandbox/.tenterhook/output";
/// The stdin and the stderr of a hook that is fired directly. Its stdout is [`COMMAND_OUTPUT`].
pub const DIRECT_INPUT: &str = "/sandbox/.tenterhook/input";
pub const DIRECT_ERRORS: &str = "/sandbox/.tenterhook/errors";

/// The script that the recorder with this PID runs in place of its hook.
pub fn echo_script(recorder: i32) -> String {
    format!("{FOLDER}/echo-{recorder}")
}
