//! Makes a script plugin from an interpreter's image, a component that holds the SDK and no script.
//!
//! The language's own tool takes seconds, most of them to compile the interpreter, so it makes only
//! the image, and once. Each save then runs the script's top level in the image, and writes the image
//! out again with the memory that this left.

use std::path::{Path, PathBuf};

use wasm_encoder::{
    Alias, CanonicalFunctionSection, CodeSection, ComponentAliasSection, ComponentExportKind,
    ComponentExportSection, ComponentSection, ComponentTypeSection, ComponentValType, ConstExpr,
    DataSection, Encode, ExportKind, Function, MemArg, MemorySection, MemoryType, SectionId,
};
use wasmparser::{
    BinaryReader, CodeSectionReader, ExportSectionReader, ImportSectionReader, MemorySectionReader,
    Result, TypeRef, Validator,
};

use super::{
    BuildError, Log,
    binary::{Edit, contents, edit_modules, edit_sections, section},
    cache_dir, files,
    package::Code,
    tools, wit,
};
use crate::{
    plugins::wasm::{
        interface::MEMORY_EXPORT,
        preinit::{LOAD_EXPORT, RESET_EXPORT, Script, preinitialise},
        stacks::{Interpreter, SourceMap},
    },
    util::{kit, progress::with_progress},
};

const FILE: &str = "image.wasm";
const LIBC_RESET: &str = "__wasilibc_reset_preopens";
const PAGE_BYTES: usize = 64 << 10;
/// A module may have 100,000 data segments, and one starts at most at every other block.
const MAX_BLOCKS: usize = 100_000;
const MIN_BLOCK_BYTES: usize = 64;
/// Where the memory's export puts its answer: at the far end of the stack.
const ANSWER_ADDRESS: i32 = 8;

/// The WIT package with an image's two exports.
pub(super) fn image_wit() -> String {
    let exports = format!(
        "export systems;\nexport {LOAD_EXPORT}: func(program: string) -> option<string>;\nexport {MEMORY_EXPORT}: func() -> list<u8>;"
    );
    wit().replace("export systems;", &exports)
}

/// A language's image. Unless this binary holds it, `make` builds it the first time, in a scratch project
/// that has these folders of the kit. `inputs` is all else that it depends on.
pub(super) fn find_or_make(
    language: &str,
    kits: &[&str],
    inputs: &[u8],
    make: impl FnOnce(&Path) -> Result<Vec<u8>, BuildError>,
) -> Result<Vec<u8>, BuildError> {
    let inputs = [image_wit().as_bytes(), inputs].concat();
    let name = tools::hashed_name(&format!("{language}-image"), kits, &inputs);
    if let Some(image) = kit::file("images", &name) {
        return Ok(image.to_vec());
    }
    let dir = tools::made_from_kits(&name, kits, |scratch, dir| {
        let image = expose_memory(&make(scratch)?).map_err(unexpected)?;
        files::write_if_changed(&dir.join(FILE), &image)
    })?;
    files::read(&dir.join(FILE))
}

pub(super) fn unexpected(why: impl std::fmt::Display) -> BuildError {
    let tools = cache_dir().unwrap_or_default().join("tools");
    BuildError::Failed(format!(
        "the interpreter is not what its pinned tool makes ({why}); delete `{}`, and build again",
        tools.display()
    ))
}

/// What goes into an image.
pub(super) struct Program<'a> {
    pub interpreter: Interpreter,
    pub text: &'a str,
    pub folders: &'a [(PathBuf, String)],
    pub source_map: SourceMap,
}

pub(super) fn load(
    image: &[u8],
    program: Program<'_>,
    dir: &Path,
    log: Log<'_>,
) -> Result<Code, BuildError> {
    let Program { interpreter, text, folders, source_map } = program;
    let script = Script { image, program: text, folders, cache_dir: cache_dir()?.join("compiled") };
    let tell = |seconds| log(&format!("     Loading {}: {seconds} s so far", dir.display()));
    let memory = with_progress(tell, || preinitialise(&script, log))
        .map_err(tools::explain(log, BuildError::does_not_compile(dir)))?;
    let root =
        interpreter.find_root(&memory).ok_or_else(|| unexpected("its state is not to be found"))?;
    let source_map = SourceMap { interpreter: Some((interpreter, root)), ..source_map };
    Ok(Code {
        component: with_memory(image, &memory).map_err(unexpected)?,
        source_map,
        inputs: Vec::new(),
    })
}

