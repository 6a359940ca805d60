//! Puts a server together from the library's parts, and runs it.

use std::{
    collections::BTreeSet,
    fs,
    net::{Ipv4Addr, SocketAddr},
    path::{Path, PathBuf},
    sync::mpsc::Sender,
};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::json;
use tickwright::{
    Driver, DriverEvent, FaultKind, KeyFile, Keys, PluginFolder, Snapshot, StateDir,
    net::{Admin, AdminOptions, Agones, Certificate, Listener},
};

use crate::{
    args::{RunArgs, RunOptions},
    characters, compiler,
    console::Console,
    reporter::Reporter,
    signals::Signals,
};

const TOKEN_VARIABLE: &str = "TICKWRIGHT_ADMIN_TOKEN";
/// The ports that `dev` tries first, for the admin API and for players.
pub const DEV_PORTS: [u16; 2] = [7710, 7711];

/// What sets `dev` and `run` apart.
#[derive(Clone)]
pub struct RunMode {
    pub watch: bool,
    pub web: Option<PathBuf>,
    /// Opens both ports on loopback, even if not told to.
    pub is_dev: bool,
    pub signals: Signals,
    /// If it is one of several shards in this process, where it says that it has started.
    pub started: Option<Sender<()>>,
}

pub fn run(args: &RunArgs, console: &Console) -> Result<()> {
    if let Some(web) = &args.web {
        ensure!(
            web.is_dir(),
            "there is no folder `{}`; give `--web` the one with index.html",
            web.display()
        );
    }
    let signals = Signals::handle().context("cannot handle signals")?;
    let (watch, web) = (!args.no_watch, args.web.clone());
    let mode = RunMode { watch, web, is_dev: false, signals, started: None };
    serve(&args.dir, &args.options, &mode, console)
}

pub fn admin_token(file: Option<&Path>) -> Result<Option<String>> {
    let bytes = match file {
        Some(file) => fs::read(file)
            .with_context(|| format!("cannot read the token file `{}`", file.display()))?,
        None => std::env::var(TOKEN_VARIABLE).unwrap_or_default().into_bytes(),
    };
    // Windows PowerShell's `>` writes UTF-16, with the mark that this call follows.
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    let token = text.trim();
    ensure!(
        token.bytes().all(|it| it.is_ascii_graphic()),
        "the admin token must be one word of ASCII; choose another"
    );
    Ok(Some(token.to_owned()).filter(|it| file.is_some() || !it.is_empty()))
}

pub fn serve(dir: &Path, options: &RunOptions, mode: &RunMode, console: &Console) -> Result<()> {
    let (agones, certificate) = (Agones::from_env()?, certificate(options, mode)?);
    let shard = options.shard.clone().filter(|_| mode.started.is_some());
    let mut reporter = Reporter::new(console.clone(), options.json).of_shard(shard);
    let start = || start(dir, options, mode, &reporter);
    let mut driver = agones.as_ref().map_or_else(start, |agones| agones.while_starting(start))?;
    let door = driver.host().door();
    let _keys =
        options.keys.as_ref().map(|file| KeyFile::follow(file, door.clone())).transpose()?;
    let has_certificate = certificate.is_some();
    let (admin, listener) = open_ports(&mut driver, options, mode, certificate)?;
    if let Some(dir) = &options.record {
        driver.record(dir)?;
    }
    mode.signals.add_host(driver.remote(), door);

    let remote = driver.remote();
    driver.run_for(0, |event| reporter.observe(event, &remote));
    reporter.ready(
        driver.host(),
        admin.as_ref().map(Admin::address),
        listener.as_ref().map(Listener::address),
        has_certificate,
        mode.web.as_deref().is_some_and(Path::is_dir),
    );
    if let Some(agones) = &agones {
        agones.report(driver.host(), &driver.health());
    }
    if let Some(started) = &mode.started {
        _ = started.send(());
    }
    let ticks = options.ticks.unwrap_or(u64::MAX);
    if options.sprint {
        remote.start_sprint(ticks)?;
    }
    let mut unrepeatable = BTreeSet::new();
    let observe = |event: DriverEvent<'_>| {
        if let DriverEvent::Ticked { host, .. } = event {
            let found = host.report().faults.iter().filter(|it| it.kind == FaultKind::Verify);
            unrepeatable.extend(found.map(|it| it.system.to_string()));
        }
        reporter.observe(event, &remote);
        if let (DriverEvent::Heartbeat { host, health, .. }, Some(agones)) = (event, &agones) {
            agones.report(host, health);
        }
    };
    let saved = match &agones {
        Some(agones) => {
            agones.while_running(remote.clone(), || driver.run_for(ticks, observe));
            agones.while_starting(|| driver.finish())
        }
        None => {
            driver.run_for(ticks, observe);
            driver.finish()
        }
    };
    match (&saved, driver.host().ticks()) {
        (Ok(Some(file)), tick) => {
            tracing::info!("saved `{}`", file.display());
            reporter
                .print(&json!({"event": "snapshot", "tick": tick, "file": file.to_string_lossy()}));
        }
        (Err(why), tick) => reporter
            .print(&json!({"event": "snapshot-failed", "tick": tick, "reason": why.to_string()})),
        (Ok(None), _) => {}
    }
    reporter.summary(driver.host(), &remote);
    drop(driver);
    if let Some(listener) = listener {
        listener.close();
    }
    if let Some(agones) = &agones {
        agones.shut_down();
    }
    saved.context(if options.state.is_some() {
        "the last snapshot was not saved"
    } else {
        "not all was saved"
    })?;
    ensure!(
        unrepeatable.is_empty(),
        "`--verify` found results that do not repeat, in `{}`; the faults above say in which data",
        Vec::from_iter(unrepeatable).join("`, `")
    );
    Ok(())
}

