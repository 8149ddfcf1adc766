//! All sites' copies: learning hosts, refreshing them a few at a time, and bounding their number.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::Semaphore;

use super::load::{Load, load};
use super::slot::Change;
use super::{Bodies, Plan, SiteRobots, Slot};
use crate::agents::Catalogue;
use crate::config::{RobotsSource, Site};
use crate::sources::state::StateDir;
use crate::sources::{Documents, Web};
use crate::telemetry::{METRICS, SourceReport};
use crate::{clock, lint};

const MAX_BYTES: usize = 256 << 20;
const KNOWN_FETCHES: usize = 16;
/// Clients invent hosts, so first loads queue apart and cannot hold up the refreshes.
const FIRST_FETCHES: usize = 4;
const MAX_QUEUED_FIRST_FETCHES: usize = 256;
const LONGEST_WAIT: Duration = Duration::from_secs(2);
const LEARNED_LOG_LINES_PER_MINUTE: u32 = 20;

pub struct Copies {
    /// By site name.
    sites: Mutex<HashMap<String, Arc<SiteRobots>>>,
    pub bodies: Arc<Bodies>,
    learned: AtomicUsize,
    known_fetches: Semaphore,
    first_fetches: Semaphore,
    first_queue: Arc<Semaphore>,
    /// A minute since the epoch, and the lines logged in it.
    logged: Mutex<(u64, u32)>,
    web: Arc<Web>,
    runtime: Handle,
}

impl Copies {
    pub fn new(bodies: Arc<Bodies>, web: Arc<Web>) -> Self {
        Self {
            sites: Mutex::default(),
            bodies,
            learned: AtomicUsize::new(0),
            known_fetches: Semaphore::new(KNOWN_FETCHES),
            first_fetches: Semaphore::new(FIRST_FETCHES),
            first_queue: Arc::new(Semaphore::new(MAX_QUEUED_FIRST_FETCHES)),
            logged: Mutex::default(),
            web,
            runtime: Handle::current(),
        }
    }

    /// Sites keep their copies by name. Returns each plan's.
    pub fn configure(&self, plans: Vec<Plan>, documents: &Documents, state: &StateDir) -> Vec<Arc<SiteRobots>> {
        let now = clock::now();
        let before = self.sites.lock().clone();
        let configure = |plan: Arc<Plan>| {
            let robots = before.get(&plan.site().name).cloned().unwrap_or_else(|| {
                let robots = SiteRobots::new(plan.clone());
                robots.restore(state, &self.bodies, now);
                Arc::new(robots)
            });
            robots.follow(plan.clone(), now);
            if let RobotsSource::File(path) = &plan.site().robots
                && let Some((file, slot)) = documents.robots.get(path).zip(robots.find(""))
            {
                let load = file.error.clone().map_or_else(|| Load::Rules(file.value.clone(), None), Load::Unreachable);
                self.record(&robots, plan.site(), &slot, load);
                // Files are watched, not fetched.
                slot.due.set(now + Duration::from_secs(u32::MAX.into()));
            }
            robots
        };
        let sites: Vec<_> = plans.into_iter().map(Arc::new).map(configure).collect();
        *self.sites.lock() = sites.iter().map(|site| (site.plan.load().site().name.clone(), site.clone())).collect();
        self.evict(false);
        sites
    }

    /// The slot for a request's host. A host not met before starts to load.
    pub fn visit(self: &Arc<Self>, site: &Arc<SiteRobots>, host: &str, https: bool, now: SystemTime) -> Arc<Slot> {
        let slot = site.find(host).unwrap_or_else(|| self.learn(site, host, https, now));
        if !slot.host.is_empty() {
            slot.used.set(now);
            // A site with both schemes is crawled by https, so that copy is the one to hold.
            if https && !slot.https.load(Ordering::Relaxed) {
                slot.https.store(true, Ordering::Relaxed);
                slot.due.set(SystemTime::UNIX_EPOCH);
            }
        }
        slot
    }

