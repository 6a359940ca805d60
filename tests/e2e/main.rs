//! End-to-end tests: real wasm guests, real files and the real binary.

mod allocation;
mod cli;
mod demo;
mod deploys;
mod driver;
mod events;
mod faults;
mod layering;
mod native;
mod overload;
mod simulate;
mod support;
mod watching;
mod world;
