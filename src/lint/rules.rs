//! Rules that are outweighed, repeated, or say too much.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::finding::quote;
use super::outline::{Outline, PathRule, path_rules, without_outer_stars};
use super::{Code, Finding};
use crate::robots::{Group, Rule};

const SECRET_WORDS: &[&str] = &[
    "secret",
    "secrets",
    "confidential",
    "backup",
    "backups",
    "bak",
    "dump",
    "dumps",
    "sql",
    "credentials",
    "passwords",
    "htpasswd",
    "phpmyadmin",
    "unreleased",
];
const SECRET_FILES: [&str; 4] = [".git", ".env", ".svn", "id_rsa"];
/// Bounds the search for a rule that stands between two others.
const MOST_OPPOSING: usize = 1000;

/// All the rules written for one list of agents.
struct Section<'a> {
    rules: Vec<PathRule<'a>>,
    group: Group<'a>,
    /// The first Disallow and the first Allow with each plain pattern.
    plain: HashMap<Vec<u8>, [Option<usize>; 2]>,
    plain_lengths: BTreeSet<usize>,
}

pub fn check(outline: &Outline, findings: &mut Vec<Finding>) {
    let sections = sections(outline);
    for section in &sections {
        let by_verdict =
            [false, true].map(|allows| Vec::from_iter(section.rules.iter().filter(|rule| rule.allows == allows)));
        for rule in &section.rules {
            let opposing = &by_verdict[usize::from(!rule.allows)];
            findings.extend(
                section
                    .flipped(rule)
                    .or_else(|| section.outweighed(rule))
                    .or_else(|| section.redundant(rule, opposing)),
            );
        }
    }
    findings.extend(sections.iter().filter_map(Section::order_dependent).min_by_key(|finding| finding.line));
    findings.extend(outline.groups.iter().flat_map(path_rules).find_map(|rule| reveals(&rule)));
}

/// A section that shares an agent with another is left out, since it decides nothing alone.
fn sections<'a>(outline: &'a Outline) -> Vec<Section<'a>> {
    let mut by_agents = BTreeMap::<BTreeSet<Vec<u8>>, Vec<PathRule>>::new();
    for group in &outline.groups {
        let names = group.agents.iter().map(|agent| agent.whole_name().to_ascii_lowercase()).collect();
        by_agents.entry(names).or_default().extend(path_rules(group));
    }
    let mut appearances = HashMap::<Vec<u8>, usize>::default();
    by_agents.keys().flatten().for_each(|name| *appearances.entry(name.clone()).or_default() += 1);
    let section = |(names, rules): (BTreeSet<Vec<u8>>, Vec<PathRule<'a>>)| {
        let group = outline.robots.named(names.first().filter(|_| names.iter().all(|name| appearances[name] == 1))?)?;
        let mut plain = HashMap::<_, [_; 2]>::default();
        for (place, rule) in rules.iter().enumerate().filter(|(_, rule)| rule.is_plain()) {
            plain.entry(rule.pattern.clone()).or_insert([None; 2])[usize::from(rule.allows)].get_or_insert(place);
        }
        Some(Section { plain_lengths: plain.keys().map(Vec::len).collect(), plain, rules, group })
    };
    by_agents.into_iter().filter_map(section).collect()
}

