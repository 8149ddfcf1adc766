//! The work that cheap routes bring, by their usual costs.
//!
//! Cheap requests pile up behind any trouble, so their number cannot tell cause from effect. What they bring can.

use std::time::{Duration, Instant};

/// In seconds.
const LATELY: f64 = 0.5;
const AS_A_RULE: f64 = 60.0;
const SURGE: f64 = 3.0;
/// In workers. On a quiet site, chance alone brings surges of less.
const SLIGHT: f64 = 0.25;
/// Until then, most cheap routes are still being learned.
const RULE_KNOWN_AFTER: Duration = Duration::from_secs(10);

pub struct Tide {
    /// Seconds of work since the last tick.
    brought: f64,
    /// Each is how many workers the cheap routes keep busy.
    lately: f64,
    as_a_rule: f64,
    began: Instant,
    last_tick: Instant,
}

impl Tide {
    pub fn new(now: Instant) -> Self {
        Self { brought: 0.0, lately: 0.0, as_a_rule: 0.0, began: now, last_tick: now }
    }

    pub fn add(&mut self, usual: Duration) {
        self.brought += usual.as_secs_f64();
    }

    pub fn tick(&mut self, now: Instant) {
        let seconds = (now - self.last_tick).as_secs_f64().max(1e-3);
        let workers = std::mem::take(&mut self.brought) / seconds;
        let age = (now - self.began).as_secs_f64().max(seconds);
        self.lately += (workers - self.lately) * (seconds / LATELY).min(1.0);
        self.as_a_rule += (workers - self.as_a_rule) * (seconds / AS_A_RULE.min(age)).min(1.0);
        self.last_tick = now;
    }

    /// It has surged, or is more than the held routes bring.
    pub fn is_high(&self, held_working: usize) -> bool {
        self.lately > held_working.max(1) as f64 || self.lately > SURGE * self.as_a_rule
    }

    /// Unlike [`Self::is_high`], this is evidence enough with no pile of cheap requests to back it.
    pub fn has_surged(&self) -> bool {
        self.last_tick - self.began >= RULE_KNOWN_AFTER && self.lately > SURGE * self.as_a_rule + SLIGHT
    }
}
