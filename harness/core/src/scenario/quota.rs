//! What a run's sandbox may use.

use super::world::Limits;
use crate::format::Format;
use crate::format::container::Quota;

impl Limits {
    /// These limits, with the format's default for each that is not set.
    pub fn quota(self, format: Format) -> Quota {
        // The kernel rounds a size to its pages, and the gate compares what was asked with what it got.
        let whole_mebibytes = |bytes: u64| bytes >> 20 << 20;
        let default = Quota::default_in(format);
        Quota {
            processes: self.processes.unwrap_or(default.processes),
            memory_bytes: self
                .memory_bytes
                .map_or(default.memory_bytes, whole_mebibytes),
            scratch_bytes: self
                .disk_bytes
                .map_or(default.scratch_bytes, whole_mebibytes),
        }
    }
}
