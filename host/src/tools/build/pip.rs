//! Installs a pinned Python package, in an environment of its own in the cache folder.

use std::{path::PathBuf, process::Command};

use super::{BuildError, Log, tools};

const PROGRAMS: &str = if cfg!(windows) { "Scripts" } else { "bin" };

/// Gives the folder of the environment's programs.
pub(super) fn installed(package: &str, version: &str, log: Log<'_>) -> Result<PathBuf, BuildError> {
    let venv = tools::installed(&format!("{package}-{version}"), |venv| {
        let check = ["-c", "import ensurepip, sys; sys.exit(sys.version_info < (3, 9))"];
        let python = tools::find(&["python3", "python"], &check).ok_or_else(|| {
            BuildError::MissingTool(format!(
                "there is no Python 3.9 or later with pip, to install {package}; run `sudo apt install python3 python3-venv`"
            ))
        })?;
        let mut pip = Command::new(venv.join(PROGRAMS).join("python"));
        pip.args(["-m", "pip", "install", "--quiet", "--disable-pip-version-check"])
            .arg(format!("{package}=={version}"));
        let failed = format!(
            "pip could not install {package} {version}; see the errors above, and try again with a network"
        );
        tools::run(
            Command::new(python).args(["-m", "venv"]).arg(venv),
            "Making a Python environment",
            log,
        )
        .and_then(|_| tools::run(&mut pip, &format!("Installing {package} {version}"), log))
        .map(drop)
        .map_err(tools::explain(log, failed))
    })?;
    Ok(venv.join(PROGRAMS))
}
