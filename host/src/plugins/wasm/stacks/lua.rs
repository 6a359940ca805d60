//! Reads the running frames of Lua from a guest's memory.
//!
//! The layouts are those of Lua 5.4 for wasm32, and `guest-sdk/lua-interpreter/stack.c` asserts them. Each
//! offset is named after its field in Lua's source.

use super::memory::{Frame, MAX_DEPTH, MAX_NAME_BYTES, Memory};

/// The pointer to the running thread follows this.
const ROOT_MARK: &[u8] = b"tickwright-stack";
/// A thread is preceded by a pointer to the one that resumed it.
const RESUMER_BYTES: u32 = 4;
const STATE_CI: u32 = 20;
const CLOSURE_P: u32 = 12;
const STRING_CONTENTS: u32 = 16;

mod call_info {
    pub const FUNC: u32 = 0;
    pub const PREVIOUS: u32 = 8;
    pub const SAVEDPC: u32 = 16;
}

mod value {
    pub const TT: u32 = 8;
    pub const SIZE: u32 = 16;
    pub const LUA_CLOSURE: u8 = 0x46;
    pub const STRINGS: [u8; 2] = [0x44, 0x54];
}

mod proto {
    pub const SIZEK: u32 = 16;
    pub const SIZEABSLINEINFO: u32 = 36;
    pub const LINEDEFINED: u32 = 40;
    pub const K: u32 = 48;
    pub const CODE: u32 = 52;
    pub const LINEINFO: u32 = 64;
    pub const ABSLINEINFO: u32 = 68;
    pub const SOURCE: u32 = 76;
}

/// Lua notes an absolute line at least once in this many instructions.
const MAX_RELATIVE_LINES: u32 = 129;
/// Functions in C, and the bases of threads, give no frame.
const MAX_CALLS: usize = 4 * MAX_DEPTH;

pub(super) fn find_root(memory: Memory<'_>) -> Option<u32> {
    let mark = memory.0.windows(ROOT_MARK.len()).position(|it| it == ROOT_MARK)?;
    u32::try_from(mark + ROOT_MARK.len()).ok()
}

/// Innermost first, through every coroutine that is running.
pub(super) fn frames(memory: Memory<'_>, root: u32) -> Vec<Frame> {
    let resumer = |thread: &u32| memory.pointer(thread.checked_sub(RESUMER_BYTES)?, 0);
    let calls = |thread: u32| {
        let previous = move |call: &u32| memory.pointer(*call, call_info::PREVIOUS);
        std::iter::successors(memory.pointer(thread, STATE_CI), previous)
    };
    let threads = std::iter::successors(memory.pointer(root, 0), resumer).take(MAX_CALLS);
    let calls = threads.flat_map(calls).take(MAX_CALLS);
    calls.filter_map(|call| frame(memory, call)).take(MAX_DEPTH).collect()
}

fn frame(memory: Memory<'_>, call: u32) -> Option<Frame> {
    let callee = memory.pointer(call, call_info::FUNC)?;
    memory.u8(callee, value::TT).filter(|&it| it == value::LUA_CLOSURE)?;
    let proto = memory.pointer(memory.pointer(callee, 0)?, CLOSURE_P)?;
    let code = memory.pointer(proto, proto::CODE)?;
    let done = memory.u32(call, call_info::SAVEDPC)?.checked_sub(code)? / 4;
    Some(Frame {
        function: name(memory, proto).unwrap_or_else(|| "?".to_owned()),
        file: string(memory, memory.pointer(proto, proto::SOURCE)?)?,
        line: line(memory, proto, done)?,
    })
}

/// The SDK makes it a function's last constant, after the byte 1.
fn name(memory: Memory<'_>, proto: u32) -> Option<String> {
    let last = memory.u32(proto, proto::SIZEK)?.checked_sub(1)?.checked_mul(value::SIZE)?;
    let constant = memory.pointer(proto, proto::K)?.checked_add(last)?;
    memory.u8(constant, value::TT).filter(|it| value::STRINGS.contains(it))?;
    Some(string(memory, memory.pointer(constant, 0)?)?.strip_prefix('\u{1}')?.to_owned())
}

fn string(memory: Memory<'_>, string: u32) -> Option<String> {
    let rest = memory.0.get(string.checked_add(STRING_CONTENTS)? as usize..)?;
    let bytes = rest[..rest.len().min(MAX_NAME_BYTES as usize)].split(|&it| it == 0).next()?;
    Some(String::from_utf8_lossy(bytes).into_owned())
}

/// The line of the last instruction, when a function has begun `done` of them.
fn line(memory: Memory<'_>, proto: u32, done: u32) -> Option<u32> {
    let absolute_bytes = memory.u32(proto, proto::SIZEABSLINEINFO)?.checked_mul(8)?;
    let absolute = memory.bytes(memory.u32(proto, proto::ABSLINEINFO)?, 0, absolute_bytes)?;
    // Each is an instruction's number and its line.
    let absolute = absolute.as_chunks::<4>().0.as_chunks::<2>().0;
    let known = absolute.partition_point(|it| u32::from_le_bytes(it[0]) < done);
    let (first, base) = match known.checked_sub(1).map(|it| absolute[it].map(u32::from_le_bytes)) {
        Some([instruction, line]) => (instruction.checked_add(1)?, line),
        None => (0, memory.u32(proto, proto::LINEDEFINED)?),
    };
    let count = done.checked_sub(first).filter(|&it| it <= MAX_RELATIVE_LINES)?;
    let steps = memory.bytes(memory.u32(proto, proto::LINEINFO)?, first, count)?;
    base.checked_add_signed(steps.iter().map(|it| i32::from(it.cast_signed())).sum())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_memory_gives_a_bounded_stack() {
        let (mut random, mut found) = (fastrand::Rng::with_seed(54), 0);
        for _ in 0..3000 {
            let word = |_| match random.u8(..8) {
                0 => random.u32(..),
                1 => u32::MAX - random.u32(..100),
                2 | 3 => value::LUA_CLOSURE.into(),
                _ => 4 * random.u32(..40),
            };
            let memory: Vec<u8> = (0..400).map(word).flat_map(u32::to_le_bytes).collect();
            let frames = frames(Memory(&memory), 4);
            assert!(frames.len() <= MAX_DEPTH);
            assert!(frames.iter().all(|it| it.file.chars().count() <= MAX_NAME_BYTES as usize));
            found += frames.len();
        }
        assert!(found > 0);
    }
}
