//! End-to-end tests: real wasm guests, real files and the real binary.

mod allocation;
mod cli;
mod demo;
mod deploys;
mod events;
mod faults;
mod layering;
mod native;
mod support;
mod watching;
mod world;
