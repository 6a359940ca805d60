//! Cells, tiers and searches are mended from what changed. After any history they must be what a
//! look at every row gives.

use std::{collections::BTreeMap, sync::Arc};

use proptest::{prelude::*, test_runner::RngSeed};

use super::*;
use crate::{
    config::SpaceSettings,
    data::{
        schema::{Entity, PluginView, Projection, View, builtin},
        world::{IdLane, Writes},
    },
};

#[derive(Clone, Debug)]
enum Op {
    Spawn {
        count: u32,
        spread: f32,
    },
    Despawn {
        count: usize,
    },
    /// By id, in a run that is committed or taken back.
    Move {
        count: usize,
        step: f32,
        is_taken_back: bool,
    },
    MoveAll {
        step: f32,
    },
    Toggle {
        count: usize,
        name: &'static str,
    },
    AddRealm,
    DropRealm,
    ChangeRealm {
        count: usize,
    },
}

fn op() -> impl Strategy<Value = Op> {
    let count = prop_oneof![4 => 1..6usize, 1 => 1100..1200usize];
    let step = prop_oneof![Just(0.5), Just(9.0), Just(300.0), Just(f32::INFINITY)];
    prop_oneof![
        3 => (count.clone(), prop_oneof![Just(3.0), Just(100.0), Just(900.0)])
            .prop_map(|(count, spread)| Op::Spawn { count: count as u32, spread }),
        2 => count.clone().prop_map(|count| Op::Despawn { count }),
        3 => (count.clone(), step, any::<bool>())
            .prop_map(|(count, step, is_taken_back)| Op::Move { count, step, is_taken_back }),
        1 => (0.1..20f32).prop_map(|step| Op::MoveAll { step }),
        2 => (count.clone(), prop_oneof![Just("prey"), Just("spot")])
            .prop_map(|(count, name)| Op::Toggle { count, name }),
        1 => Just(Op::Toggle { count: 2, name: builtin::OBSERVER }),
        1 => Just(Op::AddRealm),
        1 => Just(Op::DropRealm),
        1 => count.prop_map(|count| Op::ChangeRealm { count }),
    ]
}

struct Row {
    entity: Entity,
    at: Location,
    realm: Entity,
    point: Option<Point>,
    is_prey: bool,
    is_observer: bool,
}

struct Game {
    world: World,
    needs: SpaceNeeds,
    lane: IdLane,
    realms: Vec<Entity>,
    random: fastrand::Rng,
}

fn spot() -> View {
    View::component("spot").define("x", 0f32).define("y", 0f32).define("z", 0f32)
}

impl Game {
    fn new(seed: u64, crowd_size: u32, axes: usize) -> Self {
        let mut world = World::default();
        let own = [spot(), View::component("prey")];
        let views = builtin::views().into_iter().chain(own).collect::<Vec<_>>();
        let views = views.iter().map(|view| PluginView { plugin: "tickwright", view });
        world.adopt(Arc::new(world.catalog.with_views(views).unwrap()));
        let settings = SpaceSettings {
            position: Some("spot".to_owned()),
            axes: ["x", "y", "z"][..axes].iter().map(|&it| it.to_owned()).collect(),
            cell_size: 10.0,
            tier_radii: [1, 3, 9],
            crowd_size,
            ..SpaceSettings::default()
        };
        let needs = SpaceNeeds {
            grid: Some(Arc::new(Grid::new(&settings, &world.catalog).unwrap())),
            uses_cells: true,
            trusted_indexes: vec![0],
            indexes: vec![IndexKey {
                component: world.catalog.id("prey").unwrap(),
                is_snapshot: false,
            }],
        };
        let lane = world.take_id_lane(&"test".into()).unwrap();
        Self { world, needs, lane, realms: Vec::new(), random: fastrand::Rng::with_seed(seed) }
    }

    fn data(&self, name: &str) -> DataId {
        self.world.catalog.id(name).unwrap()
    }

    fn create(&mut self) -> Entity {
        let entity = self.lane.for_batch(0, 1).nth(0);
        self.lane.advance(1, 1);
        self.world.create(entity);
        entity
    }

