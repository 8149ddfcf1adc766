//! An Aho-Corasick automaton that says which pieces occur in a text.
//!
//! The `aho-corasick` crate does not fit. It takes quadratic time to build when most states end a
//! piece, as with numbers, and it reports every occurrence, of which a path can hold millions.

use std::collections::VecDeque;

use smallvec::SmallVec;

const ROOT: u32 = 0;
const NONE: u32 = u32::MAX;

#[derive(Debug, Default)]
pub struct Pieces {
    /// One for each prefix of a piece. Breadth first, so that a state's children lie together.
    states: Vec<State>,
    /// The byte that leads to each state.
    bytes: Vec<u8>,
    /// For each piece, the longest other one that it ends with.
    shorter: Vec<u32>,
    /// A bit for each byte that starts a piece.
    initials: [u64; 4],
}

#[derive(Clone, Copy, Debug)]
struct State {
    first_child: u32,
    children: u16,
    /// The state for the longest proper suffix that has one.
    fallback: u32,
    /// The longest piece that ends here.
    piece: u32,
}

/// The pieces that occur in one text, by their places.
pub struct Found {
    list: SmallVec<u32, 32>,
    bits: SmallVec<u64, 8>,
}

impl Pieces {
    /// `pieces` must be sorted, distinct and not empty strings.
    pub fn new(pieces: &[&[u8]]) -> Self {
        if pieces.is_empty() {
            return Self::default();
        }
        let root = State { first_child: 0, children: 0, fallback: ROOT, piece: NONE };
        let mut this = Self { states: vec![root], bytes: vec![0], shorter: vec![NONE; pieces.len()], initials: [0; 4] };
        for piece in pieces {
            this.initials[usize::from(piece[0] / 64)] |= 1 << (piece[0] % 64);
        }
        // Each entry is a state, the pieces that go on past it, and its depth.
        let mut queue = VecDeque::from([(ROOT as usize, 0..pieces.len(), 0)]);
        while let Some((parent, below, depth)) = queue.pop_front() {
            this.states[parent].first_child = this.states.len() as u32;
            let mut start = below.start;
            for branch in pieces[below].chunk_by(|a, b| a[depth] == b[depth]) {
                let byte = branch[0][depth];
                let fallback = if depth == 0 { ROOT } else { this.next(this.states[parent].fallback, byte) };
                let mut piece = this.states[fallback as usize].piece;
                let ends_here = branch[0].len() == depth + 1;
                if ends_here {
                    this.shorter[start] = piece;
                    piece = start as u32;
                }
                queue.push_back((this.states.len(), start + usize::from(ends_here)..start + branch.len(), depth + 1));
                this.states.push(State { fallback, piece, ..root });
                this.bytes.push(byte);
                this.states[parent].children += 1;
                start += branch.len();
            }
        }
        this.states.shrink_to_fit();
        this.bytes.shrink_to_fit();
        this
    }

    pub fn find(&self, text: &[u8]) -> Found {
        let bits = std::iter::repeat_n(0, self.shorter.len().div_ceil(64)).collect();
        let mut found = Found { list: SmallVec::new(), bits };
        let mut state = ROOT;
        for &byte in text {
            if state == ROOT && !has_bit(&self.initials, byte.into()) {
                continue;
            }
            state = self.next(state, byte);
            // The pieces that a known one ends with were found along with it.
            let mut piece = self.states[state as usize].piece;
            while piece != NONE && !found.contains(piece) {
                count_step();
                found.bits[piece as usize / 64] |= 1 << (piece % 64);
                found.list.push(piece);
                piece = self.shorter[piece as usize];
            }
        }
        found
    }

    fn next(&self, mut state: u32, byte: u8) -> u32 {
        loop {
            count_step();
            let State { first_child, children, fallback, .. } = self.states[state as usize];
            let bytes = &self.bytes[first_child as usize..][..children.into()];
            if let Some(offset) = bytes.iter().position(|&other| other == byte) {
                return first_child + offset as u32;
            }
            if state == ROOT {
                return ROOT;
            }
            state = fallback;
        }
    }

    pub fn heap_size(&self) -> usize {
        self.states.len() * (size_of::<State>() + 1) + self.shorter.len() * size_of::<u32>()
    }
}

impl Found {
    pub fn contains(&self, piece: u32) -> bool {
        has_bit(&self.bits, piece)
    }

    pub fn list(&self) -> &[u32] {
        &self.list
    }
}

fn has_bit(bits: &[u64], place: u32) -> bool {
    bits[place as usize / 64] & 1 << (place % 64) != 0
}

#[cfg(test)]
thread_local! {
    /// Lets tests measure growth with no clock.
    pub static STEPS: std::cell::Cell<usize> = const { std::cell::Cell::new(0) };
}

pub fn count_step() {
    #[cfg(test)]
    STEPS.set(STEPS.get() + 1);
}
