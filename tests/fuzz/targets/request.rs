//! What a request holds besides its User-Agent: a target, a Host and a chain of addresses.
#![no_main]

use std::sync::LazyLock;

use robotgate::config::{Config, Flags};
use robotgate::net::{Client, Trust, normalise_host};
use robotgate::policy::Ranges;
use robotgate::robots::{Target, target_of_url};
use robotgate::routes::{Routes, Visit};
use robotgate::sources::Proxies;

static CONFIG: LazyLock<Config> = LazyLock::new(|| {
    Flags { trusted_proxies: Some(vec!["1.0.0.0/8".into()]), ..Flags::default() }.with_no_site().unwrap()
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    assert!(Target::new(data).forms().all(|form| form.iter().all(u8::is_ascii_graphic)));
    assert!(target_of_url(&String::from_utf8_lossy(data)).1.starts_with('/'));
    assert!(normalise_host(data).is_none_or(|host| host.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'/')));

    let (mut routes, visit) = (Routes::default(), Visit { target: data, rule: None, is_write: false });
    let route = (0..20).map(|_| routes.learn(visit)).last().unwrap();
    assert!(routes.get(route).to_string().bytes().all(|byte| !byte.is_ascii_control() && !b"\"'<>".contains(&byte)));
    assert_eq!(routes.find(visit), route);
    let cut_short = Visit { target: &data[..data.len() / 2], ..visit };
    assert!(routes.find(cut_short).0 < routes.all().len());

    let proxies = Proxies { config: &CONFIG, ranges: &Ranges::default() };
    let client = Client::behind(None, data.split(|&byte| byte == b'\n'), &proxies);
    assert!(client.certain().is_none_or(|address| !proxies.trusts(Some(address))));
});
