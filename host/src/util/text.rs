//! Handling of names and of text that comes from outside.

use std::borrow::Cow;

pub(crate) const MAX_NAME_BYTES: usize = 96;

/// Checks that a name is safe to put in logs, labels, paths and config keys.
pub(crate) fn check_name(what: &str, name: &str) -> Result<(), String> {
    let allowed = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '.');
    if !name.is_empty() && name.len() <= MAX_NAME_BYTES && name.chars().all(allowed) {
        return Ok(());
    }
    Err(format!(
        "`{}` cannot name a {what}; use 1 to {MAX_NAME_BYTES} letters, digits, `_`, `-` or `.`",
        printable(name, MAX_NAME_BYTES)
    ))
}

/// The plugin in a system's full name, `plugin/system`. A plugin's own name gives itself.
pub(crate) fn plugin_of(name: &str) -> &str {
    name.split_once('/').map_or(name, |(plugin, _)| plugin)
}

/// Cuts text to about `max_bytes` and escapes whatever could forge a line or drive a terminal.
pub(crate) fn printable(text: &str, max_bytes: usize) -> Cow<'_, str> {
    let unsafe_char =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if text.len() <= max_bytes && !text.contains(unsafe_char) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::new();
    for c in text.chars() {
        if shown.len() >= max_bytes {
            shown.push('…');
            break;
        }
        if unsafe_char(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    Cow::Owned(shown)
}

/// A number with its noun, such as `1 character` or `2 characters`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The text of a file as editors save it, in UTF-8 or UTF-16, with every line ending in `\n`.
pub(crate) fn decode(bytes: &[u8]) -> Result<String, String> {
    // A byte-order mark picks the encoding, and is dropped.
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed {
        return Err("the file is not UTF-8 text; save it as UTF-8".to_owned());
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// The known name that `given` is most likely a misspelling of.
pub(crate) fn closest<'a>(
    given: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let given = printable(given, 2 * MAX_NAME_BYTES).to_lowercase();
    known
        .into_iter()
        .filter_map(|name| {
            let distance = strsim::damerau_levenshtein(&given, &name.to_lowercase());
            let near = distance <= given.len().max(name.len()).div_ceil(3);
            let extends = given.len() >= 3 && (name.starts_with(&given) || given.starts_with(name));
            (near || extends).then_some((distance, name))
        })
        .min()
        .map(|(_, name)| name)
}

/// A remedy for an unknown name: the likely spelling, or else the choices.
pub(crate) fn suggest<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const MAX_LISTED: usize = 20;
    let known: Vec<&str> = known.into_iter().collect();
    match closest(given, known.iter().copied()) {
        Some(name) => format!("did you mean `{name}`?"),
        None if known.is_empty() => "there are none to choose from".to_owned(),
        None => {
            let more = if known.len() > MAX_LISTED { ", …" } else { "" };
            format!("the choices are `{}`{more}", known[..known.len().min(MAX_LISTED)].join("`, `"))
        }
    }
}

/// `Debug` for a public type whose insides would tell a reader nothing, or hold a secret.
macro_rules! debug_by_name {
    ($name:ident $(<$lifetime:lifetime>)?) => {
        impl std::fmt::Debug for $name $(<$lifetime>)? {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    };
}
pub(crate) use debug_by_name;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn outside_text_cannot_forge_lines_or_escapes() {
        assert_eq!(printable("a\nb\u{1b}[2J\u{202e}", 100), "a\\nb\\u{1b}[2J\\u{202e}");
        assert_eq!(printable("ééééé", 4), "éé…");
    }

    #[test]
    fn near_misses_are_suggested_and_far_ones_listed() {
        assert_eq!(suggest("rtae", ["rate", "seed"]), "did you mean `rate`?");
        assert_eq!(suggest("rate_hz", ["rate", "seed"]), "did you mean `rate`?");
        assert_eq!(suggest("colour", ["rate", "seed"]), "the choices are `rate`, `seed`");
    }

    #[test]
    fn names_exclude_separators_and_control_characters() {
        assert!(check_name("system", "arena.hit-points_2").is_ok());
        for bad in ["", "a b", "a/b", "a\0", &"x".repeat(97)] {
            assert!(check_name("system", bad).is_err(), "{bad:?}");
        }
    }
}
