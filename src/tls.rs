//! The cryptography of the server's port and of its database connection.

use std::sync::Arc;

use rustls::crypto::CryptoProvider;

#[allow(
    deprecated,
    reason = "ring has no post-quantum key exchange, but the alternative needs CMake to build"
)]
pub fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}
