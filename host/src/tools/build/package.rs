//! What goes into a plugin's file beside its code: its manifest, default settings and assets.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use toml::{Table, Value};

use super::{BuildError, Log, binary::append_custom, files};
use crate::{
    config::{Config, Manifest},
    plugins::wasm::{
        sections::{self, check_asset},
        stacks::{MAX_SOURCE_MAP_BYTES, SourceMap},
    },
};

pub(super) const MANIFEST_FILE: &str = "plugin.toml";
pub(super) const CONFIG_FILE: &str = "tickwright.toml";
pub(super) const ASSETS_FOLDER: &str = "assets";

/// What a language's tools made.
pub(super) struct Code {
    pub component: Vec<u8>,
    pub source_map: SourceMap,
    /// Files that it was made from, which may lie outside the project or among installed packages.
    pub inputs: Vec<PathBuf>,
}

#[derive(Clone, Debug)]
pub(super) struct Package {
    /// The component, with its source map.
    code: Vec<u8>,
    pub manifest: Table,
    pub assets: BTreeMap<String, Vec<u8>>,
}

pub(super) fn bad_file(path: &Path, why: impl std::fmt::Display) -> BuildError {
    BuildError::Failed(format!("`{}`: {why}", path.display()))
}

/// A config as its author wrote it, once it is known to be valid.
pub(super) fn config_table(bytes: &[u8], path: &Path) -> Result<Table, BuildError> {
    Config::from_bytes(bytes)
        .and_then(|_| Config::parse_like(bytes))
        .map_err(|why| bad_file(path, why))
}

/// The table under `key`, which is made if it is missing.
pub(super) fn table_at<'a>(table: &'a mut Table, key: &str) -> &'a mut Table {
    let entry = table.entry(key).or_insert_with(|| Table::new().into());
    entry.as_table_mut().expect("the file was checked, and has a table there")
}

impl Package {
    /// Gathers what is in a plugin's own folder. `is_root` says that this is the folder being built,
    /// whose config goes beside the plugin, and so do its assets unless it has a manifest.
    pub(super) fn new(
        name: &str,
        code: Code,
        dir: &Path,
        is_root: bool,
        log: Log<'_>,
    ) -> Result<Self, BuildError> {
        let Code { component, source_map, .. } = code;
        let mut package = Self { code: component, manifest: Table::new(), assets: BTreeMap::new() };
        package.add_source_map(name, source_map, log);
        let path = dir.join(MANIFEST_FILE);
        let manifest = files::read_if_there(&path)?;
        if let Some(bytes) = &manifest {
            Manifest::from_bytes(bytes).map_err(|why| bad_file(&path, why))?;
            package.manifest = Config::parse_like(bytes).map_err(|why| bad_file(&path, why))?;
        }
        if manifest.is_some() || !is_root {
            for (asset, path) in files::list(&dir.join(ASSETS_FOLDER))? {
                package.assets.insert(asset, files::read(&path)?);
            }
        }
        let path = dir.join(CONFIG_FILE);
        if !is_root && let Some(bytes) = files::read_if_there(&path)? {
            let mut config = config_table(&bytes, &path)?;
            package.take_settings(name, &mut config);
            if let Some(rest) = keys_of(&config) {
                log(&format!(
                    "warning: a plugin carries only its own settings, so {rest} of `{}` is left out; put that in the game's {CONFIG_FILE}",
                    path.display()
                ));
            }
        }
        Ok(package)
    }

    fn add_source_map(&mut self, name: &str, mut map: SourceMap, log: Log<'_>) {
        let encode = |map: &SourceMap| {
            let mut bytes = Vec::new();
            ciborium::into_writer(map, &mut bytes).expect("a vector takes any write");
            bytes
        };
        let mut bytes = encode(&map);
        if bytes.len() > MAX_SOURCE_MAP_BYTES {
            log(&format!(
                "warning: `{name}` has too many lines to list, so its faults and profiles will name none; split it"
            ));
            map = SourceMap::default();
            bytes = encode(&map);
        }
        append_custom(&mut self.code, sections::SOURCE_MAP, &bytes);
    }

    /// Moves `[plugins.NAME]` out of a config, and makes it the plugin's defaults.
    pub(super) fn take_settings(&mut self, name: &str, config: &mut Table) {
        if let Some(Value::Table(settings)) = table_at(config, "plugins").remove(name) {
            table_at(&mut self.manifest, "settings").extend(settings);
        }
    }

    pub(super) fn to_file(&self, name: &str) -> Result<Vec<u8>, BuildError> {
        let refuse = |why| BuildError::Failed(format!("`{name}` cannot be packed: {why}"));
        let mut file = self.code.clone();
        if !self.manifest.is_empty() {
            let text = self.manifest.to_string();
            Manifest::from_bytes(text.as_bytes())
                .map_err(|why| refuse(format!("its manifest: {why}")))?;
            append_custom(&mut file, sections::MANIFEST, text.as_bytes());
        }
        for (count, (asset, bytes)) in self.assets.iter().enumerate() {
            check_asset(asset, count).map_err(refuse)?;
            append_custom(&mut file, &format!("{}{asset}", sections::ASSET), bytes);
        }
        Ok(file)
    }
}

/// What a config still holds, in words, if it holds anything.
pub(super) fn keys_of(config: &Table) -> Option<String> {
    let has_any = |(_, value): &(&String, &Value)| value.as_table().is_none_or(|it| !it.is_empty());
    let keys: Vec<String> =
        config.iter().filter(has_any).map(|(key, _)| format!("`{key}`")).collect();
    (!keys.is_empty()).then(|| keys.join(", "))
}
