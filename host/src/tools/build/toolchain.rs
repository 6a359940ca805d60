//! Finds a Rust toolchain that can target wasm, or sets one up.

use std::{
    env,
    fs::{self, File},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use etcetera::BaseStrategy;

use super::BuildError;

/// The target on which ordinary libraries work.
pub(super) const WASI: &str = "wasm32-wasip2";
/// The target for machines that cannot get the other.
pub(super) const BARE: &str = "wasm32-unknown-unknown";
const TARGET_VARIABLE: &str = "TICKWRIGHT_RUST_TARGET";
const OVERRIDE_VARIABLE: &str = "TICKWRIGHT_RUST_TOOLCHAIN";
const CACHE_VARIABLE: &str = "TICKWRIGHT_CACHE";
/// The first version that has the wasm target on conda-forge and builds the SDK.
const CONDA_RUST: &str = "1.96.0";
/// Without a network rustup may never answer, so it gets less time when there is another way.
const RUSTUP_WAIT: Duration = Duration::from_secs(30);
/// How long a machine that has the bare target goes without asking rustup for the other again.
const RETRY_PERIOD: Duration = Duration::from_secs(24 * 3600);
const LAST_RESORT_WAIT: Duration = Duration::from_secs(600);

/// A Rust toolchain with a wasm target.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Toolchain {
    /// The folder of its programs, or `None` for whatever `PATH` leads to.
    bin: Option<PathBuf>,
    pub target: &'static str,
}

/// The targets that may be used, the better first.
fn targets() -> Result<&'static [&'static str], BuildError> {
    match &*env::var(TARGET_VARIABLE).unwrap_or_default() {
        "" => Ok(&[WASI, BARE]),
        WASI => Ok(&[WASI]),
        BARE => Ok(&[BARE]),
        _ => Err(BuildError::Failed(format!(
            "{TARGET_VARIABLE} must be {WASI} or {BARE}; mend it, or unset it"
        ))),
    }
}

impl Toolchain {
    /// Takes the first of: the folder in `TICKWRIGHT_RUST_TOOLCHAIN`, the better target, installed or from
    /// `rustup target add`, the other if it is installed, and a toolchain from micromamba, which goes into the
    /// user's cache folder. `log` is told of anything that takes time.
    pub fn find(log: &(dyn Fn(&str) + Sync)) -> Result<Self, BuildError> {
        if let Some(dir) = env::var_os(OVERRIDE_VARIABLE).filter(|dir| !dir.is_empty()) {
            return Self::at(Path::new(&dir));
        }
        let (targets, installed) =
            (targets()?, |target| Some(Self { bin: None, target }).filter(Self::has_target));
        if let Some(toolchain) = installed(targets[0]) {
            return Ok(toolchain);
        }

        let cache = cache_dir()?;
        let lock_path = cache.join("toolchain.lock");
        let lock = fs::create_dir_all(&cache).and_then(|()| File::create(&lock_path));
        // Held to the end, so that builds that start together set up one toolchain.
        let _lock = lock
            .and_then(|lock| lock.lock().map(|()| lock))
            .map_err(BuildError::io("lock", &lock_path))?;
        let own = cache.join(format!("rust-{CONDA_RUST}"));
        let finished = own.join(".finished");
        let fallback = targets.iter().find_map(|it| installed(it));
        let fallback = fallback.or_else(|| Self::at(&own).ok().filter(|_| finished.exists()));
        let asked = cache.join("asked-rustup");
        let age =
            fs::metadata(&asked).and_then(|it| it.modified()).ok().and_then(|it| it.elapsed().ok());
        if let Some(toolchain) =
            fallback.clone().filter(|_| age.is_some_and(|it| it < RETRY_PERIOD))
        {
            return Ok(toolchain);
        }

        let has_micromamba = targets.contains(&BARE)
            && succeeds(Command::new("micromamba").arg("--version"), RUSTUP_WAIT);
        let wait =
            if has_micromamba || fallback.is_some() { RUSTUP_WAIT } else { LAST_RESORT_WAIT };
        let target = targets[0];
        log(&format!(
            "Rust has no {target} target; asking rustup for it, for up to {} s",
            wait.as_secs()
        ));
        fs::write(&asked, target).map_err(BuildError::io("write", &asked))?;
        if succeeds(Command::new("rustup").args(["target", "add", target]), wait)
            && let Some(toolchain) = installed(target)
        {
            return Ok(toolchain);
        }
        if let Some(toolchain) = fallback {
            log(&format!(
                "rustup could not add it; building for {BARE}, on which fewer libraries work"
            ));
            return Ok(toolchain);
        }
        if has_micromamba {
            log(&format!(
                "rustup could not add it; installing Rust {CONDA_RUST} into {} with micromamba",
                own.display()
            ));
            _ = fs::remove_dir_all(&own);
            let mut create = Command::new("micromamba");
            create
                .args([
                    "create",
                    "--yes",
                    "--override-channels",
                    "--channel",
                    "conda-forge",
                    "--prefix",
                ])
                .arg(&own);
            create.args([format!("rust={CONDA_RUST}"), format!("rust-std-{BARE}={CONDA_RUST}")]);
            if succeeds(&mut create, LAST_RESORT_WAIT) {
                fs::write(&finished, "").map_err(BuildError::io("write", &finished))?;
                return Self::at(&own);
            }
        }
        Err(BuildError::MissingTool(format!(
            "neither rustup nor micromamba could provide the {target} target; run `rustup target add \
             {target}` where there is a network, or set {OVERRIDE_VARIABLE} to a toolchain that has it"
        )))
    }

