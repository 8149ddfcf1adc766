//! A host's robots.txt, and the copies that a search engine may still be working from.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use crate::robots::Robots;

#[derive(Clone, Debug, Default)]
pub struct Published {
    /// Empty when there are no rules.
    pub current: Arc<Robots>,
    /// When the source first answered. What it said before is not known.
    pub known_since: Option<SystemTime>,
    /// Oldest first.
    pub replaced: Vec<Replaced>,
    /// When the first load failed, until one succeeds.
    pub unreachable_since: Option<SystemTime>,
}

#[derive(Clone, Debug)]
pub struct Replaced {
    pub robots: Arc<Robots>,
    pub at: SystemTime,
}

impl Published {
    /// A file that changes all day must not grow the history, or the cost of a decision, for ever.
    pub const MAX_REPLACED: usize = 32;

    /// A file taken to have always been so.
    pub fn new(current: Arc<Robots>) -> Self {
        Self { current, known_since: Some(SystemTime::UNIX_EPOCH), ..Self::default() }
    }

    pub fn is_loaded(&self) -> bool {
        self.known_since.is_some()
    }

    /// What is published once `next` takes the current copy's place.
    pub fn followed_by(&self, next: Arc<Robots>, grace: Duration, now: SystemTime) -> Self {
        let mut replaced: Vec<Replaced> = self.within(grace, now).cloned().collect();
        if self.is_loaded() && !grace.is_zero() {
            replaced.push(Replaced { robots: self.current.clone(), at: now });
        }
        replaced.retain(|copy| !copy.robots.has_same_rules(&next));
        if replaced.len() > Self::MAX_REPLACED {
            // The copy that was in force most briefly is the least likely to have been fetched.
            let tenure = |&index: &usize| replaced[index].at.duration_since(replaced[index - 1].at).ok();
            let briefest = (1..replaced.len()).min_by_key(tenure);
            replaced.remove(briefest.unwrap_or_default());
        }
        Self { replaced, known_since: self.known_since.or(Some(now)), ..Self::new(next) }
    }

    pub fn within(&self, grace: Duration, now: SystemTime) -> impl Iterator<Item = &Replaced> {
        self.replaced.iter().filter(move |copy| now < copy.at + grace)
    }
}
