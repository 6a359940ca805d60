//! Writes what was built into a folder, and destroys nothing that is there.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use toml::{Table, Value};

use super::{
    BuildError,
    files::{self, Writes},
    package::{ASSETS_FOLDER, CONFIG_FILE, Package, config_table, keys_of, table_at},
    record::{Author, Origin, Record},
};
use crate::util::digest::Digest;

const WEB_FOLDER: &str = "web";
/// Where a file goes that a build replaces and did not write.
const REPLACED_FOLDER: &str = ".replaced";

type Packages = BTreeMap<String, Package>;

/// The result of a build, in memory.
#[derive(Clone, Debug)]
pub struct Built {
    plugins: BTreeMap<String, Vec<u8>>,
    packages: Packages,
    project: PathBuf,
    /// Whether the project's own assets are in its plugin.
    carries_assets: bool,
    writes_web: bool,
    pub(super) inputs: Vec<PathBuf>,
}

impl Built {
    pub(super) fn new(
        packages: Packages,
        project: PathBuf,
        carries_assets: bool,
        inputs: Vec<PathBuf>,
    ) -> Result<Self, BuildError> {
        let file =
            |(name, package): (&String, &Package)| Ok((name.clone(), package.to_file(name)?));
        let plugins = packages.iter().map(file).collect::<Result<_, _>>()?;
        Ok(Self { plugins, packages, project, carries_assets, writes_web: true, inputs })
    }

    /// Each plugin's name and the bytes of its file.
    pub fn plugins(&self) -> &BTreeMap<String, Vec<u8>> {
        &self.plugins
    }

    /// Leaves out the web client, for a folder that is only to be run.
    #[doc(hidden)]
    #[must_use]
    pub fn without_web(self) -> Self {
        Self { writes_web: false, ..self }
    }

    /// The project's files that go beside its plugins, by their paths there.
    fn loose_files(&self, with_web: bool) -> Result<BTreeMap<String, PathBuf>, BuildError> {
        let mut all = BTreeMap::new();
        let mut add = |folder: &str, files: BTreeMap<String, PathBuf>| {
            all.extend(files.into_iter().map(|(name, path)| (format!("{folder}/{name}"), path)));
        };
        if !self.carries_assets {
            add(ASSETS_FOLDER, files::list(&self.project.join(ASSETS_FOLDER))?);
        }
        // The plugins run without the web client, so trouble there fails no build.
        match with_web.then(|| files::list(&self.project.join(WEB_FOLDER))) {
            Some(Ok(files)) => add(WEB_FOLDER, files),
            Some(Err(error)) => tracing::warn!("the web client is left out: {error}"),
            None => {}
        }
        all.extend(
            Some((CONFIG_FILE.to_owned(), self.project.join(CONFIG_FILE)))
                .filter(|it| it.1.exists()),
        );
        Ok(all)
    }

    /// Writes the plugins and the project's `tickwright.toml`, `assets/` and `web/` into `out`, and
    /// gives their paths.
    ///
    /// A file there that this project did not write stays, with a warning in the log, and the plugins
    /// carry their own settings or assets instead. Changed files are renamed into place in one burst,
    /// so that a host that watches `out` deploys them together.
    pub fn write_to(&self, out: &Path) -> Result<Vec<PathBuf>, BuildError> {
        let whole = fs::canonicalize(&self.project).unwrap_or_default();
        let project = whole.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let author = Author { project, plugins: self.plugins.keys().cloned().collect() };
        let mut folder =
            Folder { out, record: Record::read(out, author)?, writes: Writes::default() };
        let mut packages = self.packages.clone();
        for (name, source) in self.loose_files(self.writes_web)? {
            let bytes = files::read(&source)?;
            if !folder.put(&name, &bytes, false)? {
                let instead = carry(&mut packages, &name, &source, bytes)?;
                tracing::warn!(
                    "`{}` clashes with this project's, and is kept; {instead}",
                    out.join(name).display()
                );
            }
        }
        for (name, package) in &packages {
            folder.put(&format!("{name}.wasm"), &package.to_file(name)?, true)?;
        }
        let paths = folder.writes.commit()?;
        folder.record.write(out)?;
        Ok(paths)
    }

