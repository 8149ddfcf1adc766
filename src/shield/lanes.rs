//! All of a site's routes, with their totals kept in step.

use std::ops::Index;
use std::time::Instant;

use super::lane::Lane;
use crate::routes::RouteId;

#[derive(Default)]
pub struct Lanes {
    by_route: Vec<Lane>,
    /// Those with a queue.
    queued: Vec<RouteId>,
    pub totals: Totals,
}

#[derive(Clone, Copy, Default)]
pub struct Totals {
    pub shared_places: usize,
    /// Those of them that were given to a crawl.
    pub crawls_places: usize,
    pub working_unheld: usize,
    pub waiting: usize,
    pub load: usize,
}

impl Lanes {
    /// The only way to change a lane. It also settles whether the route is held.
    pub fn change<T>(&mut self, route: RouteId, now: Instant, change: impl FnOnce(&mut Lane) -> T) -> T {
        while self.by_route.len() <= route.0 {
            self.by_route.push(Lane::new(!RouteId(self.by_route.len()).is_learned(), now));
        }
        let (lane, totals) = (&mut self.by_route[route.0], &mut self.totals);
        let had_queue = !lane.queue.is_empty();
        totals.shared_places -= lane.shared_places();
        totals.working_unheld -= lane.working_unheld();
        totals.waiting -= lane.queue.len();
        totals.load -= lane.load();

        let result = change(lane);
        lane.is_held = lane.should_be_held(now);

        totals.shared_places += lane.shared_places();
        totals.working_unheld += lane.working_unheld();
        totals.waiting += lane.queue.len();
        totals.load += lane.load();
        if had_queue && lane.queue.is_empty() {
            self.queued.retain(|&queued| queued != route);
        } else if !had_queue && !lane.queue.is_empty() {
            lane.last_turn = now;
            self.queued.push(route);
        }
        result
    }

    pub fn change_all(&mut self, now: Instant, mut change: impl FnMut(&mut Lane)) {
        for route in 0..self.by_route.len() {
            self.change(RouteId(route), now, &mut change);
        }
    }

    pub fn all(&self) -> impl Iterator<Item = (RouteId, &Lane)> {
        self.by_route.iter().enumerate().map(|(route, lane)| (RouteId(route), lane))
    }

    pub fn queued(&self) -> impl Iterator<Item = (RouteId, &Lane)> {
        self.queued.iter().map(|&route| (route, &self[route]))
    }

    /// Those that have a queue for the limit's places.
    pub fn wanting_places(&self) -> impl Iterator<Item = &Lane> {
        self.queued().map(|(_, lane)| lane).filter(|lane| lane.own_places == 0)
    }

    pub fn hold_busiest_cheap_routes(&mut self, now: Instant) {
        let busy = self.all().filter(|(_, lane)| lane.working_unheld() > 0).count();
        let average = (self.totals.working_unheld / busy.max(1)).max(1);
        self.change_all(now, |lane| {
            if lane.working_unheld() >= average {
                lane.suspected_at = Some(now);
            }
        });
    }
}

impl Index<RouteId> for Lanes {
    type Output = Lane;

    fn index(&self, route: RouteId) -> &Lane {
        &self.by_route[route.0]
    }
}
