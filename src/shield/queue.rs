//! The requests that wait on one route, best first.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::Ticket;
use super::visitors::HEAD_START_WITH_PASS;

/// A queue that has not been empty for this long is a crawl's, and not a passing rush.
const STANDING: Duration = Duration::from_secs(3);
const MANY: usize = 8;

/// The least goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    First,
    /// By the time known for each costly request, in tenths of a second.
    Known(Reverse<u32>),
    Stranger,
    Impersonator,
}

/// A request's position in a queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Waiter {
    pub rank: Rank,
    pub since: Instant,
    pub ticket: Ticket,
}

#[derive(Default)]
pub struct Queue {
    waiters: BTreeSet<Waiter>,
    /// Since when somebody has been waiting, without a break.
    occupied_since: Option<Instant>,
}

impl Rank {
    pub fn known(seconds_for_each_request: f32) -> Self {
        Self::Known(Reverse((seconds_for_each_request * 10.0) as u32))
    }

    pub fn is_known(self) -> bool {
        self < Self::Stranger
    }

    /// It asks more sparingly than anyone who has only just become known.
    pub fn is_regular(self) -> bool {
        self < Self::known(HEAD_START_WITH_PASS)
    }
}

impl Queue {
    pub fn len(&self) -> usize {
        self.waiters.len()
    }

    pub fn is_empty(&self) -> bool {
        self.waiters.is_empty()
    }

    pub fn is_standing(&self, now: Instant) -> bool {
        self.occupied_since.is_some_and(|since| now - since >= STANDING)
    }

    pub fn is_long(&self, now: Instant) -> bool {
        self.len() > MANY || self.is_standing(now)
    }

    pub fn has_many_known(&self) -> bool {
        self.waiters.iter().nth(MANY).is_some_and(|waiter| waiter.rank.is_known())
    }

    pub fn add(&mut self, waiter: Waiter) {
        self.waiters.insert(waiter);
        self.occupied_since.get_or_insert(waiter.since);
    }

    pub fn remove(&mut self, waiter: Waiter) {
        self.waiters.remove(&waiter);
        if self.is_empty() {
            self.occupied_since = None;
        }
    }

    pub fn best_rank(&self) -> Option<Rank> {
        self.waiters.first().map(|waiter| waiter.rank)
    }

    /// Equals go in order of arrival, until the queue is standing. Not all will be served then, and the newest
    /// is the likeliest to be still there.
    pub fn next(&self, now: Instant) -> Option<Waiter> {
        let first = *self.waiters.first()?;
        if first.rank == Rank::First || !self.is_standing(now) {
            return Some(first);
        }
        self.waiters.range(..=Waiter { rank: first.rank, since: now, ticket: Ticket::LAST }).next_back().copied()
    }

    pub fn last(&self) -> Option<Waiter> {
        self.waiters.last().copied()
    }
}
