//! Makes a component of a compiler's module, with a table of its author's lines in place of its DWARF.
//!
//! The table is a small part of the size, and a host can read it from a stranger's file with no risk.

use std::{
    collections::{HashMap, HashSet},
    fs,
    path::Path,
};

use addr2line::{
    Context,
    gimli::{self, Dwarf, EndianSlice, LittleEndian},
};
use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
};
use wasmparser::{Parser, Payload};
use wit_component::ComponentEncoder;

use super::{
    BuildError,
    binary::{CUSTOM, Edit, custom, edit_sections, sections},
    files,
    language::SDK_FOLDER,
    package::Code,
};
use crate::plugins::wasm::stacks::{Line, SourceMap};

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
        ComponentEncoder::default()
            .validate(true)
            .module(&stripped)?
            .adapter(WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER)?
            .encode()
    };
    let component =
        encode().map_err(|error| BuildError::not_a_component(name, format_args!("{error:#}")))?;
    // The compiler's module is the component's first, and DWARF counts from the start of its code.
    let code = Parser::new(0).parse_all(&component).find_map(|payload| match payload {
        Ok(Payload::CodeSectionStart { range, .. }) => Some(range),
        _ => None,
    });
    let code = code.unwrap_or_default();
    let source_map =
        source_map(module, code.start as u32, code.len() as u64, dir).map_err(|error| {
            BuildError::Failed(format!(
                "the debug information of `{name}` cannot be read: {error}; try another compiler"
            ))
        })?;
    Ok(Code { component, source_map, inputs: Vec::new() })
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

fn source_map(module: &[u8], start: u32, length: u64, dir: &Path) -> gimli::Result<SourceMap> {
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

    let mut rows: Vec<_> = context
        .find_location_range(1, length)?
        .map(|(at, size, it)| (at, at + size, it.line))
        .collect();
    rows.sort_unstable();
    let (mut code, mut covered) = (Vec::<(u32, Vec<Line>)>::new(), 0);
    let mut push = |address: u64, lines: Vec<Line>| {
        if code.last().map_or(&[][..], |it| &it.1) != lines {
            code.push((start + address as u32, lines));
        }
    };
    // Code with no line, such as the head of a loop, counts as the line that follows it.
    let mut unplaced = None;
    for (address, end, line) in rows {
        if address > covered {
            push(covered, Vec::new());
            unplaced = None;
        }
        covered = covered.max(end);
        if line.is_none() {
            unplaced.get_or_insert(address);
            continue;
        }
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
        push(unplaced.take().unwrap_or(address), lines);
    }
    push(covered, Vec::new());
    Ok(SourceMap { names: names.all, code, ..SourceMap::default() })
}
