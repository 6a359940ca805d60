//! What groups are shown and what is hidden from all others, with what children have from their ancestors.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::survey::entity_in;
use crate::data::{
    replication::Scene,
    schema::Entity,
    world::{Columns, Generation, Location, MAX_DEPTH},
};

#[derive(Clone, Copy, PartialEq)]
struct Node {
    entity: Entity,
    at: Location,
    parent: Option<Entity>,
    only_to: Option<Entity>,
    always_to: Option<Entity>,
}

#[derive(Default)]
struct FollowedPage {
    /// It changes whenever a node may have.
    version: Option<u64>,
    nodes: Vec<Node>,
}

/// It follows the pages that change, and costs nothing until an entity has a visibility or is carried.
#[derive(Default)]
pub(super) struct Families {
    generation: Option<Generation>,
    pages: Vec<FollowedPage>,
    /// The entities that have a parent or a visibility.
    nodes: HashMap<Entity, Node>,
    /// Each parent with each child.
    children: BTreeSet<(Entity, Entity)>,
    /// Each group with each entity that is always visible to it.
    shown: BTreeSet<(Entity, Entity)>,
}

fn paired_with(pairs: &BTreeSet<(Entity, Entity)>, first: Entity) -> impl Iterator<Item = Entity> {
    pairs.range((first, Entity::NONE)..=(first, Entity(u64::MAX))).map(|it| it.1)
}

impl Families {
    pub(super) fn update(&mut self, scene: &Scene, has_carried: bool) {
        if self.generation != Some(scene.generation) || self.pages.len() > scene.pages.len() {
            *self = Self { generation: Some(scene.generation), ..Self::default() };
        }
        let columns = [&scene.visible_only_to, &scene.always_visible_to, &scene.parents];
        let (pages, has) =
            (0..scene.pages.len() as u32, |it: &Columns, page| it.page(page).is_some());
        if self.pages.is_empty()
            && !has_carried
            && !pages.clone().any(|page| columns[..2].iter().any(|it| has(it, page)))
        {
            return;
        }
        self.pages.resize_with(pages.len(), FollowedPage::default);
        // An entity that has moved is taken out everywhere before it is put in again.
        let mut added = Vec::new();
        for (page, now) in pages.zip(&scene.pages) {
            let version =
                Some(now.edits + columns.iter().map(|it| it.page_version(page)).sum::<u64>());
            if self.pages[page as usize].version == version {
                continue;
            }
            let ids = if columns.iter().any(|it| has(it, page)) { &now.ids[..] } else { &[] };
            let node = |(row, &id)| {
                let at = Location { page, row };
                let [only_to, always_to, parent] = columns.map(|it| entity_in(it, at));
                Node { entity: Entity(id), at, parent, only_to, always_to }
            };
            let new: Vec<Node> = (0..).zip(ids).map(node).collect();
            let old = std::mem::take(&mut self.pages[page as usize].nodes);
            for row in (0..old.len().max(new.len())).filter(|&row| old.get(row) != new.get(row)) {
                if let Some(old) = old.get(row) {
                    self.remove(old);
                }
                added.extend(new.get(row).copied());
            }
            self.pages[page as usize] = FollowedPage { version, nodes: new };
        }
        for node in added {
            self.children.extend(node.parent.map(|parent| (parent, node.entity)));
            self.shown.extend(node.always_to.map(|group| (group, node.entity)));
            self.nodes.insert(node.entity, node);
        }
    }

    fn remove(&mut self, node: &Node) {
        self.nodes.remove(&node.entity);
        if let Some(parent) = node.parent {
            self.children.remove(&(parent, node.entity));
        }
        if let Some(group) = node.always_to {
            self.shown.remove(&(group, node.entity));
        }
    }

    /// Whether an entity on this page could be hidden.
    #[inline]
    pub(super) fn can_hide(&self, page: u32) -> bool {
        self.pages.get(page as usize).is_some_and(|it| !it.nodes.is_empty())
    }

    /// The groups that a player must be in to see an entity that is not theirs.
    #[inline]
    pub(super) fn required_groups(&self, at: Location) -> impl Iterator<Item = Entity> {
        let own = self.pages.get(at.page as usize).and_then(|it| it.nodes.get(usize::from(at.row)));
        let line = std::iter::successors(own, |it| self.nodes.get(&it.parent?));
        line.take(usize::from(MAX_DEPTH) + 1).filter_map(|it| it.only_to)
    }

    /// At most `most` of the descendants that have no position but that of `carrier`.
    pub(super) fn carried_by(&self, scene: &Scene, carrier: Entity, most: usize) -> Vec<Location> {
        let (mut found, mut next, mut parent) = (Vec::<&Node>::new(), 0, Some(carrier));
        while let Some(entity) = parent {
            let children = paired_with(&self.children, entity).filter_map(|it| self.nodes.get(&it));
            let carried = children.filter(|it| scene.positions.page(it.at.page).is_none());
            found.extend(carried.take(most - found.len()));
            parent = found.get(next).map(|it| it.entity);
            next += 1;
        }
        found.iter().map(|it| it.at).collect()
    }

    /// At most `most` of the entities that a group sees at any distance.
    pub(super) fn shown_to(&self, group: Entity, most: usize) -> Vec<Location> {
        let mut found: Vec<Entity> = paired_with(&self.shown, group).take(most).collect();
        let mut next = 0;
        while let Some(&parent) = found.get(next) {
            // A child that names the group itself has been found already.
            let is_new = |child: &Entity| !self.shown.contains(&(group, *child));
            found.extend(
                paired_with(&self.children, parent).filter(is_new).take(most - found.len()),
            );
            next += 1;
        }
        found.iter().filter_map(|it| Some(self.nodes.get(it)?.at)).collect()
    }
}
