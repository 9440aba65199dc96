//! Finds the files to read, never leaving the folders that the user gave.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Component, Path, PathBuf};

use cordon_findings::decode;
use cordon_hardware::FileList;
use walkdir::{DirEntry, WalkDir};

use super::kinds::{is_tool_folder, may_be_code};
use super::{Content, inside, read_limited, unread};
use crate::error::{At, Result};

/// What the user asked to have audited.
pub struct Target {
    /// The deepest folder that holds every path. Canonical.
    pub root: PathBuf,
    paths: Vec<PathBuf>,
    /// What stands for the current folder. Canonical.
    here: Option<PathBuf>,
    /// Paths that could not be opened, with the cause.
    missing: Vec<(String, String)>,
    /// In a copy of a tree, the paths of the original that could not be read, and those that were passed over. Each
    /// has its reason.
    pub unsent: [Vec<(String, String)>; 2],
    /// Set when standard input is read, with the name that the user gave it.
    pub snippet: Option<Option<String>>,
    /// The snippet itself, where it does not come from standard input.
    pub(super) text: Option<String>,
}

pub enum Found {
    File { location: PathBuf, named: bool },
    Left(Content),
}

impl Target {
    /// No path means the current folder. It is an error only if none of the paths can be opened.
    pub fn new(given: &[PathBuf], snippet_name: Option<String>) -> Result<Self> {
        let here = [PathBuf::from(".")];
        let (mut paths, mut missing, mut snippet) = (Vec::new(), Vec::new(), None);
        for path in if given.is_empty() { &here } else { given } {
            if path.as_os_str() == "-" {
                snippet = Some(snippet_name.clone());
                continue;
            }
            match path.canonicalize() {
                Ok(found) => paths.push(found),
                Err(cause) => missing.push((path, cause)),
            }
        }
        if paths.is_empty() && snippet.is_none() {
            let (path, cause) = missing.swap_remove(0);
            return Err(cause).at(path);
        }
        let folders =
            paths.iter().map(|path| if path.is_dir() { path } else { path.parent().unwrap_or(path) });
        let root =
            match folders.map(Path::to_owned).reduce(|a, b| a.components().take(shared(&a, &b)).collect()) {
                Some(root) => root,
                None => here[0].canonicalize().at(&here[0])?,
            };
        let missing =
            missing.iter().map(|(path, cause)| (path.display().to_string(), cause.to_string())).collect();
        Ok(Self { root, paths, missing, unsent: Default::default(), snippet, text: None, here: None })
    }

    /// Code that is in no file.
    pub fn of_text(name: Option<String>, text: String) -> Result<Self> {
        Ok(Self { text: Some(text), ..Self::new(&[PathBuf::from("-")], name)? })
    }

    /// As if this were the current folder, for a snippet's settings and for what a file list may name.
    pub fn seen_from(self, folder: PathBuf) -> Self {
        let root = if self.paths.is_empty() { folder.clone() } else { self.root };
        Self { root, here: Some(folder), ..self }
    }

    /// Reads another folder too, leaving the root where it is. Returns its path in reports.
    pub fn also(&mut self, folder: &Path) -> Result<String> {
        let folder = folder.canonicalize().at(folder)?;
        let relative = self.relative(&folder);
        if !self.paths.iter().any(|path| folder.starts_with(path)) {
            self.paths.push(folder);
        }
        Ok(relative)
    }

    /// Adds what the Verilog file lists among the paths name. A list is input like any other, so it is believed only
    /// within the root and the current folder.
    pub fn follow_file_lists(&mut self) {
        let here = self.here.clone().or_else(|| Path::new(".").canonicalize().ok());
        let here = here.unwrap_or_else(|| self.root.clone());

        let mut lists: Vec<PathBuf> = self.paths.iter().filter(|path| is_file_list(path)).cloned().collect();
        while let Some(path) = lists.pop() {
            // A list that cannot be read is named when it is read as a source.
            let text = decode(&File::open(&path).and_then(read_limited).unwrap_or_default());
            let (list, folder) = (FileList::parse(&text), path.parent().unwrap_or(&here));
            for name in [&list.files, &list.include_dirs, &list.lists].into_iter().flatten() {
                let whole = if folder.join(name).exists() { folder.join(name) } else { here.join(name) };
                match inside(&self.root, &whole).or_else(|_| inside(&here, &whole)) {
                    Ok(found) if self.paths.contains(&found) => {}
                    Ok(found) => {
                        lists.extend(list.lists.contains(name).then(|| found.clone()));
                        self.paths.push(found);
                    }
                    Err(cause) => self.missing.push(((*name).to_owned(), cause.to_string())),
                }
            }
        }
    }

