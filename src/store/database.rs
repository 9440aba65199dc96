//! SQLite and PostgreSQL behind one small interface, so that each query and migration is written once.
//!
//! The SQL is SQLite's, kept to what both understand: numbered parameters (`?1`), `TEXT`, `BLOB` and 64-bit `INTEGER`
//! columns, and 0 or 1 for a flag. All that differs between the two is in this file and in `postgresql.rs`.

use std::cell::RefCell;

use serde::de::DeserializeOwned;

use super::postgresql::Postgres;
use crate::error::Result;

/// A value that both databases take.
pub trait Parameter: rusqlite::ToSql + postgres::types::ToSql + Sync {}

impl<T: rusqlite::ToSql + postgres::types::ToSql + Sync> Parameter for T {}

/// A value that both databases give.
pub trait Column: rusqlite::types::FromSql + postgres::types::FromSqlOwned {}

impl<T: rusqlite::types::FromSql + postgres::types::FromSqlOwned> Column for T {}

pub type Parameters<'a> = &'a [&'a dyn Parameter];

pub enum Database {
    Sqlite(rusqlite::Connection),
    Postgres(Box<RefCell<Postgres>>),
}

pub enum Row<'a> {
    Sqlite(&'a rusqlite::Row<'a>),
    Postgres(&'a postgres::Row),
}

impl Row<'_> {
    pub fn get<T: Column>(&self, column: usize) -> Result<T> {
        Ok(match self {
            Self::Sqlite(row) => row.get(column)?,
            Self::Postgres(row) => row.try_get(column)?,
        })
    }

    pub fn flag(&self, column: usize) -> Result<bool> {
        Ok(self.get::<i64>(column)? != 0)
    }

    /// SQL's `NULL` is read as JSON's.
    pub fn json<T: DeserializeOwned>(&self, column: usize) -> Result<T> {
        Ok(serde_json::from_str(self.get::<Option<String>>(column)?.as_deref().unwrap_or("null"))?)
    }
}

impl Database {
    /// Returns how many rows it changed.
    pub fn execute(&self, sql: &str, parameters: Parameters) -> Result<u64> {
        match self {
            Self::Sqlite(connection) => {
                Ok(connection.prepare_cached(sql)?.execute(for_sqlite(parameters))? as u64)
            }
            Self::Postgres(client) => client.borrow_mut().execute(sql, parameters),
        }
    }

    pub fn all<T>(
        &self,
        sql: &str,
        parameters: Parameters,
        mut read: impl FnMut(&Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        match self {
            Self::Sqlite(connection) => {
                let mut statement = connection.prepare_cached(sql)?;
                statement.query_and_then(for_sqlite(parameters), |row| read(&Row::Sqlite(row)))?.collect()
            }
            Self::Postgres(client) => {
                let rows = client.borrow_mut().query(sql, parameters)?;
                rows.iter().map(|row| read(&Row::Postgres(row))).collect()
            }
        }
    }

    /// For a query that gives one row at most.
    pub fn one<T>(
        &self,
        sql: &str,
        parameters: Parameters,
        read: impl FnMut(&Row) -> Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.all(sql, parameters, read)?.pop())
    }

    /// For a query that gives exactly one value.
    pub fn value<T: Column>(&self, sql: &str, parameters: Parameters) -> Result<T> {
        Ok(self.one(sql, parameters, |row| row.get(0))?.ok_or(rusqlite::Error::QueryReturnedNoRows)?)
    }

    /// Statements with no parameters.
    pub fn batch(&self, sql: &str) -> Result<()> {
        match self {
            Self::Sqlite(connection) => Ok(connection.execute_batch(sql)?),
            Self::Postgres(client) => client.borrow_mut().batch(sql),
        }
    }

    /// Takes SQLite's write lock at once, so that what is read still holds at the commit.
    pub fn begin(&self) -> Result<()> {
        self.batch(self.either("BEGIN IMMEDIATE", "BEGIN ISOLATION LEVEL READ COMMITTED"))
    }

    /// Until the transaction ends, others about the same subject wait. In SQLite they all do already.
    pub fn lock(&self, subject: &str) -> Result<()> {
        if let Self::Postgres(_) = self {
            self.execute("SELECT pg_advisory_xact_lock(hashtextextended(?1, 0))", &[&subject])?;
        }
        Ok(())
    }

    /// Ends a `SELECT`, so that it takes a row that no other transaction is taking.
    pub fn skip_locked(&self) -> &'static str {
        self.either("", "FOR UPDATE SKIP LOCKED")
    }

    fn either(&self, sqlite: &'static str, postgres: &'static str) -> &'static str {
        if let Self::Sqlite(_) = self { sqlite } else { postgres }
    }
}

fn for_sqlite(parameters: Parameters) -> impl rusqlite::Params {
    rusqlite::params_from_iter(parameters.iter().map(|&value| value as &dyn rusqlite::ToSql))
}
