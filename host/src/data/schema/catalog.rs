//! Every name that a world holds, and how deploys add to it and prune it.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{
    DataKind, Layout, View, derived,
    union::{PluginView, refuse, unite},
};
use crate::util::{
    rejection::Rejection,
    text::{closest, printable, suggest},
};

/// Names that one world can hold, counting those that nobody declares any more.
pub(crate) const MAX_NAMES: usize = 16_384;

/// A name's place in the catalog, which it keeps for the life of the world.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct DataId(pub u32);

impl DataId {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// The stored layout of every name that the world has met.
#[derive(Clone, Debug, Default)]
pub(crate) struct Catalog {
    layouts: Vec<Arc<Layout>>,
    ids: BTreeMap<String, DataId>,
    /// In order, each with its name before and after.
    moved_fields: Vec<(DataId, String, String)>,
}

impl Catalog {
    pub(crate) fn id(&self, name: &str) -> Option<DataId> {
        self.ids.get(name).copied()
    }

    pub(crate) fn layout(&self, id: DataId) -> &Layout {
        &self.layouts[id.index()]
    }

    /// The data of this kind and name, or else a remedy.
    pub(crate) fn find(&self, kind: DataKind, name: &str) -> Result<DataId, String> {
        self.id(name).filter(|&it| self.layout(it).kind == kind).ok_or_else(|| {
            let known =
                self.by_name().filter(|(_, it)| it.kind == kind).map(|(_, it)| it.name.as_str());
            format!("there is no {kind} `{}`; {}", printable(name, 200), suggest(name, known))
        })
    }

    pub(crate) fn layouts(&self) -> &[Arc<Layout>] {
        &self.layouts
    }

    /// In name order, which unlike id order does not depend on the history of deploys.
    pub(crate) fn by_name(&self) -> impl Iterator<Item = (DataId, &Layout)> {
        self.ids.values().map(|&id| (id, self.layout(id)))
    }

    /// In id order, with the names that were pruned, which keep their ids.
    pub(crate) fn all(&self) -> impl Iterator<Item = (DataId, &Layout)> {
        (0..).map(DataId).zip(self.layouts.iter().map(|layout| &**layout))
    }

    /// Gives a layout from a file the next id. False if its name is taken.
    pub(crate) fn push(&mut self, layout: Layout, pruned: bool) -> bool {
        let taken = !pruned
            && self.ids.insert(layout.name.clone(), DataId(self.layouts.len() as u32)).is_some();
        self.layouts.push(Arc::new(layout));
        !taken
    }

    /// Gives the data of one name another, which must be free. Its id and its rows stay.
    pub(crate) fn rename(&mut self, from: &str, to: &str) {
        if let Some(id) = self.ids.remove(from) {
            to.clone_into(&mut Arc::make_mut(&mut self.layouts[id.index()]).name);
            self.ids.insert(to.to_owned(), id);
        }
    }

    /// Gives a field another name, which must be free. Unlike a plugin's rename, it frees the old one.
    pub(crate) fn move_field(&mut self, id: DataId, from: &str, to: &str) {
        Arc::make_mut(&mut self.layouts[id.index()]).move_field(from, to);
        self.moved_fields.push((id, from.to_owned(), to.to_owned()));
    }

    /// A layout of the catalog before this one, with the moves of fields since.
    pub(crate) fn with_moved_fields(&self, id: DataId, old: &Layout) -> Layout {
        let mut layout = old.clone();
        for (_, from, to) in self.moved_fields.iter().filter(|it| it.0 == id) {
            layout.move_field(from, to);
        }
        layout
    }

    /// A copy to make the next catalog from.
    pub(crate) fn successor(&self) -> Self {
        Self { moved_fields: Vec::new(), ..self.clone() }
    }

