//! Characters in PostgreSQL, which a fleet shares.

use std::{error::Error, sync::Arc, time::Duration};

use futures_util::future::try_join_all;
use tokio::runtime::{self, Runtime};
use tokio_postgres::{
    Client, Config,
    config::{Host, SslMode},
    error::SqlState,
    types::{ToSql, Type},
};
use tokio_postgres_rustls::MakeRustlsConnect;
use tokio_rustls::rustls::{
    ClientConfig, RootCertStore,
    crypto::aws_lc_rs,
    pki_types::{CertificateDer, pem::PemObject},
};

use super::database::{Cell, Database, DatabaseError, Parameter, Row, Transaction, parameters};
use crate::{persistence::files::StoreError, services::tls::trusted_roots, util::text::printable};

/// For connecting, and for each round trip.
const TIMEOUT: Duration = Duration::from_secs(10);
/// Statements that are sent without waiting for the answer to the first.
const PIPELINE_LENGTH: usize = 128;
const PASSWORD_VARIABLE: &str = "PGPASSWORD";

#[derive(Clone)]
pub(super) struct Address {
    config: Config,
    /// With none, those that this machine trusts.
    roots: Vec<CertificateDer<'static>>,
    /// With no password.
    pub shown: String,
}

/// An error with its causes, which is where the driver has the server's own words.
fn describe(error: &(dyn Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |&it| it.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

/// Tells a mistake in the set-up from an outage.
fn failure(error: &tokio_postgres::Error) -> DatabaseError {
    let why = describe(error);
    let remedy = match error.code() {
        Some(&SqlState::INVALID_CATALOG_NAME) => "create it, or check its name in the URL",
        Some(&(SqlState::INVALID_PASSWORD | SqlState::INVALID_AUTHORIZATION_SPECIFICATION)) => {
            "check the user, the password, and the server's rules for them"
        }
        Some(&(SqlState::INSUFFICIENT_PRIVILEGE | SqlState::INVALID_SCHEMA_NAME)) => {
            "grant this user CREATE on the schema, and SELECT, INSERT, UPDATE and DELETE on any `tickwright_` tables"
        }
        None if why.contains("certificate") || why.contains("not support TLS") => {
            "name the server's authority with `sslrootcert=FILE` in the URL, or do without TLS by `sslmode=disable`"
        }
        None if why.contains("password missing") => {
            &format!("give it in {PASSWORD_VARIABLE}, or in the URL")
        }
        _ => return DatabaseError::Down(why),
    };
    DatabaseError::Unusable(format!("{why}; {remedy}"))
}

fn is_local(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => ["localhost", "127.0.0.1", "::1"].contains(&&**name),
        #[cfg(unix)]
        Host::Unix(_) => true,
    }
}

impl Address {
    pub(super) fn parse(url: &str) -> Result<Self, StoreError> {
        let refuse = |why: &str| {
            StoreError(format!("the URL of the characters' store {}", printable(why, 400)))
        };
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        let (mut mode, mut roots, mut others) = (None, Vec::new(), Vec::new());
        // The driver knows neither `sslrootcert` nor the modes that verify.
        for pair in query.split('&').filter(|it| !it.is_empty()) {
            match pair.split_once('=') {
                Some(("sslmode", "disable")) => mode = Some(SslMode::Disable),
                Some(("sslmode", "require" | "verify-ca" | "verify-full")) => {
                    mode = Some(SslMode::Require)
                }
                Some(("sslmode", _)) => {
                    return Err(refuse(
                        "has an `sslmode` that an attacker could turn off; say `verify-full`, or `disable`",
                    ));
                }
                Some(("sslrootcert", path)) => {
                    mode.get_or_insert(SslMode::Require);
                    let path = percent_encoding::percent_decode_str(path).decode_utf8_lossy();
                    if path != "system" {
                        let read =
                            CertificateDer::pem_file_iter(&*path).and_then(Iterator::collect);
                        roots = read.ok().filter(|it: &Vec<_>| !it.is_empty()).ok_or_else(|| {
                            refuse(&format!("names `{path}`, where no certificate can be read; give a PEM file"))
                        })?;
                    }
                }
                _ => others.push(pair),
            }
        }
        let mut config: Config = format!("{base}?{}", others.join("&")).parse().map_err(|error| {
            refuse(&format!(
                "does not parse ({}); write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE, with any `@`, `/` or `?` in the password percent-encoded",
                describe(&error)
            ))
        })?;
        let host = match config.get_hosts().first() {
            Some(Host::Tcp(name)) => name.clone(),
            #[cfg(unix)]
            Some(Host::Unix(path)) => path.to_string_lossy().into_owned(),
            None => return Err(refuse("names no host; write it as postgres://USER@HOST/DATABASE")),
        };
        let is_local = config.get_hosts().iter().all(is_local) && config.get_hostaddrs().is_empty();
        config.ssl_mode(mode.unwrap_or(if is_local { SslMode::Disable } else { SslMode::Require }));
        if let (None, Ok(password)) = (config.get_password(), std::env::var(PASSWORD_VARIABLE)) {
            config.password(password);
        }
        if config.get_application_name().is_none() {
            config.application_name("tickwright");
        }
        let (port, name) = (config.get_ports().first().unwrap_or(&5432), config.get_dbname());
        let shown = format!("postgres://{host}:{port}/{}", name.unwrap_or_default());
        Ok(Self { shown: printable(&shown, 400).into_owned(), config, roots })
    }

    fn tls(&self) -> Result<MakeRustlsConnect, DatabaseError> {
        let mut store = RootCertStore::empty();
        if self.config.get_ssl_mode() != SslMode::Disable {
            let roots = if self.roots.is_empty() { trusted_roots() } else { &self.roots };
            store.add_parsable_certificates(roots.iter().cloned());
        }
        let builder = ClientConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()));
        let builder = builder
            .with_safe_default_protocol_versions()
            .map_err(|it| DatabaseError::Down(it.to_string()))?;
        Ok(MakeRustlsConnect::new(builder.with_root_certificates(store).with_no_client_auth()))
    }
}

