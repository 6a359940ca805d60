//! The table in `assets/species.txt`.

use std::sync::OnceLock;

use tickwright_sdk::prelude::*;

const ASSET: &str = "species.txt";
pub const MOST_SPECIES: usize = 64;

pub struct Species {
    pub name: String,
    pub speed: f32,
    pub strength: f32,
    pub health: f32,
}

/// A plugin's memory is only a cache, and this is what it is good for: the host makes a new
/// instance whenever the asset changes.
pub fn table() -> Result<&'static [Species], &'static str> {
    static TABLE: OnceLock<Result<Vec<Species>, String>> = OnceLock::new();
    TABLE.get_or_init(read).as_deref().map_err(String::as_str)
}

fn read() -> Result<Vec<Species>, String> {
    let bytes = assets::read(ASSET).ok_or(format!("assets/{ASSET} is missing"))?;
    let text = String::from_utf8_lossy(&bytes);
    let mut table = Vec::new();
    for line in text.trim_start_matches('\u{feff}').lines().map(str::trim) {
        if !line.is_empty() && !line.starts_with('#') {
            table.push(parse(line).ok_or(format!(
                "assets/{ASSET}: `{line}` needs a name, speed > 0, strength >= 0 and health > 0"
            ))?);
        }
    }
    if !(1..=MOST_SPECIES).contains(&table.len()) {
        return Err(format!("assets/{ASSET} must list 1 to {MOST_SPECIES} species"));
    }
    Ok(table)
}

fn parse(line: &str) -> Option<Species> {
    let [name, speed, strength, health] = line.split_whitespace().collect::<Vec<_>>()[..] else {
        return None;
    };
    let number = |text: &str| text.parse().ok().filter(|it: &f32| it.is_finite() && *it >= 0.0);
    Some(Species {
        name: name.to_owned(),
        speed: number(speed).filter(|&it| it > 0.0)?,
        strength: number(strength)?,
        health: number(health).filter(|&it| it > 0.0)?,
    })
}
