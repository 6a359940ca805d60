//! A realm is an entity with `tickwright.realm`, and its members have `tickwright.in-realm`.

use foldhash::HashMap;

use crate::data::{
    schema::{
        Catalog, DataId, Entity,
        builtin::{self, Realm},
    },
    world::{CommandCounts, CommandSource, Location, RowRange, RowTable, Shape, World},
};

/// The kind of the realm that holds every entity that is in no other.
pub(crate) const MAIN_KIND: &str = "main";

/// The host's own components.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Builtin {
    pub realm: DataId,
    pub in_realm: DataId,
    pub observer: DataId,
    pub owner: DataId,
    pub child_of: DataId,
    pub timer: DataId,
}

impl Builtin {
    pub(crate) fn find(catalog: &Catalog) -> Option<Self> {
        Some(Self {
            realm: catalog.id(builtin::REALM)?,
            in_realm: catalog.id(builtin::IN_REALM)?,
            observer: catalog.id(builtin::OBSERVER)?,
            owner: catalog.id(builtin::OWNER)?,
            child_of: catalog.id(builtin::CHILD_OF)?,
            timer: catalog.id(builtin::TIMER)?,
        })
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct RealmInfo {
    pub id: Entity,
    kind: [u8; builtin::REALM_KIND_BYTES],
    kind_len: usize,
    /// Its entities get a turn in one run out of this many. It is 1 while the realm has an observer.
    pub divisor: u32,
    /// The divisor while it has none.
    idle_divisor: u32,
}

impl RealmInfo {
    fn new(id: Entity, Realm { kind, divisor }: Realm<'_>) -> Self {
        let mut bytes = [0; builtin::REALM_KIND_BYTES];
        bytes[..kind.len()].copy_from_slice(kind);
        let divisor = divisor.max(1);
        Self { id, kind: bytes, kind_len: kind.len(), divisor, idle_divisor: divisor }
    }

    /// It also stands for a number that no realm has.
    fn main() -> Self {
        Self::new(Entity::NONE, Realm { kind: MAIN_KIND.as_bytes(), divisor: 1 })
    }

    pub(crate) fn is_of_kind(&self, kind: &str) -> bool {
        &self.kind[..self.kind_len] == kind.as_bytes()
    }
}

/// The realm in a stored row of `tickwright.in-realm`.
fn realm_in(row: &[u8]) -> Entity {
    bytemuck::pod_read_unaligned(row)
}

/// The realms, and who is in each. A realm keeps its number for as long as it lasts.
#[derive(Default)]
pub(crate) struct Realms {
    /// By number. The main realm is 0, and has no entry until there is another.
    all: Vec<RealmInfo>,
    numbers: HashMap<Entity, u32>,
    free_numbers: Vec<u32>,
    of_row: RowTable<u32>,
    /// The versions of the two components that were last read.
    realms_version: Option<u64>,
    members_version: Option<u64>,
    /// Whether a row may name a realm that is not there. It counts as being in the main one.
    has_orphans: bool,
    observed: Vec<u32>,
    changes: Vec<RowRange>,
}

impl Realms {
    pub(crate) fn all(&self) -> &[RealmInfo] {
        &self.all
    }

    /// The number of a row's realm.
    #[inline]
    pub(crate) fn of(&self, at: Location) -> u32 {
        self.of_row.get(at)
    }

    /// A realm's number, or `None` if it does not exist.
    #[inline]
    pub(crate) fn number(&self, realm: Entity) -> Option<u32> {
        if realm == Entity::NONE { Some(0) } else { self.numbers.get(&realm).copied() }
    }

    fn read_realms(&mut self, world: &World, builtin: Builtin) {
        let realms = world.columns(builtin.realm);
        if self.realms_version.replace(realms.version()) == Some(realms.version()) {
            return;
        }
        self.all.fill(RealmInfo::main());
        for at in world.rows_with(builtin.realm) {
            let id = world.ids(at.page)[usize::from(at.row)];
            let number = *self.numbers.entry(id).or_insert_with(|| {
                if self.has_orphans {
                    self.members_version = None;
                }
                self.free_numbers.pop().unwrap_or_else(|| {
                    self.all.resize(self.all.len().max(1) + 1, RealmInfo::main());
                    self.all.len() as u32 - 1
                })
            });
            if let Some(row) = realms.row(at) {
                self.all[number as usize] = RealmInfo::new(id, Realm::read(row));
            }
        }
        self.numbers.retain(|&id, &mut number| {
            let lives = self.all[number as usize].id == id;
            if !lives {
                self.free_numbers.push(number);
                self.members_version = None;
            }
            lives
        });
    }

    /// Follows the rows that have changed, or all if a realm has gone. A row that changes realm
    /// counts as a change of its `position`, so that the indexes follow.
    fn read_members(&mut self, world: &World, builtin: Builtin, position: Option<DataId>) {
        let store = world.stores[builtin.in_realm.index()].read();
        let (members, since) = (store.columns(), self.members_version);
        if self.members_version.replace(members.version()) == Some(members.version()) {
            return;
        }
        let mut changes = std::mem::take(&mut self.changes);
        store.changes(since, members, &mut changes);
        self.has_orphans &= since.is_some();
        let mut positions = position.map(|position| world.stores[position.index()].write());
        let mut last = (Entity::NONE, 0);
        for at in changes.iter().flat_map(|rows| rows.rows()) {
            let realm = members.row(at).map_or(Entity::NONE, realm_in);
            if realm != last.0 {
                let number = self.number(realm);
                self.has_orphans |= number.is_none();
                last = (realm, number.unwrap_or(0));
            }
            if self.of_row.get(at) != last.1 {
                self.of_row.set(at, last.1);
                if let Some(positions) =
                    positions.as_mut().filter(|it| it.columns().row(at).is_some())
                {
                    positions.touch(RowRange::of_row(at));
                }
            }
        }
        self.changes = changes;
    }

    fn find_observed(&mut self, world: &World, builtin: Builtin) {
        for number in self.observed.drain(..) {
            let realm = &mut self.all[number as usize];
            realm.divisor = realm.idle_divisor;
        }
        if self.numbers.is_empty() {
            return;
        }
        for number in world.rows_with(builtin.observer).map(|at| self.of_row.get(at)) {
            if std::mem::replace(&mut self.all[number as usize].divisor, 1) != 1 {
                self.observed.push(number);
            }
        }
    }
}

impl World {
    pub(super) fn update_realms(&mut self, position: Option<DataId>) {
        let Some(builtin) = self.builtin else { return };
        self.stores[builtin.in_realm.index()].get_mut().start_log();
        let mut realms = std::mem::take(&mut self.space.realms);
        realms.read_realms(self, builtin);
        realms.read_members(self, builtin, position);
        realms.find_observed(self, builtin);
        self.space.realms = realms;
    }

    #[inline]
    pub(in crate::data::world) fn is_realm(&self, at: Location) -> bool {
        self.builtin.is_some_and(|builtin| self.archetype_at(at).has(builtin.realm))
    }

    /// Notes whether any of `count` new entities names a realm that is not there, or not yet.
    #[inline]
    pub(in crate::data::world) fn note_spawns_into_dead_realms(
        &mut self,
        shape: &Shape,
        count: usize,
        mut columns: &[u8],
    ) {
        for part in &shape.parts {
            let size = part.projection.stored_bytes;
            let rows = columns.split_off(..count * size).unwrap_or_default();
            if self.builtin.is_some_and(|builtin| builtin.in_realm == part.data) {
                self.may_have_orphans |=
                    rows.chunks_exact(size).any(|row| self.names_a_dead_realm(part.data, row));
            }
        }
    }

    /// Whether this is a row of `tickwright.in-realm` that names a realm that is not there.
    #[inline]
    pub(in crate::data::world) fn names_a_dead_realm(&self, component: DataId, row: &[u8]) -> bool {
        if self.builtin.is_none_or(|builtin| builtin.in_realm != component) {
            return false;
        }
        let realm = realm_in(row);
        realm != Entity::NONE && !self.locate(realm).is_some_and(|at| self.is_realm(at))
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
        let mut editor = self.edit();
        for orphan in orphans {
            // A child goes wherever its parent does.
            if editor.world.hierarchy.parent_of(orphan).is_some() {
                continue;
            }
            if orphan.player_id().is_some() {
                let counts = &mut CommandCounts::default();
                editor.set_component(orphan, builtin.in_realm, None, CommandSource::HOST, counts);
            } else {
                editor.despawn(orphan);
            }
        }
    }
}
