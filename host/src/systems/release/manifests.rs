//! Holds each plugin's manifest against what it declares, and against the other plugins.

use std::collections::BTreeSet;

use super::{Artifacts, Build};
use crate::{
    data::schema::encode_field,
    util::{
        rejection::Rejection,
        text::{closest, printable, suggest},
    },
};

const MAX_WARNINGS: usize = 10;

/// Refuses default settings that are of the wrong type.
pub(crate) fn check_defaults(build: &Build) -> Result<(), String> {
    for field in build.settings() {
        if let Some(value) = build.package.manifest.settings.get(&field.name) {
            encode_field(&field.ty, value, &mut vec![0; field.ty.size()])
                .map_err(|why| format!("its manifest's setting `{}`: {why}", field.name))?;
        }
    }
    Ok(())
}

/// Default settings that the plugin does not take. They are no error, as they may come from a
/// sub-project's config, which the first release ignored.
pub(crate) fn unknown_defaults(plugin: &str, build: &Build) -> Vec<String> {
    let known: BTreeSet<&str> = build.settings().map(|it| it.name.as_str()).collect();
    let unknown = build.package.manifest.settings.keys().filter(|it| !known.contains(it.as_str()));
    let warning = |key: &String| {
        let remedy = suggest(key, known.iter().copied());
        format!(
            "`{plugin}` has a default for `{}`, which is none of its settings; {remedy}",
            printable(key, 80)
        )
    };
    unknown.take(MAX_WARNINGS).map(warning).collect()
}

/// Refuses the first plugin that lacks any that it needs, and lists all that it lacks.
pub(super) fn check_needs(
    artifacts: &Artifacts,
    set_aside: &BTreeSet<String>,
) -> Result<(), Rejection> {
    let builds = &artifacts.builds;
    for (plugin, build) in builds {
        let (mut plugins, mut lacks) = (vec![plugin.as_str()], Vec::new());
        for (needed, range) in &build.package.manifest.needs {
            let why = match builds.get(needed) {
                Some(other) if other.package.manifest.is_within(range) => continue,
                Some(other) => {
                    let has =
                        other.version().map_or("has no version".into(), |it| format!("is {it}"));
                    format!("{has}; use versions of the two that go together")
                }
                None if set_aside.contains(needed) => "is set aside; mend that first".to_owned(),
                None => match closest(
                    needed,
                    builds.keys().map(String::as_str).filter(|it| it != plugin),
                ) {
                    Some(other) => {
                        format!("is not there; add `{needed}.wasm`, or did it mean `{other}`?")
                    }
                    None => format!("is not there; add `{needed}.wasm`"),
                },
            };
            lacks.push(format!("`{plugin}` needs `{needed}` {range}, which {why}"));
            // What a limited plugin needs holds nobody else back.
            if !artifacts.is_limited(plugin) {
                plugins.push(needed);
            }
        }
        if !lacks.is_empty() {
            return Err(Rejection::new(plugins, lacks.join("\n  ")));
        }
    }
    Ok(())
}
