//! One site's shield: who waits, who goes next, and who is turned away.

use std::cmp::Reverse;
use std::time::{Duration, Instant};

use slab::Slab;

use super::admission::Admission;
use super::governor::Governor;
use super::lanes::Lanes;
use super::queue::{Rank, Waiter};
use super::request::{Answer, Arrival, Content, Turn, Who};
use super::visitors::Visitors;
use super::work::Work;
use crate::routes::RouteId;

/// How often [`Shield::tick`] is due while requests wait.
pub const TICK: Duration = Duration::from_millis(20);
pub const MAX_WAITING: usize = 4096;
const READ_PATIENCE: Duration = Duration::from_secs(4);
const WRITE_PATIENCE: Duration = Duration::from_secs(30);
/// A stranger's browser has the challenge to fall back on, which in a crawl is its only hope. The wait shortens
/// gradually, or all who have queued would be sent away at once, and come back at once.
const PAGE_PATIENCE: Duration = Duration::from_secs(2);
const LEAST_PAGE_PATIENCE: Duration = Duration::from_millis(250);

/// Names a request from [`Shield::arrive`] until [`Shield::leave`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ticket(usize);

pub struct Shield {
    requests: Slab<Request>,
    lanes: Lanes,
    governor: Governor,
    visitors: Visitors,
    /// Those whose wait has ended since the driver last asked.
    called: Vec<Ticket>,
    holds_no_one: bool,
    next_tick: Instant,
}

struct Request {
    arrival: Arrival,
    stage: Stage,
}

enum Stage {
    Waiting(Waiter),
    Working(Work),
    Shed { is_known: bool },
}

#[derive(Clone, Debug)]
pub struct Report {
    /// `None` in observe mode, where none is tried.
    pub limit: Option<usize>,
    /// The places in use, of that limit.
    pub working: usize,
    pub waiting: usize,
    pub known_visitors: usize,
    /// Those that have been asked for.
    pub routes: Vec<RouteReport>,
}

#[derive(Clone, Debug)]
pub struct RouteReport {
    pub route: RouteId,
    /// `None` until it is known.
    pub usual: Option<Duration>,
    pub is_held: bool,
    pub working: usize,
    pub waiting: usize,
}

impl Ticket {
    pub(super) const LAST: Self = Self(usize::MAX);
}

impl Shield {
    pub fn new(now: Instant) -> Self {
        Self {
            requests: Slab::new(),
            lanes: Lanes::default(),
            governor: Governor::new(None, now),
            visitors: Visitors::new(now),
            called: Vec::new(),
            holds_no_one: false,
            next_tick: now,
        }
    }

    /// `concurrency` is a limit in place of the one that it would find.
    pub fn configure(&mut self, concurrency: Option<usize>, holds_no_one: bool, now: Instant) {
        if (concurrency, holds_no_one) != (self.governor.limit.fixed(), self.holds_no_one) {
            (self.governor, self.holds_no_one) = (Governor::new(concurrency, now), holds_no_one);
            self.give_places(now);
        }
    }

    pub fn arrive(&mut self, arrival: Arrival, now: Instant) -> Ticket {
        self.tick(now);
        let (route, ticket) = (arrival.route, Ticket(self.requests.vacant_key()));
        self.lanes.change(route, now, |lane| lane.is_closed = arrival.is_closed);
        let mut rank = Rank::First;
        if self.lanes[route].is_held {
            if self.visitors.is_back_from_the_challenge(arrival.who) {
                self.governor.pressure.losses.note_return(now);
                self.lanes.change(route, now, |lane| lane.losses.note_return(now));
            }
            rank = self.visitors.rank(arrival.who, now);
        } else {
            self.governor.tide.add(self.lanes[route].cost.usual().unwrap_or_default());
        }
        // Whoever waits already has no right to a place that is free.
        if self.has_place(route, rank, now) {
            let stage = Stage::Working(self.start_work(route, rank, now));
            self.requests.insert(Request { arrival, stage });
            return ticket;
        }
        let waiter = Waiter { rank, since: now, ticket };
        self.requests.insert(Request { arrival, stage: Stage::Waiting(waiter) });
        self.lanes.change(route, now, |lane| lane.queue.add(waiter));
        if self.lanes.totals.waiting > MAX_WAITING
            && let Some((_, longest)) = self.lanes.queued().max_by_key(|(_, lane)| lane.queue.len())
            && let Some(last) = longest.queue.last()
        {
            self.give_up(last, now);
        }
        ticket
    }

