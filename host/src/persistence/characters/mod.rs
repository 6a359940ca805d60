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

use self::database::Database;
use super::files::{StoreError, shown};

const FILE_NAME: &str = "characters.sqlite";

/// Where characters are kept. Making one connects to nothing.
#[derive(Clone)]
pub struct CharacterStore(Place);

crate::util::text::debug_by_name!(CharacterStore);

#[derive(Clone)]
enum Place {
    /// With `is_implied`, nobody has asked for the file, so it is not made until a character needs it.
    Sqlite { path: PathBuf, is_implied: bool },
    #[cfg(feature = "net")]
    Postgres(Box<postgres::Address>),
}

impl CharacterStore {
    /// Takes a `postgres://` URL, or the path of an SQLite file or of a state folder.
    pub fn new(location: &str) -> Result<Self, StoreError> {
        let location = location.trim();
        let path = location.strip_prefix("sqlite://").or(location.strip_prefix("sqlite:"));
        // A mistyped address must not become a file. The first two letters may be a drive's.
        let is_address = location.chars().skip(2).any(|it| it == ':' || it == '=');
        match location.split_once("://") {
            #[cfg(feature = "net")]
            Some(("postgres" | "postgresql", _)) => {
                Ok(Self(Place::Postgres(postgres::Address::parse(location)?.into())))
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
                Ok(Self(Place::Sqlite { path, is_implied: false }))
            }
        }
    }

    pub(super) fn in_state_folder(dir: &Path) -> Self {
        Self(Place::Sqlite { path: dir.join(FILE_NAME), is_implied: true })
    }

    /// Whether it is worth opening before any character needs it.
    fn is_in_use(&self) -> bool {
        !matches!(&self.0, Place::Sqlite { path, is_implied: true } if !path.exists())
    }

    /// Connects. With `may_create`, it makes the file and the tables if need be.
    fn open(&self, may_create: bool) -> Result<Box<dyn Database>, String> {
        let mut database: Box<dyn Database> = match &self.0 {
            Place::Sqlite { path, .. } => Box::new(sqlite::open(path, may_create)?),
            #[cfg(feature = "net")]
            Place::Postgres(address) => Box::new(postgres::Postgres::connect(address)?),
        };
        tables::prepare(&mut *database, may_create)?;
        Ok(database)
    }

    /// It never shows a password.
    fn explain(&self, why: &str) -> StoreError {
        let place = match &self.0 {
            Place::Sqlite { path, .. } => shown(path),
            #[cfg(feature = "net")]
            Place::Postgres(address) => address.shown.clone(),
        };
        StoreError(format!(
            "cannot use the characters in `{place}`: {}",
            crate::util::text::printable(why, 600)
        ))
    }
}
