//! Any error ends the benchmark and is printed, so none needs a type of its own.

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