    pub fn turn(&self, ticket: Ticket) -> Turn {
        match self.requests[ticket.0].stage {
            Stage::Waiting(_) => Turn::Wait,
            Stage::Working(_) => Turn::Go,
            Stage::Shed { is_known } => Turn::Shed { is_known },
        }
    }

    /// Time spent waiting on a client holds no place, and is no cost.
    pub fn set_waiting_on_client(&mut self, ticket: Ticket, is_waiting: bool, now: Instant) {
        let request = &mut self.requests[ticket.0];
        if let Stage::Working(work) = &mut request.stage {
            work.set_waiting_on_client(is_waiting, now);
            work.settle_place(request.arrival.route, &mut self.lanes, now);
            self.give_places(now);
        }
    }

    /// Ends a request at any stage.
    pub fn leave(&mut self, ticket: Ticket, answer: Answer, now: Instant) {
        let Request { arrival, stage } = self.requests.remove(ticket.0);
        match stage {
            Stage::Waiting(waiter) => {
                self.note_no_place(arrival.route, waiter.rank, now);
                self.lanes.change(arrival.route, now, |lane| lane.queue.remove(waiter));
            }
            Stage::Working(work) => work.end(arrival.route, answer, &mut self.lanes, &mut self.governor, now),
            Stage::Shed { .. } => {}
        }
        if let (Answer::Given { content: Content::StyleOrScript, .. }, Who::Browser(key)) = (answer, arrival.who) {
            self.visitors.get_to_know(key, now);
        }
        self.catch_up(now);
        self.give_places(now);
    }

    /// Does what has fallen due. Arrivals and departures do so too, so an idle shield needs no timer.
    pub fn tick(&mut self, now: Instant) {
        if self.catch_up(now) {
            self.give_places(now);
        }
    }

    /// Returns whether a tick was due.
    fn catch_up(&mut self, now: Instant) -> bool {
        if now < self.next_tick {
            return false;
        }
        self.next_tick = now + TICK;
        let mut overdue = Vec::new();
        for (_, Request { arrival, stage }) in &mut self.requests {
            match stage {
                Stage::Working(work) => {
                    work.report_if_late(&mut self.governor.pulse, now);
                    work.settle_place(arrival.route, &mut self.lanes, now);
                }
                Stage::Waiting(waiter) => {
                    let (lanes, governor) = (&self.lanes, &self.governor);
                    let admission = Admission { rank: waiter.rank, lane: &lanes[arrival.route], lanes, governor, now };
                    if is_overdue(arrival, now - waiter.since, &admission) {
                        overdue.push(*waiter);
                    }
                }
                Stage::Shed { .. } => {}
            }
        }
        for waiter in overdue {
            self.give_up(waiter, now);
        }
        if !self.holds_no_one {
            self.governor.tick(&mut self.lanes, now);
        }
        true
    }

    pub fn take_called(&mut self) -> impl Iterator<Item = Ticket> {
        self.called.drain(..)
    }

    pub fn waiting(&self) -> usize {
        self.lanes.totals.waiting
    }

