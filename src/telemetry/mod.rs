//! Metrics and logs.

mod decisions;
mod metrics;
mod outcome;
mod sink;
mod warnings;

pub use decisions::log_decision;
pub use metrics::{METRICS, SiteMetrics, SourceReport};
pub use outcome::{Outcome, Refusal};
pub use sink::{flush_logs, start_logs};
pub use warnings::Warning;
