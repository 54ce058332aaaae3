//! What is measured, and the target for each.

use std::path::Path;

use serde_json::json;

use crate::Result;
use crate::measure::{self, Cost};
use crate::rig::{Job, Rig};
use crate::table::Table;

pub struct Case {
    pub name: &'static str,
    pub rounds: usize,
    pub run: fn(&Rig, usize, &mut Table) -> Result<()>,
}

pub const CASES: [Case; 7] = [
    Case {
        name: "embedded",
        rounds: 7,
        run: embedded,
    },
    Case {
        name: "docker",
        rounds: 5,
        run: docker,
    },
    Case {
        name: "cold",
        rounds: 5,
        run: cold,
    },
    Case {
        name: "guard",
        rounds: 7,
        run: guard,
    },
    Case {
        name: "check",
        rounds: 5,
        run: check,
    },
    Case {
        name: "steps",
        rounds: 1,
        run: steps,
    },
    Case {
        name: "cells",
        rounds: 2,
        run: cells,
    },
];

const GUARD: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/cases/good-guard");
const SYNTHETIC: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/builtin/plugin");

/// Wall times, one of each for every round.
struct Times {
    harness: Vec<f64>,
    floor: Vec<f64>,
    peak: measure::Peak,
}

/// Warms up, records the frames for the floor, and then lets the two take turns.
fn compare(rig: &Rig, job: &Job, plugin: &Path, rounds: usize) -> Result<Times> {
    // The sampling slows a run, so memory comes from this one, which is not timed.
    let mut recorded = rig.prepare(job)?;
    let peak = measure::peak(&mut recorded.command)?;
    let floors = rig.floors(&recorded, plugin)?;
    let floor = || {
        floors
            .iter()
            .map(|floor| Ok(measure::cost(&mut floor.command())?.wall))
            .sum::<Result<f64>>()
    };
    let harness = || measure::cost(&mut rig.prepare(job)?.command).map(|cost| cost.wall);
    let mut times = Times {
        harness: Vec::new(),
        floor: Vec::new(),
        peak,
    };
    for round in 0..rounds {
        // Neither always finds the machine as the other left it.
        if round % 2 == 0 {
            times.floor.push(floor()?);
            times.harness.push(harness()?);
        } else {
            times.harness.push(harness()?);
            times.floor.push(floor()?);
        }
    }
    Ok(times)
}

fn lifecycle(rig: &Rig, job: Job, rounds: usize) -> Result<Times> {
    compare(
        rig,
        &Job {
            arguments: &["run", "lifecycle"],
            ..job
        },
        Path::new(SYNTHETIC),
        rounds,
    )
}

fn embedded(rig: &Rig, rounds: usize, table: &mut Table) -> Result<()> {
    let times = lifecycle(rig, Job::default(), rounds)?;
    table.ratio(
        "`lifecycle`, warm, embedded",
        &times.harness,
        &times.floor,
        Some(1.3),
    );
    table.memory("Peak memory, warm", &times.peak, 60.0);
    Ok(())
}

fn docker(rig: &Rig, rounds: usize, table: &mut Table) -> Result<()> {
    let times = lifecycle(
        rig,
        Job {
            docker: true,
            ..Job::default()
        },
        rounds,
    )?;
    table.ratio(
        "`lifecycle`, warm, Docker",
        &times.harness,
        &times.floor,
        Some(1.7),
    );
    Ok(())
}

fn cold(rig: &Rig, rounds: usize, table: &mut Table) -> Result<()> {
    let times = lifecycle(
        rig,
        Job {
            cold: true,
            ..Job::default()
        },
        rounds,
    )?;
    table.ratio(
        "`lifecycle`, cold, embedded",
        &times.harness,
        &times.floor,
        Some(2.5),
    );
    table.memory("Peak memory, cold", &times.peak, 60.0);
    Ok(())
}

