//! What a release lets out of the world: fields for clients, and a system's hold on players and services.

use std::collections::BTreeMap;

use super::NATIVE_PLUGIN;
use crate::{
    config::Config,
    rejection::Rejection,
    replication::{Prospectus, Replicated},
    schema::{Audience, Catalog, DataId, View},
    system::{Declared, Usage},
    text::suggest,
    world::Grid,
};

/// The grant that lets a limited plugin send messages.
pub(super) const MESSAGES_GRANT: &str = "tickwright.messages";

pub(super) fn check(system: &Declared, config: &Config) -> Result<(), Rejection> {
    let plugin = &*system.plugin;
    let terms = config.sandbox.terms_of(plugin).filter(|_| system.restraint.is_some());
    for access in &system.spec.accesses {
        let why = match access.usage {
            Usage::Door if terms.is_some() => "its plugin is limited, so it cannot kick, block or transfer players; send an event to a trusted one".to_owned(),
            Usage::Messages if terms.is_some_and(|it| !it.is_granted(MESSAGES_GRANT)) => {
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

/// Gathers the fields that the views replicate. A view that names no audience leaves it to the others.
pub(super) fn prospectus<'a>(
    views: impl Iterator<Item = (&'a str, &'a View)>,
    catalog: &Catalog,
    config: &Config,
) -> Result<Prospectus, Rejection> {
    let mut chosen: BTreeMap<(&str, &str), (DataId, Audience, &str)> = BTreeMap::new();
    for (plugin, view) in views.filter(|(_, view)| !view.audiences.is_empty()) {
        let Some(data) = catalog.id(&view.name) else { continue };
        let tag = view.fields.is_empty().then_some("");
        for name in view.fields.iter().map(|field| field.name.as_str()).chain(tag) {
            let Some(&audience) = view.audiences.get(name).or(view.audiences.get("")) else {
                continue;
            };
            let present = catalog.layout(data).field(name).map_or("", |field| &field.name);
            let &mut (_, first, other) =
                chosen.entry((&view.name, present)).or_insert((data, audience, plugin));
            if first != audience {
                let reason = format!(
                    "field `{name}` of `{}` replicates to {first} in plugin `{other}` and to {audience} in plugin `{plugin}`; make them agree, or let one name no audience",
                    view.name
                );
                return Err(Rejection::new([plugin, other], reason));
            }
        }
    }
    chosen.retain(|_, it| it.1 != Audience::Nobody);
    let nearby = chosen.iter().find(|(_, it)| it.1 == Audience::Nearby);
    let grid = nearby.map(|((name, _), &(.., plugin))| {
        Grid::new(&config.space, catalog).map_err(|why| {
            Rejection::of_plugin(
                plugin,
                format_args!("`{name}` replicates to those nearby, but {why}"),
            )
        })
    });
    let fields = chosen.iter().map(|(&(_, field), &(data, audience, _))| Replicated {
        data,
        field,
        audience,
    });
    Ok(Prospectus::new(fields, catalog, grid.transpose()?))
}
