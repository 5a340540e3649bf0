//! Sets up the HTTP client that both `regraft github` and the download of a rule use.

use std::time::Duration;

use reqwest::{Client, ClientBuilder};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// Returns a builder for a client that can connect to `url`.
///
/// The client reads its proxy settings from the environment and uses the system's root
/// certificates.
pub fn client(url: &str) -> ClientBuilder {
    // Ignore the result: this only fails if a crypto provider is already installed.
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but builds anywhere with only a C compiler"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();

    let builder = Client::builder().connect_timeout(CONNECT_TIMEOUT);

    // Plain HTTP needs no root certificates, so the system's are not loaded.
    if url.starts_with("http://") {
        return builder.tls_certs_only([]);
    }
    builder
}
