//! What a review is about, and the history behind it.

/// A change under review. The audited sources are its new side.
#[derive(Debug, Clone, Default)]
pub struct Change {
    /// The commit messages or the merge request's text. Data, like all text from the tree.
    pub intent: String,
    pub files: Vec<ChangedFile>,
}

#[derive(Debug, Clone)]
pub struct ChangedFile {
    /// `None` for a file that the change deletes.
    pub path: Option<String>,
    /// `None` for a file that the change adds.
    pub old_path: Option<String>,
    /// With secrets masked. Empty for a new file.
    pub old_text: String,
}

#[derive(Debug, Clone)]
pub struct Commit {
    pub id: String,
    pub date: String,
    pub message: String,
}

/// The repository's commits, newest first.
pub trait History {
    /// With a path, only those that changed it.
    fn commits(&self, path: Option<&str>, limit: usize) -> Vec<Commit>;
}
