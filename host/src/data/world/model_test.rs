//! Random operations on the world and on plain maps must agree.

use std::{collections::BTreeMap, sync::Arc};

use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;

use super::*;
use crate::data::schema::{PluginView, Projection, View};

const NAMES: [&str; 3] = ["a", "b", "c"];

#[derive(Clone, Debug)]
enum Op {
    Spawn { components: u8, count: u32, value: u32 },
    Despawn { pick: usize, count: usize },
    Insert { pick: usize, component: usize, value: u32 },
    Remove { pick: usize, component: usize },
    SetById { pick: usize, component: usize, value: u32, commit: bool },
    Fill { component: usize, value: u32, whole_pages: bool, commit: bool },
    AddField { component: usize },
    HoldTickStart { component: usize },
}

fn op() -> impl Strategy<Value = Op> {
    let (pick, component, value) = (any::<usize>(), 0..NAMES.len(), any::<u32>());
    let count = prop_oneof![4 => 1..5u32, 1 => 2000..2100u32];
    prop_oneof![
        (0..8u8, count.clone(), value).prop_map(|(components, count, value)| Op::Spawn {
            components,
            count,
            value
        }),
        (pick, count).prop_map(|(pick, count)| Op::Despawn { pick, count: count as usize }),
        (pick, component.clone(), value).prop_map(|(pick, component, value)| Op::Insert {
            pick,
            component,
            value
        }),
        (pick, component.clone()).prop_map(|(pick, component)| Op::Remove { pick, component }),
        (pick, component.clone(), value, any::<bool>()).prop_map(
            |(pick, component, value, commit)| Op::SetById { pick, component, value, commit }
        ),
        (component.clone(), value, any::<bool>(), any::<bool>()).prop_map(
            |(component, value, whole_pages, commit)| Op::Fill {
                component,
                value,
                whole_pages,
                commit
            }
        ),
        component.clone().prop_map(|component| Op::AddField { component }),
        component.prop_map(|component| Op::HoldTickStart { component }),
    ]
}

struct Pair {
    world: World,
    lane: IdLane,
    model: BTreeMap<Entity, [Option<u32>; 3]>,
    /// Dead ones too.
    ever: Vec<Entity>,
    widened: [bool; 3],
    /// A component's held columns, and what they must go on holding.
    held: Option<(DataId, Vec<Option<Vec<u8>>>)>,
}

fn view(component: usize) -> View {
    View::component(NAMES[component]).define("value", 0u32)
}

fn contents(columns: &Columns) -> Vec<Option<Vec<u8>>> {
    (0..64).map(|page| columns.page(page).map(|column| column.to_vec())).collect()
}

impl Pair {
    fn new() -> Self {
        let mut world = World::default();
        let lane = world.take_id_lane(&"model".into()).unwrap();
        let ever = vec![Entity::NONE];
        let mut pair =
            Self { world, lane, model: BTreeMap::new(), ever, widened: [false; 3], held: None };
        pair.declare(&[view(0), view(1), view(2)]);
        pair
    }

    fn declare(&mut self, views: &[View]) {
        let catalog = self
            .world
            .catalog
            .with_views(views.iter().map(|view| PluginView { plugin: "test", view }));
        self.world.adopt(Arc::new(catalog.unwrap()));
    }

    fn shape(&self, components: impl Iterator<Item = usize>) -> Shape {
        let part = |component: usize| {
            let data = self.world.catalog.id(NAMES[component]).unwrap();
            Part {
                data,
                projection: Projection::new(&view(component), self.world.catalog.layout(data)),
            }
        };
        Shape::new(components.map(part).collect())
    }

    fn command(&mut self, shape: &Shape, expect_stale: usize, queue: impl FnOnce(&mut Commands)) {
        let (mut commands, mut counts) = (Commands::default(), CommandCounts::default());
        queue(&mut commands);
        self.world.apply(
            [&mut commands].into_iter(),
            |_| shape,
            CommandSource {
                system: 0,
                plugin: "model",
                max_archetypes: ArchetypeCounts { world: 99, plugin: 99 },
                may_despawn: true,
                joins_inserts: true,
            },
            &mut counts,
        );
        assert_eq!(
            counts,
            CommandCounts { stale: expect_stale as u64, ..CommandCounts::default() }
        );
    }

