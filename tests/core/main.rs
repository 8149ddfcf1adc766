//! The library's pure parts, through their public interface.

#[path = "../common/mod.rs"]
mod common;

mod agents;
mod config;
mod lint;
mod policy;
mod properties;
mod ranges;
mod robots;
