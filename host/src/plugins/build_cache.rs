//! Turns the bytes of a deploy into builds.

use std::{collections::BTreeMap, sync::Arc};

use crate::{
    config::{Limits, WasmSettings},
    plugins::wasm::Compiler,
    systems::{
        api::Declared,
        release::{Artifacts, Build, Deploy, NATIVE_PLUGIN},
    },
    util::{digest::Digest, rejection::Rejection, text::check_name},
};

/// The last build of this many plugins is kept, so that a rejected deploy is not compiled again for its next try.
const MAX_RECENT: usize = 64;

/// A deploy's builds by plugin. `None` removes the plugin.
pub(super) type Builds = BTreeMap<String, Option<Arc<Build>>>;

pub(super) struct BuildCache {
    wasm: WasmSettings,
    /// Started for the first plugin, since a host of native systems needs none.
    compiler: Option<Compiler>,
    recent: BTreeMap<String, Arc<Build>>,
}

impl BuildCache {
    pub(super) fn new(wasm: &WasmSettings) -> Self {
        Self { wasm: wasm.clone(), compiler: None, recent: BTreeMap::new() }
    }

    pub(super) fn make(
        &mut self,
        deploy: &Deploy,
        live: &Artifacts,
        limits: &Limits,
    ) -> Result<Builds, Rejection> {
        let mut builds = Builds::new();
        for (name, wasm) in &deploy.plugins {
            check_name("plugin", name).map_err(|why| Rejection::new([name.as_str()], why))?;
            if name == NATIVE_PLUGIN {
                return Err(Rejection::of_plugin(
                    name,
                    "that name is kept for the embedder's systems; rename the file",
                ));
            }
            let build = wasm.as_ref().map(|wasm| self.find_or_compile(name, wasm, live, limits));
            builds.insert(name.clone(), build.transpose()?);
        }
        Ok(builds)
    }

    fn find_or_compile(
        &mut self,
        name: &str,
        wasm: &Arc<[u8]>,
        live: &Artifacts,
        limits: &Limits,
    ) -> Result<Arc<Build>, Rejection> {
        let sha256 = Digest::of(wasm);
        let mut known = live.builds.get(name).into_iter().chain(self.recent.get(name));
        if let Some(build) = known.find(|build| build.sha256 == Some(sha256)) {
            return Ok(build.clone());
        }
        let refuse = |why: String| Rejection::new([name], format!("`{name}.wasm`: {why}"));
        let compiler = match &mut self.compiler {
            Some(compiler) => compiler,
            empty => empty.insert(Compiler::new(&self.wasm).map_err(refuse)?),
        };
        let (specs, program) = compiler.load(name, wasm, sha256, limits).map_err(refuse)?;
        let build =
            Build::from_file(sha256, wasm.clone(), Declared::all_of(name, specs, &program)?);
        if self.recent.len() >= MAX_RECENT {
            self.recent.pop_first();
        }
        self.recent.insert(name.to_owned(), build.clone());
        Ok(build)
    }
}
