//! The data-flow engine, which every family of languages shares.
//!
//! Each file is [lowered](lower) to one [small form](ir). Each function is then [run](eval) on abstract
//! [values](value), with [library models](library) for what it calls, until the [summaries](solve) settle.

mod eval;
pub(crate) mod ir;
mod library;
mod lower;
mod project;
mod report;
mod settings;
mod solve;
mod state;
mod taint;
mod value;

use std::collections::BTreeMap;
use std::sync::OnceLock;

use cordon_findings::{Finding, Remark, Source, Sources};

use self::ir::{Expr, Program};
use self::library::Library;
use self::lower::Template;
use self::project::Project;
use self::settings::Settings;
pub(crate) use self::taint::marks;
use crate::profile::{KindTable, Profile};
use crate::syntax::Syntax;

/// The parts of a profile that the engine compiles when it first needs them.
#[derive(Debug, Default)]
pub struct Compiled {
    templates: OnceLock<Option<KindTable<Template>>>,
    library: OnceLock<Library>,
}

impl Compiled {
    pub const fn new() -> Self {
        Self { templates: OnceLock::new(), library: OnceLock::new() }
    }
}

/// Empty for a language that the engine does not cover.
pub fn lower(syntax: &Syntax) -> Program {
    let (profile, language) = (syntax.profile, &syntax.grammar.language);
    let compile =
        || KindTable::compile(language, profile.data, "lowering", |text| Template::compile(language, text));
    let templates = profile.flow.templates.get_or_init(|| profile.data.contains("[lowering]").then(compile));
    templates
        .as_ref()
        .map(|templates| lower::lower(syntax.root(), syntax.text, templates))
        .unwrap_or_default()
}

/// The findings, and a gap for each unit that could not be followed to its end.
pub fn analyse(
    sources: &Sources,
    files: &[(&Source, &'static Profile, &Program)],
) -> (Vec<Finding>, Vec<Remark>) {
    let mut families: BTreeMap<&'static str, (&'static Profile, Vec<Expr>)> = BTreeMap::new();
    for &(source, profile, program) in files.iter().filter(|file| !file.2.is_empty()) {
        families.entry(profile.family).or_insert((profile, Vec::new())).1.push(Expr::root(program, source));
    }
    let settings = Settings::new(sources);
    let (mut findings, mut gaps) = (Vec::new(), Vec::new());
    for (family, (profile, files)) in families {
        let library = profile.flow.library.get_or_init(|| Library::compile(family, profile.data));
        let project = Project::new(library, files);
        let analyses = solve::solve(&project, &settings);
        findings.extend(report::findings(&project, &analyses, sources));
        for (unit, analysis) in project.units.iter().zip(analyses) {
            gaps.extend(analysis.gap.map(|message| Remark { span: Some(unit.code.span()), message }));
        }
    }
    (findings, gaps)
}
