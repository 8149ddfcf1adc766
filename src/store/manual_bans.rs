//! The operator's own bans, which hold on every site and which no pass lifts.
//!
//! Each prefix has one entry, and the latest wins. Lifting a ban writes one that has already ended. So
//! replicas, the store and `state_dir` come to agree in whatever order they meet.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use arc_swap::ArcSwap;
use ipnet::IpNet;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::sources::{Record, StateDir};

/// In force, and as many again that have ended. A longer list belongs in an `address` rule.
const MAX_BANS: usize = 10_000;
/// A replica that was away for longer may bring a lifted ban back.
const REMEMBERED: Duration = Duration::from_secs(30 * 24 * 3600);
const STATE_KEY: &str = "manual";

/// Its times are the wall clock's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ManualBan {
    pub prefix: IpNet,
    pub since: SystemTime,
    /// `None` until it is lifted.
    pub until: Option<SystemTime>,
}

#[derive(Debug, thiserror::Error)]
pub enum BanError {
    #[error("{0} is wider than /8 (IPv6: /16). If that is meant, write a `policy` rule with `address`")]
    TooWide(IpNet),
    #[error("{MAX_BANS} bans are in force. Put such a list in `ranges`, and write a `policy` rule with `address`")]
    TooMany,
}

#[derive(Default)]
pub struct ManualBans {
    /// All that a request reads while there are none.
    has_any: AtomicBool,
    table: ArcSwap<Table>,
    changes: AtomicU64,
    changing: Mutex<()>,
    state: Option<Arc<StateDir>>,
}

#[derive(Default)]
struct Table {
    entries: BTreeMap<IpNet, ManualBan>,
    /// Of the prefixes in force, so that finding an address takes one look for each.
    lengths: BTreeSet<u8>,
}

#[derive(Default, Serialize, Deserialize)]
struct Stored(Vec<ManualBan>);

impl Record for Stored {
    const KIND: &'static str = "bans";
}

impl ManualBan {
    fn is_in_force(&self, now: SystemTime) -> bool {
        self.until.is_none_or(|until| now < until && self.since < until)
    }
}

impl ManualBans {
    /// Starts from those that `state` holds, and saves there.
    pub fn kept_in(state: Arc<StateDir>) -> Self {
        let bans = Self { state: Some(state), ..Self::default() };
        bans.load();
        bans
    }

    /// Takes in what another process has saved. Blocks.
    pub fn load(&self) {
        if let Some(Stored(stored)) = self.state.as_ref().and_then(|state| state.read(STATE_KEY)) {
            self.merge(stored, crate::clock::wall());
        }
    }

    /// Merges into what is stored, since two processes share that during a handover.
    pub async fn save(&self) {
        let (Some(state), entries) = (self.state.clone(), self.entries()) else { return };
        let add_entries = |Stored(stored): &mut Stored| {
            let both = Self::default();
            both.merge(stored.drain(..).chain(entries), crate::clock::wall());
            *stored = both.entries();
        };
        _ = tokio::task::spawn_blocking(move || state.update(STATE_KEY, add_entries)).await;
    }

    #[inline]
    pub fn find(&self, address: IpAddr, now: SystemTime) -> Option<ManualBan> {
        if !self.has_any.load(Ordering::Relaxed) {
            return None;
        }
        let table = self.table.load();
        let around = table.lengths.iter().filter_map(|&length| IpNet::new(address, length).ok());
        around.filter_map(|prefix| table.entries.get(&prefix.trunc())).find(|ban| ban.is_in_force(now)).copied()
    }

    /// Newest first.
    pub fn in_force(&self, now: SystemTime) -> Vec<ManualBan> {
        let mut bans = self.entries();
        bans.retain(|ban| ban.is_in_force(now));
        bans.sort_by_key(|ban| std::cmp::Reverse(ban.since));
        bans
    }

    pub fn add(&self, prefix: IpNet, length: Option<Duration>, now: SystemTime) -> Result<ManualBan, BanError> {
        if prefix.prefix_len() < if prefix.addr().is_ipv4() { 8 } else { 16 } {
            return Err(BanError::TooWide(prefix));
        }
        if self.in_force(now).iter().filter(|other| other.prefix != prefix).count() >= MAX_BANS {
            return Err(BanError::TooMany);
        }
        let since = self.after_last_change(prefix, now);
        let ban = ManualBan { prefix, since, until: length.map(|length| since + length) };
        self.merge([ban], now);
        Ok(ban)
    }

