//! Identifiers for a game's names.

use std::collections::BTreeSet;

use tickwright::build::Language;

/// Keywords of any of the languages, and names that their declarations use.
const RESERVED: &str = "abstract alignas alignof and as asm assert async auto await become bool box break bytes case char class const \
    constexpr continue crate def default defaults del do double dyn elif else enum errno except extern f32 f64 false field final finally \
    float fn for from gen global goto i16 i32 i64 i8 if impl import in inline int is lambda let list long loop macro match mod move mut \
    nonlocal not nullptr or override pass priv pub raise ref register restrict return self short signed sizeof static stderr stdin stdout \
    str struct super switch trait true try type typedef typeof u16 u32 u64 u8 union unsafe unsigned unsized use virtual void volatile \
    where while with yield Annotated Bytes Capacity Component Entity Enum Event False Field Length List None Optional Resource Self Struct Text True";

/// These are apart, so that the names in the other languages stay as they were released.
const RESERVED_IN_CPP: &str = "and_eq bitand bitor catch char16_t char32_t char8_t co_await co_return co_yield compl concept \
    const_cast consteval constinit decltype delete dynamic_cast explicit export friend mutable namespace new noexcept not_eq \
    operator or_eq private protected public reinterpret_cast requires static_assert static_cast template this thread_local throw \
    typeid typename using wchar_t xor xor_eq";

/// Makes identifiers that are valid in a language, and distinct.
pub struct Names(BTreeSet<String>);

impl Names {
    pub fn new(language: Language) -> Self {
        let own = match language {
            Language::Cpp => RESERVED_IN_CPP,
            Language::TypeScript => "Row",
            _ => "",
        };
        Self::reserving(&format!("{RESERVED} {own}"))
    }

    /// `taken` has words with spaces between them.
    pub fn reserving(taken: &str) -> Self {
        Self(taken.split_whitespace().map(String::from).collect())
    }

    pub fn take(&mut self, name: &str, is_type: bool) -> String {
        let words =
            name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let mut made = match is_type {
            true => words.map(|word| word[..1].to_uppercase() + &word[1..]).collect(),
            false => words.collect::<Vec<_>>().join("_").to_lowercase(),
        };
        if !made.starts_with(|c: char| c.is_ascii_alphabetic()) {
            made.insert(0, if is_type { 'N' } else { 'n' });
        }
        while !self.0.insert(made.clone()) {
            made.push('_');
        }
        made
    }
}
