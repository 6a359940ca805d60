//! Takes wasm files apart by section, and puts them together again.

use wasm_encoder::{CustomSection, Encode, Section, SectionId};
use wasmparser::{BinaryReader, Result};

pub(super) const CUSTOM: u8 = 0;
const HEADER_BYTES: usize = 8;
/// A component's sections that hold a module, and another component.
const MODULE: u8 = 1;
const COMPONENT: u8 = 4;

/// Each section's id and contents.
pub(super) fn sections(file: &[u8]) -> Result<Vec<(u8, &[u8])>> {
    let (mut reader, mut all) = (BinaryReader::new(file, 0), Vec::new());
    reader.read_bytes(HEADER_BYTES)?;
    while !reader.eof() {
        let (id, length) = (reader.read_u8()?, reader.read_var_u32()?);
        all.push((id, reader.read_bytes(length as usize)?));
    }
    Ok(all)
}

/// A reader of a module's section of this kind.
pub(super) fn section(module: &[u8], id: SectionId) -> Result<Option<BinaryReader<'_>>> {
    let found = sections(module)?.into_iter().find(|it| it.0 == id as u8);
    Ok(found.map(|it| BinaryReader::new(it.1, 0)))
}

/// A custom section's name and data.
pub(super) fn custom(contents: &[u8]) -> Result<(&str, &[u8])> {
    let mut reader = BinaryReader::new(contents, 0);
    Ok((reader.read_unlimited_string()?, &contents[reader.current_position()..]))
}

pub(super) enum Edit {
    Keep,
    Drop,
    Replace(Vec<u8>),
}

/// The file with each of its own sections as `edit` wants it.
pub(super) fn edit_sections(
    file: &[u8],
    mut edit: impl FnMut(u8, &[u8]) -> Result<Edit>,
) -> Result<Vec<u8>> {
    let (all, mut edited) = (sections(file)?, Vec::with_capacity(file.len()));
    edited.extend(&file[..HEADER_BYTES]);
    for (id, contents) in all {
        let edit = edit(id, contents)?;
        let contents = match &edit {
            Edit::Keep => contents,
            Edit::Drop => continue,
            Edit::Replace(contents) => contents,
        };
        edited.push(id);
        contents.encode(&mut edited);
    }
    Ok(edited)
}

/// The component with each module in it, at any depth, as `edit` wants it.
pub(super) fn edit_modules(
    component: &[u8],
    edit: &mut impl FnMut(&[u8]) -> Result<Edit>,
) -> Result<Vec<u8>> {
    edit_sections(component, |id, contents| match id {
        MODULE => edit(contents),
        COMPONENT => edit_modules(contents, edit).map(Edit::Replace),
        _ => Ok(Edit::Keep),
    })
}

/// What a section holds, without its id and length.
pub(super) fn contents(section: &impl Section) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    section.encode(&mut bytes);
    let mut reader = BinaryReader::new(&bytes, 0);
    reader.read_var_u32()?;
    Ok(bytes.split_off(reader.current_position()))
}

pub(super) fn append_custom(file: &mut Vec<u8>, name: &str, data: &[u8]) {
    CustomSection { name: name.into(), data: data.into() }.append_to(file);
}
