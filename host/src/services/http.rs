//! Services that are HTTP endpoints.

use std::{collections::BTreeMap, sync::LazyLock, time::Duration};

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use tokio_rustls::rustls;
use ureq::{Agent, http::Request};

use super::{Reply, tls::https_settings};

const UNSAFE: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'#')
    .add(b'<')
    .add(b'>')
    .add(b'`')
    .add(b'^')
    .add(b'{')
    .add(b'|')
    .add(b'}');

/// The client follows no redirect and takes no proxy, so a request goes only where the operator said.
static AGENT: LazyLock<Agent> = LazyLock::new(|| {
    let config = Agent::config_builder().max_redirects(0).proxy(None).http_status_as_error(false);
    config
        .tls_config(https_settings())
        .user_agent(concat!("tickwright/", env!("CARGO_PKG_VERSION")))
        .build()
        .into()
});

pub(crate) struct Endpoint<'a> {
    pub url: &'a str,
    pub headers: &'a BTreeMap<String, String>,
    pub timeout: Duration,
    pub max_reply_bytes: usize,
}

impl Endpoint<'_> {
    /// Makes one request. No error names the address or a header, since plugins are told of it.
    pub(crate) fn request(&self, method: &str, path: &str, body: &[u8]) -> Result<Reply, String> {
        let decoded =
            percent_decode_str(path.split('?').next().unwrap_or_default()).decode_utf8_lossy();
        if decoded.contains('\\')
            || decoded.split('/').any(|part| part.split(';').next() == Some(".."))
        {
            return Err("the path would lead out of the service".to_owned());
        }
        let url =
            format!("{}{}", self.url.trim_end_matches('/'), utf8_percent_encode(path, UNSAFE));
        let mut request = Request::builder().method(method).uri(url);
        for (name, value) in self.headers {
            request = request.header(name, value);
        }
        if !body.is_empty()
            && !self.headers.keys().any(|name| name.eq_ignore_ascii_case("content-type"))
        {
            request = request.header("content-type", "application/json");
        }
        let describe = |error: ureq::Error| match error {
            ureq::Error::Timeout(_) => "timed out".to_owned(),
            ureq::Error::Io(error) => match error.get_ref().and_then(|it| it.downcast_ref()) {
                Some(tls) => Self::describe_tls(tls),
                None => error.kind().to_string(),
            },
            ureq::Error::Rustls(tls) => Self::describe_tls(&tls),
            ureq::Error::BodyExceedsLimit(_) => {
                format!("the answer is over {} bytes", self.max_reply_bytes)
            }
            ureq::Error::BadUri(_) | ureq::Error::Http(_) => {
                "the request is not valid HTTP".to_owned()
            }
            other => other.to_string(),
        };
        let sent = match body.is_empty() && !matches!(method, "POST" | "PUT" | "PATCH") {
            true => self.send(request.body(())),
            false => self.send(request.body(body)),
        };
        sent.map_err(describe)
    }

    /// The error's own text may name the address.
    fn describe_tls(error: &rustls::Error) -> String {
        use rustls::CertificateError as Flaw;
        let rustls::Error::InvalidCertificate(flaw) = error else {
            return "the TLS handshake failed; check that the service speaks HTTPS".to_owned();
        };
        let what = match flaw {
            Flaw::UnknownIssuer => {
                "is from an unknown authority; add that to the system's store, or to SSL_CERT_FILE"
            }
            Flaw::Expired | Flaw::ExpiredContext { .. } => "has expired; renew it",
            Flaw::NotValidYet | Flaw::NotValidYetContext { .. } => {
                "is not valid yet; check the clocks"
            }
            Flaw::NotValidForName | Flaw::NotValidForNameContext { .. } => {
                "is for another name; check the `url`"
            }
            _ => "is not valid; have an authority issue one for a server",
        };
        format!("its certificate {what}")
    }

    fn send(
        &self,
        request: ureq::http::Result<Request<impl ureq::AsSendBody>>,
    ) -> Result<Reply, ureq::Error> {
        let mut response = AGENT
            .run(AGENT.configure_request(request?).timeout_global(Some(self.timeout)).build())?;
        let body = response
            .body_mut()
            .with_config()
            .limit(self.max_reply_bytes as u64 + 1)
            .read_to_vec()?;
        Ok(Reply::new(response.status().as_u16(), body))
    }
}
