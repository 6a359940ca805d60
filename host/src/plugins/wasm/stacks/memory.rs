//! Reads a guest's memory, which may hold anything.

/// The most frames that are read of one stack.
pub(super) const MAX_DEPTH: usize = 64;
/// The most bytes that are read of a name.
pub(super) const MAX_NAME_BYTES: u32 = 256;

/// One running function of an interpreter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Frame {
    pub function: String,
    pub file: String,
    pub line: u32,
}

/// Each read is at `offset` from `address`, and gives `None` outside the memory.
#[derive(Clone, Copy)]
pub(super) struct Memory<'a>(pub &'a [u8]);

impl<'a> Memory<'a> {
    pub(super) fn bytes(self, address: u32, offset: u32, length: u32) -> Option<&'a [u8]> {
        self.0.get(address.checked_add(offset)? as usize..)?.get(..length as usize)
    }

    pub(super) fn u8(self, address: u32, offset: u32) -> Option<u8> {
        self.bytes(address, offset, 1)?.first().copied()
    }

    pub(super) fn u32(self, address: u32, offset: u32) -> Option<u32> {
        Some(u32::from_le_bytes(*self.bytes(address, offset, 4)?.first_chunk()?))
    }

    /// As `u32`, but `None` for a null pointer too.
    pub(super) fn pointer(self, address: u32, offset: u32) -> Option<u32> {
        self.u32(address, offset).filter(|&it| it != 0)
    }
}
