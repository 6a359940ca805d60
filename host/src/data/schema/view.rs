//! The fields of one name that a system declares.

use std::{collections::BTreeMap, fmt, ops::Range};

use serde::{Deserialize, Serialize};

use super::{FieldType, FieldValue, ReplicationOptions, builtin, field_type::round_up};
use crate::util::text::check_name;

pub(crate) const MAX_FIELDS: usize = 256;
/// Former names of the fields of one view, or of one stored name.
pub(crate) const MAX_RENAMES: usize = 256;
/// Indexed fields of one component, each of which every change of a row has to look at.
pub(crate) const MAX_INDEXES: usize = 8;
/// The size of an indexed field, of which an index keeps a copy.
const MAX_KEY_BYTES: usize = 512;
/// How long an event may wait for a hook.
const MAX_WAIT_TICKS: u32 = 3600;

/// What a name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum DataKind {
    /// Data on an entity.
    Component,
    /// One value for the world.
    Resource,
    /// A message between systems.
    Event,
    /// Keys of a plugin's table in the config.
    Settings,
}

impl DataKind {
    pub(super) fn max_row_bytes(self) -> usize {
        match self {
            Self::Component | Self::Event => 16 << 10,
            Self::Resource | Self::Settings => 1 << 20,
        }
    }
}

impl fmt::Display for DataKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Component => "component",
            Self::Resource => "resource",
            Self::Event => "event",
            Self::Settings => "settings table",
        })
    }
}

/// What becomes of an event that a hook has not had in time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum HookFallback {
    /// It goes on as it is.
    Pass,
    /// No consumer gets it.
    Drop,
}

/// What an event's definer has said of hooks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct HookPolicy {
    pub fallback: HookFallback,
    pub wait_ticks: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ViewField {
    pub name: String,
    pub ty: FieldType,
    pub offset: usize,
    /// The default's bytes, where empty stands for zeros. `None` if the view only requires the field.
    pub default: Option<Vec<u8>>,
}

impl ViewField {
    pub(crate) fn span(&self) -> Range<usize> {
        self.offset..self.offset.saturating_add(self.ty.size())
    }

    /// The canonical bytes of the default, if this view defines the field.
    pub(super) fn default_value(&self) -> Result<Option<Vec<u8>>, String> {
        let Some(given) = &self.default else { return Ok(None) };
        if given.is_empty() {
            return Ok(Some(vec![0; self.ty.size()]));
        }
        if given.len() != self.ty.size() {
            let (size, ty) = (self.ty.size(), &self.ty);
            return Err(format!("its default has {} bytes, but {ty} takes {size}", given.len()));
        }
        let mut value = given.clone();
        self.ty.canonicalise(&mut value)?;
        Ok(Some(value))
    }
}

/// A field's name, and one that it had before.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Rename {
    pub name: String,
    pub former: String,
}

/// The fields of a component, resource or event that one system sees.
///
/// The world stores the union of all views of a name. Fields added here are laid out in order,
/// as in a `#[repr(C)]` struct.
#[derive(Clone, Debug, PartialEq)]
pub struct View {
    pub(crate) kind: DataKind,
    pub(crate) name: String,
    pub(crate) row_bytes: usize,
    pub(crate) fields: Vec<ViewField>,
    /// Whether some other view has to define the name.
    pub(crate) requires_name: bool,
    pub(crate) renames: Vec<Rename>,
    pub(crate) replication: ReplicationOptions,
    /// The indexed fields, each with whether it is unique.
    pub(crate) indexes: BTreeMap<String, bool>,
    pub(crate) hooks: Option<HookPolicy>,
    /// Whether the component is saved with characters.
    pub(crate) persists: bool,
    /// Whether the event is held until its tick is durable.
    pub(crate) is_durable: bool,
}

impl View {
    pub(crate) fn new(kind: DataKind, name: impl Into<String>) -> Self {
        Self {
            kind,
            name: name.into(),
            row_bytes: 0,
            fields: Vec::new(),
            requires_name: false,
            renames: Vec::new(),
            replication: ReplicationOptions::default(),
            indexes: BTreeMap::new(),
            hooks: None,
            persists: false,
            is_durable: false,
        }
    }

    /// A view of a component. Left with no fields, it is a tag.
    pub fn component(name: impl Into<String>) -> Self {
        Self::new(DataKind::Component, name)
    }

