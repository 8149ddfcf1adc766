//! The places that a crawl by strangers gets: few at first, and more for as long as no one feels it.
//!
//! Starting low is what lets costs be seen with no load, even after a start in mid-crawl.

use std::mem;
use std::time::{Duration, Instant};

/// Parts of the limit. What is left over is free for people, and keeps the origin clear of its ceiling.
const FIRST_SHARE: f64 = 1.0 / 12.0;
const GREATEST_SHARE: f64 = 0.6;
/// On a small origin, one whole place is most of the site.
const FIRST_PLACES: f64 = 0.5;
const FEWEST_PLACES: f64 = 0.25;
const STEP: f64 = 1.5;
/// Slowdowns. Between the two, the places stay as they are.
const UNFELT: f64 = 1.25;
pub const HARMFUL: f64 = 1.6;
/// Until then the origin is still working off what came before the crawl was held.
const DRAINED_AFTER: Duration = Duration::from_secs(3);
/// In seconds, so that one long request does not shut the route for as long again.
const GREATEST_DEBT: f64 = 1.0;

pub struct Crawl {
    /// Half a place is a place for half of the time.
    places: f64,
    /// The seconds of work that it has had beyond its places.
    debt: f64,
    is_felt: bool,
    began: Instant,
    last_tick: Instant,
}

impl Crawl {
    pub fn new(limit: usize, now: Instant) -> Self {
        Self {
            places: (limit as f64 * FIRST_SHARE).max(FIRST_PLACES),
            debt: 0.0,
            is_felt: false,
            began: now,
            last_tick: now,
        }
    }

    pub fn has_room(&self, in_use: usize) -> bool {
        let room = self.places - in_use as f64;
        room >= 1.0 || (room > 0.0 && self.debt == 0.0)
    }

    pub fn has_all_it_may(&self, limit: usize) -> bool {
        self.places >= limit as f64 * GREATEST_SHARE
    }

    /// The origin is slow though the crawl is small, so some of it is getting in elsewhere.
    pub fn is_felt(&self) -> bool {
        self.is_felt
    }

    pub fn tick(&mut self, in_use: usize, now: Instant) {
        let seconds = (now - mem::replace(&mut self.last_tick, now)).as_secs_f64();
        self.debt = (self.debt + (in_use as f64 - self.places) * seconds).clamp(0.0, GREATEST_DEBT);
    }

    pub fn review(&mut self, slowdown: f64, in_use: usize, limit: usize, now: Instant) {
        self.is_felt = slowdown >= UNFELT && self.has_been_small(now);
        let wants_more = (in_use + 1) as f64 >= self.places;
        if slowdown >= HARMFUL {
            self.divide(in_use, STEP);
        } else if slowdown < UNFELT && wants_more {
            self.places = (self.places * STEP).min(limit as f64 * GREATEST_SHARE);
        }
    }

    pub fn cut(&mut self, in_use: usize, now: Instant) {
        self.is_felt = self.has_been_small(now);
        self.divide(in_use, 2.0);
    }

    fn divide(&mut self, in_use: usize, by: f64) {
        self.places = (self.places.min(in_use as f64) / by).max(FEWEST_PLACES);
    }

    fn has_been_small(&self, now: Instant) -> bool {
        self.places <= 1.0 && now - self.began >= DRAINED_AFTER
    }
}
