//! What is known of each model, filed under its hash.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{fs, io};

use cordon_models::Identity;
use serde::{Deserialize, Serialize};

use super::Score;
use crate::cache::write_json;
use crate::job::Job;
use crate::session::key_of;

/// Raised when a change of the suite, the prompts or the bars makes earlier results meaningless.
const EDITION: u32 = 1;

/// The results that we measured, each with the hashes that it holds for.
const SHIPPED: &str = include_str!("../../suite/measured.json");

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    /// A job that is missing has not been tested.
    pub jobs: BTreeMap<Job, Vec<Score>>,
}

#[derive(Serialize, Deserialize)]
struct Filed {
    edition: u32,
    model: String,
    keys: Vec<String>,
    #[serde(flatten)]
    record: Record,
}

pub struct Records {
    folder: PathBuf,
}

impl Record {
    pub fn qualified(&self) -> Vec<Job> {
        Job::ALL.into_iter().filter(|&job| self.passed(job) == Some(true)).collect()
    }

    /// `None` if the job has not been tested.
    pub fn passed(&self, job: Job) -> Option<bool> {
        self.jobs.get(&job).map(|scores| !scores.is_empty() && scores.iter().all(Score::passed))
    }
}

impl Records {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// The user's own result for each job, or else ours. `None` for a model that has never been offered the test.
    /// A record that is damaged, or of another edition, counts as none.
    pub fn get(&self, model: &Identity) -> Option<Record> {
        self.of_weights(&key_of(model))
    }

    /// As [`Records::get`], by the hash of a file.
    pub fn of_weights(&self, key: &str) -> Option<Record> {
        let shipped: Vec<Filed> = serde_json::from_str(SHIPPED).unwrap_or_default();
        let own = fs::read(self.file(key)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let filed = shipped
            .into_iter()
            .chain(own)
            .filter(|filed| filed.edition == EDITION && filed.keys.iter().any(|known| known == key));
        filed.map(|filed| filed.record).reduce(|mut earlier, later| {
            earlier.jobs.extend(later.jobs);
            earlier
        })
    }

    /// Keeps what is known of the other jobs.
    pub fn add(&self, model: &Identity, results: Record) -> io::Result<()> {
        let (key, mut record) = (key_of(model), self.get(model).unwrap_or_default());
        record.jobs.extend(results.jobs);
        write_json(
            &self.file(&key),
            &Filed { edition: EDITION, model: model.name.clone(), keys: vec![key.clone()], record },
        )
    }

    /// Where the user's own record for a hash is, if there is one.
    pub fn file(&self, key: &str) -> PathBuf {
        self.folder.join(format!("{key}.json"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_follows_the_weights_and_not_the_name() {
        let folder = tempfile::tempdir().unwrap();
        let records = Records::new(folder.path().to_owned());
        let model = |name: &str, hash: &str| Identity {
            name: name.into(),
            sha256: Some(hash.into()),
            ran_on: "cpu".into(),
        };
        for (job, right) in [(Job::Patch, 10), (Job::Find, 2)] {
            let scores = vec![Score { right, asked: 10, ..Score::new("", 10, 0.5) }];
            records.add(&model("a", "11"), Record { jobs: [(job, scores)].into() }).unwrap();
        }
        let record = records.get(&model("renamed", "11")).unwrap();
        assert_eq!(Job::ALL.map(|job| record.passed(job)), [Some(true), None, None, Some(false)]);
        assert_eq!(records.get(&model("a", "22")), None);
    }

    #[test]
    fn what_we_ship_is_of_this_edition_and_covers_every_job() {
        let shipped: Vec<Filed> = serde_json::from_str(SHIPPED).unwrap();
        assert!(
            shipped.iter().all(|filed| filed.edition == EDITION && filed.record.jobs.len() == Job::ALL.len())
        );
    }
}
