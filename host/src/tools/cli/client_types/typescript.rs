//! Types for `new Client<Game>()`.

use tickwright::{FieldType, Scalar};

use super::{Data, Kind, Member, TypeNames, members_of};

pub(super) fn blocks(all: &[Data]) -> Vec<String> {
    let names = TypeNames::new(all, "Game ReadonlyArray Record Uint8Array");
    let mut blocks = Vec::new();
    for (ty, name) in &names.nested {
        blocks.push(match ty {
            FieldType::Enum(it) => {
                format!(
                    "export type {name} = \"{}\";",
                    it.variants().collect::<Vec<_>>().join("\" | \"")
                )
            }
            _ => interface(name, &members_of(ty), &names),
        });
    }
    blocks.extend(
        all.iter().zip(&names.of_data).map(|(data, name)| interface(name, &data.members, &names)),
    );
    let list = |(key, kind): (&str, Kind)| {
        let own = all.iter().zip(&names.of_data).filter(|it| it.0.kind == kind);
        let lines: String =
            own.map(|(data, name)| format!("    \"{}\": {name};\n", data.name)).collect();
        format!("  {key}: {{\n{lines}  }};\n")
    };
    let kinds = [
        ("components", Kind::Component),
        ("resources", Kind::Resource),
        ("commands", Kind::Command),
        ("messages", Kind::Message),
    ];
    blocks.push(format!(
        "/** For `new Client<Game>()`. */\nexport interface Game {{\n{}}}",
        kinds.map(list).concat()
    ));
    blocks
}

fn interface(name: &str, members: &[Member], names: &TypeNames) -> String {
    let line = |Member { name, ty, may_be_missing }: &Member| {
        format!(
            "  readonly \"{name}\"{}: {};\n",
            if *may_be_missing { "?" } else { "" },
            spell(ty, names)
        )
    };
    match members {
        [] => format!("export type {name} = Record<string, never>;"),
        _ => format!(
            "export interface {name} {{\n{}}}",
            members.iter().map(line).collect::<String>()
        ),
    }
}

fn spell(ty: &FieldType, names: &TypeNames) -> String {
    match ty {
        FieldType::Scalar(Scalar::Bool) => "boolean".to_owned(),
        FieldType::Scalar(Scalar::U64 | Scalar::I64 | Scalar::Entity) => "bigint".to_owned(),
        FieldType::Scalar(_) => "number".to_owned(),
        FieldType::String(_) => "string".to_owned(),
        FieldType::Bytes(_) => "Uint8Array".to_owned(),
        FieldType::Array(item, _) | FieldType::List(item, _) => {
            format!("ReadonlyArray<{}>", spell(item, names))
        }
        FieldType::Option(value) => format!("{} | null", spell(value, names)),
        _ => names.of(ty).to_owned(),
    }
}
