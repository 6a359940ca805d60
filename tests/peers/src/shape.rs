//! The variants in which a workload is repeated, so that no figure rests on one lucky size or layout.

use std::collections::HashSet;

use anyhow::Result;
use serde_json::Value;
use tickwright::World;

use crate::{measure::Race, table::Row};

/// The archetypes of a spread variant.
pub const ARCHETYPES: u32 = 64;

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Plain,
    TenTimes,
    Tenth,
    /// With components of 200 bytes.
    Wide,
    /// With the entities spread over `ARCHETYPES`.
    Spread,
}

impl Shape {
    /// The entities of a workload whose plain shape has `entities`.
    pub fn size(self, entities: u32) -> u32 {
        match self {
            Self::TenTimes => entities * 10,
            Self::Tenth => entities / 10,
            Self::Plain | Self::Wide | Self::Spread => entities,
        }
    }
}

/// A workload's plain row, and a variant for each other shape.
pub fn rows(name: &str, run: impl Fn(Shape) -> Result<Race> + Copy + 'static) -> Vec<Row> {
    let mut rows = vec![Row::new(name, move || run(Shape::Plain))];
    for (suffix, shape) in [
        ("10x", Shape::TenTimes),
        ("tenth", Shape::Tenth),
        ("wide", Shape::Wide),
        ("spread", Shape::Spread),
    ] {
        rows.push(Row::variant(format!("{name}_{suffix}"), move || run(shape)));
    }
    rows
}

pub fn archetypes_in_use(world: &World) -> usize {
    let mut archetypes = HashSet::new();
    for entity in world.entities() {
        if let Some(Value::Object(components)) = world.entity(entity) {
            archetypes.insert(components.keys().cloned().collect::<Vec<_>>());
        }
    }
    archetypes.len()
}
