//! Text files in Structured Text, instruction list or textual SFC, of any vendor.

use cordon_findings::Sources;
use cordon_plc::model::{Body, BodyState, Language, Pou, PouKind, Project, Unit};
use cordon_plc::st::{self, Text};

use crate::file::{File, Malformed};
use crate::lower::il;
use crate::scope::Part;
use crate::text::{blank_comments, first_word, has_word, is_any, lines, whole_span};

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

/// Whether a text is statements, perhaps after variables, with no POU around them.
fn is_snippet(text: &str) -> bool {
    let opens = |line: &str| is_any(first_word(line), OPENERS) && !line.contains(":=");
    if lines(text).next().is_some_and(opens) {
        return false;
    }
    let (code, _) = blank_comments(text);
    let ends_in_code = lines(&code).last().is_some_and(|line| {
        line.ends_with(';') || is_any(line, &["END_IF", "END_CASE", "END_FOR", "END_WHILE"])
    });
    let declares = |line: &str| opens(line) || opens(line.rsplit('}').next().unwrap_or(line).trim());
    ends_in_code
        && !lines(&code).any(declares)
        && !has_word(lines(&code).last().unwrap_or_default(), &["END_VAR"])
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