    fn rows(&self) -> Vec<Row> {
        let (world, grid) = (&self.world, self.needs.grid.as_ref().unwrap());
        let row = |name, at| world.columns(self.data(name)).row(at).map(<[u8]>::to_vec);
        let pages = world.archetypes.iter().flat_map(|it| &it.pages);
        let all = pages.flat_map(|&page| world.all_of(page).rows()).map(|at| Row {
            entity: world.ids(at.page)[usize::from(at.row)],
            at,
            realm: row(builtin::IN_REALM, at)
                .map_or(Entity::NONE, |it| bytemuck::pod_read_unaligned(&it)),
            point: row("spot", at).and_then(|it| grid.read(&it)),
            is_prey: row("prey", at).is_some(),
            is_observer: row(builtin::OBSERVER, at).is_some(),
        });
        all.collect()
    }

    fn some(&mut self, count: usize) -> Vec<Row> {
        let rows = self.rows().into_iter().filter(|row| !self.realms.contains(&row.entity));
        self.random.choose_multiple(rows, count)
    }

    /// On a lattice, so that many are equally far apart or on a cell's edge.
    fn point_near(&mut self, centre: Option<Point>, spread: f32) -> [u8; 12] {
        let [x, y, z] = centre.unwrap_or_default();
        let mut near = |it: f64, spread: f32| {
            it as f32 + ((self.random.f32() - 0.5) * spread * 4.0).round() / 2.0
        };
        bytemuck::cast([near(x, spread), near(y, spread), near(z, spread.min(6.0))])
    }

    fn step(&mut self, op: Op) {
        let position = self.data("spot");
        let projection = Projection::new(&spot(), self.world.catalog.layout(position));
        let mut writes = Writes::default();
        match op {
            Op::Spawn { count, spread } => {
                for _ in 0..count {
                    let (entity, point) = (self.create(), self.point_near(None, spread));
                    self.world.put(entity, position, Some(&point));
                    self.world.put(entity, self.data("prey"), Some(&[]));
                }
            }
            Op::Despawn { count } => {
                for row in self.some(count) {
                    self.world.destroy(row.entity);
                }
            }
            Op::Move { count, step, is_taken_back } => {
                for row in self.some(count) {
                    let point = self.point_near(row.point, step);
                    let columns = self.world.columns(position);
                    writes.write_row(&columns, position, &projection, row.at, &point).unwrap();
                }
                let mut checkpoint = Columns::default();
                self.world.checkpoint(position, &mut checkpoint);
                self.world.commit(&mut writes, None);
                if is_taken_back {
                    let grid = self.needs.grid.as_ref().unwrap();
                    self.world.update_search_index(0, grid, &self.world.columns(position));
                    self.world.restore(position, &checkpoint);
                }
            }
            Op::MoveAll { step } => {
                for page in self.world.pages_with(position) {
                    let old = self.world.columns(position).page(page.page).unwrap().clone();
                    let moved = old
                        .as_chunks()
                        .0
                        .iter()
                        .flat_map(|&it| (f32::from_le_bytes(it) + step).to_le_bytes());
                    let moved: Vec<u8> = moved.collect();
                    writes
                        .write_ranges(&self.world, position, &projection, &[page], &moved)
                        .unwrap();
                }
                self.world.commit(&mut writes, None);
            }
            Op::Toggle { count, name } => {
                for Row { entity, .. } in self.some(count) {
                    let (data, at) = (self.data(name), self.world.locate(entity).unwrap());
                    let lacks = self.world.columns(data).row(at).is_none();
                    let defaults = self.world.catalog.layout(data).defaults.clone();
                    self.world.put(entity, data, lacks.then_some(&defaults));
                }
            }
            Op::AddRealm => {
                let (realm, data) = (self.create(), self.data(builtin::REALM));
                self.world.put(
                    realm,
                    data,
                    Some(&self.world.catalog.layout(data).defaults.clone()),
                );
                self.realms.push(realm);
            }
            Op::DropRealm if self.realms.is_empty() => {}
            Op::DropRealm => {
                self.world.destroy(self.realms.remove(0));
                self.world.clear_dead_realms();
            }
            Op::ChangeRealm { count } => {
                for row in self.some(count) {
                    let realm = self.random.choice(&self.realms).filter(|&&it| it != row.realm);
                    self.world.put(
                        row.entity,
                        self.data(builtin::IN_REALM),
                        realm.map(bytemuck::bytes_of),
                    );
                }
            }
        }
    }

