//! The Agones sidecar's REST API.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{
    host::Host,
    server::driver::{Health, Remote, ShardState},
    services::http::Endpoint,
};

const PORT_VARIABLE: &str = "AGONES_SDK_HTTP_PORT";
const TIMEOUT: Duration = Duration::from_secs(2);
const STARTUP_PING_PERIOD: Duration = Duration::from_secs(1);
/// Where heartbeats are further apart than this, reports are made between them.
const LONGEST_SILENCE: Duration = Duration::from_millis(2500);
const SILENCE_CHECK_PERIOD: Duration = Duration::from_millis(250);
/// No service can have these names. Health has its own, so that no other call can hold it up.
const HEALTH_QUEUE: &str = "(agones health)";
const REPORT_QUEUE: &str = "(agones)";
/// A GameServer with this label or annotation set to `true` drains.
const DRAIN_MARK: &str = "tickwright-drain";

/// What the sidecar has been told.
#[derive(Default)]
struct Reported {
    is_ready: bool,
    labels: BTreeMap<&'static str, Value>,
    last_error: Option<String>,
}

/// Keeps an Agones sidecar informed of one shard.
#[derive(Clone)]
pub struct Agones {
    url: Arc<str>,
    reported: Arc<Mutex<Reported>>,
    /// When the last report was made, or ordered.
    reported_at: Arc<Mutex<Instant>>,
}

crate::util::text::debug_by_name!(Agones);

/// The sidecar writes a 64-bit number as a string, and leaves out 0.
fn number(value: &Value) -> u64 {
    value.as_u64().or_else(|| value.as_str()?.parse().ok()).unwrap_or(0)
}

fn wants_drain(server: &Value) -> bool {
    let meta = server.get("object_meta").unwrap_or(&server["objectMeta"]);
    number(meta.get("deletion_timestamp").unwrap_or(&meta["deletionTimestamp"])) > 0
        || server["status"]["state"] == "Shutdown"
        || ["labels", "annotations"].iter().any(|it| meta[it][DRAIN_MARK] == "true")
}

impl Agones {
    /// The sidecar on this loopback port.
    pub fn new(port: u16) -> Self {
        let url = format!("http://127.0.0.1:{port}").into();
        Self { url, reported: Arc::default(), reported_at: Arc::new(Instant::now().into()) }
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

    /// Reports health while work without ticks runs, such as compiling or the last saves. That can outlast
    /// Agones's patience, and Unhealthy is final.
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

    /// Keeps the sidecar informed while `run` runs the driver, however long `door.heartbeat_ms` is.
    /// The reports go through the tick loop, so a stall still stops them.
    pub fn while_running<T>(&self, remote: Remote, run: impl FnOnce() -> T) -> T {
        let ((_hang_up, hung_up), sidecar) = (mpsc::channel::<()>(), self.clone());
        _ = thread::Builder::new().name("tw-agones".into()).spawn(move || {
            while hung_up.recv_timeout(SILENCE_CHECK_PERIOD) == Err(RecvTimeoutError::Timeout) {
                let mut reported_at = sidecar.reported_at.lock();
                if reported_at.elapsed() > LONGEST_SILENCE {
                    *reported_at = Instant::now();
                    let sidecar = sidecar.clone();
                    _ = remote.call(move |driver| sidecar.report(driver.host(), &driver.health()));
                }
            }
        });
        run()
    }

    /// Call it on each heartbeat. It waits for nothing, and what fails is tried again on the next.
    pub fn report(&self, host: &Host, health: &Health) {
        let (directory, sidecar) = (host.directory(), self.clone());
        *self.reported_at.lock() = Instant::now();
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
        let wants_drain = server.as_ref().is_ok_and(wants_drain);
        let is_draining = wants_drain || health.state == ShardState::Draining;
        let seats = if is_draining { None } else { Some(capacity) };
        let outcome =
            server.and_then(|server| self.tell(reported, &server, health, seats, is_ready));
        if let Some(why) =
            outcome.as_ref().err().filter(|&why| reported.last_error.as_ref() != Some(why))
        {
            tracing::warn!(
                "the Agones sidecar failed at {why}; it is tried again on each heartbeat"
            );
        }
        reported.last_error = outcome.err();
        Ok(wants_drain)
    }

    /// A shard that drains has no `seats`.
    fn tell(
        &self,
        reported: &mut Reported,
        server: &Value,
        health: &Health,
        seats: Option<u32>,
        is_ready: bool,
    ) -> Result<(), String> {
        // After a restart in place, Ready would hand an allocated server back to the pool.
        reported.is_ready |= matches!(
            server["status"]["state"].as_str(),
            Some("Allocated" | "Reserved" | "Shutdown")
        );
        if is_ready && seats.is_some() && !reported.is_ready {
            self.call("POST", "/ready", &json!({}))?;
            reported.is_ready = true;
        }
        let labels = [
            ("level", json!(health.level)),
            ("tick-p99-ms", health.tick_p99_ms.ceil().to_string().into()),
            ("draining", seats.is_none().to_string().into()),
        ];
        // Each is a write to the cluster, so only changes are sent.
        for (key, value) in labels {
            if reported.labels.get(key) != Some(&value) {
                self.call("PUT", "/metadata/label", &json!({"key": key, "value": value}))?;
                reported.labels.insert(key, value);
            }
        }
        // An allocation may change the counter, so it is held against what the GameServer has now. A
        // count above the capacity would be refused.
        let (count, players) = (health.population as u64, &server["status"]["counters"]["players"]);
        let capacity = count.max(seats.unwrap_or(0).into());
        if [number(&players["count"]), number(&players["capacity"])] != [count, capacity] {
            let counter = json!({"count": count.to_string(), "capacity": capacity.to_string()});
            self.call("PATCH", "/v1beta1/counters/players", &counter)?;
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