/// Makes the memory's export give the whole memory where it lies, which no script could.
fn expose_memory(component: &[u8]) -> Result<Vec<u8>> {
    let mut answer = Function::new([]);
    let at = |offset| MemArg { offset, align: 2, memory_index: 0 };
    let mut code = answer.instructions();
    code.i32_const(ANSWER_ADDRESS).i32_const(0).i32_store(at(0));
    code.i32_const(ANSWER_ADDRESS)
        .memory_size(0)
        .i32_const(PAGE_BYTES as i32)
        .i32_mul()
        .i32_store(at(4));
    code.i32_const(ANSWER_ADDRESS).end();
    let mut free = Function::new([]);
    free.instructions().end();
    let bodies = [(MEMORY_EXPORT.to_owned(), answer), (format!("cabi_post_{MEMORY_EXPORT}"), free)];

    edit_modules(component, &mut |module| {
        let (Some(imports), Some(exports)) =
            (section(module, SectionId::Import)?, section(module, SectionId::Export)?)
        else {
            return Ok(Edit::Keep);
        };
        let exports = ExportSectionReader::new(exports)?.into_iter().collect::<Result<Vec<_>>>()?;
        let imports =
            ImportSectionReader::new(imports)?.into_imports().collect::<Result<Vec<_>>>()?;
        let first = imports.iter().filter(|it| matches!(it.ty, TypeRef::Func(_))).count() as u32;
        let replacement = |index: u32| {
            let is_exported =
                |name: &str| exports.iter().any(|it| it.name == name && it.index == index);
            bodies.iter().find(|it| is_exported(&it.0)).map(|it| &it.1)
        };
        if exports.iter().all(|it| it.name != MEMORY_EXPORT) {
            return Ok(Edit::Keep);
        }
        let edited = edit_sections(module, |id, old| {
            if id != SectionId::Code as u8 {
                return Ok(Edit::Keep);
            }
            let mut code = CodeSection::new();
            for (index, body) in (first..).zip(CodeSectionReader::new(BinaryReader::new(old, 0))?) {
                match replacement(index) {
                    Some(function) => code.function(function),
                    None => code.raw(body?.as_bytes()),
                };
            }
            contents(&code).map(Edit::Replace)
        });
        edited.map(Edit::Replace)
    })
}

/// Exports the C library's function that forgets its descriptors.
pub(super) fn export_reset(component: &mut Vec<u8>) -> Result<(), BuildError> {
    let types = Validator::new().validate_all(component).map_err(unexpected)?;
    let types = types.as_ref();
    let has_it =
        |index: &u32| types[types.core_instance_at(*index)].exports(types).contains_key(LIBC_RESET);
    let instance = (0..types.core_instance_count())
        .find(has_it)
        .ok_or_else(|| unexpected("it has no C library"))?;
    let mut alias = ComponentAliasSection::new();
    alias.alias(Alias::CoreInstanceExport { instance, kind: ExportKind::Func, name: LIBC_RESET });
    let mut ty = ComponentTypeSection::new();
    ty.function().params::<_, ComponentValType>([]).result(None);
    let mut lift = CanonicalFunctionSection::new();
    lift.lift(types.function_count(), types.component_type_count(), []);
    let mut export = ComponentExportSection::new();
    export.export(RESET_EXPORT, ComponentExportKind::Func, types.component_function_count(), None);
    alias.append_to_component(component);
    ty.append_to_component(component);
    lift.append_to_component(component);
    export.append_to_component(component);
    Ok(())
}

/// The image with another memory to start from. Between calls all of an interpreter's state is there.
fn with_memory(image: &[u8], memory: &[u8]) -> Result<Vec<u8>> {
    let (mut data, mut offset) = (DataSection::new(), 0);
    let block_bytes = (memory.len() / MAX_BLOCKS).max(MIN_BLOCK_BYTES).next_power_of_two();
    let is_used: Vec<bool> =
        memory.chunks(block_bytes).map(|it| it.iter().any(|&byte| byte != 0)).collect();
    for run in is_used.chunk_by(|a, b| a == b) {
        let end = offset + run.len() * block_bytes;
        if run[0] {
            data.active(
                0,
                &ConstExpr::i32_const(offset as i32),
                memory[offset..end].iter().copied(),
            );
        }
        offset = end;
    }
    edit_modules(image, &mut |module| {
        if section(module, SectionId::Memory)?.is_none()
            || section(module, SectionId::Data)?.is_none()
        {
            return Ok(Edit::Keep);
        }
        let edited = edit_sections(module, |id, old| {
            Ok(if id == SectionId::Data as u8 {
                Edit::Replace(contents(&data)?)
            } else if id == SectionId::DataCount as u8 {
                let mut count = Vec::new();
                data.len().encode(&mut count);
                Edit::Replace(count)
            } else if id == SectionId::Memory as u8 {
                let mut grown = MemorySection::new();
                for ty in MemorySectionReader::new(BinaryReader::new(old, 0))? {
                    let (minimum, maximum) = ((memory.len() / PAGE_BYTES) as u64, ty?.maximum);
                    grown.memory(MemoryType {
                        minimum,
                        maximum,
                        memory64: false,
                        shared: false,
                        page_size_log2: None,
                    });
                }
                Edit::Replace(contents(&grown)?)
            } else {
                Edit::Keep
            })
        });
        edited.map(Edit::Replace)
    })
}
