//! Finds the strongest pattern that matches a path, without trying each in turn.
//!
//! A pattern is a *head*, which must start the path, and the *pieces* that follow each `*`. Patterns
//! share a tree in which heads are roots and pieces are edges. A trie finds the heads that apply,
//! one Aho-Corasick pass finds the pieces that occur, and only those edges are followed. Taking
//! each piece at its earliest place is always right, so nothing backtracks and no node is visited
//! twice.

use std::ops::Range;

use foldhash::{HashMap, HashMapExt};
use smallvec::SmallVec;

use super::path::{normalise, respelled};
use super::pieces::{Found, Pieces, count_step};
use super::trie::{Trie, widen};

#[derive(Debug, Default)]
pub struct Matcher {
    heads: Trie,
    /// The heads' nodes first, in the trie's order.
    nodes: Vec<Node>,
    /// Sorted by parent, then by piece.
    edges: Vec<Edge>,
    pieces: Pieces,
}

/// Orders matches: longest first, then Allow, then the earliest rule. Zero is no match.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank(u64);

pub struct Pattern {
    /// Spelt as the paths that it is matched against.
    text: Vec<u8>,
    rank: Rank,
}

#[derive(Clone, Debug, Default)]
struct Node {
    /// The pattern that matches on reaching this node.
    open: Rank,
    /// The pattern that matches if the path also ends here.
    closed: Rank,
    edges: Range<u32>,
}

#[derive(Debug)]
struct Edge {
    /// The piece's place in `pieces`.
    id: u32,
    child: u32,
    /// The piece must end the path.
    anchored: bool,
    piece: Box<[u8]>,
}

/// A node that has been reached, and how much of the path that took.
type Reached = (usize, usize);

impl Matcher {
    pub fn new(mut patterns: Vec<Pattern>) -> Self {
        patterns.sort_unstable_by(|a, b| a.head().cmp(b.head()));
        let families = || patterns.chunk_by(|a, b| a.head() == b.head());
        let heads: Vec<&[u8]> = families().map(|family| family[0].head()).collect();

        let mut nodes = vec![Node::default(); heads.len()];
        let mut children = HashMap::new();
        for (head, family) in families().enumerate() {
            for pattern in family {
                let mut node = head;
                for (piece, anchored) in pattern.pieces() {
                    node = *children.entry((node, piece, anchored)).or_insert_with(|| {
                        nodes.push(Node::default());
                        nodes.len() - 1
                    });
                }
                let Node { open, closed, .. } = &mut nodes[node];
                let slot = if pattern.body().1 { closed } else { open };
                *slot = pattern.rank.max(*slot);
            }
        }

        let mut pieces: Vec<&[u8]> = children.keys().map(|&(_, piece, _)| piece).collect();
        pieces.sort_unstable();
        pieces.dedup();
        let mut edges = Vec::from_iter(children.into_iter().map(|((parent, piece, anchored), child)| {
            let id = pieces.partition_point(|&other| other < piece) as u32;
            (parent, Edge { id, child: child as u32, anchored, piece: piece.into() })
        }));
        edges.sort_unstable_by_key(|(parent, edge)| (*parent, edge.id));
        let mut start = 0;
        for siblings in edges.chunk_by(|a, b| a.0 == b.0) {
            nodes[siblings[0].0].edges = start..start + siblings.len() as u32;
            start += siblings.len() as u32;
        }

        Self {
            heads: Trie::new(&heads),
            nodes,
            edges: edges.into_iter().map(|(_, edge)| edge).collect(),
            pieces: Pieces::new(&pieces),
        }
    }

    pub fn strongest(&self, path: &[u8]) -> Rank {
        let mut best = Rank::default();
        let mut pending = SmallVec::<Reached, 16>::new();
        let mut reach = |(index, spent): Reached, pending: &mut SmallVec<_, _>| {
            let node = &self.nodes[index];
            best = best.max(node.open);
            if spent == path.len() {
                best = best.max(node.closed);
            } else if !node.edges.is_empty() {
                pending.push((index, spent));
            }
        };
        self.heads.prefixes_of(path, |head, length| reach((head, length), &mut pending));

        if let Some(&(_, shortest)) = pending.first() {
            let present = self.pieces.find(&path[shortest..]);
            while let Some((index, spent)) = pending.pop() {
                let edges = &self.edges[widen(&self.nodes[index].edges)];
                for_each_candidate(edges, &present, |edge| {
                    if let Some(length) = edge.cross(&path[spent..]) {
                        reach((edge.child as usize, spent + length), &mut pending);
                    }
                });
            }
        }
        best
    }

