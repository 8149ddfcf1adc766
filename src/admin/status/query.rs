//! What the page's URL asks for.

use std::collections::HashMap;

use maud::{Html, html};
use url::form_urlencoded;

use crate::history::Period;

pub struct NamedPeriod {
    pub key: &'static str,
    pub tab: &'static str,
    pub words: &'static str,
    pub period: Period,
}

pub static PERIODS: [NamedPeriod; 4] = [
    NamedPeriod { key: "hour", tab: "Hour", words: "in the last hour", period: Period::HOUR },
    NamedPeriod { key: "day", tab: "Day", words: "in the last day", period: Period::DAY },
    NamedPeriod { key: "week", tab: "Week", words: "in the last week", period: Period::WEEK },
    NamedPeriod { key: "90d", tab: "90 days", words: "in the last 90 days", period: Period::ALL },
];

pub struct Query(HashMap<String, String>);

impl Query {
    pub fn parse(query: &str) -> Self {
        Self(form_urlencoded::parse(query.as_bytes()).into_owned().collect())
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub(super) fn get(&self, name: &str) -> &str {
        self.0.get(name).map_or("", |value| value.trim())
    }

    pub(super) fn period(&self) -> &'static NamedPeriod {
        PERIODS.iter().find(|period| period.key == self.get("period")).unwrap_or(&PERIODS[1])
    }

    pub(super) fn site(&self) -> Option<&str> {
        Some(self.get("site")).filter(|name| !name.is_empty())
    }

    pub(super) fn shows(&self, site: &str) -> bool {
        self.site().is_none_or(|chosen| chosen == site)
    }

    /// To this page with `changes`, for the same period and site unless they say otherwise.
    pub(super) fn link(&self, changes: &[(&str, &str)]) -> String {
        let kept = ["period", "site"].into_iter().filter(|name| changes.iter().all(|(changed, _)| changed != name));
        let pairs = kept.map(|name| (name, self.get(name))).chain(changes.iter().copied());
        let mut link = form_urlencoded::Serializer::for_suffix("?".to_owned(), 1);
        link.extend_pairs(pairs.filter(|(_, value)| !value.is_empty())).finish()
    }

    /// Hidden fields, by which a form keeps these choices.
    pub(super) fn carried(&self, names: &[&str]) -> Html {
        html! { @for name in names.iter().filter(|name| self.has(name)) { input type="hidden" name=(name) value=(self.get(name)); } }
    }
}
