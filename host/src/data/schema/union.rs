//! The layout that serves all views of one name.

use std::collections::BTreeMap;

use super::{FieldType, Layout, MAX_FIELDS, View, renames::Aliases, value::decode_field};
use crate::util::{rejection::Rejection, text::suggest};

/// A view and the plugin that declared it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct PluginView<'a> {
    pub plugin: &'a str,
    pub view: &'a View,
}

pub(super) fn refuse<T>(plugins: &[&str], reason: String) -> Result<T, Rejection> {
    Err(Rejection::new(plugins.iter().copied(), reason))
}

struct Definition<'a> {
    plugin: &'a str,
    ty: &'a FieldType,
    default: Vec<u8>,
}

/// The layout that holds what is stored under one name and what its views define.
pub(super) fn unite(
    stored: Option<&Layout>,
    views: &[PluginView<'_>],
) -> Result<Layout, Rejection> {
    check_kinds(stored, views)?;
    let renaming = || views.iter().filter(|it| !it.view.renames.is_empty());
    if renaming().next().is_none() && stored.is_none_or(|stored| stored.aliases.is_empty()) {
        return unite_fields(stored, views);
    }
    let explain = |plugin: &str, why: String| {
        Rejection::of_plugin(plugin, format_args!("in `{}`, {why}", views[0].view.name))
    };
    let aliases = Aliases::gather(stored, &views.iter().map(|it| it.view).collect::<Vec<_>>())
        .map_err(|why| explain(renaming().next().unwrap_or(&views[0]).plugin, why))?;
    let rename = |&PluginView { plugin, view }: &PluginView<'_>| {
        aliases.apply_to_view(view).map_err(|why| explain(plugin, why))
    };
    let renamed = views.iter().map(rename).collect::<Result<Vec<_>, _>>()?;
    let views: Vec<PluginView<'_>> =
        views.iter().zip(&renamed).map(|(it, view)| PluginView { view, ..*it }).collect();
    let layout = unite_fields(stored.map(|it| aliases.apply_to_layout(it)).as_ref(), &views)?;
    Ok(Layout { aliases: aliases.0, ..layout })
}

fn unite_fields(stored: Option<&Layout>, views: &[PluginView<'_>]) -> Result<Layout, Rejection> {
    let definitions = definitions(views)?;
    check_fields(stored, views, &definitions)?;

    let unchanged = stored.filter(|old| definitions.keys().all(|name| old.field(name).is_some()));
    // Rows are stored as the widest view sees them, so that its columns cross with one copy.
    let &PluginView { plugin, view: widest } =
        views.iter().rev().max_by_key(|it| it.view.fields.len()).unwrap_or(&views[0]);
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
    let is_too_big = layout.row_bytes() > limit || layout.fields.len() > MAX_FIELDS;
    if is_too_big && unchanged.is_none() {
        let message = format!(
            "the views of `{}` add up to more than {limit} bytes or {MAX_FIELDS} fields; \
             move some fields to another name",
            layout.name
        );
        return refuse(&[plugin], message);
    }
    Ok(layout)
}

fn check_kinds(stored: Option<&Layout>, views: &[PluginView<'_>]) -> Result<(), Rejection> {
    let PluginView { plugin: first_plugin, view: View { name, kind, .. } } = views[0];
    if let Some(&PluginView { plugin, view: other }) = views.iter().find(|it| it.view.kind != *kind)
    {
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

fn definitions<'a>(
    views: &[PluginView<'a>],
) -> Result<BTreeMap<&'a str, Definition<'a>>, Rejection> {
    let mut found: BTreeMap<&str, Definition<'a>> = BTreeMap::new();
    for &PluginView { plugin, view } in views {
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
    views: &[PluginView<'_>],
    definitions: &BTreeMap<&str, Definition<'_>>,
) -> Result<(), Rejection> {
    for &PluginView { plugin, view } in views {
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
                     type a new field name, and fill it with a migration",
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
