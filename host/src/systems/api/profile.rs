//! Samples of where one system spends its time.

use std::{collections::BTreeMap, fmt, time::Duration};

use parking_lot::Mutex;

/// The frames of all distinct stacks. Samples of any further stack are counted together.
const MAX_FRAMES: usize = 50_000;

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

#[derive(Default)]
pub(crate) struct Samples {
    /// Each stack goes outermost first.
    pub stacks: BTreeMap<Vec<StackFrame>, u64>,
    frames: usize,
    /// The time within the system's calls, which the samples share out.
    pub time_in_calls: Duration,
}

/// What all instances of a system add their samples to.
#[derive(Default)]
pub(crate) struct Profile(Mutex<Samples>);

impl Profile {
    /// `stack` goes innermost first.
    pub(crate) fn add_sample(&self, mut stack: Vec<StackFrame>, weight: u64) {
        let samples = &mut *self.0.lock();
        stack.reverse();
        if !samples.stacks.contains_key(&stack) {
            samples.frames += stack.len();
            if samples.frames > MAX_FRAMES {
                stack = vec![StackFrame::guest("(other stacks)")];
            }
        }
        *samples.stacks.entry(stack).or_default() += weight;
    }

    pub(crate) fn add_time(&self, time: Duration) {
        self.0.lock().time_in_calls += time;
    }

    #[cfg_attr(
        not(feature = "net"),
        allow(dead_code, reason = "only the admin API takes profiles")
    )]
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
        for number in (0..MAX_FRAMES + 50).chain([0]) {
            profile.add_sample(vec![StackFrame::guest(number.to_string())], 1);
        }
        let Samples { stacks, .. } = profile.take();
        let count = |name: &str| stacks[&vec![StackFrame::guest(name)]];
        assert_eq!((stacks.len(), count("0"), count("(other stacks)")), (MAX_FRAMES + 1, 2, 50));
    }
}
