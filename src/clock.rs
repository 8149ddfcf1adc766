//! The time that the proxy hands to its pure parts.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant, SystemTime};

/// The wall clock as it was at start, moving steadily since. Stepping the system's clock then
/// neither empties budgets nor postpones refreshes.
pub fn now() -> SystemTime {
    static START: LazyLock<(SystemTime, Instant)> = LazyLock::new(|| (SystemTime::now(), Instant::now()));
    START.0 + START.1.elapsed()
}

pub fn since_epoch(time: SystemTime) -> Duration {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
}

/// Up to a tenth shorter, so that replicas and hosts drift apart.
pub fn jittered(period: Duration) -> Duration {
    period.mul_f64(1.0 - fastrand::f64() / 10.0)
}

/// The wait after `failures` in a row: `first`, doubling up to `most`.
pub fn backoff(failures: u32, first: Duration, most: Duration) -> Duration {
    jittered(first.saturating_mul(1 << failures.saturating_sub(1).min(20)).min(most))
}

/// A time, to the millisecond, that threads share. It starts at the epoch.
#[derive(Debug, Default)]
pub struct AtomicTime(AtomicU64);

impl AtomicTime {
    pub fn get(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_millis(self.0.load(Ordering::Relaxed))
    }

    pub fn set(&self, time: SystemTime) {
        let millis = since_epoch(time).as_millis() as u64;
        // Most calls change nothing, and a store would take the cache line from other threads.
        if self.0.load(Ordering::Relaxed) != millis {
            self.0.store(millis, Ordering::Relaxed);
        }
    }
}
