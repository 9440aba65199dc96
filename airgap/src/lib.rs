//! The network seal and the only HTTP client.
