//! Edges that follow from phases, events and access, and the order that settles the rest.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, BinaryHeap},
    sync::Arc,
};

use fixedbitset::FixedBitSet;

use super::{Edge, MAX_NOTES, Note, NoteKind, Plan, PlannedSystem, Reason, reach::Reach};
use crate::{
    config::{Config, ScheduleSettings},
    systems::api::{Declared, Mode, Usage},
    util::rejection::Rejection,
};

/// One way in which systems share a name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Sharing {
    /// Givers write, and takers only read. An event's hooks are its writers.
    Rows,
    /// Givers emit, and takers hook or consume.
    Emitted,
    /// Givers hook, and takers consume.
    Hooked,
    /// All are givers: they take, free or look up the keys of a unique field. Any order will do, if it is fixed.
    Keys,
}

/// The systems that share one name in one way.
struct Users {
    name: Arc<str>,
    sharing: Sharing,
    givers: Vec<usize>,
    takers: Vec<usize>,
}

impl Users {
    fn is_event(&self) -> bool {
        matches!(self.sharing, Sharing::Emitted | Sharing::Hooked)
    }
}

/// A plan in the making. Systems are indexed in name order.
pub(super) struct Draft<'a> {
    pub systems: &'a [Declared],
    pub settings: &'a ScheduleSettings,
    pub phases: Vec<usize>,
    pub edges: Vec<Edge>,
    pub requires: Vec<Vec<usize>>,
    /// Edges between phases all point forwards, so they cannot be part of a cycle and may be
    /// missing from this.
    pub reach: Reach,
    direct: Vec<FixedBitSet>,
    users: Vec<Users>,
    /// For each system, the indices of the `users` that have it among their givers.
    gives: Vec<Vec<usize>>,
    notes: Vec<Note>,
    /// The first thing that `schedule.strict` refuses.
    ambiguity: Option<Rejection>,
}

impl<'a> Draft<'a> {
    pub(super) fn new(systems: &'a [Declared], phases: Vec<usize>, config: &'a Config) -> Self {
        let (users, settings) =
            (users_by_name(systems, config.space.position.as_deref()), &config.schedule);
        let mut gives = vec![Vec::new(); systems.len()];
        for (index, users) in users.iter().enumerate() {
            for &giver in &users.givers {
                gives[giver].push(index);
            }
        }
        Self {
            systems,
            settings,
            phases,
            edges: Vec::new(),
            requires: vec![Vec::new(); systems.len()],
            reach: Reach::new(systems.len()),
            direct: vec![FixedBitSet::with_capacity(systems.len()); systems.len()],
            users,
            gives,
            notes: Vec::new(),
            ambiguity: None,
        }
    }

    pub(super) fn add_edge(&mut self, from: usize, to: usize, reason: impl FnOnce() -> Reason) {
        if !self.direct[from].put(to) {
            self.edges.push(Edge { from, to, reason: reason() });
        }
    }

    pub(super) fn note(&mut self, kind: NoteKind, message: impl FnOnce() -> String) {
        if self.notes.len() < MAX_NOTES {
            self.notes.push(Note { kind, message: message() });
        }
    }

    fn note_ambiguity(
        &mut self,
        kind: NoteKind,
        between: [usize; 2],
        message: impl Fn() -> String,
    ) {
        // Two mods do not know of each other, so neither could have chosen.
        let [a, b] = between.map(|system| &self.systems[system]);
        let are_strangers = a.sandbox.is_some() && b.sandbox.is_some() && a.plugin != b.plugin;
        if self.settings.strict && !are_strangers && self.ambiguity.is_none() {
            let plugins = between.map(|system| &*self.systems[system].plugin);
            self.ambiguity = Some(Rejection::new(
                plugins,
                format!("`schedule.strict` is on, and {}", message()),
            ));
        }
        self.note(kind, message);
    }

    pub(super) fn add_derived_edges(&mut self) {
        let (users, explicit) = (std::mem::take(&mut self.users), self.reach.clone());
        for users in &users {
            self.add_phase_edges(users);
        }
        for events in [true, false] {
            for giver in 0..self.systems.len() {
                let given =
                    self.gives[giver].iter().filter(|&&data| users[data].is_event() == events);
                let takers = given
                    .flat_map(|&data| users[data].takers.iter().map(move |&taker| (taker, data)));
                let peers = takers.filter(|&(taker, _)| {
                    taker != giver && self.phases[taker] == self.phases[giver]
                });
                let mut peers: Vec<(usize, usize)> = peers.collect();
                peers.sort();
                for (taker, data) in peers {
                    let Users { name, .. } = &users[data];
                    if self.reach.try_add(giver, taker) {
                        let reason = if events { Reason::Event } else { Reason::Access };
                        self.add_edge(giver, taker, || reason(name.clone()));
                    } else {
                        self.note_behind(
                            giver,
                            taker,
                            &users[data],
                            explicit.has_path(taker, giver),
                        );
                    }
                }
            }
        }
        self.users = users;
    }

