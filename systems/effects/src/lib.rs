//! Starts and ends effects. What they do is up to others: `players` for haste, `damage` for shields.
//!
//! Nothing counts an effect down. A timer ends it, and costs no time until then.

use arena::{ActiveEffect, Effect, Effects, Enchant, Hero};
use tickwright_sdk::prelude::*;

#[derive(Event)]
#[event(name = "arena.worn-off")]
struct WornOff {
    target: Entity,
    effect: Effect,
}

/// Only heroes can be enchanted.
#[system(phase = "spawn")]
fn prepare(heroes: All<Entity, (With<Hero>, Without<Effects>)>, mut effects: Inserter<Effects>) {
    for hero in &heroes {
        effects.insert(hero, Effects::defaults());
    }
}

/// It comes before `bestow`, or a timer that fires in the tick of a refresh would end the new effect.
#[system(priority = "high", before = "bestow")]
fn wear_off(endings: Events<WornOff>, mut effects: Lookup<&mut Effects>) {
    for ending in &endings {
        effects.update(ending.target, |effects| effects.take(ending.effect));
    }
}

/// An effect that is active already starts afresh.
#[system(priority = "high")]
fn bestow(
    enchants: Events<Enchant>,
    tick: Tick,
    mut effects: Lookup<&mut Effects>,
    mut timers: Timers<WornOff>,
) {
    for &Enchant { target, enchantment } in &enchants {
        let (effect, seconds) = (enchantment.effect, enchantment.seconds);
        let ends_at_tick = tick.number() + (seconds / tick.dt()).round() as u64;
        effects.update(target, |effects| {
            if let Some(earlier) = effects.take(effect) {
                timers.cancel(earlier.timer);
            }
            let timer = timers.start(seconds, WornOff { target, effect });
            // The list has room for one of each.
            _ = effects.active.push(ActiveEffect { effect, ends_at_tick, timer });
        });
    }
}

plugin!(prepare, wear_off, bestow);
