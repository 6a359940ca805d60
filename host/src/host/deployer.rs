//! Prepares deploys away from the tick thread, and swaps them in on it.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use parking_lot::Mutex;

use super::{
    Host, Inbox, exclusive,
    inbox::{Input, MAX_STAGED},
};
use crate::{
    config::{Config, WasmSettings},
    deploy::{Build, Deploy, Lineup, NATIVE_PLUGIN, Release},
    executor::{Graph, GraphMaker, SystemReport},
    rejection::Rejection,
    schema::DataId,
    system::Declared,
    text::check_name,
    wasm::Compiler,
    world::Digest,
};

/// Builds from rejected deploys that are kept, so that another try need not compile them again.
const MAX_BENCHED: usize = 64;
/// Deploys that are remembered for a report, if no tick comes to take them.
const MAX_UNREPORTED: usize = 256;

/// A build of a plugin that went live.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Loaded {
    /// The plugin's name.
    pub plugin: String,
    /// Counts the builds that have run under this name, from 1.
    pub generation: u64,
    /// Of the plugin's file.
    pub sha256: Digest,
}

/// A deploy that went live.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Deployed {
    /// The first tick that runs with it.
    pub tick: u64,
    /// Plugins that it added or replaced.
    pub loaded: Vec<Loaded>,
    /// Plugins that it removed.
    pub removed: Vec<String>,
    /// Whether it changed the config.
    pub config_changed: bool,
    /// Whether it changed the assets.
    pub assets_changed: bool,
    /// How long the swap held the tick thread.
    pub pause: Duration,
}

pub(super) struct Staged {
    pub release: Arc<Release>,
    graph: Graph,
    summary: Deployed,
}

struct Workshop {
    graphs: GraphMaker,
    wasm: WasmSettings,
    /// Started for the first plugin, since a host of native systems needs none.
    compiler: Option<Compiler>,
    generations: BTreeMap<String, u64>,
    benched: BTreeMap<String, Arc<Build>>,
}

/// Prepares deploys for one host. It can be cloned and sent to any thread.
#[derive(Clone)]
pub struct Deployer {
    /// Its lock makes deploys follow one another.
    workshop: Arc<Mutex<Workshop>>,
    inbox: Inbox,
}

impl Deployer {
    pub(super) fn new(graphs: GraphMaker, inbox: Inbox, config: &Config) -> Self {
        let (generations, benched) = Default::default();
        let workshop =
            Workshop { graphs, wasm: config.wasm.clone(), compiler: None, generations, benched };
        Self { workshop: Arc::new(Mutex::new(workshop)), inbox }
    }

    /// Compiles, instantiates and checks the changes on the calling thread. If all is well they
    /// go live before the host's next tick, whose report tells of them.
    pub fn stage(&self, deploy: &Deploy) -> Result<(), Rejection> {
        let mut workshop = self.workshop.lock();
        if !self.inbox.has_room_for_a_deploy() {
            return Err(Rejection::new(
                [],
                format!("{MAX_STAGED} deploys wait for a tick already; try again after one"),
            ));
        }
        let base = self.inbox.newest();
        let staged = workshop.prepare(&base, base.lineup.clone(), deploy)?;
        let Deployed { loaded, removed, config_changed, assets_changed, .. } = &staged.summary;
        if !loaded.is_empty() || !removed.is_empty() || *config_changed || *assets_changed {
            self.inbox.stage(staged);
        }
        Ok(())
    }

    pub(super) fn stage_first(&self, lineup: Lineup, deploy: &Deploy) -> Result<(), Rejection> {
        self.inbox.stage(self.workshop.lock().prepare(&Release::default(), lineup, deploy)?);
        Ok(())
    }
}

