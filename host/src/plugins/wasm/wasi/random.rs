//! Random numbers that depend only on the seed, the tick, the system and the batch.

use wasmtime::Result;

use super::types::{Context, Interface};
use crate::{
    plugins::wasm::guest::Guest,
    systems::api::{Call, Failure, FaultKind, split_mix},
};

const MAX_BYTES: u64 = 1 << 20;
/// Keeps this stream apart from those that an SDK makes of the same seed.
const STREAM: u64 = u64::from_le_bytes(*b"wasi-rng");

impl Guest {
    fn random_bits(&mut self) -> u64 {
        let seed = || self.call.as_ref().map_or(0, Call::random_seed) ^ STREAM;
        let state = self.wasi.random.unwrap_or_else(seed);
        self.wasi.random = Some(state.wrapping_add(1));
        split_mix(state)
    }
}

pub(super) fn define(it: &mut Interface<'_>, interface: &str, name: &str) -> Option<Result<()>> {
    Some(match (interface, name) {
        ("random/random", "get-random-bytes")
        | ("random/insecure", "get-insecure-random-bytes") => it.func_wrap(name, bytes),
        ("random/random", "get-random-u64") | ("random/insecure", "get-insecure-random-u64") => it
            .func_wrap(name, |mut store: Context<'_>, (): ()| {
                Ok((store.data_mut().random_bits(),))
            }),
        // Hash tables are seeded once for an instance, so this must not depend on which batch asks.
        ("random/insecure-seed", "insecure-seed") => {
            it.func_wrap(name, |_, (): ()| Ok(((split_mix(0), split_mix(1)),)))
        }
        _ => return None,
    })
}

fn bytes(mut store: Context<'_>, (length,): (u64,)) -> Result<(Vec<u8>,)> {
    if length > MAX_BYTES {
        let why =
            format_args!("it asked for {length} random bytes at once; ask for at most {MAX_BYTES}");
        return Err(Failure::of(FaultKind::Quota, why).into());
    }
    let guest = store.data_mut();
    guest.charge_bytes(length)?;
    let bytes = std::iter::repeat_with(|| guest.random_bits().to_le_bytes()).flatten();
    Ok((bytes.take(length as usize).collect(),))
}
