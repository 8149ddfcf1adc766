//! The shapes of a site's URLs, as a tree in which each step is a fixed word or a `*`.
//!
//! A word is learned where it keeps recurring among its siblings, as `commits` does and no one
//! title does. Nothing learned is ever dropped, so a flood cannot flush it, and invented words
//! cancel each other out in the count that a candidate must win (Misra and Gries, 1982).

use foldhash::HashMap;

use super::words::{extension, is_filler, is_word, selector};

const MAX_NODES: usize = 4096;
const MAX_WORDS_AT_A_NODE: usize = 32;
const MAX_CANDIDATES: usize = 12;
const SIGHTINGS_TO_LEARN: u8 = 3;
const MAX_DEPTH: usize = 6;
const MAX_WORDS_IN_A_SHAPE: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ShapeId(usize);

pub struct Shapes {
    /// The root first.
    nodes: Vec<Node>,
}

#[derive(Default)]
struct Node {
    /// As a robots.txt pattern.
    pattern: String,
    /// By [`Step`].
    branches: [Option<Box<Branch>>; 5],
}

/// The ways on from a node by one kind of step.
#[derive(Default)]
struct Branch {
    words: HashMap<Box<[u8]>, usize>,
    any: Option<usize>,
    candidates: Vec<(Box<[u8]>, u8)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    /// A segment that a slash follows.
    Folder,
    Leaf,
    /// Of a leaf that is no fixed word.
    Extension,
    Query,
    /// The path ends at a folder, with no query.
    End,
}

impl Default for Shapes {
    fn default() -> Self {
        Self { nodes: vec![Node { pattern: "/".into(), ..Node::default() }] }
    }
}

impl Shapes {
    /// A word that has just been learned has few shapes under it. The others are still found under `*`.
    pub fn find(&self, target: &[u8]) -> Option<ShapeId> {
        let mut most_words = usize::MAX;
        loop {
            let mut words = 0;
            let shape = walk(target, |node, step, word| {
                let next =
                    self.nodes[node].branches[step as usize].as_ref()?.next(word.filter(|_| words < most_words))?;
                words += usize::from(next.is_word);
                Some(next)
            });
            if shape.is_some() || words == 0 {
                return shape;
            }
            most_words = words - 1;
        }
    }

    /// `None` if the tree has no room for it.
    pub fn learn(&mut self, target: &[u8]) -> Option<ShapeId> {
        walk(target, |node, step, word| self.grow(node, step, word))
    }

    pub fn pattern(&self, shape: ShapeId) -> &str {
        &self.nodes[shape.0].pattern
    }

    fn grow(&mut self, node: usize, step: Step, word: Option<&[u8]>) -> Option<Next> {
        let count = self.nodes.len();
        let Node { pattern, branches } = &mut self.nodes[node];
        let branch = branches[step as usize].get_or_insert_default();
        // Names of users and projects can pass for words, and must leave room for the shapes that cover them all.
        let room = if pattern.contains('*') || node == 0 { MAX_NODES } else { MAX_NODES / 2 };
        let learned = word.filter(|word| count < room && branch.has_won(word));
        let addition = match learned {
            Some(word) => {
                branch.words.insert(word.into(), count);
                step.written(Some(&String::from_utf8_lossy(word)))
            }
            None if branch.next(word).is_none() && count < MAX_NODES => {
                branch.any = Some(count);
                step.written(None)
            }
            None => return branch.next(word),
        };
        let pattern = format!("{pattern}{addition}");
        self.nodes.push(Node { pattern, ..Node::default() });
        Some(Next { node: count, is_word: learned.is_some() })
    }
}

#[derive(Clone, Copy)]
struct Next {
    node: usize,
    is_word: bool,
}

/// Follows `target` from the root, for as long as its parts say what is done.
fn walk(target: &[u8], mut take: impl FnMut(usize, Step, Option<&[u8]>) -> Option<Next>) -> Option<ShapeId> {
    let (path, query) = match memchr::memchr(b'?', target) {
        Some(mark) => (&target[..mark], Some(&target[mark + 1..])),
        None => (target, None),
    };
    let mut segments = path.strip_prefix(b"/").unwrap_or(path).split(|&byte| byte == b'/').peekable();
    let (mut node, mut words, mut has_varied) = (0, 0, false);
    for _ in 0..MAX_DEPTH {
        let segment = segments.next()?;
        let word = is_word(segment).then_some(segment);
        if segments.peek().is_some() {
            let next = take(node, Step::Folder, word)?;
            node = next.node;
            words += usize::from(next.is_word && !is_filler(segment));
            // In `/*/*/blame/branch/main/file`, all that follows the verb is its object.
            if words == MAX_WORDS_IN_A_SHAPE || (has_varied && next.is_word && !is_filler(segment)) {
                break;
            }
            has_varied |= !next.is_word;
            continue;
        }
        let mut is_open_ended = false;
        if !segment.is_empty() {
            let next = take(node, Step::Leaf, word)?;
            node = next.node;
            is_open_ended = !next.is_word;
        }
        if is_open_ended && let Some(extension) = extension(segment) {
            node = take(node, Step::Extension, Some(extension))?.node;
        }
        let last = match query {
            Some(query) => take(node, Step::Query, selector(query))?.node,
            None if is_open_ended => node,
            None => take(node, Step::End, None)?.node,
        };
        return Some(ShapeId(last));
    }
    Some(ShapeId(node))
}

impl Branch {
    fn next(&self, word: Option<&[u8]>) -> Option<Next> {
        match word.and_then(|word| self.words.get(word)) {
            Some(&node) => Some(Next { node, is_word: true }),
            None => Some(Next { node: self.any?, is_word: false }),
        }
    }

    /// Counts a sighting of `word`, and says whether that makes it one to learn.
    fn has_won(&mut self, word: &[u8]) -> bool {
        if self.words.len() == MAX_WORDS_AT_A_NODE || self.words.contains_key(word) {
            return false;
        }
        let Some(place) = self.candidates.iter().position(|(candidate, _)| **candidate == *word) else {
            if self.candidates.len() < MAX_CANDIDATES {
                self.candidates.push((word.into(), 1));
            } else {
                self.candidates.retain_mut(|(_, sightings)| {
                    *sightings -= 1;
                    *sightings > 0
                });
            }
            return false;
        };
        self.candidates[place].1 += 1;
        let has_won = self.candidates[place].1 == SIGHTINGS_TO_LEARN;
        if has_won {
            self.candidates.swap_remove(place);
        }
        has_won
    }
}

impl Step {
    fn written(self, word: Option<&str>) -> String {
        match (self, word) {
            (Self::Folder, word) => format!("{}/", word.unwrap_or("*")),
            (Self::Leaf, word) => word.unwrap_or("*").into(),
            (Self::Extension, Some(extension)) => extension.into(),
            (Self::Extension, None) => ".*".into(),
            (Self::Query, Some(selector)) => format!("?*{selector}"),
            (Self::Query, None) => "?".into(),
            (Self::End, _) => "$".into(),
        }
    }
}
