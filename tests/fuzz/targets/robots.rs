//! The first line is a request's target, and the rest a robots.txt.
#![no_main]

use std::sync::LazyLock;

use robotgate::agents::Catalogue;
use robotgate::robots::{Robots, Target};

static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(Catalogue::built_in);

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let (target, body) = data.split_at(data.iter().position(|&byte| byte == b'\n').unwrap_or(0));
    let robots = Robots::parse(body.to_vec());
    robotgate::lint::lint(&robots, &CATALOGUE);
    for group in [robots.global(), robots.group(b"a")].into_iter().flatten() {
        let rule = group.decide(&Target::new(target));
        assert!(rule.is_none_or(|rule| rule.text.bytes().all(|byte| (b' '..=b'~').contains(&byte))));
        assert!(group.allows(&Target::new(b"/robots.txt")));
    }
});
