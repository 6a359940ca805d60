//! The Agones sidecar's REST API.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::Duration,
};

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{host::Host, server::driver::Health, services::http::Endpoint};

const PORT_VARIABLE: &str = "AGONES_SDK_HTTP_PORT";
const TIMEOUT: Duration = Duration::from_secs(2);
const STARTUP_PING_PERIOD: Duration = Duration::from_secs(1);
/// No service can have these names. Health has its own, so that no other call can hold it up.
const HEALTH_QUEUE: &str = "(agones health)";
const REPORT_QUEUE: &str = "(agones)";
/// A GameServer with this label or annotation set to `true` drains.
const DRAIN_MARK: &str = "tickwright-drain";

/// What the sidecar has been told.
#[derive(Default)]
struct Reported {
    is_ready: bool,
    values: BTreeMap<&'static str, Value>,
    last_error: Option<String>,
}

/// Keeps an Agones sidecar informed of one shard.
#[derive(Clone)]
pub struct Agones {
    url: Arc<str>,
    reported: Arc<Mutex<Reported>>,
}

crate::util::text::debug_by_name!(Agones);

impl Agones {
    /// The sidecar on this loopback port.
    pub fn new(port: u16) -> Self {
        Self { url: format!("http://127.0.0.1:{port}").into(), reported: Arc::default() }
    }

    /// The sidecar that `AGONES_SDK_HTTP_PORT` names, if that is set.
    pub fn from_env() -> std::io::Result<Option<Self>> {
        let Some(port) = std::env::var_os(PORT_VARIABLE).filter(|it| !it.is_empty()) else {
            return Ok(None);
        };
        let port = port.to_str().and_then(|it| it.trim().parse().ok());
        let refusal = || {
            std::io::Error::other(format!(
                "{PORT_VARIABLE} is not a port; set it to the sidecar's, or unset it"
            ))
        };
        port.map(Self::new).map(Some).ok_or_else(refusal)
    }

    fn call(&self, method: &str, path: &str, body: &Value) -> Result<Value, String> {
        let endpoint = Endpoint {
            url: &self.url,
            headers: &BTreeMap::new(),
            timeout: TIMEOUT,
            max_reply_bytes: 1 << 20,
        };
        let body = if body.is_null() { String::new() } else { body.to_string() };
        match endpoint
            .request(method, path, body.as_bytes())
            .map_err(|why| format!("{path}: {why}"))?
        {
            reply if reply.status == 200 => {
                Ok(serde_json::from_slice(&reply.body).unwrap_or_default())
            }
            reply => Err(format!("{path}: status {}", reply.status)),
        }
    }

    /// Reports health while `start` runs, since compiling can outlast Agones's patience, and Unhealthy is final.
    pub fn while_starting<T>(&self, start: impl FnOnce() -> T) -> T {
        let ((_hang_up, hung_up), sidecar) = (mpsc::channel::<()>(), self.clone());
        _ = thread::Builder::new().name("tw-agones".into()).spawn(move || {
            loop {
                _ = sidecar.call("POST", "/health", &json!({}));
                if hung_up.recv_timeout(STARTUP_PING_PERIOD) != Err(RecvTimeoutError::Timeout) {
                    return;
                }
            }
        });
        start()
    }

    /// Call it on each heartbeat. It waits for nothing, and what fails is tried again on the next.
    pub fn report(&self, host: &Host, health: &Health) {
        let (directory, sidecar) = (host.directory(), self.clone());
        _ = directory.ask_in(
            HEALTH_QUEUE,
            move || sidecar.call("POST", "/health", &json!({})),
            |_, _| {},
            |_, _| {},
        );
        if directory.pending_in(REPORT_QUEUE) == 0 {
            let (sidecar, health, capacity) =
                (self.clone(), health.clone(), host.config().door.capacity);
            let is_ready = host.is_ready() && !host.door().is_draining();
            let drain = |host: &mut Host, asked: bool| {
                if asked {
                    host.door().drain();
                }
            };
            _ = directory.ask_in(
                REPORT_QUEUE,
                move || sidecar.exchange(&health, capacity, is_ready),
                drain,
                |_, _| {},
            );
        }
    }

    /// Reads the GameServer, reports to it, and says whether the orchestrator wants a drain.
    fn exchange(&self, health: &Health, capacity: u32, is_ready: bool) -> Result<bool, String> {
        let reported =
            &mut *self.reported.try_lock().ok_or("the last report is still under way")?;
        let server = self.call("GET", "/gameserver", &Value::Null);
        let outcome = server
            .clone()
            .and_then(|server| self.tell(reported, &server, health, capacity, is_ready));
        if let Some(why) =
            outcome.as_ref().err().filter(|&why| reported.last_error.as_ref() != Some(why))
        {
            tracing::warn!(
                "the Agones sidecar failed at {why}; it is tried again on each heartbeat"
            );
        }
        reported.last_error = outcome.err();
        let server = server?;
        let meta = server.get("object_meta").unwrap_or(&server["objectMeta"]);
        let deleted = meta.get("deletion_timestamp").unwrap_or(&meta["deletionTimestamp"]);
        let is_deleted =
            deleted.as_u64().or_else(|| deleted.as_str()?.parse().ok()).is_some_and(|at| at > 0);
        Ok(is_deleted
            || server["status"]["state"] == "Shutdown"
            || ["labels", "annotations"].iter().any(|it| meta[it][DRAIN_MARK] == "true"))
    }

    fn tell(
        &self,
        reported: &mut Reported,
        server: &Value,
        health: &Health,
        capacity: u32,
        is_ready: bool,
    ) -> Result<(), String> {
        // After a restart in place, Ready would hand an allocated server back to the pool.
        reported.is_ready |= matches!(
            server["status"]["state"].as_str(),
            Some("Allocated" | "Reserved" | "Shutdown")
        );
        if is_ready && !reported.is_ready {
            self.call("POST", "/ready", &json!({}))?;
            reported.is_ready = true;
        }
        // A count above the capacity would be refused, and 64-bit numbers travel as strings.
        let players = json!({"count": health.population.to_string(), "capacity": health.population.max(capacity as usize).to_string()});
        let updates = [
            ("level", "PUT", "/metadata/label", json!({"key": "level", "value": health.level})),
            (
                "p99",
                "PUT",
                "/metadata/label",
                json!({"key": "tick-p99-ms", "value": health.tick_p99_ms.ceil().to_string()}),
            ),
            ("players", "PATCH", "/v1beta1/counters/players", players),
        ];
        // Each is a write to the cluster, so only changes are sent.
        for (name, method, path, body) in updates {
            if reported.values.get(name) != Some(&body) {
                self.call(method, path, &body)?;
                reported.values.insert(name, body);
            }
        }
        Ok(())
    }

    /// Says that the shard is done. It waits for up to two seconds, so call it after the last snapshot.
    pub fn shut_down(&self) {
        if let Err(why) = self.call("POST", "/shutdown", &json!({})) {
            tracing::warn!("the Agones sidecar failed at {why}");
        }
    }
}
