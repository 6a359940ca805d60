//! Source code of the types that a game's client needs.

mod csharp;
mod rust;
mod typescript;

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;
use tickwright::FieldType;

use crate::{args::ClientLanguage, declarations::Names};

const HEADING: &str =
    "// Made by `tickwright schema --client`. Make it again when the game changes.";

#[derive(Deserialize)]
struct Listing {
    fields: Vec<ListedField>,
    resources: BTreeSet<String>,
    commands: Vec<ListedEvent>,
    messages: Vec<ListedEvent>,
}

#[derive(Deserialize)]
struct ListedEvent {
    name: String,
    fields: Vec<ListedField>,
}

#[derive(Deserialize)]
struct ListedField {
    #[serde(default)]
    component: String,
    field: String,
    #[serde(rename = "type")]
    ty: String,
    #[serde(default)]
    audience: String,
}

/// Each is named as the trait or interface that marks it.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Component,
    Resource,
    Command,
    Message,
}

/// A field, or a member of a struct. Names hold no quotes or backslashes, so they need no escaping.
struct Member {
    name: String,
    ty: FieldType,
    /// Whether a player can see its component without it.
    may_be_missing: bool,
}

impl Member {
    /// Its type in a language that has a missing field as an option with no value.
    fn nullable_type(&self) -> FieldType {
        let is_wrapped = self.may_be_missing && !matches!(self.ty, FieldType::Option(_));
        if is_wrapped { FieldType::Option(self.ty.clone().into()) } else { self.ty.clone() }
    }
}

struct Data {
    kind: Kind,
    name: String,
    members: Vec<Member>,
}

impl Data {
    fn new(kind: Kind, name: &str, fields: &[ListedField]) -> Result<Self> {
        let breadth = |it: &ListedField| {
            ["owner", "nearby", "everybody"].iter().position(|&name| name == it.audience)
        };
        let widest = fields.iter().filter_map(breadth).max();
        let member = |it: &ListedField| {
            Ok(Member {
                name: it.field.clone(),
                ty: it.ty.parse()?,
                may_be_missing: breadth(it) < widest,
            })
        };
        let members =
            fields.iter().filter(|it| it.ty != "tag").map(member).collect::<Result<_>>()?;
        Ok(Self { kind, name: name.to_owned(), members })
    }
}

/// Names the game's data, and then each struct and enum after the first field that has it.
struct TypeNames {
    names: Names,
    /// By the place of the data.
    of_data: Vec<String>,
    nested: Vec<(FieldType, String)>,
}

impl TypeNames {
    fn new(all: &[Data], reserved: &str) -> Self {
        let mut names = Names::reserving(reserved);
        let of_data = all.iter().map(|it| names.take(&it.name, true)).collect();
        let mut this = Self { names, of_data, nested: Vec::new() };
        for Data { name, members, .. } in all {
            for member in members {
                this.add(&member.ty, &format!("{name}.{}", member.name));
            }
        }
        this
    }

    fn add(&mut self, ty: &FieldType, hint: &str) {
        match ty {
            FieldType::Array(item, _) | FieldType::List(item, _) | FieldType::Option(item) => {
                self.add(item, hint)
            }
            FieldType::Struct(_) | FieldType::Enum(_) if self.of(ty).is_empty() => {
                self.nested.push((ty.clone(), self.names.take(hint, true)));
                for member in members_of(ty) {
                    self.add(&member.ty, &format!("{hint}.{}", member.name));
                }
            }
            _ => {}
        }
    }

    /// The name of a struct or enum.
    fn of(&self, ty: &FieldType) -> &str {
        self.nested.iter().find(|it| it.0 == *ty).map_or("", |it| &it.1)
    }
}

/// None, unless it is a struct.
fn members_of(ty: &FieldType) -> Vec<Member> {
    let FieldType::Struct(it) = ty else { return Vec::new() };
    it.members()
        .map(|(name, ty)| Member { name: name.to_owned(), ty: ty.clone(), may_be_missing: false })
        .collect()
}

pub fn client_types(language: ClientLanguage, listing: Value) -> Result<String> {
    let Listing { fields, resources, commands, messages } = serde_json::from_value(listing)?;
    let stored = fields.chunk_by(|a, b| a.component == b.component).map(|fields| {
        let name = &fields[0].component;
        Data::new(
            if resources.contains(name) { Kind::Resource } else { Kind::Component },
            name,
            fields,
        )
    });
    let commands = commands.iter().map(|it| Data::new(Kind::Command, &it.name, &it.fields));
    let messages = messages.iter().map(|it| Data::new(Kind::Message, &it.name, &it.fields));
    let all: Vec<Data> = stored.chain(commands).chain(messages).collect::<Result<_>>()?;
    let blocks = match language {
        ClientLanguage::Ts => typescript::blocks(&all),
        ClientLanguage::Rust => rust::blocks(&all),
        ClientLanguage::Csharp => csharp::blocks(&all),
    };
    Ok(format!("{HEADING}\n\n{}", blocks.join("\n\n")))
}
