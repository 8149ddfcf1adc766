//! What needs the operator now, on any site, the gravest first.

use std::collections::BTreeMap;
use std::sync::Arc;

use maud::{Html, html};

use super::words::{counted, prose, some_of, times};
use super::{View, sites};
use crate::history::{Counts, Fate};
use crate::policy::Mode;
use crate::sources::LiveSite;
use crate::telemetry::{SourceReport, Warning, trusted_proxies_advice};

const MOST_OF_A_KIND: usize = 5;

pub fn render(view: &View) -> Html {
    let observing =
        Vec::from_iter(view.sites().map(|(live, _)| &live.site).filter(|site| site.policy.mode == Mode::Observe));
    html! {
        (alarms(view.origins.iter().filter_map(|origin| origin.alarm(view)).collect(), "origin is in trouble", "origins are in trouble"))
        (alarms(closed_to_search(view), "robots.txt has an error", "robots.txt files have errors"))
        (alarms(search_engines(view), "search engine is refused", "search engines are refused"))
        @for warning in warnings(view) { p.warning { (prose(&warning)) } }
        @if !observing.is_empty() {
            p.warning.note { "Observe mode: nothing is refused on " (some_of(observing.iter().map(|site| &site.name))) "." }
        }
    }
}

fn alarms(alarms: Vec<Html>, one: &str, many: &str) -> Html {
    html! {
        @for alarm in alarms.iter().take(MOST_OF_A_KIND) { p.warning.alarm { (alarm) } }
        @if alarms.len() > MOST_OF_A_KIND {
            p.warning.alarm { (counted(alarms.len() - MOST_OF_A_KIND, &format!("more {one}"), &format!("more {many}"))) ", as listed below." }
        }
    }
}

fn closed_to_search(view: &View) -> Vec<Html> {
    let alarm = |(live, slots): (&Arc<LiveSite>, _)| {
        let (slot, finding) = sites::first_error(view, slots)?;
        Some(html! {
            strong { (live.site.name) "’s robots.txt" @if !slot.name().is_empty() { " on " (slot.name()) } ", line " (finding.line.unwrap_or(1)) ". " }
            (prose(&finding.consequence)) " " (prose(&finding.fix)) " "
            a href={ (view.query.link(&[("site", &live.site.name)])) "#sites" } { "See the file" }
        })
    };
    view.sites().filter_map(alarm).collect()
}

fn search_engines(view: &View) -> Vec<Html> {
    let mut refused = BTreeMap::<_, Counts>::new();
    for (series, counts) in &view.summary.totals {
        if series.fate() != Fate::Allowed && view.is_search_engine(series) {
            *refused.entry((&series.agent, &series.identity, series.fate() == Fate::Refused)).or_default() += *counts;
        }
    }
    let mut refused = Vec::from_iter(refused);
    // One that was refused an open page did nothing wrong.
    refused.sort_by_key(|(_, counts)| std::cmp::Reverse((counts.requests > counts.disallowed, counts.requests)));
    let alarm = |((agent, identity, was_enforced), counts): ((&Arc<str>, _, _), Counts)| {
        html! {
            strong {
                (agent) " (" (identity) ") " @if was_enforced { "was" } @else { "would have been" } " refused "
                (times(counts.requests)) " " (view.query.period().words) ". "
            }
            @match counts.requests.saturating_sub(counts.disallowed) {
                0 => "It asked for what robots.txt closes to it. ",
                open => { "robots.txt allows " (open) " of those requests, so look at your " code { "policy" } " and the shield. " }
            }
            a href={ (view.query.link(&[("find", agent)])) "#recent" } { "See the latest" }
        }
    };
    refused.into_iter().map(alarm).collect()
}

fn warnings(view: &View) -> Vec<String> {
    let app = &view.app;
    let mut warnings = Vec::from_iter(app.sources.reload_trouble.lock().clone());
    if let Some(name) = view.query.site()
        && view.chosen_sites().next().is_none()
    {
        warnings.push(format!("The config has no site named {name:?}, so only its history is shown."));
    }
    warnings.extend(Warning::raised().map(|warning| format!("Seen in traffic: {}.", warning.advice())));
    warnings.extend(trusted_proxies_advice(&view.snapshot.config).map(|advice| format!("{advice}.")));
    if app.store.is_down() {
        warnings
            .push("The store is not answering, so this replica keeps its own budgets. The log has the cause.".into());
    }
    if app.sources.state.is_failing() {
        warnings
            .push("`state_dir` cannot be written, so history will be lost at a restart. The log has the cause.".into());
    }
    let mut failing = BTreeMap::<_, Vec<_>>::new();
    for source in view.sources.iter().filter(|source| source.error.is_some() && !is_behind_downed_origin(view, source))
    {
        failing.entry(source.kind).or_default().push(&source.name);
    }
    warnings.extend(failing.into_iter().map(|(kind, names)| failure(kind, &some_of(names))));
    let has_no_rules = |source: &&SourceReport| source.kind == "robots" && source.age.is_some() && source.entries == 0;
    let open = some_of(view.sources.iter().filter(has_no_rules).map(|source| &source.name));
    if !open.is_empty() {
        warnings
            .push(format!("Nothing is enforced on {open}, whose robots.txt has no rules. `publish` can write them."));
    }
    warnings
}

/// Its failure says nothing that the origin's alarm does not.
pub fn is_behind_downed_origin(view: &View, source: &SourceReport) -> bool {
    source.kind == "robots"
        && view.origins.iter().any(|origin| origin.site().name == source.name && origin.withholds_robots())
}

fn failure(kind: &str, names: &str) -> String {
    let (what, remedy) = match kind {
        "robots" => (format!("The robots.txt of {names} is not loading"), ""),
        "acme" => (format!("No certificate could be had for {names}"), " Check that the name leads here, on port 80."),
        "ranges" => (format!("Address lists are not loading: {names}"), " `ranges` can give a list another source."),
        _ => (format!("Not loading: {names}"), ""),
    };
    format!("{what}. The last good copy, if any, stays in force, and Sources has the cause.{remedy}")
}
