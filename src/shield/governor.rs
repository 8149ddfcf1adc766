//! Finds how much the origin can take: a change, a look at its pulse, and then the next change.

use std::mem;
use std::time::{Duration, Instant};

use super::crawl::HARMFUL;
use super::lane::Lane;
use super::lanes::{Lanes, Totals};
use super::limit::{Limit, PEOPLES_PLACES, Pace};
use super::pressure::Pressure;
use super::pulse::Pulse;
use super::slowdown::Slowdown;
use super::tide::Tide;
use super::trials::Trials;

/// A round lasts nearly as long as the slowest page that waits for a place, within these bounds.
const SHORTEST_ROUND: Duration = Duration::from_millis(250);
const LONGEST_ROUND: Duration = Duration::from_secs(1);
/// A slowdown that only too high a limit explains. A busy day can bring less.
const OVERLOADED: f64 = 2.5;

pub struct Governor {
    pub limit: Limit,
    pub pressure: Pressure,
    pub pulse: Pulse,
    pub slowdown: Slowdown,
    pub tide: Tide,
    trials: Trials,
    /// Nearly all the places were in use when the last round ended.
    was_tight: bool,
}

impl Governor {
    pub fn new(fixed: Option<usize>, now: Instant) -> Self {
        Self {
            limit: Limit::new(fixed, now),
            pressure: Pressure::new(now),
            pulse: Pulse::new(now),
            slowdown: Slowdown::new(now),
            tide: Tide::new(now),
            trials: Trials::new(now),
            was_tight: false,
        }
    }

    pub fn tick(&mut self, lanes: &mut Lanes, now: Instant) {
        self.tide.tick(now);
        if self.pressure.tick(lanes, &self.limit, now) {
            self.forget_older_requests(now);
        }
        if let Some(slowdown) = self.slowdown.read(now) {
            self.weigh(slowdown, lanes, now);
        }
        if self.pulse.is_troubled() {
            self.pressure.note_trouble(lanes, &self.limit);
            self.back_off(lanes, now);
            return self.forget_older_requests(now);
        }
        let pages = lanes.wanting_places().filter(|lane| lane.serves_pages());
        let slowest = pages.filter_map(|lane| lane.cost.usual()).max().unwrap_or_default();
        if self.pulse.is_well((slowest * 3 / 4).clamp(SHORTEST_ROUND, LONGEST_ROUND), lanes.totals.shared_places, now) {
            self.advance(lanes, now);
            self.pulse.begin_round(now);
        } else if self.is_stalled(lanes, now) {
            self.limit.raise_blindly(now);
        }
    }

    /// The cuts were in vain, so it starts again as on its first day.
    pub fn note_load_is_not_the_cause(&mut self, lanes: &mut Lanes, now: Instant) {
        if self.pressure.pressed_at.take().is_some() {
            lanes.change_all(now, |lane| lane.cost.forget_if_late());
            self.limit.start_over(now);
            self.pulse = Pulse::new(now);
        }
    }

    /// A route's cost shows a slowdown only if it was learned at about this load, or less.
    pub fn quiet_load(&self, lanes: &Lanes) -> usize {
        let Totals { load, crawls_places, .. } = lanes.totals;
        if self.pressure.crawl.is_some() { load.saturating_sub(crawls_places) } else { load / 4 }
    }

    /// After a fall, what is left from before it is the slowest requests, which would pass for more trouble.
    fn forget_older_requests(&mut self, now: Instant) {
        self.pulse.note_cut(now);
        self.slowdown = Slowdown::new(now);
    }

    fn weigh(&mut self, slowdown: f64, lanes: &mut Lanes, now: Instant) {
        let in_use = lanes.totals.shared_places;
        if let Some(crawl) = &mut self.pressure.crawl {
            crawl.review(slowdown, lanes.totals.crawls_places, self.limit.places(), now);
            if crawl.is_felt() && self.tide.has_surged() {
                lanes.hold_busiest_cheap_routes(now);
            }
            if slowdown >= HARMFUL {
                self.forget_older_requests(now);
            }
        } else if slowdown >= OVERLOADED && in_use > PEOPLES_PLACES {
            self.pressure.note_trouble(lanes, &self.limit);
            // Where requests share the cores, their times fall in step with their number.
            let bearable = (in_use as f64 * HARMFUL / slowdown).ceil() as usize;
            self.limit.cut(bearable.max(PEOPLES_PLACES), now);
            self.forget_older_requests(now);
        }
    }

    fn back_off(&mut self, lanes: &mut Lanes, now: Instant) {
        let (totals, in_use) = (lanes.totals, lanes.totals.shared_places);
        if totals.working_unheld > in_use + 2 && self.tide.is_high(in_use) {
            return lanes.hold_busiest_cheap_routes(now);
        }
        if self.pressure.crawl.is_some() && self.tide.has_surged() {
            lanes.hold_busiest_cheap_routes(now);
        }
        let is_still_falling = in_use > self.limit.places().max(PEOPLES_PLACES);
        if is_still_falling || self.trials.take_blame(lanes, self.limit.is_falling(), now) {
            return;
        }
        if let Some(crawl) = &mut self.pressure.crawl {
            crawl.cut(totals.crawls_places, now);
            // So far below the limit, this says nothing of where the ceiling is.
            if 3 * in_use < self.limit.places() {
                return;
            }
        }
        self.limit.cut(in_use, now);
    }

    fn advance(&mut self, lanes: &mut Lanes, now: Instant) {
        let (in_use, crawl) = (lanes.totals.shared_places, self.pressure.crawl.as_ref());
        self.limit.note_well(in_use);
        self.trials.note_well(lanes, now);
        if crawl.is_none() {
            self.limit.shrink_towards(in_use);
        }
        let pace = self.pace(lanes);
        // It rises before anyone has to wait. Unless many do, a whole round near the limit must first go well.
        let is_tight = self.limit.is_nearly_used_by(in_use)
            || crawl.is_some_and(|crawl| crawl.has_all_it_may(self.limit.places()));
        let is_pressed = self.pressure.is_pressed();
        let is_urgent = pace == Pace::Bold || (!is_pressed && lanes.totals.waiting > in_use);
        let wants_to_rise = (mem::replace(&mut self.was_tight, is_tight) || is_urgent) && is_tight;
        let was_tried = self.trials.try_next(lanes, &mut self.limit, &self.pressure, wants_to_rise && is_pressed, now);
        if wants_to_rise && !(was_tried && is_pressed) {
            self.limit.raise(pace, now);
        }
    }

    /// Long polls can take every place before any cost is known. Nothing then gets through to show that all is well.
    fn is_stalled(&self, lanes: &Lanes, now: Instant) -> bool {
        self.pulse.is_silent(now) && !self.pressure.is_pressed() && self.pace(lanes) == Pace::Bold
    }

    fn pace(&self, lanes: &Lanes) -> Pace {
        let waiting = lanes.wanting_places().map(|lane| lane.queue.len()).sum::<usize>();
        let is_work = |lane: &&Lane| lane.is_surely_work() || lane.is_closed;
        let waiting_work = lanes.wanting_places().filter(is_work).map(|lane| lane.queue.len()).sum::<usize>();
        if self.pressure.is_swamped() && self.limit.has_ceiling() {
            Pace::Swamped
        } else if 2 * waiting_work >= waiting {
            Pace::Steady
        } else {
            Pace::Bold
        }
    }
}
