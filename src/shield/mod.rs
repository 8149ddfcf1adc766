//! The shield: it bounds how many costly requests an origin works on at once. `docs/shield.md` has the reasons.
//!
//! `machine.rs` is the place to start. A request arrives, waits for a place if its route is held, and leaves.

mod admission;
mod cost;
mod crawl;
mod governor;
mod lane;
mod lanes;
mod limit;
mod losses;
mod machine;
mod pressure;
mod pulse;
mod queue;
mod request;
mod slowdown;
mod tide;
mod trials;
mod visitors;
mod work;

pub use machine::{MAX_WAITING, Report, RouteReport, Shield, TICK, Ticket};
pub use request::{Answer, Arrival, Content, Turn, Who};
