//! The first line is a request's target, and the rest a base to merge into, and a list of names.
#![no_main]

use std::sync::LazyLock;

use robotgate::agents::Catalogue;
use robotgate::publish::{Intent, Selector, merge, names_in};
use robotgate::robots::{Robots, Target};

static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(Catalogue::built_in);
static INTENT: LazyLock<Intent> = LazyLock::new(|| Intent {
    block: vec![Selector::parse("GPTBot", &CATALOGUE).unwrap()],
    closed_paths: ["/*/a/", "/b?"].map(|path| path.parse().unwrap()).into(),
    open_paths: vec!["/c/".parse().unwrap()],
    use_signals: true,
    ..Intent::default()
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let (target, body) = data.split_at(data.iter().position(|&byte| byte == b'\n').unwrap_or(0));
    let base = Robots::parse(body.to_vec());
    let listed = names_in(&base).unwrap_or_default();
    let merged = |base: &Robots, intent: &Intent| Robots::parse(merge(base, intent, &listed, &CATALOGUE).body);
    let once = merged(&base, &INTENT);
    assert!(merged(&once, &INTENT).body() == once.body(), "a second merge changes it");

    // A merge of nothing only strips the marks that the base may have.
    let unmarked = Robots::parse(merge(&base, &Intent::default(), &[], &CATALOGUE).body);
    let allows = |robots: &Robots| robots.global().is_none_or(|group| group.allows(&Target::new(target)));
    assert!(allows(&unmarked) || !allows(&once), "it opens a path");
});