/// Writes the guard's scenario with no variation, and its two steps this many times.
fn guard_scenario(rig: &Rig, name: &str, pairs: usize) -> Result<()> {
    let text = std::fs::read_to_string(format!("{GUARD}/scenario.toml"))?;
    let steps = &text[text
        .find("[[step]]")
        .ok_or("the guard's scenario has no step")?..];
    rig.write(
        name,
        &format!(
            "plugin = {}\n\n{}",
            json!(format!("{GUARD}/plugin")),
            steps.repeat(pairs)
        ),
    )
}

fn guarded(rig: &Rig, pairs: usize, rounds: usize) -> Result<Times> {
    guard_scenario(rig, "guard.toml", pairs)?;
    let job = Job {
        arguments: &["run", "guard.toml"],
        ..Job::default()
    };
    compare(rig, &job, &Path::new(GUARD).join("plugin"), rounds)
}

fn guard(rig: &Rig, rounds: usize, table: &mut Table) -> Result<()> {
    let times = guarded(rig, 1, rounds)?;
    table.ratio("A guard, 2 steps", &times.harness, &times.floor, Some(2.0));
    Ok(())
}

fn steps(rig: &Rig, rounds: usize, table: &mut Table) -> Result<()> {
    let few = guarded(rig, 10, 3 * rounds)?;
    let few = table.ratio("A guard, 20 steps", &few.harness, &few.floor, None);
    let times = guarded(rig, 100, rounds)?;
    let many = table.ratio("A guard, 200 steps", &times.harness, &times.floor, None);
    // The client's own turns slow down as the conversation grows, so linear means a ratio that does not grow.
    table.figure("The ratio at 200 steps over that at 20", many / few, 1.2);
    table.memory("Peak memory, 200 steps", &times.peak, 100.0);
    Ok(())
}

fn check(rig: &Rig, rounds: usize, table: &mut Table) -> Result<()> {
    let hook = |matcher: &str, command: &str| json!([{ "matcher": matcher, "hooks": [{ "type": "command", "command": command }] }]);
    let hooks = json!({ "hooks": {
        "SessionStart": hook("", "echo The house rules apply."),
        "UserPromptSubmit": hook("", "echo Keep it short."),
        "PreToolUse": hook("Bash", "cat >/dev/null"),
        "PostToolUse": hook("Write", "cat >/dev/null"),
        "Stop": hook("", "cat >/dev/null"),
    } });
    rig.write(
        "five/.claude-plugin/plugin.json",
        &json!({ "name": "five", "version": "1.0.0" }).to_string(),
    )?;
    rig.write("five/hooks/hooks.json", &hooks.to_string())?;
    // One run after the other, as the floor takes them.
    let job = Job {
        arguments: &["check", "five", "--jobs", "1"],
        ..Job::default()
    };
    let times = compare(rig, &job, &rig.path("five"), rounds)?;
    table.ratio(
        "`check`, five hooks, both runs",
        &times.harness,
        &times.floor,
        Some(1.5),
    );
    Ok(())
}

fn cells(rig: &Rig, rounds: usize, table: &mut Table) -> Result<()> {
    (0..20).try_for_each(|cell| guard_scenario(rig, &format!("cells/{cell}.toml"), 1))?;
    let run = |path| {
        let job = Job {
            arguments: &["run", path, "--jobs", "2"],
            ..Job::default()
        };
        measure::cost(&mut rig.prepare(&job)?.command)
    };
    run("cells/0.toml")?;
    let costs = (0..rounds)
        .map(|_| run("cells"))
        .collect::<Result<Vec<Cost>>>()?;
    let (walls, halves): (Vec<_>, Vec<_>) =
        costs.iter().map(|cost| (cost.wall, cost.cpu / 2.0)).unzip();
    table.ratio(
        "20 cells, `--jobs 2`, over half their CPU time",
        &walls,
        &halves,
        Some(1.15),
    );
    Ok(())
}
