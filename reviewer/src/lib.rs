//! Model-led work on findings.
