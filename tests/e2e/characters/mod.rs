//! Characters: their data, their stores and leases, and what outlasts a kill.

mod data;
mod kills;
pub mod market;
mod operator;
mod stores;
mod twins;
