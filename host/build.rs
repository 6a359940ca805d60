//! Embeds `kit/`: the SDKs, the templates and the pages that the binary hands out.
//!
//! Its links lead to where those are kept. `cargo package` follows them, so the crate stands alone.

use std::{
    env,
    fmt::Write,
    fs, io,
    path::{Path, PathBuf},
};

fn main() -> io::Result<()> {
    let folder =
        |variable: &str| env::var_os(variable).map(PathBuf::from).ok_or(io::ErrorKind::NotFound);
    let mut table = String::new();
    list(&folder("CARGO_MANIFEST_DIR")?.join("kit"), "", &mut table)?;
    fs::write(folder("OUT_DIR")?.join("kit.rs"), format!("&[\n{table}]"))
}

fn list(path: &Path, name: &str, table: &mut String) -> io::Result<()> {
    // Where git makes no links, as on Windows, each is a file that holds its target.
    let target = fs::read_to_string(path)
        .ok()
        .filter(|text| text.starts_with("../") && !text.contains('\n'));
    let path = target.map_or(path.to_owned(), |target| path.with_file_name(target));
    println!("cargo::rerun-if-changed={}", path.display());
    if path.is_file() {
        _ = writeln!(table, "({:?}, include_bytes!({path:?})),", name.trim_start_matches('/'));
        return Ok(());
    }
    let mut children = fs::read_dir(&path)?
        .map(|it| Ok(it?.file_name().to_string_lossy().into_owned()))
        .collect::<io::Result<Vec<_>>>()?;
    children.retain(|it| !it.starts_with('.') && it != "__pycache__" && it != "node_modules");
    children.sort();
    children.iter().try_for_each(|child| list(&path.join(child), &format!("{name}/{child}"), table))
}
