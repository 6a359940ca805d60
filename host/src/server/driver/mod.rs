//! The loop that keeps a host ticking, and sees to its folder, its heartbeat, its drain and its state.
//!
//! `tick_loop` owns the rest. Other threads reach it only through `orders`.

mod drain;
mod event;
mod folder;
mod health;
#[cfg(feature = "net")]
mod history;
mod key_file;
#[cfg(feature = "net")]
pub(crate) mod monitor;
mod orders;
mod reconcile;
mod remote;
mod saver;
mod scan;
#[cfg(feature = "net")]
mod settings_diff;
mod strain;
mod tick_loop;
mod timer_resolution;
mod undeployed;
mod watcher;

pub use event::DriverEvent;
pub use folder::{FolderError, PluginFolder};
#[cfg(feature = "net")]
pub(crate) use health::millis;
pub use health::{Health, ShardState};
pub use key_file::KeyFile;
pub use orders::RemoteError;
#[cfg(feature = "net")]
pub(crate) use reconcile::Reloaded;
pub use remote::Remote;
#[cfg(feature = "net")]
pub(crate) use settings_diff::changed_settings;
pub use tick_loop::Driver;
#[cfg(feature = "net")]
pub(crate) use undeployed::SharedUndeployed;
