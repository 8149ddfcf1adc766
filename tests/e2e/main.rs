//! The real binary, against loopback servers and real programs.

#[path = "../common/mod.rs"]
mod common;
mod support;

mod commands;
mod field_reports;
mod forwarding;
mod limits;
mod public_data;
mod reload;
mod sources;
mod telemetry;
mod verification;