    /// With `/`, and `..` for what lies outside the root.
    pub fn relative(&self, path: &Path) -> String {
        let shared = shared(&self.root, path);
        let up = self.root.components().skip(shared).map(|_| Component::ParentDir);
        let parts = up.chain(path.components().skip(shared));
        parts.map(|part| part.as_os_str().to_string_lossy()).collect::<Vec<_>>().join("/")
    }

    /// Everything met, by its path in reports. A skipped folder is one entry, ending in `/`.
    pub fn discover(&self, exclude: &[String]) -> Vec<(String, Found)> {
        let mut found = BTreeMap::new();
        for start in &self.paths {
            let mut walk = WalkDir::new(start).into_iter();
            while let Some(next) = walk.next() {
                let entry = match next {
                    Ok(entry) => entry,
                    Err(error) => {
                        let path = self.relative(error.path().unwrap_or(start));
                        let cause = error.io_error().map_or_else(|| error.to_string(), ToString::to_string);
                        found.insert((path.clone(), PathBuf::new()), Found::Left(unread(&path, cause)));
                        continue;
                    }
                };
                let mut path = self.relative(entry.path());
                let Some(verdict) = self.judge(&entry, &path, exclude) else { continue };
                if entry.file_type().is_dir() {
                    walk.skip_current_dir();
                    path.push('/');
                }
                // Two names that are not UTF-8 may be shown alike, so the real path is part of the key.
                let key = (path, entry.into_path());
                if matches!(verdict, Found::File { named: true, .. }) || !found.contains_key(&key) {
                    found.insert(key, verdict);
                }
            }
        }
        let missing =
            self.missing.iter().map(|(path, cause)| (path.clone(), Found::Left(unread(path, cause))));
        let [gaps, skipped] = &self.unsent;
        let skipped = skipped.iter().map(|(path, reason)| (path, Content::Skipped(reason.clone())));
        for (path, content) in skipped.chain(gaps.iter().map(|(path, cause)| (path, unread(path, cause)))) {
            found.insert((path.clone(), PathBuf::new()), Found::Left(content));
        }
        found.into_iter().map(|((path, _), found)| (path, found)).chain(missing).collect()
    }

    /// `None` for a folder to enter.
    fn judge(&self, entry: &DirEntry, path: &str, exclude: &[String]) -> Option<Found> {
        let skip = |reason: &str| Some(Found::Left(Content::Skipped(reason.to_owned())));
        let (kind, named) = (entry.file_type(), entry.depth() == 0);
        let is_tool_folder = kind.is_dir() && is_tool_folder(entry.path());
        if let Some(reason) = reason_to_skip(path, is_tool_folder, exclude).filter(|_| !named) {
            skip(reason)
        } else if kind.is_dir() {
            None
        } else if kind.is_symlink() {
            Some(self.judge_link(entry.path(), path))
        } else if kind.is_file() || named {
            Some(Found::File {
                location: entry.path().to_owned(),
                named: named && !is_file_list(entry.path()),
            })
        } else {
            skip("not a regular file")
        }
    }

    fn judge_link(&self, link: &Path, path: &str) -> Found {
        let could_be_code = link.is_dir() || may_be_code(path);
        let followed = self.paths.iter().map(|start| inside(start, link)).reduce(Result::or);
        let target = match followed {
            Some(Ok(target)) => target,
            Some(Err(cause)) if could_be_code => {
                return Found::Left(unread(path, format!("this link is not followed: {cause}")));
            }
            _ => return Found::Left(Content::Skipped("a link that is not followed".to_owned())),
        };
        let hidden = target.ancestors().take_while(|&folder| folder != self.root).any(is_tool_folder);
        let shown = self.relative(&target);
        if target.is_file() && could_be_code && (hidden || target.extension() != link.extension()) {
            // Under its own name the target would not be audited as what the link makes it.
            return Found::File { location: target, named: false };
        }
        Found::Left(Content::Skipped(format!("a link to {}", if shown.is_empty() { "." } else { &shown })))
    }
}

pub(super) fn reason_to_skip(path: &str, is_tool_folder: bool, exclude: &[String]) -> Option<&'static str> {
    if exclude.iter().any(|excluded| Path::new(path) == Path::new(excluded.trim_start_matches("./"))) {
        Some("excluded by the project's settings")
    } else {
        is_tool_folder.then_some("a build, dependency or tool folder")
    }
}

fn is_file_list(path: &Path) -> bool {
    path.extension().is_some_and(|suffix| suffix.eq_ignore_ascii_case("f"))
}

/// How many leading components two paths have in common.
fn shared(a: &Path, b: &Path) -> usize {
    a.components().zip(b.components()).take_while(|(a, b)| a == b).count()
}
