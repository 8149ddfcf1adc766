//! Groups that cover less, or more, than their author expects.

use std::collections::HashSet;

use super::finding::some_of;
use super::outline::{Outline, PathRule, path_rules};
use super::{Code, Finding, Severity};
use crate::agents::{Catalogue, is_use_signal};
use crate::robots::{Group, Key, Target, WrittenAgent, WrittenGroup, lines};

/// Each group is tried against this many of the rules for `*`, to bound the work.
const MOST_COMPARED: usize = 1000;

pub fn check(outline: &Outline, catalogue: &Catalogue, findings: &mut Vec<Finding>) {
    let delays =
        Vec::from_iter(lines(outline.robots.text()).filter(|line| line.key == Key::CrawlDelay).map(|line| line.number));
    findings.extend(outline.groups.iter().filter_map(|group| merged(outline, group, &delays)));

    let Some(global) = outline.robots.global() else { return };
    let is_global = |group: &&WrittenGroup| group.agents.iter().any(|agent| agent.whole_name() == b"*");
    let rules = outline.groups.iter().filter(is_global).flat_map(path_rules).filter(|rule| !rule.allows);
    let closed = rules.map(|rule| (rule.example(), rule)).filter(|(path, _)| !global.allows(&Target::new(path)));
    let comparison = Comparison { outline, catalogue, global, closed: closed.take(MOST_COMPARED).collect() };
    let mut seen = HashSet::new();
    for group in outline.groups.iter().filter(|group| !is_global(group)) {
        let is_new = |agent: &&WrittenAgent| {
            let name = agent.whole_name().to_ascii_lowercase();
            !is_use_signal(&name) && seen.insert(name)
        };
        findings.extend(comparison.incomplete(group, &Vec::from_iter(group.agents.iter().filter(is_new))));
    }
}

fn merged(outline: &Outline, group: &WrittenGroup, delays: &[u32]) -> Option<Finding> {
    let first_rule = group.rules.iter().find(|rule| !rule.value.is_empty())?;
    // A file with a blank line after every line means nothing by them.
    let gaps_divide = !outline.has_gap(group.agents.last()?.line.number, group.rules[0].number);
    let divider = |pair: &[WrittenAgent]| {
        let (above, below) = (pair[0].line.number, pair[1].line.number);
        let has_delay = delays.get(delays.partition_point(|&line| line < above)).is_some_and(|&line| line < below);
        has_delay
            .then_some("A Crawl-delay")
            .or((gaps_divide && outline.has_gap(above, below)).then_some("A blank line"))
    };
    let (last_above, divider) =
        group.agents.windows(2).enumerate().rev().find_map(|(place, pair)| Some((place, divider(pair)?)))?;
    let names = some_of(group.agents[..=last_above].iter().map(WrittenAgent::whole_name));
    Some(Code::MergedGroups.at(
        group.agents[last_above + 1].line.number,
        format!(
            "{divider} does not end a group, so the rules from line {} also bind {names} above.",
            first_rule.number
        ),
        "End the group above with a rule of its own, such as an empty `Disallow:`, or join the two lists.",
    ))
}

struct Comparison<'a> {
    outline: &'a Outline<'a>,
    catalogue: &'a Catalogue,
    global: Group<'a>,
    /// A path that `*` closes, for each of its rules.
    closed: Vec<(Vec<u8>, PathRule<'a>)>,
}

impl Comparison<'_> {
    fn incomplete(&self, group: &WrittenGroup, agents: &[&WrittenAgent]) -> Option<Finding> {
        let (agent, opened) =
            agents.iter().map(|agent| (agent, self.opened_to(agent))).find(|(_, opened)| !opened.is_empty())?;
        let is_service = |agent: &&WrittenAgent| {
            self.catalogue
                .agent_named(&String::from_utf8_lossy(agent.whole_name()))
                .is_some_and(|known| known.purpose.is_service())
        };
        let plainly_meant = !self.global.allows(&Target::new(b"/"))
            || (!group.rules.is_empty()
                && group.rules.iter().all(|rule| rule.value.is_empty() || rule.key == Key::Allow))
                && group.rules.iter().any(|rule| matches!(rule.value, b"" | b"/" | b"/*" | b"*"))
            || agents.iter().all(is_service);
        let consequence = format!(
            "Groups do not inherit, so {} may fetch {}, which `*` closes.",
            some_of([agent.whole_name()]),
            some_of(opened.iter().map(|rule| rule.line.value)),
        );
        let finding = Code::IncompleteGroup.at(
            agent.line.number,
            consequence,
            "Unless that is meant, repeat those rules in this group.",
        );
        Some(if plainly_meant { Finding { severity: Severity::Note, ..finding } } else { finding })
    }

    /// An Allow that names a path opens it on purpose, and is not counted.
    fn opened_to(&self, agent: &WrittenAgent) -> Vec<&PathRule<'_>> {
        let Some(own) = self.outline.robots.named(&agent.whole_name().to_ascii_lowercase()) else { return Vec::new() };
        let is_open = |path: &[u8]| {
            own.decide(&Target::new(path))
                .is_none_or(|rule| matches!(&*rule.text, "Allow: /" | "Allow: /*" | "Allow: *"))
        };
        self.closed.iter().filter(|(path, _)| is_open(path)).map(|(_, rule)| rule).collect()
    }
}
