//! Random runs on indexes and families, with faults, deploys and restarts between them, must agree
//! with plain maps.

use std::collections::{BTreeMap, BTreeSet};

use proptest::{prelude::*, test_runner::RngSeed};
use tickwright::{
    Batch, Deploy, Entity, Failure, HostBuilder, Mode, NativeSystem, Outcome, Priority, View,
};

use crate::support::{things::*, *};

const SYSTEMS: [&str; 2] = ["careless", "polite"];

/// `E` is a number that picks an entity, and then that entity.
#[derive(Clone, Copy, Debug)]
enum Op<E> {
    Spawn(Thing, Option<E>),
    Insert(E, Thing),
    Write(E, Thing),
    Remove(E),
    Despawn(E),
    Link(E, E),
    Unlink(E),
    InsertOwner(E, u64),
    WriteOwner(E, u64),
    Fail,
}

#[derive(Clone, Debug)]
enum Step {
    Tick([Vec<Op<usize>>; 2]),
    Deploy,
    Restart { workers: usize },
}

fn step() -> impl Strategy<Value = Step> {
    let (pick, owner) = (0..12usize, 1..4u64);
    let thing = (0..12u8, -2..3i8).prop_map(|(name, rank)| Thing { name, rank });
    let op = prop_oneof![
        12 => (thing.clone(), proptest::option::of(pick.clone())).prop_map(|(it, parent)| Op::Spawn(it, parent)),
        5 => (pick.clone(), thing.clone()).prop_map(|(entity, it)| Op::Insert(entity, it)),
        6 => (pick.clone(), thing).prop_map(|(entity, it)| Op::Write(entity, it)),
        3 => pick.clone().prop_map(Op::Remove),
        3 => pick.clone().prop_map(Op::Despawn),
        8 => (pick.clone(), pick.clone()).prop_map(|(child, parent)| Op::Link(child, parent)),
        2 => pick.clone().prop_map(Op::Unlink),
        3 => (pick.clone(), owner.clone()).prop_map(|(entity, it)| Op::InsertOwner(entity, it)),
        3 => (pick, owner).prop_map(|(entity, it)| Op::WriteOwner(entity, it)),
        1 => Just(Op::Fail),
    ];
    let ops = || proptest::collection::vec(op.clone(), 0..6);
    prop_oneof![
        30 => [ops(), ops()].prop_map(Step::Tick),
        2 => Just(Step::Deploy),
        1 => (1..4usize).prop_map(|workers| Step::Restart { workers }),
    ]
}

/// What the test and the systems pass each other.
struct Channels {
    /// Newest last, and dead ones too.
    known: Log<Entity>,
    orders: [Log<Op<usize>>; 2],
    /// With the entity that each spawn made.
    done: [Log<(Op<Entity>, Entity)>; 2],
    seen: Log<Seen>,
}

#[derive(Debug, Default, PartialEq)]
struct Seen {
    by_name: Vec<(Entity, Thing)>,
    middling: Vec<(Entity, Thing)>,
    by_parent: Vec<(Entity, Entity)>,
    removed: Vec<(Entity, u8, bool)>,
}

fn owner() -> View {
    View::component("tickwright.owner").require::<Entity>("player")
}

