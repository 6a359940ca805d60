//! The table in `assets/species.txt`.

use std::sync::OnceLock;

use tickwright_sdk::prelude::*;

const ASSET: &str = "species.txt";

pub struct Species {
    pub name: String,
    pub speed: f32,
    pub strength: f32,
    pub health: f32,
}

/// A plugin's memory is only a cache, and this is what it is good for: the host makes a new
/// instance whenever the asset changes.
pub fn table() -> &'static [Species] {
    static TABLE: OnceLock<Vec<Species>> = OnceLock::new();
    TABLE.get_or_init(|| {
        let bytes = assets::read(ASSET).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
        let table: Vec<Species> = (lines.filter(|line| !line.is_empty() && !line.starts_with('#')))
            .map(|line| {
                parse(line)
                    .unwrap_or_else(|| panic!("{ASSET}: `{line}` is not a name and three numbers"))
            })
            .collect();
        assert!(!table.is_empty(), "assets/{ASSET} is missing or lists no species");
        table
    })
}

fn parse(line: &str) -> Option<Species> {
    let [name, speed, strength, health] = line.split_whitespace().collect::<Vec<_>>()[..] else {
        return None;
    };
    Some(Species {
        name: name.to_owned(),
        speed: speed.parse().ok()?,
        strength: strength.parse().ok()?,
        health: health.parse().ok()?,
    })
}
