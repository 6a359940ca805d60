//! The custom sections at the end of a plugin's file: its manifest, its assets and its source map.

use std::sync::Arc;

use bytes::Bytes;
use wasmparser::{Chunk, Parser, Payload};

use super::stacks::SourceMap;
use crate::{config::Manifest, systems::api::Package, util::text::printable};

pub(crate) const MANIFEST: &str = "tickwright.manifest";
/// The asset's name follows.
pub(crate) const ASSET: &str = "tickwright.asset/";
pub(crate) const SOURCE_MAP: &str = "tickwright.source-map";
const MAX_ASSETS: usize = 65_536;
pub(super) const MAX_PATH_BYTES: usize = 1024;

pub(super) struct Sections {
    /// The length of the file before them. Only that is compiled, so new assets need no new code.
    pub code_bytes: usize,
    pub package: Package,
    pub source_map: SourceMap,
}

/// Whether a custom section of this name is one of them.
#[cfg(feature = "build")]
pub(crate) fn is_of_package(name: &str) -> bool {
    name.starts_with(ASSET) || [MANIFEST, SOURCE_MAP].contains(&name)
}

/// Gives each of a component's own sections to `visit`, with its offset, and passes over nested ones.
pub(super) fn for_each_top_level<'a>(
    file: &'a [u8],
    mut visit: impl FnMut(Payload<'a>, usize) -> Result<(), String>,
) -> Result<(), String> {
    let (mut parser, mut offset) = (Parser::new(0), 0);
    loop {
        let rest = file.get(offset..).ok_or_else(|| damaged("it ends early"))?;
        let Chunk::Parsed { mut consumed, payload } =
            parser.parse(rest, true).map_err(|error| damaged(error.message()))?
        else {
            return Err(damaged("it ends early"));
        };
        match &payload {
            Payload::ModuleSection { unchecked_range, .. }
            | Payload::ComponentSection { unchecked_range, .. } => {
                consumed += unchecked_range.len()
            }
            Payload::End(_) => return Ok(()),
            _ => {}
        }
        visit(payload, offset)?;
        offset += consumed;
    }
}

pub(super) fn damaged(why: &str) -> String {
    format!("the file is damaged or cut short ({}); build or copy it again", printable(why, 200))
}

pub(super) fn read(file: &Arc<[u8]>) -> Result<Sections, String> {
    let (whole, mut package) = (Bytes::from_owner(file.clone()), Package::default());
    let (mut code_bytes, mut manifest, mut source_map) = (0, None, None);
    let mut is_past_code = false;
    for_each_top_level(file, |payload, offset| {
        let Payload::CustomSection(section) = payload else {
            is_past_code = false;
            return Ok(());
        };
        let (name, data) = (section.name(), section.data());
        let is_repeated = if let Some(asset) = name.strip_prefix(ASSET) {
            check_asset(asset, package.assets.len())?;
            package.assets.insert(asset.to_owned(), whole.slice_ref(data)).is_some()
        } else if name == MANIFEST {
            manifest.replace(data).is_some()
        } else if name == SOURCE_MAP {
            source_map.replace(data).is_some()
        } else {
            return Ok(());
        };
        if is_repeated {
            return Err(damaged(&format!("it has `{name}` twice")));
        }
        if !std::mem::replace(&mut is_past_code, true) {
            code_bytes = offset;
        }
        Ok(())
    })?;
    if let Some(text) = manifest {
        package.manifest = Manifest::from_bytes(text).map_err(|why| {
            format!(
                "its manifest cannot be used ({why}); mend its `plugin.toml`, and build it again"
            )
        })?;
    }
    let source_map =
        source_map.map(SourceMap::from_bytes).transpose().map_err(|why| damaged(&why))?;
    let code_bytes = if is_past_code { code_bytes } else { file.len() };
    Ok(Sections { code_bytes, package, source_map: source_map.unwrap_or_default() })
}

/// `count` assets come before this one.
pub(crate) fn check_asset(name: &str, count: usize) -> Result<(), String> {
    if count == MAX_ASSETS {
        return Err(format!(
            "it carries more than {MAX_ASSETS} assets; put the small ones in an archive"
        ));
    }
    if name.len() > MAX_PATH_BYTES || name.split('/').any(|part| matches!(part, "" | "." | "..")) {
        return Err(format!(
            "`{}` cannot name an asset; use a path of up to {MAX_PATH_BYTES} bytes within `assets/`",
            printable(name, 200)
        ));
    }
    Ok(())
}
