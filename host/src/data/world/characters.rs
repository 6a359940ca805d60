//! Keeps a character's entities from being despawned before they have been saved.

use foldhash::HashSet;

use super::{CommandSource, IdRange, World};
use crate::data::schema::{DataId, Entity};

#[derive(Clone, Default)]
pub(super) struct Characters {
    /// The entity at the top of each.
    roots: HashSet<Entity>,
    /// Those of them that something has tried to despawn, perhaps more than once.
    despawned: Vec<Entity>,
}

impl Characters {
    /// Whether the entity is a character, whose despawn is then left to the host.
    #[inline]
    pub(super) fn put_off_despawn(&mut self, entity: Entity) -> bool {
        let is_root = !self.roots.is_empty() && self.roots.contains(&entity);
        if is_root {
            self.despawned.push(entity);
        }
        is_root
    }
}

impl World {
    /// From now on, despawning this entity only puts it in [`Self::take_despawned_characters`].
    pub(crate) fn protect_character(&mut self, root: Entity) {
        self.characters.roots.insert(root);
    }

    pub(crate) fn take_despawned_characters(&mut self) -> Vec<Entity> {
        std::mem::take(&mut self.characters.despawned)
    }

    pub(crate) fn destroy_character(&mut self, root: Entity) {
        self.characters.roots.remove(&root);
        self.destroy(root);
    }

    /// Makes a new entity with these stored rows, which are in the order of their components. False
    /// if the world has no room for that set of components.
    pub(crate) fn create_with(&mut self, entity: Entity, rows: &[(DataId, Vec<u8>)]) -> bool {
        let components: Vec<DataId> = rows.iter().map(|it| it.0).collect();
        let Some(archetype) = self.archetype_for(&components, CommandSource::HOST) else {
            return false;
        };
        let columns: Vec<u8> = rows.iter().flat_map(|it| &it.1).copied().collect();
        let (ids, places) = (IdRange { first: entity.0, step: 1 }, Vec::from_iter(0..rows.len()));
        self.edit().spawn(archetype, ids, 1, &places, &columns) == 0
    }
}
