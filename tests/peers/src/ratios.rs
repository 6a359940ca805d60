//! Whole host ticks through the public SDK, with fuel, the deadline and transactions on, beside the peers.

use anyhow::{Result, anyhow, ensure};
use serde_json::{Value, json};
use tickwright::Host;

use crate::{
    bare,
    bevy::Bevy,
    luau::Luau,
    measure::{Race, race},
    support::{Position, Velocity, guest, hecs_move, hecs_steer, hecs_world, host, tick},
    table::Row,
};

pub const ENTITIES: u32 = 100_000;
const EMPTY_SYSTEMS: usize = 200;

/// A plugin, and the same work in each peer.
struct Work {
    plugin: &'static str,
    hecs: fn(&mut hecs::World),
    bevy: fn(u32) -> Bevy,
    luau: &'static str,
}

const SLICES: Work =
    Work { plugin: "move-slices", hecs: hecs_move, bevy: Bevy::moving, luau: "move" };
const ROWS: Work = Work { plugin: "move-rows", ..SLICES };
const STEER: Work = Work { plugin: "steer", hecs: hecs_steer, bevy: Bevy::steering, luau: "steer" };

impl Work {
    fn luau(&self, entities: u32, interrupt: bool) -> Result<Luau> {
        Luau::new(self.luau, entities, interrupt).map_err(|error| anyhow!("{error}"))
    }

    /// The native peers must agree to the bit. Luau has doubles, so it must come close.
    fn check_results(&self) -> Result<()> {
        const COUNT: u32 = 3000;
        let (mut host, mut hecs, mut bevy, luau) = (
            host(&[self.plugin], COUNT, 1),
            hecs_world(COUNT),
            (self.bevy)(COUNT),
            self.luau(COUNT, true)?,
        );
        for _ in 0..5 {
            tick(&mut host);
            (self.hecs)(&mut hecs);
            bevy.tick();
            luau.tick();
        }
        let world = host.world();
        let row = |entity| {
            json!(
                ["position", "velocity"]
                    .map(|name| world.component(entity, name).unwrap_or_default()["xyz"].take())
            )
        };
        let ours: Value = world.entities().into_iter().map(row).collect();
        let native: Vec<_> = hecs
            .query_mut::<(&Position, &Velocity)>()
            .into_iter()
            .map(|(position, velocity)| [position.0, velocity.0])
            .collect();
        let is_close = luau
            .rows()
            .as_flattened()
            .as_flattened()
            .iter()
            .zip(native.as_flattened().as_flattened())
            .filter(|(a, b)| (*a - *b).abs() < 1e-3)
            .count()
            == 6 * COUNT as usize;
        ensure!(
            ours == json!(native) && bevy.rows() == native && is_close,
            "the peers disagree about `{}`",
            self.plugin
        );
        Ok(())
    }

    fn against(&self, peer: impl FnMut()) -> Result<Race> {
        self.check_results()?;
        let mut host = host(&[self.plugin], ENTITIES, 1);
        Ok(race(|| tick(&mut host), peer))
    }

    fn against_hecs(&self) -> Result<Race> {
        let mut world = hecs_world(ENTITIES);
        self.against(|| (self.hecs)(&mut world))
    }

    fn against_bevy(&self) -> Result<Race> {
        let mut bevy = (self.bevy)(ENTITIES);
        self.against(|| bevy.tick())
    }

    fn against_luau(&self, interrupt: bool) -> Result<Race> {
        let luau = self.luau(ENTITIES, interrupt)?;
        self.against(|| luau.tick())
    }

    fn against_itself(&self, ours: (u32, usize), other: (u32, usize)) -> Result<Race> {
        self.check_results()?;
        let [mut ours, mut other] =
            [ours, other].map(|(entities, workers)| host(&[self.plugin], entities, workers));
        Ok(race(|| tick(&mut ours), || tick(&mut other)))
    }
}

/// Two hundred systems that do nothing, against as much of the `peer`.
fn empty_systems_against(peer: impl FnMut()) -> Result<Race> {
    let mut empty = Host::builder()
        .configure(|it| it.workers = Some(1))
        .plugin("empty", guest("empty"))
        .build()?;
    ensure!(
        empty.tick().systems.iter().filter(|it| it.batches == 1).count() == EMPTY_SYSTEMS,
        "the empty systems do not all run"
    );
    Ok(race(|| tick(&mut empty), peer))
}

/// How well this machine's cores add up at the moment, with no engine in the way.
fn native_threads() -> Race {
    let [mut first, mut second, mut whole] = [ENTITIES / 2, ENTITIES / 2, ENTITIES].map(hecs_world);
    let in_halves = || {
        std::thread::scope(|scope| {
            scope.spawn(|| hecs_steer(&mut first));
            hecs_steer(&mut second);
        });
    };
    race(in_halves, || hecs_steer(&mut whole))
}

type Contest = fn() -> Result<Race>;

const RATIOS: [(&str, Contest); 14] = [
    ("move_slices_vs_hecs", || SLICES.against_hecs()),
    ("move_rows_vs_hecs", || ROWS.against_hecs()),
    ("steer_vs_native", || STEER.against_hecs()),
    ("move_rows_vs_luau", || ROWS.against_luau(true)),
    ("steer_vs_luau", || STEER.against_luau(true)),
    ("steer_two_workers_vs_one", || STEER.against_itself((ENTITIES, 2), (ENTITIES, 1))),
    ("empty_system_vs_bare_call", || {
        let mut call = bare::call().map_err(|error| anyhow!("{error}"))?;
        empty_systems_against(|| (0..EMPTY_SYSTEMS).for_each(|_| call()))
    }),
    ("move_10x_entities", || SLICES.against_itself((ENTITIES, 1), (ENTITIES / 10, 1))),
    ("native_two_threads_vs_one", || Ok(native_threads())),
    ("move_rows_vs_bevy", || ROWS.against_bevy()),
    ("steer_vs_bevy", || STEER.against_bevy()),
    ("empty_system_vs_bevy", || {
        let mut bevy = Bevy::empty(EMPTY_SYSTEMS);
        empty_systems_against(|| bevy.tick())
    }),
    ("move_rows_vs_unguarded_luau", || ROWS.against_luau(false)),
    ("steer_vs_unguarded_luau", || STEER.against_luau(false)),
];

pub fn rows() -> Vec<Row> {
    RATIOS.into_iter().map(|(name, run)| Row::new(name, run)).collect()
}
