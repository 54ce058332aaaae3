//! [`replay`], which needs no client and works on every system.

use std::path::Path;

use tenterhook_core::report::Report;

use crate::error::{Error, Result};
use crate::replay::StoredReceipts;

/// Opens one receipt, a folder or a `.tar.gz`, and rebuilds its verdict from the evidence.
///
/// With `signers`, an `allowed_signers` file, a receipt that none of its keys signed is rejected.
///
/// # Errors
///
/// When the path holds no receipt, several, or one of a later format. A damaged receipt is not an
/// error: its report says [`Verdict::Rejected`](crate::Verdict::Rejected).
pub fn replay(receipt: impl AsRef<Path>, signers: Option<&Path>) -> Result<Report> {
    let path = receipt.as_ref();
    let stored = StoredReceipts::find(&[path], signers)?;
    if stored.paths().len() > 1 {
        let cause = format!("{} holds several receipts", path.display());
        return Err(Error::input(cause, "name one of them"));
    }
    Ok(stored.replay_first()?.judged.report)
}
