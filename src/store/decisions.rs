//! What users decided about findings, and the findings as they stand with those decisions.
//!
//! A decision belongs to a file and not to a project, so it holds whichever folder above that file is audited.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::{Store, beneath, memory, now, text_of};
use crate::error::{Error, Result};
use crate::report::pairing::{Likeness, pair};
use crate::report::{FindingEntry, State, Waiver, WaiverKind};

/// A shorter start of an id could soon mean another finding.
const SHORTEST_ID: usize = 4;

pub(super) struct Decision {
    key: i64,
    /// Its path is relative to the folder that was asked for.
    pub entry: FindingEntry,
    pub waiver: Waiver,
}

impl Decision {
    pub fn has_expired(&self) -> bool {
        self.waiver
            .until
            .as_ref()
            .is_some_and(|until| until.parse().map_or(true, |until: Date| until < today()))
    }
}

/// A finding of the history.
#[derive(Clone, Serialize)]
pub struct Listed {
    /// Its paths are relative to `project`.
    #[serde(flatten)]
    pub entry: FindingEntry,
    pub project: PathBuf,
    pub first_seen: String,
    pub standing: Standing,
    #[serde(skip)]
    file: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    Open,
    Waived,
    Closed,
    Fixed,
}

impl Standing {
    pub fn name(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Waived => "waived",
            Self::Closed => "closed",
            Self::Fixed => "fixed",
        }
    }
}

impl Listed {
    /// Its file as seen from a folder.
    pub fn path_from(&self, folder: &Path) -> &str {
        let [prefix, _] = beneath(folder);
        self.file.strip_prefix(&prefix).unwrap_or(&self.file)
    }

    fn seen_from(&self, folder: &Path) -> FindingEntry {
        let mut entry = self.entry.clone();
        entry.location.path = self.path_from(folder).to_owned();
        entry
    }
}

/// Dates are in UTC.
pub(super) fn today() -> Date {
    jiff::Timestamp::now().to_zoned(jiff::tz::TimeZone::UTC).date()
}

/// `until` is a date, or a span such as `90d`.
pub fn decision(kind: WaiverKind, reason: &str, until: Option<&str>) -> Result<Waiver> {
    if reason.trim().is_empty() {
        return Err(Error::Usage("a reason is needed: it is shown in every report".to_owned()));
    }
    let last_day = |text: &str| {
        let date = text.parse::<Date>().or_else(|_| today().checked_add(text.parse::<jiff::Span>()?));
        match date {
            Ok(date) if date >= today() => Ok(date.to_string()),
            Ok(date) => Err(Error::Usage(format!("{date} has passed"))),
            Err(_) => Err(Error::Usage(format!(
                "`{text}` is neither a date such as 2030-06-30 nor a span such as 90d"
            ))),
        }
    };
    let by = ["USER", "USERNAME", "LOGNAME"].iter().find_map(|name| std::env::var(name).ok());
    Ok(Waiver {
        kind,
        reason: reason.trim().to_owned(),
        by,
        at: Some(now()),
        until: until.map(last_day).transpose()?,
    })
}

impl Store {
    /// Those in force for the files beneath a folder.
    pub(super) fn decisions(&self, folder: &Path) -> Result<Vec<Decision>> {
        let [first, last] = beneath(folder);
        let sql = "SELECT key, file, entry, waiver FROM decisions
                   WHERE file >= ?1 AND file < ?2 AND withdrawn IS NULL ORDER BY key";
        self.database.all(sql, &[&first, &last], |row| {
            let mut entry: FindingEntry = row.json(2)?;
            entry.location.path = row.get::<String>(1)?.split_off(first.len());
            Ok(Decision { key: row.get(0)?, entry, waiver: row.json(3)? })
        })
    }

    /// Every finding in the files beneath a folder, worst first. Where projects overlap, the latest run counts.
    pub fn findings(&self, folder: &Path) -> Result<Vec<Listed>> {
        let [first, last] = beneath(folder);
        let sql =
            "SELECT entry, project, first_seen, fixed, file FROM findings WHERE file >= ?1 AND file < ?2
                   ORDER BY run DESC, fixed";
        let mut listed = self.database.all(sql, &[&first, &last], |row| {
            let (project, standing) =
                (row.get::<String>(1)?, if row.flag(3)? { Standing::Fixed } else { Standing::Open });
            let project = PathBuf::from(if project.is_empty() { "/" } else { &project });
            Ok(Listed { entry: row.json(0)?, project, first_seen: row.get(2)?, standing, file: row.get(4)? })
        })?;
        let mut met = HashSet::new();
        listed.retain(|found| met.insert((found.file.clone(), found.entry.id.clone())));
        listed.sort_by_cached_key(|found| {
            (Reverse(found.entry.severity), found.file.clone(), found.entry.location.line)
        });

        // Decisions may have been made or withdrawn since the run.
        let mut open: Vec<&mut Listed> =
            listed.iter_mut().filter(|found| found.standing == Standing::Open).collect();
        let mut entries: Vec<FindingEntry> = open.iter().map(|found| found.seen_from(folder)).collect();
        for entry in
            entries.iter_mut().filter(|entry| entry.waiver.as_ref().is_some_and(|waiver| waiver.at.is_some()))
        {
            (entry.state, entry.waiver) = (State::Known, None);
        }
        memory::apply(&self.presence(folder)?, &Vec::from_iter(&self.decisions(folder)?), &mut entries);
        for (found, decided) in open.iter_mut().zip(entries) {
            found.standing = match decided.waiver.as_ref().map(|waiver| waiver.kind) {
                Some(WaiverKind::Closed) => Standing::Closed,
                Some(_) => Standing::Waived,
                None => Standing::Open,
            };
            (found.entry.state, found.entry.waiver) = (decided.state, decided.waiver);
        }
        Ok(listed)
    }

