//! The decision: who a request claims to be, whether that is true, and what the rules say.
//! Nothing here reads a clock, a file or the network.

mod action;
mod fetch;
mod identity;
mod judge;
mod published;
mod ranges;
mod signature;
mod site;
mod trap;
mod verdict;
mod visitor;

pub use action::{Action, Rate};
pub use fetch::Fetch;
pub use identity::{DnsAnswer, Evidence, Identity, weigh};
pub use judge::judge;
pub use published::{Published, Replaced};
pub use ranges::{LoadedList, Ranges};
pub use signature::{PublicKey, Signature};
pub use site::{Exempt, Mode, PolicyRule, SitePolicy};
pub use trap::{Exposure, exposure};
pub use verdict::{Budget, Cause, Holder, Leniency, Request, Verdict};
pub use visitor::{Kind, Visitor};
