//! Samples of where one system spends its time.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;

/// Samples of any further stack are counted together.
const MAX_STACKS: usize = 10_000;
/// Stacks share their frames, so this bounds the text that a profile holds.
const MAX_FRAMES: usize = 20_000;

/// One function of a stack.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct StackFrame {
    pub name: String,
    /// `file:line`.
    pub place: Option<String>,
    pub is_host: bool,
}

impl StackFrame {
    pub(crate) fn guest(name: impl Into<String>) -> Self {
        Self { name: name.into(), place: None, is_host: false }
    }

    pub(crate) fn host(name: impl Into<String>) -> Self {
        Self { is_host: true, ..Self::guest(name) }
    }
}

impl fmt::Display for StackFrame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.place {
            Some(place) => write!(f, "{} ({place})", self.name),
            None => f.write_str(&self.name),
        }
    }
}

/// Outermost first.
pub(crate) type Stack = Vec<Arc<StackFrame>>;

#[derive(Default)]
pub(crate) struct Samples {
    pub stacks: BTreeMap<Stack, u64>,
    frames: BTreeSet<Arc<StackFrame>>,
    /// The time within the system's calls, which the samples share out.
    pub time_in_calls: Duration,
}

/// What all instances of a system add their samples to.
#[derive(Default)]
pub(crate) struct Profile(Mutex<Samples>);

impl Profile {
    /// `frames` go innermost first.
    pub(crate) fn add_sample(&self, frames: Vec<StackFrame>, weight: u64) {
        let samples = &mut *self.0.lock();
        let has_room = samples.stacks.len() < MAX_STACKS - 1 && samples.frames.len() < MAX_FRAMES;
        let mut share = |frame: StackFrame| match samples.frames.get(&frame) {
            Some(known) => Some(known.clone()),
            None if has_room => {
                let new = Arc::new(frame);
                samples.frames.insert(new.clone());
                Some(new)
            }
            None => None,
        };
        let stack: Option<Stack> = frames.into_iter().rev().map(&mut share).collect();
        let stack = stack.filter(|it| has_room || samples.stacks.contains_key(it));
        let stack = stack.unwrap_or_else(|| vec![StackFrame::guest("(other stacks)").into()]);
        *samples.stacks.entry(stack).or_default() += weight;
    }

    pub(crate) fn add_time(&self, time: Duration) {
        self.0.lock().time_in_calls += time;
    }

    pub(crate) fn take(&self) -> Samples {
        std::mem::take(&mut self.0.lock())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stacks_past_the_limit_are_counted_together_and_known_ones_still_apart() {
        let profile = Profile::default();
        for number in (0..MAX_STACKS + 50).chain([0]) {
            profile.add_sample(vec![StackFrame::guest(number.to_string())], 1);
        }
        let Samples { stacks, .. } = profile.take();
        let count = |name: &str| stacks[&vec![Arc::new(StackFrame::guest(name))]];
        assert_eq!((stacks.len(), count("0"), count("(other stacks)")), (MAX_STACKS, 2, 51));
    }
}
