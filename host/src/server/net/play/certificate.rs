//! The certificate of the players' port, which is renewed without a restart.

use std::{
    fmt,
    io::{self, Read},
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime},
};

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio_rustls::{
    TlsAcceptor,
    rustls::{
        ServerConfig,
        crypto::{CryptoProvider, aws_lc_rs},
        pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
        server::{ClientHello, ResolvesServerCert},
        sign::CertifiedKey,
    },
};

use crate::{
    persistence::files::{open_file, shown},
    util::{digest::Digest, text},
};

const DAY: Duration = Duration::from_secs(24 * 3600);
/// Browsers take a certificate by its hash only if it lasts under 14 days. One of these is for clocks that differ.
const SELF_SIGNED_DAYS: u32 = 13;
const RENEWAL_DAYS: u32 = 6;
const READING_PERIOD: Duration = Duration::from_secs(1);
const MAX_FILE_BYTES: u64 = 1 << 20;

enum Source {
    Files { chain: PathBuf, key: PathBuf },
    SelfSigned,
}

struct Current {
    key: Arc<CertifiedKey>,
    loaded_at: SystemTime,
    /// Why the last renewal failed, so that it is logged once.
    failure: Option<String>,
}

struct Resolver {
    source: Source,
    current: Mutex<Current>,
}

/// What a [`Listener`](super::Listener) proves itself with, over TLS and WebTransport.
#[derive(Clone)]
pub struct Certificate {
    resolver: Arc<Resolver>,
    tls: Arc<ServerConfig>,
}

crate::util::text::debug_by_name!(Certificate);
crate::util::text::debug_by_name!(Resolver);

impl Certificate {
    /// Reads PEM files of a chain, with the server's own certificate first, and of its private key.
    /// They are read again when a client connects, so a renewal needs no restart.
    pub fn from_files(chain: impl Into<PathBuf>, key: impl Into<PathBuf>) -> io::Result<Self> {
        Self::new(Source::Files { chain: chain.into(), key: key.into() })
    }

    /// Makes one, and renews it in time. Clients learn its hash over the WebSocket, so WebTransport is
    /// then as well guarded as that is.
    pub fn self_signed() -> io::Result<Self> {
        Self::new(Source::SelfSigned)
    }

    fn new(source: Source) -> io::Result<Self> {
        let key = source.load().map_err(io::Error::other)?.into();
        let current = Mutex::new(Current { key, loaded_at: SystemTime::now(), failure: None });
        let resolver = Arc::new(Resolver { source, current });
        let builder =
            ServerConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
        let tls = builder
            .map_err(io::Error::other)?
            .with_no_client_auth()
            .with_cert_resolver(resolver.clone());
        Ok(Self { resolver, tls: tls.into() })
    }

    pub(super) fn acceptor(&self) -> TlsAcceptor {
        self.tls.clone().into()
    }

    pub(super) fn quic_config(&self) -> ServerConfig {
        let mut config = ServerConfig::clone(&self.tls);
        config.alpn_protocols = vec![web_transport_quinn::ALPN.into()];
        config
    }

    /// What a client needs to move to WebTransport.
    pub(super) fn offer(&self) -> Value {
        match self.resolver.source {
            Source::Files { .. } => json!({}),
            Source::SelfSigned => {
                json!({"certificate_hash": Digest::of(&self.resolver.key().cert[0])})
            }
        }
    }
}

/// The embedder's, if it has set one.
fn provider() -> Arc<CryptoProvider> {
    CryptoProvider::get_default().cloned().unwrap_or_else(|| aws_lc_rs::default_provider().into())
}

impl Resolver {
    fn key(&self) -> Arc<CertifiedKey> {
        let period = match self.source {
            Source::Files { .. } => READING_PERIOD,
            Source::SelfSigned => DAY * RENEWAL_DAYS,
        };
        let current = &mut *self.current.lock();
        if !current.loaded_at.elapsed().is_ok_and(|age| age < period) {
            current.loaded_at = SystemTime::now();
            let failure = self.source.load().map(|key| current.key = key.into()).err();
            if let Some(why) = failure.as_ref().filter(|_| failure != current.failure) {
                tracing::error!("{why}; the last good certificate stays");
            }
            current.failure = failure;
        }
        current.key.clone()
    }
}

impl ResolvesServerCert for Resolver {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        Some(self.key())
    }
}

impl Source {
    fn load(&self) -> Result<CertifiedKey, String> {
        let Self::Files { chain: chain_file, key: key_file } = self else {
            return self_signed().map_err(|why| format!("cannot make a certificate: {why}"));
        };
        let chain: Result<Vec<_>, _> =
            CertificateDer::pem_slice_iter(read(chain_file)?.as_bytes()).collect();
        let chain = chain.ok().filter(|it| !it.is_empty());
        let chain = chain.ok_or_else(|| {
            complain(chain_file, "it holds no certificate; give a PEM file of the chain")
        })?;
        let key = PrivateKeyDer::from_pem_slice(read(key_file)?.as_bytes()).map_err(|_| {
            complain(key_file, "it holds no private key; give a PEM file with no passphrase")
        })?;
        CertifiedKey::from_der(chain, key, &provider()).map_err(|why| {
            complain(
                key_file,
                format_args!(
                    "{why}; give the key of the first certificate in `{}`",
                    shown(chain_file)
                ),
            )
        })
    }
}

fn complain(file: &Path, why: impl fmt::Display) -> String {
    format!("cannot use `{}` for TLS: {why}", shown(file))
}

fn read(file: &Path) -> Result<String, String> {
    let mut bytes = Vec::new();
    let read = open_file(file).and_then(|it| it.take(MAX_FILE_BYTES).read_to_end(&mut bytes));
    read.map_err(|error| complain(file, format_args!("{error}; check the path")))?;
    text::decode(&bytes).map_err(|why| complain(file, why))
}

fn self_signed() -> Result<CertifiedKey, Box<dyn std::error::Error>> {
    let (key, start) = (rcgen::KeyPair::generate()?, SystemTime::now() - DAY);
    let mut params = rcgen::CertificateParams::new(["localhost".to_owned()])?;
    (params.not_before, params.not_after) = (start.into(), (start + DAY * SELF_SIGNED_DAYS).into());
    let chain = vec![params.self_signed(&key)?.into()];
    Ok(CertifiedKey::from_der(chain, key.serialize_der().try_into()?, &provider())?)
}
