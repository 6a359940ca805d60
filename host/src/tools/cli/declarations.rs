//! Source code that requires a game's data, for each SDK.

use std::collections::BTreeSet;

use tickwright::{FieldType, Schema, build::Language};

/// Keywords of any of the languages, and names that their declarations use.
const RESERVED: &str = "abstract alignas alignof and as asm assert async auto await become bool box break bytes case char class const \
    constexpr continue crate def default defaults del do double dyn elif else enum errno except extern f32 f64 false field final finally \
    float fn for from gen global goto i16 i32 i64 i8 if impl import in inline int is lambda let list long loop macro match mod move mut \
    nonlocal not nullptr or override pass priv pub raise ref register restrict return self short signed sizeof static stderr stdin stdout \
    str struct super switch trait true try type typedef typeof u16 u32 u64 u8 union unsafe unsigned unsized use virtual void volatile \
    where while with yield Annotated Bytes Capacity Component Entity Event False Length List None Resource Self Text True";

/// Makes identifiers that are valid in every language, and distinct.
struct Names(BTreeSet<String>);

impl Names {
    fn new() -> Self {
        Self(RESERVED.split_whitespace().map(String::from).collect())
    }

    fn take(&mut self, name: &str, is_type: bool) -> String {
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

fn spell(language: Language, ty: &FieldType) -> String {
    use Language::{C, Python, Rust};
    let inner = |item| spell(language, item);
    match (language, ty) {
        (Rust, FieldType::Array(item, n)) => format!("[{}; {n}]", inner(item)),
        (Rust, FieldType::String(n)) => format!("Text<{n}>"),
        (Rust, FieldType::Bytes(n)) => format!("Bytes<{n}>"),
        (Rust, FieldType::List(item, n)) => format!("List<{}, {n}>", inner(item)),
        (C, FieldType::Array(item, n)) => format!("TW_ARRAY({}, {n})", inner(item)),
        (C, FieldType::String(n)) => format!("TW_STRING({n})"),
        (C, FieldType::Bytes(n)) => format!("TW_BYTES({n})"),
        (C, FieldType::List(item, n)) => format!("TW_LIST({}, {n})", inner(item)),
        (C, scalar) => format!("TW_{}", scalar.to_string().to_uppercase()),
        (Python, FieldType::Array(item, n)) => {
            format!("Annotated[list[{}], Length({n})]", inner(item))
        }
        (Python, FieldType::String(n)) => format!("Annotated[str, Capacity({n})]"),
        (Python, FieldType::Bytes(n)) => format!("Annotated[bytes, Capacity({n})]"),
        (Python, FieldType::List(item, n)) => {
            format!("Annotated[list[{}], Capacity({n})]", inner(item))
        }
        (Rust | Python, scalar) => scalar.to_string().replace("entity", "Entity"),
        (_, FieldType::Array(item, n)) => format!("array({}, {n})", inner(item)),
        (_, FieldType::String(n)) => format!("string({n})"),
        (_, FieldType::Bytes(n)) => format!("bytes({n})"),
        (_, FieldType::List(item, n)) => format!("list({}, {n})", inner(item)),
        (_, scalar) => scalar.to_string(),
    }
}

/// The source that declares one name. Names hold no quotes or backslashes, so they need no escaping.
fn declare(language: Language, Schema { kind, name, fields, .. }: &Schema, ident: &str) -> String {
    let mut members = Names::new();
    let fields = fields.iter().map(|field| {
        let (shared, member, ty) =
            (&field.name, members.take(&field.name, false), spell(language, &field.ty));
        let alias = |before: &str, after: &str| {
            if member == *shared { String::new() } else { format!("{before}\"{shared}\"{after}") }
        };
        match language {
            Language::Rust => {
                format!("{}    pub {member}: {ty},\n", alias("    #[field(name = ", ")]\n"))
            }
            Language::C => format!(",\n    ({ty}, {member}{})", alias(", .name = ", "")),
            Language::Python => format!("    {member}: {ty}{}\n", alias(" = field(name=", ")")),
            _ if member == *shared => format!("  {member}: {ty},\n"),
            _ => format!("  \"{shared}\": {ty},\n"),
        }
    });
    let (fields, kind) = (fields.collect::<String>(), kind.to_string());
    let title = kind[..1].to_uppercase() + &kind[1..];
    match language {
        Language::Rust => {
            let body = if fields.is_empty() { ";".to_owned() } else { format!(" {{\n{fields}}}") };
            format!(
                "#[derive({title}, Clone, Copy)]\n#[{kind}(name = \"{name}\", require)]\npub struct {ident}{body}"
            )
        }
        Language::C => {
            format!("TW_{}({ident}, \"{name}\", .required = true{fields});", kind.to_uppercase())
        }
        Language::Python => format!(
            "\nclass {ident}({title}, name=\"{name}\", require=True):\n{}",
            if fields.is_empty() { "    pass" } else { fields.trim_end() }
        ),
        _ => format!(
            "export const {ident} = {kind}(\"{name}\", {{\n{fields}}}, {{ require: true }});"
        ),
    }
}

pub fn declarations(language: Language, schemas: &[Schema], remarks: &[String]) -> String {
    const NUMBERS: &str = "f32, f64, i8, i16, i32, i64, u8, u16, u32, u64";
    let preamble = match language {
        Language::Rust => "#![allow(dead_code)]\n\nuse tickwright_sdk::prelude::*;".to_owned(),
        Language::C => "#pragma once\n\n#include <tickwright.h>".to_owned(),
        Language::Python => format!(
            "from typing import Annotated\n\nfrom tickwright import Capacity, Component, Entity, Event, Length, Resource, field\nfrom tickwright import {NUMBERS}"
        ),
        _ => format!(
            "import {{ array, bool, bytes, component, entity, event, list, resource, string }} from \"tickwright\";\nimport {{ {NUMBERS} }} from \"tickwright\";"
        ),
    };
    let marker = if language == Language::Python { "#" } else { "//" };
    let remarks = ["Made by `tickwright schema`. Keep the names and fields that you need."]
        .into_iter()
        .chain(remarks.iter().map(String::as_str));
    let heading = remarks.map(|remark| format!("{marker} {remark}")).collect::<Vec<_>>().join("\n");
    let mut types = Names::new();
    let declared =
        schemas.iter().map(|schema| declare(language, schema, &types.take(&schema.name, true)));
    [heading, preamble].into_iter().chain(declared).collect::<Vec<_>>().join("\n\n")
}
