//! How many places the held routes share: it rises while the origin is well, and falls when it is not.

use std::time::{Duration, Instant};

/// The least that people keep, whatever the limit.
pub const PEOPLES_PLACES: usize = 3;
const START: usize = 4;
const MAX: usize = 1 << 16;
/// What each cut in a row leaves, the last for as long as it takes.
const CUTS: [f64; 3] = [0.8, 0.7, 0.5];
/// How long it stays under the level that last brought trouble.
const REST: Duration = Duration::from_millis(500);
/// While the site is swamped no rise would serve everyone, and each step too far is felt by people. So the rest is
/// longer, and doubles each time that the ceiling is found again.
const FIRST_LONG_REST: Duration = Duration::from_secs(5);
const LONGEST_REST: Duration = Duration::from_secs(20);
const STEP_WHILE_SWAMPED: Duration = Duration::from_secs(1);
/// With no word of the origin, it rises by one place in each such time, and only so often in a row.
const BLIND_STEP: Duration = Duration::from_secs(1);
const MOST_BLIND_STEPS: usize = 12;

pub struct Limit {
    places: usize,
    is_fixed: bool,
    /// The next rise, as far as the [`Pace`] allows.
    step: f64,
    /// What it was before the last rise, unless a cut has come since.
    risen_from: Option<usize>,
    /// Kept until a good deal more has gone well.
    ceiling: Option<Ceiling>,
    cuts_in_a_row: usize,
    blind_steps: usize,
    changed: Instant,
}

#[derive(Clone, Copy)]
struct Ceiling {
    /// What was in use when trouble last began.
    places: usize,
    long_rest: Duration,
    /// The rest is over, and the limit has risen towards it again.
    is_being_tried: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    /// What waits for a place may be no work at all.
    Bold,
    /// What waits is known to be work.
    Steady,
    /// There has been trouble, and far more waits than can be served.
    Swamped,
}

impl Limit {
    pub fn new(fixed: Option<usize>, now: Instant) -> Self {
        Self {
            places: fixed.unwrap_or(START),
            is_fixed: fixed.is_some(),
            step: f64::INFINITY,
            risen_from: None,
            ceiling: None,
            cuts_in_a_row: 0,
            blind_steps: 0,
            changed: now,
        }
    }

    pub fn places(&self) -> usize {
        self.places
    }

    pub fn fixed(&self) -> Option<usize> {
        self.is_fixed.then_some(self.places)
    }

    /// About an eighth of the places.
    pub fn reserve(&self) -> usize {
        (self.places + 6) / 8
    }

    pub fn is_nearly_used_by(&self, in_use: usize) -> bool {
        in_use + self.reserve() >= self.places
    }

    pub fn has_ceiling(&self) -> bool {
        self.ceiling.is_some()
    }

    /// A cut has not yet been followed by a good round.
    pub fn is_falling(&self) -> bool {
        self.cuts_in_a_row > 0
    }

    pub fn note_well(&mut self, in_use: usize) {
        (self.cuts_in_a_row, self.blind_steps) = (0, 0);
        self.ceiling.take_if(|ceiling| in_use > ceiling.places * 5 / 4 + 1);
    }

    /// Forgets its cuts, and rises again as fast as at first.
    pub fn start_over(&mut self, now: Instant) {
        if !self.is_fixed {
            *self = Self { places: self.places.max(START), ..Self::new(None, now) };
        }
    }

    pub fn raise(&mut self, pace: Pace, now: Instant) {
        let (rested, is_swamped) = (now - self.changed, pace == Pace::Swamped);
        if self.is_fixed || (is_swamped && rested < STEP_WHILE_SWAMPED) {
            return;
        }
        let greatest_step = if pace == Pace::Bold { self.places * 3 / 4 } else { self.places / 3 };
        let mut places = self.places + (self.step as usize).min(greatest_step).max(1);
        if let Some(ceiling) = self.ceiling.as_mut().filter(|ceiling| !ceiling.is_being_tried) {
            let (resting_level, rest) = if is_swamped {
                (ceiling.places * 3 / 4, ceiling.long_rest)
            } else {
                (ceiling.places - small_step(ceiling.places) as usize, REST)
            };
            if self.places < resting_level {
                places = places.min(resting_level);
            } else if rested < rest {
                return;
            } else {
                (ceiling.is_being_tried, self.step) = (true, small_step(self.places));
                places = self.places + self.step as usize;
            }
        }
        self.step *= if is_swamped { 1.25 } else { 1.5 };
        (self.risen_from, self.places, self.changed) = (Some(self.places), places.min(MAX), now);
    }

    pub fn raise_blindly(&mut self, now: Instant) {
        if !self.is_fixed && self.blind_steps < MOST_BLIND_STEPS && now - self.changed >= BLIND_STEP {
            self.blind_steps += 1;
            (self.risen_from, self.places, self.changed) = (Some(self.places), self.places + 1, now);
        }
    }

    pub fn cut(&mut self, in_use: usize, now: Instant) {
        let from = self.places.min(in_use);
        // With one request in hand or none, there is nothing to take away.
        if !self.is_fixed && from > 1 {
            let left = (from as f64 * CUTS[self.cuts_in_a_row.min(CUTS.len() - 1)]).round() as usize;
            self.places = left.min(self.risen_from.take().unwrap_or(MAX)).clamp(1, from - 1);
            if self.cuts_in_a_row < 2 {
                let long_rest = match self.ceiling {
                    Some(before) if before.is_being_tried => LONGEST_REST.min(before.long_rest * 2),
                    Some(before) => before.long_rest,
                    None => FIRST_LONG_REST,
                };
                self.ceiling = Some(Ceiling { places: from, long_rest, is_being_tried: false });
                self.step = small_step(self.places);
            } else {
                // The way back from a deep fall is as quick as the start.
                self.step = f64::INFINITY;
            }
            self.changed = now;
        }
        self.cuts_in_a_row += 1;
    }

    /// Places that nobody uses may have been won by requests that cost the origin nothing, and would let a crawl in.
    pub fn shrink_towards(&mut self, in_use: usize) {
        if !self.is_fixed && self.places > 2 * in_use + START {
            self.places -= self.places / 20;
        }
    }

    /// Gives up places that a route has shown to be its own.
    pub fn cede(&mut self, places: usize) {
        if !self.is_fixed {
            self.places = self.places.saturating_sub(places).max(START.min(self.places));
        }
    }
}

fn small_step(places: usize) -> f64 {
    (places as f64 / 16.0).max(1.0)
}
