//! Records runs, and keeps each project's findings as they last stood.

use std::path::Path;

use cordon_findings::Selection;
use rusqlite::{Connection, params};
use serde::Serialize;

use super::memory::{Reach, is_gone};
use super::{Store, beneath, json, text_of};
use crate::error::Result;
use crate::report::pairing::{pair, unpaired};
use crate::report::{FindingEntry, FixedEntry, Report, State};

pub(super) struct Stored {
    key: i64,
    pub entry: FindingEntry,
    file_sha256: Option<String>,
}

#[derive(Serialize)]
pub struct RunEntry {
    pub id: i64,
    pub project: String,
    pub started: String,
    pub change: Option<String>,
    pub verdict: String,
    pub complete: bool,
    pub new: u32,
    pub known: u32,
    pub waived: u32,
    pub fixed: u32,
}

pub(super) fn open_findings(connection: &Connection, root: &Path) -> Result<Vec<Stored>> {
    let mut query = connection.prepare(
        "SELECT key, entry, file_sha256 FROM findings WHERE project = ? AND NOT fixed ORDER BY key",
    )?;
    let rows = query.query_map([text_of(root)], |row| {
        Ok(Stored { key: row.get(0)?, entry: json(row, 1)?, file_sha256: row.get(2)? })
    })?;
    Ok(rows.collect::<Result<_, _>>()?)
}

impl Store {
    /// After an audit it also fills in the report's `fixed`. A review has worked that out itself.
    pub fn record(
        &mut self,
        root: &Path,
        report: &mut Report,
        selection: &Selection,
        kept_runs: u32,
    ) -> Result<()> {
        let (transaction, project) = (self.write()?, text_of(root));
        let reach = Reach::new(root, &report.files, selection);
        let mut stored = open_findings(&transaction, root)?;
        let is_fixed_by_change = |entry: &FindingEntry| {
            report.fixed.iter().any(|fixed| fixed.id == entry.id && fixed.path == entry.location.path)
        };
        stored.retain(|old| reach.covers(&old.entry) || is_fixed_by_change(&old.entry));
        let pairs = pair(stored.iter().map(|old| &old.entry), &report.findings, &|path| is_gone(root, path));
        let mut gone: Vec<&Stored> =
            unpaired(stored.len(), &pairs).into_iter().map(|index| &stored[index]).collect();
        gone.retain(|old| match report.change {
            Some(_) => is_fixed_by_change(&old.entry),
            None => reach.would_find(&old.entry, old.file_sha256.as_deref()),
        });
        if report.change.is_none() {
            report.fixed = gone.iter().map(|old| FixedEntry::from(&old.entry)).collect();
        }

        let [new, known, waived] = State::ALL
            .map(|state| report.findings.iter().filter(|entry| entry.state == state).count() as u32);
        let (change, fixed) =
            (report.change.as_ref().map(|change| &change.description), report.fixed.len() as u32);
        transaction.execute(
            "INSERT INTO runs (project, started, change, verdict, complete, new, known, waived, fixed)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                project,
                report.run.started,
                change,
                report.verdict.name(),
                report.complete,
                new,
                known,
                waived,
                fixed
            ],
        )?;
        let run = transaction.last_insert_rowid();
        let mut save = transaction.prepare(
            "INSERT INTO findings (key, project, file, file_sha256, entry, first_seen, run) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
             ON CONFLICT (key) DO UPDATE SET file = ?3, file_sha256 = ?4, entry = ?5, run = ?7",
        )?;
        for (entry, pair) in report.findings.iter().zip(pairs) {
            let (key, file) =
                (pair.map(|(index, _)| stored[index].key), format!("{project}/{}", entry.location.path));
            let sha256 = reach.file(entry).and_then(|file| file.sha256.as_deref());
            save.execute(params![
                key,
                project,
                file,
                sha256,
                serde_json::to_string(entry)?,
                report.run.started,
                run
            ])?;
        }
        drop(save);
        for old in gone {
            transaction
                .prepare_cached("UPDATE findings SET fixed = 1, run = ? WHERE key = ?")?
                .execute([run, old.key])?;
        }
        prune(&transaction, &project, kept_runs.max(1))?;
        Ok(transaction.commit()?)
    }

    /// Of the projects in a folder and around it, newest first.
    pub fn runs(&self, folder: &Path) -> Result<Vec<RunEntry>> {
        let [first, last] = beneath(folder);
        let mut query = self.0.prepare(
            "SELECT id, project, started, change, verdict, complete, new, known, waived, fixed FROM runs
             WHERE (project >= ?1 AND project < ?2) OR instr(?1, project || '/') = 1 ORDER BY id DESC",
        )?;
        let rows = query.query_map([first, last], |row| {
            Ok(RunEntry {
                id: row.get(0)?,
                project: row.get(1)?,
                started: row.get(2)?,
                change: row.get(3)?,
                verdict: row.get(4)?,
                complete: row.get(5)?,
                new: row.get(6)?,
                known: row.get(7)?,
                waived: row.get(8)?,
                fixed: row.get(9)?,
            })
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }
}

/// Old runs go, with the findings that they found fixed. Open findings and decisions stay.
fn prune(connection: &Connection, project: &str, kept_runs: u32) -> rusqlite::Result<()> {
    connection.execute(
        "DELETE FROM runs WHERE project = ?1
         AND id <= (SELECT id FROM runs WHERE project = ?1 ORDER BY id DESC LIMIT 1 OFFSET ?2)",
        params![project, kept_runs],
    )?;
    connection.execute(
        "DELETE FROM findings WHERE project = ?1 AND fixed = 1 AND run < (SELECT min(id) FROM runs WHERE project = ?1)",
        [project],
    )?;
    Ok(())
}
