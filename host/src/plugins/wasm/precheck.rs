//! Refuses a file that cannot be a plugin, before any time goes into compiling it.

use wasmparser::{Parser, Payload};

use super::{
    interface::{INTERFACE_VERSION, PACKAGE, wasi_interface},
    sections::{damaged, for_each_top_level},
};
use crate::{config::Limits, util::text::printable};

pub(super) fn check(bytes: &[u8], limits: &Limits) -> Result<(), String> {
    if bytes.len() as u64 > u64::from(limits.plugin_mb) << 20 {
        let limit = limits.plugin_mb;
        return Err(format!(
            "the file is over {limit} MiB; carry fewer assets in it, or raise `limits.plugin_mb`"
        ));
    }
    if Parser::is_core_wasm(bytes) {
        return Err(
            "the file is a core wasm module, not a component; make it with `tickwright build`"
                .to_owned(),
        );
    }
    if !Parser::is_component(bytes) {
        return Err("the file is not WebAssembly; replace it with one from `tickwright build`, or remove it".to_owned());
    }
    let (imports, exports) = top_level_names(bytes)?;
    for name in imports.iter().chain(&exports) {
        check_version(name)?;
    }
    if !exports.iter().any(|name| name.starts_with(&format!("{PACKAGE}/systems@"))) {
        return Err(format!(
            "the component does not export `{PACKAGE}/systems`; build it with a Tickwright SDK"
        ));
    }
    match imports
        .iter()
        .find(|name| !name.starts_with(&format!("{PACKAGE}/")) && wasi_interface(name).is_none())
    {
        Some(name) => Err(format!(
            "it imports `{}`, which plugins cannot use; remove that dependency",
            printable(name, 200)
        )),
        None => Ok(()),
    }
}

fn check_version(name: &str) -> Result<(), String> {
    let Some((_, version)) = name.strip_prefix(PACKAGE).and_then(|rest| rest.split_once('@'))
    else {
        return Ok(());
    };
    let numbers: Vec<u64> = version.split('.').map_while(|part| part.parse().ok()).collect();
    if numbers[..] > INTERFACE_VERSION[..] {
        let ([major, minor, patch], version) = (INTERFACE_VERSION, printable(version, 40));
        return Err(format!(
            "it is built for {PACKAGE}@{version}, but this host has {major}.{minor}.{patch}; upgrade \
             Tickwright, or build it with an older SDK"
        ));
    }
    Ok(())
}

fn top_level_names(bytes: &[u8]) -> Result<(Vec<&str>, Vec<&str>), String> {
    let describe = |error: wasmparser::BinaryReaderError| damaged(error.message());
    let (mut imports, mut exports) = (Vec::new(), Vec::new());
    for_each_top_level(bytes, |payload, _| {
        match payload {
            Payload::ComponentImportSection(section) => {
                for import in section {
                    imports.push(import.map_err(describe)?.name.name);
                }
            }
            Payload::ComponentExportSection(section) => {
                for export in section {
                    exports.push(export.map_err(describe)?.name.name);
                }
            }
            _ => {}
        }
        Ok(())
    })?;
    Ok((imports, exports))
}
