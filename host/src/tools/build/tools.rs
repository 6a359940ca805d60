//! Running other people's tools, and installing pinned ones into the cache folder.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use sha2::{Digest, Sha256};

use super::{BuildError, Log, cache_dir, language::write_kit};
use crate::util::{kit, progress::with_progress};

/// The first of these programs that answers `arguments` well.
pub(super) fn find<'a>(programs: &[&'a str], arguments: &[&str]) -> Option<&'a str> {
    programs.iter().copied().find(|program| output(Command::new(program).args(arguments)).is_some())
}

/// The command that installs a tool on this system, from its names in each package manager.
pub(super) fn install_command(apt: &str, brew: &str, winget: &str) -> String {
    match std::env::consts::OS {
        "windows" => format!("winget install {winget}"),
        "macos" => format!("brew install {brew}"),
        _ => format!("sudo apt install {apt}"),
    }
}

/// What a command prints, if it succeeds.
pub(super) fn output(command: &mut Command) -> Option<String> {
    let output = command.stdin(Stdio::null()).output().ok().filter(|it| it.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).into_owned())
}

pub(super) struct Said {
    pub stdout: String,
    pub stderr: String,
}

/// If the command fails, the error is what it wrote to standard error.
pub(super) fn run(command: &mut Command, doing: &str, log: Log<'_>) -> Result<Said, String> {
    announced(doing, log, || run_quietly(command))
}

/// Does some work, and says what it is, at first and while it lasts.
pub(super) fn announced<T>(doing: &str, log: Log<'_>, work: impl FnOnce() -> T) -> T {
    let (verb, rest) = doing.split_once(' ').unwrap_or((doing, ""));
    log(&format!("{verb:>12} {rest}"));
    with_progress(|seconds| log(&format!("{verb:>12} {rest}: {seconds} s so far")), work)
}

pub(super) fn run_quietly(command: &mut Command) -> Result<Said, String> {
    let output = command
        .stdin(Stdio::null())
        .output()
        .map_err(|error| format!("cannot run {}: {error}", command.get_program().display()))?;
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it).into_owned());
    if output.status.success() { Ok(Said { stdout, stderr }) } else { Err(stderr) }
}

/// The folder of a tool, which `install` fills the first time.
pub(super) fn installed(
    name: &str,
    install: impl FnOnce(&Path) -> Result<(), BuildError>,
) -> Result<PathBuf, BuildError> {
    let tools = cache_dir()?.join("tools");
    let (dir, lock_path) = (tools.join(name), tools.join(format!("{name}.lock")));
    let finished = dir.join(".finished");
    if !finished.exists() {
        let lock = fs::create_dir_all(&tools).and_then(|()| File::create(&lock_path));
        // Builds that start together install it once.
        let _lock = lock
            .and_then(|lock| lock.lock().map(|()| lock))
            .map_err(BuildError::io("lock", &lock_path))?;
        if !finished.exists() {
            _ = fs::remove_dir_all(&dir);
            install(&dir)?;
            fs::write(&finished, "").map_err(BuildError::io("write", &finished))?;
        }
    }
    Ok(dir)
}

pub(super) fn scratch_dir() -> Result<tempfile::TempDir, BuildError> {
    tempfile::tempdir().map_err(BuildError::io("write to", &std::env::temp_dir()))
}

/// The name of something that is made from these folders of the kit, and from `inputs`. It changes with them.
pub(super) fn hashed_name(name: &str, kits: &[&str], inputs: &[u8]) -> String {
    let mut hash = Sha256::new().chain_update(env!("CARGO_PKG_VERSION")).chain_update(inputs);
    for (file, bytes) in kits.iter().flat_map(|it| kit::files(it)) {
        hash.update(file);
        hash.update(Sha256::digest(bytes));
    }
    format!("{name}-{}", hex::encode(&hash.finalize()[..8]))
}

/// The folder of what has this [`hashed_name`]. The first time, `make` gets a scratch project that has
/// these folders of the kit, and the folder to fill.
pub(super) fn made_from_kits(
    name: &str,
    kits: &[&str],
    make: impl FnOnce(&Path, &Path) -> Result<(), BuildError>,
) -> Result<PathBuf, BuildError> {
    installed(name, |dir| {
        let scratch = scratch_dir()?;
        for kit in kits {
            write_kit(kit, scratch.path())?;
        }
        fs::create_dir_all(dir).map_err(BuildError::io("write", dir))?;
        make(scratch.path(), dir)
    })
}

/// Passes a tool's words on to the log, and gives this error.
pub(super) fn explain(log: Log<'_>, error: String) -> impl FnOnce(String) -> BuildError {
    move |said| {
        said.lines().for_each(log);
        BuildError::Failed(error)
    }
}
