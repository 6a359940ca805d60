//! Turns a stopped guest's stack into its author's functions and lines.
//!
//! For compiled code that is a table from offsets to lines. For a script, the wasm stack shows only
//! the interpreter, so the interpreter's own frames are read from its memory, which costs a running
//! guest nothing and cannot change what it does.

mod cpython;
mod lua;
mod memory;
mod quickjs;

use serde::{Deserialize, Serialize};
use wasmtime::FrameInfo;

use self::memory::{Frame, Memory};
use crate::{systems::api::StackFrame, util::text::printable};

/// The most frames that are kept of one stack, which are the innermost.
pub(super) const MAX_FRAMES: usize = memory::MAX_DEPTH;
pub(crate) const MAX_SOURCE_MAP_BYTES: usize = 4 << 20;
/// Where a Python plugin's project and its SDK were mounted when it was built.
pub(crate) const PYTHON_FOLDERS: [&str; 2] = ["/0", "/1"];
/// What QuickJS calls the bundle of a plugin's files.
const JS_BUNDLE: &str = "<input>";

/// An interpreter whose frames the host can read. Another layout needs another name.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub(crate) enum Interpreter {
    #[serde(rename = "cpython-3.14")]
    CPython,
    #[serde(rename = "componentize-qjs-0.5")]
    QuickJs,
    #[serde(rename = "lua-5.4")]
    Lua,
}

#[cfg_attr(not(feature = "build"), allow(dead_code, reason = "only a build looks for it"))]
impl Interpreter {
    /// The address of its state.
    pub(crate) fn find_root(self, memory: &[u8]) -> Option<u32> {
        match self {
            Self::CPython => cpython::find_root(Memory(memory)),
            Self::QuickJs => quickjs::find_root(Memory(memory)),
            Self::Lua => lua::find_root(Memory(memory)),
        }
    }
}

/// A line of the author's: a function's name and a file's, by their places in `names`, and the line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
pub(crate) struct Line(pub u32, pub u32, pub u32);

/// What `tickwright build` knows of a plugin's source. Nothing in it is trusted.
#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct SourceMap {
    /// With the address of its state.
    pub interpreter: Option<(Interpreter, u32)>,
    pub names: Vec<String>,
    /// For each line of a bundled script, its file in `names` and its line there.
    pub bundle: Vec<Option<(u32, u32)>>,
    /// Sorted. From each offset in the file on, the lines that the code there is inlined from,
    /// innermost first.
    pub code: Vec<(u32, Vec<Line>)>,
}

impl SourceMap {
    pub(super) fn from_bytes(bytes: &[u8]) -> Result<Self, String> {
        if bytes.len() > MAX_SOURCE_MAP_BYTES {
            return Err(format!("its source map is over {} MiB", MAX_SOURCE_MAP_BYTES >> 20));
        }
        ciborium::from_reader(bytes).map_err(|error| format!("its source map: {error}"))
    }

    /// The frames of a script, innermost first, without the SDK's. Compiled code has none.
    pub(super) fn script_frames(&self, memory: &[u8]) -> Vec<StackFrame> {
        let Some((interpreter, root)) = self.interpreter else { return Vec::new() };
        let place = |Frame { function, file, line }: Frame| {
            let (file, line) = match interpreter {
                Interpreter::CPython => (python_file(&file)?, line),
                Interpreter::QuickJs if file == JS_BUNDLE => {
                    let (file, line) = (*self.bundle.get((line as usize).checked_sub(1)?)?)?;
                    (self.name(file), line)
                }
                Interpreter::QuickJs => return None,
                // Lua marks the chunks that are files so.
                Interpreter::Lua => (file.strip_prefix('@')?, line),
            };
            Some(frame_at(&function, file, line))
        };
        let frames = match interpreter {
            Interpreter::CPython => cpython::frames(Memory(memory), root),
            Interpreter::QuickJs => quickjs::frames(Memory(memory), root),
            Interpreter::Lua => lua::frames(Memory(memory), root),
        };
        frames.into_iter().filter_map(place).collect()
    }

    /// The frames of a wasm stack, innermost first.
    pub(super) fn wasm_frames(&self, stack: &[FrameInfo]) -> Vec<StackFrame> {
        let mut frames = Vec::new();
        for frame in stack {
            let lines = frame.module_offset().map_or(&[][..], |offset| self.lines_at(offset));
            // In a file that has a map, only the glue around imports has no name.
            if lines.is_empty() && (self.code.is_empty() || frame.func_name().is_some()) {
                frames.push(StackFrame::guest(function_name(frame)));
            }
            let room = MAX_FRAMES.saturating_sub(frames.len());
            for &Line(function, file, line) in lines.iter().take(room) {
                frames.push(frame_at(self.name(function), self.name(file), line));
            }
        }
        frames.truncate(MAX_FRAMES);
        frames
    }

    fn lines_at(&self, offset: usize) -> &[Line] {
        let after = self.code.partition_point(|it| it.0 as usize <= offset);
        after.checked_sub(1).map_or(&[], |index| &self.code[index].1)
    }

    fn name(&self, index: u32) -> &str {
        self.names.get(index as usize).map_or("?", String::as_str)
    }
}

/// A file's path within the folder that it was mounted in, or `None` if it is the SDK's or its tool's.
fn python_file(file: &str) -> Option<&str> {
    let Some((folder, path)) = file.strip_prefix('/').and_then(|it| it.split_once('/')) else {
        return Some(file).filter(|it| !it.starts_with("<frozen importlib"));
    };
    (![&PYTHON_FOLDERS[1][1..], "world", "bundled"].contains(&folder)).then_some(path)
}

fn frame_at(function: &str, file: &str, line: u32) -> StackFrame {
    let place = Some(format!("{}:{line}", printable(shorten(file), 200)));
    StackFrame { place, ..StackFrame::guest(printable(shorten(function), 200)) }
}

fn function_name(frame: &FrameInfo) -> String {
    match frame.func_name() {
        Some(name) => {
            printable(&format!("{:#}", rustc_demangle::demangle(shorten(name))), 200).into_owned()
        }
        None => format!("function {}", frame.func_index()),
    }
}

/// A name can be as long as the file, and is read for each sample.
fn shorten(name: &str) -> &str {
    &name[..name.floor_char_boundary(1024)]
}
