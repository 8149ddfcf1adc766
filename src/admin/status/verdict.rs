//! The four questions that an operator asks first: people, search engines, origins and the shield.

use indicatif::HumanCount;
use maud::{Html, html};

use super::origins::State;
use super::words::counted;
use super::{View, shield};
use crate::history::{Column, Counts};
use crate::policy::{Identity, Taken};

struct Card {
    title: &'static str,
    /// The class that colours it.
    tone: &'static str,
    headline: String,
    details: Vec<String>,
}

pub fn render(view: &View) -> Html {
    html! {
        div.figures.verdict { @for card in [people(view), search_engines(view), origins(view), shield(view)] {
            div class={ "figure " (card.tone) } { span { (card.title) } strong { (card.headline) } span { (card.details.join(" · ")) } }
        } }
    }
}

fn people(view: &View) -> Card {
    let totals = view.summary.totals.iter().filter(|(series, _)| series.is(Identity::Anonymous));
    let (column, mut sum) = (Column::of(totals.clone()), Counts::default());
    totals.for_each(|(_, counts)| sum += *counts);
    let refused = column.refused.saturating_sub(sum.challenged);
    let mut facts = Vec::new();
    if sum.challenged + sum.solved > 0 {
        facts.push(format!("{} challenged", HumanCount(sum.challenged)));
        facts.push(format!("{} solved it", HumanCount(sum.solved)));
    }
    facts.extend(those_above_zero([(refused, "refused"), (column.would_be_refused, "would be refused")]));
    card("People and tools", "caution", facts, column, "None refused or challenged")
}

fn search_engines(view: &View) -> Card {
    let column = Column::of(view.summary.totals.iter().filter(|(series, _)| view.is_search_engine(series)));
    let facts = those_above_zero([(column.refused, "refused"), (column.would_be_refused, "would be refused")]);
    card("Search engines", "bad", facts, column, "None refused")
}

/// The first of `harms` is its headline, in the colour of `tone`.
fn card(title: &'static str, tone: &'static str, mut harms: Vec<String>, column: Column, unharmed: &str) -> Card {
    let (tone, headline) = if !harms.is_empty() {
        (tone, harms.remove(0))
    } else if column.total() == 0 {
        ("", "None came".into())
    } else {
        (if column.failed > 0 { "caution" } else { "good" }, unharmed.into())
    };
    harms.extend(those_above_zero([(column.failed, "got an error"), (column.served(), "served")]));
    Card { title, tone, headline, details: harms }
}

fn origins(view: &View) -> Card {
    let states = Vec::from_iter(
        view.origins.iter().filter(|origin| view.query.shows(&origin.site().name)).map(|origin| origin.state()),
    );
    let count = |state| states.iter().filter(|&&other| other == state).count();
    let (tone, headline) = match states.first() {
        None => ("", "Not seen from here".into()),
        Some(State::Down) => ("bad", format!("{} not answering", count(State::Down))),
        Some(State::Failing) => ("bad", format!("{} failing", count(State::Failing))),
        Some(State::PartlyDown) => ("caution", format!("{} partly down", count(State::PartlyDown))),
        Some(State::Up) if states.len() == 1 => ("good", "Up".into()),
        Some(State::Up) => ("good", format!("All {} up", states.len())),
    };
    let failed = counted(Column::of(&view.summary.totals).failed, "request", "requests");
    let detail = if states.is_empty() {
        "Forward-auth sees no answers".into()
    } else {
        format!("{failed} failed {}", view.query.period().words)
    };
    Card { title: "Origins", tone, headline, details: vec![detail] }
}

fn shield(view: &View) -> Card {
    let reports = shield::reports(view);
    let waiting: usize = reports.iter().map(|(_, report)| report.waiting).sum();
    let shed = view.summary.totals.iter().filter(|(series, _)| *series.action == *Taken::Shed.name());
    let shed = Column::of(shed).total();
    let (tone, headline) = if reports.is_empty() {
        ("", "Off".into())
    } else if waiting > 0 {
        ("caution", format!("At work: {} waiting", HumanCount(waiting as u64)))
    } else if reports.iter().all(|(_, report)| report.limit.is_none()) {
        ("", "Observing".into())
    } else {
        ("good", "No one is waiting".into())
    };
    let detail = if reports.is_empty() && shed == 0 {
        "“shield: true” keeps a crawl from overloading the origin".into()
    } else {
        format!("{} turned away {}", counted(shed, "request", "requests"), view.query.period().words)
    };
    Card { title: "Shield", tone, headline, details: vec![detail] }
}

fn those_above_zero<const N: usize>(counts: [(u64, &str); N]) -> Vec<String> {
    counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, what)| format!("{} {what}", HumanCount(*count)))
        .collect()
}
