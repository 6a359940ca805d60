//! The store's tables, and what a shard's transaction does to them. `docs/formats.md` describes them.

use std::collections::BTreeMap;

use super::database::{Database, Row, Transaction, parameters};
use crate::util::text::printable;

const VERSION: i64 = 1;
const TABLES: [&str; 4] = [
    "CREATE TABLE tickwright_format (version BIGINT NOT NULL)",
    "CREATE TABLE tickwright_leases (lease BIGINT PRIMARY KEY, shard TEXT NOT NULL, answers BIGINT NOT NULL, \
     tick BIGINT NOT NULL, renewed_at BIGINT NOT NULL, expires_at BIGINT NOT NULL)",
    "CREATE TABLE tickwright_characters (key TEXT PRIMARY KEY, lease BIGINT, epoch BIGINT NOT NULL, \
     saved_at BIGINT NOT NULL, data TEXT NOT NULL)",
    "CREATE INDEX tickwright_characters_by_lease ON tickwright_characters (lease)",
];
/// A lease that has held nothing for this long is deleted. Its shard, if it lives, takes another.
const IDLE_LEASE_SECONDS: i64 = 24 * 3600;

/// Checks the tables' version. With `may_create`, it makes them if they are not there.
pub(super) fn prepare(database: &mut dyn Database, may_create: bool) -> Result<(), String> {
    if !database.has_table("tickwright_format")? {
        if !may_create {
            return Err(
                "it holds no characters; check that it is the one that the game uses".to_owned()
            );
        }
        database.begin(Transaction::MakeTables)?;
        if !database.has_table("tickwright_format")? {
            for sql in TABLES {
                database.query(sql, Vec::new())?;
            }
            database.query("INSERT INTO tickwright_format VALUES ($1)", parameters![VERSION])?;
        }
        database.commit()?;
    }
    let rows = database.query("SELECT version FROM tickwright_format", Vec::new())?;
    match rows.first().and_then(|it| it.number(0)) {
        Some(VERSION) => Ok(()),
        Some(later) => Err(format!(
            "it is in format {later}, and this host reads up to {VERSION}; upgrade Tickwright"
        )),
        None => Err("its table `tickwright_format` is empty; restore it from a backup".to_owned()),
    }
}

/// Frees the characters of leases that have just been deleted, and gives how many.
pub(super) fn free_characters(
    database: &mut dyn Database,
    leases: &[Row],
) -> Result<usize, String> {
    let lists: Vec<_> = leases.iter().filter_map(|it| Some(parameters![it.number(0)?])).collect();
    let sql = "UPDATE tickwright_characters SET lease = NULL WHERE lease = $1 RETURNING epoch";
    Ok(database.each(sql, &lists)?.iter().map(Vec::len).sum())
}

/// One character that a shard writes.
pub(super) struct Write<'a> {
    pub key: &'a str,
    pub epoch: i64,
    /// Empty if it has not changed.
    pub data: &'a str,
}

/// All that one state of a world has for the store.
pub(super) struct Update<'a> {
    pub shard: &'a str,
    pub lease: Option<i64>,
    /// 0 for ever.
    pub lease_seconds: u32,
    /// How many answers the world has had, and its tick. A world that is behind the store on these has
    /// gone back in time.
    pub progress: (i64, i64),
    /// By key, the epoch of each character in the world.
    pub held: BTreeMap<&'a str, i64>,
    pub writes: Vec<Write<'a>>,
    /// Sorted, so that two shards lock them in the same order.
    pub wanted: Vec<&'a str>,
}

pub(super) struct Outcome {
    /// With one, the old lease was no longer good, and nothing was written.
    pub new_lease: Option<i64>,
    /// For each wanted key, its epoch and its data, unless another shard holds it.
    pub loaded: Vec<Option<(i64, String)>>,
}

