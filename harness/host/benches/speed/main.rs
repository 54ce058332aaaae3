//! tenterhook's time and memory, against the floor: the bare client through the same frames.
//! `scripts/bench` runs it.
//!
//! Nothing here uses the library. tenterhook is measured as a program, and the floor has a driver
//! of its own, which is this same executable started inside the floor's sandbox.

mod cases;
mod client;
mod driver;
mod error;
mod floor;
mod measure;
mod model;
mod rig;
mod script;
mod table;

use std::env;
use std::num::NonZeroUsize;
use std::process::ExitCode;

use cases::{CASES, Case};
use error::Result;
use rig::Rig;
use table::Table;

const TARGET_MISSED: u8 = 1;
const CANNOT_MEASURE: u8 = 2;

fn main() -> ExitCode {
    match run() {
        Ok(code) => code,
        Err(error) => {
            eprintln!("bench: {error}");
            ExitCode::from(CANNOT_MEASURE)
        }
    }
}

fn run() -> Result<ExitCode> {
    // cargo adds `--bench`.
    let arguments: Vec<String> = env::args().skip(1).filter(|it| it != "--bench").collect();
    match arguments.as_slice() {
        [only] if only == driver::ARGUMENT => {
            driver::drive()?;
            Ok(ExitCode::SUCCESS)
        }
        [] => bench("all", None),
        [name] => bench(name, None),
        [name, count] => {
            let rounds: NonZeroUsize = count.parse().or(Err("the count must be 1 or more"))?;
            bench(name, Some(rounds.get()))
        }
        _ => Err("give at most a case and a count".into()),
    }
}

/// Measures the cases of this name. Without `rounds`, each takes its own number.
fn bench(name: &str, rounds: Option<usize>) -> Result<ExitCode> {
    let cases = cases_named(name)?;
    let rig = Rig::new()?;
    let mut table = Table::begin()?;
    for case in cases {
        (case.measure)(&rig, rounds.unwrap_or(case.rounds), &mut table)?;
    }
    if table.all_targets_met() {
        Ok(ExitCode::SUCCESS)
    } else {
        Ok(ExitCode::from(TARGET_MISSED))
    }
}

fn cases_named(name: &str) -> Result<Vec<Case>> {
    if name == "all" {
        return Ok(CASES.into());
    }
    let Some(case) = CASES.into_iter().find(|case| case.name == name) else {
        let names = CASES.map(|case| case.name).join(", ");
        return Err(format!("there is no case {name:?}; give all, {names}").into());
    };
    Ok(vec![case])
}
