//! The embedder's own systems.

use std::sync::{
    Arc, Mutex,
    mpsc::{self, Receiver},
};

use serde_json::json;
use tickwright::{Entity, Failure, FaultKind, Mode, NativeSystem, SystemSpec, View};

use crate::support::*;

fn counter() -> View {
    View::component("counter").require::<u32>("count")
}

#[test]
fn a_native_system_takes_its_place_between_wasm_ones() {
    let mut spec = SystemSpec::new("double");
    spec.after("counter").before("counter-mod");
    let counts = spec.column(counter(), Mode::Write);
    let double =
        spec.native(move |batch| batch.update_column(counts, |rows: &mut [u32]| rows[0] *= 2));

    let mut host = builder(&["counter", "counter-mod"], "").system(double).build().unwrap();
    run(&mut host, 4);
    assert_eq!(column(&host, "counter", "label"), ["at 14"]);
}

#[test]
fn a_native_system_has_ids_look_ups_events_and_commands() {
    let (tag, made) = (
        || View::component("tag").define("level", 0u16),
        || View::event("made").define("who", Entity::NONE),
    );
    let mut maker = SystemSpec::new("maker");
    let (spawns, emits) = (maker.spawns([tag()]), maker.emits(made()));
    let maker = maker.native(move |batch| {
        let child = batch.spawn(spawns, &[&5u16.to_le_bytes()])?;
        batch.emit(emits, child)
    });

    let mut raiser = SystemSpec::new("raiser");
    raiser.phase("first");
    let (news, tags) = (raiser.consumes(made(), None), raiser.lookup(tag(), Mode::Write));
    let raiser = raiser.native(move |batch| {
        for &child in batch.events::<Entity>(news)?.iter() {
            let level: u16 = batch.get(tags, child)?.unwrap();
            assert!(batch.set(tags, child, level + 1)? && !batch.set(tags, Entity::NONE, level)?);
        }
        Ok(())
    });

    let mut reaper = SystemSpec::new("reaper");
    let (ids, levels, despawns) =
        (reaper.entities(), reaper.column(tag(), Mode::Read), reaper.despawns());
    let reaper = reaper.native(move |batch| {
        let (ids, levels) = (batch.entities(ids)?, batch.column::<u16>(levels)?);
        assert!(levels.iter().all(|&level| level == 6));
        if ids.len() > 1 { batch.despawn(despawns, *ids.iter().min().unwrap()) } else { Ok(()) }
    });

    let mut host = builder(&[], "").system(maker).system(raiser).system(reaper).build().unwrap();
    run(&mut host, 6);
    assert_eq!(column(&host, "tag", "level"), [6, 5]);
}

#[test]
fn a_native_panic_error_or_ignored_misuse_discards_the_run() {
    let system = |name: &str,
                  misdeed: fn(
        &mut tickwright::Batch<'_>,
        tickwright::Port,
    ) -> Result<(), Failure>| {
        let mut spec = SystemSpec::new(name);
        let total = spec.private_resource(View::resource("total").define("n", 0u32));
        spec.native(move |batch| batch.set_value(total, 1u32).and_then(|()| misdeed(batch, total)))
    };
    let mut host = builder(&[], "")
        .system(system("a", |_, _| panic!("on purpose")))
        .system(system("b", |_, _| Err(Failure::new("declined"))))
        .system(system("c", |batch, port| batch.despawn(port, Entity::NONE).or(Ok(()))))
        .system(system("d", |batch, port| batch.value::<u64>(port).map(drop)))
        .build()
        .unwrap();
    let faults = &host.tick().faults;
    let kinds: Vec<FaultKind> = faults.iter().map(|fault| fault.kind).collect();
    assert_eq!(kinds, [FaultKind::Panic, FaultKind::Panic, FaultKind::Access, FaultKind::Data]);
    assert_eq!([&faults[0].message, &faults[1].message], ["on purpose", "declined"]);
    for name in ["a", "b", "c", "d"] {
        assert_eq!(resource(&host, &format!("native/{name}:total")), json!({"n": 0}));
    }
}

/// A meeting point for two, which fails rather than hangs if the other never comes.
fn rendezvous() -> impl Fn() + Clone + Send + Sync {
    let waiting: Arc<Mutex<Option<mpsc::Sender<()>>>> = Arc::default();
    move || {
        let (sender, receiver): (_, Receiver<()>) = mpsc::channel();
        let mut slot = waiting.lock().unwrap();
        match slot.take() {
            Some(other) => other.send(()).unwrap(),
            None => {
                *slot = Some(sender);
                drop(slot);
                receiver.recv_timeout(std::time::Duration::from_secs(60)).unwrap();
            }
        }
    }
}

#[test]
fn systems_with_no_path_between_them_run_at_the_same_time() {
    let meet = rendezvous();
    let system = |name: &str| -> NativeSystem {
        let meet = meet.clone();
        SystemSpec::new(name).native(move |_| {
            meet();
            Ok(())
        })
    };
    run(
        &mut builder(&[], "workers = 2").system(system("a")).system(system("b")).build().unwrap(),
        50,
    );
}

