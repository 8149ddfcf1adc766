//! One route, as the shield sees it.

use std::time::{Duration, Instant};

use super::cost::Cost;
use super::losses::RouteLosses;
use super::pulse::Witness;
use super::queue::{Queue, Rank};
use super::request::Content;

/// A route that has had so many places of its own, with no harm done, is taken to be one that only waits.
pub const PROOF_OF_WAITING: usize = 8;
/// How long a cheap route stays held after it has crowded the origin.
const SUSPICION: Duration = Duration::from_secs(30);
/// In a tie for a place, a route counts as having waited this much longer. So none starves.
const EDGE_OF_OPEN: Duration = Duration::from_secs(1);
const EDGE_OF_A_PASSING_QUEUE: Duration = Duration::from_secs(5);
/// The greatest, since a crawl that is spread thinly makes passing queues too.
const EDGE_OF_THE_KNOWN: Duration = Duration::from_secs(10);

pub struct Lane {
    pub cost: Cost,
    pub queue: Queue,
    pub losses: RouteLosses,
    /// Its requests that the origin is working on.
    pub working: usize,
    /// Places that it has instead of the limit's, for a route that only waits, as long polls do.
    pub own_places: usize,
    /// How many of those it has used with no harm to the origin.
    pub proven_places: usize,
    /// Its requests need a place.
    pub is_held: bool,
    pub is_closed: bool,
    pub content: Content,
    /// It stands for all URLs with no shape yet, which have no one cost.
    pub is_mixed: bool,
    pub suspected_at: Option<Instant>,
    /// When it last got a place, or began to wait for one.
    pub last_turn: Instant,
    pub next_trial: Instant,
}

impl Lane {
    pub fn new(is_mixed: bool, now: Instant) -> Self {
        Self {
            cost: Cost::default(),
            queue: Queue::default(),
            losses: RouteLosses::new(now),
            working: 0,
            own_places: 0,
            proven_places: 0,
            is_held: true,
            is_closed: false,
            content: Content::Unsaid,
            is_mixed,
            suspected_at: None,
            last_turn: now,
            next_trial: now,
        }
    }

    pub fn should_be_held(&self, now: Instant) -> bool {
        let is_suspect = self.suspected_at.is_some_and(|since| now - since < SUSPICION);
        self.is_mixed
            || !self.cost.is_cheap()
            || is_suspect
            || !self.queue.is_empty()
            || self.losses.are_remembered(now)
    }

    pub fn serves_pages(&self) -> bool {
        self.content == Content::Page
    }

    pub fn is_surely_work(&self) -> bool {
        self.serves_pages() && !self.is_mixed
    }

    /// How many of the limit's places it has.
    pub fn shared_places(&self) -> usize {
        if self.is_held && self.own_places == 0 { self.working } else { 0 }
    }

    /// Its requests that may be work for the origin.
    pub fn load(&self) -> usize {
        if self.only_waits() { 0 } else { self.working }
    }

    pub fn working_unheld(&self) -> usize {
        if self.is_held { 0 } else { self.working }
    }

    /// A page is always work. Anything else that is slow may be a long poll, or a file from far away.
    pub fn may_only_wait(&self) -> bool {
        self.is_held
            && !self.is_mixed
            && !matches!(self.content, Content::Page | Content::Unsaid)
            && !self.cost.is_cheap()
    }

    pub fn only_waits(&self) -> bool {
        self.proven_places >= PROOF_OF_WAITING
    }

    pub fn witness(&self) -> Witness {
        match self.content {
            Content::StyleOrScript | Content::Media => Witness::File,
            _ if self.cost.is_cheap() => Witness::Cheap,
            _ => Witness::Costly,
        }
    }

    /// Its usual time, if the time of a request can be held against that at this `load`.
    pub fn yardstick(&self, load: usize) -> Option<Duration> {
        let shows_load = !self.is_mixed && !self.only_waits() && self.witness() != Witness::File;
        self.cost.usual().filter(|_| shows_load && !self.cost.was_learned_above(load))
    }

    /// Of routes with equally many places, the one with the greatest claim gets the next.
    pub fn claim(&self, now: Instant) -> Duration {
        let mut claim = now - self.last_turn;
        if !self.is_closed {
            claim += EDGE_OF_OPEN;
        }
        if !self.queue.is_standing(now) {
            claim += EDGE_OF_A_PASSING_QUEUE;
        }
        if self.queue.best_rank().is_some_and(Rank::is_known) {
            claim += EDGE_OF_THE_KNOWN;
        }
        claim
    }
}
