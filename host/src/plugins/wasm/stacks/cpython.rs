//! Reads the running frames of CPython 3.14 on wasm32.
//!
//! The offsets are those of the table at the start of `_PyRuntime`, or else of CPython's headers.

use super::memory::{Frame, MAX_DEPTH, MAX_NAME_BYTES, Memory};

/// `_Py_DebugOffsets`, with which `_PyRuntime` begins.
mod debug_offsets {
    pub const COOKIE: [u8; 8] = *b"xdebugpy";
    pub const VERSION: u32 = 8;
    pub const RUNTIME_STATE_INTERPRETERS_HEAD: u32 = 40;
    pub const INTERPRETER_STATE_THREADS_HEAD: u32 = 72;
    pub const THREAD_STATE_CURRENT_FRAME: u32 = 208;
    pub const INTERPRETER_FRAME_OWNER: u32 = 288;
    pub const CODE_OBJECT_CO_CODE_ADAPTIVE: u32 = 384;
}

/// `_PyRuntimeState`, `PyInterpreterState` and `PyThreadState`, each of which leads to the next.
mod state {
    pub const INTERPRETERS_HEAD: u32 = 796;
    pub const THREADS_HEAD: u32 = 3704;
    pub const CURRENT_FRAME: u32 = 52;
}

/// `_PyInterpreterFrame`.
mod frame {
    pub const F_EXECUTABLE: u32 = 0;
    pub const PREVIOUS: u32 = 4;
    pub const INSTR_PTR: u32 = 28;
    pub const OWNER: u32 = 38;
}

/// `PyCodeObject`.
mod code {
    pub const OB_SIZE: u32 = 8;
    pub const CO_FIRSTLINENO: u32 = 44;
    pub const CO_FILENAME: u32 = 80;
    pub const CO_QUALNAME: u32 = 88;
    pub const CO_LINETABLE: u32 = 92;
    pub const CO_FIRSTTRACEABLE: u32 = 120;
    pub const CO_CODE_ADAPTIVE: u32 = 128;
}

/// `PyBytesObject`.
mod bytes {
    pub const OB_SIZE: u32 = 8;
    pub const OB_SVAL: u32 = 16;
}

/// `PyASCIIObject`. A compact string's characters follow it, or follow `PyCompactUnicodeObject`.
mod unicode {
    pub const LENGTH: u32 = 8;
    pub const STATE: u32 = 16;
    pub const STATE_KIND_SHIFT: u8 = 2;
    pub const STATE_COMPACT: u8 = 1 << 5;
    pub const STATE_ASCII: u8 = 1 << 6;
    pub const SIZEOF_ASCII_OBJECT: u32 = 20;
    pub const SIZEOF_COMPACT_UNICODE_OBJECT: u32 = 28;
}

/// The major and minor numbers in `PY_VERSION_HEX`.
const PYTHON_3_14: u32 = 0x030e;
/// The low bits of a `_PyStackRef`, which are no part of its address.
const PY_TAG_BITS: u32 = 3;
const FRAME_OWNED_BY_GENERATOR: u8 = 1;
/// This owner and those above it mark the shims that C code pushes.
const FRAME_OWNED_BY_INTERPRETER: u8 = 3;
const SIZEOF_CODEUNIT: u32 = 2;

/// The most frames that are visited. Each running frame may have two shims.
const MAX_VISITED: usize = 3 * MAX_DEPTH;
/// The most bytes of line tables that are read for one stack, which is some 20,000 lines of source.
const MAX_LINE_TABLE_BYTES: usize = 512 << 10;

/// Where the interpreter's state is in an image. The build calls this once.
pub(super) fn find_root(memory: Memory<'_>) -> Option<u32> {
    let (words, _) = memory.0.as_chunks::<8>();
    let cookies = words.iter().enumerate().filter(|(_, word)| **word == debug_offsets::COOKIE);
    cookies.filter_map(|(index, _)| u32::try_from(index * 8).ok()).find(|&root| {
        memory.u32(root, debug_offsets::VERSION).is_some_and(|it| it >> 16 == PYTHON_3_14)
            && has_known_layout(memory, root)
            && thread(memory, root).is_some()
    })
}

