//! Changes of structure. They apply at the end of the tick, in the order they were made, and do
//! nothing to an entity that is gone by then.

use std::{
    any::{TypeId, type_name},
    iter,
    marker::PhantomData,
    ops::Range,
    slice,
};

use crate::{
    Component, Entity, Param, command_buffer,
    host::{
        commands,
        declarations::{System, View},
    },
    plugin::Call,
    rows::bytes_of,
};

/// A component, or a tuple of bundles.
pub trait Bundle {
    #[doc(hidden)]
    fn describe(views: &mut Vec<View>);

    /// Appends one column for each component.
    #[doc(hidden)]
    fn write_columns<'a>(bundles: impl Iterator<Item = &'a Self> + Clone, out: &mut Vec<u8>)
    where
        Self: 'a;

    /// How many components it has.
    #[doc(hidden)]
    const COUNT: u32;

    /// The place of a component among them.
    #[doc(hidden)]
    fn position(component: TypeId) -> Option<u32>;

    /// Queues an insert of each, through the ports of `S`, which begin at `first`.
    #[doc(hidden)]
    fn insert<S: Bundle>(&self, first: u32, entity: Entity);

    #[doc(hidden)]
    fn remove<S: Bundle>(first: u32, entity: Entity);
}

/// The place of `T` in `S`, which the compiler works out.
#[inline]
#[track_caller]
fn position_in<S: Bundle, T: Component>() -> u32 {
    let Some(place) = S::position(TypeId::of::<T>()) else {
        panic!("`{}` is not among the components of this `Commands`; add it", type_name::<T>())
    };
    place
}

impl<T: Component> Bundle for T {
    fn describe(views: &mut Vec<View>) {
        views.push(T::describe());
    }

    #[inline]
    fn write_columns<'a>(rows: impl Iterator<Item = &'a T> + Clone, out: &mut Vec<u8>) {
        for row in rows {
            out.extend_from_slice(bytes_of(slice::from_ref(row)));
        }
    }

    const COUNT: u32 = 1;

    #[inline]
    fn position(component: TypeId) -> Option<u32> {
        (component == TypeId::of::<T>()).then_some(0)
    }

    #[inline]
    #[track_caller]
    fn insert<S: Bundle>(&self, first: u32, entity: Entity) {
        command_buffer::push(first + position_in::<S, T>(), entity, self);
    }

    #[inline]
    #[track_caller]
    fn remove<S: Bundle>(first: u32, entity: Entity) {
        command_buffer::push(first + position_in::<S, T>(), entity, &());
    }
}

macro_rules! tuples {
    ($(($($part:ident $index:tt)+))*) => {$(
        impl<$($part: Bundle),+> Bundle for ($($part,)+) {
            fn describe(views: &mut Vec<View>) {
                $($part::describe(views);)+
            }

            #[inline]
            fn write_columns<'a>(bundles: impl Iterator<Item = &'a Self> + Clone, out: &mut Vec<u8>)
            where
                Self: 'a,
            {
                $($part::write_columns(bundles.clone().map(|bundle| &bundle.$index), out);)+
            }

            const COUNT: u32 = 0 $(+ $part::COUNT)+;

            #[inline]
            fn position(component: TypeId) -> Option<u32> {
                let mut before = 0;
                for (count, found) in [$(($part::COUNT, $part::position(component))),+] {
                    if let Some(place) = found {
                        return Some(before + place);
                    }
                    before += count;
                }
                None
            }

            #[inline]
            #[track_caller]
            fn insert<S: Bundle>(&self, first: u32, entity: Entity) {
                $(self.$index.insert::<S>(first, entity);)+
            }

            #[inline]
            #[track_caller]
            fn remove<S: Bundle>(first: u32, entity: Entity) {
                $($part::remove::<S>(first, entity);)+
            }
        }
    )*};
}

tuples! {
    (A 0)
    (A 0 B 1)
    (A 0 B 1 C 2)
    (A 0 B 1 C 2 D 3)
    (A 0 B 1 C 2 D 3 E 4)
    (A 0 B 1 C 2 D 3 E 4 F 5)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11)
}

/// All four commands, for any of the components of `S`: a component, or a tuple, which may nest.
///
/// Each method takes one of them, or a tuple. Giving it another component is a fault.
pub struct Commands<S: Bundle> {
    /// The port that spawns. Then come one that despawns, those that insert, and those that remove.
    first: u32,
    components: PhantomData<S>,
}

impl<S: Bundle> Commands<S> {
    /// Spawns an entity. Its id can be stored or sent at once, and it exists from the end of the tick.
    #[inline]
    #[track_caller]
    pub fn spawn(&mut self, components: impl Bundle) -> Entity {
        let entity = command_buffer::spawn(self.first, |_| {});
        self.insert(entity, components);
        entity
    }

    /// Adds components. Where one is there already, its fields are overwritten.
    #[inline]
    #[track_caller]
    pub fn insert(&mut self, entity: Entity, components: impl Bundle) {
        components.insert::<S>(self.first + 2, entity);
    }

