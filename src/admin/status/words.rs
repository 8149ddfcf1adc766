//! Turns of phrase, and the table, that the parts share.

use std::fmt::Display;
use std::time::{Duration, SystemTime};

use indicatif::HumanCount;
use maud::{Html, html};

use crate::agents::{Catalogue, Claim};
use crate::html::table_with_remarks;
use crate::text::printable;

/// A table of the first `most` rows, which says how many more there are.
pub fn cut_table(
    title: &str,
    heads: &[&str],
    rows: impl ExactSizeIterator<Item = Html>,
    most: usize,
    remarks: &[&str],
) -> Html {
    let cut = (rows.len() > most)
        .then(|| format!("{} not shown.", counted(rows.len() - most, "more row is", "more rows are")));
    let remarks = Vec::from_iter(cut.into_iter().chain(remarks.iter().map(|&remark| remark.into())));
    table_with_remarks(title, heads, rows.take(most), &remarks)
}

/// A cell. On a narrow screen, a zero is left out.
pub fn number(count: u64) -> Html {
    html! { td.number.zero[count == 0] { (HumanCount(count)) } }
}

pub fn counted(count: impl TryInto<u64>, one: &str, many: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{} {}", HumanCount(count), if count == 1 { one } else { many })
}

pub fn times(count: u64) -> String {
    if count == 1 { "once".into() } else { format!("{} times", HumanCount(count)) }
}

/// Such as "a, b, c, d, e and 7 more".
pub fn some_of(items: impl IntoIterator<Item: Display>) -> String {
    let mut items = items.into_iter();
    let named = Vec::from_iter(items.by_ref().take(5).map(|item| item.to_string())).join(", ");
    match items.count() {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}

/// With what stands between backticks as code.
pub fn prose(text: &str) -> Html {
    html! { @for (place, piece) in text.split('`').enumerate() { @if place % 2 == 1 { code { (piece) } } @else { (piece) } } }
}

pub fn span(span: Duration) -> String {
    match span.as_secs() {
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..7200 => format!("{} min", seconds / 60),
        seconds @ ..172_800 => format!("{} h", seconds / 3600),
        seconds => format!("{} days", seconds / 86_400),
    }
}

/// In UTC, as the log has it.
pub fn date(time: SystemTime, format: &str) -> String {
    jiff::Timestamp::try_from(time).unwrap_or_default().strftime(format).to_string()
}

pub fn rule(line: u32, text: &str) -> Html {
    html! { "robots.txt line " (line) ": " code { (format!("{text:.200}")) } }
}

/// What a bot outside the catalogue calls itself.
pub fn own_name(catalogue: &Catalogue, user_agent: &[u8]) -> Option<String> {
    let Claim::Unlisted(unlisted) = catalogue.claim(user_agent) else { return None };
    let lower_case = user_agent.to_ascii_lowercase();
    let as_written = |name: &[u8]| {
        let start = memchr::memmem::find(&lower_case, name)?;
        Some(printable(&user_agent[start..start + name.len()], 64).to_string())
    };
    let says_bot = |name: &[u8]| ["bot", "crawler", "spider"].iter().any(|word| name.ends_with(word.as_bytes()));
    unlisted
        .find_name(|name| if says_bot(name) { as_written(name) } else { None })
        .or_else(|| unlisted.find_name(as_written))
}

pub fn time_taken(time: Duration) -> String {
    match time.as_millis() {
        0 => "<1 ms".into(),
        millis @ ..1000 => format!("{millis} ms"),
        _ => format!("{:.1} s", time.as_secs_f64()),
    }
}

/// Of a share from 0 to 1.
pub fn percent(share: f64) -> String {
    if share > 0.0 && share < 0.01 { "<1%".into() } else { format!("{:.0}%", 100.0 * share) }
}
