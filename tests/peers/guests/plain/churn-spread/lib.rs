//! `churn` with bullets of 64 archetypes: eight teams with eight kinds of gun.
//!
//! A spawner's components are part of its type. Tags inserted after each spawn could follow a
//! setting, but would measure inserts more than spawns.

use common::{
    Size, kernels,
    systems::{self, BulletBundle},
    tags,
};
use tickwright_sdk::prelude::*;

tags! {
    Team0 "team0", Team1 "team1", Team2 "team2", Team3 "team3",
    Team4 "team4", Team5 "team5", Team6 "team6", Team7 "team7",
    Kind0 "kind0", Kind1 "kind1", Kind2 "kind2", Kind3 "kind3",
    Kind4 "kind4", Kind5 "kind5", Kind6 "kind6", Kind7 "kind7",
}

/// Declares the system that fires one team's guns, which are every eighth from `$first`.
macro_rules! fire {
    ($system:ident, $team:ident, $first:literal) => {
        #[system]
        fn $system(
            size: Config<Size>,
            tick: Tick,
            mut kind0: Spawner<(BulletBundle, $team, Kind0)>,
            mut kind1: Spawner<(BulletBundle, $team, Kind1)>,
            mut kind2: Spawner<(BulletBundle, $team, Kind2)>,
            mut kind3: Spawner<(BulletBundle, $team, Kind3)>,
            mut kind4: Spawner<(BulletBundle, $team, Kind4)>,
            mut kind5: Spawner<(BulletBundle, $team, Kind5)>,
            mut kind6: Spawner<(BulletBundle, $team, Kind6)>,
            mut kind7: Spawner<(BulletBundle, $team, Kind7)>,
        ) {
            let (now, guns) = (tick.number(), kernels::guns(size.entities));
            for gun in ($first..guns).step_by(8) {
                let bullet = systems::bullet(now, gun, guns);
                match gun / 8 % 8 {
                    0 => kind0.spawn((bullet, $team, Kind0)),
                    1 => kind1.spawn((bullet, $team, Kind1)),
                    2 => kind2.spawn((bullet, $team, Kind2)),
                    3 => kind3.spawn((bullet, $team, Kind3)),
                    4 => kind4.spawn((bullet, $team, Kind4)),
                    5 => kind5.spawn((bullet, $team, Kind5)),
                    6 => kind6.spawn((bullet, $team, Kind6)),
                    _ => kind7.spawn((bullet, $team, Kind7)),
                };
            }
        }
    };
}

fire!(fire0, Team0, 0);
fire!(fire1, Team1, 1);
fire!(fire2, Team2, 2);
fire!(fire3, Team3, 3);
fire!(fire4, Team4, 4);
fire!(fire5, Team5, 5);
fire!(fire6, Team6, 6);
fire!(fire7, Team7, 7);

plugin!(fire0, fire1, fire2, fire3, fire4, fire5, fire6, fire7, systems::expire, systems::advance);
