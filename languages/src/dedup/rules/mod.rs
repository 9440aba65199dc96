//! The rules of `cordon dedup`. None runs in an audit unless it is selected.

pub mod complexity;
pub mod exact_clone;
#[rustfmt::skip]
mod examples;
pub mod near_clone;
pub mod pass_through;
pub mod renamed_clone;
pub mod unreachable_code;
pub mod unused_function;

use cordon_findings::Rule;

pub static RULES: &[&Rule] = &[
    &exact_clone::RULE,
    &renamed_clone::RULE,
    &near_clone::RULE,
    &pass_through::RULE,
    &unused_function::RULE,
    &unreachable_code::RULE,
    &complexity::RULE,
];
