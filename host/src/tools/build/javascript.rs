//! Builds a JavaScript project with componentize-qjs.

use std::{fs, path::Path, process::Command};

use super::{BuildError, Log, language::SDK_FOLDER, output::write_if_changed, tools, wit};

const VERSION: &str = "0.5.0";
const NPM: &str = if cfg!(windows) { "npm.cmd" } else { "npm" };
const MAIN: &str = "import \"./js/globals.js\";\nimport \"../plugin.js\";\nexport { systems } from \"./js/exports.js\";\n";
/// The tool has no aliases, so this is how `tickwright` comes to be importable.
const PACKAGE: &str = "export * from \"../../.tickwright/js/index.js\";\n";

pub(super) fn build(
    dir: &Path,
    name: &str,
    out: &Path,
    log: Log<'_>,
) -> Result<Vec<u8>, BuildError> {
    let missing = || {
        BuildError::MissingTool(
            "there is no Node.js 18 or later with npm; run `sudo apt install nodejs npm`"
                .to_owned(),
        )
    };
    let node =
        tools::find(&["node"], &["-e", "process.exit(+(parseInt(process.versions.node) < 18))"])
            .ok_or_else(missing)?;
    let tool = tools::installed(&format!("componentize-qjs-{VERSION}"), |prefix| {
        let mut npm = Command::new(tools::find(&[NPM], &["--version"]).ok_or_else(missing)?);
        npm.args(["install", "--no-audit", "--no-fund", "--ignore-scripts", "--prefix"])
            .arg(prefix)
            .arg(format!("componentize-qjs@{VERSION}"));
        let failed = format!(
            "npm could not install componentize-qjs {VERSION}; see the errors above, and try again with a network"
        );
        tools::run(&mut npm, &format!("Installing componentize-qjs {VERSION}"), log)
            .map(drop)
            .map_err(tools::explain(log, failed))
    })?;
    let root =
        std::path::absolute(dir).and_then(fs::canonicalize).map_err(BuildError::io("find", dir))?;
    let (main, package) =
        (root.join(SDK_FOLDER).join("main.js"), root.join(SDK_FOLDER).join("plugin.wit"));
    write_if_changed(&main, MAIN.as_bytes())?;
    write_if_changed(&package, wit().as_bytes())?;
    write_if_changed(&root.join("node_modules/tickwright/index.js"), PACKAGE.as_bytes())?;

    let mut command = Command::new(node);
    command
        .arg(tool.join("node_modules/componentize-qjs/cli.mjs"))
        .args(["--sync", "--wit"])
        .arg(package);
    command.arg("--module-root").arg(&root).arg("--js").arg(main).arg("-o").arg(out);
    tools::run(&mut command, &format!("Compiling {name}"), log)
        .map_err(tools::explain(log, BuildError::does_not_compile(dir)))?;
    fs::read(out).map_err(BuildError::io("read", out))
}
