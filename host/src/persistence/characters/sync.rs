//! Decides what to ask of the store for each durable state, and what the world is told of it.

use std::{collections::BTreeMap, io::Write as _, path::Path, sync::Arc, time::Duration};

use super::{
    CharacterStore, Connection, StoreJob,
    database::DatabaseError,
    operator::export_line,
    tables::{LeaseFault, Outcome, SILENCE_SECONDS, Update, Write},
};
use crate::{
    persistence::{
        files::{StoreError, shown},
        status::SharedStatus,
    },
    simulation::{Characters, Family, FrozenCharacters, Input, Lease, Load, StoreAnswer, reason},
    systems::release::Release,
    util::text::{counted, printable},
};

/// The wait before asking again for a character that another shard holds.
const HELD_RETRY: Duration = Duration::from_millis(50);
/// The wait before trying again a store that has failed.
const DOWN_RETRY: Duration = Duration::from_millis(500);
/// A lease is renewed this many times before others could take its shard for dead.
const RENEWALS: u32 = 3;

/// What came of one job.
#[derive(Default)]
pub(super) struct Step {
    pub inputs: Vec<Input>,
    /// When to do the same job again, if no later one has come.
    pub retry: Option<Duration>,
}

/// A held character that differs from what the store has.
struct Changed<'a> {
    key: &'a Arc<str>,
    epoch: i64,
    checksum: u64,
    json: String,
}

pub(super) struct Syncer {
    store: CharacterStore,
    connection: Option<Connection>,
    status: SharedStatus,
    /// How many answers the world has been sent. A state that has not had them all is passed over.
    answers: u64,
    /// By key, the checksum of what the store has. They hold for one release.
    checksums: BTreeMap<Arc<str>, u64>,
    release: Option<Arc<Release>>,
    /// When the held characters were last saved. `None` until the store has been reached.
    saved_at: Option<Duration>,
    renewed_at: Duration,
    /// When the store last failed, and why, unless it has worked since.
    failure: Option<(Duration, DatabaseError)>,
    wanted_since: BTreeMap<Arc<str>, Duration>,
}

impl Syncer {
    pub(super) fn new(store: CharacterStore, status: SharedStatus) -> Self {
        Self {
            store,
            connection: None,
            status,
            answers: 0,
            checksums: BTreeMap::new(),
            release: None,
            saved_at: None,
            renewed_at: Duration::ZERO,
            failure: None,
            wanted_since: BTreeMap::new(),
        }
    }

    /// Connects before the first job, to find a mistake in the set-up. An outage is no error.
    pub(super) fn check(&mut self, lease: Option<&Lease>) -> Result<(), StoreError> {
        if self.store.is_in_use(lease) {
            match self.store.open_for(lease) {
                Ok(connection) => self.connection = Some(connection),
                Err(DatabaseError::Down(_)) => {}
                Err(failure) => return Err(self.store.explain(&failure)),
            }
        }
        Ok(())
    }

    pub(super) fn sync(&mut self, job: &StoreJob, now: Duration) -> Step {
        let FrozenCharacters { state, release, .. } = &job.characters;
        let settings = &release.artifacts.config.characters;
        let period = Duration::from_secs_f64(settings.save_seconds);
        let is_due = !state.held.is_empty() && self.saved_at.is_none_or(|it| now >= it + period);
        let saves = is_due || !state.released.is_empty() || !job.held.is_empty();
        let silence = Duration::from_secs(match settings.lease_seconds {
            0 => SILENCE_SECONDS as u64,
            seconds => u64::from(seconds).min(SILENCE_SECONDS as u64),
        });
        let renews = !state.held.is_empty() && now >= self.renewed_at + silence / RENEWALS;
        let is_unsure = self.failure.is_some()
            || state.is_store_down
            || (self.saved_at.is_none() && self.store.is_in_use(state.lease.as_ref()));
        if !state.has_heard(self.answers)
            || !(saves || renews || is_unsure || !state.loading.is_empty())
        {
            return Step::default();
        }
        let since =
            |key: &Arc<str>| (key.clone(), self.wanted_since.get(key).copied().unwrap_or(now));
        self.wanted_since = state.loading.keys().map(since).collect();

        let may_try =
            job.is_durable && self.failure.as_ref().is_none_or(|it| now >= it.0 + DOWN_RETRY);
        let outcome = if may_try { self.transact(job, saves, now) } else { None };
        let patience = Duration::from_secs_f64(settings.wait_seconds);
        let (mut answer, mut step) =
            (self.answer(job, outcome, now.checked_sub(patience)), Step::default());
        if !answer.is_down && answer.new_lease.is_none() && !job.held.is_empty() {
            step.inputs.push(Input::Durable(job.held.clone()));
        }
        let no_news = StoreAnswer { is_down: state.is_store_down, ..StoreAnswer::default() };
        if answer == no_news {
            let is_waiting = !state.loading.is_empty();
            step.retry =
                if answer.is_down { Some(DOWN_RETRY) } else { is_waiting.then_some(HELD_RETRY) };
        } else {
            self.answers = state.answers + 1;
            answer.revision = if answer.is_down { 0 } else { state.revision };
            answer.migrations = release.migration_names().cloned().collect();
            step.inputs.push(Input::Store(answer.into()));
        }
        step
    }

