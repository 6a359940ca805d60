//! Builds plugin projects into a folder that a host can run.

mod output;
mod rust;
mod toolchain;

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
};

pub use output::Built;
pub use toolchain::{Toolchain, cache_dir};

/// Why a build failed, with the remedy. A compiler's own messages have gone to the log.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct BuildError(String);

impl BuildError {
    fn io(action: &str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |error| Self(format!("cannot {action} `{}`: {error}", path.display()))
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
    /// `dir` holds a `Cargo.toml`, or folders that do. Every `cdylib` there is a plugin, named
    /// after its package.
    pub fn new(dir: impl Into<PathBuf>) -> Self {
        Self { dir: dir.into(), toolchain: None, target_dir: None }
    }

    /// Uses the Rust toolchain with `bin/cargo` in this folder, instead of [finding](Toolchain::find) one.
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
        self.workspaces().is_ok()
    }

    /// Compiles every plugin. `log` gets what is going on and the compiler's output, by the line.
    pub fn build(&self, log: &(dyn Fn(&str) + Sync)) -> Result<Built, BuildError> {
        let workspaces = self.workspaces()?;
        let toolchain = match &self.toolchain {
            Some(dir) => Toolchain::at(dir)?,
            None => Toolchain::find(log)?,
        };
        let mut plugins = BTreeMap::new();
        for workspace in &workspaces {
            for (name, component) in
                rust::build(workspace, &toolchain, self.target_dir.as_deref(), log)?
            {
                if plugins.insert(name.clone(), component).is_some() {
                    return Err(BuildError(format!(
                        "two projects make a plugin named `{name}`; rename one"
                    )));
                }
            }
        }
        if plugins.is_empty() {
            return Err(BuildError(format!(
                "`{}` makes no plugin; put `crate-type = [\"cdylib\"]` under `[lib]` in its Cargo.toml",
                self.dir.display()
            )));
        }
        Ok(Built { plugins, project: self.dir.clone() })
    }

    fn workspaces(&self) -> Result<Vec<PathBuf>, BuildError> {
        let is_rust = |dir: &PathBuf| dir.join("Cargo.toml").is_file();
        if is_rust(&self.dir) {
            return Ok(vec![self.dir.clone()]);
        }
        let shown = self.dir.display();
        if !self.dir.is_dir() {
            return Err(BuildError(format!(
                "there is no folder `{shown}`; give the folder of a plugin project"
            )));
        }
        let children = fs::read_dir(&self.dir).map_err(BuildError::io("read", &self.dir))?;
        let mut found: Vec<PathBuf> =
            children.flatten().map(|child| child.path()).filter(is_rust).collect();
        found.sort();
        if found.is_empty() {
            return Err(BuildError(format!(
                "`{shown}` holds no plugin project; it needs a Cargo.toml, or folders that have one"
            )));
        }
        Ok(found)
    }
}
