//! A catalog as a snapshot holds it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Catalog, DataId, DataKind, FieldType, Layout, layout::StoredField};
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
        let mut fields = Vec::new();
        for (name, ty, offset) in self.fields {
            fields.push(StoredField { name, ty: FieldType::parse_stored(&ty)?, offset });
        }
        let Self { kind, name, defaults, aliases, pruned, .. } = self;
        Layout { kind, name, fields, defaults, aliases }.checked(pruned)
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
        let mut catalog = Self::default();
        for layout in saved {
            let (shown, pruned) = (printable(&layout.name, 200).into_owned(), layout.pruned);
            let layout = layout.load().map_err(|why| format!("`{shown}`: {why}"))?;
            if !catalog.push(layout, pruned) {
                return Err(format!("`{shown}` is there twice"));
            }
        }
        Ok(catalog)
    }
}
