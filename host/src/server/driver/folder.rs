//! A folder of plugins, as it is read at start-up.

use std::{
    io,
    path::{Path, PathBuf},
};

use super::scan::{Contents, FileKey, Listing, Scanner};
use crate::{
    config::Config,
    host::{Host, HostBuilder},
    persistence::files::shown,
    systems::{api::Assets, release::sandbox_limits},
};

const CONFIG_FILE: &str = "tickwright.toml";

/// A folder or file that cannot be used, with the cause and the remedy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct FolderError(String);

type Adjust = Box<dyn Fn(&mut Config) + Send>;

/// A folder of `*.wasm` plugins, with an optional `tickwright.toml` and `assets/`, as it was read.
pub struct PluginFolder {
    pub(super) scanner: Scanner,
    pub(super) listing: Listing,
    pub(super) config: Config,
    /// The config file was asked for by name, so its absence is an error.
    needs_config: bool,
    adjust: Adjust,
}

crate::util::text::debug_by_name!(PluginFolder);

impl PluginFolder {
    /// Reads the folder.
    pub fn open(dir: impl Into<PathBuf>) -> Result<Self, FolderError> {
        Self::open_with(dir, None, |_| {})
    }

    /// Reads the folder, with its config from another file if one is given. `adjust` has the last
    /// word on the settings, now and whenever the file changes.
    pub fn open_with(
        dir: impl Into<PathBuf>,
        config: Option<&Path>,
        adjust: impl Fn(&mut Config) + Send + 'static,
    ) -> Result<Self, FolderError> {
        let dir = dir.into();
        let unreadable = |error: io::Error| {
            let dir = shown(&dir);
            FolderError(match error.kind() {
                io::ErrorKind::NotFound => format!(
                    "there is no folder `{dir}`; make one with `tickwright build PROJECT --out {dir}`"
                ),
                io::ErrorKind::NotADirectory => {
                    format!("`{dir}` is a file; give the folder that holds the plugins")
                }
                _ => format!("cannot read the folder `{dir}`: {error}"),
            })
        };
        std::fs::read_dir(&dir).map_err(unreadable)?;

        let scanner =
            Scanner::new(dir.clone(), config.map_or_else(|| dir.join(CONFIG_FILE), Path::to_owned));
        let mut folder = Self {
            scanner,
            listing: Listing::new(),
            config: Config::default(),
            needs_config: config.is_some(),
            adjust: Box::new(adjust),
        };
        // The config comes first, as it holds the limits on the other files.
        let file = folder.scanner.scan_config();
        folder.config = folder.parse_config(file.as_ref()).map_err(FolderError)?;
        folder.listing = folder.scanner.scan(&folder.config.limits).map_err(unreadable)?;
        folder.listing.remove(&FileKey::Config);
        if let Some(file) = file {
            folder.listing.insert(FileKey::Config, file);
        }
        for (entry, file) in &folder.listing {
            match (entry, file) {
                (FileKey::Plugin(name), Err(_))
                    if sandbox_limits(name, &folder.config).is_some() => {}
                (_, Err(why)) => return Err(FolderError(why.clone())),
                _ => {}
            }
        }
        Ok(folder)
    }

    /// A builder that holds the folder's config, plugins and assets.
    pub fn host_builder(&self) -> HostBuilder {
        let mut builder = Host::builder()
            .config(self.config.clone())
            .assets(assets(&self.listing).unwrap_or_default());
        for (entry, file) in &self.listing {
            let FileKey::Plugin(name) = entry else { continue };
            builder = match file {
                Ok(contents) => builder.plugin(name, contents.bytes.clone()),
                Err(why) => builder.unreadable_plugin(name, why),
            };
        }
        builder
    }

    pub(super) fn parse_config(
        &self,
        file: Option<&Result<Contents, String>>,
    ) -> Result<Config, String> {
        if self.needs_config && file.is_none() {
            return Err(format!(
                "there is no config file `{}`; check the path",
                shown(&self.scanner.config)
            ));
        }
        let bytes =
            file.map(|file| file.as_ref().map(|contents| &contents.bytes[..])).transpose()?;
        let mut config = Config::from_bytes(bytes.unwrap_or_default())
            .map_err(|error| format!("`{}`: {error}", shown(&self.scanner.config)))?;
        (self.adjust)(&mut config);
        Ok(config)
    }
}

pub(super) fn assets(listing: &Listing) -> Result<Assets, String> {
    let mut assets = Assets::default();
    for (entry, file) in listing {
        if let FileKey::Asset(name) = entry {
            assets.insert(name, file.as_ref()?.bytes.clone());
        }
    }
    Ok(assets)
}
