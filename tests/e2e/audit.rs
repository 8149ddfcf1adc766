use std::io::Write;
use std::process::Command;

use serde_json::{Value, json};

use crate::common::public_data;
use crate::support::*;

pub fn combined(address: &str, second: u32, target: &str, user_agent: &str) -> String {
    format!(
        "{address} - - [01/Dec/2026:10:{:02}:{:02} +0100] \"GET {target} HTTP/1.1\" 200 1000 \"-\" \"{user_agent}\"\n",
        second / 60,
        second % 60
    )
}

pub fn audit_as(setup: &Setup, format: &str, log: &[u8]) -> Ran {
    run(setup.command("audit").args(["--format", format, "--robots"]).arg(setup.path("robots.txt")), log)
}

fn audit(setup: &Setup, log: impl AsRef<[u8]>) -> Value {
    let ran = audit_as(setup, "json", log.as_ref());
    serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{}", ran.stderr))
}

/// Its requests, and how many of them were disallowed.
fn counts(report: &Value, agent: &str, identity: &str) -> (u64, u64) {
    let row =
        report["agents"].as_array().unwrap().iter().find(|row| row["agent"] == agent && row["identity"] == identity);
    row.map_or((0, 0), |row| (row["requests"].as_u64().unwrap(), row["disallowed"].as_u64().unwrap()))
}

#[test]
fn every_format_gives_the_same_verdict_and_bad_lines_are_counted() {
    let origin = Origin::new();
    let proxy = Setup::before(&origin).start();
    proxy.get(GOOGLEBOT, GOOGLE, "/private/a");
    let plain = combined(GOOGLE, 0, "/\\x70rivate/a", "\\\"Googlebot\\\"");
    let caddy = json!({ "level": "info", "ts": 1_796_115_600.5, "size": 1000, "status": 200, "request": {
        "remote_ip": "10.0.0.1", "client_ip": GOOGLE, "method": "GET", "host": "a.example", "uri": "/private/a", "headers": { "User-Agent": [GOOGLEBOT] } } });
    let traefik = json!({ "ClientHost": GOOGLE, "RequestMethod": "GET", "RequestHost": "a.example", "RequestPath": "/private/a",
        "DownstreamContentSize": 1000, "request_User-Agent": GOOGLEBOT, "time": "2026-12-01T10:00:00+01:00" });
    let long = "x".repeat(700_000);
    let log = format!(
        "\u{feff}{plain}\r\na.example:443 {plain}{caddy}\r\nnonsense \x1b[2J\n{long}\n{traefik}\n{}",
        proxy.decisions(1)[0]
    );

    let report = audit(&proxy.setup, &log);
    assert_eq!(
        (counts(&report, "Googlebot", "verified"), &report["lines"], &report["unparsed"]),
        ((5, 5), &json!(7), &json!(2))
    );
    assert_eq!(report["first_unparsed"], json!({ "file": "-", "line": 5, "text": "nonsense %1B[2J" }));
    assert_eq!(
        report["agents"][0]["rules"],
        json!([{ "line": 5, "rule": "Disallow: /private/", "requests": 5, "bytes": 4000 }])
    );
    assert_eq!(report["hours"][0], json!({ "start": "2026-12-01T09:00:00Z", "requests": 4, "bots": 4, "refused": 4 }));
    assert!(report["notes"][0].as_str().unwrap().contains("today's ranges"));

    let mut packed = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    packed.write_all(log.as_bytes()).unwrap();
    assert_eq!(audit(&proxy.setup, packed.finish().unwrap()), report);
    assert_eq!(audit_as(&proxy.setup, "text", b"nonsense").code, 2);
}