    /// Takes components away, as in `remove::<Stunned>(entity)`.
    #[inline]
    #[track_caller]
    pub fn remove<B: Bundle>(&mut self, entity: Entity) {
        B::remove::<S>(self.first + 2 + S::COUNT, entity);
    }

    /// Despawns an entity, with its children.
    #[inline]
    pub fn despawn(&mut self, entity: Entity) {
        command_buffer::push(self.first + 1, entity, &());
    }
}

impl<S: Bundle> Param for Commands<S> {
    const PORTS: u32 = 2 + 2 * S::COUNT;

    fn declare(system: &System) {
        let mut views = Vec::new();
        S::describe(&mut views);
        system.spawns(&[]);
        system.despawns();
        for view in &views {
            system.inserts(view);
        }
        for view in &views {
            system.removes(view);
        }
    }

    fn fetch(call: &mut Call) -> Self {
        let first = call.port();
        call.skip_ports(Self::PORTS - 1);
        Self { first, components: PhantomData }
    }
}

/// Spawns entities with the components of `B`.
///
/// An id can be stored or sent at once, but its entity exists only from the end of the tick.
pub struct Spawner<B: Bundle> {
    port: u32,
    columns: Vec<u8>,
    bundle: PhantomData<B>,
}

impl<B: Bundle> Spawner<B> {
    /// Spawns one.
    #[inline]
    pub fn spawn(&mut self, bundle: B) -> Entity {
        command_buffer::spawn(self.port, |out| B::write_columns(iter::once(&bundle), out))
    }

    /// Spawns many with one call to the host.
    pub fn spawn_many(&mut self, bundles: impl IntoIterator<Item = B>) -> Spawned {
        let bundles: Vec<B> = bundles.into_iter().collect();
        self.columns.clear();
        self.columns.reserve(size_of_val(&bundles[..]));
        B::write_columns(bundles.iter(), &mut self.columns);
        command_buffer::hand_over();
        let (first, step) = commands::spawn(self.port, bundles.len() as u32, &self.columns);
        Spawned { first, step, left: 0..bundles.len() }
    }
}

impl<B: Bundle> Param for Spawner<B> {
    fn declare(system: &System) {
        let mut views = Vec::new();
        B::describe(&mut views);
        system.spawns(&views.iter().collect::<Vec<_>>());
    }

    fn fetch(call: &mut Call) -> Self {
        Self { port: call.port(), columns: Vec::new(), bundle: PhantomData }
    }
}

/// The ids from [`Spawner::spawn_many`], in order. The entities are spawned whether or not it is used.
#[derive(Clone, Debug)]
pub struct Spawned {
    first: u64,
    step: u64,
    left: Range<usize>,
}

impl Iterator for Spawned {
    type Item = Entity;

    fn next(&mut self) -> Option<Entity> {
        self.left.next().map(|n| Entity(self.first + n as u64 * self.step))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.left.size_hint()
    }
}

impl ExactSizeIterator for Spawned {}

/// Adds `T` to entities at the end of the tick. Where it is there already, `T`'s fields are overwritten.
pub struct Inserter<T: Component>(u32, PhantomData<T>);

impl<T: Component> Inserter<T> {
    /// Adds it to one.
    #[inline]
    pub fn insert(&mut self, entity: Entity, value: T) {
        command_buffer::push(self.0, entity, &value);
    }

    /// Adds one value to each entity.
    pub fn insert_many(&mut self, entities: &[Entity], values: &[T]) {
        command_buffer::hand_over();
        commands::insert(self.0, Entity::raw(entities), bytes_of(values));
    }
}

impl<T: Component> Param for Inserter<T> {
    fn declare(system: &System) {
        system.inserts(&T::describe());
    }

    fn fetch(call: &mut Call) -> Self {
        Self(call.port(), PhantomData)
    }
}

/// Takes `T` from entities at the end of the tick, with all of its fields, also other plugins'.
pub struct Remover<T: Component>(u32, PhantomData<T>);

impl<T: Component> Remover<T> {
    /// Takes it from one.
    #[inline]
    pub fn remove(&mut self, entity: Entity) {
        command_buffer::push(self.0, entity, &());
    }

    /// Takes it from many.
    pub fn remove_many(&mut self, entities: &[Entity]) {
        command_buffer::hand_over();
        commands::remove(self.0, Entity::raw(entities));
    }
}

impl<T: Component> Param for Remover<T> {
    fn declare(system: &System) {
        system.removes(&T::describe());
    }

    fn fetch(call: &mut Call) -> Self {
        Self(call.port(), PhantomData)
    }
}

/// Despawns entities, with their children, at the end of the tick.
pub struct Despawner(u32);

impl Despawner {
    /// Despawns one.
    #[inline]
    pub fn despawn(&mut self, entity: Entity) {
        command_buffer::push(self.0, entity, &());
    }

    /// Despawns many.
    pub fn despawn_many(&mut self, entities: &[Entity]) {
        command_buffer::hand_over();
        commands::despawn(self.0, Entity::raw(entities));
    }
}

impl Param for Despawner {
    fn declare(system: &System) {
        system.despawns();
    }

    fn fetch(call: &mut Call) -> Self {
        Self(call.port())
    }
}
