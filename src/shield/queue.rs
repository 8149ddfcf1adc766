//! The requests that wait on one route, best first.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::Ticket;

/// A queue that has not been empty for this long is a crawl's, and not a passing rush.
const STANDING: Duration = Duration::from_secs(3);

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
    pub occupied: Occupied,
}

/// Since when somebody has been waiting, without a break.
#[derive(Clone, Copy, Default)]
pub struct Occupied(Option<Instant>);

impl Rank {
    pub fn known(seconds_for_each_request: f32) -> Self {
        Self::Known(Reverse((seconds_for_each_request * 10.0) as u32))
    }

    pub fn is_known(self) -> bool {
        self < Self::Stranger
    }
}

impl Occupied {
    pub fn update(&mut self, waiting: usize, now: Instant) {
        self.0 = if waiting == 0 { None } else { self.0.or(Some(now)) };
    }

    fn lasted(self, now: Instant) -> Duration {
        self.0.map_or(Duration::ZERO, |since| now - since)
    }

    pub fn is_standing(self, now: Instant) -> bool {
        self.lasted(now) >= STANDING
    }
}

impl Queue {
    pub fn len(&self) -> usize {
        self.waiters.len()
    }

    pub fn is_empty(&self) -> bool {
        self.waiters.is_empty()
    }

    pub fn add(&mut self, waiter: Waiter, now: Instant) {
        self.waiters.insert(waiter);
        self.occupied.update(self.len(), now);
    }

    pub fn remove(&mut self, waiter: Waiter, now: Instant) {
        self.waiters.remove(&waiter);
        self.occupied.update(self.len(), now);
    }

    pub fn best_rank(&self) -> Option<Rank> {
        self.waiters.first().map(|waiter| waiter.rank)
    }

    /// Equals go in order of arrival, until the queue is standing. Not all will be served then, and the newest
    /// is the likeliest to be still there.
    pub fn next(&self, now: Instant) -> Option<Waiter> {
        let first = *self.waiters.first()?;
        if first.rank == Rank::First || !self.occupied.is_standing(now) {
            return Some(first);
        }
        self.waiters.range(..=Waiter { rank: first.rank, since: now, ticket: Ticket::LAST }).next_back().copied()
    }

    pub fn last(&self) -> Option<Waiter> {
        self.waiters.last().copied()
    }
}
