//! Characters in a file, which the shards of one machine can share.

use std::{fs, path::Path, time::Duration};

use rusqlite::{Connection, ErrorCode, OpenFlags, params_from_iter, types::ValueRef};

use super::database::{Cell, Database, DatabaseError, Parameter, Row, Transaction, parameters};

/// The wait for another shard's transaction.
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

fn failure(error: rusqlite::Error) -> DatabaseError {
    match error.sqlite_error_code() {
        Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => DatabaseError::Unusable(
            format!("{error}; check the path, or restore the file from a backup"),
        ),
        Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly | ErrorCode::PermissionDenied) => {
            DatabaseError::Unusable(format!(
                "{error}; give the path of a file that this user may write, with its folder"
            ))
        }
        _ => DatabaseError::Down(error.to_string()),
    }
}

/// `None` if there is no such file, unless it `may_create` one.
pub(super) fn open(path: &Path, may_create: bool) -> Result<Option<Connection>, DatabaseError> {
    if !path.exists() {
        if !may_create {
            return Ok(None);
        }
        let made = path.parent().map(fs::create_dir_all).transpose();
        made.map_err(|it| DatabaseError::Unusable(format!("its folder cannot be made: {it}")))?;
    } else if !path.is_file() {
        return Err(DatabaseError::Unusable("it is not a regular file; check the path".to_owned()));
    }
    let open = || {
        let connection =
            Connection::open_with_flags(path, OpenFlags::default() - OpenFlags::SQLITE_OPEN_URI)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        // With a write-ahead log, an export holds up no shard.
        connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")?;
        Ok(Some(connection))
    };
    open().map_err(failure)
}

fn cell(value: ValueRef<'_>) -> Cell {
    match value {
        ValueRef::Integer(number) => Cell::Number(number),
        ValueRef::Text(text) | ValueRef::Blob(text) => {
            Cell::Text(String::from_utf8_lossy(text).into())
        }
        ValueRef::Null | ValueRef::Real(_) => Cell::Null,
    }
}

impl Database for Connection {
    fn begin(&mut self, kind: Transaction) -> Result<i64, DatabaseError> {
        let sql = if matches!(kind, Transaction::Read) { "BEGIN" } else { "BEGIN IMMEDIATE" };
        let now = self
            .execute_batch(sql)
            .and_then(|()| self.query_row("SELECT unixepoch()", [], |it| it.get(0)));
        now.map_err(failure)
    }

    fn each(
        &mut self,
        sql: &str,
        lists: &[Vec<Parameter<'_>>],
    ) -> Result<Vec<Vec<Row>>, DatabaseError> {
        let mut statement = self.prepare(&sql.replace('$', "?")).map_err(failure)?;
        let columns = statement.column_count();
        let run = |list: &Vec<Parameter<'_>>| {
            let values = list.iter().map(|it| match *it {
                Parameter::Number(number) => ValueRef::Integer(number),
                Parameter::Text(text) => ValueRef::Text(text.as_bytes()),
            });
            let rows = statement.query_map(params_from_iter(values), |row| {
                (0..columns).map(|it| row.get_ref(it).map(cell)).collect::<Result<_, _>>().map(Row)
            });
            rows?.collect()
        };
        lists.iter().map(run).collect::<rusqlite::Result<_>>().map_err(failure)
    }

    fn has_table(&mut self, name: &str) -> Result<bool, DatabaseError> {
        Ok(!self
            .query("SELECT 1 FROM sqlite_schema WHERE name = $1", parameters![name])?
            .is_empty())
    }
}