/// The polite one asks for each name first, and so must never fault by itself.
fn actor(number: usize, channels: &Channels) -> NativeSystem {
    let (known, orders, done) =
        (channels.known.handle(), channels.orders[number].handle(), channels.done[number].handle());
    native(SYSTEMS[number], |spec| {
        spec.priority(Priority::Critical).after("watch");
        let (empty, despawns, names) =
            (spec.spawns([]), spec.despawns(), spec.index(thing().unique("name"), "name"));
        let [things, links, owners] = [thing(), child_of(), owner()].map(|view| spec.inserts(view));
        let (unthings, unlinks) = (spec.removes(thing()), spec.removes(child_of()));
        let [thing_rows, owner_rows] =
            [thing(), owner()].map(|view| spec.lookup(view, Mode::Write));
        move |batch: &mut Batch<'_>| {
            let mut all = known.take();
            let result = orders.take().into_iter().try_for_each(|op| {
                let pick = |n: usize| {
                    all.iter().rev().nth(n % all.len().max(1)).copied().unwrap_or_default()
                };
                let op = match op {
                    Op::Spawn(it, parent) => Op::Spawn(it, parent.map(pick)),
                    Op::Insert(n, it) => Op::Insert(pick(n), it),
                    Op::Write(n, it) => Op::Write(pick(n), it),
                    Op::Remove(n) => Op::Remove(pick(n)),
                    Op::Despawn(n) => Op::Despawn(pick(n)),
                    Op::Link(child, parent) => Op::Link(pick(child), pick(parent)),
                    Op::Unlink(n) => Op::Unlink(pick(n)),
                    Op::InsertOwner(n, it) => Op::InsertOwner(pick(n), it),
                    Op::WriteOwner(n, it) => Op::WriteOwner(pick(n), it),
                    Op::Fail => Op::Fail,
                };
                if let Op::Spawn(it, _) | Op::Insert(_, it) | Op::Write(_, it) = op
                    && number == 1
                    && batch.holder(names, it.name)?.is_some()
                {
                    return Ok(());
                }
                let mut made = Entity::NONE;
                match op {
                    Op::Spawn(it, parent) => {
                        made = batch.spawn(empty, &[])?;
                        all.push(made);
                        parent.map(|parent| batch.insert(links, made, parent)).transpose()?;
                        // A repeat ends the inserts that count as a part of the spawn.
                        batch.insert(things, made, it)?;
                        batch.insert(things, made, it)?;
                    }
                    Op::Insert(entity, it) => batch.insert(things, entity, it)?,
                    Op::Write(entity, it) => _ = batch.set(thing_rows, entity, it)?,
                    Op::Remove(entity) => batch.remove(unthings, entity)?,
                    Op::Despawn(entity) => batch.despawn(despawns, entity)?,
                    Op::Link(child, parent) => batch.insert(links, child, parent)?,
                    Op::Unlink(entity) => batch.remove(unlinks, entity)?,
                    Op::InsertOwner(entity, it) => batch.insert(owners, entity, it)?,
                    Op::WriteOwner(entity, it) => _ = batch.set(owner_rows, entity, it)?,
                    Op::Fail => return Err(Failure::new("as ordered")),
                }
                done.extend([(op, made)]);
                Ok(())
            });
            known.extend(all);
            result
        }
    })
}

fn watcher(seen: Log<Seen>) -> NativeSystem {
    native("watch", |spec| {
        let [names, ranks] = ["name", "rank"].map(|field| spec.index(thing(), field));
        let (parents, removed) = (spec.index(child_of(), "parent"), spec.removed(thing(), None));
        move |batch| {
            let removed = batch.removed::<Thing>(removed)?;
            let mut removed: Vec<_> =
                removed.iter().map(|it| (it.entity, it.value.name, it.despawned)).collect();
            removed.sort();
            seen.extend([Seen {
                by_name: batch.find::<u8, _>(names, None, u32::MAX)?,
                middling: batch.find_descending(ranks, Some(-1..=1i8), 5)?,
                by_parent: batch.find::<Entity, _>(parents, None, u32::MAX)?,
                removed,
            }]);
            Ok(())
        }
    })
}

#[derive(Default)]
struct Model {
    alive: BTreeSet<Entity>,
    things: BTreeMap<Entity, Thing>,
    parents: BTreeMap<Entity, Entity>,
    owners: BTreeMap<Entity, u64>,
    removed: Vec<(Entity, u8, bool)>,
}

impl Model {
    fn line(&self, entity: Entity) -> Vec<Entity> {
        std::iter::successors(Some(entity), |it| self.parents.get(it).copied()).collect()
    }

    fn family(&self, root: Entity) -> Vec<Entity> {
        self.alive.iter().copied().filter(|&it| self.line(it).contains(&root)).collect()
    }

    fn link(&mut self, child: Entity, parent: Entity) -> bool {
        let lowest = self.family(child).into_iter().map(|it| self.line(it).len()).max();
        let depth = lowest.map(|it| it - self.line(child).len() + self.line(parent).len());
        let fits = self.alive.contains(&parent)
            && depth.is_some_and(|it| it <= 16)
            && !self.line(parent).contains(&child);
        if fits {
            self.parents.insert(child, parent);
        }
        fits
    }

    fn despawn(&mut self, root: Entity) {
        for entity in self.family(root) {
            self.removed.extend(self.things.remove(&entity).map(|it| (entity, it.name, true)));
            self.alive.remove(&entity);
            self.parents.remove(&entity);
            self.owners.remove(&entity);
        }
    }

    fn write(&mut self, op: Op<Entity>) {
        match op {
            Op::Write(entity, it) => _ = self.things.entry(entity).and_modify(|old| *old = it),
            Op::WriteOwner(entity, it) => _ = self.owners.entry(entity).and_modify(|old| *old = it),
            _ => {}
        }
    }

