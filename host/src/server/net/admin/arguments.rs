//! Reads a route's arguments from its body, and says in plain words what is wrong with them.

use std::num::NonZeroU32;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::reply::ApiError;
use crate::util::text::{printable, suggest};

/// A type that an argument can have.
pub(super) trait Argument: DeserializeOwned {
    /// What a value must be, for an error.
    const EXPECTED: &'static str;
}

impl Argument for bool {
    const EXPECTED: &'static str = "true or false";
}

impl Argument for NonZeroU32 {
    const EXPECTED: &'static str = "a whole number from 1 to 4,294,967,295";
}

impl Argument for u64 {
    const EXPECTED: &'static str = "a whole number, 0 or more";
}

impl Argument for f64 {
    const EXPECTED: &'static str = "a number";
}

impl Argument for String {
    const EXPECTED: &'static str = "a string";
}

impl Argument for Value {
    const EXPECTED: &'static str = "any JSON value";
}

impl<T: Argument> Argument for Option<T> {
    const EXPECTED: &'static str = T::EXPECTED;
}

pub(super) struct Arguments(Map<String, Value>);

impl Arguments {
    /// Refuses any argument but those in `names`.
    pub(super) fn new(fields: Map<String, Value>, names: &[&str]) -> Result<Self, ApiError> {
        match fields.keys().find(|name| !names.contains(&name.as_str())) {
            Some(name) => Err(ApiError::bad(format_args!(
                "this route takes no `{}`; {}",
                printable(name, 80),
                if names.is_empty() {
                    "leave it out".to_owned()
                } else {
                    suggest(name, names.iter().copied())
                }
            ))),
            None => Ok(Self(fields)),
        }
    }

    pub(super) fn get<T: Argument>(&self, name: &str) -> Result<T, ApiError> {
        let value = self.0.get(name).unwrap_or(&Value::Null);
        serde_json::from_value(value.clone()).map_err(|_| {
            let given = if value.is_null() { "missing".to_owned() } else { value.to_string() };
            ApiError::bad(format_args!(
                "`{name}` is {}; it must be {}",
                printable(&given, 80),
                T::EXPECTED
            ))
        })
    }
}

/// Declares a variable for each of a request's arguments.
macro_rules! arguments {
    ($request:expr $(, $name:ident: $ty:ty)*) => {
        let _given = super::arguments::Arguments::new($request.body()?, &[$(stringify!($name)),*])?;
        $(let $name: $ty = _given.get(stringify!($name))?;)*
    };
}

pub(super) use arguments;
