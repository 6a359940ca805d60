//! The adapter for the world outside: calls that run on other threads, and whose answers come back as inputs.

#[cfg(feature = "net")]
pub(crate) mod http;
mod pool;
#[cfg(feature = "net")]
pub(crate) mod tls;

use std::{collections::BTreeMap, sync::Arc};

pub use pool::AskError;
pub(crate) use pool::{Call, CallPool};

use crate::{
    config::{Config, ConfigError},
    data::schema::builtin::ANSWER_BYTES,
    simulation::Input,
    systems::api::Ask,
    util::text::printable,
};

/// What a service answers.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reply {
    /// The status, as in HTTP.
    pub status: u16,
    /// A plugin can take at most 16,000 bytes, and more is a failure.
    pub body: Vec<u8>,
}

impl Reply {
    /// A reply with this status and body.
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, body: body.into() }
    }
}

/// Answers an ask, and may block.
pub(crate) type Service = Arc<dyn Fn(&Ask) -> Result<Reply, String> + Send + Sync>;

/// Who answers plugins' asks.
#[derive(Default)]
pub(crate) struct Services {
    /// The embedder's, by name. Any other is the `url` that the config gives.
    pub offered: BTreeMap<String, Service>,
    /// Whether asks are sent nowhere, since the embedder or a recording answers them.
    pub hold_asks: bool,
}

impl Services {
    /// Refuses a config with a service that nothing would answer for.
    pub(crate) fn check(&self, config: &Config) -> Result<(), ConfigError> {
        let has_http = cfg!(feature = "net");
        for (name, service) in &config.services {
            let is_served = self.hold_asks
                || self.offered.contains_key(name)
                || (has_http && service.url.is_some());
            if !is_served {
                let remedy = if has_http {
                    "give it a `url`"
                } else {
                    "offer it, or build with the feature `net`"
                };
                return Err(ConfigError::new(format!(
                    "nothing answers for `services.{name}`; {remedy}"
                )));
            }
        }
        Ok(())
    }

    /// The call that gets a plugin's ask answered, or `None` if asks are held.
    pub(crate) fn call_for<T: From<Input>>(
        &self,
        ask: Arc<Ask>,
        config: &Arc<Config>,
    ) -> Option<Call<T>> {
        if self.hold_asks {
            return None;
        }
        let (id, offered, config) =
            (ask.id, self.offered.get(&ask.service).cloned(), config.clone());
        // A limited plugin has a queue of its own, so that the game's asks never wait behind it.
        let queue = match config.sandbox.terms_of(&ask.plugin) {
            Some(_) => format!("{}/{}", ask.service, ask.plugin),
            None => ask.service.clone(),
        };
        Some(Call {
            queue,
            run: Box::new(move || {
                let outcome = match offered {
                    Some(service) => service(&ask),
                    None => call_endpoint(&config, &ask),
                };
                Ok(answer_to(id, outcome).into())
            }),
            on_failure: Box::new(move |error| answer_to(id, Err(error.to_string())).into()),
        })
    }
}

/// The input that answers an ask, or fails it.
pub(crate) fn answer_to(ask: u64, outcome: Result<Reply, String>) -> Input {
    let failed = |failure| Input::Answer { ask, status: 0, failure, body: Vec::new() };
    match outcome {
        Ok(reply) if reply.body.len() > ANSWER_BYTES => {
            failed(format!("the answer is over {ANSWER_BYTES} bytes"))
        }
        Ok(Reply { status, body }) => Input::Answer { ask, status, failure: String::new(), body },
        Err(why) => failed(printable(&why, 120).into_owned()),
    }
}

/// Sends a plugin's ask to the address that the config gives for its service.
fn call_endpoint(config: &Config, ask: &Ask) -> Result<Reply, String> {
    match config.services.get(&ask.service).and_then(|it| Some((it.url.as_deref()?, &it.headers))) {
        #[cfg(feature = "net")]
        Some((url, headers)) => {
            let timeout = std::time::Duration::from_millis(config.directory.timeout_ms.into());
            let max_reply_bytes = ANSWER_BYTES;
            http::Endpoint { url, headers, timeout, max_reply_bytes }.request(
                &ask.method,
                &ask.path,
                &ask.body,
            )
        }
        #[cfg(not(feature = "net"))]
        Some(_) => Err("this host is built without the feature `net`".to_owned()),
        None => Err("the service has no `url`".to_owned()),
    }
}
