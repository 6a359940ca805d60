//! Field types as the text that plugins declare and files hold.

use std::{collections::BTreeSet, fmt, str::FromStr};

use super::{EnumType, FieldType, StructType, field_type::SCALARS};
use crate::util::text::{check_name, printable};

/// Bounds recursion over types that a guest spells.
const MAX_NESTING: usize = 8;
/// Bounds recursion over types in a file. Native systems build theirs in code, and may go deeper than guests.
const MAX_STORED_NESTING: usize = 64;
/// The most members of a struct, and variants of an enum, whose value is a byte.
pub(super) const MAX_NAMED_PARTS: usize = 256;

/// Text that spells no [`FieldType`].
#[derive(Debug, thiserror::Error)]
#[error("`{text}` is not a field type; {remedy}")]
pub struct ParseTypeError {
    text: String,
    remedy: String,
}

impl FromStr for FieldType {
    type Err = ParseTypeError;

    fn from_str(text: &str) -> Result<Self, ParseTypeError> {
        parse(text, MAX_NESTING)
            .map_err(|remedy| ParseTypeError { text: printable(text, 80).into_owned(), remedy })
    }
}

impl FieldType {
    /// The length of its text, which bounds the work of comparing it or converting to it.
    pub(crate) fn text_len(&self) -> usize {
        self.to_string().len()
    }

    /// Reads back the text of a type that a world holds.
    pub(crate) fn parse_stored(text: &str) -> Result<Self, String> {
        parse(text, MAX_STORED_NESTING).map_err(|_| {
            let shown = printable(text, 80);
            format!("`{shown}` is no type, or is nested over {MAX_STORED_NESTING} deep")
        })
    }
}

fn choices() -> String {
    format!(
        "use bool, u8 to u64, i8 to i64, f32, f64, entity, [T; N], string<N>, bytes<N>, list<T, N>, \
         struct{{a: T}}, enum{{a, b}} or option<T>, nested at most {MAX_NESTING} deep"
    )
}

/// An error is a remedy.
fn parse(text: &str, levels_left: usize) -> Result<FieldType, String> {
    let text = text.trim();
    let inside = |open: &str, close: char| text.strip_prefix(open)?.strip_suffix(close);
    let count = |text: &str| text.trim().parse::<u32>().map_err(|_| choices());
    let inner = |text: &str| parse(text, levels_left.checked_sub(1).ok_or_else(choices)?);
    let repeated = |text: &str, separator: char| -> Result<_, String> {
        let (item, times) = text.rsplit_once(separator).ok_or_else(choices)?;
        Ok((Box::new(inner(item)?), count(times)?))
    };
    if let Some(text) = inside("[", ']') {
        repeated(text, ';').map(|(item, count)| FieldType::Array(item, count))
    } else if let Some(text) = inside("list<", '>') {
        repeated(text, ',').map(|(item, count)| FieldType::List(item, count))
    } else if let Some(text) = inside("string<", '>') {
        count(text).map(FieldType::String)
    } else if let Some(text) = inside("bytes<", '>') {
        count(text).map(FieldType::Bytes)
    } else if let Some(text) = inside("option<", '>') {
        match inner(text)? {
            FieldType::Option(_) => Err("put the inner option in a struct".to_owned()),
            value => Ok(FieldType::Option(value.into())),
        }
    } else if let Some(text) = inside("enum{", '}') {
        let variants = split_parts(text)?;
        check_names("variant", variants.iter().copied())?;
        Ok(FieldType::Enum(EnumType(variants.into_iter().map(String::from).collect())))
    } else if let Some(text) = inside("struct{", '}') {
        let mut members = Vec::new();
        for member in split_parts(text)? {
            let (name, ty) = member.split_once(':').ok_or_else(choices)?;
            members.push((name.trim().to_owned(), inner(ty)?));
        }
        check_names("member", members.iter().map(|it| &*it.0))?;
        Ok(FieldType::Struct(StructType::new(members)))
    } else {
        let scalar = SCALARS.iter().find(|(_, name, _)| *name == text);
        scalar.map(|it| FieldType::Scalar(it.0)).ok_or_else(choices)
    }
}

/// Splits at the commas that no bracket encloses.
fn split_parts(text: &str) -> Result<Vec<&str>, String> {
    let mut depth = 0usize;
    let parts = text.split(|mark| {
        match mark {
            '<' | '{' => depth += 1,
            '>' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        mark == ',' && depth == 0
    });
    let parts: Vec<&str> = parts.map(str::trim).take(MAX_NAMED_PARTS + 1).collect();
    if parts.len() > MAX_NAMED_PARTS {
        return Err(format!("give it at most {MAX_NAMED_PARTS} members or variants"));
    }
    Ok(parts)
}

fn check_names<'a>(what: &str, names: impl Iterator<Item = &'a str>) -> Result<(), String> {
    let mut seen = BTreeSet::new();
    for name in names {
        check_name(what, name)?;
        if !seen.insert(name) {
            return Err(format!("it has the {what} `{name}` twice, so rename one"));
        }
    }
    Ok(())
}

impl fmt::Display for FieldType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(scalar) => f.write_str(SCALARS[*scalar as usize].1),
            Self::Array(item, count) => write!(f, "[{item}; {count}]"),
            Self::String(capacity) => write!(f, "string<{capacity}>"),
            Self::Bytes(capacity) => write!(f, "bytes<{capacity}>"),
            Self::List(item, capacity) => write!(f, "list<{item}, {capacity}>"),
            Self::Option(value) => write!(f, "option<{value}>"),
            Self::Enum(EnumType(variants)) => write!(f, "enum{{{}}}", variants.join(", ")),
            Self::Struct(it) => {
                let members: Vec<_> =
                    it.members().map(|(name, ty)| format!("{name}: {ty}")).collect();
                write!(f, "struct{{{}}}", members.join(", "))
            }
        }
    }
}

impl serde::Serialize for FieldType {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
