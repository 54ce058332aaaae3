//! The permission mode that the witnesses give must be the planned one.

use super::sketch::{Sketch, ran, shell};
use crate::evidence::permission_mode::other_mode;

/// The mode that is held against a run whose hook was told `given`.
fn unplanned(planned: &str, given: &str) -> Option<String> {
    let mut sketch = Sketch::of(&[shell("Stop", "hook")]);
    sketch
        .with_key(&format!("mode = '{planned}'"))
        .run(ran("Stop", "hook").given("permission_mode", given));
    sketch.inspect(|facts| other_mode(facts).map(|other| other.mode))
}

#[test]
fn the_scenarios_mode_takes_the_place_of_the_default() {
    assert_eq!(unplanned("plan", "plan"), None);
    assert_eq!(unplanned("plan", "default").as_deref(), Some("default"));
    assert_eq!(unplanned("default", "plan").as_deref(), Some("plan"));
}
