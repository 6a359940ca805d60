//! What a player may be called. `web/name.js` has the same rule, to explain it before a player joins.

use std::ops::RangeInclusive;

use tickwright_sdk::prelude::*;

const MOST_CHARACTERS: usize = 24;

/// Characters that are drawn as nothing: Unicode's default ignorable code points, and the blank of Braille.
const INVISIBLE: [RangeInclusive<char>; 18] = [
    '\u{ad}'..='\u{ad}',
    '\u{34f}'..='\u{34f}',
    '\u{61c}'..='\u{61c}',
    '\u{115f}'..='\u{1160}',
    '\u{17b4}'..='\u{17b5}',
    '\u{180b}'..='\u{180f}',
    '\u{200b}'..='\u{200f}',
    '\u{202a}'..='\u{202e}',
    '\u{2060}'..='\u{206f}',
    '\u{2800}'..='\u{2800}',
    '\u{3164}'..='\u{3164}',
    '\u{fe00}'..='\u{fe0f}',
    '\u{feff}'..='\u{feff}',
    '\u{ffa0}'..='\u{ffa0}',
    '\u{fff0}'..='\u{fff8}',
    '\u{1bca0}'..='\u{1bca3}',
    '\u{1d173}'..='\u{1d17a}',
    '\u{e0000}'..='\u{e0fff}',
];

/// Has room for the longest name in any script.
pub type Name = Text<{ MOST_CHARACTERS * char::MAX_LEN_UTF8 }>;

/// Gives a player's key as a name, or a sentence that tells them why it is none.
///
/// A key is never trimmed or cut to fit: a hero is kept under its key, so two keys would then show as one name.
pub fn parse_name(key: &str) -> Result<Name, String> {
    let length = key.chars().count();
    let is_invisible = |it: char| it.is_control() || INVISIBLE.iter().any(|set| set.contains(&it));
    if !key.chars().any(char::is_alphanumeric) {
        Err("A name needs a letter or a digit.".to_owned())
    } else if key.split(' ').any(|word| word.is_empty() || word.contains(char::is_whitespace)) {
        Err("A name can have spaces only between its words, one at a time.".to_owned())
    } else if key.contains(is_invisible) {
        Err("A name cannot have invisible characters.".to_owned())
    } else if length > MOST_CHARACTERS {
        Err(format!("A name has at most {MOST_CHARACTERS} characters, and this one has {length}."))
    } else {
        Ok(Name::truncated(key))
    }
}
