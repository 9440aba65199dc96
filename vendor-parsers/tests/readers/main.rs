//! The readers, tried through `read` on exports that were written for these tests.

mod bad_input;
mod charts;
mod codesys;
mod equivalence;
mod examples;
mod figures;
mod mutation;
mod other_vendors;
mod plain;
mod rockwell;
mod siemens;
mod support;
mod views;
