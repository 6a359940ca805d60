//! Starts compiling the files of a deploy, unless they are compiled or being compiled already.

use std::{
    collections::BTreeMap,
    path::PathBuf,
    sync::{Arc, Weak},
};

use super::{
    compilation::{Compilation, Turns, refuse},
    wasm::{Compiler, Source, Terms},
};
use crate::{
    config::{Config, WasmSettings},
    systems::release::{Artifacts, Build, Deploy, NATIVE_PLUGIN, sandbox_limits},
    util::{digest::Digest, rejection::Rejection, text::check_name},
};

/// The last build of this many plugins is kept, so that a rejected deploy is not compiled again for its next try.
const MAX_RECENT: usize = 64;
/// The terms that a file is remembered to have failed under.
const MAX_TRIED: usize = 8;

/// By plugin.
pub(crate) type Compilations = BTreeMap<String, Arc<Compilation>>;

pub(super) struct BuildCache {
    wasm: WasmSettings,
    program: Option<PathBuf>,
    /// Started for the first plugin, since a host of native systems needs none.
    compiler: Option<Arc<Compiler>>,
    turns: Arc<Turns>,
    recent: BTreeMap<String, Arc<Build>>,
    /// Each plugin's latest. One that failed is not tried again for as long as anybody holds it.
    compilations: BTreeMap<String, Weak<Compilation>>,
}

impl BuildCache {
    pub(super) fn new(wasm: &WasmSettings, program: Option<PathBuf>) -> Self {
        let (compiler, turns, recent, compilations) = Default::default();
        Self { wasm: wasm.clone(), program, compiler, turns, recent, compilations }
    }

    pub(super) fn start(
        &mut self,
        deploy: &Deploy,
        deployed: &Artifacts,
        yields: bool,
    ) -> Compilations {
        self.compilations.retain(|_, it| it.strong_count() > 0);
        let config = deploy.config.as_ref().unwrap_or(&deployed.config);
        let mut compilations = Compilations::new();
        for (name, wasm) in
            deploy.plugins.iter().filter_map(|(name, it)| Some((name, it.as_ref()?)))
        {
            let sha256 = Digest::of(wasm);
            let mut known = deployed.builds.get(name).into_iter().chain(self.recent.get(name));
            let compilation = match known.find(|build| build.sha256 == Some(sha256)) {
                Some(build) => Ok(Arc::new(Compilation::done(sha256, Ok(build.clone())))),
                None => self.find_or_start(name, wasm, sha256, config, yields),
            };
            let refused = |rejection| Arc::new(Compilation::done(sha256, Err(rejection)));
            compilations.insert(name.clone(), compilation.unwrap_or_else(refused));
        }
        compilations
    }

    pub(super) fn remember(&mut self, name: &str, build: &Arc<Build>) {
        if self.recent.insert(name.to_owned(), build.clone()).is_none()
            && self.recent.len() > MAX_RECENT
        {
            self.recent.pop_first();
        }
    }

    fn find_or_start(
        &mut self,
        name: &str,
        wasm: &Arc<[u8]>,
        sha256: Digest,
        config: &Config,
        yields: bool,
    ) -> Result<Arc<Compilation>, Rejection> {
        check_plugin_name(name)?;
        let terms = Terms {
            limits: config.limits.clone(),
            rules: config.rules,
            sandbox: sandbox_limits(name, config),
        };
        let known =
            self.compilations.get(name).and_then(Weak::upgrade).filter(|it| it.sha256 == sha256);
        let mut tried = Vec::new();
        if let Some(known) = known {
            if known.tried.contains(&terms) || !matches!(known.result(), Some(Err(_))) {
                return Ok(known);
            }
            tried
                .extend_from_slice(&known.tried[known.tried.len().saturating_sub(MAX_TRIED - 1)..]);
        }
        tried.push(terms.clone());
        let compiler = match &mut self.compiler {
            Some(compiler) => compiler,
            empty => {
                let compiler = Compiler::new(&self.wasm, self.program.clone());
                empty.insert(Arc::new(compiler.map_err(|why| refuse(name, why))?))
            }
        };
        let source = Source { plugin: name.to_owned(), bytes: wasm.clone(), sha256, terms, yields };
        let compilation =
            Arc::new(Compilation::start(compiler.clone(), self.turns.clone(), source, tried));
        self.compilations.insert(name.to_owned(), Arc::downgrade(&compilation));
        Ok(compilation)
    }
}

pub(super) fn check_plugin_name(name: &str) -> Result<(), Rejection> {
    check_name("plugin", name).map_err(|why| Rejection::new([name], why))?;
    if name == NATIVE_PLUGIN {
        let why = "that name is kept for the embedder's systems; rename the file";
        return Err(Rejection::of_plugin(name, why));
    }
    Ok(())
}
