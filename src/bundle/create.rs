//! Gathers what goes into a bundle, and writes it.

use std::fs;
use std::path::{Path, PathBuf};

use cordon_airgap::SecretKey;
use cordon_airgap::bundle::{self, Content, Manifest, Member};
use cordon_models::{Installed, Progress, Unit};
use serde::Serialize;
use walkdir::WalkDir;

use super::parts::{self, Splitter};
use super::{
    ADVISORIES, CHECKSUMS, CI, GUIDELINES, LICENCES, MODELS, PERSONAS, PROGRAM, QUALIFICATIONS, RULES, SBOM,
    SKILLS, sbom,
};
use crate::error::{At, Error, Result};
use crate::report::Tool;
use crate::{advisories, shelves};

/// Tells by its name whether a file is of a kind.
type Wanted<'a> = &'a dyn Fn(&str) -> bool;

/// Each list holds files and folders.
pub struct Contents {
    pub program: PathBuf,
    pub models: Vec<Installed>,
    /// What `models qualify` measured of those models.
    pub qualifications: Vec<PathBuf>,
    pub guidelines: Vec<PathBuf>,
    pub rules: Vec<PathBuf>,
    pub skills: Vec<PathBuf>,
    pub personas: Vec<PathBuf>,
    pub advisories: Vec<PathBuf>,
    pub licences: Vec<PathBuf>,
}

#[derive(Serialize)]
pub struct Created {
    pub parts: Vec<PathBuf>,
    /// Of the whole archive, for the stock tool.
    pub signature: PathBuf,
    pub manifest: Manifest,
}

pub fn create(
    contents: &Contents,
    key: &SecretKey,
    output: &Path,
    split: Option<u64>,
    progress: &dyn Progress,
) -> Result<Created> {
    let mut splitter = Splitter::new(output, split)?;
    let files = contents.files()?;
    progress.start("hashing", files.len() as u64, Unit::Items);
    let mut members = Vec::new();
    for (path, file) in files {
        add(&mut members, path, Content::File(file))?;
        progress.advance(1);
    }
    check_models(&contents.models, &members)?;

    let (version, created) = (Tool::this().version, format!("{:.0}", jiff::Timestamp::now()));
    let described = sbom::cyclonedx(&members[0].0.sha256, &contents.models, &created);
    add(&mut members, SBOM.to_owned(), Content::Bytes(serde_json::to_vec_pretty(&described)?))?;
    add(
        &mut members,
        format!("{LICENCES}/third-party.txt"),
        Content::Bytes(sbom::notices(&contents.models).into()),
    )?;
    for (name, text) in crate::forge::TEMPLATES {
        add(&mut members, format!("{CI}/{name}"), Content::Bytes(text.into()))?;
    }
    let checksums: String =
        members.iter().map(|(member, _)| format!("{}  {}\n", member.sha256, member.path)).collect();
    add(&mut members, CHECKSUMS.to_owned(), Content::Bytes(checksums.into()))?;

    progress.start("writing", members.iter().map(|(member, _)| member.bytes).sum(), Unit::Bytes);
    let manifest =
        bundle::write(&members, &version, &created, key, &mut splitter, &|bytes| progress.advance(bytes))?;
    let parts = splitter.finish()?;
    progress.start("signing", 1, Unit::Items);
    key.sign_file(output, parts::join(&parts)?.0)?;
    Ok(Created { parts, signature: cordon_airgap::signature_path(output), manifest })
}

fn add(members: &mut Vec<(Member, Content)>, path: String, content: Content) -> Result<()> {
    let is_program = path.starts_with(&format!("{PROGRAM}/"));
    members.push((content.describe(path, is_program)?, content));
    Ok(())
}

/// A signature must not vouch for weights that have rotted since they were installed.
fn check_models(models: &[Installed], members: &[(Member, Content)]) -> Result<()> {
    for model in models {
        for (file, hash) in &model.manifest.files {
            let path = format!("{MODELS}/{}/{file}", model.name);
            if !members.iter().any(|(member, _)| member.path == path && member.sha256 == *hash) {
                return Err(Error::Usage(format!(
                    "the model {} has changed since it was installed; install it again",
                    model.name
                )));
            }
        }
    }
    Ok(())
}

