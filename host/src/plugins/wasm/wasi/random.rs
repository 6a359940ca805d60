//! Random numbers that depend only on the seed, the tick, the system and the batch.

use wasmtime::Result;
use wasmtime_wasi::p2::bindings::sync::random::{insecure, insecure_seed, random};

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

impl random::Host for Guest {
    fn get_random_bytes(&mut self, length: u64) -> Result<Vec<u8>> {
        if length > MAX_BYTES {
            let why = format_args!(
                "it asked for {length} random bytes at once; ask for at most {MAX_BYTES}"
            );
            return Err(Failure::of(FaultKind::Quota, why).into());
        }
        self.charge_bytes(length)?;
        let bytes = std::iter::repeat_with(|| self.random_bits().to_le_bytes()).flatten();
        Ok(bytes.take(length as usize).collect())
    }

    fn get_random_u64(&mut self) -> Result<u64> {
        Ok(self.random_bits())
    }
}

impl insecure::Host for Guest {
    fn get_insecure_random_bytes(&mut self, length: u64) -> Result<Vec<u8>> {
        random::Host::get_random_bytes(self, length)
    }

    fn get_insecure_random_u64(&mut self) -> Result<u64> {
        Ok(self.random_bits())
    }
}

impl insecure_seed::Host for Guest {
    /// Hash tables are seeded once for an instance, so this must not depend on which batch asks.
    fn insecure_seed(&mut self) -> Result<(u64, u64)> {
        Ok((split_mix(0), split_mix(1)))
    }
}