    /// With no `outcome`, the store is down. Loads that have been wanted since `overdue` fail.
    fn answer(
        &mut self,
        job: &StoreJob,
        outcome: Option<Outcome>,
        overdue: Option<Duration>,
    ) -> StoreAnswer {
        let state = &job.characters.state;
        let mut answer = StoreAnswer { is_down: outcome.is_none(), ..StoreAnswer::default() };
        let mut loaded = Vec::new().into_iter();
        if let Some(outcome) = outcome {
            answer.released = state.released.keys().copied().collect();
            if let Some(((id, _), Connection { store_id, .. })) =
                outcome.new_lease.zip(self.connection.as_ref())
            {
                let (store_id, location) = (*store_id, self.store.location().into());
                return StoreAnswer { new_lease: Some(Lease { id, store_id, location }), ..answer };
            }
            loaded = outcome.loaded.into_iter();
        }
        let failure = if answer.is_down { reason::STORE_DOWN } else { reason::HELD };
        for key in state.loading.keys() {
            let load = match loaded.next().flatten() {
                Some((epoch, json)) => job.characters.load(key, epoch, json),
                None if self.wanted_since.get(key).copied() > overdue => continue,
                None => Load { key: key.clone(), epoch: None, data: Err(failure.to_owned()) },
            };
            self.wanted_since.remove(key);
            answer.loads.push(load);
        }
        answer
    }

    /// `None` if the store has failed. Unless it `saves`, it writes no character.
    fn transact(&mut self, job: &StoreJob, saves: bool, now: Duration) -> Option<Outcome> {
        let FrozenCharacters { state, release, moment, .. } = &job.characters;
        if self.release.replace(release.clone()).is_none_or(|it| !Arc::ptr_eq(&it, release)) {
            self.checksums.clear();
        }
        let (was_connected, lease) = (self.connection.is_some(), state.lease.as_ref());
        let mut connection =
            match self.connection.take().map_or_else(|| self.store.open_for(lease), Ok) {
                Ok(connection) => connection,
                Err(why) => return self.fail(now, why),
            };
        let changed = if saves { changed(&job.characters, &self.checksums) } else { Vec::new() };
        let held = changed.iter().map(|it| Write { key: it.key, epoch: it.epoch, data: &it.json });
        let config = &release.artifacts.config;
        let update = Update {
            shard: &config.door.shard,
            has_folder: job.dir.is_some(),
            lease: lease.map(|it| it.id),
            lease_seconds: config.characters.lease_seconds,
            progress: (state.answers as i64, moment.tick as i64),
            revision: state.revision as i64,
            stored_revision: state.stored_revision as i64,
            held: state.held.iter().map(|(key, it)| (&**key, it.epoch)).collect(),
            writes: held.chain(released(state)).collect(),
            wanted: state.loading.keys().map(|it| &**it).collect(),
        };
        let outcome = match update.apply(&mut *connection.database) {
            Ok(outcome) => outcome,
            Err(why) => {
                drop(connection);
                self.checksums.clear();
                // A connection may have been closed while it was idle.
                return if was_connected {
                    self.transact(job, saves, now)
                } else {
                    self.fail(now, why)
                };
            }
        };
        let is_other_store = lease.is_some_and(|it| it.store_id != connection.store_id);
        (self.connection, self.renewed_at) = (Some(connection), now);
        if self.failure.take().is_some() {
            tracing::info!("the store of characters works again");
        }
        if saves || self.saved_at.is_none() {
            self.saved_at = Some(now);
        }
        if let Some((_, fault)) = outcome.new_lease {
            self.checksums.clear();
            self.report_new_lease(job, fault, is_other_store);
        } else {
            let count = update.writes.iter().filter(|it| !it.data.is_empty()).count();
            self.status.lock().character_saves += count as u64;
            self.checksums.retain(|key, _| state.held.contains_key(key));
            self.checksums.extend(changed.iter().map(|it| (it.key.clone(), it.checksum)));
        }
        Some(outcome)
    }

