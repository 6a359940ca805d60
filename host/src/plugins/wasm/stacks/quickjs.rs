//! Reads the running frames of QuickJS from a guest's memory.
//!
//! The layouts are those of quickjs-ng 0.16.2 for wasm32 with `NDEBUG`, which is the engine in
//! componentize-qjs 0.5.0. Each offset is named after its field in `quickjs.c`.
//!
//! The engine stores a frame's program counter only before it may leave the function: at a call,
//! or on an operation's slow path. So a caller's line is exact. The innermost frame has the line
//! at which it last did so, or else the line at which its function begins.

use super::memory::{Frame, MAX_DEPTH, MAX_NAME_BYTES, Memory};

mod js_runtime {
    pub const ATOM_SIZE: u32 = 556;
    pub const ATOM_ARRAY: u32 = 568;
    pub const CONTEXT_LIST: u32 = 588;
    pub const CURRENT_STACK_FRAME: u32 = 652;
}

mod js_context {
    pub const RT: u32 = 8;
    pub const LINK: u32 = 12;
}

mod js_stack_frame {
    pub const PREV_FRAME: u32 = 0;
    pub const CUR_FUNC: u32 = 8;
    pub const CUR_PC: u32 = 28;
}

mod js_object {
    pub const CLASS_ID: u32 = 10;
    pub const SHAPE: u32 = 12;
    pub const PROP: u32 = 16;
    pub const FUNCTION_BYTECODE: u32 = 24;
}

mod js_shape {
    pub const PROP_HASH_MASK: u32 = 16;
    pub const PROP_COUNT: u32 = 24;
    /// An array of `JSShapeProperty` follows the table.
    pub const HASH_TABLE: u32 = 40;
}

mod js_shape_property {
    /// The byte whose top two bits are the `JS_PROP_TMASK` of `flags`.
    pub const FLAGS: u32 = 3;
    pub const ATOM: u32 = 4;
    pub const SIZE: u32 = 8;
}

mod js_function_bytecode {
    pub const BYTE_CODE_BUF: u32 = 12;
    pub const BYTE_CODE_LEN: u32 = 16;
    pub const FILENAME: u32 = 56;
    pub const LINE_NUM: u32 = 60;
    pub const PC2LINE_LEN: u32 = 72;
    pub const PC2LINE_BUF: u32 = 76;
}

mod js_string {
    /// Its top bit is `is_wide_char`.
    pub const LEN: u32 = 0;
    /// The byte of which `kind` is bits 4 and 5.
    pub const KIND: u32 = 7;
    /// The characters follow, if `kind` is `JS_STRING_KIND_NORMAL`.
    pub const SIZE: u32 = 16;
}

mod js_value {
    pub const PTR: u32 = 0;
    pub const TAG: u32 = 4;
    pub const SIZE: u32 = 8;
}

const JS_TAG_OBJECT: i32 = -1;
const JS_TAG_STRING: i32 = -7;
const JS_ATOM_NAME: u32 = 58;
/// The classes of plain, generator, async and async generator functions that have bytecode.
const BYTECODE_CLASSES: [u16; 4] = [13, 17, 55, 59];
const PC2LINE_BASE: i32 = -1;
const PC2LINE_RANGE: u8 = 5;
const PC2LINE_OP_FIRST: u8 = 1;

/// The most frames that are visited, native ones included.
const MAX_VISITS: usize = 4 * MAX_DEPTH;
/// The most properties of a function that are searched for `name`, which is usually the second.
const MAX_PROPERTIES: u32 = 64;
/// The most bytes of line tables that are read for one stack. Frames beyond it get the line at
/// which their function begins.
const MAX_TABLE_BYTES: u32 = 256 << 10;

/// The address of the `JSRuntime`: the one whose context points back at it, and whose atoms are
/// where they should be.
pub(super) fn find_root(memory: Memory<'_>) -> Option<u32> {
    let is_runtime = |runtime: u32| {
        let link = memory.pointer(runtime, js_runtime::CONTEXT_LIST)?;
        let context = link.checked_sub(js_context::LINK)?;
        Some(
            memory.u32(context, js_context::RT)? == runtime
                && atom(memory, runtime, JS_ATOM_NAME)? == "name",
        )
    };
    let end = u32::try_from(memory.0.len()).unwrap_or(u32::MAX);
    (0..end).step_by(8).find(|&address| is_runtime(address) == Some(true))
}

/// The running frames, innermost first, without those of native functions.
pub(super) fn frames(memory: Memory<'_>, root: u32) -> Vec<Frame> {
    let innermost = memory.pointer(root, js_runtime::CURRENT_STACK_FRAME);
    let mut table_bytes_left = MAX_TABLE_BYTES;
    std::iter::successors(innermost, |&it| memory.pointer(it, js_stack_frame::PREV_FRAME))
        .take(MAX_VISITS)
        .filter_map(|address| frame(memory, root, address, &mut table_bytes_left))
        .take(MAX_DEPTH)
        .collect()
}