    /// Whether what is stored under the name of these views, if anything, can serve them as it is
    /// or with more fields.
    pub(crate) fn can_take(&self, views: &[PluginView<'_>]) -> bool {
        let stored = views.first().and_then(|it| self.id(&it.view.name));
        stored.map(|id| self.layout(id)).is_none_or(|layout| {
            let mut fields = views.iter().flat_map(|it| &it.view.fields);
            // A wider type would become the cost of whoever takes it over.
            fields.all(|field| layout.field(&field.name).is_none_or(|it| field.ty.covers(&it.ty)))
                && unite(Some(layout), views).is_ok()
        })
    }

    /// The union of this catalog and the valid views of all running plugins. Nothing is dropped.
    pub(crate) fn with_views<'a>(
        &self,
        views: impl IntoIterator<Item = PluginView<'a>>,
    ) -> Result<Self, Rejection> {
        let mut by_name: BTreeMap<&str, Vec<PluginView<'a>>> = BTreeMap::new();
        for declared in views {
            let views = by_name.entry(&declared.view.name).or_default();
            if views.last() != Some(&declared) {
                views.push(declared);
            }
        }
        let defined = |views: &[PluginView<'_>]| views.iter().any(|it| it.view.defines_name());
        let mut next = self.clone();
        for (&name, views) in &by_name {
            let PluginView { plugin, view: first } = views[0];
            if !defined(views) {
                let known = by_name.iter().filter(|(_, views)| defined(views));
                let remedy = match closest(name, known.map(|(&name, _)| name)) {
                    Some(other) => format!("did you mean `{other}`?"),
                    None => "add the plugin that defines it".to_owned(),
                };
                let kind = first.kind;
                let message = format!(
                    "plugin `{plugin}` requires the {kind} `{name}`, which no plugin defines; {remedy}"
                );
                return refuse(&[plugin], message);
            }
            match self.id(name) {
                Some(id) => {
                    let layout = unite(Some(self.layout(id)), views)?;
                    if layout != *self.layout(id) {
                        next.layouts[id.index()] = Arc::new(layout);
                    }
                }
                None if next.layouts.len() >= MAX_NAMES => {
                    let message = format!(
                        "`{name}` of plugin `{plugin}` would take the world past {MAX_NAMES} \
                         components, resources and events; declare fewer"
                    );
                    return refuse(&[plugin], message);
                }
                None => {
                    next.ids.insert(name.to_owned(), DataId(next.layouts.len() as u32));
                    next.layouts.push(Arc::new(unite(None, views)?));
                }
            }
        }
        Ok(next)
    }

    /// Adds a name that is [derived] from a stored one, for a plugin that uses it.
    pub(crate) fn add_derived(&mut self, plugin: &str, name: &str) -> Result<(), Rejection> {
        let source = derived::source_of(name).unwrap_or_default();
        let Some(layout) = self.id(source).and_then(|it| derived::layout(name, self.layout(it)))
        else {
            let why = format_args!("`{source}` has a field whose name is the host's; rename it");
            return Err(Rejection::of_plugin(plugin, why));
        };
        if self.id(name).is_none() {
            if self.layouts.len() >= MAX_NAMES {
                let why =
                    format_args!("it would take the world past {MAX_NAMES} names; declare fewer");
                return Err(Rejection::of_plugin(plugin, why));
            }
            self.push(layout, false);
        }
        Ok(())
    }

    /// Makes each derived name's rows follow those of its source, whether or not it is in use.
    pub(crate) fn update_derived(&mut self) {
        let update = |(id, old): (DataId, &Layout)| {
            let source = self.layout(self.id(derived::source_of(&old.name)?)?);
            Some((id, derived::layout(&old.name, source).filter(|it| it != old)?))
        };
        let updates: Vec<_> = self.by_name().filter_map(update).collect();
        for (id, layout) in updates {
            self.layouts[id.index()] = Arc::new(layout);
        }
    }

    /// Adds a migration's view, which may require whatever is stored and changes no default.
    pub(crate) fn with_migration_view(&self, plugin: &str, view: &View) -> Result<Self, Rejection> {
        let Some(stored) =
            self.id(&view.name).map(|id| self.layout(id)).filter(|it| it.kind == view.kind)
        else {
            return self.with_views([PluginView { plugin, view }]);
        };
        let mut view = view.clone();
        for field in view.fields.iter_mut().filter(|field| stored.field(&field.name).is_some()) {
            field.default = None;
        }
        let mut held = stored.as_defining_view();
        // Leaves a clash of types to be reported against the world, and not against a plugin.
        for field in &mut held.fields {
            let clash = view
                .fields
                .iter()
                .find(|it| it.name == field.name && field.ty.join(&it.ty).is_none());
            if let Some(clash) = clash {
                field.ty = clash.ty.clone();
                field.default = Some(Vec::new());
            }
        }
        self.with_views([&held, &view].map(|view| PluginView { plugin, view }))
    }

    /// Refuses whatever has changed since `before` in a way that a snapshot could not hold.
    pub(crate) fn check_storable(&self, before: &Self) -> Result<(), Rejection> {
        for (id, layout) in self.by_name() {
            if before.layouts.get(id.index()).is_some_and(|old| std::ptr::eq(&**old, layout)) {
                continue;
            }
            if let Err(why) = layout.validate(false) {
                let name = &layout.name;
                return refuse(
                    &[],
                    format!("`{name}` could not be saved: {why}; declare it another way"),
                );
            }
        }
        Ok(())
    }

    /// Whether all that the view requires is stored.
    pub(crate) fn satisfies(&self, view: &View) -> bool {
        let Some(layout) = self.id(&view.name).map(|id| self.layout(id)) else {
            return view.defines_name();
        };
        view.fields
            .iter()
            .all(|field| field.default.is_some() || layout.field(&field.name).is_some())
    }

    /// Drops the names, fields and former names that none of the views has, and lists them. The
    /// catalog must hold the views already. The names that `live` stores fields under stay, since
    /// the world's rows are carried over by them.
    pub(crate) fn pruned<'a>(
        &self,
        live: &Self,
        views: impl IntoIterator<Item = &'a View>,
    ) -> (Self, Vec<String>) {
        let mut used: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
        let mut persistent = BTreeSet::new();
        for view in views {
            persistent.extend(view.persists.then_some(&view.name));
            let fields = view.fields.iter().map(|field| field.name.as_str());
            let formers = view.renames.iter().map(|it| it.former.as_str());
            used.entry(&view.name).or_default().extend(fields.chain(formers));
        }
        let (mut next, mut dropped) = (self.clone(), Vec::new());
        for (id, stored) in self.by_name() {
            let mut kept = View::new(stored.kind, &stored.name);
            // A derived name follows its source, and is dropped only with it or with its last user.
            if used.contains_key(&*stored.name) && derived::source_of(&stored.name).is_some() {
                continue;
            }
            let Some(used) = used.get(stored.name.as_str()) else {
                next.ids.remove(&stored.name);
                next.layouts[id.index()] = Arc::new(Layout::of_view(&kept));
                dropped.push(stored.name.clone());
                continue;
            };
            let (mut layout, before) = (stored.clone(), dropped.len());
            let mut fields = stored.as_defining_view().fields;
            fields.sort_by_key(|field| field.offset);
            for field in fields {
                if used.contains(field.name.as_str()) {
                    kept = kept.append(&field.name, field.ty, field.default);
                } else {
                    dropped.push(format!("{}:{}", stored.name, field.name));
                }
            }
            if dropped.len() > before {
                let Layout { indexes, hooks, persists, is_durable, .. } = stored.clone();
                layout = Layout { indexes, hooks, persists, is_durable, ..Layout::of_view(&kept) };
            }
            if stored.persists && !persistent.contains(&stored.name) {
                layout.persists = false;
                dropped.push(format!("{}:(persist)", stored.name));
            }
            layout.aliases.clear();
            let live = live.layouts.get(id.index());
            for (former, present) in &stored.aliases {
                let is_needed = used.contains(former.as_str())
                    || live.is_some_and(|it| it.field_names().any(|name| name == former));
                if is_needed && used.contains(present.as_str()) {
                    layout.aliases.insert(former.clone(), present.clone());
                } else {
                    dropped.push(format!("{}:{former}", stored.name));
                }
            }
            if dropped.len() > before {
                next.layouts[id.index()] = Arc::new(layout);
            }
        }
        (next, dropped)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn of<'a>(plugin: &'a str, view: &'a View) -> PluginView<'a> {
        PluginView { plugin, view }
    }

    fn health() -> View {
        View::component("health").define("points", 100u32)
    }

    fn refusal(views: &[(&str, View)]) -> String {
        let views = views.iter().map(|(plugin, view)| PluginView { plugin, view });
        Catalog::default().with_views(views).unwrap_err().reason
    }

    #[test]
    fn the_union_keeps_fields_that_nobody_declares_any_more() {
        let armour = View::component("health").define("armour", 2u8).require::<u32>("points");
        let both = Catalog::default().with_views([of("a", &health()), of("b", &armour)]).unwrap();
        let tuned = View::component("health").define("points", 50u32);
        let alone = both.with_views([of("a", &tuned)]).unwrap();
        let layout = alone.layout(alone.id("health").unwrap());
        assert_eq!(layout.decode(&layout.defaults), json!({"armour": 2, "points": 50}));
    }

    #[test]
    fn disagreements_name_both_plugins() {
        let float = View::component("health").define("points", 100f32);
        assert_eq!(
            refusal(&[("a", health()), ("b", float)]),
            "field `points` of `health` is u32 in plugin `a` and f32 in plugin `b`; make them agree"
        );
        let other = View::component("health").define("points", 7u32);
        assert!(
            refusal(&[("a", health()), ("b", other)])
                .contains("defaults to 100 in plugin `a` and to 7 in plugin `b`")
        );
        assert!(
            refusal(&[("a", health()), ("b", View::event("health"))])
                .contains("as component by plugin `a` and as event by plugin `b`")
        );
    }

    #[test]
    fn a_typo_is_an_error_and_not_a_new_field() {
        let field = View::component("health").require::<u32>("pionts");
        assert!(refusal(&[("a", health()), ("b", field)]).ends_with("did you mean `points`?"));
        let tag = View::component("helth").require_name();
        assert!(refusal(&[("a", health()), ("b", tag)]).ends_with("did you mean `health`?"));
    }

    #[test]
    fn a_stored_field_cannot_change_type() {
        let old = Catalog::default().with_views([of("a", &health())]).unwrap();
        let float = View::component("health").define("points", 1f32);
        let error = old.with_views([of("a", &float)]).unwrap_err();
        assert!(error.reason.contains("the world holds it as u32"));
    }
}