    fn command(&mut self, op: Op<Entity>, made: Entity) {
        match op {
            Op::Spawn(it, parent) => {
                self.alive.insert(made);
                self.things.insert(made, it);
                if parent.is_some_and(|parent| !self.link(made, parent)) {
                    self.despawn(made);
                }
            }
            Op::Insert(entity, it) if self.alive.contains(&entity) => {
                _ = self.things.insert(entity, it)
            }
            Op::InsertOwner(entity, it) if self.alive.contains(&entity) => {
                _ = self.owners.insert(entity, it)
            }
            Op::Remove(entity) => {
                self.removed.extend(self.things.remove(&entity).map(|it| (entity, it.name, false)))
            }
            Op::Despawn(entity) => self.despawn(entity),
            Op::Link(child, parent) => _ = self.link(child, parent),
            Op::Unlink(entity) if self.parents.remove(&entity).is_some() => {
                _ = self.owners.remove(&entity)
            }
            _ => {}
        }
    }

    fn inherit(&mut self) {
        let of_root = |&it: &Entity| Some((it, *self.owners.get(self.line(it).last()?)?));
        self.owners = self.alive.iter().filter_map(of_root).collect();
    }

    fn seen(&mut self) -> Seen {
        let mut by_name: Vec<_> = self.things.clone().into_iter().collect();
        let mut middling: Vec<_> =
            by_name.iter().copied().filter(|it| it.1.rank.abs() <= 1).collect();
        let mut by_parent: Vec<_> = self.parents.clone().into_iter().collect();
        by_name.sort_by_key(|it| it.1.name);
        by_parent.sort_by_key(|it| it.1);
        middling.sort_by_key(|it| std::cmp::Reverse((it.1.rank, it.0)));
        middling.truncate(5);
        self.removed.sort();
        Seen { by_name, middling, by_parent, removed: std::mem::take(&mut self.removed) }
    }

    /// Whether two entities have a name, or are given it by these operations.
    fn has_rivals(&self, ops: &[(Op<Entity>, Entity)]) -> bool {
        let given = ops.iter().filter_map(|&(op, made)| match op {
            Op::Spawn(it, _) => Some((it.name, made)),
            Op::Insert(entity, it) | Op::Write(entity, it) => Some((it.name, entity)),
            _ => None,
        });
        let held = self.things.iter().map(|(&entity, it)| (it.name, entity));
        let pairs: BTreeSet<_> = held.chain(given).filter(|it| it.0 != 0).collect();
        pairs.len() > pairs.iter().map(|it| it.0).collect::<BTreeSet<_>>().len()
    }
}

fn shard(channels: &Channels, workers: usize) -> HostBuilder {
    let systems = [watcher(channels.seen.handle()), actor(0, channels), actor(1, channels)];
    game(
        systems,
        &format!("workers = {workers}\nlimits.max_backoff_ticks = 1\nreload.probation_ticks = 0"),
    )
}

fn check(steps: Vec<Step>) {
    let channels = Channels {
        known: Log::new(),
        orders: [Log::new(), Log::new()],
        done: [Log::new(), Log::new()],
        seen: Log::new(),
    };
    let (mut host, mut model) = (shard(&channels, 2).build().unwrap(), Model::default());
    for step in steps.into_iter().chain([Step::Tick(Default::default())]) {
        let orders = match step {
            Step::Tick(orders) => orders,
            Step::Deploy => {
                let deploy = match host.plugins().is_empty() {
                    true => Deploy::new().plugin("quest", quest("wider-things")),
                    false => Deploy::new().remove("quest"),
                };
                host.deploy(&deploy).unwrap();
                continue;
            }
            Step::Restart { workers } => {
                host = shard(&channels, workers).restore(through_bytes(&host)).build().unwrap();
                continue;
            }
        };
        for (channel, ops) in channels.orders.iter().zip(orders) {
            channel.extend(ops);
        }
        let report = host.tick().clone();
        assert_eq!(channels.seen.take(), [model.seen()]);

        let done = channels.done.each_ref().map(Log::take);
        for fault in report.faults.iter().filter(|it| it.message != "as ordered") {
            assert!(&*fault.system == "native/careless" && model.has_rivals(&done[0]), "{fault}");
        }
        let has_run =
            |name| report.system(&format!("native/{name}")).unwrap().outcome == Outcome::Ran;
        let landed: Vec<_> =
            done.iter().zip(SYSTEMS).filter(|it| has_run(it.1)).map(|it| it.0).collect();
        landed.iter().copied().flatten().for_each(|&(op, _)| model.write(op));
        for ops in landed {
            model.inherit();
            ops.iter().for_each(|&(op, made)| model.command(op, made));
        }
        model.inherit();

        assert!(!model.has_rivals(&[]), "{:?}", model.things);
        assert!(host.world().entities().iter().eq(&model.alive));
        let owners = model.owners.values().map(|it| it.to_string());
        assert!(host.world().entities_with("tickwright.owner").iter().eq(model.owners.keys()));
        assert_eq!(column(&host, "tickwright.owner", "player"), owners.collect::<Vec<_>>());
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn indexes_and_families_agree_with_plain_maps(steps in proptest::collection::vec(step(), 1..60)) {
        check(steps);
    }
}
