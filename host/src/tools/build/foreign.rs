//! Builds a project that is not Rust, unless its sources are as they were.
//!
//! Some tools give other bytes each time, which would reload and recompile a plugin for nothing.

use std::{fs, path::Path};

use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use super::{
    BuildError, Language, Log, c, javascript, language::SDK_FOLDER, output::write_if_changed,
    python, wit,
};
use crate::util::kit;

const SOURCE_ENDINGS: [&str; 5] = ["py", "js", "mjs", "cjs", "json"];

pub(super) fn build(
    language: Language,
    dir: &Path,
    name: &str,
    log: Log<'_>,
) -> Result<Vec<u8>, BuildError> {
    language.write_sdk(dir)?;
    let (last, sources) = (dir.join(SDK_FOLDER).join("last-build"), fingerprint(language, dir)?);
    if let Some(component) =
        fs::read(&last).ok().as_deref().and_then(|it| it.strip_prefix(&sources))
    {
        return Ok(component.to_vec());
    }
    let scratch = tempfile::tempdir().map_err(BuildError::io("write to", &std::env::temp_dir()))?;
    let tool = match language {
        Language::C => c::build,
        Language::Python => python::build,
        _ => javascript::build,
    };
    let component = tool(dir, name, &scratch.path().join("plugin.wasm"), log)?;
    // A C build is quick and repeats itself, and may include files from anywhere.
    if language != Language::C {
        write_if_changed(&last, &[&sources[..], &component].concat())?;
    }
    Ok(component)
}

fn fingerprint(language: Language, dir: &Path) -> Result<[u8; 32], BuildError> {
    let mut hash = Sha256::new().chain_update(env!("CARGO_PKG_VERSION")).chain_update(wit());
    for (_, bytes) in kit::files(language.name()) {
        hash.update(Sha256::digest(bytes));
    }
    let is_own = |entry: &walkdir::DirEntry| {
        entry.depth() == 0
            || !(entry.file_name().as_encoded_bytes().starts_with(b".")
                || entry.path().ends_with("node_modules/tickwright"))
    };
    for entry in WalkDir::new(dir)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_own)
        .flatten()
    {
        let path = entry.path();
        if entry.file_type().is_file()
            && path.extension().is_some_and(|ending| SOURCE_ENDINGS.iter().any(|it| ending == *it))
        {
            hash.update(path.strip_prefix(dir).unwrap_or(path).as_os_str().as_encoded_bytes());
            hash.update(Sha256::digest(fs::read(path).map_err(BuildError::io("read", path))?));
        }
    }
    Ok(hash.finalize().into())
}
