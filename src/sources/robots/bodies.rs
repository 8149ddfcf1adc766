//! Lets identical files share one compiled form.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use crate::robots::Robots;

#[derive(Debug, Default)]
pub struct Bodies(Mutex<HashMap<[u8; 32], Compiled>>);

#[derive(Debug)]
struct Compiled {
    robots: Weak<Robots>,
    heap_size: usize,
}

impl Bodies {
    pub fn compile(&self, body: Vec<u8>) -> Arc<Robots> {
        let digest = Sha256::digest(&body).into();
        if let Some(known) = self.0.lock().get(&digest).and_then(|known| known.robots.upgrade()) {
            return known;
        }
        let robots = Arc::new(Robots::parse(body.into_boxed_slice()));
        self.0.lock().insert(digest, Compiled { robots: Arc::downgrade(&robots), heap_size: robots.heap_size() });
        robots
    }

    /// The memory of the files still in use. It forgets the rest.
    pub(super) fn heap_size(&self) -> usize {
        let mut known = self.0.lock();
        known.retain(|_, compiled| compiled.robots.strong_count() > 0);
        known.values().map(|compiled| compiled.heap_size).sum()
    }
}
