#![no_main]

use robotgate::audit::Entry;

libfuzzer_sys::fuzz_target!(|line: &[u8]| {
    if let Some(entry) = Entry::parse(line) {
        _ = (entry.time(), entry.address());
        assert!(entry.target.len() + entry.user_agent.len() <= line.len());
    }
});
