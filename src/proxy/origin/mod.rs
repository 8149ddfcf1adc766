//! HTTP/1 connections to origins, which robotgate keeps and lends to Pingora a request at a time.
//!
//! Pingora's pool is built for threads that share it, and spends a task, a system call and some
//! sixty atomic operations on each use. It still holds the connections that speak TLS or HTTP/2,
//! whose state is inside Pingora.

mod idle;
mod latch;
mod loan;
mod socket;

pub use idle::MAX_IDLE;
pub use latch::Latch;
pub use loan::Loan;
