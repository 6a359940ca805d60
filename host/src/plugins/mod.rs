//! The adapter for deploys: from the bytes of plugins to a staged deploy, and from a fault to a rollback.

mod build_cache;
mod code_cache;
mod deployer;
mod pending;
mod probation;
mod supervisor;
mod wasm;

pub use deployer::Deployer;
pub(crate) use deployer::Start;
pub(crate) use pending::PendingDeploys;
pub use pending::Staging;
pub(crate) use supervisor::Supervisor;
