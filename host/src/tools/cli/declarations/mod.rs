//! Source code that requires a game's data, for each SDK.

mod lua;
mod names;

use tickwright::{FieldType, Schema, SchemaField, build::Language};

pub use self::names::Names;

/// Writes the source, with each struct and enum before its first use.
struct Writer {
    /// C stands for C++ here, and JavaScript for TypeScript.
    language: Language,
    /// The very language, for its keywords.
    dialect: Language,
    type_names: Names,
    /// The structs and enums so far, so that fields of one type get one.
    named: Vec<(FieldType, String)>,
    blocks: Vec<String>,
}

/// A field, or a member of a struct. Names hold no quotes or backslashes, so they need no escaping.
struct Member<'a> {
    shared: &'a str,
    ty: &'a FieldType,
    is_indexed: bool,
}

impl Writer {
    /// `hint` is what a new struct or enum is named after.
    fn spell(&mut self, ty: &FieldType, hint: &str) -> String {
        use Language::{C, Python, Rust};
        let language = self.language;
        let mut inner = |item| self.spell(item, hint);
        match (language, ty) {
            (Rust | Python, FieldType::Struct(_) | FieldType::Enum(_)) => self.name_of(ty, hint),
            (C, FieldType::Struct(_) | FieldType::Enum(_)) => {
                format!("TW_TYPE({})", self.name_of(ty, hint))
            }
            (Rust, FieldType::Array(item, n)) => format!("[{}; {n}]", inner(item)),
            (Rust, FieldType::String(n)) => format!("Text<{n}>"),
            (Rust, FieldType::Bytes(n)) => format!("Bytes<{n}>"),
            (Rust, FieldType::List(item, n)) => format!("List<{}, {n}>", inner(item)),
            (Rust, FieldType::Option(value)) => format!("Optional<{}>", inner(value)),
            (C, FieldType::Array(item, n)) => format!("TW_ARRAY({}, {n})", inner(item)),
            (C, FieldType::String(n)) => format!("TW_STRING({n})"),
            (C, FieldType::Bytes(n)) => format!("TW_BYTES({n})"),
            (C, FieldType::List(item, n)) => format!("TW_LIST({}, {n})", inner(item)),
            (C, FieldType::Option(value)) => format!("TW_OPTIONAL({})", inner(value)),
            (C, scalar) => format!("TW_{}", scalar.to_string().to_uppercase()),
            (Python, FieldType::Array(item, n)) => {
                format!("Annotated[list[{}], Length({n})]", inner(item))
            }
            (Python, FieldType::String(n)) => format!("Annotated[str, Capacity({n})]"),
            (Python, FieldType::Bytes(n)) => format!("Annotated[bytes, Capacity({n})]"),
            (Python, FieldType::List(item, n)) => {
                format!("Annotated[list[{}], Capacity({n})]", inner(item))
            }
            (Python, FieldType::Option(value)) => format!("{} | None", inner(value)),
            (Rust | Python, scalar) => scalar.to_string().replace("entity", "Entity"),
            (_, FieldType::Array(item, n)) => format!("array({}, {n})", inner(item)),
            (_, FieldType::String(n)) => format!("string({n})"),
            (_, FieldType::Bytes(n)) => format!("bytes({n})"),
            (_, FieldType::List(item, n)) => format!("list({}, {n})", inner(item)),
            (_, FieldType::Option(value)) => format!("option({})", inner(value)),
            (_, FieldType::Enum(it)) => {
                format!("enumeration(\"{}\")", it.variants().collect::<Vec<_>>().join("\", \""))
            }
            (_, FieldType::Struct(it)) => {
                let members = self.members(it.members().map(Member::of_struct), hint);
                format!(
                    "struct({{\n{}  }})",
                    members.lines().map(|it| format!("  {it}\n")).collect::<String>()
                )
            }
            (_, scalar) => scalar.to_string(),
        }
    }

    /// The name of a struct or enum, which is declared here if it is new.
    fn name_of(&mut self, ty: &FieldType, hint: &str) -> String {
        if let Some((_, known)) = self.named.iter().find(|it| it.0 == *ty) {
            return known.clone();
        }
        let name = self.type_names.take(hint, true);
        let (title, repr, body) = match ty {
            FieldType::Struct(it) => {
                ("Struct", "C", self.members(it.members().map(Member::of_struct), hint))
            }
            FieldType::Enum(it) => ("Enum", "u8", self.variants(it.variants())),
            _ => return name,
        };
        self.blocks.push(match self.language {
            Language::Rust => format!(
                "#[derive(Field, Clone, Copy, Debug, PartialEq)]\n#[repr({repr})]\npub {} {name} {{\n{body}}}",
                title.to_lowercase()
            ),
            Language::C => format!("TW_{}({name}{body});", title.to_uppercase()),
            _ => format!("\nclass {name}({title}):\n{}", body.trim_end()),
        });
        self.named.push((ty.clone(), name.clone()));
        name
    }

