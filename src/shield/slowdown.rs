//! How many times their usual cost requests take, on average.
//!
//! This is slower to tell than the pulse, and finer. On an origin whose requests share a few cores, everything can
//! take three times as long while little is late.

use std::time::{Duration, Instant};

const READ_EVERY: Duration = Duration::from_secs(1);
const ENOUGH_SAMPLES: u32 = 8;
/// In seconds. Schedulers favour what is quicker than this, so it says less of the load.
const TELLING: f64 = 0.05;
const JITTER: f64 = 0.005;
/// It is people's times that matter. A crawl's own serve while no one else is there.
const WEIGHT_OF_A_CRAWLS: f64 = 0.25;

pub struct Slowdown {
    since: Instant,
    samples: u32,
    weight: f64,
    /// Of logarithms, since times have long tails.
    sum: f64,
}

impl Slowdown {
    pub fn new(now: Instant) -> Self {
        Self { since: now, samples: 0, weight: 0.0, sum: 0.0 }
    }

    pub fn add(&mut self, took: Duration, usual: Duration, is_the_crawls: bool) {
        let (took, usual) = (took.as_secs_f64(), usual.as_secs_f64());
        let weight = (usual / TELLING).min(1.0) * if is_the_crawls { WEIGHT_OF_A_CRAWLS } else { 1.0 };
        self.samples += 1;
        self.weight += weight;
        self.sum += weight * ((took + JITTER) / (usual + JITTER)).ln();
    }

    /// Gives a reading once it has seen enough, and then starts on the next.
    pub fn read(&mut self, now: Instant) -> Option<f64> {
        if self.samples < ENOUGH_SAMPLES || now - self.since < READ_EVERY {
            return None;
        }
        let slowdown = (self.sum / self.weight).exp();
        *self = Self::new(now);
        Some(slowdown)
    }
}
