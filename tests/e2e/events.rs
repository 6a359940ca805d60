use serde_json::{Value, json};
use tickwright::{Host, InjectError};

use crate::support::*;

fn got(host: &Host, system: &str) -> Value {
    resource(host, &format!("post/{system}:got"))
}

#[test]
fn every_consumer_sees_each_event_once_and_in_the_same_order() {
    let mut host = host(&["post"], "workers = 3");
    run(&mut host, 1);
    host.inbox().inject("letter", &json!({"number": 99})).unwrap();
    run(&mut host, 2);
    let all = [1, 2, 99, 11, 12, 21, 22];
    assert_eq!(got(&host, "prompt")["numbers"], json!(all));
    assert_eq!(got(&host, "early")["numbers"], json!(all[..5]), "it comes before the producers");
    assert_eq!(got(&host, "slow")["numbers"], json!(all[..3]), "it takes one a run");
    assert_eq!(got(&host, "batched")["numbers"], json!(all), "it has no batch, and then three");
    assert!(column(&host, "mailbox", "letters").iter().all(|letters| letters == 5));
}

#[test]
fn overflow_drops_the_oldest_and_the_consumer_is_told() {
    let mut host = host(&["post"], "events.queue_length = 2");
    let dropped: Vec<u64> = (0..4).map(|_| host.tick().dropped_events).collect();
    assert_eq!(dropped, [0, 0, 1, 1]);
    assert_eq!(got(&host, "slow"), json!({"numbers": [1, 2, 11, 21], "dropped": 1}));
    assert_eq!(host.report().system("post/slow").unwrap().dropped_events, 1);
    assert_eq!(got(&host, "prompt")["dropped"], 0);
}

#[test]
fn the_config_bounds_a_run_that_declares_no_limit() {
    let mut host = host(&["post"], "events.per_run = 1");
    run(&mut host, 3);
    assert_eq!(got(&host, "prompt")["numbers"], json!([1, 2, 11]));
}

#[test]
fn a_bad_injection_is_refused_at_once() {
    let host = host(&["post"], "events.inbox_length = 1");
    let inject = |event: &str, fields: Value| host.inbox().inject(event, &fields);
    assert_eq!(
        inject("leter", json!({})).unwrap_err().to_string(),
        "there is no event `leter`; did you mean `letter`?"
    );
    assert_contains(
        &inject("letter", json!({"number": "x"})).unwrap_err().to_string(),
        "does not fit u32",
    );
    assert_eq!([(); 2].map(|()| inject("letter", json!({}))), [Ok(()), Err(InjectError::Full)]);
}
