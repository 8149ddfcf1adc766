//! Lines that only some crawlers read, or none.

use std::collections::HashSet;

use super::finding::quote;
use super::outline::Outline;
use super::{Code, Finding, Severity};
use crate::agents::Catalogue;
use crate::policy::Visitor;
use crate::robots::{Key, Line, lines, without_comment};

const KEYS: [&str; 5] = ["User-agent", "Disallow", "Allow", "Sitemap", "Crawl-delay"];

pub fn check(outline: &Outline, catalogue: &Catalogue, findings: &mut Vec<Finding>) {
    let first_agent = outline.groups.first().map_or(u32::MAX, |group| group.agents[0].line.number);
    let (mut readable, mut other_keys) = (HashSet::new(), HashSet::new());
    for line in lines(outline.robots.text()) {
        readable.insert(line.number);
        let finding = match line.key {
            Key::Allow | Key::Disallow if line.number < first_agent => Some(Code::RuleOutsideGroup.at(
                line.number,
                "No `User-agent` line comes before this rule, so it binds no one.",
                "Put `User-agent: *` above it.",
            )),
            _ => misspelt_key(&line).or_else(|| bad_value(&line)),
        };
        let is_new_key =
            finding.is_none() && line.key == Key::Other && other_keys.insert(line.written_key.to_ascii_lowercase());
        findings.extend(if is_new_key { other_key(&line) } else { finding });
    }
    for (text, number) in outline.text.iter().zip(1..) {
        if !readable.contains(&number) && !without_comment(text).is_empty() {
            findings.push(unreadable(number));
        }
    }
    findings.extend(delay_for_google(outline, catalogue));
}

fn unreadable(number: u32) -> Finding {
    Code::Typo.at(number, "No crawler can read this line.", "Write `Key: value`, or start a comment with `#`.")
}

fn misspelt_key(line: &Line) -> Option<Finding> {
    let written = String::from_utf8_lossy(line.written_key).to_lowercase();
    let distance = |key: &&str| strsim::damerau_levenshtein(&written, &key.to_lowercase());
    let meant = match line.key {
        Key::UserAgent => KEYS[0],
        Key::Disallow => KEYS[1],
        Key::Allow => KEYS[2],
        Key::CrawlDelay => KEYS[4],
        Key::Other => match KEYS
            .into_iter()
            .filter(|key| written.len() < 20 && distance(key) <= key.len() / 4)
            .min_by_key(distance)
        {
            Some(meant) => meant,
            None => return (!line.has_colon).then(|| unreadable(line.number)),
        },
    };
    let is_exact = written.eq_ignore_ascii_case(meant);
    let consequence = match (is_exact, line.has_colon, line.key) {
        (true, true, _) => return None,
        (true, false, _) => "The colon is missing. Google forgives that, but stricter crawlers skip the line.".into(),
        (false, _, Key::Other) => format!("{} is not a key, so crawlers skip the line.", quote(line.written_key)),
        (false, ..) => {
            format!("Google reads {} as `{meant}`, but stricter crawlers skip the line.", quote(line.written_key))
        }
    };
    Some(Code::Typo.at(line.number, consequence, format!("Write `{meant}:`.")))
}

fn bad_value(line: &Line) -> Option<Finding> {
    let holds = |text: &[u8]| memchr::memmem::find(&line.value.to_ascii_lowercase(), text).is_some();
    let (code, consequence, fix) = match (line.key, line.value) {
        (Key::UserAgent, _) if holds(b"allow:") => (
            Code::Typo,
            "A rule on the `User-agent` line is read as part of the name, and lost.",
            "Give the rule a line of its own.",
        ),
        (Key::UserAgent, _) if holds(b",") && !holds(b"(") && !holds(b"[") => {
            (Code::Typo, "This is read as one name, not as a list.", "Give each agent a `User-agent` line of its own.")
        }
        (Key::Allow | Key::Disallow, [b'/' | b'*', ..]) if holds(b" /") || holds(b"allow: ") => {
            (Code::Typo, "This is read as one path with a space in it.", "Give each rule a line of its own.")
        }
        (Key::Allow | Key::Disallow, [] | [b'/' | b'*', ..]) => return None,
        (Key::Allow | Key::Disallow, _) => {
            let fix = if holds(b"://") {
                "Write only the path, without the scheme and host."
            } else {
                "Start the path with `/`."
            };
            (Code::NoLeadingSlash, "Every path starts with `/`, so this rule matches nothing.", fix)
        }
        (Key::Other, [b'/', b'/', ..]) => {
            (Code::Typo, "Crawlers skip a URL with no key.", "If it is a sitemap, put `Sitemap:` before it.")
        }
        (Key::CrawlDelay, value) if String::from_utf8_lossy(value).parse::<f64>().is_err() => (
            Code::Unsupported,
            "This is not a number, so no delay applies.",
            "Write seconds, such as `Crawl-delay: 5`.",
        ),
        _ => return None,
    };
    Some(code.at(line.number, consequence, fix))
}

/// Reported for the first line of each key only.
fn other_key(line: &Line) -> Option<Finding> {
    let key = quote(line.written_key);
    let finding = |code: Code, consequence: &str, fix| Some(code.at(line.number, format!("{key} {consequence}"), fix));
    match &line.written_key.to_ascii_lowercase()[..] {
        b"sitemap" => None,
        b"noindex" => finding(
            Code::Unsupported,
            "lines are ignored, by Google since 2019, so these pages can still be indexed.",
            "Send `X-Robots-Tag: noindex` (see `robots_tag`), and leave the pages open so that crawlers see it.",
        )
        .map(|finding| Finding { severity: Severity::Warning, ..finding }),
        b"content-signal" | b"content-usage" | b"license" => finding(
            Code::UseSignal,
            "states how content may be used. It stops no request.",
            "To refuse a crawler too, disallow it by name.",
        ),
        b"clean-param" => finding(
            Code::Unsupported,
            "lines are read only by Yandex.",
            "Give other crawlers a Disallow or a canonical link.",
        ),
        b"request-rate" => finding(
            Code::Unsupported,
            "lines are read by Seznam and few others.",
            "Use `Crawl-delay`, which robotgate enforces.",
        ),
        _ => finding(
            Code::Unsupported,
            "lines are not part of RFC 9309, and the major crawlers ignore them.",
            "Remove them, unless a crawler that you care about documents them.",
        ),
    }
}

fn delay_for_google(outline: &Outline, catalogue: &Catalogue) -> Option<Finding> {
    let delay =
        Visitor::listed(catalogue.agent_named("Googlebot")?, outline.robots).group(outline.robots)?.crawl_delay()?;
    Some(Code::Unsupported.at(
        delay.line,
        "Googlebot falls under this Crawl-delay but ignores it, and robotgate does not hold search engines to it.",
        "To slow a search engine, use a `policy` rule with a `limit`.",
    ))
}
