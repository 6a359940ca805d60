//! Warns of what looks like part of a project, and is not built.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::{
    Language, Log, files,
    package::{ASSETS_FOLDER, CONFIG_FILE, MANIFEST_FILE},
};

/// `built` has the language, if it has an SDK, and the canonical folder of each plugin.
pub(super) fn warn(root: &Path, built: &[(Option<Language>, PathBuf)], log: Log<'_>) {
    let whole = fs::canonicalize(root).unwrap_or_default();
    for path in files::authored(&whole)
        .filter(|it| !it.iter().skip(whole.iter().count()).any(|part| part == ASSETS_FOLDER))
    {
        let (dir, shown) =
            (path.parent().unwrap_or(&whole), root.join(files::relative(&path, &whole)));
        let is_built = built.iter().any(|it| it.1 == dir);
        if path.ends_with(MANIFEST_FILE)
            && !is_built
            && Language::of_project(dir).is_none_or(|it| it == Language::Rust)
        {
            log(&format!(
                "warning: `{}` is left out, as no plugin is built from its folder; give each plugin its own",
                shown.display()
            ));
        }
        let Some(language) = Language::of_marker(&path) else { continue };
        let is_same_sdk =
            |other: Option<Language>| other.map(Language::sdk) == Some(language.sdk());
        let is_library = language == Language::Rust
            && !fs::read_to_string(&path).is_ok_and(|it| it.contains("cdylib"));
        // A module of a script may well be called `plugin`, and a C build warns for itself.
        let is_module = language != Language::Rust
            && built.iter().any(|it| is_same_sdk(it.0) && dir.starts_with(&it.1))
            && ![MANIFEST_FILE, CONFIG_FILE].iter().any(|it| dir.join(it).exists());
        if !is_library && !is_module && !built.iter().any(|it| is_same_sdk(it.0) && it.1 == dir) {
            log(&format!(
                "warning: the plugin of `{}` is left out; build its folder by itself, or put it directly in a folder of projects",
                shown.display()
            ));
        }
    }
}
