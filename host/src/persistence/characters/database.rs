//! The little that characters need of a database, so that one set of statements serves both.

/// Why a store has not done something.
#[derive(Clone, PartialEq)]
pub(super) enum DatabaseError {
    /// It may work again of itself.
    Down(String),
    /// It will not work until the operator changes something.
    Unusable(String),
    /// It works, and what the operator asked for cannot be done.
    Refused(String),
}

/// A parameter of a statement.
#[derive(Clone, Copy)]
pub(super) enum Parameter<'a> {
    Number(i64),
    Text(&'a str),
}

impl From<i64> for Parameter<'_> {
    fn from(number: i64) -> Self {
        Self::Number(number)
    }
}

impl<'a> From<&'a str> for Parameter<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text)
    }
}

/// A list of parameters, from numbers and texts.
macro_rules! parameters {
    ($($value:expr),*) => { vec![$($crate::persistence::characters::database::Parameter::from($value)),*] };
}
pub(super) use parameters;

pub(super) enum Cell {
    Null,
    Number(i64),
    Text(String),
}

pub(super) struct Row(pub Vec<Cell>);

impl Row {
    pub(super) fn number(&self, column: usize) -> Option<i64> {
        if let Some(&Cell::Number(number)) = self.0.get(column) { Some(number) } else { None }
    }

    pub(super) fn text(&self, column: usize) -> Option<&str> {
        if let Some(Cell::Text(text)) = self.0.get(column) { Some(text) } else { None }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Transaction {
    /// It sees one state throughout.
    Read,
    Write,
    /// No other of this kind runs beside it.
    MakeTables,
}

/// After an error, drop it. That takes back any open transaction.
pub(super) trait Database: Send {
    /// Gives the database's time, in seconds since 1970 UTC. Leases go by no shard's clock.
    fn begin(&mut self, kind: Transaction) -> Result<i64, DatabaseError>;

    /// Runs a statement once with each list of parameters, which it names `$1`, `$2` and so on.
    fn each(
        &mut self,
        sql: &str,
        lists: &[Vec<Parameter<'_>>],
    ) -> Result<Vec<Vec<Row>>, DatabaseError>;

    fn has_table(&mut self, name: &str) -> Result<bool, DatabaseError>;

    fn query(
        &mut self,
        sql: &str,
        parameters: Vec<Parameter<'_>>,
    ) -> Result<Vec<Row>, DatabaseError> {
        Ok(self.each(sql, &[parameters])?.pop().unwrap_or_default())
    }

    fn commit(&mut self) -> Result<(), DatabaseError> {
        self.query("COMMIT", Vec::new()).map(drop)
    }
}
