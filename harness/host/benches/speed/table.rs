//! Prints each figure beside its target, as a row of the table in `docs/performance.md`.

use std::{fs, thread};

use crate::error::Result;
use crate::measure::{PeakMemory, Round};

pub struct Table {
    all_targets_met: bool,
}

impl Table {
    /// Prints the state of the machine, and the table's heading.
    pub fn begin() -> Result<Self> {
        let cores = thread::available_parallelism()?;
        let loads = fs::read_to_string("/proc/loadavg")?;
        let load = loads.split(' ').next().unwrap_or_default();
        println!("{cores} cores, at a load of {load}\n");
        println!("| Case | Measured | Detail | Target |\n|---|---|---|---|");
        Ok(Self {
            all_targets_met: true,
        })
    }

    pub fn all_targets_met(&self) -> bool {
        self.all_targets_met
    }

    /// Prints and returns the ratio of the medians. The detail has the range of the rounds' ratios.
    pub fn ratio(&mut self, label: &str, rounds: &[Round], target: Option<f64>) -> f64 {
        let time = median(rounds.iter().map(|round| round.seconds));
        let floor = median(rounds.iter().map(|round| round.floor_seconds));
        let ratio = time / floor;

        let ratios = sorted(
            rounds
                .iter()
                .map(|round| round.seconds / round.floor_seconds),
        );
        let count = ratios.len();
        let range = format!("{:.2} to {:.2}", ratios[0], ratios[count - 1]);
        let detail = format!("{time:.2} s over {floor:.2} s; {range}, n = {count}");
        let outcome = match target {
            Some(target) => self.record_outcome(&format!("{target:.2}"), ratio <= target),
            None => String::new(),
        };
        println!("| {label} | {ratio:.2} | {detail} | {outcome} |");
        ratio
    }

    pub fn figure(&mut self, label: &str, value: f64, target: f64) {
        let outcome = self.record_outcome(&format!("{target:.2}"), value <= target);
        println!("| {label} | {value:.2} | | {outcome} |");
    }

    pub fn memory(&mut self, label: &str, peak: &PeakMemory, target_mib: f64) {
        let PeakMemory {
            host,
            launcher,
            guest,
        } = *peak;
        let sum = host + launcher + guest;
        // A process that was never seen must not pass for a small one.
        let all_were_seen = host > 0.0 && launcher > 0.0 && guest > 0.0;
        let is_met = all_were_seen && sum < target_mib;
        let outcome = self.record_outcome(&format!("{target_mib} MiB"), is_met);
        let detail = format!("host {host:.0}, launcher {launcher:.0}, guest {guest:.0}");
        println!("| {label} | {sum:.0} MiB | {detail} | {outcome} |");
    }

    /// Returns the text of the last column.
    fn record_outcome(&mut self, target: &str, is_met: bool) -> String {
        if is_met {
            return format!("{target}, met");
        }
        self.all_targets_met = false;
        format!("{target}, **missed**")
    }
}

fn sorted(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let values = sorted(values);
    let lower = values[(values.len() - 1) / 2];
    let upper = values[values.len() / 2];
    lower.midpoint(upper)
}
