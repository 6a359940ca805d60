//! What an operator does to the store: list, export, import, and break a lease.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};

use super::{
    CharacterStore,
    database::{Database, DatabaseError, Row, Transaction, parameters},
    tables::{IS_HOLDING, SILENCE_SECONDS, free_characters},
};
use crate::{
    data::character::{Character, is_valid_key},
    persistence::files::StoreError,
    util::text::{decode, printable, suggest},
};

/// Characters that are read at a time.
const PAGE_LENGTH: i64 = 256;

/// One character in a store.
#[doc(hidden)]
#[derive(Debug, Serialize)]
pub struct CharacterEntry {
    pub key: String,
    pub epoch: i64,
    /// The shard that holds it.
    pub shard: Option<String>,
    /// For how long that has been silent, if it is so long that it may be dead.
    pub silent_seconds: Option<i64>,
    /// In seconds since 1970 UTC.
    pub saved_at: i64,
    /// Of its JSON, in characters.
    pub size: i64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ExportLine<'a> {
    key: String,
    #[serde(borrow)]
    character: &'a RawValue,
}

pub(super) fn export_line(key: &str, json: &str) -> String {
    format!(r#"{{"key":{},"character":{json}}}"#, Value::from(key))
}

/// Gives `visit` each row of a statement whose first column is the key. `$1` is the key before
/// the first that it may give, and `$2` how many.
fn visit_in_pages(
    database: &mut dyn Database,
    sql: &str,
    mut visit: impl FnMut(&Row),
) -> Result<(), DatabaseError> {
    let mut last = String::new();
    loop {
        let rows = database.query(sql, parameters![&*last, PAGE_LENGTH])?;
        let Some(key) = rows.last().and_then(|it| it.text(0)) else { return Ok(()) };
        last = key.to_owned();
        for row in &rows {
            visit(row);
        }
    }
}

/// A part of a text with blanks for all before it, so that an error has the text's line and column.
fn in_place(part: &str, text: &str) -> String {
    let before = text.bytes().take(part.as_ptr().addr() - text.as_ptr().addr());
    before.map(|it| if it == b'\n' { '\n' } else { ' ' }).chain(part.chars()).collect()
}

/// The keys and the JSON of an export, all checked.
fn parse_export(file: &[u8]) -> Result<Vec<(String, String)>, String> {
    let (text, mut keys, mut all) = (decode(file)?, BTreeSet::new(), Vec::new());
    for line in serde_json::Deserializer::from_str(&text).into_iter() {
        let ExportLine { key, character } = line.map_err(|error| {
            format!("{error}; each line must be one object with `key` and `character`, as `characters export` writes it")
        })?;
        let refuse = |why: &str| format!("the character `{}`: {why}", printable(&key, 200));
        if !is_valid_key(&key) {
            return Err(refuse("a key is 1 to 128 bytes, with no NUL"));
        } else if !keys.insert(key.clone()) {
            return Err(refuse("it is there twice; remove one"));
        }
        let parsed = Character::from_json(character.get())
            .or_else(|_| Character::from_json(&in_place(character.get(), &text)));
        let json = parsed.map_err(|why| refuse(&why))?.to_json();
        all.push((key, json));
    }
    all.sort_unstable();
    Ok(all)
}

#[doc(hidden)]
impl CharacterStore {
    fn transact<T>(
        &self,
        kind: Transaction,
        may_create: bool,
        work: impl FnOnce(&mut dyn Database, i64) -> Result<T, DatabaseError>,
    ) -> Result<T, StoreError> {
        let run = || {
            let why = "no character has been saved there; give the game's `--characters` or `--state`, \
                       which for `dev --shards` is the folder above the shards' own";
            let mut database = self
                .open(may_create)?
                .ok_or_else(|| DatabaseError::Unusable(why.to_owned()))?
                .database;
            let now = database.begin(kind)?;
            let result = work(&mut *database, now)?;
            database.commit().map(|()| result)
        };
        run().map_err(|why| self.explain(&why))
    }

    /// In the order of their keys.
    pub fn list(&self, mut visit: impl FnMut(CharacterEntry)) -> Result<(), StoreError> {
        let sql = "SELECT key, epoch, shard, renewed_at, saved_at, CAST(length(data) AS BIGINT) \
                   FROM tickwright_characters LEFT JOIN tickwright_leases USING (lease) \
                   WHERE key > $1 ORDER BY key LIMIT $2";
        self.transact(Transaction::Read, false, |database, now| {
            visit_in_pages(database, sql, |row| {
                visit(CharacterEntry {
                    key: row.text(0).unwrap_or_default().to_owned(),
                    epoch: row.number(1).unwrap_or_default(),
                    shard: row.text(2).map(str::to_owned),
                    silent_seconds: row
                        .number(3)
                        .map(|it| now.saturating_sub(it))
                        .filter(|&it| it >= SILENCE_SECONDS),
                    saved_at: row.number(4).unwrap_or_default(),
                    size: row.number(5).unwrap_or_default(),
                });
            })
        })
    }

    /// Gives a line of JSON for each of these characters, or with no keys for all, as of one moment.
    /// Returns how many of them shards hold.
    pub fn export(
        &self,
        keys: &[String],
        mut write: impl FnMut(String),
    ) -> Result<usize, StoreError> {
        let mut held = 0;
        let mut visit = |row: &Row| {
            held += usize::from(row.number(2).is_some());
            write(export_line(row.text(0).unwrap_or_default(), row.text(1).unwrap_or_default()));
        };
        let saved = "SELECT key, data, lease FROM tickwright_characters WHERE data <> ''";
        self.transact(Transaction::Read, false, |database, _| {
            if keys.is_empty() {
                let sql = format!("{saved} AND key > $1 ORDER BY key LIMIT $2");
                return visit_in_pages(database, &sql, visit);
            }
            let lists: Vec<_> = keys.iter().map(|it| parameters![&**it]).collect();
            let found = database.each(&format!("{saved} AND key = $1"), &lists)?;
            if let Some((key, _)) = keys.iter().zip(&found).find(|it| it.1.is_empty()) {
                return Err(DatabaseError::Refused(format!(
                    "nothing is saved under `{key}`; `characters list` shows the keys"
                )));
            }
            for row in found.iter().flatten() {
                visit(row);
            }
            Ok(())
        })?;
        Ok(held)
    }

    /// Adds all characters of an export or none, and gives how many.
    pub fn import(&self, file: &[u8], replaces: bool) -> Result<usize, StoreError> {
        let all = parse_export(file)
            .map_err(|why| StoreError(format!("nothing was imported: {}", printable(&why, 600))))?;
        let sql = "INSERT INTO tickwright_characters VALUES ($1, NULL, 0, $3, $2) ON CONFLICT (key) \
                   DO UPDATE SET data = $2, saved_at = $3 \
                   WHERE tickwright_characters.lease IS NULL AND (tickwright_characters.data = '' OR $4 = 1) RETURNING epoch";
        self.transact(Transaction::Write, true, |database, now| {
            let lists = all.iter().map(|(key, json)| parameters![&**key, &**json, now, i64::from(replaces)]);
            let results = database.each(sql, &Vec::from_iter(lists))?;
            let Some(((key, _), _)) = all.iter().zip(results).find(|it| it.1.is_empty()) else {
                return Ok(all.len());
            };
            let sql = "SELECT shard FROM tickwright_characters JOIN tickwright_leases USING (lease) WHERE key = $1";
            let holder = database.query(sql, parameters![&**key])?;
            Err(DatabaseError::Refused(match holder.first().and_then(|it| it.text(0)) {
                Some(shard) => format!(
                    "nothing was imported, as the shard `{shard}` holds `{key}`; wait until its player has left, or if that shard is dead, use `break-lease`"
                ),
                None => format!("nothing was imported, as `{key}` is there already; add `--replace` to overwrite it"),
            }))
        })
    }

    /// Frees the characters of a shard, as they were last saved, and gives how many. If a dead host
    /// and a live one have that name, only the dead one's are freed.
    pub fn break_lease(&self, shard: &str, is_forced: bool) -> Result<usize, StoreError> {
        self.transact(Transaction::Write, false, |database, now| {
            let sql = format!("SELECT shard, renewed_at FROM tickwright_leases WHERE {IS_HOLDING}");
            let holders = database.query(&sql, Vec::new())?;
            let named = holders.iter().filter(|it| it.text(0) == Some(shard));
            let Some(renewed_at) = named.filter_map(|it| it.number(1)).min() else {
                let remedy = suggest(shard, BTreeSet::from_iter(holders.iter().filter_map(|it| it.text(0))));
                return Err(DatabaseError::Refused(format!("no shard `{shard}` holds any character; {remedy}")));
            };
            let silence = now.saturating_sub(renewed_at).max(0);
            let latest = match silence {
                SILENCE_SECONDS.. => now - SILENCE_SECONDS,
                _ if is_forced => i64::MAX,
                _ => {
                    return Err(DatabaseError::Refused(format!(
                        "`{shard}` wrote there {silence} s ago, and may be alive; wait until it has been silent for {SILENCE_SECONDS} s, or add `--force`"
                    )));
                }
            };
            let sql = "DELETE FROM tickwright_leases WHERE shard = $1 AND renewed_at <= $2 RETURNING lease";
            let broken = database.query(sql, parameters![shard, latest])?;
            free_characters(database, &broken)
        })
    }
}
