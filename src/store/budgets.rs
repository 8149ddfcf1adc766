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
    /// Those keyed by an address or host. They live apart so that a flood cannot evict a fleet's.
    chosen_by_clients: Cache<u64, FullAt>,
    hasher: RandomState,
}

impl Default for Budgets {
    fn default() -> Self {
        let (fleets, chosen_by_clients) = (Cache::new(MAX_BUDGETS), Cache::new(MAX_BUDGETS));
        Self { fleets, chosen_by_clients, hasher: RandomState::default() }
    }
}

impl Budgets {
    /// Takes one request from `budget`, or says how long until it holds one.
    pub fn spend(&self, site: &str, budget: &Budget, now: SystemTime) -> Result<(), Duration> {
        let table = match (budget.holder, budget.host) {
            (Holder::Fleet(..), None) => &self.fleets,
            _ => &self.chosen_by_clients,
        };
        let key = self.hasher.hash_one((site, budget));
        let Ok(full_at) = table.get_or_insert_with(&key, || Ok::<_, std::convert::Infallible>(FullAt::default()));
        take(&full_at, budget.rate, since_epoch(now).as_nanos() as u64)
    }
}

fn take(full_at: &AtomicU64, rate: Rate, now: u64) -> Result<(), Duration> {
    let interval = rate.interval.as_nanos() as u64;
    let latest = now + interval * u64::from(rate.burst - 1);
    let debit = |full_at: u64| (full_at <= latest).then(|| full_at.max(now) + interval);
    match full_at.try_update(Ordering::Relaxed, Ordering::Relaxed, debit) {
        Ok(_) => Ok(()),
        Err(full_at) => Err(Duration::from_nanos(full_at - latest)),
    }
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
            .map(|second| budgets.spend("shop", &FLEET, at(second)).err().map_or(0, |wait| wait.as_secs()));
        assert_eq!(waits, [0, 0, 0, 10, 6, 0, 10, 0, 0, 0, 10]);
    }

    #[test]
    fn a_flood_of_addresses_is_bounded_and_refills_no_fleet() {
        let budgets = Budgets::default();
        while budgets.spend("shop", &FLEET, at(0)).is_ok() {}
        for address in 0..MAX_BUDGETS as u32 + 50_000 {
            let budget = Budget { holder: Holder::Address("other", Ipv4Addr::from(address).into()), ..FLEET };
            assert!(budgets.spend("shop", &budget, at(0)).is_ok());
        }
        assert!(budgets.chosen_by_clients.len() <= MAX_BUDGETS);
        assert!(budgets.spend("shop", &FLEET, at(0)).is_err());
    }
}
