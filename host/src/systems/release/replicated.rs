//! Which fields a release sends to clients.

use std::collections::BTreeMap;

use crate::{
    config::Config,
    data::{
        replication::{Replicated, ReplicationSchema},
        schema::{Audience, Catalog, DataId, PluginView},
        world::Grid,
    },
    util::rejection::Rejection,
};

/// The first view's say on one field.
struct Choice<'a> {
    data: DataId,
    audience: Audience,
    plugin: &'a str,
}

/// Gathers the fields that the views replicate. A view that names no audience leaves it to the others.
pub(super) fn schema<'a>(
    views: impl Iterator<Item = PluginView<'a>>,
    catalog: &Catalog,
    config: &Config,
) -> Result<ReplicationSchema, Rejection> {
    // By the names of the data and of the field.
    let mut chosen: BTreeMap<(&str, &str), Choice<'a>> = BTreeMap::new();
    for PluginView { plugin, view } in views.filter(|it| !it.view.audiences.is_empty()) {
        let Some(data) = catalog.id(&view.name) else { continue };
        let tag = view.fields.is_empty().then_some("");
        for name in view.fields.iter().map(|field| field.name.as_str()).chain(tag) {
            let Some(&audience) = view.audiences.get(name).or(view.audiences.get("")) else {
                continue;
            };
            let present = catalog.layout(data).field(name).map_or("", |field| &field.name);
            let &mut Choice { audience: first, plugin: other, .. } =
                chosen.entry((&view.name, present)).or_insert(Choice { data, audience, plugin });
            if first != audience {
                let reason = format!(
                    "field `{name}` of `{}` replicates to {first} in plugin `{other}` and to {audience} in plugin `{plugin}`; make them agree, or let one name no audience",
                    view.name
                );
                return Err(Rejection::new([plugin, other], reason));
            }
        }
    }
    chosen.retain(|_, it| it.audience != Audience::Nobody);
    let nearby = chosen.iter().find(|(_, it)| it.audience == Audience::Nearby);
    let grid = nearby.map(|((name, _), &Choice { plugin, .. })| {
        Grid::new(&config.space, catalog).map_err(|why| {
            Rejection::of_plugin(
                plugin,
                format_args!("`{name}` replicates to those nearby, but {why}"),
            )
        })
    });
    let fields = chosen.iter().map(|(&(_, field), &Choice { data, audience, .. })| Replicated {
        data,
        field,
        audience,
    });
    Ok(ReplicationSchema::new(fields, catalog, grid.transpose()?))
}
