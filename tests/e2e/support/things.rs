//! The data of a native game that the guest `quest` mods.

use std::sync::{Arc, Mutex};

use bytemuck::{Pod, Zeroable};
use tickwright::{Batch, Entity, Failure, HostBuilder, NativeSystem, SystemSpec, View};

use super::{builder, cache_dir, variant};

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Thing {
    pub name: u8,
    pub rank: i8,
}

pub fn thing() -> View {
    View::component("thing").define("name", 0u8).define("rank", 0i8)
}

pub fn hit() -> View {
    View::event("hit").define("amount", 0u32)
}

pub fn child_of() -> View {
    View::component("tickwright.child-of").require::<Entity>("parent")
}

/// A system from a function that declares it and gives its body.
pub fn native<F>(name: &str, declare: impl FnOnce(&mut SystemSpec) -> F) -> NativeSystem
where
    F: Fn(&mut Batch<'_>) -> Result<(), Failure> + Send + Sync + 'static,
{
    let mut spec = SystemSpec::new(name);
    let body = declare(&mut spec);
    spec.native(body)
}

/// What systems note for a test.
pub struct Log<T>(Arc<Mutex<Vec<T>>>);

impl<T> Log<T> {
    pub fn new() -> Self {
        Self(Arc::default())
    }

    pub fn handle(&self) -> Self {
        Self(self.0.clone())
    }

    pub fn extend(&self, items: impl IntoIterator<Item = T>) {
        self.0.lock().unwrap().extend(items);
    }

    pub fn take(&self) -> Vec<T> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

/// Notes the tick and amount of each hit.
pub fn hit_taker(log: &Log<(u64, u32)>) -> NativeSystem {
    native("take", |spec| {
        let (hits, log) = (spec.consumes(hit(), None), log.handle());
        move |batch| {
            let tick = batch.moment().tick;
            log.extend(batch.events::<u32>(hits)?.iter().map(|&amount| (tick, amount)));
            Ok(())
        }
    })
}

pub fn game(systems: impl IntoIterator<Item = NativeSystem>, config: &str) -> HostBuilder {
    let empty = builder(&[], config).configure(|it| it.wasm.cache_dir = Some(cache_dir()));
    systems.into_iter().fold(empty.without_background_threads(), HostBuilder::system)
}

pub fn quest(build: &str) -> Vec<u8> {
    variant("quest", build)
}
