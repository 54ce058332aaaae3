//! Prints each figure beside its target, as a row of the table in `docs/performance.md`.

use crate::Result;
use crate::measure::Peak;

pub struct Table {
    all_met: bool,
}

impl Table {
    pub fn begin() -> Result<Self> {
        let (cores, load) = (
            std::thread::available_parallelism()?,
            std::fs::read_to_string("/proc/loadavg")?,
        );
        println!(
            "{cores} cores, at a load of {}\n",
            load.split(' ').next().unwrap_or_default()
        );
        println!("| Case | Measured | Detail | Target |\n|---|---|---|---|");
        Ok(Self { all_met: true })
    }

    pub fn all_met(&self) -> bool {
        self.all_met
    }

    /// The ratio of the medians, which is returned, and the range of the ratios within each round.
    pub fn ratio(
        &mut self,
        label: &str,
        times: &[f64],
        floors: &[f64],
        target: Option<f64>,
    ) -> f64 {
        let (time, floor) = (median(times), median(floors));
        let rounds = sorted(
            times
                .iter()
                .zip(floors)
                .map(|(time, floor)| time / floor)
                .collect(),
        );
        let (count, ratio) = (rounds.len(), time / floor);
        let detail = format!(
            "{time:.2} s over {floor:.2} s; {:.2} to {:.2}, n = {count}",
            rounds[0],
            rounds[count - 1]
        );
        let verdict = target.map(|target| self.verdict(&format!("{target:.2}"), ratio <= target));
        println!(
            "| {label} | {ratio:.2} | {detail} | {} |",
            verdict.unwrap_or_default()
        );
        ratio
    }

    pub fn figure(&mut self, label: &str, value: f64, target: f64) {
        println!(
            "| {label} | {value:.2} | | {} |",
            self.verdict(&format!("{target:.2}"), value <= target)
        );
    }

    pub fn memory(
        &mut self,
        label: &str,
        &Peak {
            host,
            launcher,
            guest,
        }: &Peak,
        target: f64,
    ) {
        let sum = host + launcher + guest;
        // A process that was never seen must not pass for a small one.
        let verdict = self.verdict(
            &format!("{target} MiB"),
            sum < target && host.min(launcher).min(guest) > 0.0,
        );
        println!(
            "| {label} | {sum:.0} MiB | host {host:.0}, launcher {launcher:.0}, guest {guest:.0} | {verdict} |"
        );
    }

    fn verdict(&mut self, target: &str, met: bool) -> String {
        self.all_met &= met;
        format!("{target}, {}", if met { "met" } else { "**missed**" })
    }
}

fn sorted(mut values: Vec<f64>) -> Vec<f64> {
    values.sort_by(f64::total_cmp);
    values
}

fn median(values: &[f64]) -> f64 {
    let values = sorted(values.to_vec());
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}