    fn learn(self: &Arc<Self>, site: &Arc<SiteRobots>, host: &str, https: bool, now: SystemTime) -> Arc<Slot> {
        let slot = site.new_slot(host, false);
        slot.used.set(now);
        slot.https.store(https, Ordering::Relaxed);
        let held = site.slots.write().entry(host.into()).or_insert_with(|| slot.clone()).clone();
        if Arc::ptr_eq(&held, &slot) {
            if self.learned.fetch_add(1, Ordering::Relaxed) >= site.plan.load().config.max_hosts {
                self.evict(false);
            }
            self.start(site, &slot, now);
        }
        held
    }

    /// Waits for a load, but not past two seconds from when that began.
    pub async fn catch_up(self: &Arc<Self>, site: &Arc<SiteRobots>, slot: &Arc<Slot>, now: SystemTime) {
        let loaded = slot.loaded.notified();
        if slot.is_behind(now)
            && let Some(started) = self.start(site, slot, now)
            && let Ok(left) = (started + LONGEST_WAIT).duration_since(now)
        {
            _ = tokio::time::timeout(left, loaded).await;
        }
    }

    /// Starts the refreshes that are due, and keeps the copies within their memory.
    pub fn sweep(self: &Arc<Self>, now: SystemTime) {
        for site in self.all() {
            let in_use_since = now - 2 * site.plan.load().site().robots_refresh;
            let is_due =
                |slot: &&Arc<Slot>| slot.due.get() <= now && (slot.is_pinned() || slot.used.get() >= in_use_since);
            let due = Vec::from_iter(site.slots.read().values().filter(is_due).cloned());
            for slot in due {
                self.start(&site, &slot, now);
            }
        }
        while self.bodies.heap_size() > MAX_BYTES && self.evict(true) > 0 {}
        METRICS.learned_hosts.set(self.learned.load(Ordering::Relaxed) as i64);
    }

    /// Returns when the load now under way began, unless the queue is full.
    fn start(self: &Arc<Self>, site: &Arc<SiteRobots>, slot: &Arc<Slot>, now: SystemTime) -> Option<SystemTime> {
        let mut history = slot.history.lock();
        if history.loading_since.is_some() {
            return history.loading_since;
        }
        if matches!(site.plan.load().site().robots, RobotsSource::File(_)) {
            return None;
        }
        let is_first = !slot.is_pinned() && history.fetched.is_none();
        let place = is_first.then(|| self.first_queue.clone().try_acquire_owned()).transpose().ok()?;
        history.loading_since = Some(now);
        let (copies, site, slot, validator) = (self.clone(), site.clone(), slot.clone(), history.validator.clone());
        self.runtime.spawn(async move {
            let _turn = if is_first { &copies.first_fetches } else { &copies.known_fetches }.acquire().await;
            let (plan, https) = (site.plan.load_full(), slot.https.load(Ordering::Relaxed));
            let load = load(&plan, &slot.host, https, validator, &copies.web, &copies.bodies).await;
            // A reload may have changed the source meanwhile.
            if site.plan.load().state_key() == plan.state_key() {
                copies.record(&site, plan.site(), &slot, load);
            }
            if https != slot.https.load(Ordering::Relaxed) {
                slot.due.set(SystemTime::UNIX_EPOCH);
            }
            slot.history.lock().loading_since = None;
            slot.loaded.notify_waiters();
            drop(place);
        });
        Some(now)
    }

    fn record(&self, robots: &SiteRobots, site: &Site, slot: &Slot, load: Load) {
        let now = clock::now();
        let change = slot.record(load, site, &self.bodies, now);
        robots.unsaved.fetch_or(change.store, Ordering::Relaxed);
        if change.failed {
            METRICS.source_failures.with_label_values(&["robots", &site.name]).inc();
        }
        if (change.announce || change.new_error.is_some()) && (slot.is_pinned() || self.may_log_learned(now)) {
            announce(site, slot, &change, &robots.plan.load().config.catalogue);
        }
    }

