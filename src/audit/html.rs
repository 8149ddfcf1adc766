//! The report as one self-contained page.

use indicatif::{DecimalBytes, HumanCount};
use maud::{Markup, html};

use super::Report;
use super::report::{Hour, percent};
use super::top::Ranked;
use crate::html::{badge, bar, figure, page, table};

const MOST_ROWS: usize = 100;
const MOST_COLUMNS: i64 = 120;

impl Report {
    pub fn to_html(&self) -> String {
        let bots = self.agents.iter().filter(|row| row.identity != "anonymous");
        let by_bots: u64 = bots.clone().map(|row| row.total.requests).sum();
        let busiest = bots.clone().map(|row| row.total.requests).max().unwrap_or(0);
        let body = html! {
            header { h1 { "robotgate audit" } p.quiet { (HumanCount(self.lines)) " lines" @if let Some(period) = self.period() { ", " (period) } } }
            div.figures {
                (figure(HumanCount(self.total.requests), "requests"))
                (figure(percent(by_bots, self.total.requests), "from bots that say so"))
                (figure(HumanCount(self.refused.requests), "would have been refused"))
                (figure(DecimalBytes(self.refused.bytes), "would have been saved"))
            }
            @for note in &self.notes { p.warning { (note) } }
            @if let Some(first) = &self.first_unparsed {
                p.warning { "Unparsed lines: " (HumanCount(self.unparsed)) ". The first is " (first.file) ":" (first.line) br; code { (first.text) } }
            }
            section { h2 { "Requests over time" } (timeline(&self.hours)) }
            (table("Who crawled", &["Agent", "Identity", "Purpose", "#Requests", "#Disallowed", "#Refused", "#Bytes", "Served and refused"], bots.take(MOST_ROWS).map(|row| html! {
                td { (row.agent) } td { (badge(row.identity)) } td.quiet { (row.purpose.as_deref().unwrap_or_default()) }
                td.number { (HumanCount(row.total.requests)) } td.number { (HumanCount(row.disallowed)) }
                td.number { (HumanCount(row.refused.requests)) } td.number { (DecimalBytes(row.total.bytes)) }
                td { (bar(row.total.requests - row.refused.requests, row.refused.requests, busiest)) }
            })))
            (table("Rules that bots broke", &["#Line", "Rule", "Agent", "Identity", "#Requests", "#Bytes"], self.broken_rules().iter().take(MOST_ROWS).map(|(agent, row)| html! {
                td.number { (row.line) } td.text { code { (row.rule) } } td { (agent.agent) } td { (badge(agent.identity)) }
                td.number { (HumanCount(row.volume.requests)) } td.number { (DecimalBytes(row.volume.bytes)) }
            })))
            (ranking("The bots behind “named” and “other”", "User-Agent", &self.unlisted_bots))
            (table("Rules that browser-like clients broke", &["#Line", "Rule", "#Requests", "#Bytes"], self.browser_rules.iter().take(MOST_ROWS).map(|row| html! {
                td.number { (row.line) } td.text { code { (row.rule) } }
                td.number { (HumanCount(row.volume.requests)) } td.number { (DecimalBytes(row.volume.bytes)) }
            })))
            (ranking("The disallowed paths that they fetched most", "Path", &self.browser_paths))
        };
        page("robotgate audit", &body)
    }
}

fn ranking(title: &str, what: &str, rows: &[Ranked]) -> Markup {
    table(
        title,
        &["#Requests", what],
        rows.iter().map(|row| html! { td.number { (HumanCount(row.requests)) } td.text.wide { code { (row.text) } } }),
    )
}

fn timeline(hours: &[Hour]) -> Markup {
    let Some((first, last)) = hours.first().zip(hours.last()) else {
        return html! { p.quiet { "The log gives no times." } };
    };
    let offset = |hour: &Hour| (hour.start.as_second() - first.start.as_second()) / 3600;
    let step = offset(last) / MOST_COLUMNS + 1;
    let mut columns = vec![Hour::default(); (offset(last) / step + 1) as usize];
    for hour in hours.iter().rev() {
        let sum = &mut columns[(offset(hour) / step) as usize];
        *sum = Hour {
            start: hour.start,
            requests: sum.requests + hour.requests,
            bots: sum.bots + hour.bots,
            refused: sum.refused + hour.refused,
        };
    }
    let tallest = columns.iter().map(|column| column.requests).max().unwrap_or(1);
    let when = |hour: &Hour| hour.start.strftime("%F %H:00 UTC").to_string();
    html! {
        p.legend { span.key.people {} "People and tools " span.key.served {} "Bots served " span.key.refused {} "Refused" }
        svg.timeline viewBox={ "0 0 " (columns.len()) " " (tallest) } preserveAspectRatio="none" role="img" aria-label="Requests over time" {
            @for (x, column) in columns.iter().enumerate().filter(|(_, column)| column.requests > 0) {
                g {
                    title { (when(column)) ": " (column.requests) " requests, " (column.bots) " from bots, " (column.refused) " refused" }
                    @for (class, height) in [("people", column.requests), ("served", column.bots), ("refused", column.refused)] {
                        rect class=(class) x=(x) y=(tallest - height) width="0.85" height=(height) {}
                    }
                }
            }
        }
        p.axis { span { (when(first)) } span { "Peak: " (HumanCount(tallest)) " in " (step) " h" } span { (when(last)) } }
    }
}
