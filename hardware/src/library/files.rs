//! Finds included files and macro definitions by searching the audited tree.

use std::cmp::Reverse;
use std::sync::OnceLock;

use cordon_findings::{Source, SourceId, Sources, Span, joined};
use rustc_hash::{FxHashMap, FxHashSet};

use super::FileList;
use crate::syntax::{Includes, Token, lex};
use crate::{Options, format_by_suffix};

pub struct Files<'a> {
    sources: &'a Sources,
    /// Keyed by file name in lower case, as trees made on Windows are loose about case.
    by_name: FxHashMap<String, Vec<SourceId>>,
    include_dirs: Vec<String>,
    /// The macros that a file list defines for each file that it names.
    listed: FxHashMap<SourceId, Vec<&'a str>>,
    tokens: Vec<OnceLock<Vec<Token<'a>>>>,
    definers: OnceLock<FxHashMap<&'a str, Vec<SourceId>>>,
}

/// How many leading folders two files share.
pub fn nearness(one: &Source, other: &Source) -> usize {
    let shared = one.path().split('/').zip(other.path().split('/')).take_while(|(a, b)| a == b).count();
    2 * shared + usize::from(one.folder() == other.folder())
}

/// A suffix that Verilog shares with other languages.
fn is_header(source: &Source) -> bool {
    matches!(&*source.suffix(), "h" | "inc" | "vinc" | "def")
}

/// Whether a file is read as RTL. `.vm` is a netlist to some tools and a template to others.
pub fn is_rtl(source: &Source) -> bool {
    let shows_rtl = |line: &str| {
        let mut words = line.split_whitespace();
        matches!(
            (words.next(), words.next()),
            (Some("endmodule" | "`protected"), _) | (Some("`pragma"), Some("protect"))
        ) || line.trim_end().ends_with("endmodule")
    };
    format_by_suffix(source.path()).is_some()
        || (source.suffix() == "vm" && source.text().lines().any(shows_rtl))
        || (is_header(source) && source.text().lines().any(|line| line.trim_start().starts_with("`define")))
}

/// The names that follow `` `define `` in a file's text.
pub fn defined_macros(source: &Source) -> impl Iterator<Item = (&str, Span)> {
    let text = source.text();
    memchr::memmem::find_iter(text.as_bytes(), "`define").map(move |at| {
        let rest = text[at + "`define".len()..].trim_start();
        let name = rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next().unwrap_or(rest);
        let start = text.len() - rest.len();
        (name, source.span(start..start + name.len()))
    })
}

impl<'a> Files<'a> {
    pub fn new(sources: &'a Sources, options: &Options) -> Self {
        let mut by_name = FxHashMap::<_, Vec<_>>::default();
        for source in sources.iter() {
            by_name.entry(source.file_name().to_lowercase()).or_default().push(source.id());
        }
        let mut files = Self {
            sources,
            by_name,
            include_dirs: options.include_dirs.clone(),
            listed: FxHashMap::default(),
            tokens: sources.iter().map(|_| OnceLock::new()).collect(),
            definers: OnceLock::new(),
        };
        for source in sources.iter().filter(|source| source.suffix() == "f") {
            files.take_list(source.id(), &[], &mut Vec::new());
        }
        files
    }

    fn take_list(&mut self, id: SourceId, inherited: &[&'a str], seen: &mut Vec<SourceId>) {
        if seen.contains(&id) {
            return;
        }
        seen.push(id);
        let source = &self.sources[id];
        let list = FileList::parse(source.text());
        let defines = [inherited, &list.defines].concat();
        self.include_dirs
            .extend(list.include_dirs.iter().filter_map(|folder| joined(source.folder(), folder)));
        for name in list.files {
            if let Some(file) = self.find(name, id) {
                let known = self.listed.entry(file).or_default();
                if known.is_empty() {
                    known.clone_from(&defines);
                }
            }
        }
        for name in list.lists {
            if let Some(nested) = self.find(name, id) {
                self.take_list(nested, &defines, seen);
            }
        }
    }

    /// The files whose text differs, if both trees have the same files, file lists and macros' names and places.
    pub fn edited_since(&self, other: &Self) -> Option<FxHashSet<SourceId>> {
        let pairs = self.sources.iter().zip(other.sources.iter());
        let is_laid_out_alike = self.sources.len() == other.sources.len()
            && pairs.clone().all(|(own, other)| own.path() == other.path())
            && (&self.include_dirs, &self.listed) == (&other.include_dirs, &other.listed);
        let edited = pairs.filter(|(own, other)| own.text() != other.text()).map(|(own, other)| {
            (is_rtl(own) == is_rtl(other) && defined_macros(own).eq(defined_macros(other))).then(|| own.id())
        });
        is_laid_out_alike.then(|| edited.collect())?
    }

    pub fn path(&self, file: SourceId) -> &str {
        self.sources[file].path()
    }

    /// The macros given with a file, when a list names it.
    pub fn listing(&self, file: SourceId) -> Option<&[&'a str]> {
        self.listed.get(&file).map(Vec::as_slice)
    }

    /// The nearest other file that defines a macro.
    pub fn definer(&self, name: &str, from: SourceId) -> Option<SourceId> {
        let candidates = self.definers.get_or_init(|| self.index_macros()).get(name)?;
        let others = candidates.iter().copied().filter(|&file| file != from);
        others.min_by_key(|&file| Reverse(nearness(&self.sources[file], &self.sources[from])))
    }

    fn index_macros(&self) -> FxHashMap<&'a str, Vec<SourceId>> {
        let mut definers = FxHashMap::<_, Vec<_>>::default();
        for source in self.sources.iter().filter(|source| is_rtl(source) || is_header(source)) {
            defined_macros(source).for_each(|(name, _)| definers.entry(name).or_default().push(source.id()));
        }
        definers
    }
}

impl<'a> Includes<'a> for Files<'a> {
    /// Beside the includer, then in the include folders, then the nearest file whose path ends most alike.
    fn find(&self, name: &str, from: SourceId) -> Option<SourceId> {
        let includer = &self.sources[from];
        let candidates = self.by_name.get(&name.rsplit(['/', '\\']).next()?.to_lowercase())?.iter().copied();
        let mut folders =
            std::iter::once(includer.folder()).chain(self.include_dirs.iter().map(String::as_str));
        let exact = folders.find_map(|folder| {
            let path = joined(folder, name)?;
            candidates.clone().find(|&file| self.sources[file].path() == path)
        });
        exact.or_else(|| {
            candidates.min_by_key(|&file| {
                let source = &self.sources[file];
                let alike =
                    source.path().rsplit('/').zip(name.rsplit(['/', '\\'])).take_while(|(a, b)| a == b);
                Reverse((alike.count(), nearness(source, includer)))
            })
        })
    }

    fn tokens(&self, file: SourceId) -> &[Token<'a>] {
        let source = &self.sources[file];
        self.tokens[file.0 as usize].get_or_init(|| lex(source.text(), source.span(0..0)))
    }
}
