//! A Lua module that requires a game's data, with annotations for the Lua language server.

use std::fmt::Write;

use tickwright::{FieldType, Schema, build::Language};

use super::Names;

const KEYWORDS: &str = "and break do else elseif end false for function goto if in local nil not or repeat return then true until while";

/// A key of a table. Names hold no quotes or backslashes, so they need no escaping.
fn key(name: &str) -> String {
    let is_identifier = name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_')
        && !name.starts_with(|it: char| it.is_ascii_digit())
        && KEYWORDS.split(' ').all(|it| it != name);
    if is_identifier { name.to_owned() } else { format!("[\"{name}\"]") }
}

fn joined(parts: impl Iterator<Item = String>, separator: &str) -> String {
    parts.collect::<Vec<_>>().join(separator)
}

fn spell(ty: &FieldType) -> String {
    match ty {
        FieldType::Array(item, n) => format!("tw.array({}, {n})", spell(item)),
        FieldType::List(item, n) => format!("tw.list({}, {n})", spell(item)),
        FieldType::String(n) => format!("tw.string({n})"),
        FieldType::Bytes(n) => format!("tw.bytes({n})"),
        FieldType::Option(value) => format!("tw.option({})", spell(value)),
        FieldType::Enum(it) => {
            format!("tw.enum({})", joined(it.variants().map(|it| format!("\"{it}\"")), ", "))
        }
        FieldType::Struct(it) => {
            let members =
                it.members().map(|(name, ty)| format!("{{ {} = {} }}", key(name), spell(ty)));
            format!("tw.struct({{ {} }})", joined(members, ", "))
        }
        scalar => format!("tw.{scalar}"),
    }
}

/// The type that the language server is told.
fn annotation(ty: &FieldType) -> String {
    match ty {
        FieldType::String(_) | FieldType::Bytes(_) => "string".to_owned(),
        FieldType::Array(item, _) | FieldType::List(item, _) => format!("({})[]", annotation(item)),
        FieldType::Option(value) => format!("{}|nil", annotation(value)),
        FieldType::Enum(it) => joined(it.variants().map(|it| format!("\"{it}\"")), "|"),
        FieldType::Struct(it) => {
            let members =
                it.members().map(|(name, ty)| format!("{}: {}", key(name), annotation(ty)));
            format!("{{ {} }}", joined(members, ", "))
        }
        scalar => match &*scalar.to_string() {
            "bool" => "boolean",
            "f32" | "f64" => "number",
            "entity" => "tw.Entity",
            _ => "integer",
        }
        .to_owned(),
    }
}

pub fn module(schemas: &[Schema]) -> String {
    let mut text = "local tw = require(\"tickwright\")\n\nlocal game = {}\n".to_owned();
    let mut names = Names::new(Language::Lua);
    for Schema { kind, name, fields, .. } in schemas {
        let ident = names.take(name, true);
        _ = writeln!(text, "\n---@class {ident}");
        for field in fields {
            // The word keeps a field that is called `private`, say, from being read as a scope.
            _ = writeln!(text, "---@field public {} {}", key(&field.name), annotation(&field.ty));
        }
        _ = writeln!(text, "\n---@type tw.View<{ident}>\ngame.{ident} = tw.{kind}(\"{name}\", {{");
        for field in fields {
            let (key, ty) = (key(&field.name), spell(&field.ty));
            _ = match field.indexed {
                true => writeln!(text, "  {key} = tw.field({ty}, {{ index = true }}),"),
                false => writeln!(text, "  {key} = {ty},"),
            };
        }
        text += "}, { require = true })\n";
    }
    text + "\nreturn game"
}
