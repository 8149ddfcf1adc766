//! Finds how much the origin can take: a change, a look at its pulse, and then the next change.

use std::ops::Range;
use std::time::{Duration, Instant};

use super::lane::Lane;
use super::lanes::Lanes;
use super::limit::{Limit, Pace};
use super::pulse::Pulse;
use super::queue::Rank;
use super::request::Content;
use super::tide::Tide;
use super::trials::Trials;

/// A round lasts nearly as long as the slowest page that waits for a place, within these bounds.
const SHORTEST_ROUND: Duration = Duration::from_millis(250);
const LONGEST_ROUND: Duration = Duration::from_secs(1);
/// However far the limit falls, it is the crawl that gives way, and people keep this many places.
const PEOPLES_PLACES: usize = 3;
/// A queue that outlasts trouble by this long is a crawl's.
const CRAWL_AFTER: Duration = Duration::from_secs(3);
/// A crawl is now and then held to one place, so that costs can be seen with no load.
const LULL: Duration = Duration::from_secs(3);
const LONGEST_LULL: Duration = Duration::from_secs(15);
const LULL_EVERY: Duration = Duration::from_secs(40);
/// About half, when each visitor is challenged and then served. A lull would only lengthen their queue.
const TURNED_AWAY_IN_A_CROWD: Range<f32> = 0.4..0.75;

pub struct Governor {
    pub limit: Limit,
    pub pulse: Pulse,
    pub tide: Tide,
    trials: Trials,
    /// Nearly all the places were in use when the last round ended.
    was_tight: bool,
    /// The first trouble since nobody was last waiting.
    pressed_since: Option<Instant>,
    lull: Option<Range<Instant>>,
    /// The share of those who lately met a queue that got no place.
    turned_away: f32,
}

impl Governor {
    pub fn new(fixed: Option<usize>, now: Instant) -> Self {
        Self {
            limit: Limit::new(fixed, now),
            pulse: Pulse::new(now),
            tide: Tide::new(now),
            trials: Trials::new(now),
            was_tight: false,
            pressed_since: None,
            lull: None,
            turned_away: 0.0,
        }
    }

    /// A request on `lane` may start while fewer places than this are in use.
    pub fn places_for(&self, rank: Rank, lanes: &Lanes, lane: &Lane, now: Instant) -> usize {
        let all = self.limit.fixed().unwrap_or(self.limit.places().max(PEOPLES_PLACES));
        let is_spared = lanes.is_crawl_elsewhere(lane, now);
        // A route that the crawl has left alone need not wait for one of its requests to end.
        if rank.is_known() || !lanes.occupied.is_standing(now) || (is_spared && lane.working == 0) {
            return all;
        }
        if self.is_in_lull(now) && !is_spared {
            return 1;
        }
        // A cheap request gives its place back before it is missed.
        self.limit.places() - if lane.cost.is_cheap() { 0 } else { self.limit.reserve() }
    }

    pub fn tick(&mut self, lanes: &mut Lanes, now: Instant) {
        self.tide.tick(now);
        if lanes.totals.waiting == 0 {
            self.pressed_since = None;
        }
        self.keep_lull(lanes, now);
        if self.pulse.is_troubled() {
            self.back_off(lanes, now);
            self.pulse.note_cut(now);
            self.pressed_since.get_or_insert(now);
            return;
        }
        let pages = lanes.wanting_places().filter(|lane| lane.content == Content::Page);
        let slowest = pages.filter_map(|lane| lane.cost.usual()).max().unwrap_or_default();
        if self.pulse.is_well((slowest * 3 / 4).clamp(SHORTEST_ROUND, LONGEST_ROUND), lanes.totals.shared_places, now) {
            self.advance(lanes, now);
            self.pulse.begin_round(now);
        }
    }

    pub fn note_turn(&mut self, was_turned_away: bool) {
        self.turned_away += (f32::from(was_turned_away) - self.turned_away) / (16 + 4 * self.limit.places()) as f32;
    }

    /// Most who wait will not be served.
    pub fn is_swamped(&self, lanes: &Lanes, now: Instant) -> bool {
        self.turned_away > 0.5 && lanes.occupied.is_standing(now)
    }

