//! Writing numbers that do not keep to whole bytes.

use std::rc::Rc;

/// The most bits that go into the writer at once: a word, less a byte that is partly filled.
const WORD_BITS: usize = 56;

#[derive(Default)]
pub(super) struct BitWriter {
    bytes: Vec<u8>,
    /// The bits after `bytes`, of which there are fewer than 8.
    rest: u64,
    rest_bits: usize,
}

impl BitWriter {
    /// Goes on after these bytes.
    pub(super) fn after(bytes: Vec<u8>) -> Self {
        Self { bytes, ..Self::default() }
    }

    /// In bits.
    #[inline]
    pub(super) fn len(&self) -> usize {
        8 * self.bytes.len() + self.rest_bits
    }

    /// `value` must fit in `count` bits.
    #[inline]
    pub(super) fn bits(&mut self, value: u64, count: usize) {
        if count > WORD_BITS {
            self.word(value & u64::from(u32::MAX), 32);
            self.word(value >> 32, count - 32);
        } else {
            self.word(value, count);
        }
    }

    #[inline(always)]
    fn word(&mut self, value: u64, count: usize) {
        let (word, filled) = (self.rest | value << self.rest_bits, self.rest_bits + count);
        let end = self.bytes.len() + filled / 8;
        self.bytes.extend_from_slice(&word.to_le_bytes());
        self.bytes.truncate(end);
        (self.rest, self.rest_bits) = (word >> (filled / 8 * 8), filled % 8);
    }

    #[inline]
    pub(super) fn flag(&mut self, is_set: bool) {
        self.word(is_set.into(), 1);
    }

    /// An exponential Golomb code. With order 0, `value` must be below `u64::MAX`.
    #[inline(always)]
    pub(super) fn number(&mut self, value: u64, order: usize) {
        let zeros = ((value >> order) + 1).ilog2() as usize;
        let (rest, count) = (value - (((1 << zeros) - 1) << order), 2 * zeros + 1 + order);
        if count <= WORD_BITS {
            self.word((rest << 1 | 1) << zeros, count);
        } else {
            self.bits(1 << zeros, zeros + 1);
            self.bits(rest, zeros + order);
        }
    }

    pub(super) fn bytes(&mut self, bytes: &[u8]) {
        let (words, odd) = bytes.as_chunks();
        for &word in words {
            self.word(u32::from_le_bytes(word).into(), 32);
        }
        for &byte in odd {
            self.word(byte.into(), 8);
        }
    }

    #[inline]
    pub(super) fn append(&mut self, bits: &Bits) {
        match bits {
            Bits::Short { word, len } => self.word(*word, usize::from(*len)),
            Bits::Long { bytes, len } => {
                let (whole, odd) = (*len as usize / 8, *len as usize % 8);
                self.bytes(&bytes[..whole]);
                self.word(bytes.get(whole).map_or(0, |&it| it.into()), odd);
            }
        }
    }

    pub(super) fn append_all(&mut self, other: &Self) {
        self.bytes(&other.bytes);
        self.word(other.rest, other.rest_bits);
    }

    /// Fills up the last byte with zeros.
    pub(super) fn into_bytes(mut self) -> Vec<u8> {
        if self.rest_bits > 0 {
            self.bytes.push(self.rest as u8);
        }
        self.bytes
    }

    /// Gives what has been written, and starts again.
    pub(super) fn take(&mut self) -> Bits {
        let len = self.len();
        self.bytes.push(self.rest as u8);
        let bits = if len <= WORD_BITS {
            let word = self.bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
            Bits::Short { word, len: len as u8 }
        } else {
            Bits::Long { bytes: self.bytes[..len.div_ceil(8)].into(), len: len as u64 }
        };
        self.clear();
        bits
    }

    pub(super) fn clear(&mut self) {
        self.bytes.clear();
        (self.rest, self.rest_bits) = (0, 0);
    }
}

/// How many bits [`BitWriter::number`] writes.
#[inline]
pub(super) fn number_len(value: u64, order: usize) -> usize {
    2 * ((value >> order) + 1).ilog2() as usize + 1 + order
}

/// Some bits that are cheap to copy. Most records fit a word.
#[derive(Clone)]
pub(super) enum Bits {
    Short { word: u64, len: u8 },
    Long { bytes: Rc<[u8]>, len: u64 },
}

impl Bits {
    pub(super) const EMPTY: Self = Self::Short { word: 0, len: 0 };

    #[inline]
    pub(super) fn len(&self) -> usize {
        match self {
            Self::Short { len, .. } => usize::from(*len),
            Self::Long { len, .. } => *len as usize,
        }
    }
}
