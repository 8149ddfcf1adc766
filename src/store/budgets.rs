//! Rate limits by the generic cell rate algorithm: one timestamp for each budget.

use std::hash::BuildHasher;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use foldhash::quality::RandomState;
use quick_cache::sync::Cache;

use crate::clock::since_epoch;
use crate::policy::{Budget, Holder, Rate};

/// About 100 bytes each. A budget that is evicted starts again full, which errs towards serving.
const MAX_BUDGETS: usize = 200_000;

/// When the budget will be full again, in nanoseconds since the epoch.
type FullAt = Arc<AtomicU64>;

#[derive(Debug)]
pub struct Budgets {
    /// One for each site, agent and identity.
    fleets: Cache<u64, FullAt>,
    /// Those keyed by an address, host or pass. They live apart so that a flood cannot evict a fleet's.
    chosen_by_clients: Cache<u64, FullAt>,
    hasher: RandomState,
}

impl Default for Budgets {
    fn default() -> Self {
        let (fleets, chosen_by_clients) = (Cache::new(MAX_BUDGETS), Cache::new(MAX_BUDGETS));
        Self { fleets, chosen_by_clients, hasher: RandomState::default() }
    }
}

/// One budget's state.
pub struct Account {
    full_at: FullAt,
    rate: Rate,
}

impl Budgets {
    pub fn account(&self, site: &str, budget: &Budget) -> Account {
        let table = match (budget.holder, budget.host) {
            (Holder::Fleet(..), None) => &self.fleets,
            _ => &self.chosen_by_clients,
        };
        let key = self.hasher.hash_one((site, budget));
        let Ok(full_at) = table.get_or_insert_with(&key, || Ok::<_, std::convert::Infallible>(FullAt::default()));
        Account { full_at, rate: budget.rate }
    }
}

impl Account {
    /// Takes one request, or says how long until there is one.
    pub fn take(&self, now: SystemTime) -> Result<(), Duration> {
        let debit = |full_at| {
            self.wait(full_at, now).is_zero().then(|| full_at.max(nanos(now)) + self.rate.interval.as_nanos() as u64)
        };
        self.full_at
            .try_update(Ordering::Relaxed, Ordering::Relaxed, debit)
            .map(drop)
            .map_err(|full_at| self.wait(full_at, now))
    }

    /// As [`Self::take`], but takes nothing.
    pub fn check(&self, now: SystemTime) -> Result<(), Duration> {
        let wait = self.wait(self.full_at.load(Ordering::Relaxed), now);
        if wait.is_zero() { Ok(()) } else { Err(wait) }
    }

    /// Takes on what other replicas have spent.
    pub fn empty_until(&self, full_at: SystemTime) {
        self.full_at.fetch_max(nanos(full_at), Ordering::Relaxed);
    }

    fn wait(&self, full_at: u64, now: SystemTime) -> Duration {
        let tolerance = self.rate.interval.as_nanos() as u64 * u64::from(self.rate.burst - 1);
        Duration::from_nanos(full_at.saturating_sub(nanos(now) + tolerance))
    }
}

fn nanos(time: SystemTime) -> u64 {
    since_epoch(time).as_nanos() as u64
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use super::*;
    use crate::policy::Identity;

    const RATE: Rate = Rate { interval: Duration::from_secs(10), burst: 3 };
    const FLEET: Budget = Budget { rate: RATE, holder: Holder::Fleet("GPTBot", Identity::Verified), host: None };

    fn at(seconds: u64) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000 + seconds)
    }

    #[test]
    fn a_burst_is_followed_by_one_request_each_interval() {
        let budgets = Budgets::default();
        let waits = [0, 0, 0, 0, 4, 10, 10, 99, 99, 99, 99]
            .map(|second| budgets.account("shop", &FLEET).take(at(second)).err().map_or(0, |wait| wait.as_secs()));
        assert_eq!(waits, [0, 0, 0, 10, 6, 0, 10, 0, 0, 0, 10]);
    }

    #[test]
    fn a_flood_of_addresses_is_bounded_and_refills_no_fleet() {
        let budgets = Budgets::default();
        while budgets.account("shop", &FLEET).take(at(0)).is_ok() {}
        for address in 0..MAX_BUDGETS as u32 + 50_000 {
            let budget = Budget { holder: Holder::Address("other", Ipv4Addr::from(address).into()), ..FLEET };
            assert!(budgets.account("shop", &budget).take(at(0)).is_ok());
        }
        assert!(budgets.chosen_by_clients.len() <= MAX_BUDGETS);
        assert!(budgets.account("shop", &FLEET).take(at(0)).is_err());
    }
}
