//! Sends what a worker's requests have written in one run, where each would send its own between other work.
//!
//! A send runs through the kernel's whole network stack, and may wake a reader on another core. In a run, that code
//! stays in cache and the reader is woken once. Nothing waits for a run to fill, and any order of tasks is correct.

use std::task::{Context, Poll, Waker};

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::wire::Wire;

/// Only one thread uses it, so the lock is never contended.
#[derive(Default)]
pub struct Outbox {
    posted: Mutex<Vec<(Wire, Waker)>>,
    has_post: Notify,
}

impl Outbox {
    /// Offers the socket what `wire` has queued. What it does not take, and any error, are left for the caller.
    pub async fn offer(&self, wire: &Wire) {
        let mut is_posted = false;
        std::future::poll_fn(|cx| {
            if is_posted || !wire.is_sending() {
                return Poll::Ready(());
            }
            is_posted = true;
            let mut posted = self.posted.lock();
            if posted.is_empty() {
                self.has_post.notify_one();
            }
            posted.push((wire.clone(), cx.waker().clone()));
            Poll::Pending
        })
        .await;
    }

    pub async fn send_for_ever(&self) {
        loop {
            self.has_post.notified().await;
            for (wire, owner) in self.posted.lock().drain(..) {
                _ = wire.poll_send(&mut Context::from_waker(&owner));
                owner.wake();
            }
        }
    }
}
