use std::{collections::BTreeMap, sync::Arc};

use super::{FieldType, Layout, MAX_FIELDS, View, value::decode_field};
use crate::{
    rejection::Rejection,
    text::{closest, suggest},
};

/// Names that one world can hold, counting those that nobody declares any more.
const MAX_NAMES: usize = 16_384;

/// A name's place in the catalog, which it keeps for the life of the world.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct DataId(pub u32);

impl DataId {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

fn refuse<T>(plugins: &[&str], reason: String) -> Result<T, Rejection> {
    Err(Rejection::new(plugins.iter().copied(), reason))
}

/// A view and the plugin that declared it.
type Declared<'a> = (&'a str, &'a View);

/// The stored layout of every name that the world has met.
#[derive(Clone, Debug, Default)]
pub(crate) struct Catalog {
    layouts: Vec<Arc<Layout>>,
    ids: BTreeMap<String, DataId>,
}

impl Catalog {
    pub(crate) fn id(&self, name: &str) -> Option<DataId> {
        self.ids.get(name).copied()
    }

    pub(crate) fn layout(&self, id: DataId) -> &Layout {
        &self.layouts[id.index()]
    }

    pub(crate) fn layouts(&self) -> &[Arc<Layout>] {
        &self.layouts
    }

    /// In name order, which unlike id order does not depend on the history of deploys.
    pub(crate) fn by_name(&self) -> impl Iterator<Item = (DataId, &Layout)> {
        self.ids.values().map(|&id| (id, self.layout(id)))
    }

