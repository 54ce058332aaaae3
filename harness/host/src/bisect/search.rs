//! The search for the two neighbours, among versions in order, between which an outcome changes.
//!
//! It does no I/O. A version is known by its place in the list, and the oldest is 0.

use std::collections::BTreeSet;

/// An outcome is trusted once this many runs agree on it.
const REPEATS: usize = 2;

#[derive(Debug, PartialEq, Eq)]
pub enum Conclusion<O> {
    /// Any versions between these two could not be judged.
    Changed {
        last_old: usize,
        first_new: usize,
        from: O,
        to: O,
    },
    /// Both ends have this outcome.
    Same(O),
    /// This end could not be judged, so there is nothing to compare with.
    Unsure(usize),
}

/// Searches the versions from 0 to `newest`.
///
/// `run` is given a version and the number of the attempt, from 0. It gives the outcome, or `None`
/// where the run shows nothing.
pub fn search<O: PartialEq, E>(
    newest: usize,
    mut run: impl FnMut(usize, usize) -> Result<Option<O>, E>,
) -> Result<Conclusion<O>, E> {
    let Some(from) = steady_outcome(0, &mut run)? else {
        return Ok(Conclusion::Unsure(0));
    };
    let Some(mut to) = steady_outcome(newest, &mut run)? else {
        return Ok(Conclusion::Unsure(newest));
    };
    if from == to {
        return Ok(Conclusion::Same(from));
    }
    let mut last_old = 0;
    let mut first_new = newest;
    let mut skipped = BTreeSet::new();
    while let Some(version) = nearest_to_middle(last_old, first_new, &skipped) {
        match steady_outcome(version, &mut run)? {
            Some(outcome) if outcome == from => last_old = version,
            Some(outcome) => {
                first_new = version;
                to = outcome;
            }
            None => {
                skipped.insert(version);
            }
        }
    }
    Ok(Conclusion::Changed {
        last_old,
        first_new,
        from,
        to,
    })
}

/// The outcome on which every attempt agrees, if there is one.
fn steady_outcome<O: PartialEq, E>(
    version: usize,
    run: &mut impl FnMut(usize, usize) -> Result<Option<O>, E>,
) -> Result<Option<O>, E> {
    let Some(outcome) = run(version, 0)? else {
        return Ok(None);
    };
    for attempt in 1..REPEATS {
        if run(version, attempt)?.as_ref() != Some(&outcome) {
            return Ok(None);
        }
    }
    Ok(Some(outcome))
}

/// The next version to try strictly between two others.
fn nearest_to_middle(low: usize, high: usize, skipped: &BTreeSet<usize>) -> Option<usize> {
    let middle = usize::midpoint(low, high);
    (low + 1..high)
        .filter(|version| !skipped.contains(version))
        .min_by_key(|version| version.abs_diff(middle))
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    #[derive(Clone, Copy, Debug, PartialEq)]
    enum Version {
        Steady(bool),
        Flaky,
        Broken,
    }

    impl Version {
        fn is_steady(self) -> bool {
            matches!(self, Self::Steady(_))
        }
    }

    fn any_version() -> impl Strategy<Value = Version> {
        prop_oneof![
            4 => any::<bool>().prop_map(Version::Steady),
            1 => Just(Version::Flaky),
            1 => Just(Version::Broken),
        ]
    }

    /// The conclusion, and the version and attempt of every run that it took.
    fn searched(versions: &[Version]) -> (Conclusion<bool>, Vec<(usize, usize)>) {
        let mut runs = Vec::new();
        let conclusion = search(versions.len() - 1, |version, attempt| {
            runs.push((version, attempt));
            Ok::<_, ()>(match versions[version] {
                Version::Steady(outcome) => Some(outcome),
                Version::Flaky => Some((version + attempt) % 2 == 0),
                Version::Broken => None,
            })
        });
        (conclusion.unwrap(), runs)
    }

    proptest! {
        #![proptest_config(seeded(500))]

        #[test]
        fn one_change_is_found_in_either_direction_by_halving(
            old in 1..300usize,
            new in 1..300usize,
            from: bool,
        ) {
            let mut versions = vec![Version::Steady(from); old];
            versions.extend(vec![Version::Steady(!from); new]);
            let (conclusion, runs) = searched(&versions);
            let change = Conclusion::Changed { last_old: old - 1, first_new: old, from, to: !from };
            prop_assert_eq!(conclusion, change);
            prop_assert!(runs.len() <= REPEATS * (3 + versions.len().ilog2() as usize));
        }

        #[test]
        fn whatever_the_versions_do_the_conclusion_is_true(versions in vec(any_version(), 2..40)) {
            let (conclusion, runs) = searched(&versions);
            let newest = versions.len() - 1;
            prop_assert_eq!(BTreeSet::from_iter(&runs).len(), runs.len());
            match conclusion {
                Conclusion::Changed { last_old, first_new, from, to } => {
                    prop_assert!(last_old < first_new && from != to);
                    prop_assert_eq!(versions[0], Version::Steady(from));
                    prop_assert_eq!(versions[last_old], Version::Steady(from));
                    prop_assert_eq!(versions[first_new], Version::Steady(to));
                    let between = &versions[last_old + 1..first_new];
                    prop_assert!(!between.iter().any(|version| version.is_steady()));
                }
                Conclusion::Same(outcome) => {
                    prop_assert_eq!(versions[0], Version::Steady(outcome));
                    prop_assert_eq!(versions[newest], Version::Steady(outcome));
                }
                Conclusion::Unsure(end) => {
                    prop_assert!(end == 0 || end == newest);
                    prop_assert!(!versions[end].is_steady());
                }
            }
        }
    }

    #[test]
    fn an_error_ends_the_search() {
        let result = search(8, |version, _| match version {
            4 => Err("no network"),
            _ => Ok(Some(version == 0)),
        });
        assert_eq!(result, Err("no network"));
    }
}
