//! An origin's side of one request, in HTTP/1 or HTTP/2, and the connections that carry it.

mod connect;
mod idle;
mod own;
mod session;

pub use connect::{ConnectError, Sockets, connect};
pub use idle::Connections;
pub use own::OwnRequests;
pub use session::{Connection, Origin, Part};
