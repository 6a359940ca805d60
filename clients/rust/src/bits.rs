//! Reading the numbers of a message, and writing varints.

use super::ProtocolError;

pub(super) type Result<T> = std::result::Result<T, ProtocolError>;

pub(super) struct Reader<'a> {
    bytes: &'a [u8],
    /// In bits.
    at: usize,
}

impl<'a> Reader<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, at: 0 }
    }

    /// The next 57 bits at least, with zeros past the end.
    #[inline]
    fn peek(&self) -> u64 {
        let rest = self.bytes.get(self.at / 8..).unwrap_or_default();
        let word = rest.first_chunk().copied().unwrap_or_else(|| {
            let mut word = [0; 8];
            word[..rest.len()].copy_from_slice(rest);
            word
        });
        u64::from_le_bytes(word) >> (self.at % 8)
    }

    /// `count` is at most 64.
    #[inline]
    pub(super) fn bits(&mut self, count: u32) -> Result<u64> {
        if count > 56 {
            return Ok(self.bits(32)? | self.bits(count - 32)? << 32);
        }
        let value = self.peek() & ((1 << count) - 1);
        self.at += count as usize;
        if self.at > 8 * self.bytes.len() {
            return Err(ProtocolError::new("a message ends in the middle of a value"));
        }
        Ok(value)
    }

    #[inline]
    pub(super) fn flag(&mut self) -> Result<bool> {
        Ok(self.bits(1)? == 1)
    }

    /// An exponential Golomb code.
    #[inline]
    pub(super) fn number(&mut self, order: u32) -> Result<u64> {
        let mut zeros = self.peek().trailing_zeros().min(56);
        self.bits(zeros)?;
        while !self.flag()? {
            zeros += 1;
        }
        if zeros + order > 64 || zeros == 64 {
            return Err(ProtocolError::new("a number is over 64 bits"));
        }
        Ok(self.bits(zeros + order)?.wrapping_add(((1 << zeros) - 1) << order))
    }

    /// A number that counts or places something, and is at most `most`.
    #[inline]
    pub(super) fn size(&mut self, order: u32, most: usize) -> Result<usize> {
        let size = usize::try_from(self.number(order)?).ok().filter(|&it| it <= most);
        size.ok_or_else(|| ProtocolError::new("a count is over its limit"))
    }

    pub(super) fn varint(&mut self) -> Result<u64> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.bits(8)?;
            number |= (byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(number);
            }
        }
        Err(ProtocolError::new("a varint is over 64 bits"))
    }

    pub(super) fn fill(&mut self, bytes: &mut [u8]) -> Result<()> {
        for byte in bytes {
            *byte = self.bits(8)? as u8;
        }
        Ok(())
    }
}

pub(super) fn write_varint(mut number: u64, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}
