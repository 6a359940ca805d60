//! A snapshot's body as a sorted list of blocks, so that the log can hold just those that change.

use std::{ops::Deref, sync::Arc};

use crate::data::world::{Buffer, Ids};

/// Where a block is in the body. A block keeps its key for as long as it stands for the same thing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::persistence) struct BlockKey {
    pub section: u8,
    pub major: u64,
    pub minor: u32,
}

impl BlockKey {
    pub(in crate::persistence) const HEAD: u8 = 0;
    /// By the id of a name: a resource's row with the minor number 0, or an event's rows with 1.
    pub(super) const NAMES: u8 = 1;
    /// By archetype and page: the ids with the minor number 0, and then each column.
    pub(super) const PAGES: u8 = 2;
    pub(super) const LEDGERS: u8 = 3;
    pub(super) const RELEASED: u8 = 4;
    pub(super) const CARRIED: u8 = 5;

    pub(super) fn new(section: u8, major: u64, minor: usize) -> Self {
        Self { section, major, minor: minor as u32 }
    }

    /// Whether every release gives the same bytes for it, once it has read them. Only such a block of
    /// a snapshot can be what a log's changes are against.
    pub(in crate::persistence) fn is_stable(self) -> bool {
        match self.section {
            Self::HEAD | Self::LEDGERS => false,
            Self::NAMES => self.minor == 0,
            _ => true,
        }
    }
}

/// Bytes, which are shared with the world where it has them as they are.
#[derive(Clone)]
pub(in crate::persistence) enum Block {
    Bytes(Buffer),
    Ids(Ids),
}

impl Deref for Block {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Bytes(bytes) => bytes,
            Self::Ids(ids) => bytemuck::cast_slice(ids),
        }
    }
}

impl From<Vec<u8>> for Block {
    fn from(bytes: Vec<u8>) -> Self {
        Self::Bytes(Arc::new(bytes))
    }
}

/// In the order of their keys. None is empty.
#[derive(Default)]
pub(in crate::persistence) struct Blocks(pub Vec<(BlockKey, Block)>);

impl Blocks {
    pub(super) fn push(&mut self, key: BlockKey, block: Block) {
        if !block.is_empty() {
            self.0.push((key, block));
        }
    }
}