fn frame(
    memory: Memory<'_>,
    runtime: u32,
    address: u32,
    table_bytes_left: &mut u32,
) -> Option<Frame> {
    let function = value(memory, address.checked_add(js_stack_frame::CUR_FUNC)?, JS_TAG_OBJECT)?;
    let class = u16::from_le_bytes(*memory.bytes(function, js_object::CLASS_ID, 2)?.first_chunk()?);
    if !BYTECODE_CLASSES.contains(&class) {
        return None;
    }
    let bytecode = memory.pointer(function, js_object::FUNCTION_BYTECODE)?;
    let file = atom(memory, runtime, memory.u32(bytecode, js_function_bytecode::FILENAME)?)?;
    let first_line = memory.u32(bytecode, js_function_bytecode::LINE_NUM)?;
    let line = program_counter(memory, address, bytecode)
        .and_then(|pc| {
            let length = memory.u32(bytecode, js_function_bytecode::PC2LINE_LEN)?;
            let table = memory.pointer(bytecode, js_function_bytecode::PC2LINE_BUF)?;
            *table_bytes_left = table_bytes_left.checked_sub(length)?;
            line_at(memory.bytes(table, 0, length)?, first_line, pc)
        })
        .unwrap_or(first_line);
    let name = function_name(memory, function).filter(|it| !it.is_empty());
    Some(Frame { function: name.unwrap_or_else(|| "<anonymous>".to_owned()), file, line })
}

/// An offset within the instruction at which the frame last stored its program counter.
fn program_counter(memory: Memory<'_>, frame: u32, bytecode: u32) -> Option<u32> {
    let start = memory.pointer(bytecode, js_function_bytecode::BYTE_CODE_BUF)?;
    let length = memory.u32(bytecode, js_function_bytecode::BYTE_CODE_LEN)?;
    let next = memory.pointer(frame, js_stack_frame::CUR_PC)?.checked_sub(start)?;
    next.checked_sub(1).filter(|&pc| pc < length)
}

/// Decodes a `pc2line` table, whose entries each step the program counter, line and column.
fn line_at(mut table: &[u8], first_line: u32, pc: u32) -> Option<u32> {
    let (mut reached, mut line) = (0u32, first_line);
    while let Some((&op, rest)) = table.split_first() {
        table = rest;
        let (pc_step, line_step) = match op.checked_sub(PC2LINE_OP_FIRST) {
            Some(both) => {
                (u32::from(both / PC2LINE_RANGE), i32::from(both % PC2LINE_RANGE) + PC2LINE_BASE)
            }
            None => (leb128(&mut table)?, zigzag(leb128(&mut table)?)),
        };
        let _column_step = leb128(&mut table)?;
        reached = reached.checked_add(pc_step)?;
        if pc < reached {
            break;
        }
        line = line.checked_add_signed(line_step)?;
    }
    Some(line)
}

