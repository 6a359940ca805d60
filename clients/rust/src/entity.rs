//! One entity of a view.

use serde::de::DeserializeOwned;

use super::{EntityId, Value, View, section::Section};

/// The type of a replicated component.
pub trait Component: DeserializeOwned {
    /// Its name in the game.
    const NAME: &str;
}

/// The type of a replicated resource.
pub trait Resource: DeserializeOwned {
    /// Its name in the game.
    const NAME: &str;
}

/// An entity that a player sees.
#[derive(Clone, Copy)]
pub struct Entity<'a> {
    id: EntityId,
    handles: &'a [usize],
    view: &'a View,
}

impl<'a> Entity<'a> {
    pub(super) fn new(id: EntityId, handles: &'a [usize], view: &'a View) -> Self {
        Self { id, handles, view }
    }

    fn sections(self) -> impl Iterator<Item = &'a Section> {
        self.handles.iter().filter_map(|&it| self.view.section(it))
    }

    /// Its id.
    pub fn id(self) -> EntityId {
        self.id
    }

    /// The names of its components.
    pub fn names(self) -> impl Iterator<Item = &'a str> {
        self.sections().filter_map(Section::newest).flat_map(|it| it.shape.names())
    }

    /// The latest value of a component, as its type.
    pub fn get<T: Component>(self) -> Option<T> {
        self.component(T::NAME)?.to()
    }

    /// A component as it should be drawn now: a little in the past, with floats that move smoothly.
    pub fn interpolated<T: Component>(self) -> Option<T> {
        self.interpolated_component(T::NAME)?.to()
    }

    /// The latest value of a component, as a struct of the fields that this player sees.
    pub fn component(self, name: &str) -> Option<Value> {
        self.sections().find_map(|it| it.newest()?.component(name))
    }

    /// [`Self::interpolated`], by name.
    pub fn interpolated_component(self, name: &str) -> Option<Value> {
        self.sections().find_map(|it| it.interpolate(name, self.view.now))
    }
}
