//! Says how two outputs of the same batches differ, in the names of their data.

use std::collections::BTreeMap;

use super::Output;
use crate::{
    data::{
        schema::{DataId, DataKind, Layout, decode_field},
        world::{Effect, Location, Position, World},
    },
    systems::api::{Mode, System},
};

/// The first field in which two stored rows differ, and its two values.
fn difference_in_row(layout: &Layout, a: &[u8], b: &[u8]) -> Option<(String, String)> {
    let field = layout.fields.iter().find(|it| a[it.span()] != b[it.span()])?;
    let [a, b] = [a, b].map(|row| decode_field(&field.ty, &row[field.span()]));
    Some((format!("field `{}` of `{}`", field.name, layout.name), format!("{a} and then {b}")))
}

impl Output {
    pub(crate) fn difference(
        &self,
        other: &Self,
        world: &World,
        system: &System,
    ) -> Option<String> {
        let mut written = system.ports.iter().filter(|it| it.usage.mode() == Some(Mode::Write));
        (written.find_map(|it| self.difference_in_writes(other, world, it.data())))
            .or_else(|| self.difference_in_events(other, world, system))
            .or_else(|| self.difference_in_commands(other, world, system))
            .or_else(|| {
                (self.mail != other.mail).then(|| "what it sent to players or services".to_owned())
            })
    }

    /// Only the rows that result count. How writes are grouped depends on what an instance has cached.
    fn difference_in_writes(&self, other: &Self, world: &World, data: DataId) -> Option<String> {
        let [a, b] = [self, other].map(|output| {
            let (mut places, mut rows) = (Vec::new(), Vec::new());
            output.writes.visit(world, data, |at, row| {
                places.push(at);
                rows.extend_from_slice(row);
            });
            (places, rows)
        });
        if a == b {
            return None;
        }
        let (layout, columns) = (world.catalog().layout(data), world.columns(data));
        let [a, b] = [&a, &b].map(|(places, rows)| -> BTreeMap<Location, &[u8]> {
            places.iter().copied().zip(rows.chunks_exact(layout.row_bytes().max(1))).collect()
        });
        a.keys().chain(b.keys()).find_map(|&at| {
            let [a, b] = [&a, &b].map(|rows| rows.get(&at).copied().or(columns.row(at)));
            let (field, values) = difference_in_row(layout, a?, b?)?;
            Some(match layout.kind {
                DataKind::Component => {
                    format!(
                        "{field} on entity {}: {values}",
                        world.ids(at.page)[usize::from(at.row)]
                    )
                }
                _ => format!("{field}: {values}"),
            })
        })
    }

    fn difference_in_events(&self, other: &Self, world: &World, system: &System) -> Option<String> {
        let mut pairs = system.emits.iter().zip(self.events.iter().zip(&other.events));
        let (emission, (a, b)) = pairs.find(|(_, (a, b))| a != b)?;
        let layout = world.catalog().layout(emission.event);
        let size = layout.row_bytes();
        let mut rows = (0..a.count.min(b.count)).map(|n| (a.row(n, size), b.row(n, size)));
        Some(match rows.find_map(|(a, b)| difference_in_row(layout, &a, &b)) {
            Some((field, values)) => format!("{field}: {values}"),
            None => format!("the number of `{}`: {} and then {}", layout.name, a.count, b.count),
        })
    }

    fn difference_in_commands(
        &self,
        other: &Self,
        world: &World,
        system: &System,
    ) -> Option<String> {
        if self.commands == other.commands {
            return None;
        }
        let [a, b] = [self, other].map(|output| {
            let mut all = Vec::new();
            output.commands.visit(
                Position::default(),
                |it| system.shape(it),
                |entity, effect| {
                    let layout = |data| world.catalog().layout(data);
                    all.push(match effect {
                        Effect::Put(part, row) => {
                            let layout = layout(part.data);
                            format!(
                                "giving entity {entity} `{}` {}",
                                layout.name,
                                layout.decode(row)
                            )
                        }
                        Effect::Remove(data) => {
                            format!("removing `{}` from entity {entity}", layout(data).name)
                        }
                        Effect::Despawn => format!("despawning entity {entity}"),
                    });
                },
            );
            all
        });
        let first = (0..a.len().max(b.len())).find(|&n| a.get(n) != b.get(n));
        Some(first.map_or("its commands".to_owned(), |n| {
            let [a, b] = [&a, &b].map(|all| all.get(n).map_or("none", String::as_str));
            format!("a command: {a}, and then {b}")
        }))
    }
}