    /// Lifts all that lie within `prefix`, and returns how many this replica knew of.
    pub(super) fn lift(&self, prefix: IpNet, now: SystemTime) -> usize {
        let known = Vec::from_iter(self.in_force(now).iter().map(|ban| ban.prefix).filter(|ban| prefix.contains(ban)));
        let ended = |prefix| {
            let since = self.after_last_change(prefix, now);
            ManualBan { prefix, since, until: Some(since) }
        };
        // Another replica may have banned `prefix` itself a moment ago.
        self.merge(Vec::from_iter(known.iter().copied().chain([prefix]).map(ended)), now);
        known.len()
    }

    /// Those that have ended too.
    pub(super) fn entries(&self) -> Vec<ManualBan> {
        self.table.load().entries.values().copied().collect()
    }

    /// Grows with each change.
    pub(super) fn changes(&self) -> u64 {
        self.changes.load(Ordering::Acquire)
    }

    pub(super) fn merge(&self, incoming: impl IntoIterator<Item = ManualBan>, now: SystemTime) {
        let _changing = self.changing.lock();
        let mut entries = self.table.load().entries.clone();
        for ban in incoming {
            entries.entry(ban.prefix).and_modify(|known| *known = ban.max(*known)).or_insert(ban);
        }
        let (in_force, mut ended): (Vec<_>, Vec<_>) = entries.into_values().partition(|ban| ban.is_in_force(now));
        ended.retain(|ban| now.duration_since(ban.since).unwrap_or_default() < REMEMBERED);
        ended.sort_by_key(|ban| std::cmp::Reverse(ban.since));
        ended.truncate(MAX_BANS);

        let entries = BTreeMap::from_iter(in_force.iter().chain(&ended).map(|ban| (ban.prefix, *ban)));
        if entries != self.table.load().entries {
            let lengths = in_force.iter().map(|ban| ban.prefix.prefix_len()).collect();
            self.table.store(Arc::new(Table { entries, lengths }));
            self.has_any.store(!in_force.is_empty(), Ordering::Relaxed);
            self.changes.fetch_add(1, Ordering::Release);
        }
    }

    /// A change must win over the last, even if that came from a replica whose clock is ahead.
    fn after_last_change(&self, prefix: IpNet, now: SystemTime) -> SystemTime {
        self.table.load().entries.get(&prefix).map_or(now, |last| now.max(last.since + Duration::from_millis(1)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(seconds: u64) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000 + seconds)
    }

    fn net(text: &str) -> IpNet {
        text.parse().unwrap()
    }

    #[test]
    fn a_ban_covers_its_prefix_until_it_ends() {
        let bans = ManualBans::default();
        bans.add(net("203.0.113.0/24"), Some(Duration::from_secs(60)), at(0)).unwrap();
        bans.add(net("203.0.113.9/32"), None, at(0)).unwrap();
        bans.add(net("2001:db8::/48"), None, at(0)).unwrap();
        let banned = |second| {
            ["203.0.113.1", "203.0.113.9", "203.0.114.1", "2001:db8:0:1::1", "2001:db8:1::1"]
                .map(|address| bans.find(address.parse().unwrap(), at(second)).is_some())
        };
        assert_eq!(banned(59), [true, true, false, true, false]);
        assert_eq!(banned(60), [false, true, false, true, false]);
        assert_eq!(bans.lift(net("203.0.0.0/16"), at(1)), 2);
        assert_eq!(banned(1), [false, false, false, true, false]);
    }

    #[test]
    fn replicas_agree_in_either_order_though_their_clocks_do_not() {
        let (ahead, behind, late) = <(ManualBans, ManualBans, ManualBans)>::default();
        ahead.add(net("203.0.113.0/24"), None, at(500)).unwrap();
        behind.merge(ahead.entries(), at(0));
        behind.lift(net("203.0.113.0/24"), at(1));
        assert_eq!(behind.in_force(at(1)), []);
        late.merge(behind.entries(), at(2));
        late.merge(ahead.entries(), at(2));
        ahead.merge(behind.entries(), at(502));
        assert_eq!((late.entries(), ahead.entries()), (behind.entries(), behind.entries()));
    }

    #[test]
    fn the_table_is_bounded() {
        let bans = ManualBans::default();
        let ban = |n: u32, until| ManualBan { prefix: IpAddr::from(n.to_be_bytes()).into(), since: at(0), until };
        bans.merge((0..30_000).map(|n| ban(n, (n >= 10_000).then_some(at(0)))), at(0));
        assert_eq!(bans.entries().len(), 2 * MAX_BANS);
        assert!(matches!(bans.add(net("203.0.113.0/24"), None, at(0)), Err(BanError::TooMany)));
        bans.merge([], at(0) + REMEMBERED);
        assert_eq!(bans.entries().len(), MAX_BANS);
    }
}
