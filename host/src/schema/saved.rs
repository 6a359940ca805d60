//! A catalog as a snapshot holds it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Catalog, DataId, DataKind, Layout, Projection, View, ViewField, builtin};
use crate::text::printable;

#[derive(Deserialize, Serialize)]
pub(crate) struct SavedLayout {
    kind: DataKind,
    name: String,
    /// It only keeps the numbers of later names as they are.
    pruned: bool,
    /// Name, type and offset.
    fields: Vec<(String, String, usize)>,
    #[serde(with = "serde_bytes")]
    defaults: Vec<u8>,
    aliases: BTreeMap<String, String>,
}

impl SavedLayout {
    fn load(self) -> Result<Layout, String> {
        let field = |(name, ty, offset): (String, String, usize)| {
            Ok(ViewField {
                name,
                ty: ty.parse().map_err(|error| format!("{error}"))?,
                offset,
                default: Some(Vec::new()),
            })
        };
        let fields = self.fields.into_iter().map(field).collect::<Result<_, String>>()?;
        let view =
            View { row_bytes: self.defaults.len(), fields, ..View::new(self.kind, self.name) };
        view.validate_fields()?;
        let (mut layout, mut defaults) = (Layout::of_view(&view), Vec::new());
        Projection::new(&view, &layout).append_new(1, &self.defaults, &mut defaults)?;
        let is_sound = |(former, present): (&String, &String)| {
            layout.field(former).is_none() && layout.field(present).is_some()
        };
        if !self.aliases.iter().all(is_sound) || printable(&layout.name, 400) != layout.name {
            return Err("its names are not valid".to_owned());
        }
        (layout.defaults, layout.aliases) = (defaults, self.aliases);
        Ok(layout)
    }
}

impl Catalog {
    pub(crate) fn save(&self) -> Vec<SavedLayout> {
        let save = |(id, layout): (u32, &std::sync::Arc<Layout>)| SavedLayout {
            kind: layout.kind,
            name: layout.name.clone(),
            pruned: self.id(&layout.name) != Some(DataId(id)),
            fields: layout
                .fields
                .iter()
                .map(|it| (it.name.clone(), it.ty.to_string(), it.offset))
                .collect(),
            defaults: layout.defaults.clone(),
            aliases: layout.aliases.clone(),
        };
        (0..).zip(self.layouts()).map(save).collect()
    }

    pub(crate) fn load(saved: Vec<SavedLayout>) -> Result<Self, String> {
        let (mut catalog, builtin) = (Self::default(), builtin::views());
        for layout in saved {
            let (shown, pruned) = (printable(&layout.name, 200).into_owned(), layout.pruned);
            let layout = layout.load().map_err(|why| format!("`{shown}`: {why}"))?;
            let answer = (layout.name.starts_with(builtin::ANSWER) && !pruned)
                .then(|| builtin::answer_view(&layout.name));
            let expected = builtin.iter().chain(&answer).find(|view| view.name == layout.name);
            if expected.is_some_and(|view| Layout::of_view(view) != layout)
                || !catalog.push(layout, pruned)
            {
                return Err(format!("`{shown}` is there twice, or is not as the host defines it"));
            }
        }
        Ok(catalog)
    }
}
