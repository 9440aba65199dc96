//! One parser for the Structured Text of every dialect. After an error it resumes at the next statement or POU.

mod text;

use cordon_findings::Span;
pub use text::Text;

use crate::model::{Body, BodyState, Dialect, Expr, Language, Type, Unit};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct SyntaxError {
    pub span: Span,
    pub message: String,
}

/// What could be read, and what could not. Each error is a gap in the audit.
#[derive(Debug, Clone, PartialEq)]
pub struct Parsed<T> {
    pub value: T,
    pub errors: Vec<SyntaxError>,
}

fn not_read(text: &Text) -> SyntaxError {
    SyntaxError { span: text.span(0..text.as_str().len()), message: "ST is not read yet".into() }
}

/// Parses a whole file: POUs, types, globals, data blocks, configurations and textual SFC.
///
/// A method or action that follows a POU joins it. A body in another textual language (IL, STL, `NETWORK`,
/// `_LD_BODY`) is left [`BodyState::Unsupported`] with no error, for the caller to read from its span.
pub fn parse_file(text: &Text, _dialect: Dialect) -> Parsed<Unit> {
    Parsed { value: Unit::default(), errors: vec![not_read(text)] }
}

/// Parses declarations whose code is elsewhere. Closing keywords may be missing, and nothing gets a body.
pub fn parse_declarations(text: &Text, dialect: Dialect) -> Parsed<Unit> {
    parse_file(text, dialect)
}

/// Parses a list of statements. The body is [`BodyState::Partial`] if there are errors.
pub fn parse_body(text: &Text, _dialect: Dialect) -> Parsed<Body> {
    let error = not_read(text);
    Parsed { value: Body::unread(Language::St, error.span, BodyState::Unsupported), errors: vec![error] }
}

/// Parses one expression, operand or initial value, which a `;` may follow.
pub fn parse_expression(text: &Text, _dialect: Dialect) -> Result<Expr, SyntaxError> {
    Err(not_read(text))
}

/// Parses a type, such as `Array[0..7] of "Valve"`.
pub fn parse_type(text: &Text, _dialect: Dialect) -> Result<Type, SyntaxError> {
    Err(not_read(text))
}
