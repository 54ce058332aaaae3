//! Reads a duration as a scenario writes it, such as `200ms` or `2h`.

use std::ops::RangeInclusive;
use std::time::Duration;

use jiff::{Span, SpanRelativeTo};

use super::error::{Key, ScenarioError};

/// From a second to ten years.
const PLAUSIBLE_SECONDS: RangeInclusive<u64> = 1..=10 * 365 * 24 * 60 * 60;

pub(super) fn parse_duration(text: &str, key: &Key<'_>) -> Result<Duration, ScenarioError> {
    match read_duration(text) {
        Some(duration) if PLAUSIBLE_SECONDS.contains(&duration.as_secs()) => Ok(duration),
        _ => Err(key.error(
            format!("`{text}` is not a duration of a second or more"),
            "write it like `90s`, `45m`, `2h` or `1d`",
        )),
    }
}

pub(super) fn read_duration(text: &str) -> Option<Duration> {
    let span: Span = text.parse().ok()?;
    let signed = span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
    Duration::try_from(signed).ok()
}