    /// Fills a scratch folder with a built game, and with these plugins as its mods: limited, and granted
    /// what their manifests ask for unless the config has terms for them. `config` stands in for the
    /// game's. Gives the files' paths.
    #[doc(hidden)]
    pub fn write_with_game(
        &self,
        game: &Path,
        config: Option<&[u8]>,
        out: &Path,
    ) -> Result<Vec<PathBuf>, BuildError> {
        let (mut writes, mut packages) = (Writes::default(), self.packages.clone());
        for (name, source) in self.loose_files(false)? {
            let instead = carry(&mut packages, &name, &source, files::read(&source)?)?;
            if name == CONFIG_FILE {
                tracing::warn!("a mod runs under the game's config; {instead}");
            }
        }
        let entries = fs::read_dir(game).map_err(BuildError::io("read the game's folder", game))?;
        let is_plugin = |it: &PathBuf| {
            it.extension() == Some("wasm".as_ref())
                && !it.file_name().is_some_and(files::is_ignored)
        };
        let plugins: Vec<PathBuf> =
            entries.flatten().map(|it| it.path()).filter(is_plugin).collect();
        if plugins.is_empty() {
            return Err(BuildError::Failed(format!(
                "`{}` holds no plugin; name a folder of `.wasm` files, such as `tickwright build` makes",
                game.display()
            )));
        }
        for path in plugins
            .iter()
            .filter(|it| !packages.keys().any(|name| it.file_stem() == Some(name.as_ref())))
        {
            writes.copy(path, &out.join(files::relative(path, game)))?;
        }
        for (name, path) in files::list(&game.join(ASSETS_FOLDER))? {
            writes.copy(&path, &out.join(ASSETS_FOLDER).join(name))?;
        }
        let mut config = match config {
            Some(bytes) => config_table(bytes, Path::new(CONFIG_FILE))?,
            None => {
                let path = game.join(CONFIG_FILE);
                config_table(&files::read_if_there(&path)?.unwrap_or_default(), &path)?
            }
        };
        for (name, package) in &packages {
            limit(table_at(&mut config, "sandbox"), name, &package.manifest);
            writes.add(&out.join(format!("{name}.wasm")), &package.to_file(name)?)?;
        }
        writes.add(&out.join(CONFIG_FILE), config.to_string().as_bytes())?;
        writes.commit()
    }
}

fn limit(sandbox: &mut Table, plugin: &str, manifest: &Table) {
    if let Some(Value::Array(trusted)) = sandbox.get_mut("trusted") {
        trusted.retain(|it| it.as_str() != Some(plugin));
    }
    let asked =
        manifest.iter().filter(|(key, _)| ["grants", "may_despawn"].contains(&key.as_str()));
    let terms: Table = asked.map(|(key, value)| (key.clone(), value.clone())).collect();
    table_at(sandbox, "limited").entry(plugin).or_insert(terms.into());
}

/// Puts what the plugins can carry of a file into them, and says what became of it.
fn carry(
    packages: &mut Packages,
    name: &str,
    source: &Path,
    bytes: Vec<u8>,
) -> Result<String, BuildError> {
    if let Some(asset) = name.strip_prefix(ASSETS_FOLDER).and_then(|it| it.strip_prefix('/')) {
        for package in packages.values_mut() {
            package.assets.entry(asset.to_owned()).or_insert_with(|| bytes.clone());
        }
        return Ok(format!("the project's plugins carry their own `{asset}` instead"));
    }
    if name != CONFIG_FILE {
        return Ok(format!(
            "`{}` is left out; to use it, first delete the one that is kept",
            source.display()
        ));
    }
    let mut config = config_table(&bytes, source)?;
    for (plugin, package) in packages {
        package.take_settings(plugin, &mut config);
    }
    let rest =
        keys_of(&config).map(|rest| format!(", and {rest} there is left out")).unwrap_or_default();
    Ok(format!("the plugins carry their own settings of `{}` as defaults{rest}", source.display()))
}

struct Folder<'a> {
    out: &'a Path,
    record: Record,
    writes: Writes,
}

impl Folder<'_> {
    /// Gives false if another's file is in the way. A plugin replaces even that, and a copy is kept.
    fn put(&mut self, name: &str, bytes: &[u8], is_plugin: bool) -> Result<bool, BuildError> {
        let path = self.out.join(name);
        let shown = path.display();
        if let Some(old) = files::read_if_there(&path)? {
            match self.record.origin(name, &old) {
                Origin::Other if old == bytes && !is_plugin => {
                    return self.writes.add(&path, bytes).map(|()| true);
                }
                _ if old == bytes => {}
                Origin::Own => {}
                Origin::Other if !is_plugin => return Ok(false),
                Origin::Edited if !is_plugin => {
                    if !self.record.has_written(name, bytes) {
                        tracing::warn!(
                            "`{shown}` was edited there, and is kept; delete it to get the project's newer one"
                        );
                    }
                    return Ok(true);
                }
                _ => {
                    let copy = self
                        .out
                        .join(REPLACED_FOLDER)
                        .join(format!("{name}.{:016x}", Digest::of(&old).short()));
                    files::write_if_changed(&copy, &old)?;
                    tracing::warn!(
                        "`{shown}` is not known to be this project's, so the old one is kept as `{}`",
                        copy.display()
                    );
                }
            }
        }
        self.record.note(name, bytes);
        self.writes.add(&path, bytes).map(|()| true)
    }
}