    fn add_phase_edges(&mut self, users: &Users) {
        let rivals = if users.is_event() { &[][..] } else { &users.givers };
        for &giver in &users.givers {
            for &other in users.takers.iter().chain(rivals) {
                let reason = || Reason::Phase(users.name.clone());
                if self.phases[giver] < self.phases[other] {
                    self.add_edge(giver, other, reason);
                } else if self.phases[giver] > self.phases[other] && users.is_event() {
                    self.note_behind(giver, other, users, true);
                } else if self.phases[giver] > self.phases[other] {
                    self.add_edge(other, giver, reason);
                }
            }
        }
    }

    fn note_behind(&mut self, giver: usize, taker: usize, users: &Users, on_purpose: bool) {
        let (first, second, data) = (&self.systems[taker], &self.systems[giver], &users.name);
        let effect = || match users.is_event() {
            true => format!("{first} gets `{data}` from {second} on the next tick"),
            false => format!("{first} reads `{data}` before {second} writes it"),
        };
        if on_purpose {
            return self
                .note(NoteKind::TickBehind, || format!("{}, as it is ordered first", effect()));
        }
        self.note_ambiguity(NoteKind::EdgeLeftOut, [taker, giver], || {
            let remedy = if users.is_event() { "" } else { ", or make the read a snapshot" };
            format!("{}, as the other order would close a cycle; choose with `after` or a phase{remedy}", effect())
        });
    }

    /// The one topological order in which ties go by phase and then by name.
    fn order(&self) -> Vec<usize> {
        let mut waiting_on = vec![0; self.systems.len()];
        for edge in &self.edges {
            waiting_on[edge.to] += 1;
        }
        let rank = |system: usize| Reverse((self.phases[system], system));
        let mut ready: BinaryHeap<_> =
            (0..waiting_on.len()).filter(|&it| waiting_on[it] == 0).map(rank).collect();
        let mut order = Vec::with_capacity(waiting_on.len());
        while let Some(Reverse((_, system))) = ready.pop() {
            order.push(system);
            for next in self.direct[system].ones() {
                waiting_on[next] -= 1;
                if waiting_on[next] == 0 {
                    ready.push(rank(next));
                }
            }
        }
        order
    }

    /// Orders the writers that still have no path between them, and gives for each place in the
    /// order the fewest later places that keep all of its paths.
    fn settle_conflicts(&mut self, order: &[usize], place: &[usize]) -> Vec<Vec<usize>> {
        let mut below = vec![FixedBitSet::with_capacity(order.len()); order.len()];
        let mut successors = vec![Vec::new(); order.len()];
        for (at, &system) in order.iter().enumerate().rev() {
            let written = self.gives[system]
                .iter()
                .map(|&data| &self.users[data])
                .filter(|it| !it.is_event());
            let mut wanted = FixedBitSet::with_capacity(order.len());
            let rivals = written.flat_map(|users| users.givers.iter().copied());
            wanted.extend(self.direct[system].ones().chain(rivals).map(|other| place[other]));
            // Nearest first, so that a path through one successor makes edges to later ones needless.
            for later in wanted.ones().filter(|&later| later > at) {
                if below[at][later] {
                    continue;
                }
                let (earlier_sets, later_sets) = below.split_at_mut(later);
                earlier_sets[at].union_with(&later_sets[0]);
                earlier_sets[at].insert(later);
                successors[at].push(later);
                if !self.direct[system][order[later]] {
                    self.add_conflict(system, order[later]);
                }
            }
        }
        successors
    }