    /// A view of a resource.
    pub fn resource(name: impl Into<String>) -> Self {
        Self::new(DataKind::Resource, name)
    }

    /// A view of an event.
    pub fn event(name: impl Into<String>) -> Self {
        Self::new(DataKind::Event, name)
    }

    /// Keys of the `[plugins.native]` table.
    pub fn settings() -> Self {
        Self::new(DataKind::Settings, "settings")
    }

    /// Brings a field into being.
    #[must_use]
    pub fn define<T: FieldValue>(self, name: &str, default: T) -> Self {
        self.append(name, T::field_type(), Some(bytemuck::bytes_of(&default).to_vec()))
    }

    /// Brings a field of any type into being, zero or empty by default.
    #[must_use]
    pub fn define_as(self, name: &str, ty: FieldType) -> Self {
        self.append(name, ty, Some(Vec::new()))
    }

    /// Uses a field that some other view defines.
    #[must_use]
    pub fn require<T: FieldValue>(self, name: &str) -> Self {
        self.require_as(name, T::field_type())
    }

    /// Uses a field of any type that some other view defines.
    #[must_use]
    pub fn require_as(self, name: &str, ty: FieldType) -> Self {
        self.append(name, ty, None)
    }

    /// Demands that some other view defines the name, which keeps a misspelt tag an error.
    #[must_use]
    pub fn require_name(mut self) -> Self {
        self.requires_name = true;
        self
    }

    /// Says that a field of this view used to have another name. Both then name the same data.
    #[must_use]
    pub fn renamed_from(mut self, name: &str, former: &str) -> Self {
        self.renames.push(Rename { name: name.to_owned(), former: former.to_owned() });
        self
    }

    /// Keeps a component's entities in the order of this field, for [`SystemSpec::index`](crate::SystemSpec::index).
    #[must_use]
    pub fn index(mut self, name: &str) -> Self {
        self.indexes.entry(name.to_owned()).or_default();
        self
    }

    /// Indexes a field, in which no two entities may have one value other than the default.
    #[must_use]
    pub fn unique(mut self, name: &str) -> Self {
        self.indexes.insert(name.to_owned(), true);
        self
    }

    /// Lets systems hook this event. One that a hook has not had within `wait_ticks` meets the fallback.
    #[must_use]
    pub fn allow_hooks(mut self, fallback: HookFallback, wait_ticks: u32) -> Self {
        self.hooks = Some(HookPolicy { fallback, wait_ticks });
        self
    }

    /// Saves this component with any character that it is on, or on a child of.
    #[must_use]
    pub fn persist(mut self) -> Self {
        self.persists = true;
        self
    }

    /// Holds each of these events back from its consumers, and from clients, until no crash can
    /// undo the tick that emitted it.
    #[must_use]
    pub fn durable(mut self) -> Self {
        self.is_durable = true;
        self
    }

    /// This view with nothing but its fields' names and types, so that it has no say in what is stored.
    pub(crate) fn merely_required(&self) -> Self {
        let mut view = Self {
            requires_name: true,
            renames: Vec::new(),
            replication: ReplicationOptions::default(),
            indexes: BTreeMap::new(),
            hooks: None,
            persists: false,
            is_durable: false,
            ..self.clone()
        };
        for field in &mut view.fields {
            field.default = None;
        }
        view
    }

    pub(super) fn append(mut self, name: &str, ty: FieldType, default: Option<Vec<u8>>) -> Self {
        let offset = round_up(self.fields.last().map_or(0, |last| last.span().end), ty.align());
        let field = ViewField { name: name.to_owned(), ty, offset, default };
        let end = field.span().end;
        self.fields.push(field);
        self.row_bytes = round_up(end, self.fields.iter().map(|f| f.ty.align()).max().unwrap_or(1));
        self
    }

    /// Whether this view is enough for the name to exist.
    pub(crate) fn defines_name(&self) -> bool {
        !self.requires_name
            && (self.fields.is_empty() || self.fields.iter().any(|field| field.default.is_some()))
    }

    /// Checks everything that later code takes for granted about a view from outside.
    pub(crate) fn validate(&self) -> Result<(), String> {
        check_name(&self.kind.to_string(), &self.name)?;
        self.validate_fields(self.kind.max_row_bytes())
            .map_err(|why| format!("{} `{}`: {why}", self.kind, self.name))
    }

