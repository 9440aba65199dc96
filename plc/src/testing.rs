//! Builds projects from ST for the tests.

use cordon_findings::{Finding, Selection, SourceId, Sources};

use crate::model::{Dialect, Extent, Project};
use crate::st::{Text, parse_file};
use crate::{Options, check};

/// A text with tasks is a whole controller, as it is for the ST reader.
pub fn project(code: &str, dialect: Dialect) -> Project {
    let parsed = parse_file(&Text::verbatim(code, SourceId(0), 0), dialect);
    assert_eq!(parsed.errors, [], "in:\n{code}");
    let mut project = Project::new("test", dialect);
    project.add(parsed.value);
    project.extent = if project.tasks.is_empty() { Extent::Fragment } else { Extent::Whole };
    project
}

/// The findings of the rules that `pattern` selects.
pub fn findings(code: &str, dialect: Dialect, pattern: &str) -> Vec<Finding> {
    let options = Options { selection: Selection::only(pattern), ..Options::default() };
    let outcome = check(&[project(code, dialect)], &Sources::from_iter([("test.st", code)]), &options);
    assert!(outcome.coverage.values().all(|coverage| coverage.gaps.is_empty()), "{:?}", outcome.coverage);
    outcome.findings
}
