//! Builds a Python project with componentize-py.

use std::{fs, path::Path, process::Command};

use super::{
    BuildError, Log, language::SDK_FOLDER, output::write_if_changed, python_glue, tools, wit,
};

const VERSION: &str = "0.25.1";
const SCRIPTS: &str = if cfg!(windows) { "Scripts" } else { "bin" };

fn install(venv: &Path, log: Log<'_>) -> Result<(), BuildError> {
    let python = tools::find(
        &["python3", "python"],
        &["-c", "import ensurepip, sys; sys.exit(sys.version_info < (3, 9))"],
    );
    let python = python.ok_or_else(|| {
        BuildError::MissingTool(
            "there is no Python 3.9 or later with pip; run `sudo apt install python3 python3-venv`"
                .to_owned(),
        )
    })?;
    let doing = format!("Installing componentize-py {VERSION}");
    let mut pip = Command::new(venv.join(SCRIPTS).join("python"));
    pip.args(["-m", "pip", "install", "--quiet", "--disable-pip-version-check"])
        .arg(format!("componentize-py=={VERSION}"));
    let installed = tools::run(
        Command::new(python).args(["-m", "venv"]).arg(venv),
        "Making a Python environment",
        log,
    )
    .and_then(|_| tools::run(&mut pip, &doing, log));
    installed.map(drop).map_err(tools::explain(log, format!("pip could not install componentize-py {VERSION}; see the errors above, and try again with a network")))
}

pub(super) fn build(
    dir: &Path,
    name: &str,
    out: &Path,
    log: Log<'_>,
) -> Result<Vec<u8>, BuildError> {
    let venv = tools::installed(&format!("componentize-py-{VERSION}"), |venv| install(venv, log))?;
    // That version never frees a `list<u8>` that it passes to the host. It does free a list of an alias.
    let respelt = wit()
        .replace(": list<u8>", ": list<byte>")
        .replace("use types.{", "use types.{byte, ")
        .replace("type port = u32;", "type port = u32; type byte = u8;");
    let package = format!("{SDK_FOLDER}/python.wit");
    write_if_changed(&dir.join(&package), respelt.as_bytes())?;

    let mut command = Command::new(venv.join(SCRIPTS).join("componentize-py"));
    // The SDK tells the author's files from its own by their being in the first folder.
    command.current_dir(dir).env_remove("VIRTUAL_ENV").args([
        "--quiet",
        "-d",
        &package,
        "-w",
        "plugin",
        "componentize",
        "-p",
        ".",
        "-p",
    ]);
    command.arg(format!("{SDK_FOLDER}/python")).args(["tickwright_entry", "-o"]).arg(out);
    // The SDK puts an author's mistake on one line, among the tool's own backtraces.
    let brief = |said: String| {
        said.lines()
            .find_map(|line| line.split_once("BuildError: "))
            .map_or(said.clone(), |(_, mistake)| mistake.to_owned())
    };
    tools::run(&mut command, &format!("Compiling {name}"), log)
        .map_err(brief)
        .map_err(tools::explain(log, BuildError::does_not_compile(dir)))?;
    let mut component = fs::read(out).map_err(BuildError::io("read", out))?;
    match python_glue::free_empty_lists(&mut component) {
        Ok(1..) => Ok(component),
        _ => Err(BuildError::Failed(format!(
            "`{}` does not make what componentize-py {VERSION} does; delete that folder, and build again",
            venv.display()
        ))),
    }
}
