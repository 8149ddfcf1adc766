//! Strangers who went without a place and did not come back. A crowd returns with passes, and most crawls do not.

use std::time::Instant;

/// In seconds.
const SITE_MEMORY: f32 = 2.0;
const ROUTE_MEMORY: f32 = 5.0;
/// Losses are heavy above this many, and one more for every four who were served.
const FEW: f32 = 4.0;

/// A whole site's.
pub struct Losses {
    lost: Fading,
    /// Of those who met a queue.
    served: Fading,
}

/// One route's.
pub struct RouteLosses(Fading);

/// A count that falls to about a third in each `memory` seconds.
struct Fading {
    count: f32,
    at: Instant,
    memory: f32,
}

impl Losses {
    pub fn new(now: Instant) -> Self {
        Self { lost: Fading::new(SITE_MEMORY, now), served: Fading::new(SITE_MEMORY, now) }
    }

    pub fn note_served(&mut self, now: Instant) {
        self.served.add(1.0, now);
    }

    pub fn note_lost(&mut self, now: Instant) {
        self.lost.add(1.0, now);
    }

    pub fn note_return(&mut self, now: Instant) {
        self.lost.add(-1.0, now);
    }

    pub fn are_heavy(&self, now: Instant) -> bool {
        self.lost.get(now) > FEW + self.served.get(now) / 4.0
    }
}

impl RouteLosses {
    pub fn new(now: Instant) -> Self {
        Self(Fading::new(ROUTE_MEMORY, now))
    }

    pub fn note_lost(&mut self, now: Instant) {
        self.0.add(1.0, now);
    }

    /// Counts double, since others are still solving the challenge.
    pub fn note_return(&mut self, now: Instant) {
        self.0.add(-2.0, now);
    }

    /// One loss is enough, for a few seconds.
    pub fn are_recent(&self, now: Instant) -> bool {
        self.0.get(now) > 0.5
    }

    /// They outlast [`Self::are_recent`] by several seconds.
    pub fn are_remembered(&self, now: Instant) -> bool {
        self.0.get(now) > 0.1
    }
}

impl Fading {
    fn new(memory: f32, now: Instant) -> Self {
        Self { count: 0.0, at: now, memory }
    }

    fn add(&mut self, count: f32, now: Instant) {
        (self.count, self.at) = ((self.get(now) + count).max(0.0), now);
    }

    fn get(&self, now: Instant) -> f32 {
        // Every request asks, and most routes have never lost one.
        if self.count == 0.0 { 0.0 } else { self.count * (-(now - self.at).as_secs_f32() / self.memory).exp() }
    }
}
