//! The routes that deploy and roll back, and the one that says what a rollback would undo.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{
    Shard,
    arguments::arguments,
    controls::done,
    reply::{ApiError, ApiRequest, ApiResult, ok},
    wait_for,
};
use crate::{
    config::Config,
    server::driver::{Reloaded, changed_settings},
    simulation::Deployed,
    systems::release::Build,
    util::rejection::Rejection,
};

/// What a deploy did. `before` is the config that was live when it was asked for.
fn describe(shard: &Shard, before: &Config, deploy: Option<Deployed>) -> Value {
    let Deployed {
        loaded,
        removed,
        set_aside,
        refused,
        pruned,
        config_changed,
        assets_changed,
        ..
    } = deploy.unwrap_or_default();
    let loaded: Vec<&String> = loaded.iter().map(|it| &it.plugin).collect();
    let explained = |all: Vec<Rejection>| -> Value {
        all.iter().map(|it| json!({"plugin": it.plugins.first(), "reason": it.reason})).collect()
    };
    let settings = if config_changed {
        changed_settings(before, &shard.deployer.deployed().config)
    } else {
        Vec::new()
    };
    json!({
        "loaded": loaded, "removed": removed, "set_aside": explained(set_aside), "refused": explained(refused),
        "pruned": pruned, "config": config_changed, "settings": settings, "assets": assets_changed,
    })
}

pub(super) fn reload(shard: &Shard, request: &ApiRequest) -> ApiResult {
    arguments!(request, force: Option<bool>);
    let before = shard.door.config();
    let outcome = shard.ask(move |driver| driver.reload(force.unwrap_or(false)))?;
    let Reloaded { deployed, held, compiling } = wait_for(&outcome.ok_or_else(|| {
        ApiError::conflict("this host has no plugin folder, or too many reloads wait")
    })?)??;
    let mut answer = describe(shard, &before, deployed);
    answer["held"] = held.plugins.into();
    answer["config_held"] = held.config.into();
    answer["assets_held"] = held.assets.into();
    answer["compiling"] = compiling.into();
    done(shard, answer)
}

pub(super) fn rollback(shard: &Shard, request: &ApiRequest) -> ApiResult {
    arguments!(request, plugin: Option<String>);
    let before = shard.door.config();
    let staging = shard.deployer.roll_back(plugin.as_deref())?;
    shard.ask(|_| ())?;
    done(shard, describe(shard, &before, staging.wait()?))
}

pub(super) fn prune(shard: &Shard, request: &ApiRequest) -> ApiResult {
    arguments!(request);
    let before = shard.door.config();
    let staging = shard.deployer.prune()?;
    shard.ask(|_| ())?;
    done(shard, describe(shard, &before, staging.wait()?))
}

/// The deploys that can be rolled back, each with those of its parts that no later one has replaced.
pub(super) fn deploys(shard: &Shard, _: &ApiRequest) -> ApiResult {
    let (live, changes) = (shard.deployer.deployed(), shard.deployer.changes());
    let hash = |build: &Option<Arc<Build>>| build.as_ref().and_then(|it| it.sha256);
    let deploys = changes.iter().rev().map(|change| {
        let plugins = change.plugins.iter().filter(|(plugin, _)| change.is_live(plugin, &live));
        let plugins = plugins.map(|(plugin, it)| {
            json!({"plugin": plugin, "before": hash(&it.before), "after": hash(&it.after)})
        });
        let config = change.config.as_ref().filter(|it| Arc::ptr_eq(&it.after, &live.config));
        let settings = config.map(|it| changed_settings(&it.before, &it.after));
        json!({
            "plugins": plugins.collect::<Value>(), "config": config.is_some(), "settings": settings.unwrap_or_default(),
            "assets": change.assets.as_ref().is_some_and(|it| Arc::ptr_eq(&it.after, &live.assets)),
        })
    });
    ok(&json!({"deploys": deploys.collect::<Value>()}))
}
