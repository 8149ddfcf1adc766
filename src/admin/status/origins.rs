//! Whether each site's origin answers.

use std::collections::HashMap;
use std::sync::Arc;

use maud::{Html, html};

use super::View;
use super::words::{counted, cut_table, number, some_of};
use crate::config::{RobotsSource, Site};
use crate::history::{Counts, Fate, Summary};
use crate::html::badge;
use crate::sources::{LiveSite, Snapshot};

/// This minute and the last.
pub const LATELY_MINUTES: u64 = 2;
const MOST_ROWS: usize = 20;

pub struct Origin {
    live: Arc<LiveSite>,
    up: Vec<String>,
    down: Vec<String>,
    /// Of the requests that were let through.
    lately: Counts,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    Down,
    /// It takes connections, but at least half of its requests fail.
    Failing,
    PartlyDown,
    Up,
}

/// Of every site that has one, the worst first. Asking has each checked, even one that no one visits.
pub fn of(snapshot: &Snapshot, lately: &Summary) -> Vec<Origin> {
    let mut by_site = HashMap::<&str, Counts>::new();
    for (series, counts) in lately.totals.iter().filter(|(series, _)| series.fate() == Fate::Allowed) {
        *by_site.entry(&series.site).or_default() += *counts;
    }
    let mut origins = Vec::new();
    for live in snapshot.sites.iter() {
        let Some(pool) = &live.pool else { continue };
        pool.watch();
        let those = |is_up| Vec::from_iter(pool.health().filter(|each| each.1 == is_up).map(|each| each.0.to_string()));
        let lately = by_site.get(&*live.site.name).copied().unwrap_or_default();
        origins.push(Origin { live: live.clone(), up: those(true), down: those(false), lately });
    }
    origins.sort_by_key(Origin::state);
    origins
}

pub fn render(view: &View) -> Html {
    let origins = Vec::from_iter(view.origins.iter().filter(|origin| view.query.shows(&origin.site().name)));
    let rows = origins.iter().map(|origin| {
        html! {
            td { (origin.site().name) }
            td { @match origin.state() {
                State::Down => span.badge.is-error { "not answering" },
                State::Failing => (badge("failing")),
                State::PartlyDown => span.badge.is-warning { "partly down" },
                State::Up => span.badge.is-ok { "up" },
            } }
            td.text.wide {
                code { (some_of(&origin.up)) }
                @if !origin.down.is_empty() { " Down: " code { (some_of(&origin.down)) } }
            }
            (number(origin.lately.requests)) (number(origin.lately.failed))
        }
    });
    let remark = "The counts are of this minute and the last. A request has failed if its answer was a 5xx.";
    cut_table("Origins", &["Site", "State", "Upstreams", "#Requests", "#Failed"], rows, MOST_ROWS, &[remark])
}

impl Origin {
    pub fn site(&self) -> &Site {
        &self.live.site
    }

    pub fn state(&self) -> State {
        if self.up.is_empty() {
            State::Down
        } else if self.lately.failed > 0 && self.lately.failed * 2 >= self.lately.requests {
            State::Failing
        } else if !self.down.is_empty() {
            State::PartlyDown
        } else {
            State::Up
        }
    }

    pub fn withholds_robots(&self) -> bool {
        self.state() == State::Down && self.site().robots == RobotsSource::Origin
    }

    pub(super) fn alarm(&self, view: &View) -> Option<Html> {
        let name = &self.site().name;
        let check = html! {
            "Check that the application is running, that " code { "upstream" } " gives its address (" code { (some_of(&self.down)) } ")"
            @if self.site().upstreams.as_ref().is_some_and(|upstreams| upstreams.health_check.is_some()) {
                ", that " code { "health_check" } " gets a 2xx or 3xx"
            }
            ", and that robotgate can reach it from where it runs. The log has the cause."
        };
        Some(match self.state() {
            State::Down => html! { strong { (name) "’s origin is not answering. " } (check) },
            State::PartlyDown => html! {
                strong { (name) " has " (counted(self.down.len(), "upstream", "upstreams")) " down, and " (self.up.len()) " up. " } (check)
            },
            State::Failing => html! {
                strong { (name) "’s origin failed " (self.lately.failed) " of " (counted(self.lately.requests, "request", "requests")) " in the last two minutes. " }
                "It takes connections, so check the application’s own log and load. "
                a href={ (view.query.link(&[("site", name), ("find", "error")])) "#recent" } { "See the latest" }
            },
            State::Up => return None,
        })
    }
}
