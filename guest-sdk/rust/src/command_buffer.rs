//! Single commands, which collect here and go to the host together.

use std::slice;

use crate::{Entity, call_state::Global, host::commands, rows::bytes_of};

/// Enough to make the call to the host cheap, and few enough for a flood to meet its limit.
const MAX_BYTES: usize = 16 << 10;

struct Buffer {
    bytes: Vec<u8>,
    /// The next spawn's id, which is 0 until the host has been asked, and the step to the one after.
    ids: (u64, u64),
}

static BUFFER: Global<Buffer> = Global::new(Buffer { bytes: Vec::new(), ids: (0, 0) });

impl Buffer {
    #[inline(always)]
    fn push(&mut self, port: u32, write: impl FnOnce(&mut Vec<u8>)) {
        self.bytes.push(port as u8);
        write(&mut self.bytes);
        if self.bytes.len() >= MAX_BYTES {
            self.submit();
        }
    }

    #[cold]
    fn submit(&mut self) {
        commands::submit(&self.bytes);
        self.bytes.clear();
    }
}

/// Queues a spawn whose rows `write` appends, and gives its id.
#[inline]
pub(crate) fn spawn(port: u32, write: impl FnOnce(&mut Vec<u8>)) -> Entity {
    BUFFER.with(|buffer| {
        if buffer.ids.0 == 0 {
            buffer.ids = commands::next_ids();
        }
        let id = buffer.ids.0;
        buffer.ids.0 += buffer.ids.1;
        buffer.push(port, write);
        Entity(id)
    })
}

/// Queues an insert or, with `()` for a row, a removal or a despawn. Few rows of a loop get here, and
/// as a call it leaves the loop small enough to unroll.
#[inline(never)]
pub(crate) fn push<T>(port: u32, entity: Entity, row: &T) {
    BUFFER.with(|buffer| {
        buffer.push(port, |bytes| {
            bytes.extend_from_slice(&entity.0.to_le_bytes());
            bytes.extend_from_slice(bytes_of(slice::from_ref(row)));
        });
    });
}

/// Submits what is queued, and leaves the next ids to the host. It must come before any other call
/// that makes commands or takes ids, so that their order is kept.
#[inline]
pub(crate) fn hand_over() {
    BUFFER.with(|buffer| {
        if !buffer.bytes.is_empty() {
            buffer.submit();
        }
        buffer.ids.0 = 0;
    });
}
