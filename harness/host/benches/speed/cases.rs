//! What is measured, and the target for each. A target for time is a multiple of the floor's.

use std::fs;
use std::net::TcpListener;
use std::path::Path;
use std::time::Instant;

use serde_json::{Value, json};

use crate::error::Result;
use crate::measure::{self, PeakMemory, Round};
use crate::rig::{Cache, Job, Release, Rig};
use crate::table::Table;

type Measure = fn(&Rig, usize, &mut Table) -> Result<()>;

pub struct Case {
    pub name: &'static str,
    /// How many rounds it takes by default.
    pub rounds: usize,
    /// Takes a number of rounds, and adds the case's rows to the table.
    pub measure: Measure,
}

const fn case(name: &'static str, rounds: usize, measure: Measure) -> Case {
    Case {
        name,
        rounds,
        measure,
    }
}

pub const CASES: [Case; 11] = [
    case("embedded", 7, embedded),
    case("docker", 5, docker),
    case("cold", 5, cold),
    case("guard", 7, guard),
    case("check", 5, check),
    case("first-release", 7, first_release),
    case("audit", 7, audit),
    case("packages", 3, packages),
    case("steps", 1, steps),
    case("rows", 3, rows),
    case("cells", 2, cells),
];

const GUARD_CASE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/cases/good-guard");
const LIFECYCLE_PLUGIN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/builtin/plugin");

const REGISTRY_VARIABLES: [&str; 4] = [
    "npm_config_registry",
    "PIP_INDEX_URL",
    "UV_DEFAULT_INDEX",
    "TENTERHOOK_DEBIAN_MIRROR",
];

struct Comparison {
    rounds: Vec<Round>,
    memory: PeakMemory,
}

/// Warms up, records the frames for the floor, and then lets tenterhook and the floor take turns.
fn compare(rig: &Rig, job: &Job, plugin: &Path, count: usize) -> Result<Comparison> {
    // Sampling slows a run, so memory comes from this one, which is not timed.
    let mut recorded = rig.prepare(job)?;
    let memory = measure::peak_memory(&mut recorded.command)?;
    let floors = rig.floors(&recorded, plugin)?;

    let mut rounds = Vec::new();
    for index in 0..count {
        let mut round = Round::default();
        // They swap places, so that neither always finds the machine as the other left it.
        let tenterhook_goes_first = index % 2 == 1;
        if tenterhook_goes_first {
            round.seconds = rig.time(job)?.wall;
        }
        for floor in &floors {
            round.floor_seconds += measure::time(&mut floor.command())?.wall;
        }
        if !tenterhook_goes_first {
            round.seconds = rig.time(job)?.wall;
        }
        rounds.push(round);
    }
    Ok(Comparison { rounds, memory })
}

fn embedded(rig: &Rig, rounds: usize, table: &mut Table) -> Result<()> {
    let job = Job::new("run lifecycle");
    let compared = compare(rig, &job, Path::new(LIFECYCLE_PLUGIN), rounds)?;
    table.ratio("`lifecycle`, warm, embedded", &compared.rounds, Some(1.1));
    table.memory("Peak memory, warm", &compared.memory, 60.0);
    Ok(())
}

fn docker(rig: &Rig, rounds: usize, table: &mut Table) -> Result<()> {
    let mut job = Job::new("run lifecycle");
    job.sandbox = "docker";
    let compared = compare(rig, &job, Path::new(LIFECYCLE_PLUGIN), rounds)?;
    table.ratio("`lifecycle`, warm, Docker", &compared.rounds, Some(1.7));
    Ok(())
}

fn cold(rig: &Rig, rounds: usize, table: &mut Table) -> Result<()> {
    // The pinned toolbox would be a download.
    let mut job = Job::new("run lifecycle --toolbox machine");
    job.cache = Cache::Cold;
    let compared = compare(rig, &job, Path::new(LIFECYCLE_PLUGIN), rounds)?;
    table.ratio("`lifecycle`, cold, embedded", &compared.rounds, Some(2.5));
    table.memory("Peak memory, cold", &compared.memory, 60.0);
    Ok(())
}

/// The guard's scenario with no variation, and with its two steps repeated to make this many.
fn guard_scenario(steps: usize) -> Result<String> {
    let text = fs::read_to_string(format!("{GUARD_CASE}/scenario.toml"))?;
    let first_step = text.find("[[step]]").ok_or("the scenario has no step")?;
    let plugin = json!(format!("{GUARD_CASE}/plugin"));
    let repeated = text[first_step..].repeat(steps / 2);
    Ok(format!("plugin = {plugin}\n\n{repeated}"))
}

