//! What is loaded from elsewhere, the failing first.

use maud::{Html, html};

use super::View;
use super::alerts::is_behind_downed_origin;
use super::words::{cut_table, number, span};
use crate::html::badge;

const MOST_ROWS: usize = 60;

pub fn render(view: &View) -> Html {
    let mut sources =
        Vec::from_iter(view.sources.iter().filter(|source| source.kind != "robots" || view.query.shows(&source.name)));
    sources.sort_by_key(|source| source.error.is_none());
    let rows = sources.iter().map(|source| {
        html! {
            td { (source.name) } td.quiet { (kind_in_words(source.kind)) }
            td.text.wide {
                @if is_behind_downed_origin(view, source) {
                    (badge("failing")) " Its origin is not answering."
                } @else if let Some(error) = &source.error {
                    (badge("failing")) " " (error)
                } @else if source.age.is_some() {
                    span.badge.is-ok { "loaded" }
                } @else {
                    span.badge { "not loaded" }
                }
            }
            (number(source.entries as u64)) td.number { (source.age.map(span).unwrap_or_default()) }
        }
    });
    cut_table("Sources", &["Name", "Kind", "State", "#Entries", "#Age"], rows, MOST_ROWS, &[])
}

fn kind_in_words(kind: &str) -> &str {
    match kind {
        "robots" => "robots.txt",
        "ranges" => "address list",
        "keys" => "signing keys",
        "names" => "list of names",
        "acme" => "certificate",
        other => other,
    }
}
