//! The languages that plugins can be built from, and what Tickwright writes into their projects.

use std::{
    fs,
    path::{Path, PathBuf},
    str::FromStr,
};

use super::{BuildError, files::write_if_changed};
use crate::util::{kit, text::suggest};

/// Where a project's copy of its SDK lies.
pub(super) const SDK_FOLDER: &str = ".tickwright";

/// A language with an SDK.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Language {
    /// A project has `Cargo.toml`.
    Rust,
    /// A project has `plugin.c`.
    C,
    /// A project has `plugin.py`.
    Python,
    /// A project has `plugin.js`.
    JavaScript,
    /// A project has `plugin.ts`.
    TypeScript,
    /// A project has `plugin.cpp`.
    Cpp,
    /// A project has `plugin.lua`.
    Lua,
}

/// Each with its name in commands and among the templates, and the file that marks a project.
const LANGUAGES: [(Language, &str, &str); 7] = [
    (Language::Rust, "rust", "Cargo.toml"),
    (Language::C, "c", "plugin.c"),
    (Language::Python, "python", "plugin.py"),
    (Language::JavaScript, "js", "plugin.js"),
    (Language::TypeScript, "ts", "plugin.ts"),
    (Language::Cpp, "cpp", "plugin.cpp"),
    (Language::Lua, "lua", "plugin.lua"),
];

impl FromStr for Language {
    type Err = BuildError;

    fn from_str(name: &str) -> Result<Self, BuildError> {
        let found = LANGUAGES.iter().find(|it| it.1 == name).map(|it| it.0);
        found.ok_or_else(|| {
            BuildError::Failed(format!(
                "there is no SDK of that name; {}",
                suggest(name, Self::names())
            ))
        })
    }
}

/// The text of the WIT package, `tickwright:plugin`.
pub fn wit() -> &'static str {
    kit::file("rust/wit", "plugin.wit")
        .and_then(|bytes| str::from_utf8(bytes).ok())
        .expect("the kit has it")
}

/// The files that mark a project, for a message.
pub(super) fn markers() -> String {
    LANGUAGES.map(|it| it.2).join(", ")
}

/// Kit files have names that neither git nor cargo acts on.
fn real_path(dir: &Path, name: &str) -> PathBuf {
    dir.join(name.trim_end_matches(".in").replace("dot-", "."))
}

/// Writes one of the kit's folders into a project's folder for SDKs.
pub(super) fn write_kit(folder: &str, project: &Path) -> Result<(), BuildError> {
    let dir = project.join(SDK_FOLDER).join(folder);
    for (name, bytes) in kit::files(folder) {
        let filled = name.ends_with(".in").then(|| {
            String::from_utf8_lossy(bytes).replace("{{version}}", env!("CARGO_PKG_VERSION"))
        });
        write_if_changed(
            &real_path(&dir, name),
            filled.as_ref().map_or(bytes, |text| text.as_bytes()),
        )?;
    }
    Ok(())
}

impl Language {
    /// What each is called on the command line.
    #[doc(hidden)]
    pub fn names() -> impl Iterator<Item = &'static str> + Clone {
        LANGUAGES.iter().map(|it| it.1)
    }

    pub(super) fn name(self) -> &'static str {
        LANGUAGES[self as usize].1
    }

    /// The file that marks a project, which for a script is also where it starts.
    pub(super) fn marker(self) -> &'static str {
        LANGUAGES[self as usize].2
    }

    /// The language whose SDK this one uses.
    pub(super) fn sdk(self) -> Self {
        match self {
            Self::TypeScript => Self::JavaScript,
            Self::Cpp => Self::C,
            other => other,
        }
    }

    pub(super) fn of_project(dir: &Path) -> Option<Self> {
        LANGUAGES.iter().find(|it| dir.join(it.2).is_file()).map(|it| it.0)
    }

    /// The language whose projects are marked by a file of this name.
    pub(super) fn of_marker(file: &Path) -> Option<Self> {
        LANGUAGES.iter().find(|it| file.ends_with(it.2)).map(|it| it.0)
    }

    /// Brings the project's copy of the SDK to this version.
    pub(super) fn write_sdk(self, project: &Path) -> Result<(), BuildError> {
        write_kit(self.sdk().name(), project)
    }

    /// Makes a working project in a folder that is new or empty, and whose name is the plugin's.
    pub fn create_project(self, dir: &Path) -> Result<(), BuildError> {
        self.create(dir, &["any", self.name()], &[])
    }

    /// Makes a project for a mod. Each of `texts` fills the templates' mark of that name.
    #[doc(hidden)]
    pub fn create_mod(self, dir: &Path, texts: &[(&str, &str)]) -> Result<(), BuildError> {
        self.create(dir, &[self.name(), "mod/any", &format!("mod/{}", self.name())], texts)
    }

    /// A later template's file replaces an earlier one's.
    fn create(
        self,
        dir: &Path,
        templates: &[&str],
        texts: &[(&str, &str)],
    ) -> Result<(), BuildError> {
        let name = super::plugin_name(dir)?;
        let is_plain = name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        if !is_plain || name.len() > 64 {
            return Err(BuildError::Failed(format!(
                "`{name}` cannot name a project; use up to 64 letters, digits, `-` or `_`, beginning with a letter"
            )));
        }
        if ["native", "tickwright", "tickwright-sdk"].contains(&name.as_str()) {
            return Err(BuildError::Failed(format!(
                "the name `{name}` is the host's own; choose another"
            )));
        }
        if dir.exists() && !fs::read_dir(dir).is_ok_and(|mut entries| entries.next().is_none()) {
            return Err(BuildError::Failed(format!(
                "`{}` is there already; choose another name, or remove it",
                dir.display()
            )));
        }
        let ident = name.replace('-', "_");
        let texts = [&[("name", &*name), ("ident", &ident)], texts].concat();
        for template in templates {
            for (path, bytes) in kit::files(&format!("templates/{template}")) {
                let mut text = String::from_utf8_lossy(bytes).into_owned();
                for (mark, filling) in &texts {
                    text = text.replace(&format!("{{{{{mark}}}}}"), filling);
                }
                write_if_changed(&real_path(dir, path), text.as_bytes())?;
            }
        }
        self.write_sdk(dir)
    }
}
