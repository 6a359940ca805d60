//! Whose certificates the host trusts, when it is the client.

use std::sync::LazyLock;

use tokio_rustls::rustls::pki_types::CertificateDer;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

/// The system's store, or what `SSL_CERT_FILE` and `SSL_CERT_DIR` name. Mozilla's authorities are
/// there too, since a slim container has no store.
pub(crate) fn trusted_roots() -> &'static [CertificateDer<'static>] {
    static ROOTS: LazyLock<Vec<CertificateDer<'static>>> = LazyLock::new(|| {
        let found = rustls_native_certs::load_native_certs();
        for error in found.errors {
            tracing::warn!("some of the system's certificates are left out: {error}");
        }
        [&found.certs, webpki_root_certs::TLS_SERVER_ROOT_CERTS].concat()
    });
    &ROOTS
}

/// The settings of HTTPS, for services and for `tickwright ctl`.
#[doc(hidden)]
pub fn https_settings() -> TlsConfig {
    let roots = trusted_roots().iter().map(|it| Certificate::from_der(it));
    TlsConfig::builder().root_certs(RootCerts::from(roots)).build()
}
