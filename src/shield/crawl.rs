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
const REVIEW_EVERY: Duration = Duration::from_secs(1);
const SAMPLES_TO_REVIEW: u32 = 8;
/// How many times their usual cost requests take. Between the two, the places stay as they are.
const UNFELT: f64 = 1.25;
const HARMFUL: f64 = 1.6;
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
    slowdown: Slowdown,
    began: Instant,
    reviewed: Instant,
    last_tick: Instant,
}

/// The geometric mean of the times taken since the last review, each as a multiple of its route's usual time.
#[derive(Default)]
struct Slowdown {
    samples: u32,
    weight: f64,
    sum: f64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Review {
    Unfelt,
    Felt,
    Harmful,
}

impl Crawl {
    pub fn new(limit: usize, now: Instant) -> Self {
        Self {
            places: (limit as f64 * FIRST_SHARE).max(FIRST_PLACES),
            debt: 0.0,
            is_felt: false,
            slowdown: Slowdown::default(),
            began: now,
            reviewed: now,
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

    pub fn note_time(&mut self, took: Duration, usual: Duration, is_its_own: bool) {
        self.slowdown.add(took, usual, is_its_own);
    }

    pub fn tick(&mut self, in_use: usize, limit: usize, now: Instant) -> Option<Review> {
        let seconds = (now - mem::replace(&mut self.last_tick, now)).as_secs_f64();
        self.debt = (self.debt + (in_use as f64 - self.places) * seconds).clamp(0.0, GREATEST_DEBT);
        if self.slowdown.samples < SAMPLES_TO_REVIEW || now - self.reviewed < REVIEW_EVERY {
            return None;
        }
        let review = self.slowdown.review();
        self.is_felt = review != Review::Unfelt && self.has_been_small(now);
        let wants_more = (in_use + 1) as f64 >= self.places;
        let places = match review {
            Review::Unfelt if wants_more => (self.places * STEP).min(limit as f64 * GREATEST_SHARE),
            Review::Unfelt | Review::Felt => self.places,
            Review::Harmful => self.places.min(in_use as f64) / STEP,
        };
        self.set_places(places, now);
        Some(review)
    }

    pub fn cut(&mut self, in_use: usize, now: Instant) {
        self.is_felt = self.has_been_small(now);
        self.set_places(self.places.min(in_use as f64) / 2.0, now);
    }

    fn has_been_small(&self, now: Instant) -> bool {
        self.places <= 1.0 && now - self.began >= DRAINED_AFTER
    }

    fn set_places(&mut self, places: f64, now: Instant) {
        (self.places, self.slowdown, self.reviewed) = (places.max(FEWEST_PLACES), Slowdown::default(), now);
    }
}

impl Slowdown {
    /// In seconds. Schedulers favour what is quicker than this, so it says less of the load.
    const TELLING: f64 = 0.05;
    const JITTER: f64 = 0.005;
    /// It is people's times that matter. The crawl's own serve while no one else is there.
    const WEIGHT_OF_ITS_OWN: f64 = 0.25;

    fn add(&mut self, took: Duration, usual: Duration, is_its_own: bool) {
        let (took, usual) = (took.as_secs_f64(), usual.as_secs_f64());
        let weight = (usual / Self::TELLING).min(1.0) * if is_its_own { Self::WEIGHT_OF_ITS_OWN } else { 1.0 };
        self.samples += 1;
        self.weight += weight;
        self.sum += weight * ((took + Self::JITTER) / (usual + Self::JITTER)).ln();
    }

    fn review(&self) -> Review {
        match (self.sum / self.weight).exp() {
            ..UNFELT => Review::Unfelt,
            ..HARMFUL => Review::Felt,
            _ => Review::Harmful,
        }
    }
}
