//! The store's tables, and what a shard's transaction does to them. `docs/formats.md` describes them.

use std::collections::BTreeMap;

use super::database::{Database, DatabaseError, Row, Transaction, parameters};
use crate::util::text::{counted, printable};

const VERSION: i64 = 1;
const TABLES: [&str; 4] = [
    "CREATE TABLE tickwright_format (version BIGINT NOT NULL, store_id BIGINT NOT NULL)",
    "CREATE TABLE tickwright_leases (lease BIGINT PRIMARY KEY, shard TEXT NOT NULL, has_folder BIGINT NOT NULL, \
     answers BIGINT NOT NULL, tick BIGINT NOT NULL, revision BIGINT NOT NULL, renewed_at BIGINT NOT NULL, expires_at BIGINT NOT NULL)",
    "CREATE TABLE tickwright_characters (key TEXT PRIMARY KEY, lease BIGINT, epoch BIGINT NOT NULL, \
     saved_at BIGINT NOT NULL, data TEXT NOT NULL)",
    "CREATE INDEX tickwright_characters_by_lease ON tickwright_characters (lease)",
];
/// A lease that has held nothing for this long is deleted. Its shard, if it lives, takes another.
const IDLE_LEASE_SECONDS: i64 = 24 * 3600;
/// A shard that has not renewed its lease for this long may be dead.
pub(super) const SILENCE_SECONDS: i64 = 30;
/// The condition that a lease holds any character.
pub(super) const IS_HOLDING: &str = "EXISTS (SELECT 1 FROM tickwright_characters WHERE tickwright_characters.lease = tickwright_leases.lease)";

fn random_id() -> Result<i64, DatabaseError> {
    getrandom::u64().map(|it| (it >> 1) as i64).map_err(|it| DatabaseError::Down(it.to_string()))
}

/// Checks the tables' version, and gives the store's id. If they are not there it makes them, or
/// without `may_create` gives `None`.
pub(super) fn prepare(
    database: &mut dyn Database,
    may_create: bool,
) -> Result<Option<i64>, DatabaseError> {
    if !database.has_table("tickwright_format")? {
        if !may_create {
            return Ok(None);
        }
        database.begin(Transaction::MakeTables)?;
        if !database.has_table("tickwright_format")? {
            for sql in TABLES {
                database.query(sql, Vec::new())?;
            }
            database.query(
                "INSERT INTO tickwright_format VALUES ($1, $2)",
                parameters![VERSION, random_id()?],
            )?;
        }
        database.commit()?;
    }
    let rows = database.query("SELECT * FROM tickwright_format", Vec::new())?;
    match [0, 1].map(|column| rows.first()?.number(column)) {
        [Some(VERSION), Some(store_id)] => Ok(Some(store_id)),
        [Some(later), _] if later > VERSION => Err(DatabaseError::Unusable(format!(
            "it is in format {later}, and this host reads up to {VERSION}; upgrade Tickwright"
        ))),
        _ => Err(DatabaseError::Unusable(
            "its table `tickwright_format` is damaged; restore it from a backup".to_owned(),
        )),
    }
}

/// Frees the characters of leases that have just been deleted, and gives how many.
pub(super) fn free_characters(
    database: &mut dyn Database,
    leases: &[Row],
) -> Result<usize, DatabaseError> {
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
    /// Whether the world is kept in a state folder, which may come to have later data than the store.
    pub has_folder: bool,
    pub lease: Option<i64>,
    /// 0 for ever.
    pub lease_seconds: u32,
    /// How many answers the world has had, and its tick. A world that is behind the store on these has
    /// gone back in time.
    pub progress: (i64, i64),
    /// It rises with each load and release.
    pub revision: i64,
    /// The least revision that the store can have, unless it has gone back in time itself.
    pub stored_revision: i64,
    /// By key, the epoch of each character in the world.
    pub held: BTreeMap<&'a str, i64>,
    pub writes: Vec<Write<'a>>,
    /// Sorted, so that two shards lock them in the same order.
    pub wanted: Vec<&'a str>,
}

/// Why a world needs a new lease.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum LeaseFault {
    Missing,
    WorldIsOlder,
    StoreIsOlder,
}

pub(super) struct Outcome {
    /// With one, the old lease was no longer good, and nothing was written or loaded.
    pub new_lease: Option<(i64, LeaseFault)>,
    /// For each wanted key, its epoch and its data, unless another shard holds it.
    pub loaded: Vec<Option<(i64, String)>>,
}

