//! Cordon's audit of ordinary software: profiles, symbols, rules, outside analyzers and clones.

pub mod analyzers;
mod profile;
mod symbols;
mod syntax;

pub use profile::{Profile, Role, format_by_suffix, profiles};
pub use symbols::{Call, Definition, DefinitionKind, FileSymbols, Import, SymbolIndex};
pub use syntax::{Node, Refusal, Syntax};
