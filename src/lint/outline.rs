//! A file as written, beside what it compiles to.

use crate::robots::{Key, Line, Robots, WrittenGroup, groups, normalise, raw_lines};

/// Stands for "any text" in a path. No normalised rule holds it, so only a `*` can match it.
const ANYTHING: &[u8] = b"\0";

pub struct Outline<'a> {
    pub robots: &'a Robots,
    pub text: Vec<&'a [u8]>,
    pub groups: Vec<WrittenGroup<'a>>,
}

/// An Allow or Disallow that can match something.
#[derive(Clone)]
pub struct PathRule<'a> {
    pub line: Line<'a>,
    pub allows: bool,
    /// Normalised.
    pub pattern: Vec<u8>,
}

impl<'a> Outline<'a> {
    pub fn new(robots: &'a Robots) -> Self {
        Self { robots, text: raw_lines(robots.text()).collect(), groups: groups(robots.text()) }
    }

    /// Whether a blank line lies between the two.
    pub fn has_gap(&self, above: u32, below: u32) -> bool {
        self.text[above as usize..below as usize - 1].iter().any(|line| line.trim_ascii().is_empty())
    }
}

pub fn path_rules<'a>(group: &WrittenGroup<'a>) -> impl Iterator<Item = PathRule<'a>> {
    let usable = group.rules.iter().filter(|line| matches!(line.value.first(), Some(b'/' | b'*')));
    usable.map(|&line| PathRule { line, allows: line.key == Key::Allow, pattern: normalise(line.value).into() })
}

impl PathRule<'_> {
    /// A short path that it matches.
    pub fn example(&self) -> Vec<u8> {
        let pattern = self.pattern.strip_suffix(b"$").unwrap_or(&self.pattern);
        as_path(without_outer_stars(pattern), b"x")
    }

    /// A path so general that any pattern which matches it matches all that this one does.
    pub fn general_example(&self) -> Vec<u8> {
        match self.pattern.strip_suffix(b"$") {
            Some(anchored) => as_path(anchored, ANYTHING),
            None => as_path(&[&self.pattern, ANYTHING].concat(), ANYTHING),
        }
    }

    /// The text before any `*` or final `$`.
    pub fn head(&self) -> &[u8] {
        let pattern = self.pattern.strip_suffix(b"$").unwrap_or(&self.pattern);
        pattern.split(|&byte| byte == b'*').next().unwrap_or_default()
    }

    pub fn is_plain(&self) -> bool {
        self.head().len() == self.pattern.len()
    }
}

pub fn without_outer_stars(mut pattern: &[u8]) -> &[u8] {
    while let [b'*', rest @ ..] | [rest @ .., b'*'] = pattern {
        pattern = rest;
    }
    pattern
}

fn as_path(pattern: &[u8], star: &[u8]) -> Vec<u8> {
    let filled = Vec::from_iter(pattern.split(|&byte| byte == b'*')).join(star);
    [if filled.starts_with(b"/") { &b""[..] } else { b"/" }, &filled].concat()
}
