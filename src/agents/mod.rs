//! Who a User-Agent header claims to be.

mod agent;
mod catalogue;
mod claim;
mod domain;
mod products;

pub use agent::{Agent, AgentEntry, AgentId, ListId, Purpose};
pub use catalogue::{Catalogue, CatalogueError, RangeList};
pub use claim::{Claim, Unlisted};
pub use domain::DnsDomain;
