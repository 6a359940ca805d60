//! The adapter for deploys: from the bytes of plugins to a staged deploy, and from a fault to a rollback.

mod build_cache;
mod code_cache;
mod compilation;
mod deployer;
mod fitting;
mod inspection;
mod pending;
mod probation;
mod supervisor;
mod trial;
pub(crate) mod wasm;

pub(crate) use build_cache::Compilations;
pub use deployer::Deployer;
pub(crate) use deployer::{Recorded, Start};
pub(crate) use inspection::inspect;
pub(crate) use pending::PendingDeploys;
pub use pending::Staging;
pub(crate) use supervisor::Supervisor;
pub use wasm::compile_for_parent;
