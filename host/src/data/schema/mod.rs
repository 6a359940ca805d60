//! What data looks like: field types, the views that plugins declare, and their stored union.

pub(crate) mod builtin;
mod catalog;
mod conversion;
mod definitions;
pub(crate) mod derived;
mod entity;
mod field_type;
mod key;
mod layout;
mod list_edits;
mod number;
mod projection;
mod renames;
mod replication_options;
mod type_text;
mod union;
mod value;
mod view;
mod widening;

pub(crate) use catalog::{Catalog, DataId, MAX_NAMES};
pub use entity::Entity;
pub(crate) use field_type::stored_length;
pub use field_type::{EnumType, FieldType, FieldValue, Scalar, StructType};
pub(crate) use key::{Key, KeyReader};
pub(crate) use layout::{Layout, StoredField};
pub(crate) use number::read_float;
pub(crate) use projection::Projection;
pub use replication_options::Audience;
pub(crate) use replication_options::{ReplicationOptions, SENDER_FIELD};
pub use type_text::ParseTypeError;
pub(crate) use union::PluginView;
pub(crate) use value::{decode_field, decode_portable, encode_field, encode_portable};
pub use view::{DataKind, HookFallback, View};
pub(crate) use view::{HookPolicy, MAX_FIELDS, MAX_INDEXES, MAX_RENAMES, Rename, ViewField};
