//! Keeps a busy thread's requests in step, in batches that fit its cache.

use std::task::Poll;
use std::time::{Duration, Instant};

use tokio::sync::Semaphore;

/// Measured: 16 to 32 do equally well, and fewer cost more system calls than they save.
const BATCH: usize = 24;

/// Starts one batch of requests each time that a worker looks for new events.
///
/// Otherwise a busy worker starts every request that has arrived before it reads any response, and
/// each has left the cache by the time that its response comes.
pub struct Turnstile {
    places: Semaphore,
    /// Other work, such as a flood of handshakes, can make those looks rare. Requests must not starve then.
    patience: Duration,
}

impl Default for Turnstile {
    fn default() -> Self {
        Self { places: Semaphore::new(BATCH), patience: Duration::from_millis(20) }
    }
}

impl Turnstile {
    pub async fn pass(&self) {
        let arrived = Instant::now();
        let _place = self.places.acquire().await;
        if arrived.elapsed() < self.patience {
            // Returns after the worker's next look.
            tokio::task::yield_now().await;
        }
    }
}

/// Goes to the back of this thread's queue, so that a batch takes each step together: all the
/// decisions, then all the writes. That keeps each step's code in cache, and wakes the reader of
/// the writes once and not for each. With nothing else queued it returns at once.
pub async fn let_others_catch_up() {
    let mut has_yielded = false;
    std::future::poll_fn(|cx| {
        if std::mem::replace(&mut has_yielded, true) {
            return Poll::Ready(());
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    /// How many of a hundred requests still wait after each of the worker's rounds.
    fn waiting_after_rounds<const ROUNDS: usize>(turnstile: &Turnstile, round: Duration) -> [usize; ROUNDS] {
        let mut waiting = Vec::from_iter((0..100).map(|_| Box::pin(turnstile.pass())));
        std::array::from_fn(|_| {
            waiting.retain_mut(|request| request.now_or_never().is_none());
            std::thread::sleep(round);
            waiting.len()
        })
    }

    #[test]
    fn each_round_starts_one_batch() {
        let turnstile = Turnstile { patience: Duration::MAX, ..Turnstile::default() };
        assert_eq!(waiting_after_rounds(&turnstile, Duration::ZERO), [100, 100 - BATCH, 100 - 2 * BATCH]);
    }

    #[test]
    fn a_long_round_starts_all_that_waited_through_it() {
        let turnstile = Turnstile::default();
        let [_, waiting] = waiting_after_rounds(&turnstile, turnstile.patience);
        assert_eq!(waiting, 0);
    }
}