fn compare_guard(rig: &Rig, steps: usize, rounds: usize) -> Result<Comparison> {
    rig.write("guard.toml", &guard_scenario(steps)?)?;
    let plugin = Path::new(GUARD_CASE).join("plugin");
    compare(rig, &Job::new("run guard.toml"), &plugin, rounds)
}

fn guard(rig: &Rig, rounds: usize, table: &mut Table) -> Result<()> {
    let compared = compare_guard(rig, 2, rounds)?;
    table.ratio("A guard, 2 steps", &compared.rounds, Some(2.0));
    Ok(())
}

fn steps(rig: &Rig, rounds: usize, table: &mut Table) -> Result<()> {
    let few = compare_guard(rig, 20, 3 * rounds)?;
    let ratio_of_few = table.ratio("A guard, 20 steps", &few.rounds, None);
    let many = compare_guard(rig, 200, rounds)?;
    let ratio_of_many = table.ratio("A guard, 200 steps", &many.rounds, None);
    // The client's own turns slow down as the conversation grows. So tenterhook's cost is linear
    // if the ratio does not grow.
    let growth = ratio_of_many / ratio_of_few;
    table.figure("The ratio at 200 steps over that at 20", growth, 1.2);
    table.memory("Peak memory, 200 steps", &many.memory, 100.0);
    Ok(())
}

/// The same guard, and as many rows that it refuses as rows that it lets through.
fn write_table(rig: &Rig, rows: usize) -> Result<()> {
    let list = |command| {
        json!(Vec::from_iter(
            (0..rows / 2).map(|row| format!("{command} {row}"))
        ))
    };
    let plugin = json!(format!("{GUARD_CASE}/plugin"));
    let (deny, allow) = (list("touch forbidden"), list("touch fine"));
    rig.write(
        "table.toml",
        &format!("plugin = {plugin}\n[[guard]]\ndeny = {deny}\nallow = {allow}\n"),
    )
}

/// Here the floor is a step. What a run costs besides its steps is taken off theirs, but not off
/// the rows'.
fn rows(rig: &Rig, count: usize, table: &mut Table) -> Result<()> {
    const STEPS: usize = 50;
    let of_table = Job::new("run table.toml");
    let time_steps = |steps| -> Result<f64> {
        rig.write("guard.toml", &guard_scenario(steps)?)?;
        Ok(rig.time(&Job::new("run guard.toml"))?.wall)
    };
    write_table(rig, 1000)?;
    time_steps(2)?;
    let mut rounds = Vec::new();
    for _ in 0..count {
        let a_step = (time_steps(STEPS + 2)? - time_steps(2)?) / STEPS as f64;
        rounds.push(Round {
            seconds: rig.time(&of_table)?.wall,
            floor_seconds: a_step * 1000.0,
        });
    }
    table.ratio("1,000 guard rows, over as many steps", &rounds, Some(0.125));

    let measured = |rows| -> Result<[f64; 2]> {
        write_table(rig, rows)?;
        let start = Instant::now();
        let peak = measure::peak_memory(&mut rig.prepare(&of_table)?.command)?;
        Ok([
            start.elapsed().as_secs_f64(),
            peak.host + peak.launcher + peak.guest,
        ])
    };
    let ([time, memory], [long_time, long_memory]) = (measured(1000)?, measured(10_000)?);
    table.figure(
        "Time of 10,000 rows, over that of 1,000",
        long_time / time,
        11.0,
    );
    table.figure("Peak memory of the same", long_memory / memory, 11.0);
    Ok(())
}

fn one_hook(matcher: &str, command: &str) -> Value {
    json!([{ "matcher": matcher, "hooks": [{ "type": "command", "command": command }] }])
}

fn write_five_hooks(rig: &Rig) -> Result<()> {
    let manifest = json!({ "name": "five", "version": "1.0.0" });
    let hooks = json!({ "hooks": {
        "SessionStart": one_hook("", "echo The house rules apply."),
        "UserPromptSubmit": one_hook("", "echo Keep it short."),
        "PreToolUse": one_hook("Bash", "cat >/dev/null"),
        "PostToolUse": one_hook("Write", "cat >/dev/null"),
        "Stop": one_hook("", "cat >/dev/null"),
    } });
    rig.write("five/.claude-plugin/plugin.json", &manifest.to_string())?;
    rig.write("five/hooks/hooks.json", &hooks.to_string())
}

