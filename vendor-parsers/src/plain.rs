//! Text files in Structured Text, instruction list or textual SFC, of any vendor.

use cordon_findings::{Source, Sources};
use cordon_plc::model::{Body, BodyState, Language, Pou, PouKind, Project, Unit};
use cordon_plc::st::{self, Text};

use crate::file::{File, Malformed};
use crate::lower::il;
use crate::scope::Part;
use crate::text::{blank_comments, first_word, has_word, is_any, lines, placed, whole_span};

const OPENERS: &[&str] = &[
    "PROGRAM",
    "FUNCTION",
    "FUNCTION_BLOCK",
    "FUNCTIONBLOCK",
    "ORGANIZATION_BLOCK",
    "DATA_BLOCK",
    "CLASS",
    "INTERFACE",
    "METHOD",
    "PROPERTY",
    "ACTION",
    "TYPE",
    "CONFIGURATION",
    "NAMESPACE",
    "VAR_GLOBAL",
    "VAR_CONFIG",
];

/// Whether text could be ST. Smalltalk, templates and databases use the same suffixes.
pub fn is_st(text: &str) -> bool {
    const WORDS: &[&str] = &[
        "END_VAR",
        "END_IF",
        "END_CASE",
        "END_FOR",
        "END_TYPE",
        "END_PROGRAM",
        "END_FUNCTION",
        "FUNCTION_BLOCK",
        "END_ACTION",
        "END_METHOD",
        "DATA_BLOCK",
        "ORGANIZATION_BLOCK",
        "VAR_INPUT",
        "VAR_GLOBAL",
    ];
    let is_statement = |line: &str| line.ends_with(';') && (line.contains(":=") || line.ends_with(");"));
    has_word(text, WORDS) || {
        let (code, _) = blank_comments(text);
        let first = lines(&code).next();
        first.is_none_or(|line| OPENERS.contains(&first_word(line))) || lines(&code).any(is_statement)
    }
}

/// Whether a text of no telling suffix is ST, and not prose that quotes some.
pub fn is_mostly_st(text: &str) -> bool {
    const CLOSERS: &[&str] = &[
        "END_VAR",
        "END_IF",
        "END_CASE",
        "END_FOR",
        "END_WHILE",
        "END_TYPE",
        "END_PROGRAM",
        "END_FUNCTION",
        "END_FUNCTION_BLOCK",
    ];
    if !(text.contains("END_") || text.contains("end_")) || !has_word(text, CLOSERS) {
        return false;
    }
    let is_code = |line: &&str| {
        let (first, last) = (first_word(line), line.rsplit(char::is_whitespace).next().unwrap_or(line));
        line.ends_with([';', '}'])
            || line.contains(":=")
            || is_any(last, &["THEN", "DO", "OF", "ELSE", "BEGIN"])
            || OPENERS.contains(&first)
            || first.starts_with("VAR")
            || first.to_ascii_uppercase().starts_with("END_")
    };
    let (code, _) = blank_comments(text);
    let opens = lines(&code).next().is_some_and(|line| OPENERS.contains(&first_word(line)));
    let closes = lines(&code).any(|line| is_any(first_word(line), CLOSERS));
    opens && closes || lines(&code).filter(is_code).count() * 3 > lines(&code).count() * 2
}

/// Whether the first thing in a text is a POU.
pub fn opens_pou(text: &str) -> bool {
    opener(&blank_comments(text).0).is_some()
}

/// The keyword of the POU or method that code with no comments starts with.
fn opener(code: &str) -> Option<&'static str> {
    let first = first_word(lines(code).find(|line| !line.starts_with('{'))?);
    ["PROGRAM", "FUNCTION_BLOCK", "FUNCTION", "METHOD"]
        .into_iter()
        .find(|word| word.eq_ignore_ascii_case(first))
}

/// The closing keyword that a POU lacks, if it has code and that ends where a statement does.
fn missing_closer(source: &Source) -> Option<String> {
    let (code, _) = blank_comments(source.text());
    let closer = format!("END_{}", opener(&code)?);
    (ends_in_code(&code) && !has_word(&code, &[&closer])).then_some(closer)
}

/// Whether the POUs of a tree are saved as the CODESYS editor shows them, with no closing keyword. One such file
/// may be cut short, but not several, each at the end of a statement.
pub fn leaves_out_closers(sources: &Sources) -> bool {
    const LEAST_FILES: usize = 3;
    let pous = sources.iter().filter(|source| source.suffix() == "st");
    pous.filter_map(missing_closer).nth(LEAST_FILES - 1).is_some()
}

