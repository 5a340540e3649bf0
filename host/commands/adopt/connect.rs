//! Loads the cluster's address and credentials the way kubectl does, and connects.
//!
//! `Job::connect` calls [`connect`] at the start of a run. The second half of this file handles API
//! servers that use a self-signed CA certificate as their server certificate, which kubectl accepts
//! but rustls rejects.

use std::fmt::Debug;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use hyper_rustls::{FixedServerNameResolver, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client as HttpClient;
use hyper_util::rt::TokioExecutor;
use kube::client::ConfigExt;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};

use super::cluster::Cluster;

/// The flags that choose a cluster.
#[derive(Default)]
pub(crate) struct Connection {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
}

/// Connects to the cluster, and checks that the API server responds.
pub(super) async fn connect(connection: &Connection) -> Result<Cluster> {
    let config = load_config(connection).await?;
    let url = &config.cluster_url;
    open_cluster(&config)
        .await
        .with_context(|| format!("Cannot use the API server at {url}. Check the kubeconfig"))
}

/// Loads the kubeconfig, or the service account when running in a pod without a kubeconfig.
///
/// An invalid kubeconfig is an error, because falling back to the pod's service account could
/// connect to a different cluster.
async fn load_config(connection: &Connection) -> Result<Config> {
    // Kubernetes sets `KUBERNETES_SERVICE_HOST` in every pod.
    if !has_kubeconfig(connection) && is_set("KUBERNETES_SERVICE_HOST") {
        return Config::incluster()
            .context("Cannot read the pod's service account. Mount its token");
    }

    let file = match &connection.kubeconfig {
        Some(path) => Kubeconfig::read_from(path),
        None => Kubeconfig::read(),
    };
    let file =
        file.context("Cannot read the kubeconfig. Name one with --kubeconfig or KUBECONFIG")?;

    let contexts: Vec<&str> = file.contexts.iter().map(|named| &*named.name).collect();
    let advice = format!(
        "Cannot use the kubeconfig. Choose one of its contexts ({}) with --context",
        contexts.join(", ")
    );
    let options = KubeConfigOptions {
        context: connection.context.clone(),
        ..KubeConfigOptions::default()
    };
    Config::from_custom_kubeconfig(file, &options)
        .await
        .context(advice)
}

/// Returns whether a flag, the environment or the home folder points to a kubeconfig.
fn has_kubeconfig(connection: &Connection) -> bool {
    connection.kubeconfig.is_some()
        || connection.context.is_some()
        || is_set("KUBECONFIG")
        || std::env::home_dir().is_some_and(|home| home.join(".kube/config").exists())
}

fn is_set(variable: &str) -> bool {
    std::env::var_os(variable).is_some_and(|value| !value.is_empty())
}

/// Connects with the standard client, and retries with [`SelfSignedVerifier`] if the server
/// presents a CA certificate and no proxy is configured.
async fn open_cluster(config: &Config) -> Result<Cluster> {
    let cluster = Cluster::new(Client::try_from(config.clone())?);
    let Err(error) = cluster.ping().await else {
        return Ok(cluster);
    };
    if !is_ca_as_server_error(&error) || config.proxy_url.is_some() {
        return Err(error);
    }

    let cluster = Cluster::new(client_for_self_signed_server(config)?);
    cluster.ping().await?;
    Ok(cluster)
}

/// Returns whether `error` was caused by the server presenting a CA certificate as its own.
///
/// This inspects the `Debug` output, because rustls only exposes the error as an opaque value.
fn is_ca_as_server_error(error: &impl Debug) -> bool {
    format!("{error:?}").contains("CaUsedAsEndEntity")
}

/// Builds a client for a server whose certificate is the kubeconfig's CA certificate.
///
/// `openssl req -x509` creates such a certificate, and kubectl accepts it. rustls does not, and
/// kube's default client does not support a custom verifier.
fn client_for_self_signed_server(config: &Config) -> Result<Client> {
    let mut connector = HttpsConnectorBuilder::new()
        .with_tls_config(self_signed_tls_config(config)?)
        .https_only();
    if let Some(name) = config.tls_server_name.clone() {
        let resolver = FixedServerNameResolver::new(name.try_into()?);
        connector = connector.with_server_name_resolver(resolver);
    }
    let http = HttpClient::builder(TokioExecutor::new()).build(connector.enable_http1().build());

    let service = tower::ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(tower::BoxError::from)
        .service(http);
    Ok(Client::new(service, &config.default_namespace))
}

fn self_signed_tls_config(config: &Config) -> Result<ClientConfig> {
    let mut authorities = Vec::new();
    for certificate in config.root_cert.as_deref().unwrap_or_default() {
        authorities.push(CertificateDer::from(certificate.clone()));
    }
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(authorities.iter().cloned());

    let mut tls = config.rustls_client_config()?;
    let provider = tls.crypto_provider().clone();
    let standard = WebPkiServerVerifier::builder_with_provider(Arc::new(roots), provider)
        .build()
        .context("its certificate is not trusted")?;

    let verifier = SelfSignedVerifier {
        authorities,
        standard,
    };
    tls.dangerous().set_certificate_verifier(Arc::new(verifier));
    Ok(tls)
}

/// A certificate verifier that behaves like rustls's default, but also accepts a server certificate
/// that is identical to one of the kubeconfig's CA certificates.
#[derive(Debug)]
struct SelfSignedVerifier {
    authorities: Vec<CertificateDer<'static>>,
    standard: Arc<WebPkiServerVerifier>,
}

impl ServerCertVerifier for SelfSignedVerifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let result = self
            .standard
            .verify_server_cert(certificate, intermediates, name, ocsp, now);

        if let Err(error) = &result
            && is_ca_as_server_error(error)
            && self
                .authorities
                .iter()
                .any(|authority| authority == certificate)
        {
            // rustls has already checked the validity period at this point, but not the server
            // name, so check that here.
            verify_server_name(&ParsedCertificate::try_from(certificate)?, name)?;
            return Ok(ServerCertVerified::assertion());
        }
        result
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.standard
            .verify_tls12_signature(message, certificate, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.standard
            .verify_tls13_signature(message, certificate, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.standard.supported_verify_schemes()
    }
}
