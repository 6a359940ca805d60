//! Which release's rules a simulation follows.

/// A recording replays only under the rules that it was made with, so where a rule has changed what
/// a tick does, the old one is kept for old recordings. Nothing else runs under it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Rules {
    /// Those of recording format 1, in which:
    ///
    /// - Only input has a sender, who is known by their entity. Bad events are sought among all kinds
    ///   at once, a strike counts before the search ends, and fewer offenders are remembered.
    /// - A run's totals leave out the plugin's earlier runs of that tick, and a granted component's owner.
    /// - A limited plugin's entities, archetypes and upkeep count as anybody's, and it meets no backpressure.
    /// - A name stays with a limited plugin that has been removed, and no data is parked.
    /// - A plugin whose data was pruned does not start up again.
    /// - An input takes its whole capacity of the queue, and `transfer-failed` is never dropped.
    /// - A limited plugin can despawn an entity that another spawns in the same tick.
    /// - A spawn of no components applies apart from the inserts that follow it.
    /// - WASI has no folder, and its monotonic clock starts at 0.
    Format1,
    #[default]
    Present,
}
