//! A host's first deploy, into an empty world or a restored one.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{Host, asking::answer_to};
use crate::{
    config::Config,
    deploy::{Deploy, Lineup, fingerprint},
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
        let staging = self.deployer.stage_first(lineup, deploy, self.is_replay)?;
        self.take_inputs();
        staging.wait().map(drop)
    }

    /// The plugins, and whether the config, that were rolled back and have had no mending since.
    fn still_undone(
        &self,
        config: &Config,
        deploy: &Deploy,
        saved: &Manifest,
    ) -> (BTreeSet<String>, bool) {
        let offered: BTreeMap<&String, Digest> = deploy
            .plugins
            .iter()
            .filter_map(|(name, wasm)| Some((name, Digest::of(wasm.as_ref()?))))
            .collect();
        let is_offered = |&(name, sha256): &(&String, &Digest)| offered.get(name) == Some(sha256);
        let is_held = |(name, sha256): (&String, &Digest)| self.deployer.is_held(name, *sha256);
        let (config, mut is_config_undone) = (fingerprint(config), false);
        let mut plugins: BTreeSet<String> = offered
            .iter()
            .filter(|&(name, sha256)| is_held((name, sha256)))
            .map(|(&name, _)| name.clone())
            .collect();
        for undone in &saved.deploys.undone {
            let is_untouched = undone.builds.iter().all(|it| is_offered(&it))
                && undone.config.is_none_or(|it| it == config);
            if is_untouched || undone.builds.iter().filter(is_offered).any(is_held) {
                let not_live = undone
                    .builds
                    .iter()
                    .filter(is_offered)
                    .filter(|&(name, sha256)| saved.deploys.builds.get(name) != Some(sha256));
                plugins.extend(not_live.map(|(name, _)| name.clone()));
                is_config_undone |= undone.config == Some(config);
            }
        }
        (plugins, is_config_undone)
    }

    /// `files` are those of the builds that were saved.
    pub(super) fn resume(
        &mut self,
        mut lineup: Lineup,
        mut deploy: Deploy,
        saved: &Manifest,
        files: &BTreeMap<Digest, Arc<[u8]>>,
    ) -> Result<(), Rejection> {
        let last_good = |plugin: &str| {
            saved.deploys.builds.get(plugin).map(|sha256| files.get(sha256).cloned())
        };
        let saved_config: Option<Config> = serde_json::from_str(&saved.config).ok();
        let mut refusals = Vec::new();
        deploy.force = self.is_replay;
        if !self.is_replay {
            let (plugins, is_config_undone) = self.still_undone(&lineup.config, &deploy, saved);
            for plugin in plugins.into_iter().filter(|plugin| last_good(plugin) != Some(None)) {
                refusals.push(Rejection::of_plugin(
                    &plugin,
                    "this very build was rolled back; deploy a mended one, or force it",
                ));
                deploy.plugins.insert(plugin.clone(), last_good(&plugin).flatten());
            }
            let earlier = saved_config
                .as_ref()
                .map(|it| it.launched_as(&lineup.config))
                .filter(|it| is_config_undone && *it != *lineup.config && it.validate().is_ok());
            if let Some(config) = earlier {
                refusals.push(Rejection::new(
                    [],
                    "this very config was rolled back; mend it, or force a reload".to_owned(),
                ));
                lineup.config = config.into();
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
        let is_same_config = self.is_replay
            || saved_config.is_some_and(|old| fingerprint(&old) == fingerprint(self.config()));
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
