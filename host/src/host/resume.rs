//! A host's first deploy, into an empty world or a restored one.

use std::{collections::BTreeMap, sync::Arc};

use super::{Host, asking::answer_to};
use crate::{
    config::Config,
    deploy::{Deploy, Lineup},
    journal::Input,
    rejection::Rejection,
    snapshot::Manifest,
    world::Digest,
};

impl Host {
    pub(super) fn deploy_first(
        &mut self,
        lineup: Lineup,
        deploy: &Deploy,
    ) -> Result<(), Rejection> {
        let staging = self.deployer.stage_first(lineup, deploy)?;
        self.take_inputs();
        staging.wait().map(drop)
    }

    /// `files` are those of the builds that were saved.
    pub(super) fn resume(
        &mut self,
        lineup: Lineup,
        mut deploy: Deploy,
        saved: &Manifest,
        files: &BTreeMap<Digest, Arc<[u8]>>,
    ) -> Result<(), Rejection> {
        let last_good = |plugin: &str| {
            saved.deploys.builds.get(plugin).map(|sha256| files.get(sha256).cloned())
        };
        let mut refusals = Vec::new();
        deploy.force = self.is_replay;
        for (plugin, wasm) in deploy.plugins.iter_mut().filter(|_| !self.is_replay) {
            let is_held =
                wasm.as_ref().is_some_and(|wasm| self.deployer.is_held(plugin, Digest::of(wasm)));
            if is_held && last_good(plugin) != Some(None) {
                *wasm = last_good(plugin).flatten();
                refusals.push(Rejection::of_plugin(
                    plugin,
                    "this very build was rolled back; deploy a mended one, or force it",
                ));
            }
        }
        if let Err(refusal) = self.deploy_first(lineup.clone(), &deploy) {
            let builds = saved
                .deploys
                .builds
                .keys()
                .map(|plugin| Some((plugin.clone(), Some(last_good(plugin)??))));
            let Some(plugins) =
                builds.collect::<Option<BTreeMap<_, _>>>().filter(|it| !it.is_empty())
            else {
                return Err(refusal);
            };
            self.deploy_first(lineup, &Deploy { plugins, ..deploy })
                .map_err(|_| refusal.clone())?;
            refusals = vec![refusal];
        }
        self.unreported.rejections.extend(refusals);

        // As in a reload, a new build or new settings give a faulty system another try.
        let essence = |config: Config| {
            Config { workers: None, wasm: Default::default(), seed: 0, ..config }.to_json()
        };
        let is_same_config = self.is_replay
            || serde_json::from_str(&saved.config)
                .is_ok_and(|old| essence(old) == essence(self.config().clone()));
        let is_same_build = |plugin: &str| {
            self.release.lineup.builds.get(plugin).and_then(|it| it.sha256).as_ref()
                == saved.deploys.builds.get(plugin)
        };
        self.executor
            .recall_healths(&saved.systems, |plugin| is_same_config && is_same_build(plugin));

        if !self.is_replay {
            saved
                .roster
                .present
                .keys()
                .for_each(|&id| self.apply(Input::Leave { id, reason: "restored".to_owned() }));
            saved.asks.keys().for_each(|&ask| {
                self.apply(answer_to(ask, Err("the host was restarted".to_owned())))
            });
            if self.config().seed != saved.seed {
                tracing::info!("the restored world keeps its own seed, {}", saved.seed);
            }
        }
        Ok(())
    }
}
