//! One parser for the Structured Text of every dialect. After an error it resumes at the next statement or POU.

mod chart;
mod declaration;
mod expression;
mod lexer;
mod literal;
mod parser;
mod statement;
#[cfg(test)]
mod tests;
mod text;
mod unit;

use cordon_findings::Span;
pub use text::Text;

use self::lexer::Kind;
use self::parser::Parser;
use crate::model::{Body, BodyState, Dialect, Expr, Stmt, StmtKind, Type, Unit};

/// How deep statements, expressions and types may nest.
pub const MAX_NESTING: usize = 200;

/// How many operators one statement may hold.
pub const MAX_OPERATORS: usize = 5000;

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

/// Parses a whole file: POUs, types, globals, data blocks, configurations and textual SFC.
///
/// A method or action that follows a POU joins it. A body in another textual language (IL, STL, `NETWORK`,
/// `_LD_BODY`) is left [`BodyState::Unsupported`] with no error, for the caller to read from its span.
pub fn parse_file(text: &Text, dialect: Dialect) -> Parsed<Unit> {
    let mut parser = Parser::new(text, dialect, true);
    let unit = parser.unit();
    parser.finish(unit)
}

/// Parses declarations whose code is elsewhere. Closing keywords may be missing, and nothing gets a body.
pub fn parse_declarations(text: &Text, dialect: Dialect) -> Parsed<Unit> {
    let mut parser = Parser::new(text, dialect, true);
    parser.expects_bodies = false;
    let unit = parser.unit();
    parser.finish(unit)
}

/// Parses a list of statements. The body is [`BodyState::Partial`] if there are errors.
pub fn parse_body(text: &Text, dialect: Dialect) -> Parsed<Body> {
    let mut parser = Parser::new(text, dialect, false);
    let mut body = parser.body();
    while parser.kind() != Kind::End {
        parser.report(parser.expected("a statement"));
        body.state = BodyState::Partial;
        body.statements.push(Stmt::new(StmtKind::Unknown, parser.span()));
        parser.advance();
        body.statements.extend(parser.body().statements);
    }
    body.span = text.span(0..text.as_str().len());
    parser.finish(body)
}

/// Parses one expression, operand or initial value, which a `;` may follow.
pub fn parse_expression(text: &Text, dialect: Dialect) -> Result<Expr, SyntaxError> {
    let value = Parser::new(text, dialect, false).alone(Parser::initial_value)?;
    Ok(expression::as_initial(value))
}

/// Parses a type, such as `Array[0..7] of "Valve"`.
pub fn parse_type(text: &Text, dialect: Dialect) -> Result<Type, SyntaxError> {
    Parser::new(text, dialect, true).alone(Parser::ty)
}
