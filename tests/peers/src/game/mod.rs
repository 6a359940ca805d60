//! One whole small game, on Tickwright and on bevy_ecs.

mod bevy;
#[path = "../../guests/plain/game/rules.rs"]
mod rules;

use anyhow::{Context, Result, ensure};

use self::bevy::Game;
use crate::{
    guests::{self, SPACE},
    measure::{Race, race},
    results,
    support::tick,
    table::Row,
};

const POPULATION: u32 = 16_000;
/// Several lifetimes of a unit, after which deaths come at a steady rate.
const CHECK_TICKS: u32 = 600;

const FIELDS: [(&str, &str); 6] = [
    ("unit", "number"),
    ("position", "xy"),
    ("velocity", "xy"),
    ("health", "points"),
    ("weapon", "reload_ticks"),
    ("burning", "ticks_left"),
];

fn against_bevy() -> Result<Race> {
    let settings = format!("{SPACE}plugins.game.population = {POPULATION}");
    let (mut host, mut game) = (guests::host(&["game"], &settings)?, Game::new(POPULATION));
    guests::run(&mut host, CHECK_TICKS)?;
    for _ in 0..host.ticks() {
        game.tick();
    }
    results::ensure_identical(results::read(host.world(), &FIELDS), game.results())?;
    let census = host.world().resource("census").context("the census is missing")?;
    ensure!(
        census["dead"].as_u64() > Some(POPULATION.into()),
        "too few have died for a steady state: {census}"
    );
    Ok(race(|| tick(&mut host), || game.tick()))
}

pub fn rows() -> Vec<Row> {
    vec![Row::new("game_vs_bevy", against_bevy)]
}
