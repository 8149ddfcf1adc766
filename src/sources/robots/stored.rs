//! A site's last good copies, as `state_dir` holds them: one file, each distinct body once.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::SystemTime;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};

use super::{Bodies, SiteRobots};
use crate::policy::{Published, Replaced};
use crate::robots::Robots;
use crate::sources::state::{Record, StateDir};

#[derive(Serialize, Deserialize)]
struct StoredSite {
    site: String,
    /// In base64, since a robots.txt need not be UTF-8.
    bodies: Vec<String>,
    hosts: Vec<StoredHost>,
}

#[derive(Serialize, Deserialize)]
struct StoredHost {
    host: String,
    https: bool,
    /// A place in `bodies`.
    current: usize,
    replaced: Vec<(usize, SystemTime)>,
    known_since: Option<SystemTime>,
    fetched: Option<SystemTime>,
    rejected_since: Option<SystemTime>,
}

impl Record for StoredSite {
    const KIND: &'static str = "robots";
}

impl SiteRobots {
    pub(super) fn save(&self, state: &StateDir) {
        let plan = self.plan.load_full();
        let (mut bodies, mut places) = (Vec::new(), HashMap::new());
        let mut place = |robots: &Arc<Robots>| {
            *places.entry(robots.body().as_ptr()).or_insert_with(|| {
                bodies.push(robots.clone());
                bodies.len() - 1
            })
        };
        let mut hosts = Vec::new();
        for slot in self.slots() {
            let (published, history) = (slot.published.load(), slot.history.lock());
            hosts.extend(published.is_loaded().then(|| StoredHost {
                host: slot.host.to_string(),
                https: slot.https.load(Ordering::Relaxed),
                current: place(&published.current),
                replaced: published.replaced.iter().map(|copy| (place(&copy.robots), copy.at)).collect(),
                known_since: published.known_since,
                fetched: history.fetched,
                rejected_since: history.rejected_since,
            }));
        }
        let bodies = bodies.iter().map(|robots| BASE64_STANDARD.encode(robots.body())).collect();
        state.write(&plan.state_key(), &StoredSite { site: plan.site().name.clone(), bodies, hosts });
    }

    pub(super) fn restore(&self, state: &StateDir, bodies: &Bodies, now: SystemTime) {
        let plan = self.plan.load();
        let Some(stored) = state.read::<StoredSite>(&plan.state_key()) else { return };
        let compile = |text: &String| Some(bodies.compile(BASE64_STANDARD.decode(text).ok()?));
        let compiled: Vec<Option<Arc<Robots>>> = stored.bodies.iter().map(compile).collect();
        let body = |place: usize| compiled.get(place).cloned().flatten();

        let mut slots = self.slots.write();
        for host in stored.hosts {
            let Some((pinned, current)) = plan.admits(&host.host).zip(body(host.current)) else { continue };
            let replaced = host.replaced.iter().filter_map(|&(place, at)| Some(Replaced { robots: body(place)?, at }));
            let slot = self.new_slot(&host.host, pinned);
            slot.published.store(Arc::new(Published {
                replaced: replaced.collect(),
                known_since: host.known_since.or(Some(now)),
                ..Published::new(current)
            }));
            slot.https.store(host.https, Ordering::Relaxed);
            slot.due.set(now);
            slot.used.set(host.fetched.unwrap_or(now));
            let mut history = slot.history.lock();
            (history.fetched, history.stored, history.rejected_since) =
                (host.fetched, host.fetched, host.rejected_since);
            drop(history);
            slots.insert(host.host.into(), slot);
        }
    }
}
