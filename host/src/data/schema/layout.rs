//! How the world stores the rows of one name.

use std::{collections::BTreeMap, ops::Range};

use super::{
    DataKind, FieldType, HookPolicy, MAX_FIELDS, Projection, View, ViewField, builtin, derived,
};
use crate::util::text::printable;

/// A prune aligns the fields that it keeps, which can take a full row this far past its limit.
const MAX_PADDING_BYTES: usize = MAX_FIELDS * size_of::<u64>();

/// About what an index takes for each entity, apart from a long key: an entry in a half-full node.
const INDEX_ENTRY_BYTES: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct StoredField {
    pub name: String,
    pub ty: FieldType,
    pub offset: usize,
}

impl StoredField {
    pub(crate) fn span(&self) -> Range<usize> {
        self.offset..self.offset + self.ty.size()
    }
}

/// How the world stores one name. Bytes outside its fields are always zero.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Layout {
    pub kind: DataKind,
    pub name: String,
    /// Sorted by name.
    pub fields: Vec<StoredField>,
    /// One row with every field at its default.
    pub defaults: Vec<u8>,
    /// Other names that fields answer to, each with the field's present one.
    pub aliases: BTreeMap<String, String>,
    /// The indexed fields, each with whether it is unique.
    pub indexes: BTreeMap<String, bool>,
    /// `None` unless it is an event that may be hooked.
    pub hooks: Option<HookPolicy>,
    /// Whether it is a component that is saved with characters. Only a prune takes that back, so
    /// that no rollback loses their data.
    pub persists: bool,
    /// Whether it is an event that is held until its tick is durable.
    pub is_durable: bool,
}

impl Layout {
    /// Stores rows just as a valid view sees them.
    pub(crate) fn of_view(view: &View) -> Self {
        let mut layout = Self {
            kind: view.kind,
            name: view.name.clone(),
            fields: Vec::new(),
            defaults: vec![0; view.row_bytes],
            aliases: BTreeMap::new(),
            indexes: BTreeMap::new(),
            hooks: None,
            persists: false,
            is_durable: false,
        };
        for field in &view.fields {
            let (name, ty) = (field.name.clone(), field.ty.clone());
            layout.add(StoredField { name, ty, offset: field.offset });
            if let Ok(Some(default)) = field.default_value() {
                layout.defaults[field.span()].copy_from_slice(&default);
            }
        }
        layout
    }

    /// A layout from a file, where nothing can be trusted.
    pub(crate) fn checked(mut self, is_pruned: bool) -> Result<Self, String> {
        // These come first, as the rest of the checks read each field's default.
        self.as_view().validate_fields(usize::MAX)?;
        self.fields.sort_by(|a, b| a.name.cmp(&b.name));
        self.validate(is_pruned)?;
        let mut defaults = Vec::new();
        Projection::new(&self.as_view(), &self).append_new(1, &self.defaults, &mut defaults)?;
        Ok(Self { defaults, ..self })
    }

    /// The view that sees these rows as they are.
    pub(crate) fn as_view(&self) -> View {
        let fields = self.fields.iter().map(|StoredField { name, ty, offset }| ViewField {
            name: name.clone(),
            ty: ty.clone(),
            offset: *offset,
            default: None,
        });
        View {
            row_bytes: self.row_bytes(),
            fields: fields.collect(),
            ..View::new(self.kind, self.name.clone())
        }
    }

    /// The view that defines these rows as they are.
    pub(super) fn as_defining_view(&self) -> View {
        let Self { hooks, persists, is_durable, .. } = *self;
        let mut view =
            View { indexes: self.indexes.clone(), hooks, persists, is_durable, ..self.as_view() };
        for it in &mut view.fields {
            it.default = Some(self.defaults[it.span()].to_vec());
        }
        view
    }

    /// The rules for a stored layout. Deploys and the reader of snapshots both call this, so no
    /// deploy can make a world that would not open.
    pub(crate) fn validate(&self, is_pruned: bool) -> Result<(), String> {
        self.as_defining_view().validate_fields(self.kind.max_row_bytes() + MAX_PADDING_BYTES)?;
        for field in &self.fields {
            FieldType::parse_stored(&field.ty.to_string())?;
        }
        let shadows_a_field = self.aliases.keys().any(|former| self.position(former).is_ok());
        if shadows_a_field || printable(&self.name, 400) != self.name {
            return Err("its names are not valid".to_owned());
        }
        if derived::source_of(&self.name).is_some() && self.kind != DataKind::Event {
            return Err("it is not an event".to_owned());
        }
        match builtin::definition(&self.name) {
            Some(view) if !is_pruned && !self.has_the_rows_of(&Self::of_view(&view)) => {
                Err("it is not as the host defines it".to_owned())
            }
            _ => Ok(()),
        }
    }

    /// Whether each field of `other` is here, in the same bytes, under its own name or an alias.
    /// The first release let plugins rename the host's fields, and its worlds must still open.
    fn has_the_rows_of(&self, other: &Self) -> bool {
        let is_here = |theirs: &StoredField| {
            self.field(&theirs.name)
                .is_some_and(|it| it.ty == theirs.ty && it.offset == theirs.offset)
        };
        self.kind == other.kind
            && self.defaults == other.defaults
            && self.fields.len() == other.fields.len()
            && other.fields.iter().all(is_here)
    }

    pub(crate) fn row_bytes(&self) -> usize {
        self.defaults.len()
    }

    /// What one entity's row takes, with its entries in indexes.
    pub(crate) fn entity_bytes(&self) -> usize {
        let keys = self.indexes.keys().filter_map(|name| self.field(name));
        self.row_bytes() + keys.map(|it| INDEX_ENTRY_BYTES + it.ty.size()).sum::<usize>()
    }

    pub(crate) fn field(&self, name: &str) -> Option<&StoredField> {
        let name = self.aliases.get(name).map_or(name, String::as_str);
        self.position(name).ok().map(|index| &self.fields[index])
    }

    pub(crate) fn field_names(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().map(|field| field.name.as_str())
    }

    /// Sets a field's default, adding the field at the end of the row if it is new.
    pub(super) fn define(&mut self, name: &str, ty: &FieldType, default: &[u8]) {
        match self.field(name).map(StoredField::span) {
            Some(span) => self.defaults[span].copy_from_slice(default),
            None => {
                let offset = self.row_bytes();
                self.add(StoredField { name: name.to_owned(), ty: ty.clone(), offset });
                self.defaults.extend_from_slice(default);
            }
        }
    }

    pub(super) fn move_field(&mut self, from: &str, to: &str) {
        if let Ok(index) = self.position(from) {
            let field = self.fields.remove(index);
            self.add(StoredField { name: to.to_owned(), ..field });
            self.aliases.retain(|_, present| present != from);
            self.indexes.remove(from);
        }
    }

    fn add(&mut self, field: StoredField) {
        let (Ok(index) | Err(index)) = self.position(&field.name);
        self.fields.insert(index, field);
    }

    fn position(&self, name: &str) -> Result<usize, usize> {
        self.fields.binary_search_by(|field| field.name.as_str().cmp(name))
    }
}
