//! CODESYS 3 and TwinCAT 3, which is built on it. They share declarations in ST and one object model of code.

mod archive;
mod cfc;
pub mod export;
mod networks;
pub mod sfc;
pub mod solution;
pub mod twincat;

use cordon_findings::Span;
use cordon_plc::model::{Body, Member, MemberKind, Name, Pou, PouKind, Unit};
use cordon_plc::st::Text;

use self::archive::Object;
pub use self::cfc::instance_callee;
use crate::file::File;
use crate::lower::transition_body;
use crate::text::{append_line, cut, is_any};

/// The POU that a declaration describes.
pub fn pou(name: &str, span: Span, declaration: &Text, file: &mut File) -> Pou {
    file.enter(name);
    let mut unit = file.declarations(declaration);
    unit.pous.pop().unwrap_or_else(|| {
        file.gap(span, "the declaration has no PROGRAM, FUNCTION or FUNCTION_BLOCK line");
        Pou { variables: unit.globals, ..Pou::new(name, span, PouKind::FunctionBlock) }
    })
}

/// The method or accessor that a declaration describes.
pub fn member(kind: MemberKind, name: &str, span: Span, declaration: &Text, file: &mut File) -> Member {
    let declared = file.declarations(declaration).members.pop();
    Member { kind, ..declared.unwrap_or_else(|| Member::new(name, span, kind, None)) }
}

/// The declaration of a property followed by the variables of one of its accessors.
pub fn accessor_declaration(property: &Text, accessor: &Text, span: Span) -> Text<'static> {
    let variables = accessor.as_str().trim_start();
    let word = variables.split_whitespace().next().unwrap_or_default();
    let has_modifier = is_any(word, &["PUBLIC", "PRIVATE", "PROTECTED", "INTERNAL", "FINAL", "ABSTRACT"]);
    let mut text = Text::empty(span);
    append_line(&mut text, property);
    append_line(&mut text, &cut(accessor, &variables[if has_modifier { word.len() } else { 0 }..]));
    text
}

/// The types of a declaration, or the variables of the global list `name`.
pub fn globals(name: &str, declaration: &Text, file: &mut File) -> Unit {
    file.enter(name);
    let mut unit = file.declarations(declaration);
    unit.globals.iter_mut().for_each(|global| global.list = Some(Name::new(name)));
    unit
}

/// `transition` is the name of the transition that the code belongs to, if it does.
pub fn st_body(text: &Text, transition: Option<&str>, file: &mut File) -> Body {
    match transition {
        Some(name) => transition_body(name, text, file),
        None => file.st_body(text),
    }
}

/// The code of an implementation object, whose fields tell its language.
fn archived_body(code: Object, transition: Option<&str>, file: &mut File) -> Body {
    if let Some(document) = code.field("TextDocument") {
        st_body(&document.lines(), transition, file)
    } else if code.has("NetworkList") {
        networks::body(code, transition, file)
    } else if code.has("Items") {
        cfc::body(code, file)
    } else if let Some(root) = code.field("Root") {
        sfc::body(root, file)
    } else {
        file.unsupported(code.span(), code.kind())
    }
}
