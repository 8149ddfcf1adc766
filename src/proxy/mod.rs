//! Sockets, and one request from its header to its record. `forward.rs` is the place to start.
//!
//! Pingora parses and frames HTTP. The connections, the deadlines and the order of steps are robotgate's.

mod client;
mod connection;
mod decide;
mod facts;
mod failure;
mod fields;
mod forward;
mod forward_auth;
mod http1;
mod http2;
mod listener;
mod notice;
mod once;
mod origin;
mod outbox;
mod place;
mod relay;
mod reply;
mod request_header;
mod response_header;
mod resume;
mod stream;
mod timer;
mod tls;
mod transport;
mod tunnel;
mod upload;
mod wire;
mod worker;

pub use connection::accept;
pub use listener::BoundListener;
pub use once::answer_once;
pub use origin::OwnRequests;
pub use reply::Reply;
pub use worker::{Edge, Worker};
