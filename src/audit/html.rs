//! The report as one self-contained page.

use indicatif::HumanCount;
use maud::{Html, html};

use super::Report;
use super::report::Hour;
use super::summary::{percent, size};
use super::tables::{Cell, Table};
use crate::html::{badge, bar, figure, page, table_with_remarks};

const MOST_ROWS: usize = 50;
const MOST_COLUMNS: i64 = 120;

impl Report {
    pub fn to_html(&self) -> String {
        let by_bots = self.agents.iter().filter(|row| row.is_bot()).map(|row| row.total.requests).sum();
        let foreseen = self.refused.requests - self.enforced;
        let body = html! {
            header { h1 { "robotgate audit" } p.quiet { (self.what_was_read()) } }
            div.figures {
                (figure(HumanCount(self.total.requests), "requests"))
                (figure(percent(by_bots, self.total.requests), "from bots that say so"))
                @if !self.actions.is_empty() { (figure(HumanCount(self.enforced), "were refused")) }
                @if self.actions.is_empty() || foreseen > 0 {
                    (figure(HumanCount(foreseen), "would have been refused"))
                    (figure(size(self.saved()), "would have been saved"))
                }
            }
            @for harm in self.harms() { p.warning { (harm) } }
            @for note in &self.notes { p.warning { (without_backticks(note)) } }
            @for cause in &self.unparsed_causes {
                p.warning { "Unparsed: " (cause.heading()) br; code { (cause.first.text) } }
            }
            (timeline(self.main_hours()))
            @for each in self.tables(MOST_ROWS) { (table(&each)) }
        };
        page("robotgate audit", &body)
    }
}

fn table(table: &Table) -> Html {
    let rows = table.rows.iter().map(|row| {
        html! {
            @for cell in row {
                @match cell {
                    Cell::Number(text) => td.number { (text) },
                    Cell::Word(text) => td { (text) },
                    Cell::Badge("") => td {},
                    Cell::Badge(word) => td { (badge(word)) },
                    Cell::Code(text) => td.text.wide { code { (text) } },
                    Cell::Bar { served, refused, longest } => td { (bar(*served, *refused, *longest)) },
                }
            }
        }
    });
    let remarks = Vec::from_iter(table.remarks.iter().map(|remark| without_backticks(remark)));
    table_with_remarks(&without_backticks(table.title), &table.heads, rows, &remarks)
}

/// The report's sentences mark names as a terminal's reader expects.
fn without_backticks(text: &str) -> String {
    text.split('`').enumerate().map(|(at, part)| if at % 2 == 1 { format!("“{part}”") } else { part.into() }).collect()
}

fn timeline(hours: &[Hour]) -> Html {
    let Some((first, last)) = hours.first().zip(hours.last()) else { return html! {} };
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
            people_refused: sum.people_refused + hour.people_refused,
        };
    }
    let tallest = columns.iter().map(|column| column.requests).max().unwrap_or(1);
    let when = |hour: &Hour| hour.start.strftime("%F %H:00 UTC").to_string();
    // Each is drawn over the one before.
    let layers = |hour: &Hour| {
        [
            ("people", "People and scripts served", hour.requests),
            ("served", "Bots served", hour.bots + hour.people_refused),
            ("refused", "Bots refused", hour.refused),
            ("refused-people", "People and scripts refused", hour.people_refused),
        ]
    };
    html! {
        section {
            h2 { "Requests over time" }
            p.legend { @for (class, name, _) in layers(first) { span { span class={ "key " (class) } {} (name) } " " } }
            svg.timeline viewBox={ "0 0 " (columns.len()) " " (tallest) } preserveAspectRatio="none" role="img" aria-label="Requests over time" {
                @for (x, column) in columns.iter().enumerate().filter(|(_, column)| column.requests > 0) {
                    g {
                        title { (when(column)) ": " (column.requests) " requests, " (column.bots) " from bots, " (column.refused) " refused" }
                        @for (class, _, height) in layers(column) {
                            rect class=(class) x=(x) y=(tallest - height) width="0.85" height=(height) {}
                        }
                    }
                }
            }
            p.axis { span { (when(first)) } span { "Peak: " (HumanCount(tallest)) " in " (step) " h" } span { (when(last)) } }
        }
    }
}
