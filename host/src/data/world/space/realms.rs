//! A realm is an entity with `tickwright.realm`, and its members have `tickwright.in-realm`.

use super::Space;
use crate::data::{
    schema::{
        Catalog, DataId, Entity,
        builtin::{self, Realm},
    },
    world::World,
};

/// The kind of the realm that holds every entity that is in no other.
pub(crate) const MAIN_KIND: &str = "main";

/// The host's own components.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Builtin {
    pub realm: DataId,
    pub in_realm: DataId,
    pub observer: DataId,
}

impl Builtin {
    pub(crate) fn find(catalog: &Catalog) -> Option<Self> {
        let [realm, in_realm, observer] =
            [builtin::REALM, builtin::IN_REALM, builtin::OBSERVER].map(|name| catalog.id(name));
        Some(Self { realm: realm?, in_realm: in_realm?, observer: observer? })
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct RealmInfo {
    pub id: Entity,
    kind: [u8; builtin::REALM_KIND_BYTES],
    kind_len: usize,
    /// Its entities get a turn in one run out of this many. It is 1 while the realm has an observer.
    pub divisor: u32,
}

impl RealmInfo {
    fn new(id: Entity, Realm { kind, divisor }: Realm<'_>) -> Self {
        let mut bytes = [0; builtin::REALM_KIND_BYTES];
        bytes[..kind.len()].copy_from_slice(kind);
        Self { id, kind: bytes, kind_len: kind.len(), divisor: divisor.max(1) }
    }

    pub(crate) fn is_of_kind(&self, kind: &str) -> bool {
        &self.kind[..self.kind_len] == kind.as_bytes()
    }
}

/// The realm in a stored row of `tickwright.in-realm`.
fn realm_in(row: &[u8]) -> Entity {
    bytemuck::pod_read_unaligned(row)
}

impl Space {
    pub(super) fn find_realms(&mut self, world: &World) {
        self.realms.clear();
        self.realm_numbers.clear();
        self.realm_of.clear();
        let Some(builtin) = world.builtin else { return };
        for at in world.rows_with(builtin.realm) {
            if self.realms.is_empty() {
                self.realms.push(RealmInfo::new(
                    Entity::NONE,
                    Realm { kind: MAIN_KIND.as_bytes(), divisor: 1 },
                ));
            }
            let (id, realms) =
                (world.ids(at.page)[usize::from(at.row)], world.columns(builtin.realm));
            self.realm_numbers.insert(id, self.realms.len() as u32);
            if let Some(row) = realms.row(at) {
                self.realms.push(RealmInfo::new(id, Realm::read(row)));
            }
        }
        if self.realms.is_empty() {
            return;
        }

        let (memberships, mut last) = (world.columns(builtin.in_realm), (Entity::NONE, 0));
        for at in world.rows_with(builtin.in_realm) {
            let realm = memberships.row(at).map_or(Entity::NONE, realm_in);
            if realm != last.0 {
                last = (realm, self.realm_number(realm).unwrap_or(0));
            }
            self.realm_of.set(at, last.1);
        }
        for at in world.rows_with(builtin.observer) {
            self.realms[self.realm_of.get(at) as usize].divisor = 1;
        }
    }
}

impl World {
    /// Whether this is a row of `tickwright.in-realm` that names a realm that is not there.
    pub(in crate::data::world) fn names_a_dead_realm(&self, component: DataId, row: &[u8]) -> bool {
        let Some(builtin) = self.builtin.filter(|builtin| builtin.in_realm == component) else {
            return false;
        };
        let realm = realm_in(row);
        realm != Entity::NONE
            && !self.locate(realm).is_some_and(|at| self.archetype_at(at).has(builtin.realm))
    }

    /// Despawns the entities whose realm has gone, but for players, who return to the main one.
    /// If they include realms, the members of those follow in the next tick.
    pub(crate) fn clear_dead_realms(&mut self) {
        let Some(builtin) = self.builtin else { return };
        if !std::mem::take(&mut self.may_have_orphans) {
            return;
        }
        let (memberships, mut last) = (self.columns(builtin.in_realm), (Entity::NONE, false));
        let orphans = self.rows_with(builtin.in_realm).filter(|&at| {
            let Some(row) = memberships.row(at) else { return false };
            if realm_in(row) != last.0 {
                last = (realm_in(row), self.names_a_dead_realm(builtin.in_realm, row));
            }
            last.1
        });
        let orphans: Vec<Entity> =
            orphans.map(|at| self.ids(at.page)[usize::from(at.row)]).collect();
        drop(memberships);
        for orphan in orphans {
            match orphan.player_id() {
                Some(_) => self.put(orphan, builtin.in_realm, None),
                None => _ = self.despawn(orphan),
            }
        }
    }
}
