#![no_main]

use robotgate::net::{PrefixSet, parse_list};

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    if let Ok(prefixes) = parse_list(body, Some("CLOUDFRONT")) {
        let set = PrefixSet::from_iter(prefixes.clone());
        assert!(!set.is_empty() && prefixes.iter().all(|net| net.prefix_len() >= 8 && set.contains(net.addr())));
    }
});
