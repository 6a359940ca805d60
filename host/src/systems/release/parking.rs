//! Takes a name, or a field, from a limited plugin that had it first, and gives it back.
//!
//! Where a trusted plugin cannot use what a limited one has stored, that data is *parked*: kept under a
//! name that no system looks for. Once no trusted system declares the name, the two change places, so
//! neither side loses anything, however often deploys go back and forth.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{Owners, stored_views};
use crate::{
    data::schema::{Catalog, DataId, PluginView, View, ViewField, builtin},
    systems::api::Declared,
    util::digest::Digest,
};

/// No declared name can hold `:`.
fn parked_name(name: &str, plugin: &str) -> String {
    format!("{name}:{plugin}")
}

/// A field's name has to be a valid one, and of a bounded length, so it goes by a hash.
fn parked_field(field: &str, plugin: Option<&str>) -> String {
    let hash = Digest::of(parked_name(field, plugin.unwrap_or_default()).as_bytes()).short();
    format!("{}.parked-{hash:016x}", &field[..field.floor_char_boundary(32)])
}

struct Parking<'a> {
    catalog: &'a mut Catalog,
    owners: &'a mut Owners,
    report: Vec<String>,
}

/// Gives a sentence for each thing that changes hands. `owners` must be those of the release before.
pub(super) fn make_way(
    catalog: &mut Catalog,
    owners: &mut Owners,
    systems: &[Declared],
) -> Vec<String> {
    if owners.limited.is_empty() {
        return Vec::new();
    }
    let (limited, trusted): (Vec<_>, Vec<_>) = systems.iter().partition(|it| it.sandbox.is_some());
    let mut trusted_views: BTreeMap<&str, Vec<PluginView<'_>>> = BTreeMap::new();
    for system in &trusted {
        for view in stored_views(system).filter(|it| !it.name.starts_with(builtin::PREFIX)) {
            trusted_views
                .entry(&view.name)
                .or_default()
                .push(PluginView { plugin: &system.plugin, view });
        }
    }
    // A plugin that has become trusted keeps what it stored.
    for system in &trusted {
        owners.forget_limited(&system.plugin);
    }

    let mut parking = Parking { catalog, owners, report: Vec::new() };
    for (name, views) in &trusted_views {
        if views.iter().any(|it| it.view.defines_name()) {
            parking.take_name(name, views);
            parking.take_fields(name, views);
        }
    }
    for system in limited {
        for view in stored_views(system) {
            let rivals = trusted_views.get(&*view.name).map_or(&[][..], Vec::as_slice);
            if rivals.is_empty() && view.defines_name() {
                parking.give_back_name(&view.name, &system.plugin);
            }
            let is_free = |field: &&ViewField| !declares(rivals, &field.name);
            for field in view.fields.iter().filter(|it| it.default.is_some()).filter(is_free) {
                parking.give_back_field(&view.name, &field.name, &system.plugin);
            }
        }
    }
    parking.report
}

/// Lets a limited plugin move its parked data to a name of its own. Where it says that a field had a
/// former name, or a migration of its reads a name, that means what it stored there.
pub(super) fn reach_parked(system: &mut Declared, catalog: &Catalog) {
    if system.sandbox.is_none() {
        return;
    }
    let (plugin, is_migration) = (&*system.plugin, system.spec.migration);
    let redirect = |view: &View| {
        let mut next = view.clone();
        let parked = parked_name(&view.name, plugin);
        if is_migration && !view.name.starts_with(builtin::PREFIX) && catalog.id(&parked).is_some()
        {
            next.name = parked;
        }
        let layout = catalog.layout(catalog.id(&next.name)?);
        for rename in &mut next.renames {
            let parked = parked_field(&rename.former, Some(plugin));
            if layout.field(&parked).is_some() {
                rename.former = parked;
            }
        }
        (next != *view).then_some(next)
    };
    if !is_migration && stored_views(system).all(|it| it.renames.is_empty()) {
        return;
    }
    for view in Arc::make_mut(&mut system.spec).accesses.iter_mut().flat_map(|it| &mut it.views) {
        if let Some(next) = redirect(view) {
            *view = next.into();
        }
    }
}

