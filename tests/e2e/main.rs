//! End-to-end tests: real wasm guests, real files and the real binary.

mod allocation;
mod cli;
mod demo;
mod deploys;
mod docs;
mod driver;
mod events;
mod faults;
mod kinds;
mod layering;
mod native;
mod overload;
mod schedules;
mod simulate;
mod space;
mod support;
mod watching;
mod world;
