//! A whole robots.txt, compiled.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use foldhash::HashMap;
use percent_encoding::{CONTROLS, percent_encode};
use smallvec::SmallVec;

use super::Target;
use super::groups::{WrittenAgent, WrittenGroup, groups};
use super::lines::{Key, Line};
use super::matcher::{Matcher, Pattern, Rank};
use super::path::{as_google_spells, folder_of_index, normalise, respelled};
use crate::text::without_bom;

/// Lines past this are not read.
pub const MAX_SIZE: usize = 4 << 20;
/// How much RFC 9309 obliges a crawler to read, and all that Google does.
pub const SEARCH_ENGINE_SIZE: usize = 500 << 10;

#[derive(Debug, Default)]
pub struct Robots {
    body: Bytes,
    rules: Vec<Rule>,
    /// One for each distinct list of agents, so a rule compiles once however many agents share it.
    matchers: Vec<Matcher>,
    by_name: HashMap<Box<[u8]>, Member>,
    by_short_token: HashMap<Box<[u8]>, Member>,
    meaning: u64,
    /// Normalising spelt some rule otherwise than Google does.
    is_respelt: bool,
    google_reading: Option<Box<Robots>>,
}

type Spelling = fn(&[u8]) -> Cow<'_, [u8]>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rule {
    pub line: u32,
    pub allows: bool,
    /// Such as `Disallow: /private/`. Printable ASCII, whatever the file held.
    pub text: Arc<str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CrawlDelay {
    pub interval: Duration,
    pub line: u32,
}

/// All that a file says to one name.
#[derive(Clone, Copy, Debug)]
pub struct Group<'a> {
    robots: &'a Robots,
    member: &'a Member,
}

#[derive(Debug)]
struct Member {
    name: Arc<str>,
    matchers: SmallVec<u32, 2>,
    delay: Option<CrawlDelay>,
}

impl Robots {
    pub fn parse(body: impl Into<Bytes>) -> Self {
        let body = body.into();
        let mut robots = Self::compile(whole_lines(&body, MAX_SIZE), normalise);
        if body.len() > SEARCH_ENGINE_SIZE || robots.is_respelt {
            let reading = Self::compile(whole_lines(&body, SEARCH_ENGINE_SIZE), as_google_spells);
            robots.google_reading = Some(Box::new(reading));
        }
        Self { body, ..robots }
    }

    fn compile(body: &[u8], spell: Spelling) -> Self {
        let mut merged = BTreeMap::<Vec<Vec<u8>>, Vec<WrittenGroup>>::new();
        for group in groups(body) {
            let mut names = Vec::from_iter(group.agents.iter().map(|a| a.line.value.to_ascii_lowercase()));
            names.sort_unstable();
            merged.entry(names).or_default().push(group);
        }

        let mut robots = Self::default();
        let mut meaning = foldhash::quality::FixedState::default().build_hasher();
        for (names, groups) in merged {
            names.hash(&mut meaning);
            let mut patterns = Vec::new();
            for line in groups.iter().flat_map(|group| &group.rules) {
                (line.key == Key::Allow, line.value).hash(&mut meaning);
                robots.add_rule(line, spell, &mut patterns);
            }
            for agent in groups.iter().flat_map(|group| &group.agents) {
                robots.add_agent(agent);
            }
            robots.matchers.push(Matcher::new(patterns));
        }
        Self { meaning: meaning.finish(), ..robots }
    }

    fn add_rule(&mut self, line: &Line, spell: Spelling, patterns: &mut Vec<Pattern>) {
        if line.value.is_empty() {
            return;
        }
        let (allows, index) = (line.key == Key::Allow, self.rules.len());
        let pattern = spell(line.value);
        self.is_respelt |= matches!(pattern, Cow::Owned(_)) && pattern != as_google_spells(line.value);
        patterns.push(Pattern::new(pattern.into(), allows, index));
        if allows && let Some(folder) = folder_of_index(line.value) {
            patterns.push(Pattern::new([&*spell(folder), b"$"].concat(), true, index));
        }
        let key = if allows { "Allow" } else { "Disallow" };
        let text = format!("{key}: {}", percent_encode(line.value, CONTROLS)).into();
        self.rules.push(Rule { line: line.number, allows, text });
    }

    /// Gives `agent` the matcher that is about to be added.
    fn add_agent(&mut self, agent: &WrittenAgent) {
        let matcher = self.matchers.len() as u32;
        let enrol = |members: &mut HashMap<Box<[u8]>, Member>, name: &[u8]| {
            if name.is_empty() {
                return;
            }
            let member = members.entry(name.to_ascii_lowercase().into()).or_insert_with(|| Member {
                name: percent_encode(name, CONTROLS).to_string().into(),
                matchers: SmallVec::new(),
                delay: None,
            });
            if member.matchers.last() != Some(&matcher) {
                member.matchers.push(matcher);
            }
            member.delay = member.delay.into_iter().chain(agent.delay).min();
        };
        enrol(&mut self.by_name, agent.whole_name());
        if agent.short_token() != agent.whole_name() {
            enrol(&mut self.by_short_token, agent.short_token());
        }
    }