    /// The cuts were in vain, so it starts again as on its first day.
    pub fn note_load_is_not_the_cause(&mut self, lanes: &mut Lanes, now: Instant) {
        if self.pressed_since.is_some() {
            lanes.change_all(now, |lane| lane.cost.forget_if_late());
            self.limit.start_over(now);
            (self.pulse, self.pressed_since, self.lull) = (Pulse::new(now), None, None);
        }
    }

    fn back_off(&mut self, lanes: &mut Lanes, now: Instant) {
        let totals = lanes.totals;
        if totals.working_unheld > totals.shared_places + 2 && self.tide.is_high(totals.shared_places) {
            return lanes.hold_busiest_cheap_routes(now);
        }
        let is_still_falling = totals.shared_places > self.limit.places().max(PEOPLES_PLACES);
        if is_still_falling || self.trials.take_blame(lanes, self.limit.is_falling(), now) {
            return;
        }
        self.limit.cut(totals.shared_places + self.kept_free(lanes, now), now);
    }

    fn advance(&mut self, lanes: &mut Lanes, now: Instant) {
        self.limit.note_well();
        self.trials.note_well(lanes, now);
        if self.is_in_lull(now) && lanes.totals.shared_places < self.limit.places() {
            return;
        }
        self.limit.shrink_towards(lanes.totals.shared_places);
        let pace = self.pace(lanes, now);
        // It rises before anyone has to wait, but only after a whole round near the limit has gone well.
        let is_tight =
            lanes.wanting_places().next().is_some() || 8 * lanes.totals.shared_places >= 7 * self.limit.places();
        let wants_to_rise = (std::mem::replace(&mut self.was_tight, is_tight) || pace == Pace::Bold) && is_tight;
        let is_pressed = self.pressed_since.is_some();
        let was_tried = self.trials.try_next(lanes, &mut self.limit, wants_to_rise && is_pressed, now);
        if wants_to_rise && !(was_tried && is_pressed) {
            self.limit.raise(pace, now);
        }
    }

    fn pace(&self, lanes: &Lanes, now: Instant) -> Pace {
        let waiting = lanes.wanting_places().map(|lane| lane.queue.len()).sum::<usize>();
        let is_work = |lane: &&Lane| (lane.content == Content::Page && !lane.is_mixed) || lane.is_closed;
        let waiting_work = lanes.wanting_places().filter(is_work).map(|lane| lane.queue.len()).sum::<usize>();
        if self.pressed_since.is_some() && (waiting > 3 * self.limit.places() || self.is_swamped(lanes, now)) {
            Pace::Crawled
        } else if 2 * waiting_work >= waiting {
            Pace::Steady
        } else {
            Pace::Bold
        }
    }

    fn kept_free(&self, lanes: &Lanes, now: Instant) -> usize {
        if self.is_in_lull(now) {
            self.limit.places()
        } else if lanes.occupied.is_standing(now) {
            self.limit.reserve()
        } else {
            0
        }
    }

    fn is_in_lull(&self, now: Instant) -> bool {
        self.lull.as_ref().is_some_and(|lull| lull.contains(&now))
    }

    fn keep_lull(&mut self, lanes: &Lanes, now: Instant) {
        let places = self.limit.places();
        if let Some(lull) = &mut self.lull
            && now - lull.start < LULL_EVERY
        {
            let is_draining = lanes.totals.shared_places > PEOPLES_PLACES.max(places / 4);
            if lull.contains(&now) && is_draining {
                lull.end = (now + LULL).min(lull.start + LONGEST_LULL);
            }
            return;
        }
        let is_crawled = self.pressed_since.is_some_and(|since| now - since >= CRAWL_AFTER)
            && self.pace(lanes, now) == Pace::Crawled;
        let is_unsure = || lanes.wanting_places().any(|lane| lane.cost.was_learned_under_load());
        let may_be_a_crowd = TURNED_AWAY_IN_A_CROWD.contains(&self.turned_away);
        if is_crawled && !may_be_a_crowd && self.limit.fixed().is_none() && is_unsure() {
            self.lull = Some(now..now + LULL);
        }
    }
}
