//! How many pieces a parallel run is dealt out in. This affects its speed and never its result.

use std::{ops::Range, time::Duration};

use crate::config::ScheduleSettings;

/// Aims at `width` chunks, and goes by an `estimate` of the work if there is one. If not, `floor` is
/// the fewest entities that are worth a chunk.
pub(super) fn chunk_count(
    width: usize,
    entities: usize,
    floor: usize,
    estimate: Option<Duration>,
    settings: &ScheduleSettings,
) -> usize {
    let chunks = match estimate.map(|work| work.as_micros()) {
        None => width.min(entities.div_ceil(floor)),
        Some(work) => {
            let (most, fewest) = (
                work / u128::from(settings.chunk_least_us),
                work.div_ceil(settings.chunk_most_us.into()),
            );
            (width as u128).clamp(fewest.min(most), most).min(2 * width as u128) as usize
        }
    };
    chunks.max(1)
}

/// The share of `total` things that falls to one of `parts`.
pub(super) fn share(part: usize, parts: usize, total: usize) -> Range<usize> {
    part * total / parts..(part + 1) * total / parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entities_decide_until_the_cost_is_known() {
        assert_eq!(
            [0, 64, 65, 320, 9999].map(|entities| chunk_count(
                8,
                entities,
                64,
                None,
                &ScheduleSettings::default()
            )),
            [1, 1, 2, 5, 8]
        );
    }

    #[test]
    fn cost_gives_the_width_in_the_band_fewer_below_and_up_to_twice_above() {
        let chunks = |micros| {
            chunk_count(
                8,
                9999,
                64,
                Some(Duration::from_micros(micros)),
                &ScheduleSettings::default(),
            )
        };
        assert_eq!(
            [0, 24, 75, 199, 200, 800, 801, 1200, 99_999].map(chunks),
            [1, 1, 3, 7, 8, 8, 9, 12, 16]
        );
    }
}
