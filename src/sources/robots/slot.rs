//! One host's robots.txt, and the record of fetching it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use arc_swap::ArcSwap;
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::load::Load;
use crate::clock::{self, AtomicTime};
use crate::config::Site;
use crate::policy::Published;
use crate::robots::Robots;
use crate::sources::fetch::Validator;

/// How long the last good copy outlives a 4xx or an HTML page: as long as crawlers cache it.
const REJECTION_GRACE: Duration = Duration::from_secs(24 * 3600);
const SOONEST_REFRESH: Duration = Duration::from_secs(1);
const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(8);
/// A refresh this late was skipped for want of visitors, and is not merely under way.
const OVERDUE: Duration = Duration::from_millis(500);
/// An unchanged copy's time of fetching is stored this often.
const STORED_AGE: Duration = Duration::from_secs(3600);

#[derive(Debug, Default)]
pub struct Slot {
    /// Empty for the one slot of a site whose hosts share a file or URL.
    pub host: Box<str>,
    pub published: ArcSwap<Published>,
    /// The config spells its host out, so it is always refreshed and never evicted.
    pub(super) pinned: AtomicBool,
    pub(super) https: AtomicBool,
    pub(super) used: AtomicTime,
    pub(super) due: AtomicTime,
    pub(super) loaded: Notify,
    pub(super) history: Mutex<History>,
}

#[derive(Debug, Default)]
pub(super) struct History {
    pub loading_since: Option<SystemTime>,
    pub tried: bool,
    pub fetched: Option<SystemTime>,
    pub stored: Option<SystemTime>,
    pub rejected_since: Option<SystemTime>,
    pub validator: Option<Validator>,
    pub failures: u32,
    pub error: Option<String>,
}

/// What a load did.
#[derive(Debug, Default)]
pub(super) struct Change {
    /// The rules are new, or new to this process.
    pub announce: bool,
    /// Why there are none.
    pub absence: Option<String>,
    pub failed: bool,
    /// Set when it differs from the last.
    pub new_error: Option<String>,
    pub store: bool,
}

impl Slot {
    pub(super) fn is_pinned(&self) -> bool {
        self.pinned.load(Ordering::Relaxed)
    }

    /// Whether its rules may be out of date though the source could say so.
    pub fn is_behind(&self, now: SystemTime) -> bool {
        self.due.get() + OVERDUE < now && self.history.lock().failures == 0
    }

    /// Someone is being given the origin's file, which may be newer than this copy, and must not be
    /// refused for obeying it.
    pub fn hasten(&self) {
        let history = self.history.lock();
        if let Some(fetched) = history.fetched.filter(|_| history.failures == 0) {
            self.due.set(self.due.get().min(fetched + SOONEST_REFRESH));
        }
    }

    pub fn error(&self) -> Option<String> {
        self.history.lock().error.clone()
    }

    pub(super) fn record(&self, load: Load, site: &Site, bodies: &super::Bodies, now: SystemTime) -> Change {
        let mut history = self.history.lock();
        let mut change = Change { announce: !history.tried || history.error.is_some(), ..Change::default() };
        history.tried = true;
        let (robots, error) = match load {
            Load::Rules(robots, validator) => {
                history.validator = validator;
                (Some(robots), None)
            }
            Load::Unchanged(validator) => {
                history.validator = Some(validator);
                (None, None)
            }
            Load::Absent(why) => {
                (history.validator, change.absence) = (None, Some(why));
                (Some(bodies.compile(Vec::new())), None)
            }
            Load::Rejected(why) => {
                change.store = history.rejected_since.is_none();
                let since = *history.rejected_since.get_or_insert(now);
                let lapsed = !self.published.load().is_loaded() || since + REJECTION_GRACE <= now;
                history.validator = None;
                (lapsed.then(|| bodies.compile(Vec::new())), Some(why))
            }
            Load::Unreachable(why) => {
                let published = self.published.load();
                if !published.is_loaded() && published.unreachable_since.is_none() {
                    self.published
                        .store(Arc::new(Published { unreachable_since: Some(now), ..Published::clone(&published) }));
                }
                (None, Some(why))
            }
        };
        let replaced = robots.is_some_and(|robots| self.publish(robots, site, now));

        change.failed = error.is_some();
        change.announce = !change.failed && (change.announce || replaced);
        change.new_error = error.clone().filter(|_| error != history.error);
        history.error = error;
        if change.failed {
            history.failures += 1;
            // A copy in hand, or a settled answer, makes a quick retry less urgent.
            let longest = if history.rejected_since.is_some() { site.robots_refresh } else { LONGEST_RETRY };
            self.due.set(now + clock::backoff(history.failures, FIRST_RETRY, longest.min(site.robots_refresh)));
        } else {
            change.store |=
                history.rejected_since.take().is_some() || history.stored.is_none_or(|at| at + STORED_AGE < now);
            (history.failures, history.fetched) = (0, Some(now));
            self.due.set(now + clock::jittered(site.robots_refresh));
        }
        change.store |= replaced;
        if change.store {
            history.stored = Some(now);
        }
        change
    }

    /// Returns whether that changed anything. Copies past their grace go too.
    fn publish(&self, robots: Arc<Robots>, site: &Site, now: SystemTime) -> bool {
        let before = self.published.load();
        let is_new = !before.is_loaded() || before.current.body() != robots.body();
        self.published.store(Arc::new(before.followed_by(robots, site.policy.grace, now)));
        is_new
    }
}

#[cfg(test)]
mod tests {
    use super::super::Bodies;
    use super::*;
    use crate::config::Flags;

    #[test]
    fn each_kind_of_answer_leaves_the_right_rules_in_force() {
        let config = Flags::default().over_yaml("test.yaml".as_ref(), "sites: [{ upstream: 'http://a' }]").unwrap();
        let (slot, bodies) = (Slot::default(), Bodies::default());
        let rules = || Load::Rules(bodies.compile(b"User-agent: *\nDisallow: /".into()), None);
        let rules_after = |hour: u64, load| {
            slot.record(load, &config.sites[0], &bodies, SystemTime::UNIX_EPOCH + Duration::from_secs(hour * 3600));
            slot.published.load().current.rule_count()
        };
        assert_eq!(rules_after(0, Load::Unreachable("503".into())), 0);
        assert!(slot.published.load().unreachable_since.is_some());
        assert_eq!(rules_after(1, rules()), 1);
        assert!(slot.published.load().unreachable_since.is_none());
        assert_eq!(rules_after(1000, Load::Unreachable("503".into())), 1);
        assert_eq!(rules_after(1001, Load::Rejected("403".into())), 1);
        assert_eq!(rules_after(1024, Load::Rejected("403".into())), 1);
        assert_eq!(rules_after(1025, Load::Rejected("403".into())), 0);
        assert_eq!(rules_after(1026, rules()), 1);
        assert_eq!(rules_after(1027, Load::Absent("404".into())), 0);
    }
}
