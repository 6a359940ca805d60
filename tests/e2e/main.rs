//! End-to-end tests: real wasm guests, real files and the real binary.

mod allocation;
mod cache;
mod chaos;
mod cli;
mod demo;
mod deploys;
mod docs;
mod driver;
mod events;
mod evolution;
mod faults;
mod hostile;
mod kinds;
mod layering;
mod limited;
mod native;
mod overload;
mod probation;
mod quarantine;
mod schedules;
mod simulate;
mod space;
mod support;
mod wasi;
mod watching;
mod world;
