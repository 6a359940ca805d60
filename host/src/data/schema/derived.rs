//! Events that the host makes from other names, and whose rows follow theirs.
//!
//! The *removals* of a component are its last rows, each with its entity. The *inbox* of a hook holds
//! the events that wait for it. Both are ordinary queues, so they are saved, bounded and converted as
//! any other. No declared name can hold `:`, so no plugin reaches one by name.

use std::collections::BTreeMap;

use super::{DataKind, FieldType, Layout, Scalar, View, ViewField};

const REMOVALS: &str = "tickwright.removed:";
const INBOX: &str = "tickwright.hook:";

/// The fields that follow a component's own in a row of its removals.
const REMOVAL_FIELDS: [(&str, Scalar); 2] =
    [("tickwright.entity", Scalar::Entity), ("tickwright.despawned", Scalar::Bool)];
/// What those take.
pub(crate) const REMOVAL_BYTES: usize = 9;

pub(crate) fn removals_of(component: &str) -> String {
    format!("{REMOVALS}{component}")
}

/// `hook` is a system's full name.
pub(crate) fn inbox_of(hook: &str, event: &str) -> String {
    format!("{INBOX}{hook}:{event}")
}

/// The event that this name is a hook's inbox for.
pub(crate) fn hooked_event(name: &str) -> Option<&str> {
    Some(name.strip_prefix(INBOX)?.split_once(':')?.1)
}

/// The component that this name is the removals of.
pub(crate) fn removed_component(name: &str) -> Option<&str> {
    name.strip_prefix(REMOVALS)
}

/// The name that a derived one follows.
pub(crate) fn source_of(name: &str) -> Option<&str> {
    removed_component(name).or_else(|| hooked_event(name))
}

/// A component's view as a view of its removals.
pub(crate) fn removal_view(component: &View) -> View {
    let mut view = View { kind: DataKind::Event, ..component.merely_required() };
    for (name, scalar) in REMOVAL_FIELDS {
        let (name, ty) = (name.to_owned(), FieldType::Scalar(scalar));
        let field = ViewField { name, ty, offset: view.row_bytes, default: None };
        view.row_bytes = field.span().end;
        view.fields.push(field);
    }
    view
}

/// The layout of a derived name, unless its source is not of the kind that it needs.
pub(super) fn layout(name: &str, source: &Layout) -> Option<Layout> {
    let is_removals = removed_component(name).is_some();
    let mut layout = Layout {
        kind: DataKind::Event,
        name: name.to_owned(),
        indexes: BTreeMap::new(),
        hooks: None,
        persists: false,
        is_durable: false,
        ..source.clone()
    };
    for (name, scalar) in REMOVAL_FIELDS.into_iter().filter(|_| is_removals) {
        let ty = FieldType::Scalar(scalar);
        if layout.field(name).is_some() {
            return None;
        }
        layout.define(name, &ty, &vec![0; ty.size()]);
    }
    (source.kind == if is_removals { DataKind::Component } else { DataKind::Event })
        .then_some(layout)
}