    pub(super) fn validate_fields(&self, limit: usize) -> Result<(), String> {
        if self.row_bytes > limit {
            let size = self.row_bytes;
            return Err(format!("{size} bytes are over the limit of {limit}; make it smaller"));
        }
        if self.fields.len() > MAX_FIELDS {
            return Err(format!("it has more than {MAX_FIELDS} fields; split it"));
        }
        if self.fields.is_empty() && self.row_bytes > 0 {
            return Err("it has no fields, so its rows must take 0 bytes".to_owned());
        }
        for (index, field) in self.fields.iter().enumerate() {
            let ViewField { name, ty, .. } = field;
            check_name("field", name)?;
            let span = field.span();
            if ty.has_empty_part() {
                return Err(format!("field `{name}` of type {ty} can hold nothing; remove it"));
            }
            if span.end > self.row_bytes {
                let size = self.row_bytes;
                return Err(format!(
                    "field `{name}` of type {ty} does not fit a row of {size} bytes"
                ));
            }
            for earlier in &self.fields[..index] {
                if earlier.name == *name {
                    return Err(format!("field `{name}` is declared twice; rename one"));
                }
                if earlier.offset < span.end && span.start < earlier.span().end {
                    return Err(format!("fields `{}` and `{name}` overlap", earlier.name));
                }
            }
            if self.kind == DataKind::Settings && field.default.is_none() {
                return Err(format!("setting `{name}` has no default; give it one"));
            }
            field.default_value().map_err(|why| format!("field `{name}`: {why}"))?;
        }
        self.validate_replication()?;
        self.validate_indexes()?;
        self.validate_hooks()?;
        self.validate_persistence()?;
        self.validate_renames()
    }

    fn validate_indexes(&self) -> Result<(), String> {
        if self.indexes.len() > MAX_INDEXES {
            return Err(format!("it has more than {MAX_INDEXES} indexed fields; split it"));
        }
        for name in self.indexes.keys() {
            check_name("field", name)?;
            let Some(field) = self.fields.iter().find(|it| it.name == *name) else {
                return Err(format!("it indexes `{name}`, which is not one of its fields"));
            };
            if self.kind != DataKind::Component {
                return Err(format!(
                    "it indexes `{name}`, but only components have indexes; drop that"
                ));
            }
            if field.ty.size() > MAX_KEY_BYTES {
                return Err(format!(
                    "its indexed field `{name}` is over {MAX_KEY_BYTES} bytes; make it smaller"
                ));
            }
        }
        Ok(())
    }

    fn validate_hooks(&self) -> Result<(), String> {
        match self.hooks {
            Some(_) if self.kind != DataKind::Event => {
                Err("it allows hooks, but only events have them; drop that".to_owned())
            }
            Some(HookPolicy { wait_ticks, .. }) if wait_ticks > MAX_WAIT_TICKS => Err(format!(
                "it would wait {wait_ticks} ticks for a hook; make that at most {MAX_WAIT_TICKS}"
            )),
            _ => Ok(()),
        }
    }

    fn validate_persistence(&self) -> Result<(), String> {
        let why = if self.persists && self.kind != DataKind::Component {
            "only components are saved with characters; drop `persist`"
        } else if self.is_durable && self.kind != DataKind::Event {
            "only an event can wait for its tick to be saved; drop `durable`"
        } else if self.is_durable && self.replication.is_command {
            "a command cannot wait for its tick to be saved; drop `durable`"
        } else if (self.persists || self.is_durable) && self.name.starts_with(builtin::PREFIX) {
            "it is the host's, which decides how it is saved; drop `persist` or `durable`"
        } else {
            return Ok(());
        };
        Err(why.to_owned())
    }

    fn validate_renames(&self) -> Result<(), String> {
        if self.renames.len() > MAX_RENAMES {
            return Err(format!("it has more than {MAX_RENAMES} renames; drop the oldest"));
        }
        for Rename { name, former } in &self.renames {
            for name in [name, former] {
                check_name("field", name)?;
            }
            if self.kind == DataKind::Settings {
                return Err(format!(
                    "setting `{name}` has a former name; rename it in the config instead"
                ));
            }
            if self.fields.iter().all(|field| field.name != *name) {
                return Err(format!(
                    "it renames `{former}` to `{name}`, which is not one of its fields"
                ));
            }
        }
        Ok(())
    }
}
