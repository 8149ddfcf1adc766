//! Keeps a fast origin's 101 from closing the WebSocket that it opens.
//!
//! Pingora queues an "end of body" for a request that has none. If it reads the 101 before it takes
//! that from the queue, it mistakes it for the end of the tunnel. So an upgrade gets a socket of its
//! own that cannot be read until the queue has had its turn.

use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll};

use futures_util::task::AtomicWaker;

/// It starts open, for a TLS handshake.
#[derive(Debug, Default)]
pub struct Latch {
    held: AtomicBool,
    released: AtomicBool,
    reader: AtomicWaker,
}

impl Latch {
    pub fn hold(&self) {
        self.held.store(true, Ordering::Relaxed);
    }

    /// Call just before Pingora queues the end of the body.
    pub fn release(&self) {
        self.released.store(true, Ordering::Relaxed);
        self.reader.wake();
    }

    pub(super) fn poll_open(&self, cx: &mut Context<'_>) -> Poll<()> {
        if !self.held.load(Ordering::Relaxed) {
            return Poll::Ready(());
        }
        self.reader.register(cx.waker());
        if self.released.load(Ordering::Relaxed) {
            // Pending once more, so that the queue wins this round of Pingora's `select!`.
            self.held.store(false, Ordering::Relaxed);
            cx.waker().wake_by_ref();
        }
        Poll::Pending
    }
}
