//! Sets up the HTTP client that both `regraft github` and the download of a rule use.

use std::time::Duration;

use reqwest::{Client, ClientBuilder};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// Starts a client for `url`.
///
/// It takes its proxy from the environment, and its root certificates from the system.
pub fn client(url: &str) -> ClientBuilder {
    // This fails only if a provider is installed already.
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
