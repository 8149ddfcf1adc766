use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use robotgate::agents::{Catalogue, Claim};
use robotgate::config::Flags;
use robotgate::net::{PrefixSet, normalise_host, parse_list};
use robotgate::robots::{Robots, Target, target_of_url};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(9309), failure_persistence: None, ..Config::default() }
}

/// The definition of a match, by backtracking.
fn matches(pattern: &[u8], path: &[u8]) -> bool {
    match pattern {
        [] => true,
        [b'$'] => path.is_empty(),
        [b'*', rest @ ..] => (0..=path.len()).any(|skip| matches(rest, &path[skip..])),
        [first, rest @ ..] => path.first() == Some(first) && matches(rest, &path[1..]),
    }
}

/// Text made of `parts`, so that random cases meet the syntax.
fn text_of(parts: &'static [&'static str], most: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(parts), 0..most).prop_map(|parts| parts.concat())
}

fn bytes_like(parts: &'static [&'static str]) -> impl Strategy<Value = Vec<u8>> {
    let part = prop_oneof![4 => prop::sample::select(parts).prop_map(Vec::from), 1 => prop::collection::vec(any::<u8>(), 0..4)];
    prop::collection::vec(part, 0..40).prop_map(|parts| parts.concat())
}

/// Longer than the matcher searches for at once.
const LONG: &str = "cccccccccccccccccccccccccccccccccc";

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn the_compiled_matcher_agrees_with_a_naive_one(
        rules in prop::collection::vec((any::<bool>(), any::<bool>(), text_of(&["a", "b", "ab", "/", "*", "*", "$", "?", LONG], 6)), 0..24),
        paths in prop::collection::vec(text_of(&["a", "b", "/a", "/b", "$", "?", LONG], 8), 8),
    ) {
        let rules = Vec::from_iter(rules.into_iter().map(|(allows, slash, text)| (allows, if slash { format!("/{text}") } else { text })));
        let lines = rules.iter().map(|(allows, text)| format!("{}: {text}\n", if *allows { "Allow" } else { "Disallow" }));
        let robots = Robots::parse(format!("User-agent: *\n{}", String::from_iter(lines)));
        for path in paths.iter().map(|path| format!("/a{path}")) {
            let matching = rules.iter().zip(2u32..).filter(|((_, text), _)| !text.is_empty() && matches(text.as_bytes(), path.as_bytes()));
            let naive = matching.max_by_key(|((allows, text), line)| (text.len(), *allows, std::cmp::Reverse(*line)));
            let compiled = robots.global().unwrap().decide(&Target::new(path.as_bytes()));
            prop_assert_eq!(compiled.map(|rule| rule.line), naive.map(|(_, line)| line), "{}", path);
        }
    }

    #[test]
    fn any_bytes_parse_as_robots_txt(
        body in bytes_like(&["User-agent:", "*", "\n", "\r", "Disallow: ", "Allow:/", "Crawl-delay: ", "1e99", "$", "%", "%2f", "/", "#", "/index.htm"]),
        path in bytes_like(&["/", "..", ".", "%2F", "%2e", "%", "?"]),
    ) {
        let robots = Robots::parse(body);
        let rule = robots.global().and_then(|group| group.decide(&Target::new(&path)));
        prop_assert!(rule.is_none_or(|rule| rule.text.bytes().all(|byte| (b' '..=b'~').contains(&byte))));
    }

    #[test]
    fn any_target_has_only_printable_forms(target in bytes_like(&["/", "..", "%2F", "%", "%00", "?", "http://", "#", "é"])) {
        prop_assert!(Target::new(&target).forms().all(|form| form.iter().all(u8::is_ascii_graphic)));
        prop_assert!(target_of_url(&String::from_utf8_lossy(&target)).1.starts_with('/'));
    }

    #[test]
    fn any_bytes_parse_as_a_header(header in bytes_like(&["Mozilla/5.0", " ", "(", ")", ";", "like", "bot", "GPTBot", "Android", "://", "@", "/1", "compatible", "."])) {
        static CATALOGUE: std::sync::LazyLock<Catalogue> = std::sync::LazyLock::new(Catalogue::built_in);
        if let Claim::Unlisted(unlisted) = CATALOGUE.claim(&header) {
            let lower = header.to_ascii_lowercase();
            prop_assert!(unlisted.find_name(|name| (!lower.windows(name.len()).any(|part| part == name)).then_some(())).is_none());
        }
        prop_assert!(normalise_host(&header).is_none_or(|host| host.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'/')));
    }

    #[test]
    fn any_bytes_parse_as_a_list(body in bytes_like(&["{", "}", "[", "]", "<", "\"prefixes\"", ":", ",", "\"", "192.0.2.0/", "24", "0", "\n", "::"])) {
        prop_assert!(parse_list(&body, None).ok().is_none_or(|list| !list.is_empty() && list.iter().all(|net| net.prefix_len() >= 8)));
    }

    #[test]
    fn a_prefix_set_agrees_with_its_prefixes(prefixes in prop::collection::vec((0..256u32, 24..=32u8), 0..12), probe in 0..256u32) {
        let prefixes = Vec::from_iter(prefixes.into_iter().map(|(at, length)| ipnet::IpNet::new(std::net::Ipv4Addr::from(at).into(), length).unwrap()));
        let probe = std::net::Ipv4Addr::from(probe).into();
        prop_assert_eq!(PrefixSet::from_iter(prefixes.clone()).contains(probe), prefixes.iter().any(|net| net.contains(&probe)));
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn any_text_loads_as_a_config_or_names_its_file(
        yaml in text_of(&["sites: ", "policy: ", "[", "]", "{", "}", "upstream: ", "http://a", "agent: ", "x", ", ", "\n", "  ", "- ", "&a ", "*a", "é"], 16),
    ) {
        let result = Flags::default().over_yaml("given.yaml".as_ref(), &yaml);
        prop_assert!(result.err().is_none_or(|error| error.to_string().starts_with("given.yaml:")));
    }
}
