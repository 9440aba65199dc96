//! The IEC 61131-3 project model, its ST parser, analyses and rules.
