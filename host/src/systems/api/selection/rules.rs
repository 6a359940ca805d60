//! Whether one row is due in a run, by its realm, its tier and its turn.

use super::Turn;
use crate::{
    config::RealmRate,
    data::{
        schema::Entity,
        world::{Cell, Location, MAIN_KIND, Space},
    },
    systems::api::SystemSpec,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Eligibility {
    /// The row is in a realm or tier that the system does not take, and is owed no time.
    Outside,
    /// The row's turn comes in a later run.
    Waiting,
    /// The row has its turn. The number says which part of an amortised system's rows that is for.
    Due(u64),
}

/// A number below `bound` that is fixed for an id, and spreads ids in a row evenly.
#[inline]
fn bucket(entity: Entity, bound: u32) -> u64 {
    ((entity.0.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) * u64::from(bound)) >> 32
}

/// Rotation goes by the system's own count of runs, so a divisor cannot keep it in one place.
pub(super) struct RowRules<'a> {
    spec: &'a SystemSpec,
    space: &'a Space,
    /// By realm number.
    realms: &'a [Eligibility],
}

impl<'a> RowRules<'a> {
    pub(super) fn new(
        spec: &'a SystemSpec,
        space: &'a Space,
        turn: &Turn,
        realms: &'a mut Vec<Eligibility>,
    ) -> Self {
        let takes = |is_of_kind: &dyn Fn(&str) -> bool| {
            spec.realms.is_empty() || spec.realms.iter().any(|kind| is_of_kind(kind))
        };
        let due = |turns: u64| Eligibility::Due(turns % u64::from(spec.rates.cell_amortize.max(1)));
        realms.clear();
        realms.push(if takes(&|kind| kind == MAIN_KIND) {
            due(turn.runs)
        } else {
            Eligibility::Outside
        });
        realms.extend(space.realms.all().iter().skip(1).map(|realm| {
            let divisor =
                if spec.rates.realm_rate == RealmRate::Follow { realm.divisor } else { 1 };
            if !takes(&|kind| realm.is_of_kind(kind)) {
                Eligibility::Outside
            } else if turn.runs % u64::from(divisor) == bucket(realm.id, divisor) {
                due(turn.runs / u64::from(divisor))
            } else {
                Eligibility::Waiting
            }
        }));
        Self { spec, space, realms }
    }

    /// The eligibility that all rows of an archetype share, if they do.
    pub(super) fn common(&self, can_be_in_a_realm: bool) -> Option<Eligibility> {
        let (main, is_due) = (self.realms[0], |eligibility: &Eligibility| {
            matches!(eligibility, Eligibility::Due(_))
        });
        let others = if can_be_in_a_realm { &self.realms[1..] } else { &[] };
        if main == Eligibility::Outside && others.iter().all(|&other| other == main) {
            return Some(main);
        }
        (is_due(&main) && others.iter().all(is_due) && !self.spec.uses_cells()).then_some(main)
    }

    #[inline]
    pub(super) fn eligibility(&self, at: Location, entity: impl Fn() -> Entity) -> Eligibility {
        if self.spec.tiers != 0 && self.spec.tiers & 1 << self.space.tiers.of(at) == 0 {
            return Eligibility::Outside;
        }
        // An entity's turn goes by its id and not by its cell, so it cannot dodge by moving, and
        // a crowd in one cell is spread over the runs like any other.
        let parts = self.spec.rates.cell_amortize;
        match self.realms[self.space.realms.of(at) as usize] {
            Eligibility::Due(part) if parts > 1 && part != bucket(entity(), parts) => {
                Eligibility::Waiting
            }
            eligibility => eligibility,
        }
    }

    #[inline]
    pub(super) fn is_black(&self, at: Location) -> bool {
        self.spec.checkerboard && self.space.cell_of(at).is_some_and(Cell::is_black)
    }
}