    /// Gives 1 if the entity is dead.
    fn set_in_model(&mut self, entity: Entity, component: usize, value: Option<u32>) -> usize {
        usize::from(self.model.get_mut(&entity).map(|row| row[component] = value).is_none())
    }

    fn step(&mut self, op: Op) {
        let picked = |pick: usize| self.ever[pick % self.ever.len()];
        match op {
            Op::Spawn { components, count, value } => {
                let has = |component: &usize| components & (1 << component) != 0;
                let shape = self.shape((0..3).rev().filter(has));
                let ids = self.lane.for_batch(1, 3);
                self.lane.advance(count, 3);
                let nth = |component: usize, n: u32| value.wrapping_add(n * 3 + component as u32);
                let columns =
                    (0..3).rev().filter(has).flat_map(|c| (0..count).map(move |n| nth(c, n)));
                let columns: Vec<u8> = columns.flat_map(u32::to_le_bytes).collect();
                self.command(&shape, 0, |it| it.spawn(0, &shape, ids, count, &columns).unwrap());
                for n in 0..count {
                    let row = [0, 1, 2].map(|component| has(&component).then(|| nth(component, n)));
                    assert!(self.model.insert(ids.nth(n as usize), row).is_none());
                    self.ever.push(ids.nth(n as usize));
                }
            }
            Op::Despawn { pick, count } => {
                let from = self.ever.iter().skip(pick % self.ever.len());
                let entities: Vec<Entity> = from.take(count).copied().collect();
                let stale = entities.iter().filter(|id| self.model.remove(id).is_none()).count();
                self.command(&Shape::default(), stale, |it| it.despawn(&entities));
            }
            Op::Insert { pick, component, value } => {
                let (entity, shape) = (picked(pick), self.shape([component].into_iter()));
                let stale = self.set_in_model(entity, component, Some(value));
                let row = value.to_le_bytes();
                self.command(&shape, stale, |it| it.insert(0, &shape, &[entity], &row).unwrap());
            }
            Op::Remove { pick, component } => {
                let (entity, shape) = (picked(pick), self.shape([component].into_iter()));
                let stale = self.set_in_model(entity, component, None);
                self.command(&shape, stale, |it| it.remove(0, &[entity]));
            }
            Op::SetById { pick, component, value, commit } => {
                self.set_by_id(picked(pick), component, value, commit);
            }
            Op::Fill { component, value, whole_pages, commit } => {
                self.fill(component, value, whole_pages, commit);
            }
            Op::AddField { component } => {
                let wide =
                    View::component(NAMES[component]).define("extra", 7u8).define("value", 0u32);
                self.declare(&[wide]);
                self.widened[component] = true;
            }
            Op::HoldTickStart { component } => {
                let data = self.world.catalog.id(NAMES[component]).unwrap();
                self.world.hold_tick_start(data);
                self.held = Some((data, contents(&self.world.columns(data))));
            }
        }
    }

    fn set_by_id(&mut self, entity: Entity, component: usize, value: u32, commit: bool) {
        let shape = self.shape([component].into_iter());
        let Part { data, projection } = &shape.parts[0];
        let mut writes = Writes::default();
        let found = self.world.locate(entity).is_some_and(|at| {
            let columns = self.world.columns(*data);
            let mut write =
                |n: u32| writes.write_row(&columns, *data, projection, at, &n.to_le_bytes());
            let found = write(!value).unwrap() && write(value).unwrap();
            let (mut seen, written) = (Vec::new(), writes.written_rows());
            let reader =
                Reader { world: &self.world, data: *data, projection, columns: &columns, written };
            projection.read(reader.row(at).unwrap_or_default(), &mut seen);
            assert_eq!(seen == value.to_le_bytes(), found);
            found
        });
        assert_eq!(found, self.model.get(&entity).is_some_and(|row| row[component].is_some()));
        if commit && found {
            self.world.commit(&mut writes, None);
            self.set_in_model(entity, component, Some(value));
        }
    }

