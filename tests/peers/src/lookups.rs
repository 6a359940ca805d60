//! What ten look-ups by id into a million entities add to a tick.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use tickwright::{Entity, Host};

use crate::{guests, kernels, measure::median};

const ENTITIES: u32 = 1_000_000;
const LOOKUPS: usize = 10;
const TURNS: usize = 301;
const TICKS_PER_TURN: usize = 3;

struct Probe {
    host: Host,
    entities: Vec<Entity>,
    draws: u32,
}

impl Probe {
    /// Times a tick with `count` look-ups, of entities that are chosen afresh so that no cache has them.
    fn tick(&mut self, count: usize) -> Result<Duration> {
        let chosen = [(); LOOKUPS].map(|()| {
            self.draws += 1;
            self.entities[kernels::random(self.draws, 0) as usize % self.entities.len()]
        });
        self.host
            .set_resource("probe", &json!({"count": count, "entities": chosen.map(|it| it.0)}))?;
        let start = Instant::now();
        guests::run(&mut self.host, 1)?;
        let elapsed = start.elapsed();

        let world = self.host.world();
        let probe = world.resource("probe").context("the probe is missing")?;
        for (index, &entity) in chosen[..count].iter().enumerate() {
            let position = world.component(entity, "position").context("a position is missing")?;
            ensure!(probe["positions"][index] == position["xy"], "a look-up gave a wrong position");
        }
        Ok(elapsed)
    }

    /// The median tick in microseconds, after one that pays for whatever the other turn left behind.
    fn turn(&mut self, count: usize) -> Result<f64> {
        self.tick(count)?;
        let times = (0..TICKS_PER_TURN).map(|_| self.tick(count)).collect::<Result<_>>()?;
        Ok(median(times).as_secs_f64() * 1e6)
    }
}

/// One host takes turns with and without the look-ups, since two would differ by more than they cost.
pub fn measure() -> Result<()> {
    for (name, moving) in [("still", false), ("moving", true)] {
        let settings =
            format!("plugins.few-lookups = {{ entities = {ENTITIES}, moving = {moving} }}");
        let host = guests::host(&["few-lookups"], &settings)?;
        let mut probe = Probe { entities: host.world().entities(), host, draws: 0 };
        let (mut without, mut added) = (Vec::new(), Vec::new());
        for _ in 0..TURNS {
            let bare = probe.turn(0)?;
            without.push(bare);
            added.push(probe.turn(LOOKUPS)? - bare);
        }
        without.sort_by(f64::total_cmp);
        added.sort_by(f64::total_cmp);
        println!(
            "{name}: {LOOKUPS} look-ups add {:.1} µs (quartiles {:.1} and {:.1}) to a tick of {:.1} µs",
            added[TURNS / 2],
            added[TURNS / 4],
            added[TURNS * 3 / 4],
            without[TURNS / 2]
        );
    }
    Ok(())
}
