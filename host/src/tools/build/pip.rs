//! Installs a pinned Python package, in an environment of its own in the cache folder.

use std::{path::PathBuf, process::Command};

use super::{BuildError, Log, tools};

const PROGRAMS: &str = if cfg!(windows) { "Scripts" } else { "bin" };
/// What Python may be called. Its Windows installer puts only `py` on `PATH`.
pub(super) const PYTHONS: [&str; 3] = ["python3", "python", "py"];

/// Gives the folder of the environment's programs.
pub(super) fn installed(package: &str, version: &str, log: Log<'_>) -> Result<PathBuf, BuildError> {
    let venv = tools::installed(&format!("{package}-{version}"), |venv| {
        let check = ["-c", "import ensurepip, sys; sys.exit(sys.version_info < (3, 9))"];
        let python = tools::find(&PYTHONS, &check).ok_or_else(|| {
            let install =
                tools::install_command("python3 python3-venv", "python", "Python.Python.3.13");
            BuildError::MissingTool(format!(
                "there is no Python 3.9 or later with pip, to install {package}; run `{install}`"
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
