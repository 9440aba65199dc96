//! Guideline documents, their search index and citations.
