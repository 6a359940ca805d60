//! Reads the outcome of a workload, and compares it between the sides.

use anyhow::{Result, ensure};
use serde_json::Value;
use tickwright::World;

/// For each entity, its number and then the values that the work changes. A double holds every
/// `f32` and `u32` exactly.
pub type Results = Vec<Vec<f64>>;

/// Stands for a field of a component that the entity lacks.
pub const ABSENT: f64 = -1.0;

/// Each of the `fields` is a component's name and a field's.
pub fn read(world: &World, fields: &[(&str, &str)]) -> Results {
    let mut results = Results::new();
    for entity in world.entities_with(fields[0].0) {
        let mut values = Vec::new();
        for (component, field) in fields {
            match world.component(entity, component) {
                Some(component) => flatten(&component[field], &mut values),
                None => values.push(ABSENT),
            }
        }
        results.push(values);
    }
    results
}

fn flatten(value: &Value, values: &mut Vec<f64>) {
    if let Some(items) = value.as_array() {
        for item in items {
            flatten(item, values);
        }
    } else if let Some(whole) = value.as_u64() {
        values.push(whole as f64);
    } else {
        // JSON may have the shortest decimal of an `f32`, which is not its exact value.
        values.push(f64::from(value.as_f64().expect("the field is a number") as f32));
    }
}

/// How far a peer with other number types may be from Tickwright.
#[derive(Clone, Copy)]
pub struct Tolerance {
    pub error: f64,
    /// The share of the entities that may be further off than `error`.
    pub outlier_share: f64,
}

pub fn ensure_identical(ours: Results, theirs: Results) -> Result<()> {
    compare(ours, theirs, 0.0, |ours, theirs| ours.to_bits() == theirs.to_bits())
}

pub fn ensure_close(ours: Results, theirs: Results, tolerance: Tolerance) -> Result<()> {
    let Tolerance { error, outlier_share } = tolerance;
    compare(ours, theirs, outlier_share, |ours, theirs| (ours - theirs).abs() <= error)
}

fn compare(
    mut ours: Results,
    mut theirs: Results,
    outlier_share: f64,
    agree: impl Fn(f64, f64) -> bool,
) -> Result<()> {
    let count = ours.len();
    ensure!(
        count > 0 && count == theirs.len(),
        "Tickwright has {count} entities, and the peer {}",
        theirs.len()
    );
    for results in [&mut ours, &mut theirs] {
        results.sort_by(|a, b| a[0].total_cmp(&b[0]));
    }
    let mut outliers = Vec::new();
    for (ours, theirs) in ours.iter().zip(&theirs) {
        if ours.len() != theirs.len() || !ours.iter().zip(theirs).all(|(&a, &b)| agree(a, b)) {
            outliers.push((ours, theirs));
        }
    }
    ensure!(
        outliers.len() as f64 <= outlier_share * count as f64,
        "{} of {count} entities differ; Tickwright has {:?} where the peer has {:?}",
        outliers.len(),
        outliers[0].0,
        outliers[0].1
    );
    Ok(())
}
