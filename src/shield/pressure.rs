//! How hard a site is pressed. Each state is worse than the one before:
//!
//! 1. *Pressed:* the origin has been in trouble, and requests have waited ever since.
//! 2. *Swamped:* far more is asked for than can be served.
//! 3. *Crawled:* that has lasted, and the strangers who are turned away do not come back.

use std::time::{Duration, Instant};

use super::crawl::Crawl;
use super::lanes::Lanes;
use super::limit::{Limit, PEOPLES_PLACES};
use super::losses::Losses;

/// A queue of this many for each place will not be worked off.
const HOPELESS: usize = 3;
/// Time for a crowd to solve the challenge and come back.
const CRAWLED_AFTER: Duration = Duration::from_secs(1);
/// A crawler that pauses for less than this has not gone.
const PAUSE: Duration = Duration::from_secs(2);

pub struct Pressure {
    pub losses: Losses,
    pub crawl: Option<Crawl>,
    /// The places that were in use at the first trouble.
    pub pressed_at: Option<usize>,
    swamped_since: Option<Instant>,
    last_heavy_losses: Instant,
}

impl Pressure {
    pub fn new(now: Instant) -> Self {
        Self { losses: Losses::new(now), crawl: None, pressed_at: None, swamped_since: None, last_heavy_losses: now }
    }

    pub fn is_pressed(&self) -> bool {
        self.pressed_at.is_some()
    }

    pub fn is_swamped(&self) -> bool {
        self.swamped_since.is_some()
    }

    pub fn swamped_for(&self, now: Instant) -> Duration {
        self.swamped_since.map_or(Duration::ZERO, |since| now - since)
    }

    pub fn note_trouble(&mut self, lanes: &Lanes, limit: &Limit) {
        self.pressed_at.get_or_insert(lanes.totals.shared_places.min(limit.places()));
    }

    /// Returns whether a crawl has begun.
    pub fn tick(&mut self, lanes: &Lanes, limit: &Limit, now: Instant) -> bool {
        let are_losses_heavy = self.losses.are_heavy(now);
        if are_losses_heavy {
            self.last_heavy_losses = now;
        } else if now - self.last_heavy_losses >= PAUSE {
            self.crawl = None;
        }
        if lanes.totals.waiting == 0 && self.crawl.is_none() {
            self.pressed_at = None;
        }
        let waiting = lanes.wanting_places().map(|lane| lane.queue.len()).sum::<usize>();
        let is_queue_hopeless =
            self.is_pressed() && limit.has_ceiling() && waiting > HOPELESS * limit.places().max(PEOPLES_PLACES);
        let is_swamped = are_losses_heavy || is_queue_hopeless || self.crawl.is_some();
        self.swamped_since = is_swamped.then(|| self.swamped_since.unwrap_or(now));

        if let Some(crawl) = &mut self.crawl {
            crawl.tick(lanes.totals.crawls_places, now);
        }
        let has_begun = self.crawl.is_none() && are_losses_heavy && self.swamped_for(now) >= CRAWLED_AFTER;
        if has_begun {
            self.crawl = Some(Crawl::new(limit.places(), now));
        }
        has_begun
    }
}
