//! Preprocesses and parses each file of a tree alone.

use std::cell::RefCell;

use bumpalo_herd::Herd;
use cordon_findings::{Crash, Remark, Source, SourceId, Sources, guard};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::files::{Files, is_rtl};
use crate::syntax::ast::Unit;
use crate::syntax::{Arena, Includes, Preprocessed, Preprocessor, Token, as_verilog_2005, lex, parse};
use crate::{Options, format_by_suffix};

/// How many times a file is read again after other files were found to define its macros.
const MACRO_SEARCHES: usize = 6;

pub struct Readings<'a> {
    pub(super) sources: &'a Sources,
    pub(super) files: Files<'a>,
    pub(super) roots: Vec<&'a Source>,
    /// One for each root.
    pub(super) readings: Vec<Result<Reading<'a>, Crash>>,
}

#[derive(Clone)]
pub(super) struct Reading<'a> {
    pub text: Preprocessed<'a>,
    pub unit: Unit<'a>,
    /// Every file whose text it rests on.
    opened: Vec<SourceId>,
}

impl<'a> Readings<'a> {
    pub fn of(sources: &'a Sources, options: &'a Options, herd: &'a Herd) -> Self {
        Self::unless_known(sources, Files::new(sources, options), options, herd, |_| None)
    }

    /// Reads the other side of a change. If the two differ only by edits that leave every search for a file or a
    /// macro as it was, those files are returned, and what rests on none of them is not read again.
    pub fn other_side(
        &self,
        sources: &'a Sources,
        options: &'a Options,
        herd: &'a Herd,
    ) -> (Self, Option<FxHashSet<SourceId>>) {
        let files = Files::new(sources, options);
        let edited = files.edited_since(&self.files);
        let known = |root: usize| {
            let (edited, reading) = (edited.as_ref()?, self.readings.get(root)?.as_ref().ok()?);
            reading.opened.iter().all(|file| !edited.contains(file)).then(|| reading.clone())
        };
        (Self::unless_known(sources, files, options, herd, known), edited)
    }

    fn unless_known(
        sources: &'a Sources,
        files: Files<'a>,
        options: &'a Options,
        herd: &'a Herd,
        known: impl Fn(usize) -> Option<Reading<'a>> + Sync,
    ) -> Self {
        let roots: Vec<_> = sources.iter().filter(|source| is_rtl(source)).collect();
        let read = |(root, source): (usize, &&'a Source)| {
            guard(|| known(root).unwrap_or_else(|| read(source, &files, options, &herd.get())))
        };
        let readings = roots.par_iter().enumerate().with_max_len(1).map(read).collect();
        Self { sources, files, roots, readings }
    }
}

/// Notes the files that the preprocessor opens.
struct Noting<'a, 'f> {
    files: &'f Files<'a>,
    opened: RefCell<Vec<SourceId>>,
}

impl<'a> Includes<'a> for Noting<'a, '_> {
    fn find(&self, name: &str, from: SourceId) -> Option<SourceId> {
        let found = self.files.find(name, from);
        self.opened.borrow_mut().extend(found);
        found
    }

    fn tokens(&self, file: SourceId) -> &[Token<'a>] {
        self.opened.borrow_mut().push(file);
        self.files.tokens(file)
    }
}

fn read<'a>(source: &'a Source, files: &Files<'a>, options: &'a Options, arena: &Arena<'a>) -> Reading<'a> {
    let noting = Noting { files, opened: RefCell::new(vec![source.id()]) };
    let mut text = preprocess(source, &noting, options, arena);
    let mut tokens = std::mem::take(&mut text.tokens);
    let mut unit = parse(&tokens, arena);
    if !unit.gaps.is_empty() && format_by_suffix(source.path()) != Some("systemverilog") {
        as_verilog_2005(&mut tokens);
        let older = parse(&tokens, arena);
        let reach =
            |unit: &Unit| unit.gaps.first().map_or(u32::MAX, |gap| gap.span.map_or(0, |span| span.start));
        if reach(&older) > reach(&unit) {
            unit = older;
        }
    }
    Reading { text, unit, opened: noting.opened.into_inner() }
}

/// Preprocesses a file. The nearest files that define its missing macros are taken as compiled before it.
fn preprocess<'a>(
    source: &'a Source,
    noting: &Noting<'a, '_>,
    options: &'a Options,
    arena: &Arena<'a>,
) -> Preprocessed<'a> {
    let files = noting.files;
    let tokens = lex(source.text(), source.span(0..0));
    let mut preludes: Vec<SourceId> = Vec::new();
    let mut searches = 0;
    loop {
        let mut preprocessor = Preprocessor::new(arena, noting);
        let listed = files.listing(source.id()).unwrap_or_default().iter().copied();
        for definition in
            ["SYNTHESIS"].into_iter().chain(listed).chain(options.defines.iter().map(String::as_str))
        {
            preprocessor.define(definition);
        }
        preludes.iter().rev().for_each(|&file| preprocessor.prelude(file));
        let mut text = preprocessor.finish(&tokens);
        let known = preludes.len();
        // A header may define the macro only under a switch, which a third file sets.
        for names in [&text.undefined, &text.switches] {
            if searches < MACRO_SEARCHES && preludes.len() == known && !text.undefined.is_empty() {
                for file in names.iter().filter_map(|name| files.definer(name, source.id())) {
                    if !preludes.contains(&file) {
                        preludes.push(file);
                    }
                }
            }
        }
        if preludes.len() == known {
            text.notes.extend(preludes.iter().map(|&file| Remark {
                span: Some(source.span(0..0)),
                message: format!("macros that it does not define are taken from {}", files.path(file)),
            }));
            return text;
        }
        searches += 1;
    }
}
