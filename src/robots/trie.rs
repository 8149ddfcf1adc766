//! A radix trie that finds every key with which a text starts.

use std::collections::VecDeque;
use std::ops::Range;

#[derive(Debug, Default)]
pub struct Trie {
    /// Breadth first, so that a node's children lie together.
    nodes: Vec<Node>,
    /// The first byte of each node's label.
    initials: Vec<u8>,
    labels: Vec<u8>,
}

#[derive(Debug)]
struct Node {
    label: Range<u32>,
    children: Range<u32>,
    key: Option<u32>,
}

impl Trie {
    /// `keys` must be sorted and distinct.
    pub fn new(keys: &[&[u8]]) -> Self {
        let mut trie = Self::default();
        // Each entry becomes a node: the keys below it, and how many of their bytes are spent.
        let mut queue = VecDeque::from_iter((!keys.is_empty()).then_some((0..keys.len(), 0)));
        while let Some((mut below, spent)) = queue.pop_front() {
            let (first, last) = (&keys[below.start][spent..], &keys[below.end - 1][spent..]);
            let label = &first[..first.iter().zip(last).take_while(|(a, b)| a == b).count()];
            let key = (label.len() == first.len()).then(|| below.next()).flatten();
            let spent = spent + label.len();

            let first_child = trie.nodes.len() + 1 + queue.len();
            let mut start = below.start;
            for branch in keys[below].chunk_by(|a, b| a[spent] == b[spent]) {
                queue.push_back((start..start + branch.len(), spent));
                start += branch.len();
            }
            trie.nodes.push(Node {
                label: trie.labels.len() as u32..(trie.labels.len() + label.len()) as u32,
                children: first_child as u32..(trie.nodes.len() + 1 + queue.len()) as u32,
                key: key.map(|index| index as u32),
            });
            trie.initials.push(label.first().copied().unwrap_or_default());
            trie.labels.extend_from_slice(label);
        }
        trie
    }

    /// Calls `found` with the index and length of each key that starts `text`.
    pub fn prefixes_of(&self, text: &[u8], mut found: impl FnMut(usize, usize)) {
        let (mut next, mut spent) = (self.nodes.first(), 0);
        while let Some(node) = next {
            let label = &self.labels[widen(&node.label)];
            // Labels are short, and a call to memcmp would cost more than it saves.
            if label.len() > text.len() - spent || label.iter().zip(&text[spent..]).any(|(a, b)| a != b) {
                return;
            }
            spent += label.len();
            if let Some(key) = node.key {
                found(key as usize, spent);
            }
            let children = widen(&node.children);
            next = text
                .get(spent)
                .and_then(|byte| self.initials[children.clone()].binary_search(byte).ok())
                .map(|offset| &self.nodes[children.start + offset]);
        }
    }

    pub fn heap_size(&self) -> usize {
        self.nodes.capacity() * size_of::<Node>() + self.initials.capacity() + self.labels.capacity()
    }
}

pub fn widen(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}