impl<'a> Section<'a> {
    fn written(&self, rule: &Rule) -> Option<&PathRule<'a>> {
        self.rules.binary_search_by_key(&rule.line, |written| written.line.number).ok().map(|place| &self.rules[place])
    }

    fn decider(&self, path: &[u8]) -> Option<&PathRule<'a>> {
        self.written(self.group.decide_form(path)?)
    }

    /// The plain rules with this verdict that `path` starts with, shortest first.
    fn plain_prefixes(&self, path: &[u8], allows: bool) -> impl DoubleEndedIterator<Item = &PathRule<'a>> {
        let places = self
            .plain_lengths
            .range(..=path.len())
            .filter_map(move |&length| self.plain.get(&path[..length])?[usize::from(allows)]);
        places.map(|place| &self.rules[place])
    }

    fn flipped(&self, loser: &PathRule) -> Option<Finding> {
        let path = loser.example();
        let winner = self.decider(&path).filter(|winner| winner.allows != loser.allows)?;
        let bare_rank = |rule: &PathRule| (without_outer_stars(&rule.pattern).len(), rule.allows);
        (bare_rank(loser) > bare_rank(winner) && without_outer_stars(&winner.pattern) != winner.pattern).then(|| {
            let verdict = if winner.allows { "allowed" } else { "disallowed" };
            let consequence = format!(
                "The `*` at its edge makes this rule longer than line {}, so {} is {verdict}.",
                loser.line.number,
                quote(&path)
            );
            Code::WildcardPrecedence.at(
                winner.line.number,
                consequence,
                "Remove that `*`: a rule already matches whatever follows it.",
            )
        })
    }

    fn outweighed(&self, rule: &PathRule) -> Option<Finding> {
        let winner = self.decider(&rule.general_example()).filter(|winner| winner.line.number != rule.line.number)?;
        // A pattern that opens with `*` also matches at the very start, which the example does not show.
        let covers_start = !rule.pattern.starts_with(b"*") || winner.pattern.starts_with(b"*");
        let (line, repeats) = (winner.line.number, (winner.allows, &winner.pattern) == (rule.allows, &rule.pattern));
        let consequence = match repeats {
            true => format!("This repeats line {line}."),
            false => format!("Line {line} wins on every path that this rule matches."),
        };
        covers_start.then(|| Code::DeadRule.at(rule.line.number, consequence, "Remove one of the two."))
    }

    fn redundant(&self, rule: &PathRule, opposing: &[&PathRule]) -> Option<Finding> {
        let broader = self.plain_prefixes(rule.head(), rule.allows).rfind(|other| other.pattern != rule.pattern)?;
        let stands_between = |other: &&PathRule| {
            let overlaps = other.head().starts_with(rule.head()) || rule.head().starts_with(other.head());
            let opens_folder = memchr::memmem::find(&other.pattern, b"/index.htm").is_some();
            overlaps && (opens_folder || (broader.pattern.len()..=rule.pattern.len()).contains(&other.pattern.len()))
        };
        (opposing.len() <= MOST_OPPOSING && !opposing.iter().any(stands_between)).then(|| {
            let consequence =
                format!("Line {} already gives this verdict for all that this rule matches.", broader.line.number);
            Code::DeadRule.at(rule.line.number, consequence, "Remove it.")
        })
    }

    fn order_dependent(&self) -> Option<Finding> {
        self.rules.iter().filter(|rule| rule.is_plain()).find_map(|rule| {
            let matching = [false, true].into_iter().flat_map(|allows| self.plain_prefixes(&rule.pattern, allows));
            let first = matching.min_by_key(|other| other.line.number).filter(|first| first.allows != rule.allows)?;
            self.decider(&rule.pattern).filter(|decider| decider.allows == rule.allows)?;
            let consequence = format!(
                "Today's crawlers take the longest match. One that takes the first, as in 1994, applies line {} to {} instead.",
                first.line.number,
                quote(&rule.pattern),
            );
            Some(Code::OrderDependent.at(rule.line.number, consequence, "Put the more specific rule first, and both kinds agree."))
        })
    }
}

fn reveals(rule: &PathRule) -> Option<Finding> {
    let path = String::from_utf8_lossy(&rule.pattern).to_lowercase();
    // Deeper or longer names are mostly the titles of articles.
    let is_secret = |segment: &str| {
        let words = || segment.split(|c: char| !c.is_ascii_alphabetic());
        SECRET_FILES.contains(&segment) || (words().count() <= 3 && words().any(|word| SECRET_WORDS.contains(&word)))
    };
    (!rule.allows
        && !path.trim_end_matches('*').contains('*')
        && path.trim_end_matches(['$', '*']).split('/').take(3).any(is_secret))
    .then(|| {
        let consequence = format!("robots.txt is public, so this tells everyone where {} is.", quote(rule.line.value));
        Code::RevealsPath.at(
            rule.line.number,
            consequence,
            "If it is secret, put it behind a login and take it out of this file.",
        )
    })
}