/// Compares the last field that is read of each struct, since any change before it would move it.
fn has_known_layout(memory: Memory<'_>, root: u32) -> bool {
    [
        (debug_offsets::RUNTIME_STATE_INTERPRETERS_HEAD, state::INTERPRETERS_HEAD),
        (debug_offsets::INTERPRETER_STATE_THREADS_HEAD, state::THREADS_HEAD),
        (debug_offsets::THREAD_STATE_CURRENT_FRAME, state::CURRENT_FRAME),
        (debug_offsets::INTERPRETER_FRAME_OWNER, frame::OWNER),
        (debug_offsets::CODE_OBJECT_CO_CODE_ADAPTIVE, code::CO_CODE_ADAPTIVE),
    ]
    .iter()
    .all(|&(entry, offset)| memory.u32(root, entry) == Some(offset))
}

/// A guest has one interpreter, with one thread.
fn thread(memory: Memory<'_>, root: u32) -> Option<u32> {
    memory.pointer(memory.pointer(root, state::INTERPRETERS_HEAD)?, state::THREADS_HEAD)
}

/// The running frames, innermost first, with files as the interpreter names them. At most `MAX_DEPTH`.
pub(super) fn frames(memory: Memory<'_>, root: u32) -> Vec<Frame> {
    let innermost = thread(memory, root).and_then(|it| memory.pointer(it, state::CURRENT_FRAME));
    let mut table_budget = MAX_LINE_TABLE_BYTES;
    std::iter::successors(innermost, |&it| memory.pointer(it, frame::PREVIOUS))
        .take(MAX_VISITED)
        .filter_map(|it| read_frame(memory, it, &mut table_budget))
        .take(MAX_DEPTH)
        .collect()
}

/// Gives `None` for a shim, and for a frame that has not started, as a traceback leaves those out.
fn read_frame(memory: Memory<'_>, address: u32, table_budget: &mut usize) -> Option<Frame> {
    let owner = memory.u8(address, frame::OWNER).filter(|&it| it < FRAME_OWNED_BY_INTERPRETER)?;
    let object = memory.pointer(address, frame::F_EXECUTABLE)? & !PY_TAG_BITS;
    let start = object.checked_add(code::CO_CODE_ADAPTIVE)?;
    let instruction = memory.u32(address, frame::INSTR_PTR)?.checked_sub(start)? / SIZEOF_CODEUNIT;
    let has_started = owner == FRAME_OWNED_BY_GENERATOR
        || instruction >= memory.u32(object, code::CO_FIRSTTRACEABLE)?;
    if !has_started || instruction >= memory.u32(object, code::OB_SIZE)? {
        return None;
    }
    let table = memory.pointer(object, code::CO_LINETABLE)?;
    let table = memory.bytes(table, bytes::OB_SVAL, memory.u32(table, bytes::OB_SIZE)?)?;
    let first_line = memory.u32(object, code::CO_FIRSTLINENO)?;
    Some(Frame {
        function: read_string(memory, memory.pointer(object, code::CO_QUALNAME)?)?,
        file: read_string(memory, memory.pointer(object, code::CO_FILENAME)?)?,
        line: find_line(table, first_line, instruction, table_budget).unwrap_or(first_line),
    })
}

/// Cuts a long string short.
fn read_string(memory: Memory<'_>, object: u32) -> Option<String> {
    let state = memory.u8(object, unicode::STATE)?;
    let width = state >> unicode::STATE_KIND_SHIFT & 7;
    if state & unicode::STATE_COMPACT == 0 || !matches!(width, 1 | 2 | 4) {
        return None;
    }
    let start = if state & unicode::STATE_ASCII == 0 {
        unicode::SIZEOF_COMPACT_UNICODE_OBJECT
    } else {
        unicode::SIZEOF_ASCII_OBJECT
    };
    let size = memory.u32(object, unicode::LENGTH)?.saturating_mul(width.into());
    let units = memory.bytes(object, start, size.min(MAX_NAME_BYTES))?.chunks_exact(width.into());
    let points = units.map(|unit| unit.iter().rfold(0, |high, &low| high << 8 | u32::from(low)));
    Some(points.map(|it| char::from_u32(it).unwrap_or(char::REPLACEMENT_CHARACTER)).collect())
}

/// Decodes `co_linetable` as far as an instruction, and takes the bytes that it read from `budget`.
///
/// Only an entry's first byte has its top bit set. That byte gives the entry's form, and how many
/// code units it covers. An instruction with no line gets that of the one before it.
fn find_line(table: &[u8], first_line: u32, instruction: u32, budget: &mut usize) -> Option<u32> {
    let (mut line, mut covered) = (first_line, 0);
    for (at, &byte) in table.iter().enumerate() {
        *budget = budget.checked_sub(1)?;
        if byte & 0x80 == 0 {
            continue;
        }
        let step = match byte >> 3 & 15 {
            // `PY_CODE_LOCATION_INFO_ONE_LINE0` to `ONE_LINE2`.
            form @ 10..=12 => i32::from(form - 10),
            // `PY_CODE_LOCATION_INFO_NO_COLUMNS` and `LONG`.
            13 | 14 => signed_varint(&table[at + 1..])?,
            _ => 0,
        };
        line = line.checked_add_signed(step)?;
        covered += u32::from(byte & 7) + 1;
        if covered > instruction {
            return Some(line);
        }
    }
    None
}