fn leb128(bytes: &mut &[u8]) -> Option<u32> {
    let mut value = 0;
    for shift in (0..u32::BITS).step_by(7) {
        let (&byte, rest) = bytes.split_first()?;
        *bytes = rest;
        value |= u32::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}

fn zigzag(value: u32) -> i32 {
    (value >> 1) as i32 ^ -((value & 1) as i32)
}

/// The function's own `name` property. Its bytecode has no name if it is a method or an arrow.
fn function_name(memory: Memory<'_>, function: u32) -> Option<String> {
    let shape = memory.pointer(function, js_object::SHAPE)?;
    let buckets = memory.u32(shape, js_shape::PROP_HASH_MASK)?.checked_add(1)?;
    let keys = shape.checked_add(js_shape::HASH_TABLE)?.checked_add(buckets.checked_mul(4)?)?;
    let field = |index: u32, offset: u32| index * js_shape_property::SIZE + offset;
    let index = (0..memory.u32(shape, js_shape::PROP_COUNT)?.min(MAX_PROPERTIES))
        .find(|&it| memory.u32(keys, field(it, js_shape_property::ATOM)) == Some(JS_ATOM_NAME))?;
    let is_plain_value = memory.u8(keys, field(index, js_shape_property::FLAGS))? >> 6 == 0;
    if !is_plain_value {
        return None;
    }
    let property =
        memory.pointer(function, js_object::PROP)?.checked_add(index * js_value::SIZE)?;
    string(memory, value(memory, property, JS_TAG_STRING)?)
}

/// What the `JSValue` at `address` points to, if it has this tag.
fn value(memory: Memory<'_>, address: u32, tag: i32) -> Option<u32> {
    if memory.u32(address, js_value::TAG)? as i32 != tag {
        return None;
    }
    memory.pointer(address, js_value::PTR)
}

fn atom(memory: Memory<'_>, runtime: u32, atom: u32) -> Option<String> {
    if atom >= memory.u32(runtime, js_runtime::ATOM_SIZE)? {
        return None;
    }
    let atoms = memory.pointer(runtime, js_runtime::ATOM_ARRAY)?;
    // A free slot has its low bit set.
    string(memory, memory.pointer(atoms, atom.checked_mul(4)?).filter(|it| it & 1 == 0)?)
}

/// The start of a `JSString`, whose characters are Latin-1 or UTF-16.
fn string(memory: Memory<'_>, address: u32) -> Option<String> {
    if (memory.u8(address, js_string::KIND)? >> 4) & 3 != 0 {
        return None;
    }
    let header = memory.u32(address, js_string::LEN)?;
    let (length, is_wide) = (header & (u32::MAX >> 1), header >> 31);
    let bytes = memory.bytes(address, js_string::SIZE, (length << is_wide).min(MAX_NAME_BYTES))?;
    if is_wide == 0 {
        return Some(bytes.iter().copied().map(char::from).collect());
    }
    let units = bytes.chunks_exact(2).map(|pair| u16::from_le_bytes([pair[0], pair[1]]));
    Some(char::decode_utf16(units).map(|it| it.unwrap_or(char::REPLACEMENT_CHARACTER)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    const RUNTIME: u32 = 8;

    /// A runtime whose one frame is its own caller, and is two lines into a function at line 10.
    fn cyclic_stack() -> Vec<u8> {
        let [context, atoms, text, frame, function, bytecode, code, table, shape, properties] =
            [704, 720, 960, 992, 1024, 1056, 1144, 1160, 1168, 1224];
        let words = [
            (RUNTIME + js_runtime::CONTEXT_LIST, context + js_context::LINK),
            (context + js_context::RT, RUNTIME),
            (RUNTIME + js_runtime::ATOM_SIZE, JS_ATOM_NAME + 1),
            (RUNTIME + js_runtime::ATOM_ARRAY, atoms),
            (atoms + 4 * JS_ATOM_NAME, text),
            (text + js_string::LEN, 4),
            (text + js_string::SIZE, u32::from_le_bytes(*b"name")),
            (RUNTIME + js_runtime::CURRENT_STACK_FRAME, frame),
            (frame + js_stack_frame::PREV_FRAME, frame),
            (frame + js_stack_frame::CUR_FUNC, function),
            (frame + js_stack_frame::CUR_FUNC + js_value::TAG, JS_TAG_OBJECT as u32),
            (frame + js_stack_frame::CUR_PC, code + 5),
            (function + js_object::CLASS_ID, BYTECODE_CLASSES[0].into()),
            (function + js_object::SHAPE, shape),
            (function + js_object::PROP, properties),
            (function + js_object::FUNCTION_BYTECODE, bytecode),
            (shape + js_shape::PROP_COUNT, 1),
            (shape + js_shape::HASH_TABLE + 4 + js_shape_property::ATOM, JS_ATOM_NAME),
            (properties + js_value::PTR, text),
            (properties + js_value::TAG, JS_TAG_STRING as u32),
            (bytecode + js_function_bytecode::BYTE_CODE_BUF, code),
            (bytecode + js_function_bytecode::BYTE_CODE_LEN, 16),
            (bytecode + js_function_bytecode::FILENAME, JS_ATOM_NAME),
            (bytecode + js_function_bytecode::LINE_NUM, 10),
            (bytecode + js_function_bytecode::PC2LINE_LEN, 6),
            (bytecode + js_function_bytecode::PC2LINE_BUF, table),
            // A long entry, for 3 bytes and 2 lines on, and a short one, for 4 bytes and 1 line.
            (table, u32::from_le_bytes([0, 3, 4, 0])),
            (table + 4, 23),
        ];
        let mut bytes = vec![0; 1240];
        for (address, word) in words {
            bytes[address as usize..][..4].copy_from_slice(&word.to_le_bytes());
        }
        bytes
    }

    #[test]
    fn a_cyclic_stack_ends_at_the_most_frames() {
        let bytes = cyclic_stack();
        let frame = Frame { function: "name".to_owned(), file: "name".to_owned(), line: 12 };
        assert_eq!(find_root(Memory(&bytes)), Some(RUNTIME));
        assert_eq!(frames(Memory(&bytes), RUNTIME), vec![frame; MAX_DEPTH]);
    }

    #[test]
    fn damaged_memory_gives_few_and_short_frames() {
        let mut random = fastrand::Rng::with_seed(1);
        for round in 0..2000 {
            let mut bytes = cyclic_stack();
            let size = bytes.len();
            for _ in 0..1 << (round % 11) {
                let words =
                    [random.u32(..), random.u32(..size as u32), u32::MAX - random.u32(..64)];
                let word = words[random.usize(..words.len())].to_le_bytes();
                bytes[4 * random.usize(..size / 4)..][..4].copy_from_slice(&word);
            }
            let memory = Memory(&bytes);
            for root in [find_root(memory).unwrap_or(RUNTIME), random.u32(..), u32::MAX] {
                let found = frames(memory, root);
                let longest = found.iter().map(|it| it.function.len().max(it.file.len())).max();
                assert!(found.len() <= MAX_DEPTH && longest <= Some(2 * MAX_NAME_BYTES as usize));
            }
        }
    }
}