    pub fn report(&self) -> Report {
        let routes = self.lanes.all().map(|(route, lane)| RouteReport {
            route,
            usual: lane.cost.usual(),
            is_held: lane.is_held,
            working: lane.working,
            waiting: lane.queue.len(),
        });
        Report {
            limit: (!self.holds_no_one).then(|| self.governor.limit.places()),
            working: self.lanes.totals.shared_places,
            waiting: self.waiting(),
            known_visitors: self.visitors.len(),
            routes: routes.filter(|route| route.usual.is_some() || route.working + route.waiting > 0).collect(),
        }
    }

    fn admission(&self, route: RouteId, rank: Rank, now: Instant) -> Admission<'_> {
        Admission { rank, lane: &self.lanes[route], lanes: &self.lanes, governor: &self.governor, now }
    }

    fn has_place(&self, route: RouteId, rank: Rank, now: Instant) -> bool {
        self.holds_no_one || !self.lanes[route].is_held || self.admission(route, rank, now).has_place()
    }

    /// The next place goes to the route that has the fewest, which shares the origin's time evenly.
    fn give_places(&mut self, now: Instant) {
        loop {
            let ready = self
                .lanes
                .queued()
                .filter(|(route, lane)| lane.queue.best_rank().is_some_and(|rank| self.has_place(*route, rank, now)));
            let next = ready.min_by_key(|(_, lane)| (lane.shared_places(), Reverse(lane.claim(now))));
            let Some(waiter) = next.and_then(|(_, lane)| lane.queue.next(now)) else { return };
            self.admit(waiter, now);
        }
    }

    fn admit(&mut self, waiter: Waiter, now: Instant) {
        let route = self.requests[waiter.ticket.0].arrival.route;
        let work = self.start_work(route, waiter.rank, now);
        self.end_wait(waiter, Stage::Working(work), now);
    }

    fn give_up(&mut self, waiter: Waiter, now: Instant) {
        if waiter.rank == Rank::First {
            return self.admit(waiter, now);
        }
        self.note_no_place(self.requests[waiter.ticket.0].arrival.route, waiter.rank, now);
        self.end_wait(waiter, Stage::Shed { is_known: waiter.rank.is_known() }, now);
    }

    fn end_wait(&mut self, waiter: Waiter, stage: Stage, now: Instant) {
        let request = &mut self.requests[waiter.ticket.0];
        request.stage = stage;
        self.lanes.change(request.arrival.route, now, |lane| {
            // A cheap route stays held for as long as it is crawled.
            if lane.cost.is_cheap() && lane.queue.is_standing(now) {
                lane.suspected_at = Some(now);
            }
            lane.queue.remove(waiter);
        });
        self.called.push(waiter.ticket);
    }

    fn note_no_place(&mut self, route: RouteId, rank: Rank, now: Instant) {
        let pressure = &mut self.governor.pressure;
        // Until the origin has shown trouble, anything but pages may be long polls that have outrun the limit.
        let may_be_a_crawl = self.lanes[route].is_surely_work() || pressure.is_pressed() || pressure.is_swamped();
        if may_be_a_crawl && !rank.is_known() {
            pressure.losses.note_lost(now);
            self.lanes.change(route, now, |lane| lane.losses.note_lost(now));
        }
    }

    fn start_work(&mut self, route: RouteId, rank: Rank, now: Instant) -> Work {
        if !self.lanes[route].queue.is_empty() {
            self.governor.pressure.losses.note_served(now);
        }
        let is_the_crawls = self.admission(route, rank, now).is_the_crawls();
        Work::start(route, is_the_crawls, &mut self.lanes, now)
    }
}

fn is_overdue(arrival: &Arrival, waited: Duration, admission: &Admission) -> bool {
    let can_be_challenged = arrival.is_page && admission.rank == Rank::Stranger;
    if arrival.is_write {
        waited >= WRITE_PATIENCE
    } else if can_be_challenged {
        waited >= LEAST_PAGE_PATIENCE && waited + admission.hopeless_for() >= PAGE_PATIENCE
    } else {
        waited >= READ_PATIENCE
    }
}
