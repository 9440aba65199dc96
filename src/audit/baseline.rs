//! An earlier report, whose findings no longer fail a run.

use std::fs::File;
use std::path::Path;

use cordon_findings::decode;
use serde::Deserialize;

use crate::error::{At, Error, Result};
use crate::files;
use crate::input::read_limited;
use crate::report::pairing::{Likeness, pair};
use crate::report::{Exemption, FindingEntry, Report};

#[derive(Deserialize)]
pub struct Baseline {
    findings: Vec<FindingEntry>,
    #[serde(skip)]
    pub sha256: String,
}

impl Baseline {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = File::open(path).and_then(read_limited).at(path)?;
        let read: Self = serde_json::from_str(&decode(&bytes)).map_err(|cause| Error::Settings {
            path: path.to_owned(),
            cause: format!("a baseline is a report written with `--format json`, and this is not: {cause}"),
        })?;
        Ok(Self { sha256: files::sha256(&bytes), ..read })
    }

    /// Edited code has to be judged afresh.
    pub fn apply(&self, Report { findings, files, .. }: &mut Report) {
        let pairs = pair(&self.findings, &*findings, &|path| !files.iter().any(|file| file.holds(path)));
        for (finding, pair) in findings.iter_mut().zip(pairs) {
            if let Some((_, Likeness::SameCode)) = pair {
                finding.mark_known();
                finding.exempt = Some(Exemption::Baseline);
            }
        }
    }
}
