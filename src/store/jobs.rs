//! The queue. A job stays in it until one transaction stores its result, so a kill at any point loses none.

use std::path::{Path, PathBuf};

use rusqlite::{OptionalExtension, Row, params};
use serde::{Deserialize, Serialize};

use super::{Store, json, now, text_of};
use crate::error::{Error, Result};
use crate::report::{Report, Verdict};

/// A job that takes its worker down this often is given up.
const MAX_CRASHES: u32 = 3;

const COLUMNS: &str = "id, work, state, queued, outcome";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Work {
    Review { project: PathBuf, revision: String },
    Audit { path: PathBuf },
}

impl std::fmt::Display for Work {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Review { project, revision } => {
                write!(out, "review {revision:.10} of {}", project.display())
            }
            Self::Audit { path } => write!(out, "audit {}", path.display()),
        }
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct Job {
    pub id: i64,
    pub work: Work,
    pub state: JobState,
    pub queued: String,
    pub outcome: Option<JobOutcome>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum JobState {
    Queued,
    Running,
    Finished,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum JobOutcome {
    Reported { verdict: Verdict, complete: bool, fails: bool, findings: usize },
    Failed { cause: String },
}

/// The right to finish a job. A later claim on the same job voids it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Claim {
    pub job: i64,
    attempt: i64,
    pub work: Work,
}

impl Job {
    /// How it stands, in a few words.
    pub fn status(&self) -> String {
        match (&self.outcome, self.state) {
            (Some(JobOutcome::Reported { verdict, complete, findings, .. }), _) => {
                format!("{}{}, {findings} found", verdict.name(), if *complete { "" } else { ", incomplete" })
            }
            (Some(JobOutcome::Failed { cause }), _) => format!("failed: {cause}"),
            (None, JobState::Running) => "running".to_owned(),
            (None, _) => "queued".to_owned(),
        }
    }

    fn read(row: &Row) -> rusqlite::Result<Self> {
        let state = match row.get_ref(2)?.as_str()? {
            "queued" => JobState::Queued,
            "running" => JobState::Running,
            _ => JobState::Finished,
        };
        Ok(Self { id: row.get(0)?, work: json(row, 1)?, state, queued: row.get(3)?, outcome: json(row, 4)? })
    }
}

impl Store {
    pub fn enqueue(&mut self, work: &Work) -> Result<i64> {
        insert(&self.0, work)
    }

    /// Queues an audit of what lies in a watched folder, unless it was queued in this very state before.
    pub fn enqueue_drop(&mut self, path: &Path, stamp: &str) -> Result<Option<i64>> {
        let transaction = self.write()?;
        let changed = transaction.execute(
            "INSERT INTO drops VALUES (?1, ?2) ON CONFLICT (path) DO UPDATE SET stamp = ?2 WHERE stamp != ?2",
            [&text_of(path), stamp],
        )?;
        let job = (changed > 0)
            .then(|| insert(&transaction, &Work::Audit { path: path.to_owned() }))
            .transpose()?;
        transaction.commit()?;
        Ok(job)
    }

    /// The oldest queued job.
    pub fn claim(&mut self) -> Result<Option<Claim>> {
        let transaction = self.write()?;
        let claim = transaction.query_row(
            "UPDATE jobs SET state = 'running', attempt = attempt + 1
             WHERE id = (SELECT min(id) FROM jobs WHERE state = 'queued') RETURNING id, attempt, work",
            [],
            |row| Ok(Claim { job: row.get(0)?, attempt: row.get(1)?, work: json(row, 2)? }),
        );
        let claim = claim.optional()?;
        transaction.commit()?;
        Ok(claim)
    }

    pub fn finish(&mut self, claim: &Claim, result: Result<Report>) -> Result<()> {
        let outcome = match &result {
            Ok(report) => JobOutcome::Reported {
                verdict: report.verdict,
                complete: report.complete,
                fails: report.fails(),
                findings: report.findings.len(),
            },
            Err(cause) => JobOutcome::Failed { cause: cause.to_string() },
        };
        let report = result.ok().as_ref().map(serde_json::to_string).transpose()?;
        self.0.execute(
            "UPDATE jobs SET state = 'finished', outcome = ?, report = ? WHERE id = ? AND attempt = ? AND state != 'finished'",
            params![serde_json::to_string(&outcome)?, report, claim.job, claim.attempt],
        )?;
        Ok(())
    }

    /// For a job whose worker ended without finishing it.
    pub fn crashed(&mut self, claim: &Claim, cause: &str) -> Result<()> {
        let crashes = self.0.query_row(
            "UPDATE jobs SET crashes = crashes + 1, state = iif(crashes + 1 < ?, 'queued', state)
             WHERE id = ? AND attempt = ? AND state = 'running' RETURNING crashes",
            params![MAX_CRASHES, claim.job, claim.attempt],
            |row| row.get::<_, u32>(0),
        );
        match crashes.optional()? {
            Some(MAX_CRASHES..) => self
                .finish(claim, Err(Error::Daemon(format!("its worker ended {MAX_CRASHES} times: {cause}")))),
            _ => Ok(()),
        }
    }

    /// For a daemon that starts: whatever was running when the last one ended.
    pub fn requeue_running(&mut self) -> Result<()> {
        Ok(self.0.execute("UPDATE jobs SET state = 'queued' WHERE state = 'running'", []).map(drop)?)
    }

    /// Newest first.
    pub fn jobs(&self) -> Result<Vec<Job>> {
        self.select_jobs("ORDER BY id DESC")
    }

    /// The finished jobs whose event commands have yet to run, oldest first.
    pub fn unannounced(&self) -> Result<Vec<Job>> {
        self.select_jobs("WHERE state = 'finished' AND NOT announced ORDER BY id")
    }

    /// Also drops all but the newest `kept` announced jobs.
    pub fn announced(&mut self, job: i64, kept: u32) -> Result<()> {
        let transaction = self.write()?;
        transaction.execute("UPDATE jobs SET announced = 1 WHERE id = ?", [job])?;
        transaction.execute(
            "DELETE FROM jobs WHERE announced AND id <= (SELECT id FROM jobs WHERE announced ORDER BY id DESC LIMIT 1 OFFSET ?)",
            [kept.max(1)],
        )?;
        Ok(transaction.commit()?)
    }

    pub fn report(&self, job: i64) -> Result<Option<Report>> {
        Ok(self
            .0
            .query_row("SELECT report FROM jobs WHERE id = ?", [job], |row| json(row, 0))
            .optional()?
            .flatten())
    }

    fn select_jobs(&self, clause: &str) -> Result<Vec<Job>> {
        let mut query = self.0.prepare(&format!("SELECT {COLUMNS} FROM jobs {clause}"))?;
        Ok(query.query_map([], Job::read)?.collect::<Result<_, _>>()?)
    }
}

fn insert(connection: &rusqlite::Connection, work: &Work) -> Result<i64> {
    connection
        .execute("INSERT INTO jobs (work, queued) VALUES (?, ?)", [serde_json::to_string(work)?, now()])?;
    Ok(connection.last_insert_rowid())
}
