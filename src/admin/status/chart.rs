//! The period's requests over time, by what became of them.

use indicatif::HumanCount;
use maud::{Html, html};

use super::View;
use super::words::{counted, date};
use crate::history::Column;

const HEIGHT: f64 = 100.0;
/// A few errors among a million requests must still show.
const THINNEST: f64 = 1.0;

pub fn render(view: &View) -> Html {
    let (columns, period) = (&view.summary.columns, view.query.period());
    let whole = Column::of(&view.summary.totals);
    let peak = columns.iter().map(|(_, column)| column.total()).max().unwrap_or(0);
    let (step, format) = match period.period.step().as_secs() {
        ..3600 => ("a minute".into(), "%H:%M"),
        3600 => ("an hour".into(), "%b %-d %H:%M"),
        86_400 => ("a day".into(), "%b %-d"),
        seconds => (format!("{} hours", seconds / 3600), "%b %-d %H:%M"),
    };
    let height = |count: u64| (0.95 * HEIGHT * count as f64 / peak as f64).max(THINNEST);
    html! {
        section {
            div.heading {
                h2 { (counted(whole.total(), "request", "requests")) " " (period.words) }
                @if peak > 0 { span.quiet { "at most " (HumanCount(peak)) " in " (step) } }
            }
            @if peak > 0 {
                svg.timeline viewBox={ "0 0 " (columns.len()) " " (HEIGHT) } preserveAspectRatio="none" role="img" aria-label="Requests over time" {
                    @for (x, (start, column)) in columns.iter().enumerate().filter(|(_, (_, column))| column.total() > 0) {
                        @let layers = layers(*column);
                        g {
                            title { (date(*start, format)) " UTC" @for (_, name, count) in &layers { "\n" (HumanCount(*count)) " " (name) } }
                            @for (place, (class, _, count)) in layers.iter().enumerate() {
                                @let top = HEIGHT - layers[..=place].iter().map(|layer| height(layer.2)).sum::<f64>();
                                rect class=(class) x=(x) y=(format!("{top:.2}")) width="0.85" height=(format!("{:.2}", height(*count))) {}
                            }
                        }
                    }
                }
                p.axis { @for (start, _) in [&columns[0], &columns[columns.len() / 2]] { span { (date(*start, format)) } } span { "now (UTC)" } }
                p.legend { @for (class, name, count) in layers(whole) { span { span class={ "key " (class) } {} b { (HumanCount(count)) } " " (name) } " " } }
            }
        }
    }
}

/// Those that are not empty, from the bottom up: a class, a name and a count.
fn layers(column: Column) -> Vec<(&'static str, &'static str, u64)> {
    let layers = [
        ("people", "served to people and tools", column.people),
        ("served", "served to bots", column.bots),
        ("would-refuse", "would be refused", column.would_be_refused),
        ("refused", "refused", column.refused),
        ("failed", "failed", column.failed),
    ];
    layers.into_iter().filter(|&(.., count)| count > 0).collect()
}