pub(super) struct Postgres {
    client: Client,
    /// It runs the connection, and only while a statement is awaited.
    runtime: Runtime,
}

fn wait<T>(
    runtime: &Runtime,
    work: impl Future<Output = Result<T, tokio_postgres::Error>>,
) -> Result<T, DatabaseError> {
    match runtime.block_on(async { tokio::time::timeout(TIMEOUT, work).await }) {
        Ok(result) => result.map_err(|it| failure(&it)),
        Err(_) => Err(DatabaseError::Down(format!("it gave no answer within {TIMEOUT:?}"))),
    }
}

impl Postgres {
    pub(super) fn connect(address: &Address) -> Result<Self, DatabaseError> {
        let runtime = runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|it| DatabaseError::Down(it.to_string()))?;
        let (client, connection) = wait(&runtime, address.config.connect(address.tls()?))?;
        // In any other, one player's key could fail every transaction.
        let encoding = connection.parameter("server_encoding").unwrap_or_default();
        if !["UTF8", "SQL_ASCII"].contains(&encoding) {
            return Err(DatabaseError::Unusable(format!(
                "its encoding is {encoding}; create the database with UTF8"
            )));
        }
        runtime.spawn(connection);
        Ok(Self { client, runtime })
    }
}

fn typed<'a>(parameter: &'a Parameter<'_>) -> (&'a (dyn ToSql + Sync), Type) {
    match parameter {
        Parameter::Number(number) => (number, Type::INT8),
        Parameter::Text(text) => (text, Type::TEXT),
    }
}

fn cell(row: &tokio_postgres::Row, column: usize) -> Cell {
    let number = row.try_get(column).map(Cell::Number);
    number.or_else(|_| row.try_get(column).map(Cell::Text)).unwrap_or(Cell::Null)
}

impl Database for Postgres {
    fn begin(&mut self, kind: Transaction) -> Result<i64, DatabaseError> {
        let sql = match kind {
            Transaction::Read => "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
            // A shard whose machine has died must not keep its rows locked.
            Transaction::Write => {
                "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '10s'; SET LOCAL lock_timeout = '10s'"
            }
            Transaction::MakeTables => {
                "BEGIN; SELECT pg_advisory_xact_lock(hashtext('tickwright'))"
            }
        };
        wait(&self.runtime, self.client.batch_execute(sql))?;
        let rows = self.query("SELECT extract(epoch FROM now())::bigint", Vec::new())?;
        rows.first()
            .and_then(|it| it.number(0))
            .ok_or_else(|| DatabaseError::Down("it does not tell the time".to_owned()))
    }

    fn each(
        &mut self,
        sql: &str,
        lists: &[Vec<Parameter<'_>>],
    ) -> Result<Vec<Vec<Row>>, DatabaseError> {
        let mut results = Vec::with_capacity(lists.len());
        let run = async |list: &Vec<Parameter<'_>>| {
            let rows =
                self.client.query_typed(sql, &Vec::from_iter(list.iter().map(typed))).await?;
            Ok(rows
                .iter()
                .map(|row| Row((0..row.len()).map(|it| cell(row, it)).collect()))
                .collect())
        };
        for lists in lists.chunks(PIPELINE_LENGTH) {
            results.extend(wait(&self.runtime, try_join_all(lists.iter().map(run)))?);
        }
        Ok(results)
    }

    fn has_table(&mut self, name: &str) -> Result<bool, DatabaseError> {
        let sql = "SELECT 1::bigint FROM pg_class WHERE relname = $1 AND pg_table_is_visible(oid)";
        Ok(!self.query(sql, parameters![name])?.is_empty())
    }
}
