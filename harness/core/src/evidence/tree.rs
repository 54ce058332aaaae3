//! One process tree, as the guest observed it.

use crate::format::journal::RowIndex;
use crate::format::observation::{Activity, Aftermath, Observation};

#[derive(Clone, Copy, Debug)]
pub struct ProcessTree<'a> {
    /// That of the observation.
    pub row: RowIndex,
    pub observation: &'a Observation,
    /// None if nothing outlived the tree's first process.
    pub aftermath: Option<&'a Aftermath>,
}

impl<'a> ProcessTree<'a> {
    /// What it did while its first process ran.
    pub fn activity(&self) -> &'a Activity {
        &self.observation.activity
    }

    /// That, and then what the processes that it left went on to do.
    pub fn activities(&self) -> impl Iterator<Item = &'a Activity> + use<'a> {
        let afterwards = self.aftermath.map(|aftermath| &aftermath.activity);
        [self.activity()].into_iter().chain(afterwards)
    }
}
