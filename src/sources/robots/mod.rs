//! Each host's robots.txt.

mod bodies;
mod copies;
mod load;
mod site;
mod slot;
mod stored;

pub use bodies::Bodies;
pub use copies::Copies;
pub use load::{fetch_as_served, fetch_robots, robots_url};
pub use site::{Plan, SiteRobots};
pub use slot::Slot;
