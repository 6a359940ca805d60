//! End-to-end tests: real wasm guests, real files and the real binary.

mod admin;
mod allocation;
mod browser;
mod cache;
mod chaos;
mod cli;
mod demo;
mod deploys;
mod directory;
mod docs;
mod driver;
mod events;
mod evolution;
mod faults;
mod hostile;
mod kinds;
mod languages;
mod layering;
mod limited;
mod lookups;
mod native;
mod overload;
mod players;
mod probation;
mod quarantine;
#[cfg(unix)]
mod released;
mod reopening;
mod replay;
mod replication;
mod schedules;
mod simulate;
mod snapshots;
#[cfg(unix)]
mod sockets;
mod space;
mod support;
mod tickets;
#[cfg(unix)]
mod village;
mod wasi;
mod watching;
mod world;