    /// The toolchain with `bin/cargo` and `bin/rustc` in `dir`.
    pub fn at(dir: &Path) -> Result<Self, BuildError> {
        let bin = std::path::absolute(dir.join("bin")).map_err(BuildError::io("find", dir))?;
        let targets = targets()?;
        let mut choices = targets.iter().map(|target| Self { bin: Some(bin.clone()), target });
        choices.find(Self::has_target).ok_or_else(|| {
            BuildError::Failed(format!(
                "`{}` is not a Rust toolchain with the {} target; give the folder that holds \
                 `bin/rustc`, or give none to have one found",
                dir.display(),
                targets.join(" or ")
            ))
        })
    }

    /// A command for one of the toolchain's programs, such as `cargo`.
    pub fn command(&self, program: &str) -> Command {
        let Some(bin) = &self.bin else { return Command::new(program) };
        let mut command = Command::new(bin.join(program));
        let path = env::var_os("PATH").unwrap_or_default();
        if let Ok(path) = env::join_paths([bin.clone()].into_iter().chain(env::split_paths(&path)))
        {
            command.env("PATH", path);
        }
        command.env("RUSTC", bin.join("rustc"));
        command
    }

    fn has_target(&self) -> bool {
        let output = self
            .command("rustc")
            .args(["--print", "target-libdir", "--target", self.target])
            .output();
        output
            .is_ok_and(|output| Path::new(String::from_utf8_lossy(&output.stdout).trim()).is_dir())
    }
}

/// Where toolchains and compiled code are kept: `TICKWRIGHT_CACHE`, or else `tickwright` in the
/// user's cache folder.
pub fn cache_dir() -> Result<PathBuf, BuildError> {
    if let Some(dir) = env::var_os(CACHE_VARIABLE).filter(|dir| !dir.is_empty()) {
        return std::path::absolute(&dir).map_err(BuildError::io("find", Path::new(&dir)));
    }
    let base = etcetera::choose_base_strategy().map_err(|_| {
        BuildError::Failed(format!(
            "there is no home folder to keep a toolchain in; set {CACHE_VARIABLE}"
        ))
    })?;
    Ok(base.cache_dir().join("tickwright"))
}

/// Runs a command quietly, and kills it if it takes too long.
fn succeeds(command: &mut Command, limit: Duration) -> bool {
    let Ok(mut child) =
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
    else {
        return false;
    };
    let start = Instant::now();
    while start.elapsed() < limit {
        match child.try_wait() {
            Ok(None) => thread::sleep(Duration::from_millis(20)),
            Ok(Some(status)) => return status.success(),
            Err(_) => break,
        }
    }
    _ = child.kill();
    _ = child.wait();
    false
}
