//! What the config must grant a system before it can reach players and services, and what no grant gives.

use super::NATIVE_PLUGIN;
use crate::{
    config::Config,
    data::schema::Catalog,
    systems::api::{Declared, Usage},
    util::{rejection::Rejection, text::suggest},
};

/// The grant that lets a limited plugin send messages.
pub(super) const MESSAGES_GRANT: &str = "tickwright.messages";

pub(super) fn check(system: &Declared, config: &Config) -> Result<(), Rejection> {
    let plugin = &*system.plugin;
    let limited = config.sandbox.terms_of(plugin).filter(|_| system.sandbox.is_some());
    for access in &system.spec.accesses {
        let why = match access.usage {
            Usage::Door if limited.is_some() => "its plugin is limited, so it cannot kick, block or transfer players; send an event to a trusted one".to_owned(),
            Usage::Messages if limited.is_some_and(|it| !it.is_granted(MESSAGES_GRANT)) => {
                format!("its plugin is limited, and would send messages to players; add `{MESSAGES_GRANT}` to `sandbox.limited.{plugin}.grants`")
            }
            Usage::Ask { service } => {
                let name = &system.spec.services[service];
                match config.services.get(name) {
                    Some(service) if plugin == NATIVE_PLUGIN || service.plugins.iter().any(|it| it == plugin) => continue,
                    Some(_) => format!("it asks the service `{name}`, which is not granted to it; add `{plugin}` to `services.{name}.plugins`"),
                    None if config.services.is_empty() => format!("it asks the service `{name}`; add `[services.{name}]`, with `plugins = [\"{plugin}\"]`"),
                    None => format!("it asks the service `{name}`, which is not in `[services]`; {}", suggest(name, config.services.keys().map(String::as_str))),
                }
            }
            _ => continue,
        };
        return Err(system.refuse(why));
    }
    Ok(())
}

/// Refuses a limited system that would make another's field unique, or set the rules for hooks on
/// another's event. Either would decide what becomes of the game's own runs.
pub(super) fn check_constraints(system: &Declared, catalog: &Catalog) -> Result<(), Rejection> {
    for view in super::stored_views(system).filter(|_| system.sandbox.is_some()) {
        let Some(layout) = catalog.id(&view.name).map(|it| catalog.layout(it)) else { continue };
        let is_unique = |name: &str| {
            layout.field(name).is_some_and(|it| layout.indexes.get(&it.name) == Some(&true))
        };
        let what = match view.indexes.iter().find(|&(name, &unique)| unique && !is_unique(name)) {
            Some((field, _)) => format!("make `{field}` unique in"),
            None if view.hooks.is_some() && layout.hooks.is_none() => "allow hooks on".to_owned(),
            None => continue,
        };
        return Err(system.refuse(format_args!(
            "its plugin is limited, and would {what} `{}`, which is not its own; drop that",
            view.name
        )));
    }
    Ok(())
}
