//! What is in the plugin folder and does not run.

use std::sync::Arc;

use parking_lot::Mutex;

/// Files that were rejected together, and wait to be mended.
#[cfg_attr(not(feature = "net"), expect(dead_code, reason = "the admin API reads it"))]
pub(crate) struct RejectedFiles {
    /// By their paths from the folder. There are none if the folder itself cannot be read.
    pub files: Vec<String>,
    /// `None` if they were rejected as the host started, and have not been tried since.
    pub reason: Option<String>,
}

/// What was rolled back, and is still in the folder.
#[derive(Default)]
#[cfg_attr(not(feature = "net"), expect(dead_code, reason = "the admin API reads it"))]
pub(crate) struct HeldBack {
    pub plugins: Vec<String>,
    pub config: bool,
    pub assets: bool,
}

#[derive(Default)]
#[cfg_attr(not(feature = "net"), expect(dead_code, reason = "the admin API reads it"))]
pub(crate) struct Undeployed {
    pub rejected: Vec<RejectedFiles>,
    pub held: HeldBack,
}

/// The watcher's thread replaces it whenever it may have changed.
pub(crate) type SharedUndeployed = Arc<Mutex<Arc<Undeployed>>>;
