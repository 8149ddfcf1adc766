use std::path::Path;

use robotgate::config::{Config, ConfigError, Flags, Input, RobotsSource};

const SITE: &str = "sites:\n  - upstream: http://127.0.0.1:3000\n";

fn load(yaml: &str) -> Result<Config, ConfigError> {
    Flags::default().over_yaml("/etc/robotgate/a.yaml".as_ref(), yaml)
}

#[test]
fn each_fault_names_its_line_and_its_fix() {
    for (rest, line, advice) in [
        ("    robot: a.txt", 3, "unknown key `robot`; did you mean `robots`?"),
        ("trusted_proxy: []", 3, "did you mean `trusted_proxies`?"),
        ("mode: observ", 3, "did you mean `observe`?"),
        (
            "policy:\n  - allowed: block\n  - allowed: block\n    agent:\n      - GPTBot\n      - Gooblebot",
            8,
            "did you mean `Googlebot`?",
        ),
        ("policy:\n  - { identity: verifed, allowed: block }", 4, "did you mean `verified`?"),
        ("policy:\n  - agent: GPTBot\n    allowed: limit 5/day", 5, "limit N/s"),
        ("policy:\n  - { agent: GPTBot }", 4, "must set `allowed` or `disallowed`"),
        ("policy:\n  - { agent: none, disallowed: block }", 4, "identity: anonymous"),
        ("ranges:\n  bing: [192.0.2.0/24]\n  gogle-common: a.json", 5, "did you mean `google-common`?"),
        ("ranges:\n  bing: []", 4, "empty list"),
        ("crawlers:\n  - name: AcmeBot\n    purpose: seo\n    ranges: [bingg]", 6, "did you mean `bing`?"),
        ("crawlers:\n  - name: AcmeBot", 4, "needs a `purpose`"),
        ("trusted_proxies: [cloudfare]", 3, "did you mean `cloudflare`?"),
        ("trusted_proxies: [10.0.0.0/33]", 3, "not an address"),
        ("exempt:\n  paths: [api/]", 4, "starts with /"),
        ("robots_refresh: 60", 3, "not a duration"),
        ("listen: 8080", 3, "0.0.0.0:8080"),
        ("  - upstream: localhost:3000", 3, "http://HOST:PORT"),
        ("  - upstream: http://a/app", 3, "has a path"),
        ("  - upstream: http://a", 3, "already serves"),
        ("  - hosts: a.example", 3, "needs an `upstream`"),
        ("listen: { address: '127.0.0.1:1', forward_auth: nginx }", 3, "trusted_proxies"),
        ("listen: { address: '127.0.0.1:1', proxy_protocol: true }", 3, "trusted_proxies"),
        ("listen: { address: '127.0.0.1:1', tls: true }", 3, "no site has a certificate"),
        ("    tls: acme", 3, "spells out"),
        (
            "    tls: acme\n    hosts: a.example\nlisten: { address: '127.0.0.1:1', tls: true }\nacme: {}\noffline: true",
            3,
            "`directory`",
        ),
    ] {
        let error = load(&format!("{SITE}{rest}")).unwrap_err().to_string();
        assert!(
            error.starts_with(&format!("/etc/robotgate/a.yaml:{line}:")) && error.contains(advice),
            "{rest}\n{error}"
        );
    }
    assert!(load("").unwrap_err().to_string().contains("at least one site"));
}

#[test]
fn a_file_saved_on_windows_loads_and_paths_start_at_its_folder() {
    let config =
        load(&format!("\u{feff}{SITE}    robots: rules/robots.txt\n\npolicy:\n").replace('\n', "\r\n")).unwrap();
    assert_eq!(config.sites[0].robots, RobotsSource::File("/etc/robotgate/rules/robots.txt".into()));
    assert_eq!(config.sites[0].name, "default");
}

#[test]
fn crawlers_override_only_the_keys_that_they_give() {
    let config = load(&format!("{SITE}crawlers:\n  - {{ name: googlebot, reverse_dns: [] }}")).unwrap();
    let agent = config.catalogue.agent_named("Googlebot").unwrap();
    assert!(agent.reverse_dns.is_empty() && agent.name == "Googlebot" && agent.own_lists.len() == 1);
}

#[test]
fn the_example_configs_load() {
    let examples = Vec::from_iter(Path::new(env!("CARGO_MANIFEST_DIR")).join("config/examples").read_dir().unwrap());
    assert!(!examples.is_empty());
    for file in examples.into_iter().map(|entry| entry.unwrap().path()) {
        Input { file: Some(file), flags: Flags::default() }.load().unwrap();
    }
}