fn start(dir: &Path, options: &RunOptions, mode: &RunMode, reporter: &Reporter) -> Result<Driver> {
    // Mistakes that are quick to find come before a compile that may be slow.
    if let Some(file) = &options.keys {
        Keys::read(file)?;
    }
    let store_folder = options.shared_folder.as_deref().or(options.state.as_deref());
    let store = characters::store(options.characters.as_deref(), store_folder)?;
    ensure!(
        options.change_store.is_none() || store.is_some(),
        "`--change-store` has no store to change to; add `--characters URL` or `--state DIR`, or drop it"
    );
    let overrides = options.clone();
    let folder = PluginFolder::open_with(dir, options.config.as_deref(), move |config| {
        overrides.override_settings(config)
    })?;
    let mut state = options.state.as_ref().map(StateDir::open).transpose()?;
    if let (Some(state), Some(file)) = (&mut state, &options.restore) {
        state.spare(file);
    }
    let saved = match (&options.restore, &mut state) {
        (Some(file), _) => Some((Snapshot::open(file)?, file.clone())),
        (None, Some(state)) => state.newest()?,
        (None, None) => None,
    };
    let mut builder = folder.host_builder().compiler(compiler::program()?).verify(options.verify);
    if let Some((snapshot, file)) = saved {
        let passed_over: Vec<_> =
            state.iter().flat_map(StateDir::damaged).map(Path::to_string_lossy).collect();
        let mut event = json!({"event": "restored", "tick": snapshot.tick(), "file": file.to_string_lossy(), "damaged": passed_over});
        let mut logged = "";
        if let Some(recovery) = state.as_ref().and_then(StateDir::recovery) {
            event["log"] = json!(recovery);
            logged = if recovery.snapshot_tick == snapshot.tick() { "" } else { " and its log" };
        }
        tracing::info!(tick = snapshot.tick(), "restoring `{}`{logged}", file.display());
        reporter.print(&event);
        builder = builder.restore(snapshot);
    }
    let mut driver = Driver::new(builder.build()?);
    let follow = if mode.watch { Driver::watch } else { Driver::reload_on_request };
    follow(&mut driver, folder).context("cannot start the thread that watches for changes")?;
    if let Some(store) = store {
        driver.keep_characters(match options.change_store {
            Some(old_id) => store.replacing(old_id),
            None => store,
        })?;
    }
    if let Some(state) = state {
        driver.keep_state(state).context("cannot start the thread that saves")?;
    }
    Ok(driver)
}

fn certificate(options: &RunOptions, mode: &RunMode) -> Result<Option<Certificate>> {
    let certificate = match options.tls_cert.as_ref().zip(options.tls_key.as_ref()) {
        Some((chain, key)) => Certificate::from_files(chain, key)?,
        None if options.self_signed || mode.is_dev => Certificate::self_signed()?,
        None => return Ok(None),
    };
    ensure!(
        options.listen.is_some() || mode.is_dev,
        "a certificate is for the players' port; add `--listen ADDR`, or drop it"
    );
    Ok(Some(certificate))
}

fn open_ports(
    driver: &mut Driver,
    options: &RunOptions,
    mode: &RunMode,
    certificate: Option<Certificate>,
) -> Result<(Option<Admin>, Option<Listener>)> {
    fn open<T>(
        flag: &str,
        given: Option<SocketAddr>,
        usual: Option<u16>,
        mut bind: impl FnMut(SocketAddr) -> std::io::Result<T>,
    ) -> Result<Option<T>> {
        let loopback = |port| SocketAddr::from((Ipv4Addr::LOCALHOST, port));
        let Some(address) = given.or(usual.map(loopback)) else { return Ok(None) };
        let bound = bind(address)
            .or_else(|error| if given.is_none() { bind(loopback(0)) } else { Err(error) });
        bound.map(Some).map_err(|error| match error.raw_os_error() {
            Some(_) => {
                anyhow!("cannot listen on {address}: {error}; give `--{flag}` another address")
            }
            None => error.into(),
        })
    }
    let [admin_port, play_port] = DEV_PORTS.map(|port| mode.is_dev.then_some(port));
    allow_many_sockets();
    let door = driver.host().door();
    let listener = open("listen", options.listen, play_port, |address| match &certificate {
        Some(certificate) => {
            Listener::bind_with_certificate(address, door.clone(), certificate.clone())
        }
        None => Listener::bind(address, door.clone()),
    })?;
    if listener.is_some() && options.keys.is_none() && mode.web.is_none() && !mode.is_dev {
        tracing::warn!(
            "with no `--keys`, the key is a random one, and nobody else can issue a ticket"
        );
    }
    let mut admin = AdminOptions::default();
    admin.token = admin_token(options.admin_token_file.as_deref())?;
    admin.web = mode.web.clone().zip(listener.as_ref().map(Listener::address));
    let admin = open("admin", options.admin, admin_port, |address| {
        Admin::bind(address, driver, admin.clone())
    })?;
    ensure!(
        admin.is_some() || options.admin_token_file.is_none(),
        "`--admin-token-file` guards nothing; add `--admin ADDR`, or drop it"
    );
    Ok((admin, listener))
}

/// The usual soft limit of 1,024 descriptors is less than a full shard needs.
pub fn allow_many_sockets() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        /// macOS reports no hard limit, and may refuse a soft one above this.
        const MACOS_OPEN_MAX: u64 = 10_240;
        let limit = getrlimit(Resource::Nofile);
        let wanted = limit.maximum.unwrap_or(MACOS_OPEN_MAX);
        let current = limit.current.map(|it| it.max(wanted));
        _ = setrlimit(Resource::Nofile, Rlimit { current, ..limit });
    }
}