impl Update<'_> {
    /// Does it all, or none of it. To do it again, or after a later state, is harmless.
    pub(super) fn apply(&self, database: &mut dyn Database) -> Result<Outcome, DatabaseError> {
        let now = database.begin(Transaction::Write)?;
        let expiry =
            if self.lease_seconds == 0 { i64::MAX } else { now + i64::from(self.lease_seconds) };
        let outcome = match self.lease {
            Some(lease)
                if self.renew(database, lease, now, expiry)?
                    && self.write(database, lease, now)? =>
            {
                Outcome { new_lease: None, loaded: self.load(database, lease, now)? }
            }
            // A lease holds nothing until it is in the world's log, so a crash strands no character.
            _ => Outcome {
                new_lease: Some(self.take_new_lease(database, now, expiry)?),
                loaded: Vec::new(),
            },
        };
        database.commit().map(|()| outcome)
    }

    /// It also locks the lease, so that nobody breaks it in the middle of the transaction.
    fn renew(
        &self,
        database: &mut dyn Database,
        lease: i64,
        now: i64,
        expiry: i64,
    ) -> Result<bool, DatabaseError> {
        let sql = "UPDATE tickwright_leases SET shard = $2, answers = $3, tick = $4, renewed_at = $5, expires_at = $6, \
                   has_folder = $7, revision = $8 \
                   WHERE lease = $1 AND revision >= $9 AND (answers, tick) <= ($3, $4) RETURNING lease";
        let (answers, tick) = self.progress;
        Ok(!database
            .query(
                sql,
                parameters![
                    lease,
                    self.shard,
                    answers,
                    tick,
                    now,
                    expiry,
                    i64::from(self.has_folder),
                    self.revision,
                    self.stored_revision
                ],
            )?
            .is_empty())
    }

    /// False, with nothing written, unless the store has every held character under its epoch.
    fn write(
        &self,
        database: &mut dyn Database,
        lease: i64,
        now: i64,
    ) -> Result<bool, DatabaseError> {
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

    /// It frees no character, since their holder may be another host that lives.
    fn take_new_lease(
        &self,
        database: &mut dyn Database,
        now: i64,
        expiry: i64,
    ) -> Result<(i64, LeaseFault), DatabaseError> {
        let sql =
            format!("DELETE FROM tickwright_leases WHERE renewed_at < $1 AND NOT {IS_HOLDING}");
        database.query(&sql, parameters![now - IDLE_LEASE_SECONDS])?;
        // No folder has what the old lease stands for any more.
        let sql = "UPDATE tickwright_leases SET shard = $2, has_folder = 0 WHERE lease = $1 RETURNING revision";
        let old = database.query(sql, parameters![self.lease.unwrap_or_default(), self.shard])?;
        let fault = match old.first().and_then(|it| it.number(0)) {
            None => LeaseFault::Missing,
            Some(revision) if revision < self.stored_revision => LeaseFault::StoreIsOlder,
            Some(_) => LeaseFault::WorldIsOlder,
        };
        self.warn_of_same_name(database)?;

        let (lease, (answers, tick)) = (random_id()?, self.progress);
        let sql = "INSERT INTO tickwright_leases VALUES ($1, $2, $3, $4, $5, $6, $7, $8)";
        database.query(
            sql,
            parameters![
                lease,
                self.shard,
                i64::from(self.has_folder),
                answers,
                tick,
                self.revision,
                now,
                expiry
            ],
        )?;
        Ok((lease, fault))
    }

    fn warn_of_same_name(&self, database: &mut dyn Database) -> Result<(), DatabaseError> {
        let sql = "SELECT has_folder, count(*) FROM tickwright_leases JOIN tickwright_characters USING (lease) \
                   WHERE shard = $1 GROUP BY has_folder";
        let shard = self.shard;
        for row in database.query(sql, parameters![shard])? {
            let remedy = match row.number(0) {
                Some(0) => format!(
                    "they can be loaded here, as last saved, once it has been silent for {SILENCE_SECONDS} seconds"
                ),
                _ => format!(
                    "start from its state folder, or if that is lost, run `characters break-lease {shard}`"
                ),
            };
            tracing::warn!(
                "another run of the shard `{shard}` holds {}; if it lives, give each host a `--shard` of its own; if not, {remedy}",
                counted(row.number(1).unwrap_or_default() as usize, "character")
            );
        }
        Ok(())
    }

    /// No statement here locks a character that another shard holds, so none can deadlock with its save.
    fn load(
        &self,
        database: &mut dyn Database,
        lease: i64,
        now: i64,
    ) -> Result<Vec<Option<(i64, String)>>, DatabaseError> {
        let with =
            |value: i64| Vec::from_iter(self.wanted.iter().map(|&key| parameters![key, value]));
        let sql = "INSERT INTO tickwright_characters SELECT $1, NULL, 0, $2, '' \
                   WHERE NOT EXISTS (SELECT 1 FROM tickwright_characters WHERE key = $1) ON CONFLICT DO NOTHING";
        database.each(sql, &with(now))?;

        // With no folder, a dead shard has nothing more to save, so its successor need not wait for ever.
        let sql = "DELETE FROM tickwright_leases \
                   WHERE (expires_at < $2 OR (shard = $3 AND has_folder = 0 AND renewed_at <= $4)) \
                   AND lease = (SELECT lease FROM tickwright_characters WHERE key = $1) RETURNING lease, shard";
        let lists =
            self.wanted.iter().map(|&key| parameters![key, now, self.shard, now - SILENCE_SECONDS]);
        let expired: Vec<Row> =
            database.each(sql, &Vec::from_iter(lists))?.into_iter().flatten().collect();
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
