use std::io;
use std::path::{Path, PathBuf};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {source}", path.display())]
    Io { path: PathBuf, source: io::Error },
    #[error("{}: this list of guidelines is damaged: {source}", path.display())]
    Catalogue { path: PathBuf, source: serde_json::Error },
    #[error("{}: these guidelines were stored by a later release, in format {format}", path.display())]
    LaterFormat { path: PathBuf, format: u32 },
    #[error("the guideline index is damaged, and `cordon guidelines reindex` rebuilds it: {0}")]
    Index(String),
    #[error(transparent)]
    Model(#[from] cordon_models::Error),
}

impl From<tantivy::TantivyError> for Error {
    fn from(cause: tantivy::TantivyError) -> Self {
        Self::Index(cause.to_string())
    }
}

/// Names the file that an I/O error is about.
pub(crate) trait At<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|source| Error::Io { path: path.to_owned(), source })
    }
}