#[test]
fn budgets_are_spent_on_the_logs_clock_and_browsers_are_only_counted() {
    let setup = Setup::before(&Origin::new()).robots("User-agent: *\nCrawl-delay: 10\nDisallow: /private/");
    let crawl = [0, 1, 2, 3, 60, 61].map(|second| combined(OUTSIDER, second, "/a", "AhrefsBot/7.0")).concat();
    let log = crawl
        + &combined(OUTSIDER, 0, "/private/hot", CHROME).repeat(3)
        + &combined(OUTSIDER, 0, "/private/", GOOGLEBOT);
    let report = audit(&setup, &log);
    assert_eq!(report["refused"], json!({ "requests": 3, "bytes": 3000 }));
    assert_eq!(
        [("none", "anonymous"), ("Googlebot", "impersonator")]
            .map(|(agent, identity)| counts(&report, agent, identity)),
        [(3, 0), (1, 1)]
    );
    assert_eq!(report["browser_paths"], json!([{ "text": "/private/hot", "requests": 3 }]));
    let text = audit_as(&setup, "text", log.as_bytes()).stdout;
    assert!(text.contains("refused 3 requests (30.0%)") && text.contains("Crawl-delay: 10"), "{text}");
}

#[test]
fn a_real_log_agrees_with_counts_made_by_splitting_its_lines() {
    let Some(data) = public_data() else { return };
    let list = data.join("ranges/common-crawlers.json");
    let setup = Setup::before(&Origin::new()).robots("User-agent: *\nDisallow: /blog/tags/\nDisallow: /*?flav=");
    let setup = setup.with(&json!({ "ranges": { "google-common": list } }).to_string());
    let log = std::fs::read_to_string(data.join("logs/elastic-apache-2015.log")).unwrap();
    let report = audit(&setup, &log);
    assert_eq!([&report["lines"], &report["unparsed"], &report["first_unparsed"]["line"]], [10_000, 1, 8899]);

    let prefixes: Value = serde_json::from_slice(&std::fs::read(list).unwrap()).unwrap();
    let nets = Vec::from_iter(
        prefixes["prefixes"]
            .as_array()
            .unwrap()
            .iter()
            .filter_map(|entry| entry["ipv4Prefix"].as_str()?.parse::<ipnet::IpNet>().ok()),
    );
    let fields =
        Vec::from_iter(log.lines().map(|line| Vec::from_iter(line.split('"'))).filter(|fields| fields.len() == 7));
    let expect = |name: &str, listed: bool| {
        let is_listed = |start: &str| {
            start
                .split(' ')
                .next()
                .unwrap()
                .parse()
                .is_ok_and(|address: std::net::IpAddr| nets.iter().any(|net| net.contains(&address)))
        };
        let targets = Vec::from_iter(
            fields
                .iter()
                .filter(|f| f[5].replace("Googlebot-Mobile", "Googlebot").contains(name) && is_listed(f[0]) == listed)
                .map(|f| f[1].split(' ').nth(1).unwrap()),
        );
        (
            targets.len() as u64,
            targets.iter().filter(|target| target.starts_with("/blog/tags/") || target.contains("?flav=")).count()
                as u64,
        )
    };
    assert!(expect("Googlebot/", true).1 > 100);
    assert_eq!(counts(&report, "Googlebot", "verified"), expect("Googlebot/", true));
    assert_eq!(counts(&report, "Googlebot", "impersonator"), expect("Googlebot/", false));
    for (agent, in_header) in [
        ("bingbot", "bingbot/"),
        ("MJ12bot", "MJ12bot/"),
        ("archive.org_bot", "archive.org_bot "),
        ("YandexBot", "YandexBot/"),
    ] {
        assert_eq!(counts(&report, agent, "unverified"), expect(in_header, false), "{agent}");
    }
    let bytes: u64 = fields.iter().map(|f| f[2].split_whitespace().nth(1).unwrap().parse().unwrap_or(0)).sum();
    assert_eq!(report["total"], json!({ "requests": 9999, "bytes": bytes }));
}

#[test]
fn progress_is_shown_on_a_terminal_and_nowhere_else() {
    let Some(script) = program("script") else { return };
    let setup = Setup::before(&Origin::new()).file("access.log", &combined(GOOGLE, 0, "/a", GOOGLEBOT).repeat(100));
    let audit = format!("'{}' audit --offline --robots robots.txt access.log", robotgate().get_program().display());
    let shown = |command: &str| {
        let mut terminal = Command::new(script.get_program());
        terminal.args(["-qec", command, "/dev/null"]).current_dir(setup.path("")).env("TERM", "xterm");
        succeed(&mut terminal).contains(" KiB/")
    };
    assert!(shown(&audit));
    assert!(!shown(&format!("{audit} 2>&1 | cat")));
}
