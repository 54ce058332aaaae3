//! The search for the two neighbours, among versions in order, between which an outcome changes. It does no I/O.

use std::collections::BTreeSet;

/// A verdict is trusted once this many runs agree on it.
const REPEATS: usize = 2;

/// By the versions' places in the list.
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

/// `run` is given a version's place and the number of the attempt. It gives the outcome, or none where the run shows
/// nothing. `last` is the place of the newest version, and the oldest is 0.
pub fn search<O: PartialEq, E>(
    last: usize,
    mut run: impl FnMut(usize, usize) -> Result<Option<O>, E>,
) -> Result<Conclusion<O>, E> {
    let mut trusted = |version| {
        let Some(outcome) = run(version, 0)? else {
            return Ok(None);
        };
        for attempt in 1..REPEATS {
            if run(version, attempt)?.as_ref() != Some(&outcome) {
                return Ok(None);
            }
        }
        Ok(Some(outcome))
    };
    let Some(from) = trusted(0)? else {
        return Ok(Conclusion::Unsure(0));
    };
    let Some(mut to) = trusted(last)? else {
        return Ok(Conclusion::Unsure(last));
    };
    if from == to {
        return Ok(Conclusion::Same(from));
    }
    let (mut last_old, mut first_new, mut skipped) = (0, last, BTreeSet::new());
    loop {
        let middle = usize::midpoint(last_old, first_new);
        let untried = (last_old + 1..first_new).filter(|version| !skipped.contains(version));
        let Some(version) = untried.min_by_key(|version| version.abs_diff(middle)) else {
            return Ok(Conclusion::Changed {
                last_old,
                first_new,
                from,
                to,
            });
        };
        match trusted(version)? {
            Some(outcome) if outcome == from => last_old = version,
            Some(outcome) => (first_new, to) = (version, outcome),
            None => _ = skipped.insert(version),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[derive(Clone, Copy, Debug, PartialEq)]
    enum Version {
        Steady(bool),
        Flaky,
        Broken,
    }

    /// The conclusion, and every run that it took.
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
        #![proptest_config(crate::testing::seeded(500))]

        #[test]
        fn one_change_is_found_in_either_direction_by_halving(old in 1..300usize, new in 1..300usize, from: bool) {
            let (conclusion, runs) = searched(&[vec![Version::Steady(from); old], vec![Version::Steady(!from); new]].concat());
            prop_assert_eq!(conclusion, Conclusion::Changed { last_old: old - 1, first_new: old, from, to: !from });
            prop_assert!(runs.len() <= REPEATS * (3 + (old + new).ilog2() as usize));
        }

        #[test]
        fn whatever_the_versions_do_the_conclusion_is_true(
            versions in prop::collection::vec(
                prop_oneof![4 => any::<bool>().prop_map(Version::Steady), 1 => Just(Version::Flaky), 1 => Just(Version::Broken)],
                2..40,
            ),
        ) {
            let ((conclusion, runs), last) = (searched(&versions), versions.len() - 1);
            let is_steady = |version: usize| matches!(versions[version], Version::Steady(_));
            prop_assert_eq!(BTreeSet::from_iter(&runs).len(), runs.len());
            match conclusion {
                Conclusion::Changed { last_old, first_new, from, to } => {
                    prop_assert!(last_old < first_new && from != to && versions[0] == Version::Steady(from));
                    prop_assert_eq!((versions[last_old], versions[first_new]), (Version::Steady(from), Version::Steady(to)));
                    prop_assert!(!(last_old + 1..first_new).any(is_steady));
                }
                Conclusion::Same(outcome) => prop_assert_eq!([versions[0], versions[last]], [Version::Steady(outcome); 2]),
                Conclusion::Unsure(end) => prop_assert!((end == 0 || end == last) && !is_steady(end)),
            }
        }
    }

    #[test]
    fn an_error_ends_the_search() {
        let run = |version: usize, _| {
            if version == 4 {
                Err("no network")
            } else {
                Ok(Some(version == 0))
            }
        };
        assert_eq!(search(8, run), Err("no network"));
    }
}
