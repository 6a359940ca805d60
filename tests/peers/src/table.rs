//! Chooses among the ratios, runs them and prints them.

use anyhow::{Result, ensure};
use serde_json::{Map, json};

use crate::measure::Race;

/// One ratio. Nothing is built until it runs, so that a profile of one row holds no other.
pub struct Row {
    name: String,
    is_variant: bool,
    run: Box<dyn Fn() -> Result<Race>>,
}

impl Row {
    pub fn new(name: impl Into<String>, run: impl Fn() -> Result<Race> + 'static) -> Self {
        Self { name: name.into(), is_variant: false, run: Box::new(run) }
    }

    /// A row that repeats another in a different shape, and so runs only when it is asked for.
    pub fn variant(name: impl Into<String>, run: impl Fn() -> Result<Race> + 'static) -> Self {
        Self { is_variant: true, ..Self::new(name, run) }
    }
}

/// A row's whole name selects that row alone, even if other names begin with it.
pub fn select<'a>(rows: &'a [Row], words: &[&str]) -> Result<Vec<&'a Row>> {
    if words.is_empty() {
        return Ok(rows.iter().filter(|row| !row.is_variant).collect());
    }
    let matches = |row: &Row, word: &str| match word {
        "all" => true,
        "variants" => row.is_variant,
        _ if rows.iter().any(|other| other.name == word) => row.name == word,
        _ => row.name.starts_with(word),
    };
    for word in words {
        ensure!(rows.iter().any(|row| matches(row, word)), "no ratio's name begins with `{word}`");
    }
    Ok(rows.iter().filter(|row| words.iter().any(|word| matches(row, word))).collect())
}

/// A row that fails has no figure. The others still run, and the failure is the result.
pub fn print(rows: &[&Row], as_json: bool) -> Result<()> {
    if !as_json {
        println!("{:28} {:>7} {:>10} {:>10}", "", "ratio", "ours, µs", "peer, µs");
    }
    let (mut ratios, mut failed) = (Map::new(), Vec::new());
    for Row { name, run, .. } in rows {
        match run() {
            Ok(Race { ratio, .. }) if as_json => {
                ratios.insert(name.clone(), json!(ratio));
            }
            Ok(Race { ratio, ours, peer }) => {
                println!("{name:28} {ratio:7.3} {ours:10.1} {peer:10.1}");
            }
            Err(error) => {
                eprintln!("{name} failed: {error:#}");
                failed.push(name.as_str());
            }
        }
    }
    if as_json {
        println!("{}", json!({"ratios": ratios}));
    }
    ensure!(failed.is_empty(), "these failed: {}", failed.join(", "));
    Ok(())
}