    /// The union of this catalog and the valid views of all running plugins. Nothing is dropped.
    pub(crate) fn with_views<'a>(
        &self,
        views: impl IntoIterator<Item = Declared<'a>>,
    ) -> Result<Self, Rejection> {
        let mut by_name: BTreeMap<&str, Vec<Declared<'a>>> = BTreeMap::new();
        for declared in views {
            let views = by_name.entry(&declared.1.name).or_default();
            if views.last() != Some(&declared) {
                views.push(declared);
            }
        }
        let defined = |views: &[Declared<'_>]| views.iter().any(|(_, view)| view.defines_name());
        let mut next = self.clone();
        for (&name, views) in &by_name {
            let (plugin, first) = views[0];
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
}

struct Definition<'a> {
    plugin: &'a str,
    ty: &'a FieldType,
    default: Vec<u8>,
}

/// The layout that holds what is stored under one name and what its views define.
fn unite(stored: Option<&Layout>, views: &[Declared<'_>]) -> Result<Layout, Rejection> {
    check_kinds(stored, views)?;
    let definitions = definitions(views)?;
    check_fields(stored, views, &definitions)?;

    let unchanged = stored.filter(|old| definitions.keys().all(|name| old.field(name).is_some()));
    // Rows are stored as the widest view sees them, so that its columns cross with one copy.
    let &(plugin, widest) =
        views.iter().rev().max_by_key(|(_, view)| view.fields.len()).unwrap_or(&views[0]);
    let mut layout = unchanged.cloned().unwrap_or_else(|| Layout::of_view(widest));
    if let Some(old) = stored {
        for field in &old.fields {
            layout.define(&field.name, &field.ty, &old.defaults[field.span()]);
        }
    }
    for (name, definition) in &definitions {
        layout.define(name, definition.ty, &definition.default);
    }

    let limit = layout.kind.max_row_bytes();
    if layout.row_bytes() > limit || layout.fields.len() > MAX_FIELDS {
        let message = format!(
            "the views of `{}` add up to more than {limit} bytes or {MAX_FIELDS} fields; \
             move some fields to another name",
            layout.name
        );
        return refuse(&[plugin], message);
    }
    Ok(layout)
}

fn check_kinds(stored: Option<&Layout>, views: &[Declared<'_>]) -> Result<(), Rejection> {
    let (first_plugin, View { name, kind, .. }) = views[0];
    if let Some(&(plugin, other)) = views.iter().find(|(_, view)| view.kind != *kind) {
        let message = format!(
            "`{name}` is declared as {kind} by plugin `{first_plugin}` and as {} by plugin \
             `{plugin}`; rename one",
            other.kind
        );
        return refuse(&[plugin, first_plugin], message);
    }
    match stored {
        Some(stored) if stored.kind != *kind => refuse(
            &[first_plugin],
            format!(
                "plugin `{first_plugin}` declares `{name}` as {kind}, but the world holds it as \
                 {}; use a new name",
                stored.kind
            ),
        ),
        _ => Ok(()),
    }
}

fn definitions<'a>(views: &[Declared<'a>]) -> Result<BTreeMap<&'a str, Definition<'a>>, Rejection> {
    let mut found: BTreeMap<&str, Definition<'a>> = BTreeMap::new();
    for &(plugin, view) in views {
        for field in &view.fields {
            let Ok(Some(default)) = field.default_value() else { continue };
            match found.get(field.name.as_str()) {
                Some(first) if *first.ty == field.ty && first.default != default => {
                    let message = format!(
                        "field `{}` of `{}` defaults to {} in plugin `{}` and to {} in plugin \
                         `{plugin}`; make them agree, or let one require the field",
                        field.name,
                        view.name,
                        decode_field(first.ty, &first.default),
                        first.plugin,
                        decode_field(&field.ty, &default),
                    );
                    return refuse(&[plugin, first.plugin], message);
                }
                Some(_) => {}
                None => {
                    _ = found.insert(&field.name, Definition { plugin, ty: &field.ty, default })
                }
            }
        }
    }
    Ok(found)
}

fn check_fields(
    stored: Option<&Layout>,
    views: &[Declared<'_>],
    definitions: &BTreeMap<&str, Definition<'_>>,
) -> Result<(), Rejection> {
    for &(plugin, view) in views {
        for field in &view.fields {
            let what = || format!("field `{}` of `{}`", field.name, view.name);
            let Some(definition) = definitions.get(field.name.as_str()) else {
                let remedy = suggest(&field.name, definitions.keys().copied());
                let message = format!(
                    "plugin `{plugin}` requires {}, which no plugin defines; {remedy}",
                    what()
                );
                return refuse(&[plugin], message);
            };
            if *definition.ty != field.ty {
                let message = format!(
                    "{} is {} in plugin `{}` and {} in plugin `{plugin}`; make them agree",
                    what(),
                    definition.ty,
                    definition.plugin,
                    field.ty,
                );
                return refuse(&[plugin, definition.plugin], message);
            }
            let held = stored.and_then(|stored| stored.field(&field.name));
            if let Some(held) = held.filter(|held| held.ty != field.ty) {
                let message = format!(
                    "{} is {} in plugin `{plugin}`, but the world holds it as {}; give the new \
                     type a new field name",
                    what(),
                    field.ty,
                    held.ty,
                );
                return refuse(&[plugin], message);
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn health() -> View {
        View::component("health").define("points", 100u32)
    }

    fn refusal(views: &[(&str, View)]) -> String {
        let views = views.iter().map(|(plugin, view)| (*plugin, view));
        Catalog::default().with_views(views).unwrap_err().reason
    }

    #[test]
    fn the_union_keeps_fields_that_nobody_declares_any_more() {
        let armour = View::component("health").define("armour", 2u8).require::<u32>("points");
        let both = Catalog::default().with_views([("a", &health()), ("b", &armour)]).unwrap();
        let tuned = View::component("health").define("points", 50u32);
        let alone = both.with_views([("a", &tuned)]).unwrap();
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
        let old = Catalog::default().with_views([("a", &health())]).unwrap();
        let float = View::component("health").define("points", 1f32);
        let error = old.with_views([("a", &float)]).unwrap_err();
        assert!(error.reason.contains("the world holds it as u32"));
    }
}
