#![no_main]

use std::sync::LazyLock;

use robotgate::agents::{Catalogue, Claim};

static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(Catalogue::built_in);

libfuzzer_sys::fuzz_target!(|header: &[u8]| {
    if let Claim::Unlisted(unlisted) = CATALOGUE.claim(header) {
        let lower = header.to_ascii_lowercase();
        let is_invented = |name: &[u8]| !lower.windows(name.len()).any(|part| part == name);
        assert!(unlisted.find_name(|name| is_invented(name).then_some(())).is_none());
    }
});
