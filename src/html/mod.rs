//! The parts that the status page and the audit report share. maud escapes all that they are given.

use std::fmt::Display;

use maud::{DOCTYPE, Html, html};

/// A second guard, should any client's text ever get into a page as markup.
pub const CONTENT_POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'self'; connect-src 'self'; img-src data:; form-action 'self'";

pub fn page(title: &str, body: &Html) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(CONTENT_POLICY);
                link rel="icon" href="data:,";
                title { (title) }
                style { (Html::from_already_escaped_const(include_str!("style.css"))) }
            }
            body { main { (body) } }
        }
    };
    page.into_string()
}

/// A section with a table, or nothing if there are no rows. A head that starts with `#` is of numbers.
pub fn table(title: &str, heads: &[&str], rows: impl Iterator<Item = Html>) -> Html {
    table_with_remarks(title, heads, rows, &[])
}

/// Remarks go below it, to explain its words or to say what was cut.
pub fn table_with_remarks(title: &str, heads: &[&str], rows: impl Iterator<Item = Html>, remarks: &[String]) -> Html {
    let mut rows = rows.peekable();
    // On a narrow screen a row is folded, and each number is labelled from these.
    let label = |(index, head): (usize, &&str)| Some(format!("--head{}:'{}';", index + 1, head.strip_prefix('#')?));
    let labels = String::from_iter(heads.iter().enumerate().filter_map(label));
    html! {
        @if rows.peek().is_some() {
            section {
                h2 { (title) }
                div.scroll tabindex="0" { table style=(labels) {
                    thead { tr { @for head in heads { th.number[head.starts_with('#')] scope="col" { (head.trim_start_matches('#')) } } } }
                    tbody { @for row in rows { tr { (row) } } }
                } }
                @for remark in remarks { p.quiet.remark { (remark) } }
            }
        }
    }
}

pub fn figure(value: impl Display, label: &str) -> Html {
    html! { div.figure { strong { (value.to_string()) } span { (label) } } }
}

/// An identity, action or severity, in its colour.
pub fn badge(word: &str) -> Html {
    html! { span class={ "badge is-" (word) } { (word.replace('_', " ")) } }
}

pub fn bar(served: u64, refused: u64, longest: u64) -> Html {
    let width = |count: u64| format!("width:{:.1}%", 100.0 * count as f64 / longest.max(1) as f64);
    html! {
        div.bar role="img" aria-label={ (served) " served, " (refused) " refused" } {
            @if served > 0 { span.served style=(width(served)) {} }
            @if refused > 0 { span.refused style=(width(refused)) {} }
        }
    }
}
