//! The route that says what the bytes to clients are spent on.

use std::cmp::Reverse;

use serde_json::{Value, json};

use super::{
    Shard,
    reply::{ApiRequest, ApiResult, ok},
};

pub(super) fn bandwidth(shard: &Shard, _: &ApiRequest) -> ApiResult {
    shard.door.sample_frames();
    let (traffic, now) = (shard.door.traffic(), shard.clock.now());
    let rate = |bytes: u64| traffic.per_second(bytes, now);
    let listed = |mut all: Vec<(&str, u64)>| -> Value {
        all.sort_by_key(|&(_, bytes)| Reverse(bytes));
        all.iter()
            .map(|&(name, bytes)| json!({"name": name, "bytes_per_second": rate(bytes)}))
            .collect()
    };
    let components = traffic.components();
    let overhead = components.as_ref().map(|components| {
        rate(traffic.frame_bytes.saturating_sub(components.iter().map(|it| it.1).sum()))
    });
    let messages = traffic.messages.iter().map(|(name, &bytes)| (&**name, bytes));
    ok(&json!({
        "bytes_per_second": rate(traffic.bytes()), "sent_bytes": shard.door.stats().sent_bytes,
        "client_limit": shard.door.config().door.bytes_per_second,
        "frames": rate(traffic.frame_bytes), "components": components.map(listed), "overhead": overhead,
        "messages": listed(messages.collect()), "raw_messages": rate(traffic.raw_message_bytes),
    }))
}
