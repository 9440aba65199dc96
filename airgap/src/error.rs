use serde::{Deserialize, Serialize};

/// Plain data, because the broker sends these across its pipe.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
pub enum Error {
    #[error("{url}: {cause}")]
    Connection { url: String, cause: String },
    #[error("{url}: the server answered HTTP {status}")]
    Status { url: String, status: u16 },
    #[error("{url}: {cause}")]
    Refused { url: String, cause: String },
    #[error("{url}: {cause}")]
    Certificate { url: String, cause: String },
    #[error("{path}: {cause}")]
    File { path: String, cause: String },
    #[error("the broker process failed: {0}")]
    Broker(String),
    #[error("the network could not be sealed: {0}")]
    Seal(String),
    #[error("{0}")]
    Signature(String),
}

impl Error {
    pub(crate) fn connection(url: &str, cause: impl ToString) -> Self {
        Self::Connection { url: url.to_owned(), cause: cause.to_string() }
    }

    pub(crate) fn refused(url: &str, cause: impl ToString) -> Self {
        Self::Refused { url: url.to_owned(), cause: cause.to_string() }
    }

    pub(crate) fn file(path: &std::path::Path, cause: impl ToString) -> Self {
        Self::File { path: path.display().to_string(), cause: cause.to_string() }
    }
}
