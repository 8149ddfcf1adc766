//! Writes a robots.txt from what its owner wants. Groups do not inherit, so each is complete.

use std::fmt::Write;

use strum::VariantArray;

use crate::agents::{Agent, AgentId, Catalogue, Purpose, USE_SIGNALS};
use crate::config::nearest;
use crate::policy::Visitor;
use crate::robots::Robots;

const AI: [Purpose; 3] = [Purpose::AiTraining, Purpose::AiSearch, Purpose::AiUser];

/// From the broadest to the narrowest, and the narrower wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selector {
    All,
    Ai,
    Purpose(Purpose),
    Agent(AgentId),
}

#[derive(Debug, Default)]
pub struct Intent {
    pub block: Vec<Selector>,
    pub allow: Vec<Selector>,
    /// Closed to every crawler.
    pub closed_paths: Vec<String>,
    /// Open even to blocked crawlers.
    pub open_paths: Vec<String>,
    pub sitemaps: Vec<url::Url>,
    pub use_signals: bool,
}

impl Selector {
    pub fn parse(name: &str, catalogue: &Catalogue) -> Result<Self, String> {
        let purposes = Purpose::VARIANTS.iter().map(|&purpose| (purpose.to_string(), Self::Purpose(purpose)));
        let words = Vec::from_iter(purposes.chain([("all".into(), Self::All), ("ai".into(), Self::Ai)]));
        let word = words.iter().find(|(word, _)| word.eq_ignore_ascii_case(name)).map(|&(_, selector)| selector);
        word.or_else(|| Some(Self::Agent(catalogue.agent_named(name)?.id))).ok_or_else(|| {
            if USE_SIGNALS.iter().any(|signal| signal.eq_ignore_ascii_case(name)) {
                return format!("`{name}` is a use signal, not a crawler; --use-signals adds it");
            }
            let known = words
                .iter()
                .map(|(word, _)| word.as_str())
                .chain(catalogue.agents().iter().map(|agent| agent.name.as_str()));
            format!(
                "unknown purpose or agent `{}`; did you mean `{}`?",
                name.escape_debug(),
                nearest(name, known).unwrap_or_default()
            )
        })
    }
}

impl Intent {
    pub fn write(&self, catalogue: &Catalogue) -> String {
        let open_rules = match self.closed_paths.is_empty() {
            true => "Allow: /\n".into(),
            false => rule_lines("Disallow", &self.closed_paths),
        };
        let blocked_rules = self.blocked_rules();
        let blocks_unnamed = self.blocks(&[Selector::All]);

        // Everyone is under `*` unless named, and a service is not even under that.
        let is_named_as_blocked = |agent: &&Agent| match agent.purpose.is_service() {
            true => self.blocks(&[Selector::Agent(agent.id), Selector::Purpose(agent.purpose)]),
            false => self.blocks_agent(agent) && !blocks_unnamed,
        };
        let blocked = groups("Blocked", catalogue.agents().iter().filter(is_named_as_blocked), &blocked_rules);
        let open = {
            // An agent may fall back on a blocked one's group, as Applebot does on Googlebot's.
            let robots = Robots::parse(blocked.clone());
            let is_caught = |agent: &Agent| {
                Visitor::listed(agent, &robots).own_group.is_some() || (blocks_unnamed && !agent.purpose.is_service())
            };
            groups(
                "Welcome",
                catalogue.agents().iter().filter(|agent| !self.blocks_agent(agent) && is_caught(agent)),
                &open_rules,
            )
        };
        let fallen_back = {
            let robots = Robots::parse(open.clone());
            let slips_in = |agent: &&Agent| {
                blocks_unnamed && self.blocks_agent(agent) && Visitor::listed(agent, &robots).own_group.is_some()
            };
            groups("Blocked", catalogue.agents().iter().filter(slips_in), &blocked_rules)
        };

        let mut file = String::from(
            "# A crawler obeys only the group that names it, or else `*`. Groups do not inherit, so a rule\n",
        );
        file += "# that should hold for everyone must stand in each of them.\n\n";
        file += &(blocked + &fallen_back + &open);
        let blocks = |purpose| self.blocks(&[Selector::Purpose(purpose), Selector::Ai, Selector::All]);
        if self.use_signals && blocks(Purpose::AiTraining) {
            file +=
                "# These state that content is not for AI training. They stop no request, and do not affect search.\n";
            _ = writeln!(file, "{}{blocked_rules}", rule_lines("User-agent", &USE_SIGNALS));
        }
        file += "# Every other crawler.\nUser-agent: *\n";
        if self.use_signals {
            let search = self.blocks(&[Selector::Purpose(Purpose::Search), Selector::All]);
            let [search, input, train] = [search, blocks(Purpose::AiSearch), blocks(Purpose::AiTraining)]
                .map(|no| if no { "no" } else { "yes" });
            _ = writeln!(file, "Content-Signal: search={search}, ai-input={input}, ai-train={train}");
        }
        file += if blocks_unnamed { &blocked_rules } else { &open_rules };
        if !self.sitemaps.is_empty() {
            _ = write!(file, "\n{}", rule_lines("Sitemap", &self.sitemaps));
        }
        file
    }

