//! Lets the tests of a debug build see what a panic does. A release build has none of this.

/// Panics if `ROBOTGATE_PANIC_IN` names `place`.
pub fn point(place: &str) {
    if cfg!(debug_assertions) {
        assert!(std::env::var_os("ROBOTGATE_PANIC_IN").is_none_or(|named| named != place), "asked to panic in {place}");
    }
}
