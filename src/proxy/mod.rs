//! The proxy. Pingora parses and forwards HTTP; this module owns the sockets and the deadlines,
//! gathers each request's facts for the gate, and turns its outcome into a response.

mod batch;
mod compat;
mod connection;
mod exchange;
mod facts;
mod failure;
mod filters;
mod forward_auth;
mod forwarding;
mod headers;
mod http2;
mod listener;
mod origin;
mod reply;
mod route;
mod stream;
mod tls;
mod transport;

pub use connection::Edge;
pub use listener::{BoundListener, Socket};
pub use reply::Reply;