    /// By the first of `selectors` that is given at all.
    fn blocks(&self, selectors: &[Selector]) -> bool {
        let given = selectors.iter().find(|selector| self.block.contains(selector) || self.allow.contains(selector));
        given.is_some_and(|selector| self.block.contains(selector))
    }

    fn blocks_agent(&self, agent: &Agent) -> bool {
        let mut selectors = vec![Selector::Agent(agent.id), Selector::Purpose(agent.purpose)];
        selectors.extend(AI.contains(&agent.purpose).then_some(Selector::Ai));
        selectors.extend((!agent.purpose.is_service()).then_some(Selector::All));
        self.blocks(&selectors)
    }

    /// Within an open folder the closed paths must stay closed, which takes a longer pattern there.
    fn blocked_rules(&self) -> String {
        let mut closed = Vec::new();
        for (open, path) in
            self.open_paths.iter().flat_map(|open| self.closed_paths.iter().map(move |path| (open, path)))
        {
            match path.strip_prefix("/*").or(path.strip_prefix('*')) {
                Some(_) if open.ends_with('$') => closed.push(path.clone()),
                Some(rest) => {
                    closed.push(format!("{open}*{rest}"));
                    closed.extend(
                        rest.strip_prefix('/').filter(|_| open.ends_with('/')).map(|rest| format!("{open}{rest}")),
                    );
                }
                None if path.starts_with(open) || path.contains('*') || open.contains('*') => closed.push(path.clone()),
                None => {}
            }
        }
        closed.sort();
        closed.dedup();
        rule_lines("Disallow", &closed) + &rule_lines("Allow", &self.open_paths) + "Disallow: /\n"
    }
}

/// A group for each purpose among `agents`.
fn groups<'a>(heading: &str, agents: impl Iterator<Item = &'a Agent> + Clone, rules: &str) -> String {
    let mut text = String::new();
    for &purpose in Purpose::VARIANTS {
        let names = Vec::from_iter(agents.clone().filter(|agent| agent.purpose == purpose).map(|agent| &agent.name));
        if !names.is_empty() {
            _ = writeln!(text, "# {heading}: {}.\n{}{rules}", description(purpose), rule_lines("User-agent", &names));
        }
    }
    text
}

fn rule_lines(key: &str, values: &[impl std::fmt::Display]) -> String {
    values.iter().map(|value| format!("{key}: {value}\n")).collect()
}

fn description(purpose: Purpose) -> &'static str {
    match purpose {
        Purpose::Search => "search engines",
        Purpose::AiTraining => "crawlers that collect text to train AI models",
        Purpose::AiSearch => "crawlers that index pages for AI answers",
        Purpose::AiUser => "AI assistants that fetch a page when a person asks",
        Purpose::Seo => "SEO and marketing tools",
        Purpose::Archive => "web archives",
        Purpose::Ads => "advertising checks",
        Purpose::Preview => "link previews",
        Purpose::Monitor => "uptime monitors",
        Purpose::Feed => "feed readers",
        Purpose::Service => "other services",
    }
}
