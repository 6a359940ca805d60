//! Which release's rules a simulation follows.

/// A recording replays only under the rules that it was made with, so where a rule has changed what
/// a tick does, the old one is kept for old recordings. Nothing else runs under it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Rules {
    /// Those of recording format 1.
    Format1,
    #[default]
    Present,
}