    fn fail(&mut self, now: Duration, why: DatabaseError) -> Option<Outcome> {
        if self.failure.as_ref().is_none_or(|it| it.1 != why) {
            tracing::error!(
                "{}; those who are on play on, and their saves wait until it works",
                self.store.explain(&why)
            );
        }
        self.failure = Some((now, why));
        None
    }

    /// The world is about to drop its characters. They are kept in a file, for the operator to judge.
    fn report_new_lease(&self, job: &StoreJob, fault: LeaseFault, is_other_store: bool) {
        let FrozenCharacters { state, moment, .. } = &job.characters;
        if let Some(old) = state.lease.as_ref().filter(|_| is_other_store) {
            let (old, new) = (printable(&old.location, 400), self.store.location());
            tracing::warn!("this world leaves its store at `{old}` for the one at `{new}`");
        } else if fault == LeaseFault::StoreIsOlder {
            tracing::error!(
                "the store has lost writes of this world, as after a restore from a backup; its characters are as it has them"
            );
        }
        let held = changed(&job.characters, &BTreeMap::new());
        let all = held
            .iter()
            .map(|it| (&**it.key, &*it.json))
            .chain(released(state).map(|it| (it.key, it.data)));
        let lost: Vec<(&str, &str)> = all.filter(|it| !it.1.is_empty()).collect();
        if lost.is_empty() {
            return;
        }
        self.status.lock().lost_characters += lost.len() as u64;
        let (cause, age) = match fault {
            _ if is_other_store => ("the store was changed", "later"),
            LeaseFault::Missing => ("this shard's lease was broken or ran out", "later"),
            LeaseFault::StoreIsOlder => ("the store is older than this world", "later"),
            LeaseFault::WorldIsOlder => ("this world is older than the store", "older"),
        };
        let file = job
            .dir
            .as_ref()
            .map(|it| it.join(format!("lost-characters-tick-{}.jsonl", moment.tick)));
        let kept = match file.as_deref().map(|it| (it, write_export(it, &lost))) {
            Some((file, Ok(()))) => format!("; `{}` has the {age} data that was here", shown(file)),
            Some((_, Err(why))) => format!("; {why}"),
            None => String::new(),
        };
        tracing::error!(
            "dropped {}, as {cause}; what was last saved stands{kept}",
            counted(lost.len(), "character")
        );
    }
}

fn write_export(path: &Path, characters: &[(&str, &str)]) -> Result<(), StoreError> {
    let lines: String =
        characters.iter().map(|(key, json)| export_line(key, json) + "\n").collect();
    let written = std::fs::File::create(path)
        .and_then(|mut it| it.write_all(lines.as_bytes()).and(it.sync_all()));
    written.map_err(StoreError::io("write", path))
}

fn released(state: &Characters) -> impl Iterator<Item = Write<'_>> {
    state.released.values().map(|it| Write { key: &it.key, epoch: it.epoch, data: it.json() })
}

fn changed<'a>(
    characters: &'a FrozenCharacters,
    checksums: &BTreeMap<Arc<str>, u64>,
) -> Vec<Changed<'a>> {
    let Some((packer, families)) = characters.families() else { return Vec::new() };
    let pack = |Family { key, held, members }| {
        let checksum = packer.checksum(&members, held);
        (checksums.get(key) != Some(&checksum)).then(|| Changed {
            key,
            epoch: held.epoch,
            checksum,
            json: packer.pack(key, &members, held).to_json(),
        })
    };
    families.into_iter().filter_map(pack).collect()
}
