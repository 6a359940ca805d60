//! Embeds `kit/`: the SDKs, the templates and the pages that the binary hands out. Lua's source goes with them.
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
    #[cfg(feature = "build")]
    list(&lua_source::find(&folder("OUT_DIR")?)?, "lua-source", &mut table)?;
    list(&folder("CARGO_MANIFEST_DIR")?.join("kit"), "", &mut table)?;
    // A release holds interpreters that are ready to use. `ops/release/build.py` makes them.
    println!("cargo::rerun-if-env-changed=TICKWRIGHT_IMAGES");
    if let Ok(images) = folder("TICKWRIGHT_IMAGES") {
        list(&images, "images", &mut table)?;
    }
    fs::write(folder("OUT_DIR")?.join("kit.rs"), format!("&[\n{table}]"))?;

    widen_main_stack();

    let client = follow(&folder("CARGO_MANIFEST_DIR")?.join("kit/rust/client")).join("lib.rs");
    let module = format!("#[allow(dead_code, unused_imports)]\n#[path = {client:?}]\nmod client;");
    fs::write(folder("OUT_DIR")?.join("client.rs"), module)
}

/// Windows gives the main thread 1 MiB, which would make each call to a guest allocate another stack.
fn widen_main_stack() {
    const BYTES: usize = 8 << 20;
    if env::var_os("CARGO_CFG_WINDOWS").is_some() {
        let is_msvc = env::var("CARGO_CFG_TARGET_ENV").is_ok_and(|it| it == "msvc");
        let flag = if is_msvc { "/STACK:" } else { "-Wl,--stack," };
        println!("cargo::rustc-link-arg-bins={flag}{BYTES}");
    }
}

/// Where git makes no links, as on Windows, each is a file that holds its target.
fn follow(path: &Path) -> PathBuf {
    let target = fs::read_to_string(path)
        .ok()
        .filter(|text| text.starts_with("../") && !text.contains('\n'));
    target.map_or(path.to_owned(), |target| path.with_file_name(target))
}

fn list(path: &Path, name: &str, table: &mut String) -> io::Result<()> {
    let path = follow(path);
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

/// `lua-src` has no function that gives its folder, but it names the folder to the C compiler. So this
/// program runs itself to ask for a build, with itself as the compiler.
#[cfg(feature = "build")]
mod lua_source {
    use std::{
        env, fs, io,
        path::{Path, PathBuf},
        process::{self, Command},
    };

    const TARGET: &str = "wasm32-unknown-unknown";
    /// Set for the two inner runs, to the file that gets the answer.
    const ANSWER_VARIABLE: &str = "TICKWRIGHT_LUA_SOURCE_ANSWER";

    pub fn find(out_dir: &Path) -> io::Result<PathBuf> {
        if let Some(answer) = env::var_os(ANSWER_VARIABLE) {
            if env::args_os().len() == 1 {
                _ = lua_src::Build::new().target(TARGET).try_build(lua_src::Lua54);
            } else if let Some(folder) = env::args().skip_while(|it| it != "-I").nth(1) {
                fs::write(answer, folder)?;
            }
            process::exit(1);
        }
        let (this, answer) = (env::current_exe()?, out_dir.join("lua-source.txt"));
        let mut inner = Command::new(&this);
        inner.env(ANSWER_VARIABLE, &answer).env(format!("CC_{TARGET}"), &this);
        // A compiler's cache would stand between the two.
        inner.env_remove("RUSTC_WRAPPER").output()?;
        fs::read_to_string(answer).map(PathBuf::from)
    }
}