fn check(rig: &Rig, rounds: usize, table: &mut Table) -> Result<()> {
    write_five_hooks(rig)?;
    // One run after the other, as the floor takes them.
    let job = Job::new("check five --jobs 1");
    let compared = compare(rig, &job, &rig.path("five"), rounds)?;
    table.ratio(
        "`check`, five hooks, all three runs",
        &compared.rounds,
        Some(1.5),
    );
    Ok(())
}

/// Here the floor is the first release, which made no trials and observed nothing.
fn first_release(rig: &Rig, count: usize, table: &mut Table) -> Result<()> {
    write_five_hooks(rig)?;
    for (arguments, label) in [
        ("check five", "`check`, five hooks, over release 0.1.0"),
        ("check five --jobs 1", "The same, with `--jobs 1`"),
    ] {
        let now = Job::new(arguments);
        let mut then = Job::new(arguments);
        then.release = Release::First;
        table.ratio(label, &in_turns(rig, &now, &then, count)?, Some(2.5));
    }
    Ok(())
}

/// Here the floor is `check`.
fn audit(rig: &Rig, count: usize, table: &mut Table) -> Result<()> {
    write_five_hooks(rig)?;
    let rounds = in_turns(rig, &Job::new("audit five"), &Job::new("check five"), count)?;
    table.ratio("`audit`, five hooks, over `check`", &rounds, Some(1.0));
    Ok(())
}

fn in_turns(rig: &Rig, job: &Job, floor: &Job, count: usize) -> Result<Vec<Round>> {
    rig.warm_up(job)?;
    rig.warm_up(floor)?;
    let mut rounds = Vec::new();
    for _ in 0..count {
        rounds.push(Round {
            seconds: rig.time(job)?.wall,
            floor_seconds: rig.time(floor)?.wall,
        });
    }
    Ok(rounds)
}

/// A plugin whose hooks install an npm package and a Python one. Once those are cached, the
/// registries' addresses are changed to a port that only counts who calls.
fn packages(rig: &Rig, rounds: usize, table: &mut Table) -> Result<()> {
    let install =
        r#"cd "$CLAUDE_PLUGIN_DATA" && npm install ms@2.1.3 >&2 && node -p 'require("ms")(1)'"#;
    let hooks = json!({ "hooks": {
        "SessionStart": one_hook("", install),
        "UserPromptSubmit": one_hook("", "uv run -q --with six==1.16.0 python -c 'import six'"),
    } });
    rig.write("needy/.claude-plugin/plugin.json", r#"{ "name": "needy" }"#)?;
    rig.write("needy/hooks/hooks.json", &hooks.to_string())?;
    let job = Job::new("check needy");
    rig.time(&job)?;

    let counter = TcpListener::bind("127.0.0.1:0")?;
    counter.set_nonblocking(true)?;
    let address = format!("http://{}/", counter.local_addr()?);
    for _ in 0..rounds {
        let mut prepared = rig.prepare(&job)?;
        for variable in REGISTRY_VARIABLES {
            prepared.command.env(variable, &address);
        }
        measure::time(prepared.command.args(["--deadline", "60"]))?;
    }
    let requests = counter.incoming().map_while(|call| call.ok()).count();
    table.figure(
        "Requests to a registry in a warm `check` with packages",
        requests as f64,
        0.0,
    );
    Ok(())
}

/// Here the floor is the time that two cores would take if neither were ever idle.
fn cells(rig: &Rig, count: usize, table: &mut Table) -> Result<()> {
    for cell in 0..20 {
        rig.write(&format!("cells/{cell}.toml"), &guard_scenario(2)?)?;
    }
    let warm_up = Job::new("run cells/0.toml --jobs 2");
    rig.time(&warm_up)?;
    let mut rounds = Vec::new();
    for _ in 0..count {
        let time = rig.time(&Job::new("run cells --jobs 2"))?;
        rounds.push(Round {
            seconds: time.wall,
            floor_seconds: time.cpu / 2.0,
        });
    }
    let label = "20 cells, `--jobs 2`, over half their CPU time";
    table.ratio(label, &rounds, Some(1.15));
    Ok(())
}
