//! The operator's commands on a store of characters.

use std::{
    fs,
    io::{self, Read},
    path::Path,
    time::SystemTime,
};

use anyhow::{Context, Result, ensure};
use tickwright::{CharacterEntry, CharacterStore};

use crate::{
    args::{CharactersArgs, CharactersVerb},
    console::Console,
    table::{aligned, plain},
};

/// Unlike an argument, it does not show a password to everybody on the machine.
const STORE_VARIABLE: &str = "TICKWRIGHT_CHARACTERS";

/// The store that the flag names, or else the environment, or else the one in the state folder.
pub fn store(flag: Option<&str>, state: Option<&Path>) -> Result<Option<CharacterStore>> {
    // As a folder's name, the URL would put its password on the disk.
    ensure!(
        !state.is_some_and(|it| it.starts_with("postgres:") || it.starts_with("postgresql:")),
        "`--state` takes a folder; give the database's URL to `--characters`"
    );
    let variable = std::env::var(STORE_VARIABLE).ok().filter(|it| !it.is_empty());
    let named = flag.or(variable.as_deref()).map(CharacterStore::new).transpose()?;
    Ok(named.or(state.map(CharacterStore::in_folder)))
}

pub fn characters(args: &CharactersArgs, console: &Console) -> Result<()> {
    let store = store(args.characters.as_deref(), args.state.as_deref())?.with_context(|| {
        format!("name the store with `--characters URL` or `--state DIR`, or in {STORE_VARIABLE}")
    })?;
    match &args.verb {
        CharactersVerb::List { held, json } => list(&store, *held, *json, console)?,
        CharactersVerb::Export { keys } => export(&store, keys, console)?,
        CharactersVerb::Import { file, replace } => {
            let count = store.import(&read(file)?, *replace)?;
            console.say(format!("imported {} into `{}`", counted(count), store.location()));
        }
        CharactersVerb::BreakLease { shard, force } => {
            let count = store.break_lease(shard, *force)?;
            console.say(format!("freed {}, as last saved", counted(count)));
        }
    }
    Ok(())
}

fn counted(count: usize) -> String {
    format!("{count} character{}", if count == 1 { "" } else { "s" })
}

fn export(store: &CharacterStore, keys: &[String], console: &Console) -> Result<()> {
    let held = store.export(keys, |line| console.print(line))?;
    if held > 0 {
        tracing::warn!(
            "shards hold {held} of the characters, and may have later data; for that, stop them cleanly and export again"
        );
    }
    Ok(())
}

fn read(file: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = if file == Path::new("-") {
        io::stdin().read_to_end(&mut bytes).map(|_| bytes)
    } else {
        fs::read(file)
    };
    read.with_context(|| format!("cannot read `{}`", file.display()))
}

fn list(store: &CharacterStore, only_held: bool, as_json: bool, console: &Console) -> Result<()> {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() as i64;
    let mut rows = vec![["KEY", "EPOCH", "SIZE", "SAVED", "HELD BY"].map(String::from)];
    store.list(|entry| {
        let CharacterEntry { key, epoch, shard, silent_seconds, saved_at, size } = &entry;
        if only_held && shard.is_none() {
            return;
        } else if as_json {
            return console.print(serde_json::to_string(&entry).unwrap_or_default());
        }
        let saved = match size {
            0 => "never".to_owned(),
            _ => format!("{} s ago", now.saturating_sub(*saved_at).max(0)),
        };
        let silence = silent_seconds.map(|it| format!(", silent for {it} s")).unwrap_or_default();
        let holder = shard.as_ref().map(|it| plain(it) + &silence);
        rows.push([
            plain(key),
            epoch.to_string(),
            size.to_string(),
            saved,
            holder.unwrap_or_default(),
        ]);
    })?;
    if !as_json {
        console.print(aligned(rows));
    }
    Ok(())
}
