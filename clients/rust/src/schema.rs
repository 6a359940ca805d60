//! What the server says of its fields, commands and messages.

use std::{sync::Arc, time::Duration};

use serde::Deserialize;

use super::{EntityId, ProtocolError, bits::Result, types::Type};

/// How a shard's frames come.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Schema {
    /// A tick simulates 1 ÷ `rate` seconds.
    pub rate: f64,
    /// Ticks in a second, before any multiplier.
    pub pace: f64,
    /// A frame comes on one tick in this many.
    pub frame_divisor: u32,
    /// The player's own entity.
    pub player: EntityId,
}

impl Schema {
    /// The time from one frame to the next, while the shard is not slowed.
    pub fn frame_period(&self) -> Duration {
        Duration::try_from_secs_f64(f64::from(self.frame_divisor) / self.pace).unwrap_or_default()
    }
}

#[derive(Deserialize)]
pub(super) struct ListedSchema {
    pub view: u64,
    rate: f64,
    pace: f64,
    frame_divisor: u32,
    player: String,
    fields: Vec<ListedField>,
}

#[derive(Deserialize)]
struct ListedField {
    #[serde(default)]
    component: String,
    field: String,
    #[serde(rename = "type")]
    ty: String,
    #[serde(default)]
    audience: String,
    precision: Option<f64>,
    #[serde(default)]
    default: String,
}

#[derive(Deserialize)]
pub(super) struct ListedEvent {
    name: String,
    #[serde(default)]
    number: u64,
    fields: Vec<ListedField>,
}

#[derive(Clone)]
pub(super) struct Field {
    pub name: Arc<str>,
    pub ty: Type,
    pub precision: Option<f64>,
    /// The type as the server spells it.
    pub type_name: Arc<str>,
    /// In a command, the bytes for a value that is left out.
    pub default: Vec<u8>,
    /// 0 for the owner, 1 for those nearby, 2 for everybody.
    pub audience: u64,
}

/// A component, a command or a message.
pub(super) struct Named {
    pub name: Arc<str>,
    /// A command's.
    pub number: u64,
    /// A tag has none.
    pub fields: Vec<Field>,
}

fn named(name: &str, number: u64, fields: &[ListedField]) -> Result<Named> {
    let field = |it: &ListedField| {
        let ty = Type::parse(&it.ty)
            .ok_or_else(|| ProtocolError::new(format!("the type {} is unknown", it.ty)))?;
        let audience = ["nearby", "everybody"].iter().position(|&name| name == it.audience);
        let audience = audience.map_or(0, |place| place as u64 + 1);
        let default =
            hex::decode(&it.default).map_err(|_| ProtocolError::new("a default is not in hex"))?;
        let [name, type_name] = [&it.field, &it.ty].map(|it| it.as_str().into());
        Ok(Field { name, ty, precision: it.precision, type_name, default, audience })
    };
    let fields = fields.iter().filter(|it| it.ty != "tag").map(field).collect::<Result<_>>()?;
    Ok(Named { name: name.into(), number, fields })
}

impl ListedSchema {
    pub(super) fn parse(&self) -> Result<(Schema, Vec<Named>)> {
        let player =
            self.player.parse().map_err(|_| ProtocolError::new("the player's id is no number"))?;
        let Self { rate, pace, frame_divisor, .. } = *self;
        let components = self.fields.chunk_by(|a, b| a.component == b.component);
        let components = components.map(|fields| named(&fields[0].component, 0, fields));
        Ok((
            Schema { rate, pace, frame_divisor, player: EntityId(player) },
            components.collect::<Result<_>>()?,
        ))
    }
}

pub(super) fn parse_events(listed: &[ListedEvent]) -> Result<Vec<Named>> {
    listed.iter().map(|it| named(&it.name, it.number, &it.fields)).collect()
}
