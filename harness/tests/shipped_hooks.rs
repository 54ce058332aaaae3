//! shipped_hooks
