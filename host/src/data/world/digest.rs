//! Hashes of a whole world, by which two runs are compared.

use std::hash::Hasher;

use sha2::{Digest as _, Sha256};
use twox_hash::XxHash3_64;

use super::{FrozenWorld, Location, World};
use crate::{
    data::schema::{DataKind, Layout},
    util::digest::Digest,
};

impl World {
    /// A hash of all entities, resources, timers and waiting events.
    ///
    /// It goes by names and ids, so it does not depend on how rows are laid out or ordered. It
    /// reads the whole world: do not take it every tick of a large one.
    pub fn digest(&self) -> Digest {
        self.freeze().digest()
    }
}

impl FrozenWorld {
    /// See [`World::digest`].
    pub(crate) fn digest(&self) -> Digest {
        let mut hash = Sha256::new();
        let entities = self.located_entities();
        hash.update((entities.len() as u64).to_le_bytes());
        for (entity, _) in &entities {
            hash.update(entity.0.to_le_bytes());
        }

        for (data, layout) in self.catalog().by_name() {
            let columns = self.columns(data);
            let of_entities =
                entities.iter().filter_map(|&(id, at)| Some((id.0, columns.row(at)?)));
            match layout.kind {
                DataKind::Component => hash_rows(&mut hash, layout, of_entities),
                DataKind::Event => {
                    // An event's rows on entities are those of its timers.
                    if self.pages_with(data).next().is_some() {
                        hash_rows(&mut hash, layout, of_entities);
                    }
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
        for page in self.pages() {
            ids.write(bytemuck::cast_slice(self.ids(page)));
        }
        let mut sums = vec![("", ids.finish() as u32)];
        for (data, layout) in self.catalog().by_name() {
            let (columns, mut hash, mut rows) = (self.columns(data), XxHash3_64::new(), 0);
            let mut add = |count: usize, bytes: &[u8]| {
                rows += count;
                hash.write(bytes);
            };
            match layout.kind {
                DataKind::Component | DataKind::Event => {
                    for page in self.pages_with(data) {
                        add(self.ids(page).len(), columns.page(page).map_or(&[], |it| it));
                    }
                    for row in self.queue(data).waiting_rows() {
                        add(1, &row);
                    }
                }
                _ => add(1, columns.row(Location::RESOURCE).unwrap_or_default()),
            }
            if rows > 0 {
                sums.push((layout.name.as_str(), hash.finish() as u32 ^ rows as u32));
            }
        }
        sums
    }
}

/// A name with no rows adds nothing, so merely declaring it leaves the digest alone.
fn hash_rows(
    hash: &mut Sha256,
    layout: &Layout,
    rows: impl IntoIterator<Item = (u64, impl AsRef<[u8]>)>,
) {
    let spans: Vec<_> = layout.fields.iter().map(|field| field.span()).collect();
    let (mut inner, mut any) = (Sha256::new(), false);
    for (id, row) in rows {
        inner.update(id.to_le_bytes());
        for span in &spans {
            inner.update(&row.as_ref()[span.clone()]);
        }
        any = true;
    }
    if any {
        hash.update(&layout.name);
        for field in &layout.fields {
            hash.update(format!(" {}:{}", field.name, field.ty));
        }
        hash.update("\n");
        hash.update(inner.finalize());
    }
}