/// The closing keyword to supply, where neither this file nor any beside it has one.
fn implied_closer(file: &File) -> Option<String> {
    let source = file.source;
    let closes =
        |other: &&Source| has_word(other.text(), &["END_PROGRAM", "END_FUNCTION_BLOCK", "END_FUNCTION"]);
    let mut beside = file.tree.files_in(source.folder()).iter().filter(|other| other.suffix() == "st");
    (source.suffix() == "st" && !closes(&source) && file.tree.leaves_out_closers() && !beside.any(closes))
        .then(|| missing_closer(source))?
}

fn ends_in_code(code: &str) -> bool {
    lines(code).last().is_some_and(|line| {
        (line.ends_with(';') || is_any(line, &["END_IF", "END_CASE", "END_FOR", "END_WHILE", "END_REPEAT"]))
            && !has_word(line, &["END_VAR"])
    })
}

/// Whether a text is statements, perhaps after variables, with no POU around them.
fn is_snippet(text: &str) -> bool {
    let opens = |line: &str| is_any(first_word(line), OPENERS) && !line.contains(":=");
    if lines(text).next().is_some_and(opens) {
        return false;
    }
    let (code, _) = blank_comments(text);
    let declares = |line: &str| opens(line) || opens(line.rsplit('}').next().unwrap_or(line).trim());
    ends_in_code(&code) && !lines(&code).any(declares)
}

pub fn read(file: &mut File) -> Result<Vec<Part>, Malformed> {
    let unit = unit(file, other_body);
    Ok(vec![file.loose(unit)])
}

/// Reads an instruction list. The other languages that are not ST belong to one vendor each.
pub fn other_body(language: Language, text: &Text, file: &mut File) -> Body {
    match language {
        Language::Il => il::body(text, None, file),
        _ => file.unsupported(
            whole_span(text),
            blank_comments(text.as_str()).0.split_whitespace().next().unwrap_or("?"),
        ),
    }
}

/// Parses the file, and hands each body that is not ST to `lower`.
pub fn unit(file: &mut File, lower: impl Fn(Language, &Text, &mut File) -> Body) -> Unit {
    let source = file.source;
    if let Some(closer) = implied_closer(file) {
        let mut text = placed(source.text(), source.span(0..source.text().len()));
        text.push_filler(&format!("\n{closer}"));
        file.note(
            source.span(0..0),
            format!("`{closer}` is left out, as in the other files, so the code is taken as whole"),
        );
        return unit_of(&text, file, lower);
    }
    if !is_snippet(source.text()) {
        return unit_of(&Text::whole(source), file, lower);
    }
    let mut text = Text::empty(source.span(0..0));
    text.push_filler("PROGRAM snippet\n");
    text.push(source.text(), source.span(0..source.text().len()));
    text.push_filler("\nEND_PROGRAM");
    let mut unit = unit_of(&text, file, lower);
    // Nothing says who calls it, or what its undeclared names are.
    unit.pous.iter_mut().for_each(|pou| (pou.name, pou.kind) = (file.stem().into(), PouKind::FunctionBlock));
    unit
}

/// As [`unit`], for the file's text with something put in.
pub fn unit_of(text: &Text, file: &mut File, lower: impl Fn(Language, &Text, &mut File) -> Body) -> Unit {
    let source = file.source;
    let mut unit = file.parsed(st::parse_file(text, file.dialect));
    let finish = |body: &mut Option<Body>, file: &mut File| {
        if let Some(body) = body.as_mut().filter(|body| body.state == BodyState::Unsupported) {
            let code = Text::verbatim(source.slice(body.span), source.id(), body.span.start as usize);
            *body = lower(body.language, &code, file);
        }
    };
    for mut pou in std::mem::take(&mut unit.pous) {
        file.enter(pou.name.as_str());
        finish(&mut pou.body, file);
        pou.members.iter_mut().for_each(|member| finish(&mut member.body, file));
        unit.pous.push(file.close(pou));
    }
    for member in &mut unit.members {
        finish(&mut member.body, file);
        member.body.iter().for_each(|body| file.count(body));
    }
    unit
}

/// Gives the members of a file that has no POU to the POU that the file or its folder is named after.
pub fn house_members(part: &mut Part, project: &mut Project, sources: &Sources) {
    let source = &sources[part.source];
    let names =
        [source.file_name().split('.').next().unwrap_or_default(), crate::tree::last_part(source.folder())];
    for member in std::mem::take(&mut part.members) {
        let owner = project.pous.iter().rposition(|pou| pou.name.is_any(&names)).unwrap_or_else(|| {
            project.pous.push(Pou::new(names[0], member.span, PouKind::FunctionBlock));
            project.pous.len() - 1
        });
        project.pous[owner].members.push(member);
    }
}
