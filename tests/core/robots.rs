use std::time::Duration;

use robotgate::robots::{MAX_SIZE, Robots, Target};

fn parse(text: impl Into<Vec<u8>>) -> Robots {
    Robots::parse(text.into())
}

/// The deciding line, negative for a Disallow and zero for none.
fn line(robots: &Robots, token: &str, path: &str) -> i64 {
    let group = robots.group(token.as_bytes()).or(robots.global());
    let rule = group.and_then(|group| group.decide(&Target::new(path.as_bytes())));
    rule.map_or(0, |rule| i64::from(rule.line) * if rule.allows { 1 } else { -1 })
}

#[test]
fn the_longest_pattern_decides_and_allow_wins_a_tie() {
    let robots = parse(
        "User-agent: *\nDisallow: /a\nAllow: /a\nDisallow: /a*b\nAllow: /page\nDisallow: /page*\nDisallow: /*.php$",
    );
    let paths = ["/a", "/axb", "/page", "/x.php.php", "/x.php?y", "/A"];
    assert_eq!(paths.map(|path| line(&robots, "bot", path)), [3, -4, -6, -7, 0, 0]);
}

#[test]
fn files_as_people_save_them_read_alike() {
    for text in [
        "User-agent: Bot\n\nDisallow: /a\n",
        "\u{feff}USER-AGENT:bot\r\n\r\n  disallow :\t/a  # why\r\n",
        "useragent Bot/2.1\r\rDissalow /a",
        "User-agent: Bot*\nContent-Signal: ai-train=no\nDisallow: /%61",
    ] {
        assert_eq!(line(&parse(text), "bot", "/a"), -3, "{text:?}");
    }
}

#[test]
fn groups_merge_and_do_not_inherit() {
    let robots =
        parse("User-agent: *\nDisallow: /x\nUser-agent: a\nUser-agent: b\nDisallow: /1\nUser-agent: a\nAllow: /1/2");
    assert_eq!(
        [("a", "/x"), ("a", "/1"), ("a", "/1/2"), ("b", "/1/2")].map(|(t, p)| line(&robots, t, p)),
        [0, -5, 7, -5]
    );
}

#[test]
fn a_whole_name_is_tried_before_the_shortened_token() {
    let robots = parse("User-agent: MJ12bot\nDisallow: /\nUser-agent: AI2Bot\nDisallow: /\nUser-agent: AI\nAllow: /a");
    assert_eq!(["mj12bot", "mj", "ai"].map(|token| line(&robots, token, "/b")), [-2, -2, 0]);
    assert!(robots.named(b"mj").is_none());
}

#[test]
fn a_crawl_delay_covers_only_the_agents_directly_above_it() {
    let robots = parse(
        "User-agent: a\nUser-agent: b\nCrawl-delay: 0.5\nUser-agent: c\nDisallow: /\nCrawl-delay: 9\nUser-agent: d\nCrawl-delay: soon",
    );
    let delay = |name: &str| robots.named(name.as_bytes()).unwrap().crawl_delay().map(|delay| delay.interval);
    let millis = |millis| Some(Duration::from_millis(millis));
    assert_eq!(["a", "b", "c", "d"].map(delay), [millis(500), millis(500), millis(9000), None]);
    assert_eq!(line(&robots, "a", "/x"), -5, "yet it does not end the group");
}

#[test]
fn an_oversized_file_loses_only_whole_lines() {
    let (start, last) = ("User-agent: *\nDisallow: /first\n", "\nDisallow: /");
    let padding = "\n".repeat(MAX_SIZE - start.len() - last.len());
    let robots = parse(format!("{start}{padding}{last}private\n"));
    assert_eq!(["/first", "/other"].map(|path| line(&robots, "bot", path)), [-2, 0]);
}

#[test]
fn rule_text_is_printable_whatever_the_file_holds() {
    let robots = parse(&b"User-agent: *\nDisallow: /\x1b[2J\xff"[..]);
    let rule = robots.global().unwrap().decide(&Target::new(b"/%1b[2J%ff")).unwrap();
    assert_eq!(&*rule.text, "Disallow: /%1B[2J%FF");
}

/// Each of these takes a backtracking matcher, or one that tries rules in turn, years or minutes.
#[test]
fn hostile_patterns_and_paths_finish() {
    let mut text = format!("User-agent: *\nDisallow: /{}b\n", "*a".repeat(8000));
    for length in 1..1500 {
        text += &format!("Disallow: /*{}b\n", "a".repeat(length));
    }
    let (robots, run) = (parse(text), "a".repeat(60_000));
    assert_eq!(line(&robots, "bot", &format!("/{run}")), 0);
    assert_eq!(line(&robots, "bot", &format!("/{run}b")), -2);

    let agents: String = (0..20_000).map(|n| format!("User-agent: bot{n}\n")).collect();
    let rules: String = (0..20_000).map(|n| format!("Disallow: /{n}/\n")).collect();
    let own_groups: String = (0..20_000).map(|n| format!("User-agent: bot{n}\nAllow: /{n}/\n")).collect();
    let robots = parse(agents + &rules + &own_groups);
    assert!(line(&robots, "bot7", "/7/") > 0 && line(&robots, "bot7", "/8/") < 0);
}
