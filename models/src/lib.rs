//! Quantized language models and embedders, run in-process.
