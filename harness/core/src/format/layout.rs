//! The fixed paths and addresses in a sandbox, on which the image, the guest and the gate agree.

/// The only writable place: a bounded tmpfs that allows execution. `/tmp` links to its `tmp`.
pub const SCRATCH: &str = "/sandbox";
/// The folder of the client's executable, which keeps the file name that it has in its archive.
pub const CLIENT_DIR: &str = "/opt/client";
/// The guest's executable. It runs as PID 1, with [`GUEST_ARGUMENT`] as its only argument.
pub const GUEST: &str = "/opt/tenterhook/guest";
pub const GUEST_ARGUMENT: &str = "__guest";
/// With this argument instead, the guest prints its attestation and exits.
pub const REHEARSAL_ARGUMENT: &str = "__rehearsal";
/// A link to the guest. Called by this name, it is the hook that leaves a marker.
pub const EMITTER: &str = "/opt/tenterhook/mark";
/// With this argument, and then its tools' names, the emitter is a stand-in MCP server.
pub const MCP_STAND_IN_FLAG: &str = "--stand-in";
/// The plan writes here what a stand-in MCP server is to answer next.
pub const MCP_ANSWER: &str = "/sandbox/.tenterhook/mcp-answer.json";
/// In a run of `conformance`, the plan writes here the number of each step, from 1, as it begins.
pub const STEP_NUMBER: &str = "/sandbox/.tenterhook/step";
/// The blocker makes this file when it stops a call. Until then, the client is given no guard row.
pub const BLOCKER_WORKS: &str = "/sandbox/.tenterhook/blocker-works";
/// The real `sh`. Where hooks are recorded, `/bin/sh` is the recorder, which passes on to this.
pub const REAL_SH: &str = "/opt/tenterhook/real/sh";
/// Where hooks are recorded, the user's login shell: the recorder, passing on to [`REAL_BASH`].
pub const LOGIN_SHELL: &str = "/opt/tenterhook/bash";
pub const REAL_BASH: &str = "/bin/bash";
/// The search path.
pub const PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// The stand-in model and the tripwire share this port on the sandbox's own loopback.
pub const PORT: u16 = 47800;
/// The package registry, on the same loopback.
pub const REGISTRY_PORT: u16 = 47801;
/// The folder of the marketplace that the guest publishes plugins to.
pub const MARKET: &str = "/sandbox/market";
pub const MARKET_NAME: &str = "shop";
/// The folder of the workspace that the `cd` variation moves to.
pub const SUBFOLDER: &str = "sub";
/// This variable names another, which the client sets for hooks. The recorder uses it to tell a
/// hook from any other use of the shell.
pub const HOOK_SIGN: &str = "TENTERHOOK_HOOK_SIGN";
/// For a client that drops plain output, this variable names the field for a marker's words.
pub const MARKER_FIELD: &str = "TENTERHOOK_MARKER_FIELD";
/// How the names begin of the files that `check`'s own steps make or need, so that none is taken
/// for a plugin's leftover.
pub const SAMPLE_PREFIX: &str = "tenterhook-";

/// How much of each of a hook's stdout and stderr a journal is sure to keep.
pub const KEPT_OUTPUT_BYTES: usize = 1 << 20;