impl Contents {
    /// Each with its path in the archive, the program first. What could not be installed is refused here, on the side
    /// of the gap where it can be mended.
    fn files(&self) -> Result<Vec<(String, PathBuf)>> {
        let is_for_windows =
            self.program.extension().is_some_and(|suffix| suffix.eq_ignore_ascii_case("exe"));
        let mut files = vec![(
            format!("{PROGRAM}/cordon{}", if is_for_windows { ".exe" } else { "" }),
            self.program.clone(),
        )];
        let model_folders = self.models.iter().map(|model| model.folder.clone()).collect();
        let mut skills = Vec::new();
        for path in &self.skills {
            // One skill, or a folder of them.
            let is_one = path.join("SKILL.md").exists();
            let below = if is_one {
                vec![path.clone()]
            } else {
                fs::read_dir(path).at(path)?.flatten().map(|entry| entry.path()).collect()
            };
            skills.extend(below.into_iter().filter(|folder| folder.join("SKILL.md").exists()));
        }
        skills.sort();
        let is_json = |name: &str| cordon_findings::suffix(name) == "json";
        let kinds: [(&str, &Vec<PathBuf>, bool, Wanted); 8] = [
            (MODELS, &model_folders, true, &|_| true),
            (QUALIFICATIONS, &self.qualifications, false, &is_json),
            (GUIDELINES, &self.guidelines, false, &cordon_guidelines::is_document),
            (RULES, &self.rules, true, &|name| {
                matches!(cordon_findings::suffix(name).as_str(), "yml" | "yaml")
            }),
            (SKILLS, &skills, true, &|_| true),
            (PERSONAS, &self.personas, false, &|name| cordon_findings::suffix(name) == "md"),
            (ADVISORIES, &self.advisories, true, &is_json),
            (LICENCES, &self.licences, true, &|_| true),
        ];
        if skills.is_empty() && !self.skills.is_empty() {
            return Err(Error::Usage(format!("{} holds no SKILL.md", self.skills[0].display())));
        }
        for (folder, starts, keeps_name, is_wanted) in kinds {
            for start in starts {
                let found = walk(start, keeps_name, is_wanted)?;
                if found.is_empty() {
                    return Err(Error::Usage(format!("{} holds no {folder}", start.display())));
                }
                files.extend(found.into_iter().map(|(name, file)| (format!("{folder}/{name}"), file)));
            }
        }
        for (_, file) in files.iter().filter(|(path, _)| path.starts_with(ADVISORIES)) {
            advisories::read(file).map_err(|cause| Error::Settings { path: file.clone(), cause })?;
        }
        Ok(files)
    }
}

/// Each file with its name below `start`, or with `keeps_name`, below the folder that holds `start`.
fn walk(start: &Path, keeps_name: bool, is_wanted: Wanted) -> Result<Vec<(String, PathBuf)>> {
    let start = start.canonicalize().at(start)?;
    let base = start.parent().filter(|_| keeps_name || start.is_file()).unwrap_or(&start);
    let walk = WalkDir::new(&start).sort_by_file_name().into_iter();
    let mut found = Vec::new();
    for entry in walk
        .filter_entry(|entry| entry.depth() == 0 || !shelves::is_hidden(&entry.file_name().to_string_lossy()))
    {
        let entry = entry.map_err(std::io::Error::from).at(&start)?;
        let name = crate::files::slashed(entry.path().strip_prefix(base).unwrap_or(entry.path()));
        // A link could bring any file of this machine along unseen.
        if entry.path_is_symlink() && (is_wanted(&name) || entry.path().is_dir()) {
            return Err(Error::Usage(format!(
                "{} is a link; give what it leads to instead",
                entry.path().display()
            )));
        }
        found.extend((entry.file_type().is_file() && is_wanted(&name)).then(|| (name, entry.into_path())));
    }
    Ok(found)
}
