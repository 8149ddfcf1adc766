//! Finds the routes that only wait, such as long polls, by giving them places of their own and seeing no harm.

use std::time::{Duration, Instant};

use super::crawl::Crawl;
use super::lane::{Lane, PROOF_OF_WAITING};
use super::lanes::Lanes;
use super::limit::Limit;
use super::pressure::Pressure;
use super::pulse::Witness;

/// What a route is given at a time, until it has shown that it only waits.
const TRIAL_PLACES: usize = 4;
/// After such a trial has hurt the origin, no route gets one for this long.
const PAUSE: Duration = Duration::from_secs(20);
/// A route that has shown it, and has been blamed for trouble, gets no more for this long.
const REST: Duration = Duration::from_secs(3);
/// Only what is as slow as this may leave a limit that the operator has fixed. After trouble, files may too.
const LONG_POLL: Duration = Duration::from_millis(1500);

pub struct Trials {
    resume: Instant,
    had_last_round: bool,
}

impl Trials {
    pub fn new(now: Instant) -> Self {
        Self { resume: now, had_last_round: false }
    }

    pub fn note_well(&mut self, lanes: &mut Lanes, now: Instant) {
        lanes.change_all(now, |lane| {
            lane.proven_places = lane.proven_places.max(lane.own_places.min(lane.working));
            if lane.only_waits() && 4 * lane.working >= 3 * lane.own_places && now >= lane.next_trial {
                lane.own_places += lane.own_places / 2;
            }
        });
    }

    /// Returns whether a route was tried. Under pressure, trials take turns with the limit, so that trouble has
    /// one suspect.
    pub fn try_next(
        &mut self,
        lanes: &mut Lanes,
        limit: &mut Limit,
        pressure: &Pressure,
        takes_turns: bool,
        now: Instant,
    ) -> bool {
        let had_last_round = std::mem::take(&mut self.had_last_round);
        if (had_last_round && takes_turns) || now < self.resume || pressure.crawl.as_ref().is_some_and(Crawl::is_felt) {
            return false;
        }
        let wants_many = |lane: &Lane| lane.working + lane.queue.len() >= lane.own_places.max(PROOF_OF_WAITING);
        let has_met_trouble = limit.has_ceiling() || pressure.is_pressed() || pressure.is_swamped();
        let may_be_tried = |lane: &Lane| {
            lane.cost.usual() >= Some(LONG_POLL)
                || (limit.fixed().is_none() && (!has_met_trouble || lane.witness() == Witness::File))
        };
        let candidates = lanes
            .all()
            .filter(|(_, lane)| lane.may_only_wait() && !lane.only_waits() && wants_many(lane) && may_be_tried(lane));
        let Some((route, lane)) = candidates.min_by_key(|(_, lane)| (lane.own_places == 0, lane.next_trial)) else {
            return false;
        };
        // What it already has in use becomes its own, so that the limit does not stay swollen by it.
        let taken_over = lane.shared_places();
        let added = if takes_turns { TRIAL_PLACES } else { TRIAL_PLACES.max(limit.places() / 2) };
        limit.cede(taken_over);
        lanes.change(route, now, |lane| {
            lane.own_places += taken_over + added;
            lane.next_trial = now;
        });
        self.had_last_round = true;
        true
    }

    /// Takes back places on trouble. Returns whether some were unproven, and so its likely cause.
    pub fn take_blame(&mut self, lanes: &mut Lanes, has_a_cut_failed: bool, now: Instant) -> bool {
        let mut is_to_blame = false;
        lanes.change_all(now, |lane| {
            let is_on_trial = lane.own_places.min(lane.working) > lane.proven_places;
            if is_on_trial && !lane.only_waits() {
                self.resume = now + PAUSE;
            }
            if is_on_trial || has_a_cut_failed || !lane.queue.is_empty() {
                lane.proven_places -= lane.proven_places.div_ceil(8);
                if !lane.only_waits() {
                    lane.proven_places = 0;
                }
                (lane.own_places, lane.next_trial) = (lane.proven_places, now + REST);
            }
            is_to_blame |= is_on_trial;
        });
        is_to_blame
    }
}