    pub fn heap_size(&self) -> usize {
        self.heads.heap_size()
            + self.nodes.capacity() * size_of::<Node>()
            + self.edges.iter().map(|edge| size_of::<Edge>() + edge.piece.len()).sum::<usize>()
            + self.pieces.heap_size()
    }
}

/// Visits the edges whose piece is present, by walking the shorter of the two lists.
fn for_each_candidate(edges: &[Edge], present: &Found, mut visit: impl FnMut(&Edge)) {
    if edges.len() <= present.list().len() {
        edges.iter().filter(|edge| present.contains(edge.id)).for_each(visit);
        return;
    }
    for &id in present.list() {
        let first = edges.partition_point(|edge| edge.id < id);
        edges[first..].iter().take_while(|edge| edge.id == id).for_each(&mut visit);
    }
}

impl Edge {
    /// How much of `rest` a `*` and this piece take.
    fn cross(&self, rest: &[u8]) -> Option<usize> {
        count_step();
        if self.anchored {
            return rest.ends_with(&self.piece).then_some(rest.len());
        }
        memchr::memmem::find(rest, &self.piece).map(|start| start + self.piece.len())
    }
}

impl Pattern {
    pub fn new(text: Vec<u8>, allows: bool, rule: usize) -> Self {
        let rank = (text.len() as u64) << 33 | u64::from(allows) << 32 | u64::from(!(rule as u32));
        Self { text, rank: Rank(rank) }
    }

    /// The text without its `$`, and whether the path must end with it. `*$` demands nothing.
    fn body(&self) -> (&[u8], bool) {
        match self.text.strip_suffix(b"$") {
            Some(body) => (body, !body.ends_with(b"*")),
            None => (&self.text, false),
        }
    }

    fn head(&self) -> &[u8] {
        let body = self.body().0;
        &body[..memchr::memchr(b'*', body).unwrap_or(body.len())]
    }

    /// Each piece, and whether it is anchored.
    fn pieces(&self) -> impl Iterator<Item = (&[u8], bool)> {
        let (body, anchored) = self.body();
        let mut pieces = body.split(|&byte| byte == b'*').skip(1).filter(|p| !p.is_empty()).peekable();
        std::iter::from_fn(move || Some((pieces.next()?, anchored && pieces.peek().is_none())))
    }
}

impl Rank {
    /// The index that the pattern was made with.
    pub fn rule(self) -> Option<usize> {
        (self != Self::default()).then_some(!(self.0 as u32) as usize)
    }
}

/// Paths named in the config, which are written as robots.txt patterns.
#[derive(Debug, Default)]
pub struct PatternSet(Matcher);

impl PatternSet {
    pub fn new(patterns: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let pattern = |text: &str| Pattern::new(normalise(text.as_bytes()).into(), true, 0);
        Self(Matcher::new(patterns.into_iter().map(|text| pattern(text.as_ref())).collect()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.nodes.is_empty()
    }

    /// `form` is one of [`Target::forms`](super::Target::forms).
    pub fn matches(&self, form: &[u8]) -> bool {
        let matches = |spelling: &[u8]| self.0.strongest(spelling).rule().is_some();
        !self.is_empty() && (matches(form) || respelled(form).is_some_and(|other| matches(&other)))
    }
}

#[cfg(test)]
mod tests {
    use crate::agents::Catalogue;
    use crate::lint::lint;
    use crate::robots::Robots;
    use crate::robots::pieces::STEPS;

    /// To compile and lint `count` rules, in which `N` stands for a number of fixed width.
    fn steps(shape: &str, count: usize) -> usize {
        let rules = (0..count).map(|n| format!("Disallow: {}\n", shape.replace('N', &(100_000 + n).to_string())));
        let (text, catalogue) = (format!("User-agent: *\n{}", String::from_iter(rules)), Catalogue::built_in());
        STEPS.set(0);
        lint(&Robots::parse(text), &catalogue);
        STEPS.get()
    }

    #[test]
    fn work_grows_in_step_with_the_rules() {
        let same = "/a-long-run-of-text-that-every-rule-shares/index";
        for shape in ["/*N*?p=N", &format!("/*N{same}"), &format!("/*N{same}$"), &format!("/*{same}N{same}")] {
            let (few, many) = (steps(shape, 250), steps(shape, 2000));
            assert!(few > 250 && many < few * 10, "{shape}: {few} steps, then {many} for eight times the rules");
        }
    }
}
