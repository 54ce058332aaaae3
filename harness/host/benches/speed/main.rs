//! tenterhook's time and memory, against the floor: the bare client through the same frames. Run `scripts/bench`.
//!
//! Nothing here uses the library. The harness is measured as a program, and the floor has its own driver.

mod cases;
mod driver;
mod floor;
mod measure;
mod model;
mod rig;
mod script;
mod table;

use std::num::NonZeroUsize;
use std::process::ExitCode;

use cases::CASES;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> ExitCode {
    // cargo adds `--bench`.
    let arguments: Vec<String> = std::env::args()
        .skip(1)
        .filter(|argument| argument != "--bench")
        .collect();
    let outcome = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [driver::ARGUMENT] => driver::drive().map(|()| true),
        [] => bench("all", None),
        [case] => bench(case, None),
        [case, count] => bench(case, Some(count)),
        _ => Err("give at most a case and a count".into()),
    };
    match outcome {
        Ok(met) => ExitCode::from(u8::from(!met)),
        Err(error) => {
            eprintln!("bench: {error}");
            ExitCode::from(2)
        }
    }
}

/// Whether every target was met.
fn bench(name: &str, count: Option<&str>) -> Result<bool> {
    let count = count
        .map(str::parse::<NonZeroUsize>)
        .transpose()
        .map_err(|_| "the count must be 1 or more")?;
    let chosen: Vec<_> = CASES
        .iter()
        .filter(|case| name == "all" || name == case.name)
        .collect();
    if chosen.is_empty() {
        return Err(format!(
            "there is no case {name:?}; give all, {}",
            CASES.map(|case| case.name).join(", ")
        )
        .into());
    }
    let rig = rig::Rig::new()?;
    let mut table = table::Table::begin()?;
    for case in chosen {
        (case.run)(
            &rig,
            count.map_or(case.rounds, NonZeroUsize::get),
            &mut table,
        )?;
    }
    Ok(table.all_met())
}
