//! A request that is with the origin: the place that it holds, and what its time tells.

use std::time::{Duration, Instant};

use super::cost::Lesson;
use super::governor::Governor;
use super::lanes::Lanes;
use super::pulse::{Pulse, Witness};
use super::request::{Answer, Content};
use crate::routes::RouteId;

/// Every body takes its client a moment. A place that was given up for that could not be had back within the limit.
const CLIENT_GRACE: Duration = Duration::from_millis(100);
/// What lasts longer is a stream, whatever it calls itself.
const LONGEST_WORK: Duration = Duration::from_secs(60);
/// A failure weighs as much as this many late requests.
const FAILURE_POINTS: f32 = 4.0;

pub struct Work {
    started: Instant,
    /// The origin's load, with this request.
    load: usize,
    /// `None` if its route's cost is not known, and once it has been found late.
    testimony: Option<Testimony>,
    has_place: bool,
    is_the_crawls: bool,
    waited_on_client: Duration,
    waiting_on_client_since: Option<Instant>,
}

#[derive(Clone, Copy)]
struct Testimony {
    witness: Witness,
    late_after: Duration,
    /// On a mixed route a slow request may only be of a kind that has no shape yet.
    can_accuse: bool,
}

impl Work {
    pub fn start(route: RouteId, is_the_crawls: bool, lanes: &mut Lanes, now: Instant) -> Self {
        let lane = &lanes[route];
        let testimony = |late_after| Testimony { witness: lane.witness(), late_after, can_accuse: !lane.is_mixed };
        let mut work = Self {
            started: now,
            load: 0,
            testimony: lane.cost.late_after().map(testimony),
            has_place: false,
            is_the_crawls,
            waited_on_client: Duration::ZERO,
            waiting_on_client_since: None,
        };
        work.take_place(route, lanes, now);
        work.load = lanes.totals.load;
        work
    }

    pub fn set_waiting_on_client(&mut self, is_waiting: bool, now: Instant) {
        self.waited_on_client = self.client_time(now);
        self.waiting_on_client_since = is_waiting.then_some(now);
    }

    /// Gives its place up while a slow client keeps it waiting, and takes it back afterwards.
    pub fn settle_place(&mut self, route: RouteId, lanes: &mut Lanes, now: Instant) {
        let has_slow_client = self.waiting_on_client_since.is_some() && self.client_time(now) >= CLIENT_GRACE;
        let needs_place = !has_slow_client && self.origin_time(now) < LONGEST_WORK;
        if needs_place && !self.has_place {
            self.take_place(route, lanes, now);
        } else if self.has_place && !needs_place {
            self.give_place_up(route, lanes, now);
        }
    }

    /// A request that is still outstanding says so seconds before its answer would.
    pub fn report_if_late(&mut self, pulse: &mut Pulse, now: Instant) {
        if self.testimony.is_some_and(|testimony| self.origin_time(now) > testimony.late_after) {
            self.report_late(1.0, pulse, now);
        }
    }

    pub fn end(mut self, route: RouteId, answer: Answer, lanes: &mut Lanes, governor: &mut Governor, now: Instant) {
        let pulse = &mut governor.pulse;
        let load = self.load.max(lanes.totals.load);
        if self.has_place {
            self.give_place_up(route, lanes, now);
        }
        let (route, content) = match answer {
            Answer::Given { route, content } => (route, content),
            Answer::Failed => return self.report_late(FAILURE_POINTS, pulse, now),
            Answer::Unknown => return,
        };
        let seems_well = !pulse.is_in_doubt(now);
        self.report_if_late(pulse, now);
        if let Some(testimony) = self.testimony {
            pulse.note_prompt(testimony.witness, testimony.witness.weight(self.load), self.started);
        }
        let took = self.origin_time(now);
        let quiet_load = governor.quiet_load(lanes);
        let lesson = lanes.change(route, now, |lane| {
            if let Some(usual) = lane.yardstick(quiet_load) {
                governor.slowdown.add(took, usual, self.is_the_crawls);
            }
            if content != Content::Unsaid {
                lane.content = content;
            }
            lane.cost.learn(took, load, seems_well)
        });
        if lesson == Lesson::SlowWithNoLoad && route.is_learned() {
            governor.note_load_is_not_the_cause(lanes, now);
        }
    }

    fn take_place(&mut self, route: RouteId, lanes: &mut Lanes, now: Instant) {
        self.has_place = true;
        lanes.totals.crawls_places += usize::from(self.is_the_crawls);
        lanes.change(route, now, |lane| {
            lane.working += 1;
            lane.last_turn = now;
        });
    }

    fn give_place_up(&mut self, route: RouteId, lanes: &mut Lanes, now: Instant) {
        self.has_place = false;
        lanes.totals.crawls_places -= usize::from(self.is_the_crawls);
        lanes.change(route, now, |lane| lane.working -= 1);
    }

    fn report_late(&mut self, points: f32, pulse: &mut Pulse, now: Instant) {
        if let Some(testimony) = self.testimony.take()
            && testimony.can_accuse
        {
            pulse.note_late(testimony.witness, points * testimony.witness.weight(self.load), self.started, now);
        }
    }

    fn client_time(&self, now: Instant) -> Duration {
        self.waited_on_client + self.waiting_on_client_since.map_or(Duration::ZERO, |since| now - since)
    }

    fn origin_time(&self, now: Instant) -> Duration {
        (now - self.started).saturating_sub(self.client_time(now))
    }
}
