//! The PLC projects at a path, for the faces that list them or prove something of them.

use std::path::{Path, PathBuf};

use cordon_findings::Sources;
use cordon_plc::Project;
use cordon_plc::prove::{Effort, Proof, prove_in_all};
use cordon_vendor_parsers::views::Listing;

use crate::audit::{Request, Settled, file_entries, project_file};
use crate::config::Config;
use crate::error::{At, Error, Result};
use crate::input::{Target, Tree};
use crate::report::FileEntry;

pub struct Loaded {
    path: PathBuf,
    pub sources: Sources,
    pub projects: Vec<Project>,
    /// The PLC files that were not read whole.
    pub gaps: Vec<FileEntry>,
}

impl Loaded {
    /// It is an error if there is no project. `on_gap` is told of each gap before that.
    pub fn read(path: &Path, on_gap: impl FnMut(String)) -> Result<Self> {
        let tree = Tree::read(&Target::new(&[path.to_owned()], None)?, &[])?;
        let reading = cordon_vendor_parsers::read(&tree.sources);
        let mut gaps = file_entries(&tree, &reading.outcome);
        gaps.retain(|file| file.has_gap() && !crate::input::is_other_than_plc(&file.path));
        let said =
            |file: &FileEntry| format!("{}: {}", file.path, file.reason.as_deref().unwrap_or_default());
        gaps.iter().map(said).for_each(on_gap);
        if reading.projects.is_empty() {
            return Err(Error::Usage(format!("{}: no PLC export could be read there", path.display())));
        }
        Ok(Self { path: path.to_owned(), sources: tree.sources, projects: reading.projects, gaps })
    }

    /// `only` names a POU or a routine.
    pub fn listings(&self, only: Option<&str>) -> Result<Vec<Listing>> {
        let listings: Vec<Listing> =
            self.projects.iter().filter_map(|project| Listing::of(project, only, &self.sources)).collect();
        match only.filter(|_| listings.is_empty()) {
            Some(name) => {
                Err(Error::Usage(format!("{}: no POU or routine is named `{name}`", self.path.display())))
            }
            None => Ok(listings),
        }
    }

    /// With no property given, those of the project's file.
    pub fn prove(
        &self,
        config: &Config,
        never: Vec<String>,
        within: Option<&str>,
        scans: u16,
    ) -> Result<Vec<Proof>> {
        let properties = if never.is_empty() { self.saved_properties(config)? } else { never };
        let effort = Effort { scans: scans.into(), ..Effort::default() };
        let mut proofs = Vec::new();
        for property in &properties {
            let found = prove_in_all(&self.projects, property, within, effort);
            proofs.extend(found.map_err(|cause| Error::Usage(format!("`{property}`: {cause}")))?);
        }
        Ok(proofs)
    }

    fn saved_properties(&self, config: &Config) -> Result<Vec<String>> {
        let path = self.path.canonicalize().at(&self.path)?;
        let folder = path.ancestors().find(|folder| folder.is_dir()).unwrap_or(&path);
        let Settled { preferences, problem, .. } =
            Settled::new(&Request::default(), config, folder, project_file(folder))?;
        if let Some(cause) = problem {
            return Err(Error::Settings { path: folder.to_owned(), cause });
        }
        if preferences.properties.is_empty() {
            return Err(Error::Usage(
                "give a property with --never, or list `properties` in .cordon.toml".to_owned(),
            ));
        }
        Ok(preferences.properties)
    }
}
