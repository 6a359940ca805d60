//! What data looks like: field types, the views that plugins declare, and their stored union.

pub(crate) mod builtin;
mod catalog;
mod entity;
mod field_type;
mod layout;
mod projection;
mod renames;
mod union;
mod value;
mod view;

pub(crate) use catalog::{Catalog, DataId, MAX_NAMES};
pub use entity::Entity;
pub(crate) use field_type::stored_length;
pub use field_type::{FieldType, FieldValue, ParseTypeError, Scalar};
pub(crate) use layout::{Layout, StoredField};
pub(crate) use projection::Projection;
pub(crate) use union::PluginView;
pub(crate) use value::encode_field;
pub use view::{Audience, DataKind, View};
pub(crate) use view::{MAX_FIELDS, MAX_RENAMES, Rename, ViewField};
