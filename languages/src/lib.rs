//! Ordinary software: language profiles, symbols, built-in rules, outside analyzers and clones.
