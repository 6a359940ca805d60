//! Builds a Lua project: the interpreter is compiled once into an image, which loads the project's files.

use std::{fmt::Write, path::Path};

use encoding_rs::Encoding;

use super::{
    BuildError, Log,
    clang::{Clang, Unit},
    compiled, files,
    image::{self, Program, image_wit},
    language::SDK_FOLDER,
    package::{ASSETS_FOLDER, Code},
    tools, unwind,
};
use crate::{
    plugins::wasm::stacks::{Interpreter, SourceMap},
    util::kit,
};

const INTERPRETER_KIT: &str = "lua-interpreter";
/// All that the image is made from.
const KITS: [&str; 3] = [INTERPRETER_KIT, "lua-source", "c"];
/// The C SDK's caches and buffers, which the interpreter shares.
const SHARED_SOURCES: [&str; 5] = ["commands", "log", "lookups", "scratch", "world"];
/// Folders whose files are data, or are not for the server.
const OTHER_FOLDERS: [&str; 2] = [ASSETS_FOLDER, "web"];
const MAX_SOURCE_BYTES: usize = 16 << 20;

fn make_image(scratch: &Path, log: Log<'_>) -> Result<Vec<u8>, BuildError> {
    let clang = Clang::find_or_install(log)?;
    let own = kit::files(INTERPRETER_KIT).map(|it| it.0).filter(|path| path.ends_with(".c"));
    let own = own.map(|path| format!("{INTERPRETER_KIT}/{path}"));
    let flags = KITS.map(|kit| format!("-I{kit}")).into_iter().chain(["-std=gnu11".to_owned()]);
    let units: Vec<Unit> = own
        .chain(SHARED_SOURCES.map(|name| format!("c/src/{name}.c")))
        .map(|source| Unit { source, flags: flags.clone().collect() })
        .collect();
    let module = tools::announced("Preparing Lua, once", log, || {
        clang.compile(&units, &scratch.join(SDK_FOLDER), scratch)?;
        clang.link(Clang::objects(scratch, units.len()), &["-Wl,--strip-all"], scratch)
    });
    let failed = "this clang cannot compile Lua; see the errors above, and try clang 19";
    let module = module.map_err(tools::explain(log, failed.to_owned()))?;
    let mut module = unwind::rewrite(&module).map_err(image::unexpected)?;
    compiled::embed_world(&mut module, &image_wit(), "Lua")?;
    Ok(compiled::component(&module, "Lua", scratch)?.component)
}

/// Adds a line of Lua that makes `variable` a list of each file's path and text.
fn write_files<'a>(
    text: &mut String,
    variable: &str,
    files: impl Iterator<Item = (&'a str, &'a [u8])>,
) {
    _ = write!(text, "local {variable} = {{");
    for (path, bytes) in files {
        _ = write!(
            text,
            "{{\"{}\",\"{}\"}},",
            path.as_bytes().escape_ascii(),
            bytes.escape_ascii()
        );
    }
    text.push_str("} ");
}

/// Any of them may be required in a system, when there is no folder to read it from.
fn project_files(dir: &Path) -> Result<Vec<(String, Vec<u8>)>, BuildError> {
    let (mut all, mut total_bytes) = (Vec::new(), 0);
    for path in files::authored(dir).filter(|it| it.extension() == Some("lua".as_ref())) {
        let name = files::relative(&path, dir);
        if OTHER_FOLDERS.iter().any(|folder| Path::new(&name).starts_with(folder)) {
            continue;
        }
        let mut bytes = files::read(&path)?;
        // With no mark a source is any bytes, as Lua's strings are.
        if let Some((encoding, _)) = Encoding::for_bom(&bytes) {
            bytes = encoding.decode(&bytes).0.into_owned().into_bytes();
        }
        total_bytes += bytes.len();
        if total_bytes > MAX_SOURCE_BYTES {
            return Err(BuildError::Failed(format!(
                "`{}` has over {} MiB of Lua; move what it does not require elsewhere, and data to `{ASSETS_FOLDER}/`",
                dir.display(),
                MAX_SOURCE_BYTES >> 20
            )));
        }
        all.push((name, bytes));
    }
    Ok(all)
}

pub(super) fn build(dir: &Path, name: &str, log: Log<'_>) -> Result<Code, BuildError> {
    let image = image::find_or_make("lua", &KITS, &[], |scratch| make_image(scratch, log))?;
    log(&format!("   Compiling {name}"));
    let mut text = String::new();
    write_files(&mut text, "sdk", kit::files("lua"));
    write_files(&mut text, "project", project_files(dir)?.iter().map(|it| (&*it.0, &*it.1)));
    text += &String::from_utf8_lossy(kit::file(INTERPRETER_KIT, "start.lua").unwrap_or_default());
    let program = Program {
        interpreter: Interpreter::Lua,
        text: &text,
        // A running plugin has its assets under the same root, which the C library remembers.
        folders: &[(dir.to_owned(), "/".to_owned())],
        source_map: SourceMap::default(),
    };
    image::load(&image, program, dir, log)
}
