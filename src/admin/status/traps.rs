//! Each trap, and when it arms.

use std::time::{Duration, SystemTime};

use maud::{Html, html};

use super::View;
use super::words::{cut_table, date, span};
use crate::clock;
use crate::policy::Published;
use crate::robots::{Robots, Target};

const MOST_ROWS: usize = 20;

/// In the order in which they are shown.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum State {
    Open,
    NotLoaded,
    ArmsIn(Duration),
    Armed,
}

pub fn render(view: &View) -> Html {
    let mut traps = Vec::new();
    for (live, slots) in view.chosen_sites() {
        for trap in &live.site.traps {
            if slots.is_empty() {
                traps.push((State::NotLoaded, &live.site.name, "", trap));
            }
            for slot in slots {
                let state = state(slot.host().published(), trap, live.site.policy.grace, view.now);
                traps.push((state, &live.site.name, slot.name(), trap));
            }
        }
    }
    traps.sort_by(|a, b| a.0.cmp(&b.0));
    let rows = traps.iter().map(|(state, site, host, trap)| {
        html! {
            td { code { (trap) } } td { (site) " " span.quiet { (host) } }
            td.text.wide { @match state {
                State::Open => { span.badge.is-error { "not armed" } " robots.txt does not disallow it for " code { "*" } ". It arms once that has been so for " code { "robots_grace" } "." }
                State::NotLoaded => { span.badge.is-warning { "not armed" } " robots.txt has not loaded. It arms " code { "robots_grace" } " after that." }
                State::ArmsIn(wait) => {
                    span.badge.is-warning { "not armed" } " It arms in " (span(*wait)) ", at " (date(clock::wall() + *wait, "%b %-d %H:%M UTC"))
                    ", when no honest crawler can hold a robots.txt that leaves it open."
                }
                State::Armed => span.badge.is-ok { "armed" },
            } }
        }
    });
    cut_table("Traps", &["Trap", "Site", "State"], rows, MOST_ROWS, &[])
}

/// For a client that no group names.
fn state(published: &Published, trap: &str, grace: Duration, now: SystemTime) -> State {
    let path = trap.trim_end_matches('$').replace('*', "x");
    let is_open = |robots: &Robots| robots.global().is_none_or(|group| group.allows(&Target::new(path.as_bytes())));
    let Some(closed_since) = published.closed_since(is_open) else { return State::NotLoaded };
    if is_open(&published.current) {
        return State::Open;
    }
    (closed_since + grace).duration_since(now).map_or(State::Armed, State::ArmsIn)
}
