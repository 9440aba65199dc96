//! Where guideline documents are kept, and reading them from disk.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use cordon_guidelines::{Input, Shelf, is_document};
use walkdir::WalkDir;

use crate::config::Config;
use crate::input::read_limited;

pub fn site(config: &Config) -> Shelf {
    Shelf::new(config.data.join("guidelines/site"))
}

/// Holds the built-in packs with their vectors.
pub fn built_in(config: &Config) -> Shelf {
    Shelf::new(config.data.join("guidelines/built-in"))
}

/// What the user added for one project. `root` is canonical.
pub fn project(config: &Config, root: &Path) -> Shelf {
    Shelf::new(config.project_folder(root).join("guidelines"))
}

/// A copy of the documents that the project's own file names.
pub fn mirror(config: &Config, root: &Path) -> Shelf {
    Shelf::new(config.project_folder(root).join("tree-guidelines"))
}

/// What the user added that applies in a folder: for it, for each folder above it, and for the site.
pub fn applying_to(config: &Config, root: &Path) -> Vec<Shelf> {
    root.ancestors()
        .map(|folder| project(config, folder))
        .chain([site(config)])
        .filter(Shelf::exists)
        .collect()
}

/// Word leaves `~$name.docx` beside an open document, and macOS `._name.pdf` on a stick.
pub fn is_hidden(name: &str) -> bool {
    name.starts_with('.') || name.starts_with("~$")
}

/// The file, or the documents in the folder, each with its path. Links in a folder are not followed.
pub fn read_documents(start: &Path, name: impl Fn(&Path) -> String) -> Vec<(PathBuf, io::Result<Input>)> {
    let read = |path: &Path| {
        let origin = path.canonicalize()?.to_string_lossy().into_owned();
        Ok(Input { name: name(path), origin, bytes: read_limited(File::open(path)?)? })
    };
    let walk = WalkDir::new(start).sort_by_file_name().into_iter();
    let shown =
        walk.filter_entry(|entry| entry.depth() == 0 || !is_hidden(&entry.file_name().to_string_lossy()));
    let documents = shown.filter_map(|next| match next {
        Ok(entry) => {
            let named = entry.depth() == 0 && entry.path().is_file();
            let wanted =
                named || (entry.file_type().is_file() && is_document(&entry.file_name().to_string_lossy()));
            wanted.then(|| (entry.path().to_owned(), read(entry.path())))
        }
        Err(error) => {
            let path = error.path().unwrap_or(start).to_owned();
            Some((
                path,
                Err(error.into_io_error().unwrap_or_else(|| io::Error::other("its folders form a loop"))),
            ))
        }
    });
    documents.collect()
}
