//! Verilog and SystemVerilog elaboration, analyses and rules.
