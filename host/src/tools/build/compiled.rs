//! Makes a component of a compiler's module, with a table of its author's lines in place of its DWARF.
//!
//! The table is a small part of the size, and a host can read it from a stranger's file with no risk.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    fs,
    ops::Range,
    path::Path,
};

use addr2line::{
    Context,
    gimli::{self, Dwarf, EndianSlice, LittleEndian},
};
use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
};
use wasmparser::{FunctionBody, Import, Operator, Parser, Payload};
use wit_component::{ComponentEncoder, StringEncoding, embed_component_metadata};

use super::{
    BuildError,
    binary::{CUSTOM, Edit, custom, edit_sections, sections},
    files,
    language::SDK_FOLDER,
    package::Code,
};
use crate::plugins::wasm::stacks::{Line, SourceMap};

/// Notes in a module that it was built for the world `plugin` of this WIT package.
pub(super) fn embed_world(module: &mut Vec<u8>, wit: &str, name: &str) -> Result<(), BuildError> {
    let mut resolve = wit_parser::Resolve::default();
    let package = resolve.push_str("plugin.wit", wit).ok();
    let world = package.and_then(|package| resolve.select_world(&[package], Some("plugin")).ok());
    embed_component_metadata(
        module,
        &resolve,
        world.expect("the package is valid"),
        StringEncoding::UTF8,
    )
    .map_err(|error| BuildError::not_a_component(name, format_args!("{error:#}")))
}

/// `dir` is where the compiler ran. Only lines of the files in it are kept.
pub(super) fn component(module: &[u8], name: &str, dir: &Path) -> Result<Code, BuildError> {
    let is_debug = |id, contents: &[u8]| {
        id == CUSTOM && custom(contents).is_ok_and(|it| it.0.starts_with(".debug_"))
    };
    let stripped = edit_sections(module, |id, contents| {
        Ok(if is_debug(id, contents) { Edit::Drop } else { Edit::Keep })
    })
    .map_err(|error| BuildError::not_a_component(name, error))?;
    let encode = || {
        // A plugin's own bindings to WASI need not agree with its C library's in every detail.
        let mut encoder = ComponentEncoder::default()
            .validate(true)
            .merge_imports_based_on_semver(false)
            .module(&stripped)?;
        if imports_from(module, WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME) {
            encoder = encoder.adapter(
                WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME,
                WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
            )?;
        }
        encoder.encode()
    };
    let component =
        encode().map_err(|error| BuildError::not_a_component(name, format_args!("{error:#}")))?;
    // The compiler's module is the component's first, and DWARF counts from the start of its code.
    let (mut code, mut loops) = (0..0, Vec::new());
    for payload in Parser::new(0).parse_all(&component).map_while(Result::ok) {
        match payload {
            Payload::CodeSectionStart { range, .. } if code.is_empty() => code = range,
            Payload::CodeSectionEntry(body) if code.contains(&body.range().start) => {
                loops.extend(loops_of(&body))
            }
            _ => {}
        }
    }
    let (names, mut lines) = read_lines(module, &code, dir).map_err(|error| {
        BuildError::Failed(format!(
            "the debug information of `{name}` cannot be read: {error}; try another compiler"
        ))
    })?;
    place_loops(&mut lines, &loops);
    let mut code: Vec<_> =
        lines.into_iter().map(|(offset, lines)| (offset as u32, lines)).collect();
    code.dedup_by(|later, earlier| later.1 == earlier.1);
    Ok(Code {
        component,
        source_map: SourceMap { names, code, ..SourceMap::default() },
        inputs: Vec::new(),
    })
}

pub(super) fn imports(module: &[u8]) -> impl Iterator<Item = Import<'_>> {
    let sections = Parser::new(0).parse_all(module).filter_map(|payload| match payload {
        Ok(Payload::ImportSection(imports)) => Some(imports.into_imports()),
        _ => None,
    });
    sections.flatten().flatten()
}

/// Whether a module imports from one whose name begins so.
pub(super) fn imports_from(module: &[u8], name: &str) -> bool {
    imports(module).any(|import| import.module.starts_with(name))
}

/// From each offset on, the author's lines that the code is inlined from.
type Lines = BTreeMap<usize, Vec<Line>>;

