//! Runs several shards of one game in this process, to try transfers and characters.

use std::{
    collections::BTreeSet,
    fs,
    net::{Ipv4Addr, SocketAddr, TcpListener},
    path::Path,
    sync::mpsc,
    thread,
};

use anyhow::{Context, Result, anyhow, ensure};
use tickwright::{Config, Keys};

use crate::{
    args::RunOptions,
    console::Console,
    run::{DEV_PORTS, RunMode, serve},
};

const MAX_SHARDS: usize = 16;

/// Holds a port for the shard with this number. Each has its ports two above the one before, if free.
fn reserve(given: Option<SocketAddr>, usual: u16, number: u16) -> Result<TcpListener> {
    let first = given.unwrap_or((Ipv4Addr::LOCALHOST, usual).into());
    let port = if first.port() == 0 { 0 } else { first.port().saturating_add(2 * number) };
    let must_be_that = given.is_some() && number == 0;
    TcpListener::bind((first.ip(), port))
        .or_else(|error| if must_be_that { Err(error) } else { TcpListener::bind((first.ip(), 0)) })
        .with_context(|| format!("cannot listen on {first}; give another address"))
}

/// The options of each shard. They share keys and a store, which are in `scratch` unless `shared` has them.
fn plan(names: &[String], shared: &RunOptions, scratch: &Path) -> Result<Vec<RunOptions>> {
    ensure!(
        names.len() <= MAX_SHARDS && BTreeSet::from_iter(names).len() == names.len(),
        "give `--shards` at most {MAX_SHARDS} names, each once"
    );
    for name in names {
        // Each names a folder too.
        let mut config = Config::default();
        config.door.shard.clone_from(name);
        config.validate()?;
        ensure!(
            !name.starts_with('.'),
            "`{name}` cannot name a shard here; begin it with a letter"
        );
    }
    let mut shared = shared.clone();
    if shared.keys.is_none() {
        let file = shared.keys.insert(scratch.join("keys"));
        fs::write(file, Keys::generate_line("dev")?).context("cannot write a temporary file")?;
    }
    shared.shared_folder = Some(shared.state.as_deref().unwrap_or(scratch).to_owned());

    let (mut all, mut reserved) = (Vec::new(), Vec::new());
    for (number, name) in (0..).zip(names) {
        let admin = reserve(shared.admin, DEV_PORTS[0], number)?;
        let listen = reserve(shared.listen, DEV_PORTS[1], number)?;
        all.push(RunOptions {
            shard: Some(name.clone()),
            admin: Some(admin.local_addr()?),
            listen: Some(listen.local_addr()?),
            state: shared.state.as_ref().map(|it| it.join(name)),
            record: shared.record.as_ref().map(|it| it.join(name)),
            ..shared.clone()
        });
        reserved.push((admin, listen));
    }
    let urls: Vec<String> =
        all.iter().flat_map(|it| it.listen).map(|it| format!("ws://{it}/play")).collect();
    for (options, own) in all.iter_mut().zip(names) {
        let others = names.iter().zip(&urls).filter(|it| it.0 != own);
        options.other_shards = others.map(|(name, url)| (name.clone(), url.clone())).collect();
    }
    Ok(all)
}

/// Returns once all have stopped. If one fails, the others stop.
pub fn serve_all(
    names: &[String],
    dir: &Path,
    options: &RunOptions,
    mode: &RunMode,
    console: &Console,
) -> Result<()> {
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let all = plan(names, options, scratch.path())?;
    thread::scope(|scope| {
        let mut threads = Vec::new();
        for (name, options) in names.iter().zip(&all) {
            let (started, has_started) = mpsc::channel();
            let mode = RunMode { started: Some(started), ..mode.clone() };
            threads.push(scope.spawn(move || {
                let _span = tracing::error_span!("shard", name = %name).entered();
                let result = serve(dir, options, &mode, console)
                    .with_context(|| format!("the shard `{name}`"));
                result.inspect_err(|_| mode.signals.stop_all())
            }));
            // The next one then finds the plugins compiled.
            if has_started.recv().is_err() {
                break;
            }
        }
        let results: Vec<_> = threads.into_iter().map(|it| it.join()).collect();
        results
            .into_iter()
            .try_for_each(|it| it.unwrap_or_else(|_| Err(anyhow!("a shard panicked"))))
    })
}