    fn may_log_learned(&self, now: SystemTime) -> bool {
        let (minute, mut logged) = (clock::since_epoch(now).as_secs() / 60, self.logged.lock());
        *logged = (minute, if logged.0 == minute { logged.1.saturating_add(1) } else { 1 });
        logged.1 <= LEARNED_LOG_LINES_PER_MINUTE
    }

    /// Drops the least recently used learned hosts if there are too many, or if `regardless`. A
    /// sixteenth go at once, to spread the cost of finding them. Returns how many went.
    fn evict(&self, regardless: bool) -> usize {
        let sites = self.sites.lock();
        let mut learned = Vec::new();
        for site in sites.values() {
            let slots = site.slots.read();
            learned.extend(
                slots.values().filter(|slot| !slot.is_pinned()).map(|slot| (slot.used.get(), site, slot.clone())),
            );
        }
        let max_hosts = sites.values().next().map_or(0, |site| site.plan.load().config.max_hosts);
        let excess = learned.len().saturating_sub(max_hosts).max(regardless.into());
        let count = if excess == 0 { 0 } else { excess.max(learned.len() / 16).min(learned.len()) };
        if count > 0 {
            learned.select_nth_unstable_by_key(count - 1, |(used, ..)| *used);
        }
        for (_, site, slot) in &learned[..count] {
            site.slots.write().remove(&slot.host);
        }
        self.learned.store(learned.len() - count, Ordering::Relaxed);
        count
    }

    pub fn have_been_tried(&self) -> bool {
        let tried = |slot: &Arc<Slot>| !slot.is_pinned() || slot.history.lock().tried;
        self.all().iter().all(|site| site.slots.read().values().all(tried))
    }

    pub fn reports(&self, now: SystemTime) -> Vec<SourceReport> {
        self.all().iter().map(|site| site.report(now)).collect()
    }

    /// Blocks.
    pub fn save(&self, state: &StateDir) {
        self.all().iter().filter(|site| site.unsaved.swap(false, Ordering::Relaxed)).for_each(|site| site.save(state));
    }

    fn all(&self) -> Vec<Arc<SiteRobots>> {
        self.sites.lock().values().cloned().collect()
    }
}

fn announce(site: &Site, slot: &Slot, change: &Change, catalogue: &Catalogue) {
    let (published, source) = (slot.published.load(), &site.robots);
    let subject = if slot.host.is_empty() { format!("site {}", site.name) } else { format!("host {}", slot.host) };
    let rules = published.current.rule_count();
    match &change.new_error {
        Some(error) if rules > 0 => {
            tracing::warn!("{subject}: robots.txt from {source} did not load, keeping the last good copy: {error}");
        }
        Some(error) => {
            tracing::warn!("{subject}: robots.txt from {source} did not load, so no rules are in force: {error}")
        }
        None if rules > 0 => tracing::info!("{subject}: loaded robots.txt from {source}: {rules} rules"),
        None => tracing::warn!(
            "{subject}: robots.txt from {source} has no rules ({}), so nothing is enforced. Publish a robots.txt \
             that disallows something, or name a file with `robots:` or --robots",
            change.absence.as_deref().unwrap_or(published.current.why_no_rules()),
        ),
    }
    for error in change.announce.then(|| lint::errors(&published.current, catalogue)).into_iter().flatten() {
        let lint::Finding { code, line, consequence, fix, .. } = error;
        tracing::error!("{subject}: robots.txt line {}: {code}: {consequence} {fix}", line.unwrap_or(1));
    }
    for pattern in site.unread_noindex(&published.current).filter(|_| change.announce) {
        tracing::warn!(
            "{subject}: robots_tag puts noindex on {pattern}, which robots.txt disallows, so no crawler will read it"
        );
    }
}
