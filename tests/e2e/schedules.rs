//! Random schedules of native systems, on real threads.

use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering::SeqCst},
};

use proptest::{prelude::*, test_runner::RngSeed};
use tickwright::{Digest, Entity, Host, Mode, NativeSystem, SystemSpec, View};

use crate::support::run;

const COMPONENTS: usize = 4;
const MOST_SYSTEMS: usize = 12;

#[derive(Clone, Debug)]
struct Sketch {
    modes: [Option<Mode>; COMPONENTS],
    phase: usize,
    parallel: bool,
    divisor: u32,
    emits: Option<u8>,
    consumes: Option<u8>,
    churns: bool,
    after: usize,
}

fn sketch() -> impl Strategy<Value = Sketch> {
    let mode =
        prop::option::of(prop_oneof![Just(Mode::Read), Just(Mode::Snapshot), Just(Mode::Write)]);
    let event = || prop::option::weighted(0.3, 0..2u8);
    (
        prop::array::uniform4(mode),
        0..2usize,
        any::<bool>(),
        1..3u32,
        event(),
        event(),
        prop::bool::weighted(0.3),
        0..40usize,
    )
        .prop_map(|(modes, phase, parallel, divisor, emits, consumes, churns, after)| Sketch {
            modes,
            phase,
            parallel,
            divisor,
            emits,
            consumes,
            churns,
            after,
        })
}

impl Sketch {
    fn conflicts_with(&self, other: &Self) -> bool {
        let live = |mode: &Option<Mode>| matches!(mode, Some(Mode::Read | Mode::Write));
        self.modes
            .iter()
            .zip(&other.modes)
            .any(|(a, b)| live(a) && live(b) && [*a, *b].contains(&Some(Mode::Write)))
    }
}

fn component(index: usize) -> View {
    View::component(format!("c{index}")).define("value", 0u64)
}

fn mix(a: u64, b: u64) -> u64 {
    (a.rotate_left(7) ^ b).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// Its results depend on the order of everything that it reads, and it fails if a rival is running.
fn system(
    index: usize,
    sketches: &[Sketch],
    running: Arc<[AtomicU32; MOST_SYSTEMS]>,
) -> NativeSystem {
    let (sketch, mut spec) =
        (sketches[index].clone(), SystemSpec::new(format!("s{}", index * 7 % MOST_SYSTEMS)));
    spec.phase(["update", "last"][sketch.phase]).tick_divisor(sketch.divisor);
    if sketch.parallel {
        spec.parallel().min_chunk_size(40);
    }
    if sketch.after < index && sketches[sketch.after].phase <= sketch.phase {
        spec.after(format!("s{}", sketch.after * 7 % MOST_SYSTEMS));
    }
    let ids = spec.entities();
    let columns: Vec<_> = (0..COMPONENTS)
        .filter_map(|it| sketch.modes[it].map(|mode| (spec.column(component(it), mode), mode)))
        .collect();
    let event = |kind: u8| View::event(format!("e{kind}")).define("value", 0u64);
    let emits = sketch.emits.map(|kind| spec.emits(event(kind)));
    let consumes = sketch.consumes.map(|kind| spec.consumes(event(kind), Some(5)));
    let (spawns, despawns) = (spec.spawns((0..COMPONENTS).map(component)), spec.despawns());
    let rivals: Vec<usize> = (0..sketches.len())
        .filter(|&other| other != index && sketch.conflicts_with(&sketches[other]))
        .collect();

    spec.native(move |batch| {
        running[index].fetch_add(1, SeqCst);
        let mut sum = batch.random_seed();
        if let Some(port) = consumes {
            sum = batch.peek_events::<u64>(port)?.iter().copied().fold(sum, mix);
        }
        for &(port, _) in &columns {
            sum = batch.column::<u64>(port)?.iter().copied().fold(sum, mix);
            std::thread::yield_now();
        }
        for &(port, _) in columns.iter().filter(|&&(_, mode)| mode == Mode::Write) {
            batch.update_column(port, |rows: &mut [u64]| {
                rows.iter_mut().for_each(|row| *row = mix(*row, sum))
            })?;
        }
        emits.into_iter().try_for_each(|port| batch.emit(port, sum))?;
        if sketch.churns {
            let victim =
                batch.entities(ids)?.get(sum as usize % 30).copied().unwrap_or(Entity::NONE);
            batch.despawn(despawns, victim)?;
            batch.spawn(spawns, &[&sum.to_le_bytes()[..]; COMPONENTS])?;
        }
        assert!(
            rivals.iter().all(|&rival| running[rival].load(SeqCst) == 0),
            "it overlaps a rival"
        );
        running[index].fetch_sub(1, SeqCst);
        Ok(())
    })
}

fn digest(sketches: &[Sketch], workers: usize) -> Digest {
    let mut seed = SystemSpec::new("seed");
    let spawns = seed.startup().spawns((0..COMPONENTS).map(component));
    let seed = seed.native(move |batch| {
        (0..300u64)
            .try_for_each(|n| batch.spawn(spawns, &[&n.to_le_bytes()[..]; COMPONENTS]).map(drop))
    });

    let running: Arc<[AtomicU32; MOST_SYSTEMS]> = Arc::default();
    let builder = crate::support::builder(&[], &format!("workers = {workers}")).system(seed);
    let mut host: Host = (0..sketches.len())
        .fold(builder, |it, index| it.system(system(index, sketches, running.clone())))
        .build()
        .unwrap();
    run(&mut host, 8);
    host.world().digest()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn rivals_never_overlap_and_any_worker_count_gives_the_serial_digest(sketches in prop::collection::vec(sketch(), 2..=MOST_SYSTEMS)) {
        let serial = digest(&sketches, 1);
        prop_assert_eq!([2, 3, 7].map(|workers| digest(&sketches, workers)), [serial; 3]);
    }
}
