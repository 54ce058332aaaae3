//! A list of reasons to reject a receipt.
//!
//! This is all that the code which checks the evidence can write to, so that code cannot fail a
//! plugin or excuse it.

use crate::format::journal::RowIndex;

#[derive(Clone, Debug, PartialEq)]
pub struct Rejection<Breach> {
    pub breach: Breach,
    /// The rows that show it.
    pub rows: Vec<RowIndex>,
}

/// In the order found. It is generic because a frame reader has a narrower kind of breach.
#[derive(Clone, Debug)]
pub struct Rejections<Breach>(Vec<Rejection<Breach>>);

impl<Breach> Rejections<Breach> {
    pub fn add(&mut self, breach: Breach, rows: impl IntoIterator<Item = RowIndex>) {
        self.0.push(Rejection {
            breach,
            rows: rows.into_iter().collect(),
        });
    }

    pub fn iter(&self) -> impl Iterator<Item = &Rejection<Breach>> {
        self.0.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn retain(&mut self, keep: impl FnMut(&Rejection<Breach>) -> bool) {
        self.0.retain(keep);
    }
}

impl<Breach> Default for Rejections<Breach> {
    fn default() -> Self {
        Self(Vec::new())
    }
}