impl Update<'_> {
    /// Does it all, or none of it. To do it again, or after a later state, is harmless.
    pub(super) fn apply(&self, database: &mut dyn Database) -> Result<Outcome, String> {
        let now = database.begin(Transaction::Write)?;
        let expiry =
            if self.lease_seconds == 0 { i64::MAX } else { now + i64::from(self.lease_seconds) };
        let lease = match self.lease {
            Some(lease)
                if self.renew(database, lease, now, expiry)?
                    && self.write(database, lease, now)? =>
            {
                lease
            }
            _ => self.take_new_lease(database, now, expiry)?,
        };
        let loaded = self.load(database, lease, now)?;
        database.commit()?;
        Ok(Outcome { new_lease: Some(lease).filter(|&it| Some(it) != self.lease), loaded })
    }

    /// It also locks the lease, so that nobody breaks it in the middle of the transaction.
    fn renew(
        &self,
        database: &mut dyn Database,
        lease: i64,
        now: i64,
        expiry: i64,
    ) -> Result<bool, String> {
        let sql = "UPDATE tickwright_leases SET shard = $2, answers = $3, tick = $4, renewed_at = $5, expires_at = $6 \
                   WHERE lease = $1 AND (answers, tick) <= ($3, $4) RETURNING lease";
        let (answers, tick) = self.progress;
        Ok(!database
            .query(sql, parameters![lease, self.shard, answers, tick, now, expiry])?
            .is_empty())
    }

    /// False, with nothing written, unless the store has every held character under its epoch.
    fn write(&self, database: &mut dyn Database, lease: i64, now: i64) -> Result<bool, String> {
        let sql = "SELECT key, epoch FROM tickwright_characters WHERE lease = $1";
        let rows = database.query(sql, parameters![lease])?;
        let mut leased: BTreeMap<&str, i64> =
            rows.iter().filter_map(|it| it.text(0).zip(it.number(1))).collect();
        if self.held.iter().any(|(key, epoch)| leased.get(key) != Some(epoch)) {
            return Ok(false);
        }
        // A release that is not among them was taken before a crash.
        let writes = || self.writes.iter().filter(|it| leased.get(it.key) == Some(&it.epoch));
        let saves = writes().filter(|it| !it.data.is_empty());
        let saves: Vec<_> = saves.map(|it| parameters![it.key, it.data, now]).collect();
        database.each(
            "UPDATE tickwright_characters SET data = $2, saved_at = $3 WHERE key = $1",
            &saves,
        )?;
        // All others are released, or were loaded by a transaction whose answer never came.
        leased.retain(|key, _| !self.held.contains_key(key));
        let releases: Vec<_> = leased.into_keys().map(|it| parameters![it]).collect();
        database.each("UPDATE tickwright_characters SET lease = NULL WHERE key = $1", &releases)?;
        Ok(true)
    }

    /// It breaks any other lease under this shard's name, whose world will not come back.
    fn take_new_lease(
        &self,
        database: &mut dyn Database,
        now: i64,
        expiry: i64,
    ) -> Result<i64, String> {
        let sql = "DELETE FROM tickwright_leases WHERE lease = $1 OR shard = $2 OR (renewed_at < $3 AND NOT EXISTS \
                   (SELECT 1 FROM tickwright_characters WHERE tickwright_characters.lease = tickwright_leases.lease)) \
                   RETURNING lease";
        let old = self.lease.unwrap_or_default();
        let broken = database.query(sql, parameters![old, self.shard, now - IDLE_LEASE_SECONDS])?;
        if let count @ 1.. = free_characters(database, &broken)? {
            tracing::warn!(
                "{count} characters that an earlier run of the shard `{}` held are free again, as they were last saved",
                self.shard
            );
        }
        // A random one cannot be mistaken for a lease from another store.
        let lease = (getrandom::u64().map_err(|it| it.to_string())? >> 1) as i64;
        let (answers, tick) = self.progress;
        let sql = "INSERT INTO tickwright_leases VALUES ($1, $2, $3, $4, $5, $6)";
        database.query(sql, parameters![lease, self.shard, answers, tick, now, expiry])?;
        Ok(lease)
    }

    /// No statement here locks a character that another shard holds, so none can deadlock with its save.
    fn load(
        &self,
        database: &mut dyn Database,
        lease: i64,
        now: i64,
    ) -> Result<Vec<Option<(i64, String)>>, String> {
        let with =
            |value: i64| Vec::from_iter(self.wanted.iter().map(|&key| parameters![key, value]));
        let sql = "INSERT INTO tickwright_characters SELECT $1, NULL, 0, $2, '' \
                   WHERE NOT EXISTS (SELECT 1 FROM tickwright_characters WHERE key = $1) ON CONFLICT DO NOTHING";
        database.each(sql, &with(now))?;

        let sql = "DELETE FROM tickwright_leases WHERE expires_at < $2 \
                   AND lease = (SELECT lease FROM tickwright_characters WHERE key = $1) RETURNING lease, shard";
        let expired: Vec<Row> = database.each(sql, &with(now))?.into_iter().flatten().collect();
        for shard in expired.iter().filter_map(|it| it.text(1)) {
            tracing::warn!(
                "the lease of the shard `{}` has run out, so its characters are free",
                printable(shard, 100)
            );
        }
        free_characters(database, &expired)?;

        let sql = "UPDATE tickwright_characters SET lease = $2, epoch = epoch + 1 \
                   WHERE key = $1 AND lease IS NULL RETURNING epoch, data";
        let loaded =
            |rows: Vec<Row>| Some((rows.first()?.number(0)?, rows.first()?.text(1)?.to_owned()));
        Ok(database.each(sql, &with(lease))?.into_iter().map(loaded).collect())
    }
}
