//! One reader per PLC export format.
