//! From text to syntax trees: tokens, the preprocessor and the parser. Nothing here knows widths or values.

pub mod ast;
mod parser;
mod preprocess;
mod token;

pub use parser::parse;
pub use preprocess::{Includes, Preprocessed, Preprocessor};
pub use token::{Marks, Token, as_verilog_2005, lex};

/// Where one thread allocates trees that outlive it. Everything is freed at once when the audit ends.
pub type Arena<'a> = bumpalo_herd::Member<'a>;
