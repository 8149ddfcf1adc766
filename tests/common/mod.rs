//! What the tests and benchmarks share.

use std::io::Write;
use std::path::{Path, PathBuf};

pub const CHROME: &str =
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36";
pub const GOOGLEBOT: &str = "Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko; compatible; Googlebot/2.1; +http://www.google.com/bot.html) Chrome/140.0.7339.207 Safari/537.36";
pub const GPTBOT: &str =
    "Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko); compatible; GPTBot/1.4; +https://openai.com/gptbot";

/// The public test data, which is not ours to distribute. docs/development.md lists it.
pub fn public_data() -> Option<PathBuf> {
    let beside = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data");
    let folder = std::env::var_os("ROBOTGATE_TEST_DATA").map_or(beside, PathBuf::from);
    if !folder.is_dir() {
        skipped("the public test data is absent");
    }
    folder.is_dir().then_some(folder)
}

/// Written past the test runner's capture, so that a skip is never mistaken for a pass.
pub fn skipped(why: &str) {
    _ = writeln!(std::io::stderr(), "SKIPPED {}: {why}", std::thread::current().name().unwrap_or_default());
}
