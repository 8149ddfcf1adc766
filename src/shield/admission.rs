//! Whose places a request draws on, and whether one of them is free.

use std::time::{Duration, Instant};

use super::governor::Governor;
use super::lane::Lane;
use super::lanes::Lanes;
use super::limit::PEOPLES_PLACES;
use super::queue::Rank;

/// A crawl that makes more routes queue than this is spread too thinly to be told by its routes.
const FEW_ROUTES: usize = 4;

/// A request of one rank on one held route, at one moment.
pub struct Admission<'a> {
    pub rank: Rank,
    pub lane: &'a Lane,
    pub lanes: &'a Lanes,
    pub governor: &'a Governor,
    pub now: Instant,
}

impl Admission<'_> {
    pub fn has_place(&self) -> bool {
        let (limit, totals) = (&self.governor.limit, self.lanes.totals);
        if self.lane.own_places > 0 {
            return self.lane.working < self.lane.own_places;
        }
        match (&self.governor.pressure.crawl, limit.fixed()) {
            (Some(_), Some(fixed)) if self.is_the_crawls() => totals.shared_places < fixed - limit.reserve(),
            (Some(crawl), None) if self.is_the_crawls() => {
                totals.shared_places < limit.places() && crawl.has_room(totals.crawls_places)
            }
            (_, Some(fixed)) => totals.shared_places < fixed,
            (_, None) => totals.shared_places < limit.places().max(self.kept_places()),
        }
    }

    /// In a crawl every stranger is taken to be part of it, except on a route that it has left alone.
    pub fn is_the_crawls(&self) -> bool {
        let (lane, Some(crawl)) = (self.lane, &self.governor.pressure.crawl) else { return false };
        if self.rank.is_known() || lane.own_places > 0 {
            return false;
        }
        lane.losses.are_recent(self.now)
            || self.lanes.queued().count() > FEW_ROUTES
            || lane.working >= (self.governor.limit.places() / 2).max(1)
            // A person who asks for a page has the challenge to fall back on, and a program has not.
            || (crawl.is_felt() && lane.serves_pages())
    }

    /// For how long waiting has been of little use to such a request.
    pub fn hopeless_for(&self) -> Duration {
        let is_hopeless = self.is_the_crawls() || self.lane.queue.is_long(self.now);
        if is_hopeless { self.governor.pressure.swamped_for(self.now) } else { Duration::ZERO }
    }

    /// However far the limit falls, it is the throng that gives way, and others keep this many places.
    fn kept_places(&self) -> usize {
        let pressure = &self.governor.pressure;
        let is_of_the_throng = if self.rank.is_known() {
            pressure.is_swamped() && self.lane.queue.has_many_known() && !self.rank.is_regular()
        } else {
            pressure.is_pressed() && self.lane.working > 0
        };
        if is_of_the_throng { 0 } else { PEOPLES_PLACES.max(pressure.pressed_at.unwrap_or(0) / 2) }
    }
}
