//! Lists a crate's public items from its source, one line for each thing that a program could rely on.

use std::{collections::BTreeSet, fs, path::Path};

use quote::ToTokens;
use syn::{Attribute, FnArg, ImplItem, Item, Signature, TraitItem, UseTree, Visibility};

fn text(tokens: impl ToTokens) -> String {
    let spaced = tokens.to_token_stream().to_string();
    [
        (" <", "<"),
        ("< ", "<"),
        (" >", ">"),
        (" ,", ","),
        (" :: ", "::"),
        ("& ", "&"),
        (" (", "("),
        (" :", ":"),
    ]
    .iter()
    .fold(spaced.replace('\n', " "), |text, (from, to)| text.replace(from, to))
}

fn has(attributes: &[Attribute], wanted: &str) -> bool {
    attributes.iter().any(|it| text(&it.meta) == wanted)
}

fn is_public(visibility: &Visibility, attributes: &[Attribute]) -> bool {
    matches!(visibility, Visibility::Public(_)) && !has(attributes, "doc(hidden)")
}

/// Without the names of its parameters.
fn signature(it: &Signature) -> String {
    let types: Vec<String> = it
        .inputs
        .iter()
        .map(|it| {
            if let FnArg::Typed(it) = it {
                text(&it.ty)
            } else {
                text(it).replace("mut self", "self")
            }
        })
        .collect();
    let receiver = it
        .receiver()
        .filter(|it| it.reference.is_some() && it.mutability.is_some())
        .map_or("", |_| "mutating ");
    format!(
        "{receiver}fn {}{}({}) {}",
        it.ident,
        text(&it.generics),
        types.join(", "),
        text(&it.output)
    )
    .trim()
    .to_owned()
}

fn exported(tree: &UseTree) -> Vec<String> {
    match tree {
        UseTree::Path(it) => exported(&it.tree),
        UseTree::Group(it) => it.items.iter().flat_map(exported).collect(),
        other => vec![text(other)],
    }
}

/// A type that is not `non_exhaustive` has all its members on one line, so that adding one is a change.
fn members(
    owner: String,
    attributes: &[Attribute],
    members: Vec<String>,
    is_closed: bool,
) -> Vec<(String, String)> {
    let derives = attributes.iter().filter_map(|it| {
        Some(text(&it.meta.require_list().ok().filter(|it| it.path.is_ident("derive"))?.tokens))
    });
    let derives = derives
        .flat_map(|list| list.split(", ").map(|it| format!("impl {it}")).collect::<Vec<_>>());
    let members = if is_closed && !has(attributes, "non_exhaustive") {
        vec![format!("exactly {}", members.join(", "))]
    } else {
        members
    };
    derives.chain(members).map(|member| (owner.clone(), member)).collect()
}

fn describe(item: &Item) -> Vec<(String, String)> {
    let field = |it: &syn::Field| format!("{}: {}", text(&it.ident), text(&it.ty));
    match item {
        Item::Use(it) if is_public(&it.vis, &it.attrs) => {
            exported(&it.tree).into_iter().map(|name| (name, "is exported".to_owned())).collect()
        }
        Item::Fn(it) if is_public(&it.vis, &it.attrs) => vec![(String::new(), signature(&it.sig))],
        Item::Struct(it) if is_public(&it.vis, &it.attrs) => {
            let fields: Vec<String> =
                it.fields.iter().filter(|it| is_public(&it.vis, &it.attrs)).map(field).collect();
            members(text(&it.ident), &it.attrs, fields.clone(), fields.len() == it.fields.len())
        }
        Item::Enum(it) if is_public(&it.vis, &it.attrs) => {
            let variants = it.variants.iter().flat_map(|variant| {
                match has(&variant.attrs, "non_exhaustive") {
                    true => variant
                        .fields
                        .iter()
                        .map(|it| format!("{} {{ {}, .. }}", variant.ident, field(it)))
                        .collect(),
                    false => vec![format!(
                        "{}({})",
                        variant.ident,
                        variant.fields.iter().map(|it| text(&it.ty)).collect::<Vec<_>>().join(", ")
                    )],
                }
            });
            members(text(&it.ident), &it.attrs, variants.collect(), true)
        }
        Item::Trait(it) if is_public(&it.vis, &it.attrs) => {
            let functions = it
                .items
                .iter()
                .filter_map(|it| if let TraitItem::Fn(it) = it { Some(it) } else { None });
            members(
                text(&it.ident),
                &it.attrs,
                functions
                    .filter(|it| it.default.is_none() && !has(&it.attrs, "doc(hidden)"))
                    .map(|it| signature(&it.sig))
                    .collect(),
                true,
            )
        }
        Item::Impl(it) if !has(&it.attrs, "doc(hidden)") => {
            let owner = text(&it.self_ty)
                .split('<')
                .next()
                .unwrap()
                .rsplit("::")
                .next()
                .unwrap()
                .to_owned();
            let members = it.items.iter().filter_map(|it| match it {
                ImplItem::Fn(it) if is_public(&it.vis, &it.attrs) => Some(signature(&it.sig)),
                ImplItem::Const(it) if is_public(&it.vis, &it.attrs) => {
                    Some(format!("const {}: {}", it.ident, text(&it.ty)))
                }
                _ => None,
            });
            let implemented =
                it.trait_.iter().filter_map(|(_, path, _)| path.segments.last()).map(text);
            let is_standard = |name: &String| {
                [
                    "Default",
                    "Display",
                    "Debug",
                    "FromStr",
                    "Deref",
                    "DerefMut",
                    "Iterator",
                    "Serialize",
                    "Clock",
                    "Param",
                ]
                .contains(&name.as_str())
            };
            members
                .chain(implemented.filter(is_standard).map(|name| format!("impl {name}")))
                .map(|member| (owner.clone(), member))
                .collect()
        }
        _ => Vec::new(),
    }
}

pub fn items(source: &Path) -> BTreeSet<String> {
    let files = walkdir::WalkDir::new(source)
        .into_iter()
        .filter_entry(|it| it.file_name() != "cli")
        .flatten()
        .filter(|it| it.file_type().is_file());
    let (mut found, mut exports) = (
        Vec::new(),
        BTreeSet::from([
            String::new(),
            "Game".to_owned(),
            "Ticks".to_owned(),
            "Project".to_owned(),
            "BuildError".to_owned(),
        ]),
    );
    for file in files {
        let described = syn::parse_file(&fs::read_to_string(file.path()).unwrap())
            .unwrap()
            .items
            .iter()
            .flat_map(describe)
            .collect::<Vec<_>>();
        let is_root = ["lib.rs", "server/net/mod.rs", "tools/build/mod.rs"]
            .iter()
            .any(|it| file.path() == source.join(it));
        let (uses, others): (Vec<_>, Vec<_>) =
            described.into_iter().partition(|(_, member)| member == "is exported");
        exports.extend(uses.iter().filter(|_| is_root).map(|(name, _)| name.clone()));
        found.extend(others.into_iter().chain(uses.into_iter().filter(|_| is_root)));
    }
    found
        .into_iter()
        .filter(|(owner, _)| exports.contains(owner))
        .map(|(owner, member)| format!("{owner} {member}").trim().to_owned())
        .collect()
}
