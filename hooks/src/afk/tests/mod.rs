//! Tests of the three transcript readers that need no executable.

mod generate;
mod late_rows;
mod properties;
