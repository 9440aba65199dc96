//! Keeps what the rules said of a review's two sides. The next review mostly starts from one of them.
//!
//! It is looked up by a hash of all that an analysis depends on, and is never used for the side that is reported.

use std::fs;
use std::path::PathBuf;
use std::time::SystemTime;

use cordon_findings::{Finding, Outcome, SourceId, Span};
use serde::{Deserialize, Serialize};

use super::analysis::Analysis;
use super::describe;
use super::preferences::Settled;
use crate::config::Config;
use crate::input::{Content, Tree};
use crate::report::{FileEntry, FindingEntry};
use crate::{advisories, catalogue, files, platform};

/// How many sides are kept, over all projects.
const KEPT: usize = 32;

pub struct Earlier {
    folder: PathBuf,
    /// The program, the settings, the site's rules and its advisories.
    circumstances: String,
}

#[derive(Serialize, Deserialize)]
struct Side {
    entries: Vec<FindingEntry>,
    files: Vec<FileEntry>,
    /// As [`Analysis::secrets`]: where each is, never what it says.
    secrets: Vec<Vec<[u32; 3]>>,
}

impl Earlier {
    pub fn open(config: &Config, settled: &Settled) -> Option<Self> {
        let folder = config.data.join("cache/sides");
        platform::create_private_folder(&folder).ok()?;
        let inputs =
            [std::env::current_exe().ok()?, config.data.join("rules"), config.data.join(advisories::FILE)];
        let stamps = inputs.map(|path| files::stamp(&path, true));
        Some(Self {
            folder,
            circumstances: format!("{stamps:?} {:?} {}", settled.preferences, settled.trusted),
        })
    }

    /// A failure costs only time.
    pub fn keep(&self, analysis: &Analysis) {
        let spans = |finding: &Finding| {
            finding.secrets.iter().map(|span| [span.source.0, span.start, span.end]).collect()
        };
        let secrets = analysis.secrets.iter().map(spans).collect();
        let side = Side { entries: analysis.entries.clone(), files: analysis.files.clone(), secrets };
        // A file that is cut short does not parse, so it need not be replaced in one step.
        let _ = serde_json::to_vec(&side).map(|json| fs::write(self.file(&analysis.tree), json));
        let mut kept: Vec<_> = fs::read_dir(&self.folder).into_iter().flatten().flatten().collect();
        kept.sort_by_cached_key(|file| {
            file.metadata().and_then(|facts| facts.modified()).unwrap_or(SystemTime::UNIX_EPOCH)
        });
        kept.iter().rev().skip(KEPT).for_each(|old| drop(fs::remove_file(old.path())));
    }

    /// With an empty outcome. `or_else` is given the tree if it has not been seen.
    pub fn recall(&self, tree: Tree, or_else: impl FnOnce(Tree) -> Analysis) -> Analysis {
        let side = fs::read(self.file(&tree)).ok().and_then(|json| serde_json::from_slice(&json).ok());
        let (Some(Side { entries, files, secrets }), Some(any_rule)) = (side, catalogue::rules().next())
        else {
            let analysis = or_else(tree);
            self.keep(&analysis);
            return analysis;
        };
        let holder = |spans: Vec<[u32; 3]>| Finding {
            secrets: spans
                .into_iter()
                .map(|[source, start, end]| Span { source: SourceId(source), start, end })
                .collect(),
            ..Finding::new(any_rule, Span::new(SourceId(0), 0..0), "")
        };
        let secrets: Vec<Finding> = secrets.into_iter().map(holder).collect();
        let shown = describe::mask_secrets(&tree.sources, secrets.iter());
        let (idle_waivers, analyzers, problems) = Default::default();
        Analysis {
            tree,
            shown,
            outcome: Outcome::default(),
            secrets,
            entries,
            files,
            idle_waivers,
            analyzers,
            problems,
        }
    }

    fn file(&self, tree: &Tree) -> PathBuf {
        let described = tree.files.iter().map(|file| {
            let left = match &file.content {
                Content::Unread { reason, .. } | Content::Skipped(reason) => reason.as_str(),
                Content::Text(_) | Content::Archive { .. } => "",
            };
            format!("{:?}", (&file.path, &file.sha256, left))
        });
        self.folder
            .join(files::sha256((self.circumstances.clone() + &described.collect::<String>()).as_bytes()))
    }
}