    /// The group whose whole name is `name`, which must be lower case.
    pub fn named(&self, name: &[u8]) -> Option<Group<'_>> {
        self.by_name.get(name).map(|member| Group { robots: self, member })
    }

    /// The group for a lower-case product token: by whole name, else as Google shortens names.
    pub fn group(&self, token: &[u8]) -> Option<Group<'_>> {
        let shortened = || self.by_short_token.get(token).map(|member| Group { robots: self, member });
        self.named(token).or_else(shortened)
    }

    /// The group for `*`.
    pub fn global(&self) -> Option<Group<'_>> {
        self.named(b"*")
    }

    /// The file as Google reads it: only its first 500 KiB, and with no escape decoded. It is to be
    /// matched against paths that are not normalised.
    pub fn as_google_reads(&self) -> &Robots {
        self.google_reading.as_deref().unwrap_or(self)
    }

    /// That reading, if the file goes on past it.
    pub fn shortened(&self) -> Option<&Robots> {
        (self.body.len() > SEARCH_ENGINE_SIZE).then(|| self.as_google_reads())
    }

    /// Whether the two differ at most in comments, layout and lines that allow or disallow nothing.
    pub fn has_same_rules(&self, other: &Self) -> bool {
        (self.meaning, self.as_google_reads().meaning) == (other.meaning, other.as_google_reads().meaning)
    }

    /// Whether this is a web page, served by mistake.
    pub fn is_html(&self) -> bool {
        let text = without_bom(&self.body);
        !self.has_groups() && text.trim_ascii_start().starts_with(b"<")
    }

    /// The likely reason, for a file that yields no rules.
    pub fn why_no_rules(&self) -> &'static str {
        match self.body[..] {
            [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => "it is UTF-16, which crawlers cannot read; save it as UTF-8",
            _ if self.is_html() => "it is an HTML page",
            _ => "no Allow or Disallow with a path follows a User-agent line",
        }
    }

    pub fn body(&self) -> &Bytes {
        &self.body
    }

    /// The part of the body that is read.
    pub fn text(&self) -> &[u8] {
        whole_lines(&self.body, MAX_SIZE)
    }

    pub fn has_groups(&self) -> bool {
        !self.matchers.is_empty()
    }

    pub fn rule_count(&self) -> usize {
        self.rules.len()
    }

    /// Roughly the memory that this holds.
    pub fn heap_size(&self) -> usize {
        const PER_ENTRY: usize = 128;
        self.body.len() * 2
            + (self.rules.len() + self.by_name.len() + self.by_short_token.len()) * PER_ENTRY
            + self.matchers.iter().map(|m| size_of::<Matcher>() + m.heap_size()).sum::<usize>()
            + self.google_reading.as_deref().map_or(0, Self::heap_size)
    }
}

/// At most `limit` bytes, and no part of a line: `Disallow: /private` cut short closes everything.
fn whole_lines(body: &[u8], limit: usize) -> &[u8] {
    match body.get(..=limit) {
        Some(start) => &start[..memchr::memrchr2(b'\n', b'\r', start).unwrap_or(0)],
        None => body,
    }
}

impl<'a> Group<'a> {
    /// The rule that decides `target`. It is a Disallow if that decides any form.
    pub fn decide(self, target: &Target) -> Option<&'a Rule> {
        let decide_form = |form: &[u8]| {
            let respelled = respelled(form).map(|spelling| self.strongest(&spelling));
            self.rule(self.strongest(form).max(respelled.unwrap_or_default()))
        };
        target.forms().filter_map(decide_form).min_by_key(|rule| rule.allows)
    }

    /// The rule that decides `path` as it is spelt, which is all that a crawler considers.
    pub fn decide_form(self, path: &[u8]) -> Option<&'a Rule> {
        self.rule(self.strongest(path))
    }

    fn strongest(self, path: &[u8]) -> Rank {
        if path == b"/robots.txt" {
            return Rank::default();
        }
        let matchers = self.member.matchers.iter().map(|&index| &self.robots.matchers[index as usize]);
        matchers.map(|matcher| matcher.strongest(path)).max().unwrap_or_default()
    }

    fn rule(self, rank: Rank) -> Option<&'a Rule> {
        Some(&self.robots.rules[rank.rule()?])
    }

    pub fn allows(self, target: &Target) -> bool {
        self.decide(target).is_none_or(|rule| rule.allows)
    }

    /// As the file spells it, in printable ASCII.
    pub fn name(self) -> &'a Arc<str> {
        &self.member.name
    }

    pub fn crawl_delay(self) -> Option<CrawlDelay> {
        self.member.delay
    }
}
