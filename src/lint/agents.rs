//! Names that do not mean what they seem to.

use std::collections::HashSet;

use super::finding::quote;
use super::outline::Outline;
use super::{Code, Finding};
use crate::agents::{Catalogue, USE_SIGNALS, is_use_signal};

const BROWSERS: [&str; 8] = ["mozilla", "msie", "internet explorer", "chrome", "firefox", "safari", "opera", "edge"];
/// The search and AI tokens whose misspelling matters most, each operator's main one first.
const MAJOR_TOKENS: &[&str] = &[
    "Googlebot",
    "Googlebot-Image",
    "Googlebot-News",
    "bingbot",
    "Applebot",
    "DuckDuckBot",
    "YandexBot",
    "Baiduspider",
    "GPTBot",
    "ChatGPT-User",
    "OAI-SearchBot",
    "ClaudeBot",
    "Claude-User",
    "Claude-SearchBot",
    "PerplexityBot",
    "Perplexity-User",
    "CCBot",
    "Bytespider",
    "Amazonbot",
    "meta-externalagent",
];

pub fn check(outline: &Outline, catalogue: &Catalogue, findings: &mut Vec<Finding>) {
    let tokens =
        HashSet::<&[u8]>::from_iter(catalogue.agents().iter().flat_map(|agent| &agent.tokens).map(|token| &**token));
    let mut seen = HashSet::new();
    for agent in outline.groups.iter().flat_map(|group| &group.agents) {
        let (name, line) = (String::from_utf8_lossy(agent.whole_name()).to_lowercase(), agent.line.number);
        let quoted = quote(agent.whole_name());
        if !seen.insert(name.clone()) || tokens.contains(name.as_bytes()) {
            continue;
        }
        if is_use_signal(name.as_bytes()) {
            let consequence =
                format!("{quoted} states how content may be used. No request carries that name, so it stops none.");
            findings.push(Code::UseSignal.at(
                line,
                consequence,
                "Keep it if that is meant. To refuse a crawler, name the crawler.",
            ));
        } else if BROWSERS.contains(&name.as_str()) {
            let consequence = format!(
                "This is read as the name {quoted}, a browser's. No crawler answers to it, and robotgate never binds it."
            );
            findings.push(Code::UnknownAgent.at(
                line,
                consequence,
                "Name the crawler by its own token, not by its whole header.",
            ));
        } else if let Some(meant) = meant_token(&name)
            && outline.robots.group(meant.to_lowercase().as_bytes()).is_none()
        {
            let consequence =
                format!("No crawler is called {quoted}. Names match whole, so this group does not bind {meant}.");
            findings.push(Code::UnknownAgent.at(line, consequence, format!("Write `User-agent: {meant}`.")));
        }
    }
}

fn meant_token(name: &str) -> Option<&'static str> {
    let majors = || MAJOR_TOKENS.iter().chain(&USE_SIGNALS).copied().filter(|_| (3..32).contains(&name.len()));
    // Too many real names are one letter from a short token.
    let is_slip = |token: &&str| token.len() > 5 && strsim::damerau_levenshtein(&token.to_lowercase(), name) == 1;
    majors().find(is_slip).or_else(|| majors().find(|token| token.to_lowercase().starts_with(name)))
}
