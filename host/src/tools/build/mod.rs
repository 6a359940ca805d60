//! Builds plugin projects into a folder that a host can run.

mod binary;
mod c;
mod clang;
mod compiled;
mod files;
mod go;
mod image;
mod javascript;
mod language;
mod left_out;
mod lua;
mod module;
mod output;
mod package;
mod pip;
mod prebuilt;
mod python;
mod python_glue;
mod record;
mod rust;
mod sources;
mod toolchain;
mod tools;
mod unwind;

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
};

pub use language::{Language, wit};
pub use output::Built;
use package::{Code, Package};
#[doc(hidden)]
pub use sources::Sources;
use toolchain::Toolchain;
pub use toolchain::cache_dir;

use crate::util::text::check_name;

type Log<'a> = &'a (dyn Fn(&str) + Sync);

/// Why a build failed, with the remedy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    /// This machine lacks a compiler. The text has the command that installs it.
    #[error("{0}")]
    MissingTool(String),
    /// Anything else. A compiler's own messages have gone to the log.
    #[error("{0}")]
    Failed(String),
}

impl BuildError {
    fn io(action: &str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |error| Self::Failed(format!("cannot {action} `{}`: {error}", path.display()))
    }

    fn does_not_compile(dir: &Path) -> String {
        format!("`{}` does not compile; see the errors above", dir.display())
    }

    fn not_a_component(name: &str, why: impl std::fmt::Display) -> Self {
        Self::Failed(format!(
            "`{name}` cannot become a component: {why}; it may import only what the SDK does"
        ))
    }
}

/// The name of the folder itself, also if it is given as `.`.
fn plugin_name(dir: &Path) -> Result<String, BuildError> {
    let whole = fs::canonicalize(dir).unwrap_or_default();
    let name =
        dir.file_name().or(whole.file_name()).unwrap_or_default().to_string_lossy().into_owned();
    check_name("plugin", &name)
        .map(|()| name)
        .map_err(|why| BuildError::Failed(format!("{why}, since it is named after its folder")))
}

/// Builds a project that is not in Rust. With no `language`, its own compiler has run already.
fn build_one(
    language: Option<Language>,
    dir: &Path,
    name: &str,
    log: Log<'_>,
) -> Result<Code, BuildError> {
    let Some(language) = language else { return prebuilt::build(dir, name) };
    language.write_sdk(dir)?;
    match language.sdk() {
        Language::C => c::build(language, dir, name, log),
        Language::Lua => lua::build(dir, name, log),
        Language::Python => python::build(dir, name, log),
        _ => javascript::build(language, dir, name, log),
    }
}

/// One plugin project, or a folder of them.
#[derive(Clone, Debug)]
pub struct Project {
    dir: PathBuf,
    toolchain: Option<PathBuf>,
    target_dir: Option<PathBuf>,
}

impl Project {
    /// `dir` is a project in any [`Language`], or holds folders that are. In Rust every `cdylib` is a
    /// plugin, named after its package. Any other is named after its folder. For any other language,
    /// a project is a folder with the `plugin.wasm` that its compiler made.
    pub fn new(dir: impl Into<PathBuf>) -> Self {
        Self { dir: dir.into(), toolchain: None, target_dir: None }
    }

    /// Uses the Rust toolchain with `bin/cargo` in this folder, instead of finding one.
    #[must_use]
    pub fn toolchain(mut self, dir: impl Into<PathBuf>) -> Self {
        self.toolchain = Some(dir.into());
        self
    }

    /// Keeps cargo's intermediate files here.
    #[must_use]
    pub fn target_dir(mut self, dir: impl Into<PathBuf>) -> Self {
        self.target_dir = Some(dir.into());
        self
    }

    /// Whether the folder holds any plugin project.
    pub fn exists(&self) -> bool {
        self.members().is_ok()
    }

    /// Compiles every plugin. `log` gets what is going on and the compiler's output, by the line.
    pub fn build(&self, log: &(dyn Fn(&str) + Sync)) -> Result<Built, BuildError> {
        let (mut packages, mut folders, mut inputs, mut toolchain) =
            (BTreeMap::new(), Vec::new(), Vec::new(), None);
        let canonical = |dir: &Path| fs::canonicalize(dir).map_err(BuildError::io("find", dir));
        for (language, dir) in self.members()? {
            let built = if language == Some(Language::Rust) {
                let toolchain = match (&mut toolchain, &self.toolchain) {
                    (Some(found), _) => found,
                    (unknown, Some(dir)) => unknown.insert(Toolchain::at(dir)?),
                    (unknown, None) => unknown.insert(Toolchain::find(log)?),
                };
                rust::build(&dir, toolchain, self.target_dir.as_deref(), log)?
            } else {
                let name = plugin_name(&dir)?;
                let code = build_one(language, &dir, &name, log)?;
                vec![(name, dir, code)]
            };
            for (name, dir, mut code) in built {
                inputs.append(&mut code.inputs);
                folders.push((language, canonical(&dir)?));
                let is_root = canonical(&dir)? == canonical(&self.dir)?;
                let package = Package::new(&name, code, &dir, is_root, log)?;
                if packages.insert(name.clone(), package).is_some() {
                    return Err(BuildError::Failed(format!(
                        "two projects make a plugin named `{name}`; rename one"
                    )));
                }
            }
        }
        if packages.is_empty() {
            return Err(BuildError::Failed(format!(
                "`{}` makes no plugin; put `crate-type = [\"cdylib\"]` under `[lib]` in its Cargo.toml",
                self.dir.display()
            )));
        }
        left_out::warn(&self.dir, &folders, log);
        let carries_assets =
            folders.iter().any(|it| canonical(&self.dir).is_ok_and(|root| it.1 == root))
                && self.dir.join(package::MANIFEST_FILE).exists();
        Built::new(packages, self.dir.clone(), carries_assets, inputs)
    }

    fn members(&self) -> Result<Vec<(Option<Language>, PathBuf)>, BuildError> {
        let shown = self.dir.display();
        if !self.dir.is_dir() {
            return Err(BuildError::Failed(format!(
                "there is no folder `{shown}`; give the folder of a plugin project, or make one with `tickwright new`"
            )));
        }
        let project = |dir: PathBuf| {
            let language = Language::of_project(&dir);
            (language.is_some() || prebuilt::is_project(&dir)).then_some((language, dir))
        };
        let own = project(self.dir.clone());
        let children =
            fs::read_dir(&self.dir).map_err(BuildError::io("read", &self.dir))?.flatten();
        let mut found: Vec<_> = children
            .filter(|it| !files::is_ignored(&it.file_name()))
            .filter_map(|it| project(it.path()))
            .collect();
        // A cargo workspace builds its own Rust members, and can have plugins in other languages beside them.
        found.retain(|(language, _)| {
            own.as_ref().is_none_or(|(own, _)| *own == Some(Language::Rust) && language != own)
        });
        found.sort_by(|a, b| a.1.cmp(&b.1));
        found.splice(..0, own);
        if found.is_empty() {
            return Err(BuildError::Failed(format!(
                "`{shown}` holds no plugin project; it needs one of {}, or a plugin.toml with a plugin.wasm, or folders that have one",
                language::markers()
            )));
        }
        Ok(found)
    }
}
