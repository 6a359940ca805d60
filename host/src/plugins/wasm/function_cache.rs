//! The compiled functions of an interpreter, which all plugins in its language share.
//!
//! A save changes a script plugin's memory and none of its code, but wasmtime compiles a component
//! whole. With this it only reads each function, and skips the compiling.

use std::{borrow::Cow, collections::BTreeMap};

use parking_lot::Mutex;
use serde_bytes::ByteBuf;
use wasmparser::{Parser, Payload};

use crate::{plugins::code_cache::CodeCache, util::digest::Digest};

/// By a hash of each function and of the compiler's settings.
type Functions = BTreeMap<ByteBuf, ByteBuf>;

#[derive(Debug)]
pub(super) struct FunctionCache {
    key: Digest,
    known: Functions,
    compiled: Mutex<Functions>,
}

impl FunctionCache {
    /// `None` unless the component has shared libraries, as only an interpreter's has.
    pub(super) fn open(cache: &CodeCache, component: &[u8], settings: u64) -> Option<Self> {
        let (mut is_shared, mut largest) = (false, 0..0);
        for payload in Parser::new(0).parse_all(component) {
            match payload.ok()? {
                Payload::ModuleSection { .. } => is_shared = false,
                Payload::CustomSection(section) if section.name() == "dylink.0" => is_shared = true,
                Payload::CodeSectionStart { range, .. }
                    if is_shared && range.len() > largest.len() =>
                {
                    largest = range
                }
                _ => {}
            }
        }
        let code = component.get(largest).filter(|it| !it.is_empty())?;
        let key = Digest::of(
            &[b"functions", &Digest::of(code).as_bytes()[..], &settings.to_le_bytes()].concat(),
        );
        let known = cache.get(key).and_then(|bytes| ciborium::from_reader(&bytes[..]).ok());
        Some(Self { key, known: known.unwrap_or_default(), compiled: Mutex::default() })
    }

    /// Keeps the functions of the first plugin. What a later one has besides is its own.
    pub(super) fn save(&self, cache: &CodeCache) {
        let mut bytes = Vec::new();
        if self.known.is_empty()
            && ciborium::into_writer(&*self.compiled.lock(), &mut bytes).is_ok()
        {
            cache.put(self.key, &bytes);
        }
    }
}

impl wasmtime::CacheStore for FunctionCache {
    fn get(&self, key: &[u8]) -> Option<Cow<'_, [u8]>> {
        self.known.get(serde_bytes::Bytes::new(key)).map(|code| Cow::Borrowed(&code[..]))
    }

    fn insert(&self, key: &[u8], code: Vec<u8>) -> bool {
        self.compiled.lock().insert(ByteBuf::from(key), code.into());
        true
    }
}
