//! What is taken from a subject, what is chosen for a miss, and what the cache keeps. The tests that
//! start npm and pip are among the live ones.

mod cached;
mod demand;
mod reading;

use super::group::{Basis, Group};

/// Each want as its name and versions, with a mark for any basis but `Named`.
fn spelt(group: &Group) -> String {
    let wants = group.wants.iter().map(|want| {
        let mark = match want.basis {
            Basis::Named => "",
            Basis::Indirect => "(indirect)",
            Basis::Locked => "(locked)",
            Basis::Preferred => "(preferred)",
            Basis::OtherSource => "(elsewhere)",
        };
        format!("{}:{}{mark}", want.name, want.versions)
    });
    Vec::from_iter(wants).join(" ")
}
