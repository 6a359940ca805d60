//! Builds a Python project, which an image from componentize-py loads.

use std::{
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
    process::Command,
};

use walkdir::WalkDir;

use super::{
    BuildError, Log, files,
    image::{self, Program, image_wit},
    language::SDK_FOLDER,
    package::{ASSETS_FOLDER, Code},
    pip, python_glue, tools,
};
use crate::{
    plugins::wasm::stacks::{Interpreter, PYTHON_FOLDERS, SourceMap},
    util::digest::Digest,
};

/// Where a project's own packages are installed.
pub(super) const VENVS: [&str; 2] = [".venv", "venv"];
const VERSION: &str = "0.25.1";

/// The folders of installed packages: the project's own, or else the system's.
fn site_packages(dir: &Path) -> Vec<PathBuf> {
    let in_venv = |venv: &str| {
        WalkDir::new(dir.join(venv)).max_depth(3).sort_by_file_name().into_iter().flatten()
    };
    if let Some(own) =
        VENVS.into_iter().flat_map(in_venv).find(|it| it.file_name() == "site-packages")
    {
        return vec![own.into_path()];
    }
    let script = "import site; print(*site.getsitepackages(), sep='\\n')";
    // Windows would print the paths in its own code page.
    let ask = |python| tools::output(Command::new(python).args(["-X", "utf8", "-c", script]));
    let listed = pip::PYTHONS.into_iter().find_map(ask).unwrap_or_default();
    listed.lines().map(PathBuf::from).filter(|it| it.is_dir()).collect()
}

/// The names and hashes of a project's extension modules, which have to be linked into the image.
fn extension_modules(dir: &Path) -> Result<String, BuildError> {
    let is_wasm = |path: &Path| {
        let mut magic = [0; 4];
        File::open(path).and_then(|mut it| it.read_exact(&mut magic)).is_ok() && magic == *b"\0asm"
    };
    let paths = WalkDir::new(dir)
        .sort_by_file_name()
        .into_iter()
        .flatten()
        .map(walkdir::DirEntry::into_path);
    let modules = paths.filter(|it| it.extension() == Some("so".as_ref()) && is_wasm(it));
    modules
        .map(|it| Ok(format!("{} {}\n", files::relative(&it, dir), Digest::of(&files::read(&it)?))))
        .collect()
}

/// `linked` has the project's folder and those of its packages, or nothing.
fn make_image(scratch: &Path, linked: &[PathBuf], log: Log<'_>) -> Result<Vec<u8>, BuildError> {
    let programs = pip::installed("componentize-py", VERSION, log)?;
    // That version never frees a `list<u8>` that it passes to the host. It does free a list of an alias.
    let respelt = image_wit()
        .replace(": list<u8>", ": list<byte>")
        .replace("use types.{", "use types.{byte, ")
        .replace("type port = u32;", "type port = u32; type byte = u8;");
    let (package, empty, out) =
        (scratch.join("python.wit"), scratch.join("empty"), scratch.join("image.wasm"));
    files::write_if_changed(&package, respelt.as_bytes())?;
    fs::create_dir(&empty).map_err(BuildError::io("write", &empty))?;

    // The tool mounts these folders by their numbers, and a load does the same.
    let mut folders = if linked.is_empty() { vec![empty] } else { linked.to_vec() };
    folders.insert(1, scratch.join(SDK_FOLDER).join("python"));
    let mut command = Command::new(programs.join("componentize-py"));
    command.env_remove("VIRTUAL_ENV").args(["--quiet", "-d"]).arg(package).args([
        "-w",
        "plugin",
        "componentize",
    ]);
    for folder in folders {
        command.arg("-p").arg(folder);
    }
    command.args(["tickwright_entry", "-o"]).arg(&out);
    tools::run(&mut command, "Preparing Python, once", log).map_err(image::unexpected)?;
    let mut component = files::read(&out)?;
    if python_glue::free_empty_lists(&mut component).map_err(image::unexpected)? == 0 {
        return Err(image::unexpected("its glue is different"));
    }
    image::export_reset(&mut component)?;
    Ok(component)
}

pub(super) fn build(dir: &Path, name: &str, log: Log<'_>) -> Result<Code, BuildError> {
    let (packages, modules) = (site_packages(dir), extension_modules(dir)?);
    let searched: Vec<PathBuf> =
        [dir.to_owned()].into_iter().chain(packages.iter().cloned()).collect();
    let linked = if modules.is_empty() { &[][..] } else { &searched };
    let inputs = format!("{VERSION}\n{modules}");
    let image = image::find_or_make("python", &["python"], inputs.as_bytes(), |it| {
        make_image(it, linked, log)
    })?;

    log(&format!("   Compiling {name}"));
    let mounts = [PYTHON_FOLDERS[0].to_owned()]
        .into_iter()
        .chain((PYTHON_FOLDERS.len()..).map(|it| format!("/{it}")));
    let mut folders: Vec<(PathBuf, String)> = searched.into_iter().zip(mounts).collect();
    let text = folders.iter().map(|it| &*it.1).collect::<Vec<_>>().join(":");
    folders.extend(
        Some((dir.join(ASSETS_FOLDER), format!("/{ASSETS_FOLDER}"))).filter(|it| it.0.is_dir()),
    );
    let program = Program {
        interpreter: Interpreter::CPython,
        text: &text,
        folders: &folders,
        source_map: SourceMap::default(),
    };
    Ok(Code { inputs: packages, ..image::load(&image, program, dir, log)? })
}