    fn variants<'a>(&self, variants: impl Iterator<Item = &'a str>) -> String {
        let mut names = Names::new(self.dialect);
        let spell = |shared: &str| match self.language {
            Language::Rust => {
                let is_word =
                    |word: &str| word.len() > 1 && word.bytes().all(|it| it.is_ascii_lowercase());
                let name = names.take(shared, true);
                // Only for plain words does the derive's snake case lead back to the shared name.
                match shared.split('_').all(is_word) && !name.ends_with('_') {
                    true => format!("    {name},\n"),
                    false => format!("    #[field(name = \"{shared}\")]\n    {name},\n"),
                }
            }
            Language::C => match names.take(shared, false) {
                name if name == shared => format!(",\n    {name}"),
                name => format!(",\n    ({name}, .name = \"{shared}\")"),
            },
            _ => format!("    {} = \"{shared}\"\n", names.take(shared, false).to_uppercase()),
        };
        variants.map(spell).collect()
    }

    fn members<'a>(&mut self, members: impl Iterator<Item = Member<'a>>, owner: &str) -> String {
        let (mut names, mut text) = (Names::new(self.dialect), String::new());
        for Member { shared, ty, is_indexed } in members {
            let (member, ty) =
                (names.take(shared, false), self.spell(ty, &format!("{owner}.{shared}")));
            let options = |name: &str, index: &str| {
                let name = (member != shared).then(|| format!("{name}\"{shared}\""));
                name.into_iter()
                    .chain(is_indexed.then(|| index.to_owned()))
                    .collect::<Vec<_>>()
                    .join(", ")
            };
            let is_plain = member == shared && !is_indexed;
            text += &match self.language {
                Language::Rust if is_plain => format!("    pub {member}: {ty},\n"),
                Language::Rust => format!(
                    "    #[field({})]\n    pub {member}: {ty},\n",
                    options("name = ", "index")
                ),
                Language::C if is_plain => format!(",\n    ({ty}, {member})"),
                Language::C => {
                    format!(",\n    ({ty}, {member}, {})", options(".name = ", ".index = true"))
                }
                Language::Python if is_plain => format!("    {member}: {ty}\n"),
                Language::Python => {
                    format!("    {member}: {ty} = field({})\n", options("name=", "index=True"))
                }
                _ if is_plain => format!("  {member}: {ty},\n"),
                // An object would reorder a key that is a number, and drop this one.
                _ if shared == "__proto__" || shared.bytes().all(|it| it.is_ascii_digit()) => {
                    format!(
                        "  {member}: field({ty}, {{ {} }}),\n",
                        options("name: ", "index: true")
                    )
                }
                _ if is_indexed => format!("  \"{shared}\": field({ty}, {{ index: true }}),\n"),
                _ => format!("  \"{shared}\": {ty},\n"),
            };
        }
        text
    }

    fn declare(&mut self, Schema { kind, name, fields, .. }: &Schema, ident: &str) {
        let (fields, kind) =
            (self.members(fields.iter().map(Member::of_field), name), kind.to_string());
        let title = kind[..1].to_uppercase() + &kind[1..];
        self.blocks.push(match self.language {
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
        });
    }
}

impl<'a> Member<'a> {
    fn of_field(field: &'a SchemaField) -> Self {
        Self { shared: &field.name, ty: &field.ty, is_indexed: field.indexed }
    }

    fn of_struct((shared, ty): (&'a str, &'a FieldType)) -> Self {
        Self { shared, ty, is_indexed: false }
    }
}

pub fn declarations(dialect: Language, schemas: &[Schema], remarks: &[String]) -> String {
    let (language, marker) = match dialect {
        Language::Cpp => (Language::C, "//"),
        Language::TypeScript => (Language::JavaScript, "//"),
        Language::Python => (dialect, "#"),
        Language::Lua => (dialect, "--"),
        _ => (dialect, "//"),
    };
    let remarks = ["Made by `tickwright schema`. Keep the names and fields that you need."]
        .into_iter()
        .chain(remarks.iter().map(String::as_str));
    let heading = remarks.map(|remark| format!("{marker} {remark}")).collect::<Vec<_>>().join("\n");
    if language == Language::Lua {
        return format!("{heading}\n\n{}", lua::module(schemas));
    }
    const NUMBERS: &str = "f32, f64, i8, i16, i32, i64, u8, u16, u32, u64";
    let row = if dialect == Language::TypeScript { ", type Row" } else { "" };
    let preamble = match language {
        Language::Rust => "#![allow(dead_code)]\n\nuse tickwright_sdk::prelude::*;".to_owned(),
        Language::C => "#pragma once\n\n#include <tickwright.h>".to_owned(),
        Language::Python => format!(
            "from enum import Enum\nfrom typing import Annotated\n\nfrom tickwright import Capacity, Component, Entity, Event, Length, Resource, Struct, field\nfrom tickwright import {NUMBERS}"
        ),
        _ => format!(
            "import {{ array, bool, bytes, component, entity, enumeration, event, field, list, option, resource, string, struct }} from \"tickwright\";\nimport {{ {NUMBERS}{row} }} from \"tickwright\";"
        ),
    };
    let mut type_names = Names::new(dialect);
    let idents: Vec<String> = schemas.iter().map(|it| type_names.take(&it.name, true)).collect();
    let mut writer = Writer {
        language,
        dialect,
        type_names,
        named: Vec::new(),
        blocks: vec![heading, preamble],
    };
    for (schema, ident) in schemas.iter().zip(&idents) {
        writer.declare(schema, ident);
        if dialect == Language::TypeScript {
            writer.blocks.push(format!("export type {ident} = Row<typeof {ident}>;"));
        }
    }
    writer.blocks.join("\n\n")
}
