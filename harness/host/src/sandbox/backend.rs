//! What the Docker sandbox and the embedded one are each given, and what each answers.

use tenterhook_core::format::container::Quota;
use tenterhook_core::format::sandbox::SandboxRecord;

use super::options::Tools;
use crate::cache::Cache;
use crate::installation::Installation;
use crate::platform::Platform;
use crate::progress::Monitor;

/// What a sandbox needs besides the content of its root and the guest's streams.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// The guest's only argument.
    pub argument: &'static str,
    pub platform: Platform,
    pub installation: &'a Installation,
    pub tools: &'a Tools,
    pub quota: Quota,
    /// A local Docker image to build on.
    pub base_image: Option<&'a str>,
    pub cache: &'a Cache,
    pub monitor: &'a Monitor,
}

/// How an attempt to run the guest ended, if not in an error.
pub enum Outcome {
    /// The guest started, and has gone.
    Ran(Box<SandboxRecord>),
    /// The cached client does not match its pin, so nothing started.
    ClientDamaged,
}
