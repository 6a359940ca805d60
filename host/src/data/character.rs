//! A character apart from any world, as JSON. `docs/formats.md` describes it.
//!
//! These types are the format. Add fields with `#[serde(default)]`, and change or remove none.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{schema::builtin::KEY_BYTES, world::MAX_DEPTH};
use crate::util::text::{check_name, printable};

const VERSION: u32 = 1;

/// The one key of an object that stands for an entity. No field or member can have this name.
pub(crate) const REFERENCE: &str = "@";
/// What that key holds for the character's player. Any other entity is a number.
pub(crate) const PLAYER: &str = "player";

/// Fields by name, of components by name.
pub(crate) type Components = BTreeMap<String, Map<String, Value>>;

/// What a character's data has been through, so that a shard with other plugins can read it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct DataHistory {
    /// The full names of the migrations that it has had, or has no need of.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub migrations: BTreeSet<Arc<str>>,
    /// By component and former name, the name that a field was saved under.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub renames: BTreeMap<String, BTreeMap<String, String>>,
    /// The components, and the fields as `component:field`, that were a limited plugin's.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub limited: BTreeSet<String>,
}

#[derive(Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SavedEntity {
    /// The place of an earlier entity. Only the first has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<usize>,
    /// The plugin whose entity it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spawner: Option<Arc<str>>,
    pub components: Components,
}

#[derive(Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Character {
    format: u32,
    #[serde(default)]
    pub history: DataHistory,
    pub entities: Vec<SavedEntity>,
}

impl Character {
    pub(crate) fn new(history: DataHistory, entities: Vec<SavedEntity>) -> Self {
        Self { format: VERSION, history, entities }
    }

    pub(crate) fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    /// Reads text from a store or a file, where nothing can be trusted.
    pub(crate) fn from_json(text: &str) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let explain = |error: serde_json::Error| printable(&error.to_string(), 300).into_owned();
        let Versioned { format } = serde_json::from_str(text).map_err(explain)?;
        if format > VERSION {
            return Err(format!(
                "it is in format {format}, and this host reads up to {VERSION}; upgrade Tickwright"
            ));
        }
        let character: Self = serde_json::from_str(text).map_err(explain)?;
        let mut depths: Vec<u8> = Vec::with_capacity(character.entities.len());
        for (place, SavedEntity { parent, spawner, .. }) in character.entities.iter().enumerate() {
            let depth = match parent.map(|it| depths.get(it)) {
                None if place == 0 => 0,
                Some(Some(&depth)) if depth < MAX_DEPTH => depth + 1,
                _ => {
                    return Err(format!(
                        "entity {place} needs an earlier one as its `parent`, within {MAX_DEPTH} levels of the first"
                    ));
                }
            };
            depths.push(depth);
            spawner.as_deref().map(|it| check_name("plugin", it)).transpose()?;
        }
        if depths.is_empty() { Err("it has no entities".to_owned()) } else { Ok(character) }
    }
}

/// The data of one entity that its world has no place for. Its references are that world's ids.
#[derive(Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct Carried {
    /// Components that the entity does not have here.
    pub components: Components,
    /// More fields of components that it has. They go if the component does.
    pub fields: Components,
}

impl Carried {
    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        serde_json::to_vec(self).unwrap_or_default()
    }

    pub(crate) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        serde_json::from_slice(bytes).ok()
    }
}

/// Whether every store can hold this key. PostgreSQL's text has no NUL.
pub(crate) fn is_valid_key(key: &str) -> bool {
    (1..=KEY_BYTES).contains(&key.len()) && !key.contains('\0')
}

/// Puts what `replace` gives for each reference's target in the place of that reference.
pub(crate) fn replace_references(value: &mut Value, replace: &dyn Fn(&Value) -> Value) {
    match value {
        Value::Object(object) if let Some(target) = object.get(REFERENCE) => {
            *value = replace(target);
        }
        Value::Object(object) => {
            for member in object.values_mut() {
                replace_references(member, replace);
            }
        }
        Value::Array(items) => {
            for item in items {
                replace_references(item, replace);
            }
        }
        _ => {}
    }
}
