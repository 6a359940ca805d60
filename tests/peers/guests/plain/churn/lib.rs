//! Bullets are spawned one at a time, fly, and are despawned one at a time.

use common::{
    Size, kernels,
    systems::{self, BulletBundle},
};
use tickwright_sdk::prelude::*;

#[system]
fn fire(size: Config<Size>, tick: Tick, mut spawner: Spawner<BulletBundle>) {
    let (now, guns) = (tick.number(), kernels::guns(size.entities));
    for gun in 0..guns {
        spawner.spawn(systems::bullet(now, gun, guns));
    }
}

plugin!(fire, systems::expire, systems::advance);
