//! The words for what a receipt does not prove, and for the isolation that was in force.

use insta::assert_snapshot;

use crate::advice::{isolation, limits};
use crate::format::Format;
use crate::format::container::{Container, Quota};
use crate::format::frozen::Limit;
use crate::format::observation::Hindrance;
use crate::format::pin::Origin;
use crate::tests::sketch::{Sketch, ran, shell};

/// Its pin does not change with the built-in ones.
fn sketch() -> Sketch {
    let mut sketch = Sketch::of(&[shell("SessionEnd", "hook")]);
    sketch.inputs.pin.version = "2.1.200".into();
    sketch.inputs.pin.platform = "linux-x64".into();
    sketch
}

fn sound_container() -> Container {
    Container::promised("docker", Quota::default_in(Format::V1))
}

fn weak_container() -> Container {
    Container {
        read_only_root: false,
        privileged: true,
        no_new_privileges: false,
        memory_bytes: None,
        not_enforced: vec![Limit::Memory.to_string(), Limit::Swap.to_string()],
        ..sound_container()
    }
}

#[test]
fn of_any_receipt() {
    let limits = limits::of_receipt(&sketch().inputs, Some(&sound_container()));
    assert_snapshot!(limits.join("\n"));
}

#[test]
fn of_a_pin_on_first_use_and_a_sandbox_with_gaps() {
    let mut inputs = sketch().inputs;
    inputs.pinned = Origin::FirstUse;
    assert_snapshot!(limits::of_receipt(&inputs, Some(&weak_container())).join("\n"));
}

#[test]
fn of_a_run_with_blind_spots_and_a_lone_witness() {
    let mut sketch = sketch();
    sketch.frames.blind_spots = vec!["one thing", "another"];
    // Only the first of these has frames.
    sketch
        .run(ran("Stop", "hook"))
        .run(ran("SessionEnd", "hook"));
    assert_snapshot!(sketch.report().limits.join("\n"));
}

#[test]
fn of_a_run_that_could_not_be_observed() {
    let sketch = Sketch::unobserved(&[shell("Stop", "hook")], Hindrance::NoNotifications);
    let limits = sketch.report().limits;
    // The first names the built-in pin, which changes.
    assert_snapshot!(limits[1..].join("\n"));
}

#[test]
fn of_a_run_of_probes_alone() {
    let mut sketch = sketch();
    sketch.steps(&["probe = 'first'\nexpect = { build = 'plugin' }"]);
    assert_snapshot!(sketch.report().limits.join("\n"));
}

#[test]
fn the_isolation_of_a_sound_sandbox_and_of_a_weak_one() {
    let mut text = String::new();
    for container in [sound_container(), weak_container()] {
        for line in isolation::summary(&container) {
            text += &format!("{}: {}\n", line.label, line.text);
        }
        text += "\n";
    }
    assert_snapshot!(text);
}