#[test]
fn the_batches_of_a_parallel_query_run_at_the_same_time() {
    let (meet, mut spec) = (rendezvous(), SystemSpec::new("pair"));
    spec.parallel().with(View::component("position").require_name());
    let pair = spec.native(move |_| {
        meet();
        Ok(())
    });
    let mut host = builder(&["crowd"], "workers = 2\nplugins.crowd.entities = 4096")
        .system(pair)
        .build()
        .unwrap();
    run(&mut host, 2);
    assert_eq!(host.report().system("native/pair").unwrap().chunks, 2);
}

#[test]
fn access_that_could_lose_a_write_is_refused_with_a_remedy() {
    let refused = |declare: fn(&mut SystemSpec)| {
        let mut spec = SystemSpec::new("bad");
        declare(&mut spec);
        refusal(builder(&[], "").system(spec.native(|_| Ok(()))))
    };
    let aliased = refused(|spec| {
        _ = [spec.column(counter(), Mode::Read), spec.lookup(counter(), Mode::Write)]
    });
    assert_contains(&aliased, "native.rs:");
    assert_contains(&aliased, "it has `counter` both as a column and by id");
    assert_contains(
        &refused(|spec| _ = [spec.parallel().entities(), spec.lookup(counter(), Mode::Write)]),
        "may write only its own rows",
    );
    assert_contains(
        &refused(|spec| {
            _ = [spec.parallel().entities(), spec.private_resource(View::resource("r"))]
        }),
        "may write only its own rows",
    );
    assert_contains(
        &refused(|spec| {
            _ = [spec.column(counter(), Mode::Write), spec.column(counter(), Mode::Read)]
        }),
        "a second time",
    );
    assert_contains(
        &refused(|spec| _ = spec.with(counter()).without(counter())),
        "both needs and excludes",
    );
    assert_contains(
        &refused(|spec| _ = spec.spawns([counter(), counter()])),
        "twice on one entity",
    );
    assert_contains(&refused(|spec| _ = spec.emits(counter())), "where only event data will do");
    assert_contains(&refused(|spec| _ = spec.parallel()), "has no query");
}

/// Puts each of the `tags` on a different half of the hundred entities that it first spawns, or finds.
fn tagger(name: &str, tags: std::ops::Range<usize>) -> NativeSystem {
    let mut spec = SystemSpec::new(name);
    let (ids, plain) = (spec.entities(), spec.spawns([View::component("plain")]));
    let tags: Vec<_> =
        tags.map(|bit| (bit, spec.inserts(View::component(format!("tag-{bit}"))))).collect();
    spec.native(move |batch| {
        let mut all = batch.entities(ids)?.to_vec();
        if all.len() == 1 {
            all = (0..100).map(|_| batch.spawn(plain, &[&[]])).collect::<Result<_, _>>()?;
        }
        for &(bit, port) in &tags {
            let half = all.iter().filter(|entity| entity.0 >> bit & 1 == 1);
            half.into_iter().try_for_each(|&entity| batch.insert(port, entity, ()))?;
        }
        Ok(())
    })
}

#[test]
fn the_limit_on_archetypes_takes_a_run_whole_or_not_at_all() {
    let tick = |limit: u32, entities: u32, taggers: &[(&str, std::ops::Range<usize>)]| {
        let start = builder(&[], &format!("limits.archetypes_per_plugin = {limit}"));
        let add = |so_far: tickwright::HostBuilder, it: &(_, std::ops::Range<_>)| {
            so_far.system(tagger(it.0, it.1.clone()))
        };
        let mut host = taggers.iter().fold(start, add).build().unwrap();
        (0..entities).for_each(|_| _ = host.spawn(&json!({"plain": {}})).unwrap());
        let (faults, refused) = (host.tick().faults.len(), host.report().refused_commands > 0);
        (faults, refused, !host.world().entities_with("tag-0").is_empty())
    };
    // Three tags make seven new sets, whether the entities are there or come in the same run.
    for entities in [100, 1] {
        assert_eq!(tick(7, entities, &[("a", 0..3)]), (0, false, true));
        assert_eq!(tick(6, entities, &[("a", 0..3)]), (1, false, false));
    }
    // Two runs that each fit make 15 between them, and then 63.
    assert_eq!(tick(8, 100, &[("a", 0..2), ("b", 2..4)]), (0, false, true));
    assert_eq!(tick(8, 100, &[("a", 0..3), ("b", 3..6)]), (0, true, true));
}

#[test]
fn a_start_up_query_sees_what_another_start_up_system_spawned_and_nothing_later() {
    let start = |spawned: usize| {
        let view = || View::component("pet").define("age", 0u32);
        let (mut maker, mut ager) = (SystemSpec::new("maker"), SystemSpec::new("ager"));
        let (pets, ages) =
            (maker.startup().spawns([view()]), ager.startup().column(view(), Mode::Write));
        let maker = maker.native(move |batch| {
            (0..spawned).try_for_each(|_| batch.spawn(pets, &[&[0; 4]]).map(drop))
        });
        let ager =
            ager.native(move |batch| batch.update_column(ages, |rows: &mut [u32]| rows[0] += 1));
        let mut host = builder(&[], "").system(maker).system(ager).build().unwrap();
        run(&mut host, 2);
        host.spawn(&json!({"pet": {}})).unwrap();
        run(&mut host, 2);
        column(&host, "pet", "age")
    };
    assert_eq!(start(1), [1, 0]);
    assert_eq!(start(0), [0]);
}
