//! Greets from time to time.

use tickwright_sdk::prelude::*;

/// The game's data, from `tickwright schema --lang rust`.
pub mod game;

/// The keys of `[settings]` in plugin.toml.
#[derive(Settings)]
struct Tuning {
    every: u32,
}

#[system]
fn greet(tuning: Config<Tuning>, tick: Tick) {
    if tick.number().is_multiple_of(tuning.every.into()) {
        let greeting = assets::read("greeting.txt").unwrap_or_default();
        log::info!("{}", String::from_utf8_lossy(&greeting).trim());
    }
}

plugin!(greet);
