//! What an audit found. This is also its JSON.

use std::sync::Arc;

use serde::Serialize;

use super::top::Ranked;

#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub lines: u64,
    pub unparsed: u64,
    pub first_unparsed: Option<Unparsed>,
    /// Lines for hosts other than the one asked for.
    pub other_hosts: u64,
    pub total: Volume,
    /// What enforcement would have spared the origin.
    pub refused: Volume,
    /// Of the refused requests, those from a banned address.
    pub banned: u64,
    /// Not counted as refused, since real browsers would pass.
    pub challenged: u64,
    pub agents: Vec<AgentRow>,
    /// The headers behind the agents `named` and `other`.
    pub unlisted_bots: Vec<Ranked>,
    /// The rules for `*` that browser-like clients broke. Nothing binds those by default.
    pub browser_rules: Vec<RuleRow>,
    pub browser_paths: Vec<Ranked>,
    pub hours: Vec<Hour>,
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Unparsed {
    pub file: String,
    pub line: u64,
    pub text: String,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Volume {
    pub requests: u64,
    pub bytes: u64,
}

#[derive(Debug, Default, Serialize)]
pub struct AgentRow {
    pub agent: String,
    pub identity: &'static str,
    pub purpose: Option<String>,
    #[serde(flatten)]
    pub total: Volume,
    pub disallowed: u64,
    pub refused: Volume,
    pub rules: Vec<RuleRow>,
}

#[derive(Clone, Debug, Serialize)]
pub struct RuleRow {
    pub line: u32,
    pub rule: Arc<str>,
    #[serde(flatten)]
    pub volume: Volume,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Hour {
    pub start: jiff::Timestamp,
    pub requests: u64,
    pub bots: u64,
    pub refused: u64,
}

impl Volume {
    pub fn add(&mut self, bytes: u64) {
        (self.requests, self.bytes) = (self.requests + 1, self.bytes.saturating_add(bytes));
    }
}

impl Report {
    /// Such as "2026-05-17 to 2026-05-20".
    pub(super) fn period(&self) -> Option<String> {
        let day = |hour: &Hour| hour.start.strftime("%F").to_string();
        Some(format!("{} to {}", day(self.hours.first()?), day(self.hours.last()?)))
    }

    /// Each agent's broken rules, the most broken first.
    pub(super) fn broken_rules(&self) -> Vec<(&AgentRow, &RuleRow)> {
        let mut rows =
            Vec::from_iter(self.agents.iter().flat_map(|agent| agent.rules.iter().map(move |rule| (agent, rule))));
        rows.sort_by_key(|(_, rule)| std::cmp::Reverse(rule.volume.requests));
        rows
    }
}

pub(super) fn percent(part: u64, whole: u64) -> String {
    format!("{:.1}%", 100.0 * part as f64 / whole.max(1) as f64)
}
