//! The report's sentences, which the text and the page share.

use std::time::{Duration, SystemTime};

use indicatif::{DecimalBytes, HumanCount};

use super::Report;
use super::report::{AgentRow, Hour, UnparsedCause};
use crate::clock::since_epoch;
use crate::policy::Identity;

const OLD_LOG: Duration = Duration::from_secs(7 * 24 * 3600);

impl Report {
    /// Such as "1,000 lines, 2026-05-17 to 2026-05-20, 1 unparsed".
    pub(super) fn what_was_read(&self) -> String {
        let mut parts = vec![counted(self.lines, "line")];
        if let Some((first, last)) = self.main_hours().first().zip(self.main_hours().last()) {
            parts.push(format!("{} to {}", day(first), day(last)));
        }
        parts.push(format!("{} unparsed", HumanCount(self.unparsed)));
        let skipped = [
            (self.too_early, "before --since"),
            (self.other_hosts, "for other hosts"),
            (self.unjudged, "answered without being judged"),
        ];
        let skipped = skipped.into_iter().filter(|&(lines, _)| lines > 0);
        parts.extend(skipped.map(|(lines, why)| format!("{} {why}", HumanCount(lines))));
        parts.join(", ")
    }

    pub(super) fn verdict(&self) -> String {
        let requests = |count| format!("{} ({})", counted(count, "request"), percent(count, self.total.requests));
        let foreseen = self.refused.requests - self.enforced;
        let saved = match self.saved().zip(self.total.bytes()) {
            Some((saved, total)) => format!(" and saved {} ({})", DecimalBytes(saved), percent(saved, total)),
            None => "; the bytes saved are unknown".into(),
        };
        let would = format!("Enforcement would have refused {}{saved}.", requests(foreseen));
        let did = format!("robotgate refused {}.", requests(self.enforced));
        match (self.actions.is_empty(), foreseen) {
            (true, _) => would,
            (false, 0) => did,
            (false, _) => format!("{did} {would}"),
        }
    }

    pub(super) fn saved(&self) -> Option<u64> {
        self.total.bytes().and(self.refused.bytes())
    }

    /// Refusals that the operator may not have meant.
    pub(super) fn harms(&self) -> Vec<String> {
        let refused = || self.agents.iter().filter(|row| row.refused.requests > 0);
        let counts =
            |row: &AgentRow| format!("{} of {}", HumanCount(row.refused.requests), HumanCount(row.total.requests));
        let mut harms = Vec::from_iter(refused().filter(|row| !row.is_bot()).map(|row| {
            format!(
                "The refusals reach {} requests from clients that claim to be no bot, and may be people.",
                counts(row)
            )
        }));
        let engine = |row: &AgentRow| format!("{} from {} ({})", counts(row), row.agent, row.identity);
        let engines = Vec::from_iter(refused().filter(|row| row.is_spared).map(engine));
        if !engines.is_empty() {
            harms.push(format!("The refusals reach search engines: {}.", engines.join(", ")));
        }
        harms
    }

    pub(super) fn reasons_for_doubt(&self, is_for_one_host: bool, now: SystemTime) -> Vec<String> {
        let mut notes = Vec::new();
        let logged: u64 = self.actions.values().sum();
        if logged < self.total.requests {
            notes.extend(self.doubts_of_replay(now));
        }
        if logged > 0 {
            notes.push(format!(
                "{} lines are robotgate's own, and count as what it did. --replay judges them afresh. They cover every request only if it logged `all`.",
                HumanCount(logged),
            ));
        }
        let strays = self.total.requests - self.main_hours().iter().map(|hour| hour.requests).sum::<u64>();
        if strays > 0 {
            notes.push(format!(
                "Dated months from the rest, and so counted but left out of the period and the timeline: {} of the requests.",
                HumanCount(strays),
            ));
        }
        if self.total.sized > 0 && self.total.sized < self.total.requests {
            let unsized_lines = HumanCount(self.total.requests - self.total.sized);
            notes.push(format!("{unsized_lines} lines give no size, so bytes are lower bounds."));
        }
        if is_for_one_host && self.without_host > 0 {
            notes.push(format!("{} lines name no host, so --host kept them.", HumanCount(self.without_host)));
        }
        if self.total.requests > 0 && !self.has_user_agents {
            notes.push("No line has a User-Agent, so no bot shows. Traefik logs it only if `accessLog.fields.headers` keeps it, and HAProxy only with `capture request header User-Agent len 256`.".into());
        }
        notes
    }

    fn doubts_of_replay(&self, now: SystemTime) -> Vec<String> {
        let mut notes = Vec::new();
        let is_old = |hour: &&Hour| hour.start.as_second() < since_epoch(now - OLD_LOG).as_secs() as i64;
        if let Some(first) = self.main_hours().first().filter(is_old) {
            notes.push(format!(
                "This log starts on {}, but is judged by today's ranges and robots.txt. Crawlers change addresses, so a real one may show as an impersonator.",
                day(first),
            ));
        }
        let has = |identity: Identity| self.agents.iter().any(|row| row.identity == identity.name());
        if has(Identity::Unverified) && !has(Identity::Verified) && !has(Identity::Impersonator) {
            notes.push(
                "No crawler could be checked: no range list was loaded, or the log holds a proxy's addresses.".into(),
            );
        }
        if self.banned + self.challenged > 0 {
            notes.push(format!(
                "Bans would have refused {} requests, and {} more would have been challenged. A log holds no passes, signatures or Sec-Fetch headers, so both are upper bounds.",
                self.banned, self.challenged,
            ));
        }
        if self.times_clock_went_back > 0 {
            notes.push(format!(
                "Limits and bans began afresh wherever the log's time went back ({} in all), so they may be undercounted. Give logs oldest first.",
                HumanCount(self.times_clock_went_back),
            ));
        }
        notes
    }
}

impl UnparsedCause {
    pub fn heading(&self) -> String {
        format!(
            "{} because {}. The first, at {}:{}",
            HumanCount(self.lines),
            self.cause,
            self.first.file,
            self.first.line
        )
    }
}

fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(count), if count == 1 { "" } else { "s" })
}

fn day(hour: &Hour) -> String {
    hour.start.strftime("%F").to_string()
}

pub(super) fn percent(part: u64, whole: u64) -> String {
    format!("{:.1}%", 100.0 * part as f64 / whole.max(1) as f64)
}

pub(super) fn size(bytes: Option<u64>) -> String {
    bytes.map_or("unknown".into(), |bytes| DecimalBytes(bytes).to_string())
}
