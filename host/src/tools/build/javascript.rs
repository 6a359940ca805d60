//! Builds a JavaScript or TypeScript project: esbuild bundles it, and an image from componentize-qjs loads it.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use serde::Deserialize;

use super::{
    BuildError, Language, Log, files,
    image::{self, Program, image_wit},
    language::SDK_FOLDER,
    package::Code,
    tools,
};
use crate::plugins::wasm::stacks::{Interpreter, SourceMap};

const COMPONENTIZE: (&str, &str) = ("componentize-qjs", "0.5.0");
const ESBUILD: (&str, &str) = ("esbuild", "0.28.2");
const NPM: &str = if cfg!(windows) { "npm.cmd" } else { "npm" };

/// The part of what `bundle.mjs` prints that says where each line came from.
#[derive(Deserialize)]
struct Bundle {
    files: Vec<String>,
    lines: Vec<Option<(u32, u32)>>,
}

fn missing_node() -> BuildError {
    let install = tools::install_command("nodejs npm", "node", "OpenJS.NodeJS.LTS");
    BuildError::MissingTool(format!("there is no Node.js 18 or later with npm; run `{install}`"))
}

fn install((package, version): (&str, &str), log: Log<'_>) -> Result<PathBuf, BuildError> {
    tools::installed(&format!("{package}-{version}"), |prefix| {
        let mut npm = Command::new(tools::find(&[NPM], &["--version"]).ok_or_else(missing_node)?);
        npm.args(["install", "--no-audit", "--no-fund", "--ignore-scripts", "--prefix"])
            .arg(prefix)
            .arg(format!("{package}@{version}"));
        let failed = format!(
            "npm could not install {package} {version}; see the errors above, and try again with a network"
        );
        tools::run(&mut npm, &format!("Installing {package} {version}"), log)
            .map(drop)
            .map_err(tools::explain(log, failed))
    })
}

fn make_image(scratch: &Path, log: Log<'_>) -> Result<Vec<u8>, BuildError> {
    // Node does not take the `\\?\` paths that the standard library gives on Windows.
    let scratch = &dunce::canonicalize(scratch).map_err(BuildError::io("find", scratch))?;
    let (package, out) = (scratch.join("plugin.wit"), scratch.join("image.wasm"));
    files::write_if_changed(&package, image_wit().as_bytes())?;
    let mut command = Command::new("node");
    command.arg(install(COMPONENTIZE, log)?.join("node_modules/componentize-qjs/cli.mjs"));
    command.args(["--sync", "--wit"]).arg(package).arg("--module-root").arg(scratch);
    command.arg("--js").arg(scratch.join(SDK_FOLDER).join("js/image.js")).arg("-o").arg(&out);
    tools::run(&mut command, "Preparing JavaScript, once", log).map_err(image::unexpected)?;
    files::read(&out)
}

pub(super) fn build(
    language: Language,
    dir: &Path,
    name: &str,
    log: Log<'_>,
) -> Result<Code, BuildError> {
    let version = tools::output(Command::new("node").arg("--version")).unwrap_or_default();
    let major = version.trim_start_matches('v').split('.').next().and_then(|it| it.parse().ok());
    major.filter(|it: &u32| *it >= 18).ok_or_else(missing_node)?;
    let image =
        image::find_or_make("js", &["js"], COMPONENTIZE.1.as_bytes(), |it| make_image(it, log))?;

    let root = std::path::absolute(dir).map_err(BuildError::io("find", dir))?;
    let mut command = Command::new("node");
    command.arg(root.join(SDK_FOLDER).join("js/bundle.mjs")).arg(install(ESBUILD, log)?).arg(&root);
    command.arg(language.marker());
    let said = tools::run(&mut command, &format!("Compiling {name}"), log)
        .map_err(tools::explain(log, BuildError::does_not_compile(dir)))?;
    said.stderr.lines().for_each(log);
    let Bundle { files, lines } = serde_json::from_str(&said.stdout).map_err(image::unexpected)?;
    let inputs = files.iter().map(|it| dir.join(it)).collect();
    let source_map = SourceMap { names: files, bundle: lines, ..SourceMap::default() };
    let program =
        Program { interpreter: Interpreter::QuickJs, text: &said.stdout, folders: &[], source_map };
    Ok(Code { inputs, ..image::load(&image, program, dir, log)? })
}
