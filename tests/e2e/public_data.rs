//! `check --stdin` against Google's verdicts and against collections of real headers.

use std::collections::BTreeMap;
use std::fs;

use base64::Engine;
use serde_json::{Value, json};

use crate::common::public_data;
use crate::support::*;

fn allowed(robots: &[u8], questions: impl Iterator<Item = Value>) -> Vec<bool> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, robots).unwrap();
    let input: String = questions.map(|question| format!("{question}\n")).collect();
    let ran = run(robotgate().args(["check", "--offline", "--stdin", "--robots"]).arg(file.path()), input.as_bytes());
    assert!(ran.code < 2 && ran.stdout.lines().count() == input.lines().count(), "{}", ran.stderr);
    ran.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["allowed"] == true).collect()
}

#[test]
fn googles_verdict_is_given_on_every_case_but_the_departures() {
    let Some(data) = public_data() else { return };
    let mut by_file = BTreeMap::<Vec<u8>, Vec<Value>>::new();
    for name in ["spec-cases.jsonl", "real-cases.jsonl"] {
        for line in fs::read_to_string(data.join(name)).unwrap().lines() {
            let case: Value = serde_json::from_str(line).unwrap();
            let robots = match case["file"].as_str() {
                Some(file) => fs::read(data.join("robots").join(file)).unwrap(),
                None => base64::prelude::BASE64_STANDARD.decode(case["robots_b64"].as_str().unwrap()).unwrap(),
            };
            by_file.entry(robots).or_default().push(case);
        }
    }
    let mut wrong = Vec::new();
    for (robots, cases) in &by_file {
        let verdicts = allowed(robots, cases.iter().map(|case| json!({ "url": case["url"], "token": case["agent"] })));
        let is_wrong =
            |(case, verdict): &(&Value, bool)| (case["allowed"] == *verdict) == case["departure"].is_string();
        wrong.extend(cases.iter().zip(verdicts).filter(is_wrong).map(|(case, _)| case.to_string()));
    }
    assert_eq!(wrong, [""; 0]);
    assert_eq!(by_file.values().map(Vec::len).sum::<usize>(), 6404);
}

#[test]
fn a_site_closed_to_all_bots_still_serves_people_and_their_tools() {
    let Some(data) = public_data() else { return };
    let robots = fs::read_to_string(data.join("robots/ai-robots-txt.txt")).unwrap() + "\nUser-agent: *\nDisallow: /\n";
    let refused = |name: &str| {
        let text = fs::read_to_string(data.join("agents").join(name)).unwrap();
        let headers = Vec::from_iter(text.lines().map(|line| line.rsplit('\t').next().unwrap()));
        let verdicts =
            allowed(robots.as_bytes(), headers.iter().map(|header| json!({ "url": "/a", "user_agent": header })));
        let refused = Vec::from_iter(
            headers.iter().zip(verdicts).filter(|(_, allowed)| !allowed).map(|(header, _)| (*header).to_owned()),
        );
        println!("{name}: {} of {} refused", refused.len(), headers.len());
        (refused, headers.len())
    };
    let (browsers, (tools, all_tools), (crawlers, all_crawlers)) =
        (refused("browsers.txt").0, refused("tools.txt"), refused("crawlers.tsv"));
    assert!(browsers.len() <= 5, "{browsers:#?}");
    assert!(tools.len() * 100 <= all_tools * 8, "{tools:#?}");
    assert!(crawlers.len() * 2 >= all_crawlers);
}
