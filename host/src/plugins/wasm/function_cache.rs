//! The compiled functions of an interpreter, which all plugins in its language share.
//!
//! A save changes a script plugin's memory and none of its code, but wasmtime compiles a component
//! whole. With this it only reads each function, and skips the compiling.

use std::{borrow::Cow, collections::BTreeMap};

use parking_lot::Mutex;
use serde_bytes::ByteBuf;
use wasmparser::{Parser, Payload};

use super::interface::MEMORY_EXPORT;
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
    /// `None` unless the component holds an interpreter: as a shared library, or as Lua's one
    /// module, which is known by its [`MEMORY_EXPORT`].
    pub(super) fn open(cache: &CodeCache, component: &[u8], settings: u64) -> Option<Self> {
        let (mut is_interpreter, mut largest) = (false, 0..0);
        for payload in Parser::new(0).parse_all(component) {
            match payload.ok()? {
                Payload::ModuleSection { .. } => is_interpreter = false,
                Payload::CustomSection(section) if section.name() == "dylink.0" => {
                    is_interpreter = true
                }
                Payload::ExportSection(exports) => {
                    is_interpreter |=
                        exports.into_iter().flatten().any(|it| it.name == MEMORY_EXPORT)
                }
                Payload::CodeSectionStart { range, .. }
                    if is_interpreter && range.len() > largest.len() =>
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::WasmSettings;

    #[test]
    fn only_an_interpreters_functions_are_kept_and_other_data_finds_them_compiled() {
        let dir = tempfile::tempdir().unwrap();
        let settings =
            WasmSettings { cache_dir: Some(dir.path().join("cache")), ..WasmSettings::default() };
        let cache = CodeCache::open(&settings).unwrap();
        let count_compiled = |items: &str, data: &str| {
            let module = format!(r#"{items} (memory 1) (data (i32.const 0) "{data}")"#);
            let component = wat::parse_str(format!("(component (core module {module}))")).unwrap();
            let functions = std::sync::Arc::new(FunctionCache::open(&cache, &component, 0)?);
            let mut config = wasmtime::Config::new();
            // A function's key can depend on what its compiler's context held before, and so on the threads.
            config.parallel_compilation(false);
            config.enable_incremental_compilation(functions.clone()).unwrap();
            wasmtime::Engine::new(&config).unwrap().precompile_component(&component).unwrap();
            functions.save(&cache);
            Some(functions.compiled.lock().len())
        };
        assert_eq!(count_compiled(r#"(func (export "run"))"#, "first"), None);
        for items in [
            "(@dylink.0) (func (result i32) i32.const 1)".to_owned(),
            format!(r#"(func (export "{MEMORY_EXPORT}") (result i32) i32.const 2)"#),
        ] {
            assert!(count_compiled(&items, "first") > Some(0), "{items}");
            assert_eq!(count_compiled(&items, "second"), Some(0), "{items}");
        }
    }
}