    /// By the start of its id, among the findings beneath a folder.
    pub fn find(&self, folder: &Path, id: &str) -> Result<Listed> {
        let id = id.to_lowercase();
        let mut found = self.findings(folder)?;
        found.retain(|listed| id.len() >= SHORTEST_ID && listed.entry.id.starts_with(&id));
        if found.iter().any(|listed| listed.standing != Standing::Fixed) {
            found.retain(|listed| listed.standing != Standing::Fixed);
        }
        match found.as_slice() {
            [only] => Ok(only.clone()),
            [] => Err(Error::Usage(format!(
                "no finding in {} has the id `{id}`; `cordon findings list` shows them, and `--project` looks elsewhere",
                folder.display()
            ))),
            several => {
                let places: Vec<_> =
                    several.iter().map(|listed| format!("{} in {}", listed.entry.id, listed.file)).collect();
                Err(Error::Usage(format!(
                    "`{id}` could mean {}; give more of it, or `--project`",
                    places.join(", or ")
                )))
            }
        }
    }

    /// Withdraws any earlier decision on the finding, which stays on record. With no waiver, that is all.
    pub fn decide(&mut self, finding: &Listed, waiver: Option<&Waiver>) -> Result<()> {
        self.atomically(&text_of(&finding.project), |store| store.replace_decision(finding, waiver))
    }

    fn replace_decision(&self, finding: &Listed, waiver: Option<&Waiver>) -> Result<()> {
        let presence = self.presence(&finding.project)?;
        let (earlier, all) = (self.decisions(&finding.project)?, self.findings(&finding.project)?);
        let open: Vec<&Listed> = all.iter().filter(|listed| listed.standing != Standing::Fixed).collect();
        let entries: Vec<_> = open.iter().map(|listed| listed.seen_from(&finding.project)).collect();
        let pairs =
            pair(earlier.iter().map(|decision| &decision.entry), &entries, &|path| presence.is_gone(path));
        let is_this = |listed: &Listed| listed.file == finding.file && listed.entry.id == finding.entry.id;
        let own = open.iter().zip(pairs).find(|(listed, _)| is_this(listed)).and_then(|(_, pair)| pair);
        let replaced =
            own.filter(|&(_, likeness)| likeness == Likeness::SameCode).map(|(index, _)| earlier[index].key);
        if waiver.is_none() && replaced.is_none() {
            return Err(Error::Usage(format!(
                "{} was not closed or waived with `cordon findings`",
                finding.entry.id
            )));
        }
        replaced.map(|key| self.withdraw(key)).transpose()?;
        if let Some(waiver) = waiver {
            self.database.execute(
                "INSERT INTO decisions (file, entry, waiver) VALUES (?1, ?2, ?3)",
                &[&finding.file, &serde_json::to_string(&finding.entry)?, &serde_json::to_string(waiver)?],
            )?;
        }
        Ok(())
    }

    fn withdraw(&self, key: i64) -> Result<()> {
        self.database.execute("UPDATE decisions SET withdrawn = ?1 WHERE key = ?2", &[&now(), &key]).map(drop)
    }

    /// Withdraws the decisions that have expired, or whose finding is gone. Returns how many.
    pub fn withdraw_idle(&mut self, folder: &Path) -> Result<usize> {
        let (decisions, mut open) = (self.decisions(folder)?, self.findings(folder)?);
        open.retain(|listed| listed.standing != Standing::Fixed);
        let mut entries: Vec<_> = open.iter().map(|listed| listed.seen_from(folder)).collect();
        let idle = memory::apply(&self.presence(folder)?, &Vec::from_iter(&decisions), &mut entries);
        self.atomically(&text_of(folder), |store| {
            idle.iter().try_for_each(|(idle, _)| store.withdraw(idle.key))
        })?;
        Ok(idle.len())
    }
}
