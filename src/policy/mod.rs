//! The decision: who a request claims to be, whether that is true, and what the rules say.
//! Nothing here reads a clock, a file or the network.

mod action;
mod identity;
mod judge;
mod published;
mod ranges;
mod site;
mod verdict;
mod visitor;

pub use action::{Action, Rate};
pub use identity::{DnsAnswer, Evidence, Identity, weigh};
pub use judge::judge;
pub use published::{Published, Replaced};
pub use ranges::{LoadedList, Ranges};
pub use site::{Exempt, Mode, PolicyRule, SitePolicy};
pub use verdict::{Budget, Cause, Holder, Leniency, Request, Verdict};
pub use visitor::{Kind, Visitor};