fn declares(views: &[PluginView<'_>], field: &str) -> bool {
    views.iter().any(|PluginView { view, .. }| {
        view.fields.iter().any(|it| it.name == field)
            || view.renames.iter().any(|it| it.former == field)
    })
}

impl Parking<'_> {
    fn is_limited(&self, plugin: &str) -> bool {
        self.owners.limited.contains(plugin)
    }

    /// Moves data to a name, and says whether that was free.
    fn move_name(&mut self, from: &str, to: &str) -> bool {
        if self.catalog.id(to).is_some() {
            return false;
        }
        self.catalog.rename(from, to);
        self.owners.rename(from, to);
        true
    }

    fn park_name(&mut self, name: &str) {
        let Some(owner) = self.owners.names.get(name).cloned() else { return };
        let parked = parked_name(name, &owner);
        if self.move_name(name, &parked) {
            self.report
                .push(format!("the data that `{owner}` had in `{name}` is kept as `{parked}`"));
        }
    }

    fn unpark_name(&mut self, parked: &str, name: &str) {
        if self.move_name(parked, name) {
            self.report.push(format!("the data that was kept as `{parked}` is `{name}` again"));
        }
    }

    /// Tells that a trusted plugin now has what a limited one stored, since it fits as it is.
    fn report_takeover(&mut self, what: &str, from: &str, views: &[PluginView<'_>]) {
        let to = views.iter().find(|it| it.view.defines_name()).map_or("", |it| it.plugin);
        self.report.push(format!("`{to}` takes over {what} from the limited plugin `{from}`, with the values that it holds"));
    }

    fn take_name(&mut self, name: &str, views: &[PluginView<'_>]) {
        if self.owners.names.get(name).is_some_and(|owner| !self.is_limited(owner)) {
            return;
        }
        let parked = self.owners.names.range(parked_name(name, "")..);
        let mut parked = parked.take_while(|(it, _)| it.split(':').next() == Some(name));
        let of_trusted = parked.find(|(_, owner)| !self.is_limited(owner)).map(|it| it.0.clone());
        // Fields that no trusted system asked for would become the trusted plugin's cost.
        let has_more_fields = self.catalog.id(name).is_some_and(|id| {
            self.catalog.layout(id).field_names().any(|field| !declares(views, field))
        });
        if of_trusted.is_some() || has_more_fields || !self.catalog.can_take(views) {
            self.park_name(name);
        } else if let Some(owner) = self.owners.names.get(name).cloned() {
            self.report_takeover(&format!("`{name}`"), &owner, views);
        }
        if let Some(parked) = of_trusted {
            self.unpark_name(&parked, name);
        }
    }

    fn give_back_name(&mut self, name: &str, plugin: &str) {
        let parked = parked_name(name, plugin);
        let is_taken = self.owners.names.get(name).is_some_and(|owner| self.is_limited(owner));
        if self.catalog.id(&parked).is_some() && !is_taken {
            self.park_name(name);
            self.unpark_name(&parked, name);
        }
    }

    fn has_field(&self, id: DataId, field: &str) -> bool {
        self.catalog.layout(id).field(field).is_some()
    }

    /// Parks a field for the limited plugin that added it, or else for the name's owner, and puts
    /// the field that is parked for `heir` in its place.
    fn swap_field(&mut self, name: &str, id: DataId, field: &str, heir: Option<&Arc<str>>) {
        let holder = self.owners.added_fields.get(name).and_then(|it| it.get(field));
        let parked = parked_field(field, holder.map(|it| &**it));
        if self.has_field(id, &parked) {
            return;
        }
        let heirs = parked_field(field, heir.map(|it| &**it));
        if self.has_field(id, field) {
            let whose = holder.or(self.owners.names.get(name)).map_or("", |it| it);
            self.report.push(format!(
                "the field `{field}` that `{whose}` had in `{name}` is kept as `{parked}`"
            ));
        }
        if self.has_field(id, &heirs) {
            self.report.push(format!(
                "the field of `{name}` that was kept as `{heirs}` is `{field}` again"
            ));
        }
        self.catalog.move_field(id, field, &parked);
        self.catalog.move_field(id, &heirs, field);
        let added = self.owners.added_fields.entry(name.to_owned()).or_default();
        if let Some(holder) = added.remove(field) {
            added.insert(parked, holder);
        }
        added.extend(heir.map(|plugin| (field.to_owned(), plugin.clone())));
    }

    fn take_fields(&mut self, name: &str, views: &[PluginView<'_>]) {
        let Some(id) = self.catalog.id(name) else { return };
        let defined = views.iter().flat_map(|it| &it.view.fields).filter(|it| it.default.is_some());
        let mut taken = BTreeSet::new();
        for ViewField { name: field, ty, .. } in defined {
            let Some(added) = self.owners.added_fields.get(name) else { return };
            let Some(holder) = added.get(field).filter(|_| taken.insert(field)).cloned() else {
                continue;
            };
            let clashes = self.catalog.layout(id).field(field).is_some_and(|it| !ty.covers(&it.ty));
            if clashes || self.has_field(id, &parked_field(field, None)) {
                self.swap_field(name, id, field, None);
            } else {
                self.report_takeover(&format!("the field `{field}` of `{name}`"), &holder, views);
            }
        }
    }

    fn give_back_field(&mut self, name: &str, field: &str, plugin: &Arc<str>) {
        let (Some(id), Some(added)) = (self.catalog.id(name), self.owners.added_fields.get(name))
        else {
            return;
        };
        if !added.contains_key(field) && self.has_field(id, &parked_field(field, Some(plugin))) {
            self.swap_field(name, id, field, Some(plugin));
        }
    }
}
