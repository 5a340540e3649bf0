//! What the GitHub client and the download of a rule share.

use std::time::Duration;

/// A client for `url`. It takes its proxy from the environment, and its roots from the system.
pub fn client(url: &str) -> reqwest::ClientBuilder {
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but builds anywhere with only a C compiler"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let client = reqwest::Client::builder().connect_timeout(Duration::from_secs(15));
    if url.starts_with("http://") {
        client.tls_certs_only([])
    } else {
        client
    }
}
