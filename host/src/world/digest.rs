use std::{fmt, hash::Hasher};

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sha2::{Digest as _, Sha256};

use twox_hash::XxHash3_64;

use super::{Location, World};
use crate::schema::{DataKind, Entity, Layout};

/// A SHA-256 hash. It prints as 64 hexadecimal digits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest([u8; 32]);

impl Digest {
    /// The hash of some bytes, such as a plugin's file.
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// The 32 bytes of the hash.
    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let bytes = text
            .as_bytes()
            .chunks(2)
            .map(|pair| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok());
        let bytes = bytes.collect::<Option<Vec<u8>>>().and_then(|bytes| bytes.try_into().ok());
        bytes.map(Self).ok_or_else(|| serde::de::Error::custom("a digest is 64 hexadecimal digits"))
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl World {
    /// A hash of all entities, resources and waiting events.
    ///
    /// It goes by names and ids, so it does not depend on how rows are laid out or ordered. It
    /// reads the whole world: do not take it every tick of a large one.
    pub fn digest(&self) -> Digest {
        let mut hash = Sha256::new();
        let entities = self.located_entities();
        hash.update((entities.len() as u64).to_le_bytes());
        entities.iter().for_each(|(entity, _)| hash.update(entity.0.to_le_bytes()));

        for (data, layout) in self.catalog.by_name() {
            let columns = self.columns(data);
            match layout.kind {
                DataKind::Component => {
                    let rows =
                        entities.iter().filter_map(|&(id, at)| Some((id.0, columns.row(at)?)));
                    hash_rows(&mut hash, layout, rows);
                }
                DataKind::Event => {
                    hash_rows(
                        &mut hash,
                        layout,
                        self.queue(data).waiting_rows().map(|row| (0, row)),
                    );
                }
                DataKind::Resource | DataKind::Settings => {
                    hash_rows(
                        &mut hash,
                        layout,
                        columns.row(Location::RESOURCE).map(|row| (0, row)),
                    );
                }
            }
        }
        Digest(hash.finalize().into())
    }

    /// A quick hash for each name that has rows, and first one of the ids under the empty name.
    /// Unlike the digest, it depends on the order and layout of rows.
    pub(crate) fn checksums(&self) -> Vec<(&str, u32)> {
        let mut ids = XxHash3_64::new();
        self.archetypes
            .iter()
            .flat_map(|it| &it.pages)
            .for_each(|&page| ids.write(bytemuck::cast_slice(self.ids(page))));
        let mut sums = vec![("", ids.finish() as u32)];
        for (data, layout) in self.catalog.by_name() {
            let (columns, mut hash, mut rows) = (self.columns(data), XxHash3_64::new(), 0);
            let mut add = |count: usize, bytes: &[u8]| {
                rows += count;
                hash.write(bytes);
            };
            match layout.kind {
                DataKind::Component => self
                    .pages_with(data)
                    .for_each(|it| add(it.len.into(), columns.page(it.page).map_or(&[], |it| it))),
                DataKind::Event => self.queue(data).waiting_rows().for_each(|row| add(1, row)),
                _ => add(1, columns.row(Location::RESOURCE).unwrap_or_default()),
            }
            sums.extend(
                (rows > 0).then(|| (layout.name.as_str(), hash.finish() as u32 ^ rows as u32)),
            );
        }
        sums
    }

    /// In id order.
    pub(crate) fn located_entities(&self) -> Vec<(Entity, Location)> {
        let mut entities = Vec::with_capacity(self.locations.len());
        for (page, contents) in (0..).zip(&self.pages) {
            entities.extend(
                (0..).zip(&*contents.ids).map(|(row, &id)| (Entity(id), Location { page, row })),
            );
        }
        entities.sort_unstable_by_key(|&(entity, _)| entity);
        entities
    }
}

/// A name with no rows adds nothing, so merely declaring it leaves the digest alone.
fn hash_rows<'a>(
    hash: &mut Sha256,
    layout: &Layout,
    rows: impl IntoIterator<Item = (u64, &'a [u8])>,
) {
    let spans: Vec<_> = layout.fields.iter().map(|field| field.span()).collect();
    let (mut inner, mut any) = (Sha256::new(), false);
    for (id, row) in rows {
        inner.update(id.to_le_bytes());
        spans.iter().for_each(|span| inner.update(&row[span.clone()]));
        any = true;
    }
    if any {
        hash.update(&layout.name);
        layout.fields.iter().for_each(|field| hash.update(format!(" {}:{}", field.name, field.ty)));
        hash.update("\n");
        hash.update(inner.finalize());
    }
}
