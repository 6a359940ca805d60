//! Maps and sets with fixed keys.
//!
//! A standard `HashMap` has an order that depends on how many maps the call has made before it. That
//! repeats, unless some are made only in an instance's first call, to fill a cache. These always do.
//! They deref to the standard ones, so only the `use` line differs. `BTreeMap` repeats as it is.

use std::{
    collections,
    hash::{BuildHasherDefault, DefaultHasher, Hash},
    ops::{Deref, DerefMut},
};

type FixedKeys = BuildHasherDefault<DefaultHasher>;

macro_rules! repeating {
    ($(#[$doc:meta])* $name:ident<$key:ident $(, $value:ident)?> of $item:ty) => {
        $(#[$doc])*
        #[derive(Clone, Debug)]
        pub struct $name<$key $(, $value)?>(collections::$name<$key, $($value,)? FixedKeys>);

        impl<$key $(, $value)?> $name<$key $(, $value)?> {
            /// An empty one.
            pub const fn new() -> Self {
                Self(collections::$name::with_hasher(FixedKeys::new()))
            }

            /// An empty one with room for this many.
            pub fn with_capacity(capacity: usize) -> Self {
                Self(collections::$name::with_capacity_and_hasher(capacity, FixedKeys::new()))
            }
        }

        impl<$key $(, $value)?> Default for $name<$key $(, $value)?> {
            fn default() -> Self {
                Self::new()
            }
        }

        impl<$key $(, $value)?> Deref for $name<$key $(, $value)?> {
            type Target = collections::$name<$key, $($value,)? FixedKeys>;

            fn deref(&self) -> &Self::Target {
                &self.0
            }
        }

        impl<$key $(, $value)?> DerefMut for $name<$key $(, $value)?> {
            fn deref_mut(&mut self) -> &mut Self::Target {
                &mut self.0
            }
        }

        impl<$key: Eq + Hash $(, $value: PartialEq)?> PartialEq for $name<$key $(, $value)?> {
            fn eq(&self, other: &Self) -> bool {
                self.0 == other.0
            }
        }

        impl<$key: Eq + Hash $(, $value: Eq)?> Eq for $name<$key $(, $value)?> {}

        impl<$key: Eq + Hash $(, $value)?> FromIterator<$item> for $name<$key $(, $value)?> {
            fn from_iter<I: IntoIterator<Item = $item>>(items: I) -> Self {
                Self(items.into_iter().collect())
            }
        }

        impl<$key: Eq + Hash, $($value,)? const N: usize> From<[$item; N]> for $name<$key $(, $value)?> {
            fn from(items: [$item; N]) -> Self {
                items.into_iter().collect()
            }
        }

        impl<$key $(, $value)?> IntoIterator for $name<$key $(, $value)?> {
            type Item = $item;
            type IntoIter = <collections::$name<$key $(, $value)?> as IntoIterator>::IntoIter;

            fn into_iter(self) -> Self::IntoIter {
                self.0.into_iter()
            }
        }

        impl<'a, $key $(, $value)?> IntoIterator for &'a $name<$key $(, $value)?> {
            type Item = <Self::IntoIter as Iterator>::Item;
            type IntoIter = <&'a collections::$name<$key $(, $value)?> as IntoIterator>::IntoIter;

            fn into_iter(self) -> Self::IntoIter {
                self.0.iter()
            }
        }
    };
}

repeating! {
    /// A [`std::collections::HashMap`] whose order depends only on what was done to it.
    HashMap<K, V> of (K, V)
}

repeating! {
    /// A [`std::collections::HashSet`] whose order depends only on what was done to it.
    HashSet<T> of T
}

impl<K, V> HashMap<K, V> {
    /// The keys, by value.
    pub fn into_keys(self) -> collections::hash_map::IntoKeys<K, V> {
        self.0.into_keys()
    }

    /// The values, by value.
    pub fn into_values(self) -> collections::hash_map::IntoValues<K, V> {
        self.0.into_values()
    }
}

impl<'a, K, V> IntoIterator for &'a mut HashMap<K, V> {
    type Item = (&'a K, &'a mut V);
    type IntoIter = collections::hash_map::IterMut<'a, K, V>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter_mut()
    }
}
