//! End-to-end tests: real wasm guests, real files and the real binary.

mod accounts;
mod admin;
mod allocation;
mod browser;
mod building;
mod cache;
mod chaos;
#[cfg(unix)]
mod characters;
mod cli;
#[cfg(target_os = "linux")]
mod compiling;
mod demo;
mod deploys;
mod directory;
mod docs;
mod driver;
mod events;
mod evolution;
mod families;
mod faults;
mod giving_way;
mod guild;
mod hooks;
mod hostile;
mod hostile_players;
mod indexes;
mod kinds;
mod languages;
mod layering;
mod libraries;
mod limited;
#[cfg(target_os = "linux")]
mod log;
mod lookups;
mod lua;
mod manifests;
mod mistakes;
mod modding;
mod model;
mod native;
mod overload;
mod players;
mod probation;
mod profiles;
mod quarantine;
#[cfg(unix)]
mod raw_interface;
mod released;
mod reopening;
mod replay;
mod replication;
mod schedules;
mod sets;
mod simulate;
mod snapshots;
#[cfg(unix)]
mod sockets;
mod space;
mod strangers;
mod support;
mod tickets;
mod timers;
#[cfg(unix)]
mod village;
mod wasi;
mod watching;
mod widening;
mod wire;
mod world;