/// Each loop, from its first instruction to its `end`.
fn loops_of(body: &FunctionBody<'_>) -> Vec<Range<usize>> {
    let (mut open, mut loops) = (Vec::new(), Vec::new());
    let code = body.get_operators_reader().into_iter().flat_map(|it| it.into_iter_with_offsets());
    for (operator, offset) in code.map_while(Result::ok) {
        match operator {
            Operator::Loop { .. } => open.push(Some(offset)),
            Operator::Block { .. } | Operator::If { .. } | Operator::TryTable { .. } => {
                open.push(None)
            }
            Operator::End => loops.extend(open.pop().flatten().map(|start| start..offset)),
            _ => {}
        }
    }
    loops
}

/// A guest is interrupted at the head of a loop, which DWARF counts to the code before it. This gives
/// it the line of the jump back, which is that of the loop's condition.
fn place_loops(lines: &mut Lines, loops: &[Range<usize>]) {
    let last_within = |it: &Range<usize>| {
        lines.range(it.start + 1..it.end).rev().map(|it| it.1).find(|it| !it.is_empty()).cloned()
    };
    let heads: Vec<_> = loops.iter().filter_map(|it| Some((it.start, last_within(it)?))).collect();
    lines.extend(heads);
}

/// Gives each name a number, and knows which files are the author's.
struct Names<'a> {
    dir: &'a Path,
    numbers: HashMap<String, u32>,
    files: HashMap<String, Option<u32>>,
    /// By file and line, the macros that wrap a system, whose own functions would only clutter a stack.
    macro_lines: HashSet<(u32, u32)>,
    all: Vec<String>,
}

impl Names<'_> {
    fn number(&mut self, name: &str) -> u32 {
        *self.numbers.entry(name.to_owned()).or_insert_with(|| {
            self.all.push(name.to_owned());
            self.all.len() as u32 - 1
        })
    }

    fn authors_file(&mut self, file: &str) -> Option<u32> {
        if let Some(known) = self.files.get(file) {
            return *known;
        }
        let path = fs::canonicalize(self.dir.join(file)).ok();
        let path = path.filter(|it| {
            it.strip_prefix(self.dir).is_ok_and(|it| it.iter().all(|part| part != SDK_FOLDER))
        });
        let number = path.as_ref().map(|it| self.number(&files::relative(it, self.dir)));
        if let Some((path, number)) = path.zip(number) {
            let text = fs::read_to_string(path).unwrap_or_default();
            let is_macro =
                |line: &str| line.trim_start().starts_with("#[") || line.contains("plugin!");
            self.macro_lines.extend(
                (1..).zip(text.lines()).filter(|it| is_macro(it.1)).map(|it| (number, it.0)),
            );
        }
        *self.files.entry(file.to_owned()).or_insert(number)
    }
}

/// `code` is where the module's code lies in the component. Also gives the names that the lines refer to.
fn read_lines(
    module: &[u8],
    code: &Range<usize>,
    dir: &Path,
) -> gimli::Result<(Vec<String>, Lines)> {
    let customs = sections(module).unwrap_or_default().into_iter().filter(|it| it.0 == CUSTOM);
    let customs: HashMap<&str, &[u8]> = customs.filter_map(|it| custom(it.1).ok()).collect();
    let section = |id: gimli::SectionId| -> gimli::Result<_> {
        Ok(EndianSlice::new(customs.get(id.name()).copied().unwrap_or_default(), LittleEndian))
    };
    let context = Context::from_dwarf(Dwarf::load(section)?)?;
    let dir = &fs::canonicalize(dir).unwrap_or_default();
    let mut names = Names {
        dir,
        numbers: HashMap::new(),
        files: HashMap::new(),
        macro_lines: HashSet::new(),
        all: Vec::new(),
    };

    let mut all = Lines::new();
    for (address, size, location) in context.find_location_range(1, code.len() as u64)? {
        let (start, end) = (code.start + address as usize, code.start + (address + size) as usize);
        all.entry(end).or_default();
        let (mut frames, mut lines) = (context.find_frames(address).skip_all_loads()?, Vec::new());
        while let Some(frame) = frames.next()? {
            if let Some((function, location)) = frame.function.zip(frame.location)
                && let Some(file) = location.file.and_then(|it| names.authors_file(it))
                && let Some(line) =
                    location.line.filter(|&it| !names.macro_lines.contains(&(file, it)))
            {
                let function = format!("{:#}", rustc_demangle::demangle(&function.raw_name()?));
                lines.push(Line(names.number(&function), file, line));
            }
        }
        // Code that the compiler gave no line counts as the line before it.
        if location.line.is_none() && lines.is_empty() {
            lines = all.range(..start).next_back().map(|it| it.1.clone()).unwrap_or_default();
        }
        all.insert(start, lines);
    }
    Ok((names.all, all))
}