    fn check(&mut self) {
        self.world.update_space(&self.needs);
        self.world.update_cells(&self.needs);
        let (rows, grid) = (self.rows(), self.needs.grid.clone().unwrap());
        let space = self.world.space();
        let cell =
            |row: &Row| Some(grid.cell(space.realms.number(row.realm).unwrap().into(), row.point?));
        let observers: Vec<Cell> =
            rows.iter().filter(|it| it.is_observer).filter_map(cell).collect();
        for row in &rows {
            assert_eq!(space.cell_of(row.at), cell(row));
            let is_within = |radius: u32| {
                let is_near = |own: Cell, other: &Cell| {
                    let [dx, dy] = [own.x - other.x, own.y - other.y].map(i64::from);
                    own.realm == other.realm && dx * dx + dy * dy <= i64::from(radius).pow(2)
                };
                cell(row).is_some_and(|own| observers.iter().any(|other| is_near(own, other)))
            };
            let tier = grid.tier_radii.iter().filter(|&&radius| !is_within(radius)).count();
            assert_eq!(usize::from(space.tiers.of(row.at)), tier);
        }

        let positions = self.world.columns(grid.position);
        self.world.update_search_index(0, &grid, &positions);
        let mut fresh = ComponentIndex::default();
        fresh.update(&self.world, &grid, &positions, self.data("prey"));
        let mut crowds = BTreeMap::<Cell, usize>::new();
        for cell in rows.iter().filter(|it| it.is_prey).filter_map(cell) {
            *crowds.entry(cell).or_default() += 1;
        }
        let has_crowd = crowds.values().any(|&count| count > grid.crowd_size);

        for centre in self.random.choose_multiple(rows.iter().filter(|it| it.point.is_some()), 12) {
            let within = SearchLimits {
                radius: [0.0, 4.0, 10.0, 19.5, 45.0, 1e9][self.random.usize(..6)],
                limit: [1, 6, 40, 5000][self.random.usize(..4)],
            };
            let realm = space.realms.number(centre.realm).unwrap();
            let found = finds(&self.world.search_index(0), &grid, realm, centre, within);
            assert_eq!(found, finds(&fresh.index, &grid, realm, centre, within));
            if !has_crowd {
                assert_eq!(found, nearest(&rows, centre, within));
            }
        }
    }
}

fn finds(
    index: &SpatialIndex,
    grid: &Grid,
    realm: u32,
    row: &Row,
    within: SearchLimits,
) -> Vec<(Entity, Location)> {
    let centre = Centre { realm, point: row.point.unwrap(), own: index.slot_of(row.at) };
    let mut searcher = Searcher::default();
    searcher.search(index, grid, &[Some(centre)], within, |_| Ok::<(), ()>(())).unwrap();
    searcher.found.iter().map(|&it| index.member(it)).map(|it| (it.entity, it.at())).collect()
}

fn nearest(rows: &[Row], centre: &Row, within: SearchLimits) -> Vec<(Entity, Location)> {
    let others = rows
        .iter()
        .filter(|it| it.is_prey && it.realm == centre.realm && it.entity != centre.entity);
    let squared_distance = |point: Point| -> f64 {
        point.iter().zip(centre.point.unwrap()).map(|(a, b)| (a - b) * (a - b)).sum()
    };
    let measured = others.filter_map(|row| Some((squared_distance(row.point?), row)));
    let mut near: Vec<_> = measured.filter(|it| it.0 <= within.radius.powi(2)).collect();
    near.sort_by_key(|(distance, row)| (distance.to_bits(), row.entity));
    near.iter().take(within.limit as usize).map(|(_, row)| (row.entity, row.at)).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(14),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn what_is_mended_is_what_every_row_gives(
        seed: u64,
        crowd_size in prop_oneof![Just(8), Just(1 << 20)],
        axes in 2..=3usize,
        ticks in prop::collection::vec(prop::collection::vec(op(), 0..4), 1..16),
    ) {
        let mut game = Game::new(seed, crowd_size, axes);
        game.check();
        for ops in ticks {
            for op in ops {
                game.step(op);
            }
            game.check();
        }
    }
}
