//! Each robots.txt in force, with its findings.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use foldhash::fast::FixedState;
use maud::{Html, html};

use super::View;
use super::words::{counted, prose};
use crate::hosts::Role;
use crate::html::badge;
use crate::lint::{self, Finding, Severity, fold, lint};
use crate::robots::raw_lines;
use crate::sources::{LiveSite, Slot};
use crate::text::printable;

/// The rest are left to the choice of site, since each file shown is linted.
const MOST_SITES: usize = 10;
const MOST_HOSTS: usize = 5;
const MOST_LINES: usize = 1000;

struct Shown<'a> {
    live: &'a LiveSite,
    slots: Vec<&'a Arc<Slot>>,
    /// With those that are not shown.
    held: usize,
}

pub fn render(view: &View) -> Html {
    let shown = shown(view);
    html! {
        section.part #sites data-version=(version(view)) {
            h2 { "robots.txt" }
            @for Shown { live, slots, held } in &shown {
                @for slot in slots { (file(view, live, slot)) }
                @if slots.is_empty() { p.quiet { (live.site.name) ": each host’s file is loaded on its first request." } }
                @if *held > slots.len() { p.quiet.remark { (live.site.name) " has " (counted(held - slots.len(), "more host", "more hosts")) ", not shown." } }
            }
            @let more = view.chosen_sites().count() - shown.len();
            @if more > 0 { p.quiet.remark { (counted(more, "more site is", "more sites are")) " not shown. Choose one at the top." } }
        }
    }
}

/// It changes when [`render`] would, which is too costly to do every two seconds.
pub fn version(view: &View) -> String {
    let mut hasher = FixedState::default().build_hasher();
    view.chosen_sites().count().hash(&mut hasher);
    for Shown { live, slots, held } in shown(view) {
        (&live.site.name, live.site.robots.to_string(), held).hash(&mut hasher);
        for slot in slots {
            let host = slot.host();
            (slot.name(), host.published().is_loaded(), host.published().current.body()).hash(&mut hasher);
        }
    }
    format!("{:x}", hasher.finish())
}

/// Clients can invent hosts, so of those that the config does not name, only the most used count.
pub fn first_error<'a>(view: &View, slots: &'a [Arc<Slot>]) -> Option<(&'a Arc<Slot>, Finding)> {
    let named = slots.iter().take_while(|slot| slot.host().role() != Role::Learned).count();
    slots.iter().take(named + MOST_HOSTS).find_map(|slot| {
        let errors = lint::errors(&slot.host().published().current, &view.snapshot.config.catalogue);
        Some((slot, errors.into_iter().next()?))
    })
}

/// Those with an error come first.
fn shown(view: &View) -> Vec<Shown<'_>> {
    let mut sites = Vec::from_iter(view.chosen_sites().map(|(live, slots)| (live, slots, first_error(view, slots))));
    sites.sort_by_key(|(.., error)| error.is_none());
    let shown = sites.into_iter().take(MOST_SITES).map(|(live, slots, error)| {
        let mut first = Vec::from_iter(slots);
        first.sort_by_key(|slot| error.as_ref().is_none_or(|(faulty, _)| !Arc::ptr_eq(slot, faulty)));
        first.truncate(MOST_HOSTS);
        Shown { live, slots: first, held: slots.len() }
    });
    shown.collect()
}

fn file(view: &View, live: &LiveSite, slot: &Slot) -> Html {
    let robots = slot.host().published().current.clone();
    let is_loaded = slot.host().published().is_loaded();
    let findings = fold(lint(&robots, &view.snapshot.config.catalogue), false);
    let worst = findings.first().map(|finding| finding.severity).filter(|&severity| severity != Severity::Note);
    let cut = raw_lines(robots.body()).count().saturating_sub(MOST_LINES);
    html! {
        details open[worst.is_some()] {
            summary {
                strong { (live.site.name) } " " (slot.name()) " "
                span.quiet { @if is_loaded { (counted(robots.rule_count(), "rule", "rules")) } @else { "not loaded" } " from " (live.site.robots) } " "
                @if let Some(severity) = worst { (badge(&severity.to_string())) }
            }
            @for finding in &findings {
                p {
                    (badge(&finding.severity.to_string())) " " code { (finding.code) } " "
                    @if let Some(line) = finding.line { "line " (line) ": " } (prose(&finding.consequence)) " " span.quiet { (prose(&finding.fix)) }
                }
            }
            pre tabindex="0" {
                @for (text, number) in raw_lines(robots.body()).zip(1..).take(MOST_LINES) {
                    span.quiet { (format!("{number:>4}  ")) } (printable(text, 300)) "\n"
                }
                @if cut > 0 { span.quiet { "      and " (counted(cut, "more line", "more lines")) } }
            }
        }
    }
}
