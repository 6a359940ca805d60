//! The layout that serves all views of one name.

use super::{
    HookPolicy, Layout, MAX_FIELDS, View,
    definitions::{check_required_fields, definitions},
    renames::Aliases,
};
use crate::util::rejection::Rejection;

/// A view and the plugin that declared it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct PluginView<'a> {
    pub plugin: &'a str,
    pub view: &'a View,
}

pub(super) fn refuse<T>(plugins: &[&str], reason: String) -> Result<T, Rejection> {
    Err(Rejection::new(plugins.iter().copied(), reason))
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
    let definitions = definitions(stored, views)?;
    check_required_fields(views, &definitions)?;

    let unchanged = stored.filter(|old| {
        definitions.iter().all(|(name, it)| old.field(name).is_some_and(|old| old.ty == it.ty))
    });
    // Rows are stored as the widest view sees them, so that its columns cross with one copy.
    let fitting =
        |view: &View| view.fields.iter().filter(|it| definitions[&*it.name].ty == it.ty).count();
    let &PluginView { plugin, view: widest } =
        views.iter().rev().max_by_key(|it| fitting(it.view)).unwrap_or(&views[0]);
    let mut layout = match unchanged {
        Some(layout) => layout.clone(),
        None if fitting(widest) == widest.fields.len() => Layout::of_view(widest),
        None => Layout::of_view(&View::new(widest.kind, &widest.name)),
    };
    if let Some(old) = stored {
        for field in &old.fields {
            match definitions.get(&*field.name) {
                Some(it) => layout.define(&field.name, &it.ty, &it.default),
                None => layout.define(&field.name, &field.ty, &old.defaults[field.span()]),
            }
        }
    }
    for (name, definition) in &definitions {
        layout.define(name, &definition.ty, &definition.default);
    }
    layout.indexes.clear();
    for (name, &is_unique) in views.iter().flat_map(|it| &it.view.indexes) {
        *layout.indexes.entry(name.clone()).or_default() |= is_unique;
    }
    layout.hooks = hook_policy(views)?;
    layout.persists =
        stored.is_some_and(|it| it.persists) || views.iter().any(|it| it.view.persists);
    layout.is_durable = views.iter().any(|it| it.view.is_durable);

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

fn hook_policy(views: &[PluginView<'_>]) -> Result<Option<HookPolicy>, Rejection> {
    let mut policies = views.iter().filter_map(|it| Some((it.plugin, it.view.hooks?)));
    let Some((first, policy)) = policies.next() else { return Ok(None) };
    match policies.find(|it| it.1 != policy) {
        Some((plugin, _)) => refuse(
            &[plugin, first],
            format!(
                "plugins `{first}` and `{plugin}` differ on what becomes of `{}` when a hook misses \
                 it; make them agree, or let one say nothing",
                views[0].view.name
            ),
        ),
        None => Ok(Some(policy)),
    }
}
