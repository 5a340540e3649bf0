//! Finds the cluster and the credentials.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use hyper_rustls::{FixedServerNameResolver, HttpsConnectorBuilder};
use hyper_util::rt::TokioExecutor;
use kube::client::ConfigExt;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{DigitallySignedStruct, RootCertStore, SignatureScheme};

use super::cluster::Cluster;

#[derive(Default)]
pub struct Connection {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
}

pub async fn connect(connection: &Connection) -> Result<Cluster> {
    let config = configuration(connection).await?;
    let cannot_reach = || {
        format!(
            "Cannot use the API server at {}. Check the kubeconfig",
            config.cluster_url
        )
    };
    let mut cluster = Cluster::new(Client::try_from(config.clone()).with_context(cannot_reach)?);
    match cluster.ping().await {
        Err(error) if is_authority_as_server(&error) && config.proxy_url.is_none() => {
            cluster = Cluster::new(trusting_own_certificate(&config).with_context(cannot_reach)?);
            cluster.ping().await
        }
        other => other,
    }
    .with_context(cannot_reach)?;
    Ok(cluster)
}

/// A kubeconfig that is named but broken is an error: falling back to the pod's account could reach another cluster.
async fn configuration(
    Connection {
        kubeconfig,
        context,
    }: &Connection,
) -> Result<Config> {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    let at_home = std::env::home_dir().is_some_and(|home| home.join(".kube/config").exists());
    let named = kubeconfig.is_some() || context.is_some() || is_set("KUBECONFIG") || at_home;
    if !named && is_set("KUBERNETES_SERVICE_HOST") {
        return Config::incluster()
            .context("Cannot read the pod's service account. Mount its token");
    }
    let file = kubeconfig
        .as_ref()
        .map_or_else(Kubeconfig::read, Kubeconfig::read_from);
    let file =
        file.context("Cannot read the kubeconfig. Name one with --kubeconfig or KUBECONFIG")?;
    let contexts: Vec<_> = file.contexts.iter().map(|it| it.name.clone()).collect();
    let options = KubeConfigOptions {
        context: context.clone(),
        ..KubeConfigOptions::default()
    };
    Config::from_custom_kubeconfig(file, &options)
        .await
        .with_context(|| {
            format!(
                "Cannot use the kubeconfig. Choose one of its contexts ({}) with --context",
                contexts.join(", ")
            )
        })
}

/// rustls passes this error on only as an opaque one.
fn is_authority_as_server(error: &impl std::fmt::Debug) -> bool {
    format!("{error:?}").contains("CaUsedAsEndEntity")
}

/// kubectl accepts a server that presents the kubeconfig's authority itself, which is what `openssl req -x509` makes.
/// rustls does not, and kube's own client has no place for another verifier.
fn trusting_own_certificate(config: &Config) -> Result<Client> {
    let authorities: Vec<_> = config
        .root_cert
        .iter()
        .flatten()
        .cloned()
        .map(CertificateDer::from)
        .collect();
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(authorities.iter().cloned());
    let mut tls = config.rustls_client_config()?;
    let usual =
        WebPkiServerVerifier::builder_with_provider(Arc::new(roots), tls.crypto_provider().clone())
            .build();
    let usual = usual.context("its certificate is not trusted")?;
    tls.dangerous()
        .set_certificate_verifier(Arc::new(OwnCertificate { authorities, usual }));
    let mut connector = HttpsConnectorBuilder::new()
        .with_tls_config(tls)
        .https_only();
    if let Some(name) = config.tls_server_name.clone() {
        connector =
            connector.with_server_name_resolver(FixedServerNameResolver::new(name.try_into()?));
    }
    let service = tower::ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(tower::BoxError::from)
        .service(
            hyper_util::client::legacy::Client::builder(TokioExecutor::new())
                .build(connector.enable_http1().build()),
        );
    Ok(Client::new(service, &config.default_namespace))
}

#[derive(Debug)]
struct OwnCertificate {
    authorities: Vec<CertificateDer<'static>>,
    usual: Arc<WebPkiServerVerifier>,
}

impl ServerCertVerifier for OwnCertificate {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        match self
            .usual
            .verify_server_cert(certificate, intermediates, name, ocsp, now)
        {
            // The dates are checked before this error can arise, and the name after it.
            Err(error)
                if is_authority_as_server(&error)
                    && self.authorities.iter().any(|it| it == certificate) =>
            {
                verify_server_name(&ParsedCertificate::try_from(certificate)?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            other => other,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.usual
            .verify_tls12_signature(message, certificate, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.usual
            .verify_tls13_signature(message, certificate, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.usual.supported_verify_schemes()
    }
}
