//! What a view says of its data and players' clients.

use std::{collections::BTreeMap, fmt, ops::RangeInclusive};

use serde::Serialize;

use super::{DataKind, Entity, FieldType, FieldValue, Scalar, View, ViewField};
use crate::util::text::check_name;

/// The field of a command that the host fills in with its sender.
pub(crate) const SENDER_FIELD: &str = "player";
const PRECISIONS: RangeInclusive<f64> = 1e-9..=1e9;
const IMPORTANCES: RangeInclusive<f64> = 0.01..=100.0;

/// Which players are sent a field. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Audience {
    /// No client.
    Nobody,
    /// The player who owns the entity.
    Owner,
    /// Players who own an observer near the entity.
    Nearby,
    /// Every player.
    Everybody,
}

impl fmt::Display for Audience {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct ReplicationOptions {
    /// By field. The empty name stands for the rest, or for the tag.
    pub audiences: BTreeMap<String, Audience>,
    /// By field. The empty name stands for the rest of those that hold floats.
    pub precisions: BTreeMap<String, f64>,
    pub importance: Option<f64>,
    /// The field that names the entity which a message is about.
    pub about: Option<String>,
    /// Whether clients may send this event.
    pub is_command: bool,
}

impl ReplicationOptions {
    pub(crate) fn audience_of(&self, field: &str) -> Option<Audience> {
        self.audiences.get(field).or(self.audiences.get("")).copied()
    }

    pub(crate) fn precision_of(&self, field: &ViewField) -> Option<f64> {
        let of_rest = self.precisions.get("").filter(|_| holds_floats(&field.ty));
        self.precisions.get(&field.name).or(of_rest).copied()
    }

    /// The audiences that it names, other than nobody.
    pub(crate) fn receivers(&self) -> impl Iterator<Item = Audience> {
        self.audiences.values().copied().filter(|&it| it != Audience::Nobody)
    }
}

fn holds_floats(ty: &FieldType) -> bool {
    match ty {
        FieldType::Scalar(scalar) => matches!(scalar, Scalar::F32 | Scalar::F64),
        FieldType::Array(item, _) | FieldType::List(item, _) | FieldType::Option(item) => {
            holds_floats(item)
        }
        FieldType::Struct(it) => it.members().any(|(_, ty)| holds_floats(ty)),
        FieldType::String(_) | FieldType::Bytes(_) | FieldType::Enum(_) => false,
    }
}

impl View {
    /// Sends a field to clients. An empty name stands for all of this view's fields, or for the tag.
    /// An event that is replicated is a message.
    #[must_use]
    pub fn replicate(mut self, name: &str, audience: Audience) -> Self {
        self.replication.audiences.insert(name.to_owned(), audience);
        self
    }

    /// Sends clients a field's floats as multiples of `step`. An empty name stands for all of this
    /// view's fields that hold floats.
    #[must_use]
    pub fn precision(mut self, name: &str, step: f64) -> Self {
        self.replication.precisions.insert(name.to_owned(), step);
        self
    }

    /// Weighs entities with this component against others, when a client's budget is short: from
    /// 0.01 to 100, where 1 is usual.
    #[must_use]
    pub fn importance(mut self, importance: f64) -> Self {
        self.replication.importance = Some(importance);
        self
    }

    /// Names the `entity` field whose owner, place and visibility decide who gets this message.
    #[must_use]
    pub fn about(mut self, name: &str) -> Self {
        self.replication.about = Some(name.to_owned());
        self
    }

    /// Lets clients send this event. The host fills in its `entity` field `player` with the sender.
    #[must_use]
    pub fn from_clients(mut self) -> Self {
        self.replication.is_command = true;
        self
    }

    fn field_named(&self, name: &str, verb: &str) -> Result<&ViewField, String> {
        check_name("field", name)?;
        let field = self.fields.iter().find(|it| it.name == name);
        field.ok_or_else(|| format!("it {verb} `{name}`, which is not one of its fields"))
    }

    pub(super) fn validate_replication(&self) -> Result<(), String> {
        let options = &self.replication;
        for name in options.audiences.keys().filter(|it| !it.is_empty()) {
            self.field_named(name, "replicates")?;
        }
        self.validate_precisions()?;
        if let Some(importance) = options.importance.filter(|it| !IMPORTANCES.contains(it)) {
            return Err(format!("its importance is {importance}; make it from 0.01 to 100"));
        }
        let is_local = options.receivers().any(|it| it != Audience::Everybody);
        let why = match self.kind {
            DataKind::Event => return self.validate_client_event(),
            _ if options.is_command => "only an event can come from clients; drop `from_clients`",
            _ if options.about.is_some() => "only a message is about an entity; drop `about`",
            DataKind::Settings if *options != ReplicationOptions::default() => {
                "settings do not replicate; copy them into a resource"
            }
            DataKind::Resource if is_local => {
                "it has no owner or place, so replicate it to `everybody`"
            }
            _ => return Ok(()),
        };
        Err(why.to_owned())
    }

    fn validate_precisions(&self) -> Result<(), String> {
        for (name, step) in &self.replication.precisions {
            if !PRECISIONS.contains(step) {
                return Err(format!("it has a precision of {step}; make it from 1e-9 to 1e9"));
            }
            if name.is_empty() {
                if !self.fields.iter().any(|it| holds_floats(&it.ty)) {
                    return Err("it has a precision, but no floats; drop that".to_owned());
                }
            } else if !holds_floats(&self.field_named(name, "gives a precision to")?.ty) {
                return Err(format!("field `{name}` has a precision, but no floats; drop that"));
            }
        }
        Ok(())
    }

    fn validate_client_event(&self) -> Result<(), String> {
        let options = &self.replication;
        if let Some(name) = &options.about
            && self.field_named(name, "is about")?.ty != Entity::field_type()
        {
            return Err(format!("it is about `{name}`, which is no `entity` field; name one"));
        }
        let has_sender =
            self.fields.iter().any(|it| it.name == SENDER_FIELD && it.ty == Entity::field_type());
        let audience = options.receivers().next();
        let why = match audience {
            _ if options.importance.is_some() => "events are never put off; drop its importance",
            Some(_) if options.is_command => {
                "it both comes from clients and goes to them; use an event for each way"
            }
            _ if options.is_command && !has_sender => {
                "it comes from clients, so give it an `entity` field `player`, for the sender"
            }
            None if options.about.is_some() || !options.precisions.is_empty() => {
                "it has `about` or a precision, but goes to no client; replicate it, or drop that"
            }
            Some(first) if options.receivers().any(|it| it != first) => {
                "its fields have several audiences, and a message has one; use an event for each"
            }
            Some(Audience::Owner | Audience::Nearby) if options.about.is_none() => {
                "it goes to an owner or to those nearby, so name the `entity` field that it is `about`"
            }
            _ => return Ok(()),
        };
        Err(why.to_owned())
    }
}