    /// Writes whole pages one by one, or else every third row of all pages as one selection.
    fn fill(&mut self, component: usize, value: u32, whole_pages: bool, commit: bool) {
        let shape = self.shape([component].into_iter());
        let Part { data, projection } = &shape.parts[0];
        let holders = self.world.archetypes().iter().filter(|archetype| archetype.has(*data));
        let pages = holders.flat_map(|archetype| &archetype.pages);
        let pages = pages.map(|&page| (page, self.world.ids(page).len() as u16));
        let batches: Vec<Vec<RowRange>> = if whole_pages {
            pages.map(|(page, len)| vec![RowRange { page, start: 0, len }]).collect()
        } else {
            let thirds = |(page, len)| {
                (0..len).step_by(3).map(move |start| RowRange { page, start, len: 1 })
            };
            vec![pages.flat_map(thirds).collect()]
        };
        let (mut writes, mut written) = (Writes::default(), Vec::new());
        for batch in &batches {
            let ids = batch.iter().flat_map(|it| &self.world.ids(it.page)[it.span(1)]);
            let rows: Vec<u8> =
                ids.clone().flat_map(|id| (value ^ id.0 as u32).to_le_bytes()).collect();
            writes.write_ranges(&self.world, *data, projection, batch, &rows).unwrap();
            written.extend(ids.copied());
        }
        if commit {
            self.world.commit(&mut writes, None);
            for entity in written {
                self.set_in_model(entity, component, Some(value ^ entity.0 as u32));
            }
        }
    }

    fn check(&self) {
        assert_eq!(self.world.entity_count(), self.model.len());
        for &entity in &self.ever {
            assert_eq!(self.world.contains(entity), self.model.contains_key(&entity));
            for (component, name) in NAMES.iter().enumerate() {
                let value = self.model.get(&entity).and_then(|row| row[component]);
                let expected = value.map(|value| match self.widened[component] {
                    true => json!({"value": value, "extra": 7}),
                    false => json!({"value": value}),
                });
                assert_eq!(self.world.component(entity, name), expected);
            }
        }
        for (component, name) in NAMES.iter().enumerate() {
            let holders = self.model.iter().filter(|(_, row)| row[component].is_some());
            assert_eq!(
                self.world.entities_with(name),
                holders.map(|(&id, _)| id).collect::<Vec<_>>()
            );
        }
        if let Some((data, before)) = &self.held {
            assert_eq!(contents(&self.world.tick_start_columns(*data)), *before);
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_world_agrees_with_a_plain_model(ops in prop::collection::vec(op(), 1..60)) {
        let mut pair = Pair::new();
        ops.into_iter().for_each(|op| pair.step(op));
        pair.check();
    }
}

#[test]
fn the_digest_follows_contents_and_not_layout_or_row_order() {
    let digest = |ops: &[Op]| {
        let mut pair = Pair::new();
        ops.iter().for_each(|op| pair.step(op.clone()));
        pair.world.digest()
    };
    let spawn = Op::Spawn { components: 1, count: 3, value: 5 };
    let there_and_back =
        [Op::Insert { pick: 1, component: 1, value: 9 }, Op::Remove { pick: 1, component: 1 }];
    let plain = digest(std::slice::from_ref(&spawn));
    assert_eq!(
        digest(&[spawn.clone(), there_and_back[0].clone(), there_and_back[1].clone()]),
        plain
    );
    assert_ne!(digest(&[spawn.clone(), there_and_back[0].clone()]), plain);
    assert_ne!(
        digest(&[spawn, Op::SetById { pick: 2, component: 0, value: 0, commit: true }]),
        plain
    );
}
