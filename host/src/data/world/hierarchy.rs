//! Parents and children: `tickwright.child-of`, and what a child has from its parent.
//!
//! A child's owner and realm are copies in its own components, so that nothing which reads those
//! needs to know of parents. The component's index lists the children.

use std::collections::BTreeMap;

use foldhash::HashMap;
use parking_lot::Mutex;

use super::{CommandCounts, CommandSource, World, commands::NewRow, editor::Editor};
use crate::data::schema::{DataId, Entity, Key};

/// The most ancestors that an entity may have.
pub(crate) const MAX_DEPTH: u8 = 16;

#[derive(Default)]
pub(super) struct Hierarchy {
    parents: HashMap<Entity, Entity>,
    /// By parent and height, how many of its children have that many levels below them. With it, a
    /// move is checked in steps of one level, however large the family that moves.
    heights: BTreeMap<(Entity, u8), u32>,
    /// Entities whose owner or realm may differ from their parent's or their children's.
    unsettled: Mutex<Vec<Entity>>,
}

impl Clone for Hierarchy {
    fn clone(&self) -> Self {
        let unsettled = Mutex::new(self.unsettled.lock().clone());
        Self { parents: self.parents.clone(), heights: self.heights.clone(), unsettled }
    }
}

impl Hierarchy {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.parents.is_empty()
    }

    pub(super) fn parent_of(&self, child: Entity) -> Option<Entity> {
        self.parents.get(&child).copied()
    }

    /// How many levels there are below it.
    fn height(&self, entity: Entity) -> u8 {
        let tallest = self.heights.range((entity, 0)..=(entity, MAX_DEPTH)).next_back();
        tallest.map_or(0, |(&(_, height), _)| height + 1)
    }

    /// Whether the link would make no cycle and stay within the depth. A player is nobody's child,
    /// since only the host despawns one.
    pub(super) fn can_link(&self, child: Entity, parent: Entity) -> bool {
        let mut line = std::iter::successors(Some(parent), |&it| self.parent_of(it));
        let depth = line.try_fold(0, |depth, it| (it != child).then_some(depth + 1));
        child.player_id().is_none() && depth.is_some_and(|it| it + self.height(child) <= MAX_DEPTH)
    }

    /// The child must have no parent yet.
    pub(super) fn link(&mut self, child: Entity, parent: Entity) {
        self.parents.insert(child, parent);
        self.recount(parent, None, Some(self.height(child)));
    }

    pub(super) fn unlink(&mut self, child: Entity) {
        if let Some(parent) = self.parents.remove(&child) {
            self.recount(parent, Some(self.height(child)), None);
        }
    }

    /// Follows one child of `parent` from one height to another.
    fn recount(&mut self, parent: Entity, old: Option<u8>, new: Option<u8>) {
        let before = self.height(parent);
        if let Some(height) = new {
            *self.heights.entry((parent, height)).or_default() += 1;
        }
        if let Some(height) = old
            && let Some(count) = self.heights.get_mut(&(parent, height))
        {
            *count -= 1;
            if *count == 0 {
                self.heights.remove(&(parent, height));
            }
        }
        let after = self.height(parent);
        if let Some(grandparent) = self.parent_of(parent).filter(|_| after != before) {
            self.recount(grandparent, Some(before), Some(after));
        }
    }

    /// Notes that an entity's parent, owner or realm has changed.
    pub(super) fn unsettle(&self, entity: Entity) {
        self.unsettled.lock().push(entity);
    }
}

impl World {
    /// Whether children have this component from their parents, and there are any.
    #[inline]
    pub(super) fn is_inherited(&self, component: DataId) -> bool {
        !self.hierarchy.is_empty()
            && self.builtin.is_some_and(|it| component == it.owner || component == it.in_realm)
    }

    /// An entity and then its ancestors, nearest first.
    pub(crate) fn line_of(&self, entity: Entity) -> impl Iterator<Item = Entity> {
        std::iter::successors(Some(entity), |&it| self.hierarchy.parent_of(it))
    }

    /// In id order.
    pub(crate) fn children_of(&self, parent: Entity) -> Vec<Entity> {
        let Some(builtin) = self.builtin.filter(|_| self.hierarchy.height(parent) > 0) else {
            return Vec::new();
        };
        let (indexes, key) = (self.indexes(builtin.child_of), Key::of_entity(parent));
        // A file may hold links that are not allowed, which the hierarchy has left out.
        let named = indexes.iter().flat_map(|it| it.holders(&key));
        named.filter(|&it| self.hierarchy.parent_of(it) == Some(parent)).collect()
    }

    /// Hands down the owners that runs have written in place.
    pub(crate) fn settle_families(&mut self) {
        if !self.hierarchy.unsettled.get_mut().is_empty() {
            drop(self.edit());
        }
    }
}

impl Editor<'_> {
    /// Gives every child its parent's owner and realm.
    #[inline]
    pub(super) fn settle_families(&mut self) {
        if self.world.hierarchy.unsettled.get_mut().is_empty() {
            return;
        }
        let mut unsettled = std::mem::take(self.world.hierarchy.unsettled.get_mut());
        unsettled.sort_unstable();
        unsettled.dedup();
        for entity in unsettled {
            if let Some(parent) = self.world.hierarchy.parent_of(entity) {
                self.inherit(entity, parent);
            }
            self.hand_down(entity);
        }
        self.world.hierarchy.unsettled.get_mut().clear();
    }

    fn hand_down(&mut self, parent: Entity) {
        for child in self.world.children_of(parent) {
            if self.inherit(child, parent) {
                self.hand_down(child);
            }
        }
    }

    /// Says whether that altered the child.
    fn inherit(&mut self, child: Entity, parent: Entity) -> bool {
        let Some(builtin) = self.world.builtin else { return false };
        let owner =
            parent.player_id().map(|_| parent).or_else(|| self.entity_in(parent, builtin.owner));
        let realm = self.entity_in(parent, builtin.in_realm);
        let mut is_altered = false;
        for (component, wanted) in [(builtin.owner, owner), (builtin.in_realm, realm)] {
            if self.entity_in(child, component) != wanted {
                self.put_entity(child, component, wanted);
                self.charge_spawner(child);
                is_altered = true;
            }
        }
        is_altered
    }

    /// The one field of a component of the host's.
    fn entity_in(&mut self, entity: Entity, component: DataId) -> Option<Entity> {
        let at = self.world.locate(entity)?;
        let place = self.world.archetype_at(at).components.binary_search(&component).ok()?;
        Some(bytemuck::pod_read_unaligned(self.row(at, place)))
    }

    pub(super) fn put_entity(&mut self, entity: Entity, component: DataId, value: Option<Entity>) {
        let row = value.as_ref().map(|it| NewRow { projection: None, row: bytemuck::bytes_of(it) });
        self.set_component(
            entity,
            component,
            row,
            CommandSource::HOST,
            &mut CommandCounts::default(),
        );
    }

    /// Despawns all that is below an entity, from the bottom up.
    #[cold]
    pub(super) fn despawn_children(&mut self, parent: Entity) {
        for child in self.world.children_of(parent) {
            self.charge_spawner(child);
            self.despawn(child);
        }
    }

    fn charge_spawner(&self, child: Entity) {
        if self.charges_upkeep
            && let Some(plugin) = self.world.lane_owner(child)
        {
            self.world.limited.charge_child(plugin);
        }
    }
}
