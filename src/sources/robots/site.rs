//! The slots of one site. They outlive reloads.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use arc_swap::ArcSwap;
use foldhash::HashMap;
use parking_lot::{Mutex, RwLock};

use super::Slot;
use crate::config::{Config, RobotsSource, Site};
use crate::policy::{Published, Replaced};
use crate::sources::Pool;
use crate::telemetry::SourceReport;

/// How a site's robots.txt is fetched under the config in force.
pub struct Plan {
    pub config: Arc<Config>,
    pub index: usize,
    pub pool: Option<Arc<Pool>>,
}

pub struct SiteRobots {
    pub(super) plan: ArcSwap<Plan>,
    pub(super) slots: RwLock<HashMap<Box<str>, Arc<Slot>>>,
    /// Copies from before `robots` changed kind, which search engines may still hold.
    inherited: Mutex<Vec<Replaced>>,
    pub(super) unsaved: AtomicBool,
}

impl Plan {
    pub fn site(&self) -> &Arc<Site> {
        &self.config.sites[self.index]
    }

    pub(super) fn serves(&self, host: &str) -> bool {
        self.config.hosts.get(host) == Some(self.index)
    }

    pub(super) fn spells_out(&self, host: &str) -> bool {
        self.config.hosts.get_exact(host) == Some(self.index)
    }

    fn is_per_host(&self) -> bool {
        self.site().robots == RobotsSource::Origin
    }

    /// Whether a slot under `key` belongs here, and if so whether it is pinned.
    pub(super) fn admits(&self, key: &str) -> Option<bool> {
        match self.is_per_host() {
            true => (!key.is_empty() && self.serves(key)).then(|| self.spells_out(key)),
            false => key.is_empty().then_some(true),
        }
    }

    /// Names the site and its source, so that stored copies are never taken for another's.
    pub(super) fn state_key(&self) -> String {
        let site = self.site();
        let source = match &site.robots {
            RobotsSource::Origin => site.upstreams.iter().flat_map(|u| &u.members).map(|m| format!("{m} ")).collect(),
            RobotsSource::Url(url) => url.to_string(),
            RobotsSource::File(path) => path.display().to_string(),
        };
        format!("{} {source}", site.name)
    }
}

impl SiteRobots {
    pub(super) fn new(plan: Arc<Plan>) -> Self {
        let (slots, inherited, unsaved) = Default::default();
        Self { plan: ArcSwap::new(plan), slots, inherited, unsaved }
    }

    /// Drops the slots that `plan` has no use for, and adds those that it spells out.
    pub(super) fn follow(&self, plan: Arc<Plan>, now: SystemTime) {
        let before = self.plan.swap(plan.clone());
        let mut slots = self.slots.write();
        if before.is_per_host() != plan.is_per_host() {
            *self.inherited.lock() = copies_in(slots.values(), now);
        }
        slots.retain(|key, slot| {
            plan.admits(key).inspect(|&pinned| slot.pinned.store(pinned, Ordering::Relaxed)).is_some()
        });

        let moved = before.state_key() != plan.state_key();
        self.unsaved.fetch_or(moved, Ordering::Relaxed);
        let latest = if moved { now } else { now + plan.site().robots_refresh };
        for slot in slots.values() {
            slot.due.set(slot.due.get().min(latest));
        }
        let pinned = if plan.is_per_host() { plan.site().exact_hosts().collect() } else { vec![""] };
        for key in pinned {
            slots.entry(key.into()).or_insert_with(|| self.new_slot(key, true));
        }
    }

    pub(super) fn new_slot(&self, key: &str, pinned: bool) -> Arc<Slot> {
        let published =
            ArcSwap::from_pointee(Published { replaced: self.inherited.lock().clone(), ..Published::default() });
        Arc::new(Slot { host: key.into(), published, pinned: pinned.into(), ..Slot::default() })
    }

    /// The slot that serves `host`, if it has one yet.
    pub fn find(&self, host: &str) -> Option<Arc<Slot>> {
        let slots = self.slots.read();
        slots.get(host).or_else(|| slots.get("")).cloned()
    }

    /// Pinned first, then the most recently used.
    pub fn slots(&self) -> Vec<Arc<Slot>> {
        let mut slots = Vec::from_iter(self.slots.read().values().cloned());
        slots.sort_by_cached_key(|slot| (!slot.is_pinned(), std::cmp::Reverse(slot.used.get())));
        slots
    }

    /// The worst of the hosts that the config spells out. With none, the latest learned host that
    /// has loaded: clients can invent hosts that fail, and must not be able to raise an alarm.
    pub(super) fn report(&self, now: SystemTime) -> SourceReport {
        let mut slots = self.slots();
        match slots.iter().take_while(|slot| slot.is_pinned()).count() {
            0 => {
                let with_rules = slots.iter().find(|slot| slot.published.load().current.rule_count() > 0);
                slots = Vec::from_iter(with_rules.or(slots.first()).cloned());
            }
            pinned => slots.truncate(pinned),
        }
        let oldest = slots.iter().filter_map(|slot| slot.history.lock().fetched).min();
        SourceReport {
            kind: "robots",
            name: self.plan.load().site().name.clone(),
            age: oldest.map(|fetched| now.duration_since(fetched).unwrap_or_default()),
            entries: slots.iter().map(|slot| slot.published.load().current.rule_count()).max().unwrap_or(0),
            error: slots.iter().find_map(|slot| slot.error()),
        }
    }
}

fn copies_in<'a>(slots: impl Iterator<Item = &'a Arc<Slot>>, now: SystemTime) -> Vec<Replaced> {
    let mut copies = Vec::new();
    for published in slots.map(|slot| slot.published.load_full()).filter(|published| published.is_loaded()) {
        copies.push(Replaced { robots: published.current.clone(), at: now });
        copies.extend(published.replaced.iter().cloned());
    }
    let mut seen = HashSet::new();
    copies.retain(|copy| seen.insert(Arc::as_ptr(&copy.robots)));
    copies.truncate(Published::MAX_REPLACED);
    copies.sort_by_key(|copy| copy.at);
    copies
}
