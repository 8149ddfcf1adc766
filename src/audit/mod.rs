//! Replays access logs through the proxy's own decision.

mod entry;
mod html;
mod replay;
mod report;
mod text;
mod top;

pub use entry::Entry;
pub use replay::Replay;
pub use report::Report;
