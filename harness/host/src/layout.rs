//! The fixed paths inside a sandbox, on which the image, the guest and the gate agree.

/// The only writable place: a bounded tmpfs that allows execution. `/tmp` links to its `tmp`.
pub const SCRATCH: &str = "/sandbox";
/// The folder of the client's executable, which keeps the file name that it has in its archive.
pub const CLIENT_DIR: &str = "/opt/client";
/// tenterhook's own executable. It runs as PID 1, with [`GUEST_ARGUMENT`] as its only argument.
pub const GUEST: &str = "/opt/tenterhook/guest";
pub const GUEST_ARGUMENT: &str = "__guest";
/// A link to the guest. Under this name it is the emitter that the synthetic plugin and the blocker call.
pub const EMITTER: &str = "/opt/tenterhook/mark";
/// The machine's `sh`. Where hooks are recorded, `/bin/sh` links to the guest, which passes on to this.
pub const REAL_SH: &str = "/opt/tenterhook/real/sh";
/// Where hooks are recorded: the login shell of uid 1000, a link to the guest, which passes on to [`REAL_BASH`].
pub const LOGIN_SHELL: &str = "/opt/tenterhook/bash";
pub const REAL_BASH: &str = "/bin/bash";
/// The search path inside the sandbox.
pub const PATH: &str = "/usr/local/bin:/usr/bin:/bin";
