//! Makes a plugin of what the compiler of a language with no SDK has built.

use std::{fs::File, io::Read, path::Path};

use wasmparser::Parser;

use super::{
    BuildError,
    binary::{CUSTOM, custom, sections},
    compiled, files, go,
    package::{Code, MANIFEST_FILE, bad_file},
    wit,
};
use crate::plugins::wasm::{sections::is_of_package, stacks::SourceMap};

const FILE: &str = "plugin.wasm";
/// The beginning of the names of the sections in which generated bindings describe their world.
const WORLD_SECTION: &str = "component-type";

/// A component alone does not mark a project, as a built game may have a plugin of that name.
pub(super) fn is_project(dir: &Path) -> bool {
    let mut header = [0; 8];
    let read = File::open(dir.join(FILE)).map(|mut file| file.read_exact(&mut header));
    read.is_ok() && (Parser::is_core_wasm(&header) || dir.join(MANIFEST_FILE).is_file())
}

fn custom_names(file: &[u8]) -> wasmparser::Result<Vec<&str>> {
    sections(file)?.into_iter().filter(|it| it.0 == CUSTOM).map(|it| Ok(custom(it.1)?.0)).collect()
}

pub(super) fn build(dir: &Path, name: &str) -> Result<Code, BuildError> {
    let path = dir.join(FILE);
    let mut file = files::read(&path)?;
    let damaged = |why: &str| {
        bad_file(&path, format_args!("it is not whole WebAssembly ({why}); compile it again"))
    };
    if !Parser::is_component(&file) && !Parser::is_core_wasm(&file) {
        return Err(damaged("it begins with other bytes"));
    }
    let customs = custom_names(&file).map_err(|error| damaged(error.message()))?;
    if Parser::is_component(&file) {
        if customs.iter().any(|it| is_of_package(it)) {
            return Err(bad_file(
                &path,
                "`tickwright build` has made it already; run it, or build its source",
            ));
        }
        return Ok(Code { component: file, source_map: SourceMap::default(), inputs: Vec::new() });
    }
    if !customs.iter().any(|it| it.starts_with(WORLD_SECTION)) {
        compiled::embed_world(&mut file, wit(), name)?;
    }
    if compiled::imports(&file).any(|it| it.name == go::PAUSE_IMPORT) {
        file = go::pause_both_clocks(&file).map_err(|error| damaged(error.message()))?;
    }
    compiled::component(&file, name, dir)
}
