//! The first deploy into a restored world, which may have to fall back on what ran when it was saved.

use std::collections::{BTreeMap, BTreeSet};

use super::Host;
use crate::{
    config::Config,
    persistence::snapshot::SavedRun,
    plugins::Start,
    services::answer_to,
    simulation::Input,
    systems::release::{Artifacts, Deploy, Release, fingerprint},
    util::{digest::Digest, rejection::Rejection},
};

/// Deploys what the host was started with, and sees to the players and asks that the restart cut off.
pub(super) fn resume(
    host: &mut Host,
    mut artifacts: Artifacts,
    mut deploy: Deploy,
    saved: &SavedRun,
) -> Result<(), Rejection> {
    let restored = host.simulation.release().clone();
    let offered = deploy.plugins.keys().chain(deploy.unreadable.keys());
    let limited: Vec<String> = offered.filter(|it| artifacts.is_limited(it)).cloned().collect();
    let mut refusals = leave_out_rolled_back(&restored, saved, &mut artifacts, &mut deploy);

    // As in a reload, new settings give a faulty system another try.
    let is_same_config =
        saved.config.as_ref().is_some_and(|old| fingerprint(old) == fingerprint(&artifacts.config));
    let other_file = |plugin: String| {
        let file = deploy.plugins.get(&plugin).and_then(Option::as_ref);
        let saved = restored.restored_builds.get(&plugin).and_then(|it| saved.files.get(it));
        (plugin, saved.filter(|&it| Some(it) != file).cloned())
    };
    let last_good =
        Deploy { plugins: limited.into_iter().map(other_file).collect(), ..Deploy::new() };
    let faults = is_same_config.then_some(&saved.faults);
    let start = Start { faults, is_recorded: false, last_good: Some(&last_good) };
    if let Err(refusal) = host.deploy_first(artifacts.clone(), &deploy, start) {
        let file = |(plugin, sha256): (&String, _)| {
            Some((plugin.clone(), Some(saved.files.get(sha256)?.clone())))
        };
        let all_saved: Option<BTreeMap<_, _>> = restored.restored_builds.iter().map(file).collect();
        let Some(plugins) = all_saved.filter(|it| !it.is_empty()) else { return Err(refusal) };
        if host.deploy_first(artifacts, &Deploy { plugins, ..deploy }, start).is_err() {
            return Err(refusal);
        }
        refusals = vec![refusal];
    }
    for refusal in refusals {
        host.deploys.report(refusal);
    }

    let state = host.simulation.state().clone();
    for player in state.roster.present.into_keys() {
        _ = host.apply_input(Input::Leave { player, reason: "restored".to_owned() });
    }
    for ask in state.asks.into_keys() {
        _ = host.apply_input(answer_to(ask, Err("the host was restarted".to_owned())));
    }
    if host.config().seed != state.seed {
        tracing::info!("the restored world keeps its own seed, {}", state.seed);
    }
    Ok(())
}

/// Puts the saved builds and config in place of any that were rolled back and are offered again, and
/// gives a refusal for each.
fn leave_out_rolled_back(
    restored: &Release,
    saved: &SavedRun,
    artifacts: &mut Artifacts,
    deploy: &mut Deploy,
) -> Vec<Rejection> {
    let rolled_back = RolledBack::find(restored, &artifacts.config, deploy);
    let mut refusals = Vec::new();
    for plugin in rolled_back.plugins {
        let last_good = match restored.restored_builds.get(&plugin) {
            None => None,
            Some(sha256) if let Some(file) = saved.files.get(sha256) => Some(file.clone()),
            // The saved build's file is gone, so there is nothing to put in its place.
            Some(_) => continue,
        };
        let why = "this very build was rolled back; deploy a mended one, or force it";
        refusals.push(Rejection::of_plugin(&plugin, why));
        deploy.plugins.insert(plugin, last_good);
    }
    if rolled_back.config
        && let Some(config) =
            saved.config.as_ref().map(|it| it.with_launch_settings_of(&artifacts.config))
        && config != *artifacts.config
        && config.validate().is_ok()
    {
        let why = "this very config was rolled back; mend it, or force a reload";
        refusals.push(Rejection::new([], why.to_owned()));
        artifacts.config = config.into();
    }
    refusals
}

/// The parts of a first deploy that were rolled back before the restart, and have not been mended.
struct RolledBack {
    plugins: BTreeSet<String>,
    config: bool,
}

impl RolledBack {
    fn find(restored: &Release, config: &Config, deploy: &Deploy) -> Self {
        let offered: BTreeMap<&String, Digest> = deploy
            .plugins
            .iter()
            .filter_map(|(name, wasm)| Some((name, Digest::of(wasm.as_ref()?))))
            .collect();
        let held: BTreeSet<&String> = offered
            .iter()
            .filter(|(name, sha256)| restored.history.is_held(name, **sha256))
            .map(|it| *it.0)
            .collect();
        let config = fingerprint(config);

        let mut found = Self { plugins: held.iter().copied().cloned().collect(), config: false };
        for undone in &restored.history.undone {
            let again: Vec<_> = undone
                .builds
                .iter()
                .filter(|&(name, sha256)| offered.get(name) == Some(sha256))
                .collect();
            let is_unchanged =
                again.len() == undone.builds.len() && undone.config.is_none_or(|it| it == config);
            // The rest of a deploy stays out for as long as the build that faulted is the same.
            if is_unchanged || again.iter().any(|(name, _)| held.contains(name)) {
                for (name, sha256) in again {
                    if restored.restored_builds.get(name) != Some(sha256) {
                        found.plugins.insert(name.clone());
                    }
                }
                found.config |= undone.config == Some(config);
            }
        }
        found
    }
}
