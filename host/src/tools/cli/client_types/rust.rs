//! Types for the crate `tickwright-client`.

use tickwright::{FieldType, Scalar};

use super::{Data, Member, TypeNames, members_of};
use crate::declarations::Names;

const KEYWORDS: &str = "abstract as async await become box break const continue crate do dyn else enum extern false final fn for gen \
    if impl in let loop macro match mod move mut override priv pub ref return self static struct super trait true try type typeof \
    unsafe unsized use virtual where while yield";

const DERIVES: &str = "Clone, Debug, PartialEq, serde::Deserialize, serde::Serialize";

pub(super) fn blocks(all: &[Data]) -> Vec<String> {
    let names = TypeNames::new(all, "Option Self String Vec");
    let mut blocks = vec!["#![allow(dead_code, non_camel_case_types)]".to_owned()];
    for (ty, name) in &names.nested {
        let FieldType::Enum(it) = ty else {
            blocks.push(structure(name, &members_of(ty), &names));
            continue;
        };
        let mut taken = Names::reserving("Self");
        let variant = |shared| {
            format!("    #[serde(rename = \"{shared}\")]\n    {},\n", taken.take(shared, true))
        };
        let variants: String = it.variants().map(variant).collect();
        blocks.push(format!("#[derive(Copy, Eq, {DERIVES})]\npub enum {name} {{\n{variants}}}"));
    }
    for (Data { kind, name: shared, members }, name) in all.iter().zip(&names.of_data) {
        blocks.push(structure(name, members, &names));
        blocks.push(format!("impl tickwright_client::{kind:?} for {name} {{\n    const NAME: &str = \"{shared}\";\n}}"));
    }
    blocks
}

fn structure(name: &str, members: &[Member], names: &TypeNames) -> String {
    let mut taken = Names::reserving(KEYWORDS);
    let line = |member: &Member| {
        let shared = &member.name;
        let (name, spelt) = (taken.take(shared, false), spell(&member.nullable_type(), names));
        let rename = if name == *shared {
            String::new()
        } else {
            format!("    #[serde(rename = \"{shared}\")]\n")
        };
        format!("{rename}    pub {name}: {spelt},\n")
    };
    format!(
        "#[derive({DERIVES})]\npub struct {name} {{\n{}}}",
        members.iter().map(line).collect::<String>()
    )
}

fn spell(ty: &FieldType, names: &TypeNames) -> String {
    match ty {
        FieldType::Scalar(Scalar::Entity) => "tickwright_client::EntityId".to_owned(),
        FieldType::Scalar(_) => ty.to_string(),
        FieldType::String(_) => "String".to_owned(),
        FieldType::Bytes(_) => "Vec<u8>".to_owned(),
        FieldType::Array(item, _) | FieldType::List(item, _) => {
            format!("Vec<{}>", spell(item, names))
        }
        FieldType::Option(value) => format!("Option<{}>", spell(value, names)),
        _ => names.of(ty).to_owned(),
    }
}
