//! Which of its divisor's ticks each gated system runs on.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
};

use super::{MAX_NOTES, Note, NoteKind, Plan};
use crate::systems::api::Declared;

/// Offsets by system, including those that are absent for now.
pub(crate) type Offsets = BTreeMap<Arc<str>, u32>;

/// The first so many offsets of a larger divisor are enough to spread systems over.
const MAX_CANDIDATES: u32 = 256;
const MAX_REMEMBERED: usize = 32_768;

/// Gives the plan's systems their offsets. One in `remembered` stays, as long as it is valid.
pub(super) fn assign(plan: &mut Plan, systems: &[Declared], remembered: &mut Offsets) {
    let gates: Vec<Option<u32>> =
        systems.iter().map(|system| system.spec.rates.tightest_gate()).collect();
    let mut neighbours = vec![Vec::new(); systems.len()];
    let joined = plan.edges.iter().filter(|edge| gates[edge.from].and(gates[edge.to]).is_some());
    let joined: Vec<(usize, usize)> = joined.map(|edge| (edge.from, edge.to)).collect();
    // Edges are sorted, so each list comes out in plan order.
    for &(from, to) in &joined {
        neighbours[to].push(from);
        neighbours[from].push(to);
    }

    let settled = |(system, gate): (&Declared, &Option<u32>)| {
        let known = system.spec.rates.tick_offset.or_else(|| remembered.get(&system.name).copied());
        known.filter(|&offset| gate.is_some_and(|gate| offset < gate))
    };
    let mut offsets: Vec<Option<u32>> = systems.iter().zip(&gates).map(settled).collect();
    inherit(&mut offsets, &neighbours, &gates);

    let mut crowding = Crowding::default();
    for it in gates.iter().zip(&offsets).filter_map(|(gate, offset)| gate.zip(*offset)) {
        crowding.add(it);
    }
    for first in 0..systems.len() {
        if gates[first].is_some() && offsets[first].is_none() {
            let group = connected(first, &neighbours);
            let offset = crowding
                .quietest(group.iter().filter_map(|&member| gates[member]).min().unwrap_or(1));
            for member in group {
                offsets[member] = Some(offset);
                crowding.add((gates[member].unwrap_or(1), offset));
            }
        }
    }

    if remembered.len() > MAX_REMEMBERED {
        remembered.clear();
    }
    for (planned, offset) in plan.systems.iter_mut().zip(&offsets) {
        planned.offset = *offset;
        remembered.extend(offset.map(|offset| (planned.name.clone(), offset)));
    }
    let room = MAX_NOTES.saturating_sub(plan.notes.len());
    for (from, to) in
        joined.into_iter().filter(|&(from, to)| offsets[from] != offsets[to]).take(room)
    {
        let [a, b] = [from, to].map(|system| offsets[system].unwrap_or(0));
        let message = format!(
            "{} has offset {a} and {}, which follows it, has {b}, so they do not share their ticks; \
             give them one `tick_offset`",
            systems[from], systems[to]
        );
        plan.notes.push(Note { kind: NoteKind::OffsetMismatch, message });
    }
}

/// Newcomers take the offset of their first neighbour that has one, nearest newcomers first.
fn inherit(offsets: &mut [Option<u32>], neighbours: &[Vec<usize>], gates: &[Option<u32>]) {
    let mut sources: VecDeque<usize> =
        (0..offsets.len()).filter(|&system| offsets[system].is_some()).collect();
    while let Some(source) = sources.pop_front() {
        for &newcomer in &neighbours[source] {
            if offsets[newcomer].is_none() {
                offsets[newcomer] =
                    offsets[source].zip(gates[newcomer]).map(|(offset, gate)| offset % gate);
                sources.push_back(newcomer);
            }
        }
    }
}

fn connected(first: usize, neighbours: &[Vec<usize>]) -> Vec<usize> {
    let (mut group, mut seen) = (vec![first], std::collections::BTreeSet::from([first]));
    let mut next = 0;
    while let Some(&member) = group.get(next) {
        group.extend(neighbours[member].iter().filter(|&&other| seen.insert(other)));
        next += 1;
    }
    group
}

/// How many systems have each gate and offset.
#[derive(Default)]
struct Crowding(BTreeMap<(u32, u32), u32>);

impl Crowding {
    fn add(&mut self, gate_and_offset: (u32, u32)) {
        *self.0.entry(gate_and_offset).or_default() += 1;
    }

    /// The offset below `gate` whose ticks the fewest other runs fall on.
    fn quietest(&self, gate: u32) -> u32 {
        let mut competition = vec![0.0; gate.min(MAX_CANDIDATES) as usize];
        for (&(other, offset), &count) in &self.0 {
            // Two gates meet only if their offsets agree modulo this, and then on one in
            // `other / common` of the first one's ticks.
            let common = greatest_common_divisor(gate, other);
            let meeting =
                competition.iter_mut().skip((offset % common) as usize).step_by(common as usize);
            for runs in meeting {
                *runs += f64::from(count) / f64::from(other / common);
            }
        }
        (0..).zip(competition).min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(offset, _)| offset)
    }
}

fn greatest_common_divisor(a: u32, b: u32) -> u32 {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}
