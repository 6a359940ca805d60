//! Connections that have yet to prove themselves.

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::Mutex;
use tokio::sync::oneshot;

#[derive(Default)]
struct Waiting {
    /// Oldest first, each with the way to evict it.
    evictions: BTreeMap<u64, oneshot::Sender<()>>,
    entered: u64,
}

#[derive(Clone, Default)]
pub(super) struct Lobby(Arc<Mutex<Waiting>>);

/// Completes with a value if the connection must close to make room for a newer one.
pub(super) type Eviction = oneshot::Receiver<()>;

/// A connection's place in the lobby, which it keeps until this is dropped.
pub(super) struct LobbyPlace {
    lobby: Lobby,
    number: u64,
}

impl Lobby {
    /// Leaves room for one more among `most`, and evicts one in any case if the server `is_full`.
    /// The oldest goes, so that those who never speak cannot keep out one who would.
    pub(super) fn make_room(&self, most: usize, is_full: bool) {
        let waiting = &mut self.0.lock().evictions;
        for _ in 0..(waiting.len() + 1).saturating_sub(most).max(is_full.into()) {
            if let Some((_, evict)) = waiting.pop_first() {
                _ = evict.send(());
            }
        }
    }

    pub(super) fn enter(&self) -> (LobbyPlace, Eviction) {
        let ((evict, eviction), mut waiting) = (oneshot::channel(), self.0.lock());
        let number = waiting.entered;
        waiting.entered += 1;
        waiting.evictions.insert(number, evict);
        (LobbyPlace { lobby: self.clone(), number }, eviction)
    }
}

impl LobbyPlace {
    /// From now on the connection is not closed to make room for another.
    pub(super) fn leave(&self) {
        self.lobby.0.lock().evictions.remove(&self.number);
    }
}

impl Drop for LobbyPlace {
    fn drop(&mut self) {
        self.leave();
    }
}