/// Each byte has six bits, lowest first, and a seventh if more follow. The lowest bit is the sign.
fn signed_varint(bytes: &[u8]) -> Option<i32> {
    let mut value = 0;
    for (index, &byte) in bytes.iter().take(5).enumerate() {
        value |= i32::from(byte & 0x3f) << (6 * index);
        if byte & 0x40 == 0 {
            return Some(if value & 1 == 0 { value >> 1 } else { -(value >> 1) });
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROOT: u32 = 8;
    const INTERPRETER: u32 = 1000;
    const THREAD: u32 = 5000;
    const FRAME: u32 = 5100;
    const CODE: u32 = 5200;
    const NAME: u32 = 5400;
    const TABLE: u32 = 5500;

    fn put(memory: &mut [u8], address: u32, value: u32) {
        memory[address as usize..][..4].copy_from_slice(&value.to_le_bytes());
    }

    /// A frame that is its own caller, at the second instruction of a function on line 7.
    fn cycle() -> Vec<u8> {
        let mut memory = vec![0; 1 << 20];
        for (address, value) in [
            (ROOT + state::INTERPRETERS_HEAD, INTERPRETER),
            (INTERPRETER + state::THREADS_HEAD, THREAD),
            (THREAD + state::CURRENT_FRAME, FRAME),
            (FRAME + frame::PREVIOUS, FRAME),
            (FRAME + frame::F_EXECUTABLE, CODE | 1),
            (FRAME + frame::INSTR_PTR, CODE + code::CO_CODE_ADAPTIVE + SIZEOF_CODEUNIT),
            (CODE + code::OB_SIZE, 2),
            (CODE + code::CO_FIRSTLINENO, 7),
            (CODE + code::CO_FILENAME, NAME),
            (CODE + code::CO_QUALNAME, NAME),
            (CODE + code::CO_LINETABLE, TABLE),
            (NAME + unicode::LENGTH, 2),
            (
                NAME + unicode::STATE,
                (unicode::STATE_COMPACT | 2 << unicode::STATE_KIND_SHIFT).into(),
            ),
            (NAME + unicode::SIZEOF_COMPACT_UNICODE_OBJECT, 'ł' as u32 | ('ó' as u32) << 16),
            (TABLE + bytes::OB_SIZE, 1_000_000),
            // Two entries with no columns, which go 5 lines down and 2 up.
            (TABLE + bytes::OB_SVAL, u32::from_le_bytes([0xe8, 10, 0xe8, 5])),
        ] {
            put(&mut memory, address, value);
        }
        memory
    }

    #[test]
    fn a_cycle_of_frames_or_of_shims_ends() {
        let mut memory = cycle();
        let frame = Frame { function: "łó".into(), file: "łó".into(), line: 10 };
        assert_eq!(frames(Memory(&memory), ROOT), vec![frame; MAX_DEPTH]);
        memory[(FRAME + frame::OWNER) as usize] = FRAME_OWNED_BY_INTERPRETER;
        assert_eq!(frames(Memory(&memory), ROOT), []);
    }

    #[test]
    fn garbage_gives_a_bounded_stack() {
        let mut random = fastrand::Rng::with_seed(1);
        let sound = cycle();
        let fields: Vec<_> =
            (0..TABLE + 20).step_by(4).filter(|&it| Memory(&sound).u32(it, 0) > Some(0)).collect();
        for _ in 0..300 {
            let mut memory = sound.clone();
            if random.bool() {
                random.fill(&mut memory[(TABLE + bytes::OB_SVAL) as usize..][..4096]);
            }
            for _ in 0..random.u32(1..4) {
                let value = [0, random.u32(..6000), random.u32(..), u32::MAX][random.usize(..4)];
                put(&mut memory, fields[random.usize(..fields.len())], value);
            }
            for root in [ROOT, random.u32(..), u32::MAX] {
                assert!(frames(Memory(&memory), root).len() <= MAX_DEPTH);
            }
            memory[ROOT as usize..][..8].copy_from_slice(&debug_offsets::COOKIE);
            assert_eq!(find_root(Memory(&memory[..random.usize(..6000)])), None);
        }
    }
}
