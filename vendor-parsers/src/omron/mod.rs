//! Omron: Sysmac Studio projects, and the text form of CX-Programmer projects.

mod cells;
pub mod cxt;
mod mnemonics;
mod rungs;
pub mod sysmac;
mod tables;
mod tree;
