//! The type and default of each field of one name, from all views that define it.

use std::collections::BTreeMap;

use super::{
    FieldType, Layout, PluginView, ViewField, conversion::Conversion, decode_field, union::refuse,
};
use crate::util::{
    rejection::Rejection,
    text::{printable, suggest},
};

pub(super) struct Definition<'a> {
    /// The first that defines the field.
    plugin: &'a str,
    /// It covers every definer's type, and the stored one.
    pub ty: FieldType,
    pub default: Vec<u8>,
}

/// One view's definition of a field.
#[derive(Clone, Copy)]
struct Definer<'a> {
    plugin: &'a str,
    field: &'a ViewField,
}

/// A type's text, which for a struct or an enum can be long.
fn shown(ty: &FieldType) -> String {
    printable(&ty.to_string(), 300).into_owned()
}

fn disagree<T>(data: &str, first: (&str, &FieldType), other: Definer<'_>) -> Result<T, Rejection> {
    let Definer { plugin, field } = other;
    let message = format!(
        "field `{}` of `{data}` is {} in plugin `{}` and {} in plugin `{plugin}`; make them agree",
        field.name,
        shown(first.1),
        first.0,
        shown(&field.ty),
    );
    refuse(&[plugin, first.0], message)
}

pub(super) fn definitions<'a>(
    stored: Option<&Layout>,
    views: &[PluginView<'a>],
) -> Result<BTreeMap<&'a str, Definition<'a>>, Rejection> {
    let mut definers: BTreeMap<&str, Vec<Definer<'a>>> = BTreeMap::new();
    for &PluginView { plugin, view } in views {
        for field in view.fields.iter().filter(|it| it.default.is_some()) {
            definers.entry(&field.name).or_default().push(Definer { plugin, field });
        }
    }
    let (data, limit) = (&views[0].view.name, views[0].view.kind.max_row_bytes());
    let mut found = BTreeMap::new();
    for (name, definers) in definers {
        let plugin = definers[0].plugin;
        let ty =
            joined_type(data, stored.and_then(|it| it.field(name)).map(|it| &it.ty), &definers)?;
        if ty.size() > limit {
            let message = format!(
                "the types of field `{name}` of `{data}` add up to more than {limit} bytes; make them agree"
            );
            return Err(Rejection::new(definers.iter().map(|it| it.plugin), message));
        }
        let default = joined_default(data, &ty, &definers)?;
        found.insert(name, Definition { plugin, ty, default });
    }
    Ok(found)
}

fn joined_type(
    data: &str,
    held: Option<&FieldType>,
    definers: &[Definer<'_>],
) -> Result<FieldType, Rejection> {
    let Definer { plugin, field } = definers[0];
    let mut ty = field.ty.clone();
    for &other in &definers[1..] {
        ty = ty.join(&other.field.ty).map_or_else(|| disagree(data, (plugin, &ty), other), Ok)?;
    }
    let Some(held) = held else { return Ok(ty) };
    held.join(&ty).ok_or_else(|| {
        let message = format!(
            "field `{}` of `{data}` is {} in plugin `{plugin}`, but the world holds it as {}; give \
             the new type a new field name, and fill it with a migration",
            field.name,
            shown(&ty),
            shown(held),
        );
        Rejection::new([plugin], message)
    })
}

/// The value in which each definer sees its own default.
fn joined_default(
    data: &str,
    ty: &FieldType,
    definers: &[Definer<'_>],
) -> Result<Vec<u8>, Rejection> {
    let own = |field: &ViewField| field.default_value().ok().flatten().unwrap_or_default();
    let seen_by = |field: &ViewField, default: &[u8]| {
        let mut seen = vec![0; field.ty.size()];
        Conversion::new(&field.ty, ty).narrow(default, &mut seen);
        seen
    };
    let mut default = vec![0; ty.size()];
    for (index, &Definer { field, .. }) in definers.iter().enumerate() {
        let conversion = Conversion::new(&field.ty, ty);
        if index == 0 {
            conversion.widen(&own(field), &mut default);
        } else {
            conversion.merge(&own(field), &seen_by(field, &default), &mut default);
        }
    }
    let is_overruled = |it: &&Definer<'_>| seen_by(it.field, &default) != own(it.field);
    let Some(&first) = definers.iter().find(is_overruled) else { return Ok(default) };

    let value = |field: &ViewField| decode_field(&field.ty, &own(field));
    let rival =
        definers.iter().find(|it| !is_overruled(it) && value(it.field) != value(first.field));
    let Definer { plugin, field } = *rival.unwrap_or(&first);
    let message = format!(
        "field `{}` of `{data}` defaults to {} in plugin `{}` and to {} in plugin `{plugin}`; make \
         them agree, or let one require the field",
        field.name,
        printable(&value(first.field).to_string(), 300),
        first.plugin,
        printable(&value(field).to_string(), 300),
    );
    refuse(&[plugin, first.plugin], message)
}

/// A field that a view requires must be defined, with a type that covers the view's.
pub(super) fn check_required_fields(
    views: &[PluginView<'_>],
    definitions: &BTreeMap<&str, Definition<'_>>,
) -> Result<(), Rejection> {
    for &PluginView { plugin, view } in views {
        for field in view.fields.iter().filter(|it| it.default.is_none()) {
            let Some(definition) = definitions.get(field.name.as_str()) else {
                let remedy = suggest(&field.name, definitions.keys().copied());
                let message = format!(
                    "plugin `{plugin}` requires field `{}` of `{}`, which no plugin defines; {remedy}",
                    field.name, view.name
                );
                return refuse(&[plugin], message);
            };
            if !definition.ty.covers(&field.ty) {
                let defined = (definition.plugin, &definition.ty);
                return disagree(&view.name, defined, Definer { plugin, field });
            }
        }
    }
    Ok(())
}
