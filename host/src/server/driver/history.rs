//! The events that the admin API remembers.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
    time::Duration,
};

use serde_json::Value;

const MAX_EVENTS: usize = 256;

#[derive(Default)]
pub(crate) struct EventHistory {
    /// Oldest first, each with its kind.
    events: VecDeque<(String, Arc<Value>)>,
    /// How many of each kind are kept.
    counts: BTreeMap<String, usize>,
    noted: u64,
}

impl EventHistory {
    /// Once it is full, the most frequent kind loses its oldest. So neither days of snapshots nor a
    /// system that keeps faulting push out a deploy.
    pub(super) fn push(&mut self, mut event: Value, utc: Duration) {
        self.noted += 1;
        event["seq"] = self.noted.into();
        event["utc_ms"] = (utc.as_millis() as u64).into();
        let kind = event["event"].as_str().unwrap_or_default().to_owned();
        *self.counts.entry(kind.clone()).or_default() += 1;
        self.events.push_back((kind, event.into()));
        if self.events.len() > MAX_EVENTS
            && let Some((kind, count)) = self.counts.iter_mut().max_by_key(|it| *it.1)
            && let Some(oldest) = self.events.iter().position(|it| it.0 == *kind)
        {
            *count -= 1;
            self.events.remove(oldest);
        }
    }

    /// Oldest first.
    pub(crate) fn events(&self) -> Vec<Arc<Value>> {
        self.events.iter().map(|it| it.1.clone()).collect()
    }
}
