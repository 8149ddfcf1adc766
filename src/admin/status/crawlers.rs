//! Each crawler's record: whether it read robots.txt, whether it obeyed, and what it got.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use indicatif::HumanCount;
use maud::{Html, html};

use super::View;
use super::words::{counted, cut_table, number, own_name, times};
use crate::agents::Agent;
use crate::history::{Column, Counts, Series};
use crate::html::{badge, bar, table};
use crate::policy::{Identity, Kind};
use crate::text::printable;

const MOST_ROWS: usize = 15;
const MOST_UNLISTED: usize = 10;
const IDENTITIES: &str = "Verified: its operator’s addresses, DNS or signature vouch for it. Impersonator: they show that \
    it is someone else. Unverified: there is no proof either way.";

struct Crawler<'a> {
    /// Any of its series.
    series: &'a Series,
    counts: Counts,
    column: Column,
}

pub fn render(view: &View) -> Html {
    html! { (listed(view)) (unlisted(view)) }
}

fn listed(view: &View) -> Html {
    let crawlers = crawlers(view);
    let most = if view.query.has("crawlers") { crawlers.len() } else { MOST_ROWS.min(crawlers.len()) };
    let (shown, cut) = crawlers.split_at(most);
    let longest = shown.iter().map(|crawler| crawler.column.total()).max().unwrap_or(0);
    let rows = shown.iter().map(|Crawler { series, counts, column }| {
        let agent = view.snapshot.config.catalogue.agent_named(&series.agent);
        let refused = column.refused + column.would_be_refused;
        html! {
            td { b { (title(&series.agent)) } " " @if let Some(agent) = agent { span.quiet { (agent.purpose) } } }
            td {
                (badge(&series.identity))
                @if series.is(Identity::Unverified) && *series.agent != *Series::REST { " " small.quiet { (why_unverified(view, agent)) } }
            }
            td.conduct { (conduct(*counts)) }
            (number(column.served())) (number(column.refused)) (number(column.would_be_refused)) (number(column.failed))
            td { (bar(column.served(), refused, longest)) }
        }
    });
    let heads = ["Crawler", "Identity", "robots.txt", "#Served", "#Refused", "#Would refuse", "#Failed", ""];
    let sum = |count: fn(Column) -> u64| cut.iter().map(|crawler| count(crawler.column)).sum::<u64>();
    html! {
        @if !shown.is_empty() {
            section {
                h2 { "Crawlers " (view.query.period().words) }
                (table("", &heads, rows))
                @if !cut.is_empty() {
                    p.remark {
                        (counted(cut.len(), "more crawler is", "more crawlers are")) " not shown, with "
                        (counted(sum(Column::total), "request", "requests")) " of which "
                        (HumanCount(sum(|column| column.refused + column.would_be_refused))) " were or would be refused. "
                        a href={ (view.query.link(&[("crawlers", "all")])) "#crawlers" } { "Show all" }
                    }
                }
                p.quiet.remark { (IDENTITIES) }
            }
        }
    }
}

/// Search engines that were refused, and then the busiest.
fn crawlers(view: &View) -> Vec<Crawler<'_>> {
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    for row in view.summary.totals.iter().filter(|(series, _)| !series.is(Identity::Anonymous)) {
        by_name.entry((&row.0.agent, &row.0.identity)).or_default().push(row);
    }
    let mut crawlers = Vec::from_iter(by_name.into_values().map(|rows| {
        let mut counts = Counts::default();
        rows.iter().for_each(|(_, each)| counts += **each);
        Crawler { series: rows[0].0, counts, column: Column::of(rows) }
    }));
    crawlers.sort_by_cached_key(|Crawler { series, column, .. }| {
        Reverse((column.refused + column.would_be_refused > 0 && view.is_search_engine(series), column.total()))
    });
    crawlers
}

fn title(agent: &str) -> &str {
    if agent == Kind::Other.name() {
        "Unlisted bots"
    } else if agent == Kind::Named.name() {
        "Unlisted, named in robots.txt"
    } else if agent == Series::REST {
        "The least busy, summed"
    } else {
        agent
    }
}

fn why_unverified(view: &View, agent: Option<&Agent>) -> &'static str {
    let Some(agent) = agent else { return "nothing to check it by" };
    if agent.own_lists.iter().any(|&list| view.snapshot.ranges.get(list).is_none_or(|list| !list.is_fresh(view.now))) {
        "its address list is missing or stale"
    } else if agent.own_lists.is_empty() && agent.reverse_dns.is_empty() {
        if agent.keys.is_some() { "it did not sign" } else { "nothing to check it by" }
    } else if agent.other_addresses {
        "it also uses unlisted addresses"
    } else {
        "address hidden, or no DNS answer"
    }
}

fn conduct(counts: Counts) -> Html {
    html! {
        @if counts.reads > 0 { "Read, " } @else { "Not read, " }
        @if counts.disallowed == 0 {
            span.is-ok { @if counts.reads > 0 { "obeyed" } @else { "not broken" } }
        } @else {
            span.is-error { "broken " (times(counts.disallowed)) }
        }
    }
}

/// History holds no client's text, so these are counted apart.
fn unlisted(view: &View) -> Html {
    let mut by_name = BTreeMap::new();
    for (user_agent, counts) in view.app.unlisted.list() {
        let name = own_name(&view.snapshot.config.catalogue, &user_agent).unwrap_or_else(|| "No name".into());
        by_name.entry(name).or_insert((user_agent, Counts::default())).1 += counts;
    }
    let mut bots = Vec::from_iter(by_name);
    bots.sort_by_key(|(_, (_, counts))| Reverse(counts.requests));
    let rows = bots.iter().map(|(name, (user_agent, counts))| {
        html! {
            td { b { (name) } } td.conduct { (conduct(*counts)) } (number(counts.requests))
            td.text.wide { code.quiet { (printable(user_agent, usize::MAX)) } }
        }
    });
    let remark = "These are not in the catalogue, and logs and metrics call them “other”, or “named” if robots.txt names \
        them. The counts are of all sites since robotgate started, and rare names are forgotten.";
    cut_table(
        "Unlisted bots, by their own names",
        &["Bot", "robots.txt", "#Requests", "User-Agent"],
        rows,
        MOST_UNLISTED,
        &[remark],
    )
}
