//! One SQLite database for the runs, the findings, what was decided about them, and the queue.

mod decisions;
mod history;
mod jobs;
mod memory;

use std::path::Path;
use std::time::Duration;

pub use decisions::{Listed, Standing, decision};
pub use jobs::{Claim, Job, JobOutcome, JobState, Work};
pub use memory::Memory;
use rusqlite::types::Type;
use rusqlite::{Connection, Row, Transaction, TransactionBehavior};
use rusqlite_migration::{M, Migrations};
use serde::de::DeserializeOwned;

use crate::error::{At, Error, Result};
use crate::{files, platform};

const FILE: &str = "history.db";

/// A released migration never changes.
const MIGRATIONS: &[M] = &[M::up(include_str!("migrations/1.sql"))];

/// How long a run waits for the others to finish writing.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Store(Connection);

impl Store {
    pub fn open(data: &Path) -> Result<Self> {
        let path = data.join(FILE);
        if !path.exists() {
            std::fs::create_dir_all(data).at(data)?;
            // It holds excerpts of audited code. SQLite gives its other files the same permissions.
            platform::private_options().create(true).truncate(false).open(&path).at(&path)?;
        }
        let unusable = |cause: String| Error::Settings { path: path.clone(), cause };
        // SQLite does not wait for its turn to change the journal mode, and two migrations must not overlap.
        let _alone = files::lock(&data.join("history.lock"))?;
        let mut connection = Connection::open(&path)?;
        connection.busy_timeout(PATIENCE)?;
        // SQLite's own choice of folder for a large sort may be one that the process cannot write to.
        connection.pragma_update(None, "temp_store", "memory")?;
        let version = connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0));
        match version.map_err(|cause| unusable(cause.to_string()))? as usize {
            later if later > MIGRATIONS.len() => {
                return Err(unusable(format!("its format, {later}, is from a later release of Cordon")));
            }
            earlier if earlier < MIGRATIONS.len() => {
                connection.pragma_update(None, "journal_mode", "wal")?;
                Migrations::from_slice(MIGRATIONS)
                    .to_latest(&mut connection)
                    .map_err(|cause| unusable(cause.to_string()))?;
            }
            _ => {}
        }
        Ok(Self(connection))
    }

    /// Changes whenever another process has written.
    pub fn version(&self) -> Result<i64> {
        Ok(self.0.pragma_query_value(None, "data_version", |row| row.get(0))?)
    }

    /// SQLite's own check of the whole file.
    pub fn check(&self) -> Result<()> {
        match self.0.pragma_query_value(None, "quick_check", |row| row.get::<_, String>(0))? {
            sound if sound == "ok" => Ok(()),
            cause => Err(Error::Settings { path: self.0.path().unwrap_or(FILE).into(), cause }),
        }
    }

    /// Takes the write lock at once, so that what is read in it still holds when it commits.
    fn write(&mut self) -> Result<Transaction<'_>> {
        Ok(self.0.transaction_with_behavior(TransactionBehavior::Immediate)?)
    }
}

fn json<T: DeserializeOwned>(row: &Row, column: usize) -> rusqlite::Result<T> {
    let text = row.get_ref(column)?.as_str_or_null()?.unwrap_or("null");
    serde_json::from_str(text)
        .map_err(|cause| rusqlite::Error::FromSqlConversionFailure(column, Type::Text, cause.into()))
}

/// A path as it is stored, with `/`.
fn text_of(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/").trim_end_matches('/').to_owned()
}

/// The bounds of the stored paths beneath a folder: `0` follows `/`.
fn beneath(folder: &Path) -> [String; 2] {
    ['/', '0'].map(|last| format!("{}{last}", text_of(folder)))
}

fn now() -> String {
    format!("{:.0}", jiff::Timestamp::now())
}
