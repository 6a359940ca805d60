use std::{
    sync::{Arc, Mutex, mpsc},
    thread,
    time::Duration,
};

use tickwright::{
    AskError, Deploy, Driver, DriverEvent, Host, Mail, Reply, SystemSpec, VirtualClock,
};

use crate::support::*;

#[test]
fn an_answer_is_applied_on_the_tick_thread_and_panics_harm_no_other_ask() {
    let (mut host, heard) = (host(&[], ""), Arc::new(Mutex::new(Vec::new())));
    let (directory, tick_thread) = (host.directory(), thread::current().id());
    let calls: [fn() -> Result<u32, &'static str>; 4] =
        [|| Ok(0), || panic!("call"), || Err("no"), || Ok(7)];
    for call in calls {
        let (answers, failures) = (heard.clone(), heard.clone());
        let apply = move |_: &mut Host, answer: u32| {
            assert!(thread::current().id() == tick_thread && answer > 0);
            answers.lock().unwrap().push(answer.to_string());
        };
        directory
            .ask(call, apply, move |_, error| failures.lock().unwrap().push(error.to_string()))
            .unwrap();
    }
    assert_eq!((directory.pending(), heard.lock().unwrap().len()), (4, 0));
    eventually(|| host.tick().faults.is_empty() && directory.pending() == 0);
    heard.lock().unwrap().sort();
    assert_eq!(*heard.lock().unwrap(), ["7", "no", "the call panicked"]);
}

#[test]
fn with_a_control_plane_that_never_answers_ticks_stay_on_time_and_pending_climbs_to_its_bound() {
    let host = host(&["counter"], "directory.max_pending = 200\ndirectory.timeout_ms = 7000");
    let (directory, mut driver, (_never, silence)) =
        (host.directory(), Driver::new(host), mpsc::channel::<()>());
    let (silence, outcomes, mut pending) =
        (Arc::new(Mutex::new(silence)), Arc::new(Mutex::new(Vec::new())), Vec::new());
    driver.run_for(490, |event| match event {
        DriverEvent::Ticked { slot, .. } => {
            assert!(slot.late.is_zero());
            let (silence, failures) = (silence.clone(), outcomes.clone());
            let asked = directory.ask(
                move || silence.lock().unwrap().recv(),
                |_, ()| {},
                move |_, error| failures.lock().unwrap().push(error),
            );
            outcomes.lock().unwrap().extend(asked.err());
        }
        DriverEvent::Heartbeat { health, .. } => pending.push(health.pending),
        _ => {}
    });
    assert!((119..=121).contains(&pending[0]) && pending[1..3] == [200, 200], "{pending:?}");
    let outcomes = outcomes.lock().unwrap();
    assert_eq!((&outcomes[0], outcomes.last()), (&AskError::Busy, Some(&AskError::TimedOut)));
}

#[test]
fn ninety_eight_ticks_of_4_ms_and_two_of_40_report_a_p99_of_40() {
    let clock = VirtualClock::default();
    let slow = clock.clone();
    let work = SystemSpec::new("work").native(move |batch| {
        slow.advance(Duration::from_millis(if batch.moment().tick % 50 == 7 { 40 } else { 4 }));
        Ok(())
    });
    let mut driver = Driver::new(builder(&[], "").clock(clock).system(work).build().unwrap());
    driver.run_for(100, |_| {});
    assert_eq!((driver.health().tick_p99_ms, driver.health().tick_mean_ms), (40.0, 4.72));
}

fn answers(host: &Host) -> Vec<serde_json::Value> {
    host.world().waiting_events("tickwright.answer:conformance")
}

#[test]
fn a_plugins_ask_goes_only_where_the_operator_said_and_gets_exactly_one_answer() {
    let service = Mock::start(|request| match &*request.line {
        "POST /base/big" => (200, "x".repeat(16_001)),
        "POST /base/moved" => (302, String::new()),
        _ => (201, "x".repeat(16_000)),
    });
    let config = colony_config("").replace("127.0.0.1:9", &format!("{}/base/", service.address))
        + "headers.authorization = 'hush'";
    let mut host = builder(&["conformance"], &config).build().unwrap();
    let _players = ["ann é", "big", "moved", "../up", "%2e%2E/up"].map(|key| admit(&host, key));
    run(&mut host, 1);
    host.inbox().disable("conformance/greet").unwrap();
    eventually(|| host.tick().faults.is_empty() && host.directory().pending() == 0);

    let mut answers = answers(&host);
    answers.sort_by_key(|it| it["ask"].as_u64());
    let outcomes: Vec<String> = answers
        .iter()
        .map(|it| {
            format!(
                "{} {} {}",
                it["status"],
                it["body"].as_array().unwrap().len(),
                it["failure"].as_str().unwrap()
            )
        })
        .collect();
    let escape = "0 0 the path would lead out of the service";
    assert_eq!(
        outcomes,
        ["201 16000 ", "0 0 the answer is over 16000 bytes", "302 0 ", escape, escape]
    );
    assert_eq!((service.requests().len(), service.count("POST /base/ann%20%C3%A9")), (3, 1));
    assert_contains(&service.requests()[0].head, "authorization: hush");
    assert!(!format!("{:?}", host.config()).contains("hush"));
}

#[test]
fn an_ask_is_answered_once_across_a_reload_and_fails_once_across_a_restore() {
    let mut host = colony("").build().unwrap();
    let _players = ["ann", "bob"].map(|key| admit(&host, key));
    let asks: Vec<u64> = host
        .tick()
        .mail
        .iter()
        .filter_map(|it| if let Mail::Ask(ask) = it { Some(ask.id) } else { None })
        .collect();
    let rebuilt = [guest("conformance"), b"\0\x02\x01x"].concat();
    host.deploy(&Deploy::new().plugin("conformance", rebuilt)).unwrap();
    (0..2).for_each(|_| host.inbox().answer(asks[0], Ok(Reply::new(200, "jam"))).unwrap());
    run(&mut host, 2);
    assert_eq!(resource(&host, "colony.totals")["answers"], 201);

    let mut restored = colony("").restore(host.snapshot()).build().unwrap();
    restored.inbox().answer(asks[1], Ok(Reply::new(200, "late"))).unwrap();
    restored.idle();
    assert_eq!(
        answers(&restored)
            .iter()
            .map(|it| (it["ask"].as_u64().unwrap(), it["failure"].as_str().unwrap()))
            .collect::<Vec<_>>(),
        [(asks[1], "the host was restarted")]
    );
}

#[test]
fn an_embedder_can_offer_a_service() {
    let offer =
        |ask: &tickwright::Ask| Ok(Reply::new(200, format!("{} for {}", ask.path, ask.plugin)));
    let mut host =
        builder(&["conformance"], &colony_config("")).service("pantry", offer).build().unwrap();
    let (ann, mut sight) = (admit(&host, "ann"), Sight::default());
    eventually(|| {
        host.tick().faults.is_empty() && sight.read(&ann).is_empty() && sight.messages.len() == 2
    });
    assert_eq!(sight.messages[1], "/ann for conformance");
}