    fn add_conflict(&mut self, from: usize, to: usize) {
        let shared = self.gives[from].iter().filter(|data| self.gives[to].contains(data));
        let shared = shared.map(|&data| &self.users[data]).filter(|users| !users.is_event());
        let Some(users) = shared.min_by_key(|users| users.sharing) else { return };
        let is_ambiguous = users.sharing == Sharing::Rows;
        let (first, second, data) = (&self.systems[from], &self.systems[to], users.name.clone());
        if is_ambiguous {
            self.note_ambiguity(NoteKind::OrderedByName, [from, to], || {
            format!(
                "{first} and {second} both write `{data}`, and only names put them in this order; \
                 choose with `after` or a phase"
            )
        });
        }
        let reason = if is_ambiguous { Reason::Conflict } else { Reason::Keys };
        self.add_edge(from, to, || reason(data));
    }

    pub(super) fn finish(mut self) -> Result<(Plan, Vec<Declared>), Rejection> {
        let order = self.order();
        let mut place = vec![0; order.len()];
        for (at, &system) in order.iter().enumerate() {
            place[system] = at;
        }
        let successors = self.settle_conflicts(&order, &place);
        if let Some(ambiguity) = self.ambiguity {
            return Err(ambiguity);
        }

        let mut predecessors = vec![0; order.len()];
        for &later in successors.iter().flatten() {
            predecessors[later] += 1;
        }
        let planned = |((&system, successors), predecessors): ((&usize, Vec<usize>), usize)| {
            let Declared { name, spec, .. } = &self.systems[system];
            PlannedSystem {
                name: name.clone(),
                phase: self.settings.phases[self.phases[system]].clone(),
                priority: spec.rates.priority,
                offset: None,
                kind: spec.kind(),
                options: spec.options(),
                source: spec.source.clone(),
                successors,
                predecessors,
                requires: self.requires[system].iter().map(|&other| place[other]).collect(),
            }
        };
        let systems = order.iter().zip(successors).zip(predecessors).map(planned).collect();
        for edge in &mut self.edges {
            (edge.from, edge.to) = (place[edge.from], place[edge.to]);
        }
        self.edges.sort_unstable_by_key(|edge| (edge.to, edge.from));
        let ordered = order.iter().map(|&system| self.systems[system].clone()).collect();
        Ok((Plan { systems, edges: self.edges, notes: self.notes }, ordered))
    }
}

fn users_by_name<'a>(systems: &'a [Declared], position: Option<&'a str>) -> Vec<Users> {
    let all_uses = || systems.iter().flat_map(|it| it.spec.uses());
    let with_unique_fields: BTreeSet<&str> = all_uses()
        .filter(|(_, view)| view.indexes.values().any(|&is_unique| is_unique))
        .map(|(_, view)| &*view.name)
        .collect();
    let mut by_name: BTreeMap<(&str, Sharing), Users> = BTreeMap::new();
    for (index, system) in systems.iter().enumerate() {
        // A search by distance reads the position too.
        let searches = system.spec.uses().filter(|(usage, _)| matches!(usage, Usage::Nearby(_)));
        let implied = searches.filter_map(|(usage, _)| Some((usage, position?)));
        for (usage, name) in
            system.spec.uses().map(|(usage, view)| (usage, view.name.as_str())).chain(implied)
        {
            let roles: &[(Sharing, bool)] = match (usage, usage.mode()) {
                (Usage::Emit, _) => &[(Sharing::Emitted, true)],
                (Usage::Hook, _) => {
                    &[(Sharing::Emitted, false), (Sharing::Hooked, true), (Sharing::Rows, true)]
                }
                (Usage::Consume { .. }, _) => {
                    &[(Sharing::Emitted, false), (Sharing::Hooked, false)]
                }
                (_, Some(Mode::Write)) => &[(Sharing::Rows, true)],
                (_, Some(Mode::Read)) => &[(Sharing::Rows, false)],
                _ => &[],
            };
            let uses_keys = with_unique_fields.contains(name)
                && (usage.alters() || matches!(usage, Usage::Index { .. }));
            for &(sharing, gives) in roles.iter().chain(uses_keys.then_some(&(Sharing::Keys, true)))
            {
                let users = by_name.entry((name, sharing)).or_insert_with(|| Users {
                    name: name.into(),
                    sharing,
                    givers: Vec::new(),
                    takers: Vec::new(),
                });
                let role = if gives { &mut users.givers } else { &mut users.takers };
                if role.last() != Some(&index) {
                    role.push(index);
                }
            }
        }
    }
    for users in by_name.values_mut().filter(|users| !users.is_event()) {
        users.takers.retain(|taker| users.givers.binary_search(taker).is_err());
    }
    by_name.into_values().collect()
}
