//! The store of characters, which shards share: SQLite or PostgreSQL.
//!
//! Each transaction brings the store up to one durable state of one world, with all of that world's
//! characters. So two that have traded are saved together, with no need to know that they have.

mod database;
mod operator;
#[cfg(feature = "net")]
mod postgres;
mod sqlite;
mod sync;
mod tables;
mod temporary;
mod thread;

use std::path::{Path, PathBuf};

pub use operator::CharacterEntry;
pub(super) use temporary::TemporaryStore;
pub(super) use thread::{StoreJob, StoreThread};

use self::database::{Database, DatabaseError};
use super::files::{StoreError, shown};
use crate::{simulation::Lease, util::text::printable};

const FILE_NAME: &str = "characters.sqlite";

/// Where characters are kept. Making one connects to nothing.
#[derive(Clone)]
pub struct CharacterStore {
    place: Place,
    /// The id of a store that a world may leave for this one.
    replaces: Option<i64>,
}

crate::util::text::debug_by_name!(CharacterStore);

#[derive(Clone)]
enum Place {
    /// With `is_implied`, nobody has asked for the file, so it is not made until a character needs it.
    Sqlite { path: PathBuf, is_implied: bool },
    #[cfg(feature = "net")]
    Postgres(Box<postgres::Address>),
}

struct Connection {
    database: Box<dyn Database>,
    store_id: i64,
}

impl CharacterStore {
    fn at(place: Place) -> Self {
        Self { place, replaces: None }
    }

    /// Takes a `postgres://` URL, or the path of an SQLite file or of a state folder.
    pub fn new(location: &str) -> Result<Self, StoreError> {
        let location = location.trim();
        let path = location.strip_prefix("sqlite://").or(location.strip_prefix("sqlite:"));
        // A mistyped address must not become a file. The first two letters may be a drive's.
        let is_address = location.chars().skip(2).any(|it| it == ':' || it == '=');
        match location.split_once("://") {
            #[cfg(feature = "net")]
            Some(("postgres" | "postgresql", _)) => {
                Ok(Self::at(Place::Postgres(postgres::Address::parse(location)?.into())))
            }
            _ if location.is_empty() || (is_address && path.is_none()) => Err(StoreError(
                "that is no store of characters; give a `postgres://` URL, or the path of an SQLite file, \
                 with `sqlite:` before it if it has a `:` or `=`"
                    .to_owned(),
            )),
            _ => {
                let path = Path::new(path.unwrap_or(location));
                let is_folder = path.is_dir() || location.ends_with(std::path::is_separator);
                let path = if is_folder { path.join(FILE_NAME) } else { path.to_owned() };
                Ok(Self::at(Place::Sqlite { path, is_implied: false }))
            }
        }
    }

    /// The store in a state folder, which is made when a character first needs it.
    pub fn in_folder(dir: &Path) -> Self {
        Self::at(Place::Sqlite { path: dir.join(FILE_NAME), is_implied: true })
    }

    /// Lets a world leave the store with this id for it, as `--change-store` does.
    #[must_use]
    pub fn replacing(self, old_id: i64) -> Self {
        Self { replaces: Some(old_id), ..self }
    }

    /// Whether it is worth opening before any character needs it.
    fn is_in_use(&self, lease: Option<&Lease>) -> bool {
        lease.is_some()
            || !matches!(&self.place, Place::Sqlite { path, is_implied: true } if !path.exists())
    }

    /// Connects. If the file or the tables are not there it makes them, or without `may_create` gives `None`.
    fn open(&self, may_create: bool) -> Result<Option<Connection>, DatabaseError> {
        let mut database: Box<dyn Database> = match &self.place {
            Place::Sqlite { path, .. } => match sqlite::open(path, may_create)? {
                Some(file) => Box::new(file),
                None => return Ok(None),
            },
            #[cfg(feature = "net")]
            Place::Postgres(address) => Box::new(postgres::Postgres::connect(address)?),
        };
        let store_id = tables::prepare(&mut *database, may_create)?;
        Ok(store_id.map(|store_id| Connection { database, store_id }))
    }

    /// Connects for a world with this lease. In any store but its own, its players would begin anew.
    fn open_for(&self, lease: Option<&Lease>) -> Result<Connection, DatabaseError> {
        let Some(lease) = lease.filter(|it| Some(it.store_id) != self.replaces) else {
            return Ok(self.open(true)?.expect("it is made if it is not there"));
        };
        let found = match self.open(false)? {
            Some(connection) if connection.store_id == lease.store_id => return Ok(connection),
            Some(_) => "it is not this world's store",
            None => "it is missing or empty, so it is not this world's store",
        };
        Err(DatabaseError::Unusable(format!(
            "{found}, which was last at `{}`; put that one back, or give it to `--characters`; \
             to leave it, import its characters here and add `--change-store {}`",
            printable(&lease.location, 400),
            lease.store_id
        )))
    }

    /// Where it is, with no password.
    #[doc(hidden)]
    pub fn location(&self) -> String {
        match &self.place {
            Place::Sqlite { path, .. } => shown(path),
            #[cfg(feature = "net")]
            Place::Postgres(address) => address.shown.clone(),
        }
    }

    fn explain(&self, failure: &DatabaseError) -> StoreError {
        StoreError(match failure {
            DatabaseError::Down(why) | DatabaseError::Unusable(why) => {
                format!(
                    "cannot use the characters in `{}`: {}",
                    self.location(),
                    printable(why, 800)
                )
            }
            DatabaseError::Refused(why) => printable(why, 800).into_owned(),
        })
    }
}
