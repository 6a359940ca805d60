//! The payload of an entry: the tickets that were used, and the blocks that differ.

use std::{collections::BTreeMap, hash::Hasher};

use lz4_flex::block;
use twox_hash::XxHash3_64;

use crate::{
    persistence::snapshot::{BlockKey, Blocks},
    players::admission::UsedTickets,
};

/// The most that LZ4 can make of one byte, which bounds what a file can make the host allocate.
const MAX_EXPANSION: usize = 256;

/// Tells whether a log follows from a state. It covers the stable blocks alone.
pub(super) fn fingerprint<'a>(blocks: impl Iterator<Item = (BlockKey, &'a [u8])>) -> u64 {
    let mut hash = XxHash3_64::new();
    for (key, bytes) in blocks.filter(|it| it.0.is_stable()) {
        hash.write(&key_bytes(key));
        hash.write(&(bytes.len() as u64).to_le_bytes());
        hash.write(bytes);
    }
    hash.finish()
}

fn key_bytes(BlockKey { section, major, minor }: BlockKey) -> Vec<u8> {
    [&[section][..], &major.to_le_bytes(), &minor.to_le_bytes()].concat()
}

/// The head's fields move as its numbers grow, so it is written whole.
fn is_relative(key: BlockKey) -> bool {
    key.section != BlockKey::HEAD
}

/// Gathers the first byte of each four, then the second, and so on. The high bytes of numbers seldom
/// change, and LZ4 can only use their zeros if they lie together.
fn split_words(bytes: &[u8], out: &mut Vec<u8>) {
    let (words, rest) = bytes.as_chunks::<4>();
    out.clear();
    for shift in [0, 8, 16, 24] {
        out.extend(words.iter().map(|&word| (u32::from_le_bytes(word) >> shift) as u8));
    }
    out.extend_from_slice(rest);
}

fn join_words(split: &[u8]) -> Vec<u8> {
    let count = split.len() / 4;
    let [a, b, c, d] = [0, 1, 2, 3].map(|plane| &split[plane * count..][..count]);
    let words = a.iter().zip(b).zip(c).zip(d).map(|(((&a, &b), &c), &d)| [a, b, c, d]);
    let mut bytes = Vec::from_iter(words).into_flattened();
    bytes.extend_from_slice(&split[4 * count..]);
    bytes
}

fn xor(bytes: &mut [u8], other: &[u8]) {
    for (byte, other) in bytes.iter_mut().zip(other) {
        *byte ^= other;
    }
}

/// Buffers that last from one entry to the next.
#[derive(Default)]
pub(super) struct Encoder {
    difference: Vec<u8>,
    split: Vec<u8>,
    packed: Vec<u8>,
}

impl Encoder {
    /// Appends what leads from `old` to `new`.
    pub(super) fn encode(
        &mut self,
        old: &Blocks,
        new: &Blocks,
        used: &UsedTickets,
        out: &mut Vec<u8>,
    ) {
        out.extend((used.by_expiry.len() as u64).to_le_bytes());
        for &(expiry, (a, b)) in &used.by_expiry {
            out.extend([expiry, a, b].map(u64::to_le_bytes).as_flattened());
        }
        let mut old = old.0.iter().peekable();
        for (key, block) in &new.0 {
            while let Some((gone, _)) = old.next_if(|it| it.0 < *key) {
                self.add(*gone, &[], &[], out);
            }
            let before = old.next_if(|it| it.0 == *key).map_or(&[][..], |it| &it.1);
            // The world changes no buffer that is shared, so one at the same address is the same.
            if !std::ptr::eq(before, &**block) && *before != **block {
                self.add(*key, before, block, out);
            }
        }
        for (gone, _) in old {
            self.add(*gone, &[], &[], out);
        }
    }

    fn add(&mut self, key: BlockKey, old: &[u8], new: &[u8], out: &mut Vec<u8>) {
        let Self { difference, split, packed } = self;
        let mut new = new;
        if is_relative(key) {
            new.clone_into(difference);
            xor(difference, old);
            split_words(difference, split);
            new = split;
        }
        packed.resize(packed.len().max(block::get_maximum_output_size(new.len())), 0);
        let length = block::compress_into(new, packed).expect("there is room for any output");
        out.extend(key_bytes(key));
        out.extend([new.len(), length].map(|it| (it as u64).to_le_bytes()).as_flattened());
        out.extend_from_slice(&packed[..length]);
    }
}

/// A payload that has been read in full, so that applying it cannot fail.
pub(super) struct Changes {
    used: UsedTickets,
    /// An empty one has gone.
    blocks: Vec<(BlockKey, Vec<u8>)>,
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}

impl Changes {
    pub(super) fn decode(mut payload: &[u8]) -> Option<Self> {
        let (from, mut used, mut blocks) = (&mut payload, UsedTickets::default(), Vec::new());
        let number = |from: &mut &[u8]| take(from).map(u64::from_le_bytes);
        for _ in 0..number(from)? {
            used.by_expiry.insert((number(from)?, (number(from)?, number(from)?)));
        }
        while let Some([section]) = take(from) {
            let key =
                BlockKey { section, major: number(from)?, minor: u32::from_le_bytes(take(from)?) };
            let length = number(from)? as usize;
            let packed = number(from).and_then(|it| from.split_off(..it as usize))?;
            if length > packed.len() * MAX_EXPANSION {
                return None;
            }
            let bytes = block::decompress(packed, length).ok().filter(|it| it.len() == length)?;
            blocks.push((key, if is_relative(key) { join_words(&bytes) } else { bytes }));
        }
        Some(Self { used, blocks })
    }

    pub(super) fn apply(self, blocks: &mut BTreeMap<BlockKey, Vec<u8>>, used: &mut UsedTickets) {
        used.by_expiry.extend(self.used.by_expiry);
        for (key, mut new) in self.blocks {
            if let Some(old) = blocks.remove(&key).filter(|_| is_relative(key)) {
                xor(&mut new, &old);
            }
            if !new.is_empty() {
                blocks.insert(key, new);
            }
        }
    }
}
