use std::marker::PhantomData;

use crate::{
    Access, Component, Data, Entity, Param, cache,
    host::{declarations::System, space},
    plugin::Call,
    rows::Rows,
};

/// Finds entities that have a component, by distance. `A` is `&T` or [`Snapshot<T>`](crate::Snapshot).
///
/// Positions are those of the config's `space.position`, as the run began or, for a snapshot, as
/// the tick did. Each method is one call to the host for any number of centres, and gives each
/// at most `limit` entities within `radius`, nearest first. In a cell that holds more than
/// `space.crowd_size`, they may not be the very nearest.
pub struct Nearby<A: Access> {
    port: u32,
    access: PhantomData<A>,
}

impl<A: Access> Nearby<A> {
    /// The neighbours of each entity, in its own realm and leaving itself out.
    pub fn around(
        &self,
        entities: &[Entity],
        radius: impl Into<f64>,
        limit: u32,
    ) -> Neighbourhoods<A::Of> {
        cache::send_writes();
        Neighbourhoods::new(space::around(self.port, Entity::raw(entities), radius.into(), limit))
    }

    /// The entities near each point, which has two or three coordinates. A `realm` of
    /// [`Entity::NONE`] is the main one.
    pub fn near<C: Copy + Into<f64>, const AXES: usize>(
        &self,
        realm: Entity,
        points: &[[C; AXES]],
        radius: impl Into<f64>,
        limit: u32,
    ) -> Neighbourhoods<A::Of> {
        const { assert!(AXES == 2 || AXES == 3, "a point has two or three coordinates") };
        let widen = |point: &[C; AXES]| {
            (point[0].into(), point[1].into(), point.get(2).map_or(0.0, |&z| z.into()))
        };
        let points: Vec<(f64, f64, f64)> = points.iter().map(widen).collect();
        cache::send_writes();
        Neighbourhoods::new(space::near(self.port, realm.0, &points, radius.into(), limit))
    }
}

impl<A: Access> Param for Nearby<A> {
    fn declare(system: &System) {
        system.nearby(&A::Of::describe(), A::MODE);
    }

    fn fetch(call: &mut Call) -> Self {
        Self { port: call.port(), access: PhantomData }
    }
}

/// An entity that a search found.
#[non_exhaustive]
pub struct Neighbour<'a, T> {
    /// Its id.
    pub entity: Entity,
    /// Its position minus the centre's. The third part is 0 in a flat world.
    pub offset: [f32; 3],
    /// Its component.
    pub value: &'a T,
    /// Its place in [`Neighbourhoods::entities`].
    pub index: usize,
}

/// What a search found around each of its centres.
pub struct Neighbourhoods<T> {
    ends: Vec<u32>,
    ids: Vec<u64>,
    offsets: Vec<f32>,
    rows: Rows<T>,
}

impl<T: Component> Neighbourhoods<T> {
    fn new((ends, ids, offsets, rows): space::Neighbourhoods) -> Self {
        Self { rows: Rows::from_host(ids.len(), rows), ends, ids, offsets }
    }

    /// The neighbours of the centre at this index, nearest first.
    pub fn of(&self, centre: usize) -> impl ExactSizeIterator<Item = Neighbour<'_, T>> + Clone {
        let start = centre.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        let (offsets, values) = (self.offsets.as_chunks().0, self.rows.as_slice());
        (start as usize..self.ends[centre] as usize).map(move |index| Neighbour {
            entity: Entity(self.ids[index]),
            offset: offsets[index],
            value: &values[index],
            index,
        })
    }

    /// The neighbours of each centre in turn.
    pub fn iter(
        &self,
    ) -> impl ExactSizeIterator<Item = impl ExactSizeIterator<Item = Neighbour<'_, T>> + Clone>
    {
        (0..self.ends.len()).map(|centre| self.of(centre))
    }

    /// All neighbours of all centres, to look up more of their components in one call.
    pub fn entities(&self) -> &[Entity] {
        Entity::wrap(&self.ids)
    }
}