impl Workshop {
    fn prepare(
        &mut self,
        base: &Release,
        mut lineup: Lineup,
        deploy: &Deploy,
    ) -> Result<Staged, Rejection> {
        let mut summary = Deployed::default();
        if let Some(config) = deploy.config.as_ref().filter(|&config| *config != *lineup.config) {
            config.validate().map_err(|error| Rejection::new([], error.to_string()))?;
            if let Some(setting) = lineup.config.needs_restart(config) {
                let reason = format!(
                    "`{setting}` cannot change in a running host; restart it, or put the old value back"
                );
                return Err(Rejection::new([], reason));
            }
            (lineup.config, summary.config_changed) = (Arc::new(config.clone()), true);
        }
        if let Some(assets) = deploy.assets.as_ref().filter(|&assets| *assets != *lineup.assets) {
            (lineup.assets, summary.assets_changed) = (Arc::new(assets.clone()), true);
        }
        for (name, wasm) in &deploy.plugins {
            self.change_plugin(name, wasm.as_deref(), &mut lineup, &mut summary)?;
        }

        let release = Arc::new(base.succeed(lineup)?);
        let unchanged = |plugin: &str| {
            let builds = base.lineup.builds.get(plugin).zip(release.lineup.builds.get(plugin));
            !summary.assets_changed && builds.is_some_and(|(old, new)| Arc::ptr_eq(old, new))
        };
        let graph = self
            .graphs
            .make(&release.plan, &release.bindings, |system| !unchanged(&system.declared.plugin))?;

        for Loaded { plugin, generation, .. } in &summary.loaded {
            self.generations.insert(plugin.clone(), *generation);
            self.benched.remove(plugin);
        }
        Ok(Staged { release, graph, summary })
    }

    fn change_plugin(
        &mut self,
        name: &str,
        wasm: Option<&[u8]>,
        lineup: &mut Lineup,
        summary: &mut Deployed,
    ) -> Result<(), Rejection> {
        check_name("plugin", name).map_err(|why| Rejection::new([name], why))?;
        if name == NATIVE_PLUGIN {
            return Err(Rejection::of_plugin(
                name,
                "that name is kept for the embedder's systems; rename the file",
            ));
        }
        let Some(wasm) = wasm else {
            summary.removed.extend(lineup.builds.remove(name).map(|_| name.to_owned()));
            return Ok(());
        };
        let sha256 = Digest::of(wasm);
        if lineup.builds.get(name).is_some_and(|build| build.sha256 == Some(sha256)) {
            return Ok(());
        }
        let build = match self.benched.get(name).filter(|build| build.sha256 == Some(sha256)) {
            Some(build) => build.clone(),
            None => self.compile(name, wasm, sha256, &lineup.config)?,
        };
        lineup.builds.insert(name.to_owned(), build);
        let generation = self.generations.get(name).map_or(1, |previous| previous + 1);
        summary.loaded.push(Loaded { plugin: name.to_owned(), generation, sha256 });
        Ok(())
    }

    fn compile(
        &mut self,
        name: &str,
        wasm: &[u8],
        sha256: Digest,
        config: &Config,
    ) -> Result<Arc<Build>, Rejection> {
        let refuse = |why: String| Rejection::new([name], format!("`{name}.wasm`: {why}"));
        let compiler = match &mut self.compiler {
            Some(compiler) => compiler,
            empty => empty.insert(Compiler::new(&self.wasm).map_err(refuse)?),
        };
        let (specs, program) = compiler.load(wasm, &config.limits).map_err(refuse)?;
        let build = Arc::new(Build {
            sha256: Some(sha256),
            systems: Declared::all_of(name, specs, &program)?,
        });
        if self.benched.len() >= MAX_BENCHED {
            self.benched.pop_first();
        }
        self.benched.insert(name.to_owned(), build.clone());
        Ok(build)
    }
}

impl Host {
    /// Takes in all that waits in the inbox.
    pub(super) fn take_inputs(&mut self) {
        for input in self.inbox.take() {
            match input {
                Input::Event(event, row) => {
                    exclusive(&mut self.world).queue_mut(event).inject(&row)
                }
                Input::Deploy(staged) => self.swap(*staged),
            }
        }
    }

    fn swap(&mut self, Staged { release, graph, summary }: Staged) {
        let start = self.clock.now();
        let world = exclusive(&mut self.world);
        world.adopt(release.catalog.clone());
        let events = &release.bindings.events;
        let abandoned: Vec<DataId> = self
            .release
            .bindings
            .events
            .keys()
            .copied()
            .filter(|it| !events.contains_key(it))
            .collect();
        abandoned.into_iter().for_each(|event| world.queue_mut(event).rewire(0, &[]));
        for (&event, wiring) in events {
            world.queue_mut(event).rewire(wiring.producers, &wiring.consumers);
        }
        self.executor.install(graph, world);
        self.report.systems = release
            .plan
            .systems
            .iter()
            .map(|system| SystemReport::new(system.name.clone()))
            .collect();
        self.executor.retire(std::mem::replace(&mut self.release, release));

        if self.unreported.len() == MAX_UNREPORTED {
            self.unreported.remove(0);
        }
        let pause = self.clock.now().saturating_sub(start);
        self.unreported.push(Deployed { tick: self.ticks, pause, ..summary });
    }
}
