//! Finds a clang that builds for WASI, and compiles with it.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    process::Command,
};

use rayon::prelude::*;

use super::{BuildError, Log, files, pip, tools};

const OVERRIDE_VARIABLE: &str = "TICKWRIGHT_CLANG";
const PROGRAMS: [&str; 6] = ["clang-19", "clang", "clang-21", "clang-20", "clang-18", "clang-17"];
const PACKAGES: &str = "clang-19 lld-19 wasi-libc libclang-rt-19-dev-wasm32";
const CPP_PACKAGES: &str = " libc++-19-dev-wasm32 libc++abi-19-dev-wasm32";
/// Zig holds a clang with WASI's libraries, and installs with no root.
const ZIG: (&str, &str) = ("ziglang", "0.15.2");
const TARGET: &str = "--target=wasm32-wasi";
const CODE_FLAGS: [&str; 4] = ["-O2", "-msimd128", "-mbulk-memory", "-mnontrapping-fptoint"];
const LINK_FLAGS: [&str; 2] = ["-mexec-model=reactor", "-Wl,-z,stack-size=1048576"];
/// An overflow of the stack then traps, instead of overwriting data.
const STACK_FIRST: &str = "-Wl,--stack-first";
const CPP_LIBRARIES: [&str; 2] = ["-lc++", "-lc++abi"];

pub(super) struct Clang {
    program: OsString,
    /// Whether `program` is a Python that has Zig.
    is_zig: bool,
    needs_cpp: bool,
}

/// A source file, and the flags that it needs.
pub(super) struct Unit {
    pub source: String,
    pub flags: Vec<String>,
}

impl Clang {
    /// The one that `TICKWRIGHT_CLANG` names, or else the first on `PATH` that has all that it needs.
    pub(super) fn find(needs_cpp: bool) -> Result<Self, BuildError> {
        let scratch = tools::scratch_dir()?;
        let chosen = std::env::var(OVERRIDE_VARIABLE).ok().filter(|it| !it.is_empty());
        let programs = chosen.as_deref().map_or(PROGRAMS.to_vec(), |program| vec![program]);
        let mut clangs =
            programs.into_iter().map(|it| Self { program: it.into(), is_zig: false, needs_cpp });
        // Linking nothing shows that the linker and the libraries are there too.
        let links = |clang: &Self| {
            let mut probe = clang.linker(&scratch.path().join("probe.wasm"));
            tools::output(probe.args(["-x", "c", "-"])).is_some()
        };
        clangs.find(links).ok_or_else(|| {
            let (what, more) = if needs_cpp { (" C++", CPP_PACKAGES) } else { ("", "") };
            let first = if cfg!(target_os = "linux") {
                format!("run `sudo apt install {PACKAGES}{more}`, or")
            } else {
                "install wasi-sdk, and".to_owned()
            };
            BuildError::MissingTool(format!(
                "there is no clang that builds{what} for WASI; {first} set {OVERRIDE_VARIABLE} to wasi-sdk's"
            ))
        })
    }

    /// One for C, which is installed into the cache folder if this machine has none.
    pub(super) fn find_or_install(log: Log<'_>) -> Result<Self, BuildError> {
        Self::find(false).or_else(|_| {
            let program = pip::installed(ZIG.0, ZIG.1, log)?.join("python").into();
            Ok(Self { program, is_zig: true, needs_cpp: false })
        })
    }

    /// Tells its objects from those of any other.
    pub(super) fn version(&self) -> String {
        tools::output(self.command().arg("--version")).unwrap_or_default()
    }

    pub(super) fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        if self.is_zig {
            command.args(["-m", ZIG.0, "cc"]);
        }
        command.arg(TARGET);
        command
    }

    /// It gets no `-O`, with which clang would run any `wasm-opt` that it finds.
    fn linker(&self, out: &Path) -> Command {
        let mut command = self.command();
        command.args(LINK_FLAGS).arg("-o").arg(out);
        // Zig always puts the stack first, and refuses the flag.
        command.args((!self.is_zig).then_some(STACK_FIRST));
        command.args(CPP_LIBRARIES.iter().filter(|_| self.needs_cpp));
        command
    }

    /// The objects that [`Self::compile`] makes in a folder.
    pub(super) fn objects(folder: &Path, count: usize) -> impl Iterator<Item = PathBuf> {
        (0..count).map(|number| folder.join(format!("{number}.o")))
    }

    /// Compiles in `dir`, on all cores, into the folder `out`. Both results are what the compiler said.
    pub(super) fn compile(&self, units: &[Unit], dir: &Path, out: &Path) -> Result<String, String> {
        let compile = |(unit, object): (&Unit, PathBuf)| {
            let mut command = self.command();
            command.current_dir(dir).args(CODE_FLAGS).args(&unit.flags);
            tools::run_quietly(command.arg("-c").arg(&unit.source).arg("-o").arg(object))
        };
        let jobs: Vec<_> = units.iter().zip(Self::objects(out, units.len())).collect();
        let pool = rayon::ThreadPoolBuilder::new().build().map_err(|error| error.to_string())?;
        let results: Vec<_> = pool.install(|| jobs.into_par_iter().map(compile).collect());
        let has_failed = results.iter().any(Result::is_err);
        let said = results.into_iter().map(|it| it.map_or_else(|error| error, |it| it.stderr));
        if has_failed { Err(said.collect()) } else { Ok(said.collect()) }
    }

    /// Gives the module, or what the linker said.
    pub(super) fn link(
        &self,
        objects: impl Iterator<Item = PathBuf>,
        flags: &[&str],
        scratch: &Path,
    ) -> Result<Vec<u8>, String> {
        let out = scratch.join("plugin.wasm");
        tools::run_quietly(self.linker(&out).args(flags).args(objects))?;
        files::read(&out).map_err(|error| error.to_string())
    }
}
