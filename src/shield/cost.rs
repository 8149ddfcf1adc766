//! What a route's requests usually take when the origin is not pressed.

use std::time::Duration;

const SAMPLES_TO_KNOW: u32 = 3;
/// The first answers to come are the quickest, so an estimate from fewer than this is taken with a wider margin.
const SAMPLES_TO_TRUST: u32 = 16;
/// A sample's weight falls to one in this many.
const MEMORY: u32 = 32;
/// What is assumed of a route until its own times say otherwise.
const FIRST_DEVIATION: f64 = 0.4;
/// Times that exceed the usual by more than this add up. At `CHANGE` times as much, the cost has changed.
const SLACK: f64 = 0.5;
const CHANGE: f64 = 4.0;
const QUIETER_WEIGHT: f64 = 0.15;
const QUIET_LOAD: f64 = 2.5;
/// Routes quicker than this need no place.
const CHEAP: Duration = Duration::from_millis(100);
/// Late is at least half as long again as usual, and further for a route whose times vary.
const LEAST_MARGIN: f64 = 0.4;
const MARGIN_IN_DEVIATIONS: f64 = 1.9;
/// Schedulers and networks add this much to anything.
const JITTER: Duration = Duration::from_millis(25);

/// Times have long tails, so the mean and deviation are of their logarithms.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    samples: u32,
    mean: f64,
    deviation: f64,
    /// How many requests the origin had in hand when these times were taken.
    load: f64,
    was_late: bool,
    streak: Streak,
    /// Kept, since every request asks.
    usual: Option<Duration>,
    late_after: Option<Duration>,
    is_cheap: bool,
}

/// The latest samples, for as long as they are slower than the usual together (Page, 1954).
#[derive(Clone, Copy, Debug, Default)]
struct Streak {
    samples: u32,
    sum: f64,
    excess: f64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lesson {
    Ordinary,
    /// The origin has slowed for reasons of its own.
    SlowWithNoLoad,
}

impl Streak {
    fn add(&mut self, sample: f64, excess: f64) {
        *self = Self { samples: self.samples + 1, sum: self.sum + sample, excess: self.excess + excess };
        if self.excess <= 0.0 {
            *self = Self::default();
        }
    }
}

impl Cost {
    /// Times taken under more load are ignored, or a flood would teach that slow is normal. Only a young estimate
    /// takes them, while the origin `seems_well`.
    pub fn learn(&mut self, took: Duration, load: usize, seems_well: bool) -> Lesson {
        let (sample, load) = (took.as_secs_f64().max(1e-4).ln(), load.max(1) as f64);
        self.was_late = self.late_after.is_some_and(|late_after| took > late_after);
        if self.samples >= SAMPLES_TO_KNOW && load <= self.load * 1.25 + 1.0 {
            return self.learn_in_quiet(sample, load);
        }
        let is_new = self.samples < SAMPLES_TO_KNOW;
        // Cheap routes, and those learned in quiet, are the best witnesses, and are kept the most honest.
        let is_good_witness = self.is_cheap || self.load <= QUIET_LOAD;
        let may_grow = seems_well && (!is_good_witness || load <= 2.0 * self.load + 2.0);
        let enough = if self.is_cheap { SAMPLES_TO_TRUST } else { MEMORY };
        if is_new || (self.samples < enough && may_grow) {
            self.add(sample);
            if is_new || !self.is_cheap {
                self.load += (load - self.load) / f64::from(self.samples);
            }
            self.conclude();
        }
        Lesson::Ordinary
    }

    fn learn_in_quiet(&mut self, sample: f64, load: f64) -> Lesson {
        // Even on one core, twice the load takes only twice as long.
        let excess = sample - self.mean - (load / self.load).max(1.0).ln();
        let spread = self.deviation.max(SLACK);
        self.streak.add(sample, excess - spread);
        if self.streak.samples >= SAMPLES_TO_KNOW && self.streak.excess >= CHANGE * spread {
            let lesson = if self.samples >= SAMPLES_TO_TRUST { Lesson::SlowWithNoLoad } else { Lesson::Ordinary };
            let streak = std::mem::take(&mut self.streak);
            (self.samples, self.mean) = (SAMPLES_TO_KNOW, streak.sum / f64::from(streak.samples));
            self.was_late = false;
            self.conclude();
            return lesson;
        }
        if self.streak.samples > 1 {
            // It may be the start of a change, which would only blur the old cost.
            return Lesson::Ordinary;
        }
        // A much quieter moment outweighs what was learned before it.
        let weight = if load < self.load / 2.0 { QUIETER_WEIGHT } else { 0.0 };
        self.mean += (sample - self.mean) * weight;
        self.add(sample);
        self.load += (load - self.load).min(0.0) * weight.max(1.0 / f64::from(self.samples));
        self.conclude();
        Lesson::Ordinary
    }

    pub fn forget_if_late(&mut self) {
        if self.was_late {
            *self = Self::default();
        }
    }

    pub fn usual(&self) -> Option<Duration> {
        self.usual
    }

    /// `None` until the cost is known.
    pub fn late_after(&self) -> Option<Duration> {
        self.late_after
    }

    pub fn is_cheap(&self) -> bool {
        self.is_cheap
    }

    /// It may then include more time in the origin's own queue than a request at this `load` spends there.
    pub fn was_learned_above(&self, load: usize) -> bool {
        self.load > load as f64 * 1.25 + 1.5
    }

    fn add(&mut self, sample: f64) {
        self.samples = MEMORY.min(self.samples + 1);
        if self.samples == 1 {
            self.deviation = FIRST_DEVIATION;
        } else {
            self.deviation += ((sample - self.mean).abs() - self.deviation) / f64::from(self.samples + 4);
        }
        self.mean += (sample - self.mean) / f64::from(self.samples);
    }

    fn conclude(&mut self) {
        if self.samples >= SAMPLES_TO_KNOW {
            let youth = f64::from(SAMPLES_TO_TRUST.saturating_sub(self.samples)) / f64::from(SAMPLES_TO_TRUST);
            let margin = LEAST_MARGIN.max(MARGIN_IN_DEVIATIONS * self.deviation) + LEAST_MARGIN * youth;
            self.usual = Some(Duration::from_secs_f64(self.mean.exp()));
            self.late_after = Some(Duration::from_secs_f64((self.mean + margin).exp().min(3600.0)) + JITTER);
            self.is_cheap = (self.mean + self.deviation).exp() < CHEAP.as_secs_f64();
        }
    }
}
