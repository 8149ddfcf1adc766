#![no_main]

use robotgate::config::Flags;

libfuzzer_sys::fuzz_target!(|yaml: &str| {
    if let Err(error) = Flags::default().over_yaml("given.yaml".as_ref(), yaml) {
        assert!(error.to_string().starts_with("given.yaml:"));
    }
});
