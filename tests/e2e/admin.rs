use std::{
    collections::BTreeSet,
    fs,
    io::{BufRead, BufReader, Write},
    net::{SocketAddr, TcpStream},
    process::Stdio,
    sync::mpsc,
    time::Duration,
};

use prometheus_parse::{Scrape, Value as Reading};
use serde_json::{Value, json};
use tickwright::{
    Driver, Failure, SystemSpec, VirtualClock,
    net::{Admin, AdminOptions},
};

use crate::support::{
    wire::{PERFECT, Wire},
    *,
};

const TOKEN: &str = "a-token-of-some-length";

fn bank_server(config: &str) -> (tempfile::TempDir, Server) {
    let dir = folder(&[], config);
    fs::write(dir.path().join("bank.wasm"), variant("bank", "first")).unwrap();
    fs::write(dir.path().join("keys"), KEY_FILE).unwrap();
    let server = Server::open(dir.path(), &[&"--no-watch", &"--state", &dir.path().join("state")]);
    (dir, server)
}

fn scrape(address: SocketAddr) -> Scrape {
    let text = http(address, "GET /metrics", &[], "").body;
    let scrape = Scrape::parse(text.lines().map(|line| Ok(line.to_owned()))).unwrap();
    // The parser passes over what it does not understand.
    assert_eq!(scrape.samples.len(), text.lines().filter(|line| !line.starts_with('#')).count());
    scrape
}

fn reading(scrape: &Scrape, name: &str, label: &str) -> f64 {
    let sample = scrape.samples.iter().find(|it| {
        it.metric == format!("tickwright_{name}") && it.labels.to_string().contains(label)
    });
    let (Reading::Counter(value) | Reading::Gauge(value)) = sample.unwrap().value else {
        panic!("it has no type")
    };
    value
}

#[test]
fn every_verb_of_ctl_takes_effect_and_its_exit_status_tells_the_outcome() {
    let (dir, mut server) = bank_server("door.silence_ms = 200000");
    let address = server.address("admin").to_string();
    let ctl = |words: &str| {
        tickwright(
            &[&"ctl" as _, &"--admin" as _, &address as _]
                .into_iter()
                .chain(words.split(' ').collect::<Vec<_>>().iter().map(|it| it as _))
                .collect::<Vec<_>>(),
        )
    };
    let done = |words: &str| ctl(&format!("{words} --json")).json_lines().remove(0);
    let state = |server: &Server, name: &str| {
        server.get("systems")["systems"]
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["name"] == name)
            .unwrap()["state"]
            .clone()
    };

    let tick = done("freeze")["tick"].as_u64().unwrap();
    assert_eq!(
        (&done("step 7")["tick"], &done("status")["tick"]),
        (&json!(tick + 7), &json!(tick + 7))
    );
    assert_contains(&ctl("status").stdout, &format!("main, frozen at tick {}", tick + 7));
    assert_eq!(
        ["healthz", "readyz"].map(|it| http(
            server.address("admin"),
            &format!("GET /{it}"),
            &[],
            ""
        )
        .status),
        [200, 200]
    );
    assert_contains(ctl("sprint 5").error(), "frozen");
    assert_eq!(done("status")["measured_rate"], 0.0);

    done("disable bank/read");
    done(r#"inject note {"number":4}"#);
    done("step");
    assert_eq!(
        (state(&server, "bank/read"), &server.get("resources/notes")["sum"]),
        (json!("disabled"), &json!(0))
    );
    assert!(
        ctl("top")
            .stdout
            .lines()
            .any(|line| line.starts_with("bank/read") && line.contains("disabled"))
    );
    assert!(
        ctl("status")
            .stdout
            .lines()
            .any(|it| it.starts_with("disabled") && it.ends_with("bank/read"))
    );
    done("enable bank");
    done("step");
    assert_eq!(
        (state(&server, "bank/read"), &server.get("resources/notes")["sum"]),
        (json!("running"), &json!(4))
    );
    assert_contains(ctl("disable bank/reed").error(), "did you mean `bank/read`?");

    assert_contains(ctl("rollback").error(), "there is no deploy to roll back");
    fs::write(dir.path().join("bank.wasm"), "rubbish").unwrap();
    assert_contains(ctl("reload").error(), "not WebAssembly");
    eventually(|| ctl("status").stdout.contains("not WebAssembly"));
    fs::write(dir.path().join("bank.wasm"), variant("bank", "cents")).unwrap();
    assert_eq!(
        [
            done("reload")["loaded"].take(),
            done("rollback bank")["loaded"].take(),
            done("reload")["held"].take(),
            done("reload --force")["loaded"].take()
        ],
        [(); 4].map(|()| json!(["bank"]))
    );
    assert!(done("prune")["pruned"].as_array().unwrap().contains(&json!("account:gold")));
    assert!(fs::exists(done("snapshot")["file"].as_str().unwrap()).unwrap());
    let history = server.get("history");
    let kinds: BTreeSet<&str> = history["history"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["event"].as_str().unwrap())
        .collect();
    assert!(
        kinds.is_superset(
            &["loaded", "migrated", "pruned", "rejected", "rolled-back", "switched"].into()
        ),
        "{kinds:?}"
    );

    let mut ann = Client::join(server.address("listen"), "ann");
    done("kick ann bye");
    assert_eq!(ann.notice("kicked"), json!({"message": "bye"}));
    assert_contains(ctl("kick ann").error(), "there is no player");
    let _bob = Client::join(server.address("listen"), "bob");
    assert_contains(ctl("kick 2 --by key").error(), "no player with the key `2`");
    let _digits = Client::join(server.address("listen"), "2");
    let _cy = Client::join(server.address("listen"), "cy");
    assert_eq!(done("kick 4")["key"], "cy");
    assert_eq!(done("kick 2")["key"], "2");
    assert_eq!(done("kick 2 --by id")["key"], "bob");
    assert_contains(ctl("rate 0").error(), "must be from 1 to 1000");
    ["rate 1", "unfreeze", "sprint 2000"].iter().for_each(|it| drop(done(it)));
    server.logged("sprinted 2000 ticks");
    assert_eq!((&done("status")["rate"], ctl("frieze").status), (&json!(1.0), 2));
    done("drain");
    server.summary();
    assert_contains(ctl("status").error(), "cannot reach");
}

#[test]
fn bad_arguments_get_a_4xx_with_the_reason() {
    let (_dir, server) = bank_server("");
    let cases = [
        ("POST /v1/tick/step", r#"{"ticks":-1}"#, 400, "`ticks` is -1; it must be a whole number"),
        ("POST /v1/tick/step", r#"{"ticks":0}"#, 400, "a whole number from 1"),
        ("POST /v1/tick/step", r#"{"tick":1}"#, 400, "takes no `tick`; did you mean `ticks`?"),
        ("POST /v1/tick/step", "[1]", 400, "the JSON is no object"),
        ("POST /v1/tick/rate", "", 400, "`rate` is missing; it must be a number"),
        ("POST /v1/tick/rate", r#"{"rate":1e9}"#, 400, "from 1 to 1000"),
        ("POST /v1/tick/freeze", "{", 400, "the JSON ends too soon"),
        ("POST /v1/events/note", "{number: 4}", 400, "goes wrong at line 1, column 2"),
        ("POST /v1/profile", r#"{"system":4}"#, 400, "`system` is 4; it must be a string"),
        ("GET /v1/tick/freeze", "", 405, "takes POST"),
        ("POST /v1/events/nite", "", 404, "did you mean `note`?"),
        ("POST /v1/events/note", r#"{"number":"x"}"#, 400, "does not fit u32"),
        ("POST /v1/kick", r#"{"player":[]}"#, 400, "a key or an id"),
        ("GET /v1/entities?with=acount", "", 404, "did you mean `account`?"),
        ("GET /v1/entities?limit=501", "", 400, "at most 500"),
        ("GET /v1/entities?limt=1", "", 400, "did you mean `limit`?"),
        ("GET /v1/entities/x", "", 400, "whole number"),
        ("GET /v1/entities/999", "", 404, "no entity 999"),
        ("GET /v1/trace?tick=99999999", "", 404, "not among"),
        ("GET /game/", "", 404, "no web client"),
        ("GET /dashboard/../c/tickwright.h", "", 404, "no such file"),
        ("GET /nowhere", "", 404, "no such route"),
    ];
    for (request, body, status, why) in cases {
        let response = http(server.address("admin"), request, &[], body);
        assert!(
            response.status == status && response.body.contains(why),
            "{request} {body}: {} {}",
            response.status,
            response.body
        );
    }
    assert_eq!(server.get("status")["frozen"], false);
}

#[test]
fn another_sites_page_can_neither_drive_nor_read_and_a_token_guards_all_but_the_probes() {
    let mut driver = Driver::new(host(&[], ""));
    let (loopback, everywhere) = ("127.0.0.1:0".parse().unwrap(), "0.0.0.0:0".parse().unwrap());
    let open = Admin::bind(loopback, &mut driver, AdminOptions::default()).unwrap();
    let own_origin = format!("Origin: http://{}", open.address());
    for (headers, status) in [
        (&["Origin: http://evil.example"][..], 403),
        (&["Origin: null"], 403),
        (&["Origin: http://127.0.0.1:1"], 403),
        (&["Host: evil.example"], 403),
        (&["Host: 127.0.0.1.evil.example:80", "Origin: http://127.0.0.1.evil.example:80"], 403),
        (&[&*own_origin], 200),
        (&["Host: localhost:1"], 200),
        (&["Host: [::1]"], 200),
    ] {
        for request in ["GET /v1/status", "GET /", "GET /metrics"]
            .into_iter()
            .chain((status == 403).then_some("POST /v1/drain"))
        {
            assert_eq!(
                http(open.address(), request, headers, "").status,
                status,
                "{request} {headers:?}"
            );
        }
    }
    assert_contains(&http(open.address(), "GET /", &[], "").head, "frame-ancestors 'none'");

    assert_contains(
        &Admin::bind(everywhere, &mut driver, AdminOptions::default()).unwrap_err().to_string(),
        "needs a token",
    );
    let mut options = AdminOptions::default();
    options.token = Some(TOKEN.to_owned());
    let guarded = Admin::bind(everywhere, &mut driver, options).unwrap();
    let status = |request: &str, header: &str| {
        http(([127, 0, 0, 1], guarded.address().port()).into(), request, &[header], "").status
    };
    driver.run_for(1, |_| {});
    for request in [
        "GET /",
        "GET /metrics",
        "GET /v1/status",
        "POST /v1/drain",
        "GET /nowhere",
        "POST /game/ticket",
    ] {
        assert_eq!(
            [status(request, "X: y"), status(request, "Authorization: Bearer wrong")],
            [401, 401]
        );
    }
    let basic = format!(
        "Authorization: Basic {}",
        base64::Engine::encode(&base64::prelude::BASE64_STANDARD, format!("me:{TOKEN}"))
    );
    assert_eq!(
        [
            status("GET /healthz", "X: y"),
            status("GET /readyz", "X: y"),
            status("GET /metrics", &format!("Authorization: Bearer {TOKEN}")),
            status("GET /", &basic)
        ],
        [200; 4]
    );
    assert!(!driver.host().door().is_draining());
}

/// The events of one kind in the history, oldest first.
fn history_of(address: SocketAddr, kind: &str) -> Vec<Value> {
    let history = http(address, "GET /v1/history", &[], "").json()["history"].take();
    history.as_array().unwrap().iter().filter(|it| it["event"] == kind).cloned().collect()
}

#[test]
fn a_kick_never_takes_a_key_for_an_id() {
    let (_dir, server) = bank_server("door.silence_ms = 200000");
    let _players = ["ann", "1"].map(|key| Client::join(server.address("listen"), key));
    let kick = |body: &str| http(server.address("admin"), "POST /v1/kick", &[], body);
    assert_eq!(kick(r#"{"player":"1"}"#).json()["id"], 2);
    assert_eq!(kick(r#"{"player":"1"}"#).status, 404);
    assert_eq!(kick(r#"{"player":1,"message":"bye"}"#).json()["key"], "ann");
    let kicks = history_of(server.address("admin"), "kicked");
    let kicks: Value = kicks.iter().map(|it| json!([it["id"], it["key"], it["message"]])).collect();
    assert_eq!(kicks, json!([[2, "1", ""], [1, "ann", "bye"]]));
}

#[test]
fn a_change_of_settings_is_named_before_and_after_its_rollback_and_shows_as_held() {
    let with = |ticks: u32, secret: &str| {
        format!(
            "reload.probation_ticks = {ticks}\nservices.shop.url = 'http://127.0.0.1:9/{secret}'"
        )
    };
    let (dir, server) = bank_server(&with(5, "old-secret"));
    assert_eq!(server.get("deploys"), json!({"deploys": []}));
    fs::write(dir.path().join("tickwright.toml"), with(7, "new-secret")).unwrap();
    let change = |before: &str, after: &str| {
        json!([
            {"name": "reload.probation_ticks", "before": before, "after": after},
            {"name": "services.shop.url", "before": "(hidden)", "after": "(hidden)"},
        ])
    };
    assert_eq!(server.post("reload", json!({}))["settings"], change("5", "7"));
    assert_eq!(
        server.get("deploys")["deploys"],
        json!([{"plugins": [], "config": true, "settings": change("5", "7"), "assets": false}])
    );

    let address = server.address("admin").to_string();
    let said = tickwright(&[&"ctl", &"--admin", &address, &"rollback"]).stdout;
    assert_contains(&said, "`reload.probation_ticks` was 7, and is 5");
    eventually(|| server.get("status")["held"]["config"] == true);
    let events = history_of(server.address("admin"), "config");
    let events: Value = events.iter().map(|it| json!([it["rollback"], it["settings"]])).collect();
    assert_eq!(events, json!([[false, change("5", "7")], [true, change("7", "5")]]));

    assert_eq!(server.post("reload", json!({"force": true}))["settings"], change("5", "7"));
    eventually(|| server.get("status")["held"]["config"] == false);
}

#[test]
fn a_flood_of_one_event_pushes_no_other_out_of_the_history() {
    let failing = SystemSpec::new("failing").native(|_| Err(Failure::new("no")));
    let config = "limits.max_backoff_ticks = 1\nsystems.'native/failing'.priority = 'critical'";
    let host = builder(&["echo"], config).clock(VirtualClock::default()).system(failing);
    let mut driver = Driver::new(host.build().unwrap());
    let admin =
        Admin::bind("127.0.0.1:0".parse().unwrap(), &mut driver, AdminOptions::default()).unwrap();
    driver.run_for(1000, |_| {});
    let [loaded, faults] = ["loaded", "fault"].map(|kind| history_of(admin.address(), kind));
    assert_eq!((loaded.len(), faults.len()), (1, 255));
    assert!(faults[254]["tick"].as_u64() > Some(995), "the newest should stay");
}

/// A host of the guest `echo` at 40 frames a second, and its admin API.
fn metered_echo() -> (Wire, Admin) {
    let mut wire = Wire::new(builder(&["echo"], "tick.rate = 40\ndoor.frame_divisor = 1"), 1);
    // The API keeps handles on the host that it was bound to, which the wire then ticks.
    let mut driver = Driver::new(host(&[], ""));
    std::mem::swap(driver.host_mut(), &mut wire.host);
    let admin =
        Admin::bind("127.0.0.1:0".parse().unwrap(), &mut driver, AdminOptions::default()).unwrap();
    std::mem::swap(driver.host_mut(), &mut wire.host);
    (wire, admin)
}

#[track_caller]
fn assert_rates(listed: &Value, expected: &[(&str, u64)]) {
    let listed = listed.as_array().unwrap();
    let is_near = |(it, &(name, rate)): (&Value, &(&str, u64))| {
        it["name"] == name && it["bytes_per_second"].as_u64().unwrap().abs_diff(rate) <= 2
    };
    assert!(
        listed.len() == expected.len() && listed.iter().zip(expected).all(is_near),
        "{listed:?}"
    );
}

#[test]
fn bandwidth_is_told_by_client_and_by_component_and_frames_are_sampled_only_on_request() {
    let (mut wire, admin) = metered_echo();
    let get = |route: &str| http(admin.address(), &format!("GET /v1/{route}"), &[], "").json();
    wire.join("ann", PERFECT);
    wire.join("bob", PERFECT);
    wire.run(200);
    assert_eq!(get("bandwidth")["components"], Value::Null);

    wire.run(200);
    // For each client and frame, a step of the runner takes 13 bits and one of the clock 7.
    let bandwidth = get("bandwidth");
    assert_rates(&bandwidth["components"], &[("echo.runner", 130), ("echo.clock", 70)]);
    let number = |value: &Value| value.as_u64().unwrap();
    let total = number(&bandwidth["bytes_per_second"]);
    assert!((number(&bandwidth["overhead"]) + 200).abs_diff(total) <= 4, "{bandwidth}");
    let players = get("players")["players"].take();
    for player in players.as_array().unwrap() {
        assert!(number(&player["bytes_per_second"]).abs_diff(total / 2) <= 1, "{player}");
        assert!(number(&player["sent_bytes"]) > 4096, "the map should count: {player}");
    }

    let sample = json!({
        "flag": true, "tiny": 0, "byte": 0, "short": 0, "word": 0, "int": 0, "count": 0, "long": 0, "huge": 0,
        "float": 0.0, "double": 0.0, "friend": "0", "text": "sixteen letters.", "blob": [], "corner": [0.0, 0.0],
        "pixel": [0, 0, 0], "runes": [], "spare": null,
    });
    for _ in 0..200 {
        wire.remotes[0].send("echo.set", json!({"sample": sample}));
        wire.run(1);
    }
    let (bandwidth, players) = (get("bandwidth"), get("players")["players"].take());
    let [ann, bob] = [0, 1].map(|it| number(&players[it]["bytes_per_second"]));
    let said = number(&bandwidth["bytes_per_second"]) - number(&bandwidth["frames"]);
    assert_rates(&bandwidth["messages"], &[("echo.said", said)]);
    assert!(said > 16 * 40 && ann + 2 >= bob + said, "{bandwidth} {players}");

    wire.run(600);
    assert_eq!(get("bandwidth")["components"], Value::Null);
    wire.clock.advance(Duration::from_secs(10));
    assert_eq!(get("bandwidth")["bytes_per_second"], 0);
}

#[test]
fn the_frames_of_protocol_1_are_told_by_component_too() {
    let (mut wire, admin) = metered_echo();
    let get = || http(admin.address(), "GET /v1/bandwidth", &[], "").json();
    let ann = admit(&wire.host, "ann");
    get();
    for _ in 0..200 {
        wire.run(1);
        while ann.try_next().is_some() {}
    }
    // Each field is its number and four bytes.
    assert_rates(&get()["components"], &[("echo.clock", 200), ("echo.runner", 200)]);
}

#[test]
fn metrics_parse_and_their_series_grow_with_neither_reloads_nor_players() {
    let (dir, server) = bank_server("door.silence_ms = 200000");
    let series = |scrape: &Scrape| {
        scrape
            .samples
            .iter()
            .map(|it| format!("{}{}", it.metric, it.labels))
            .collect::<BTreeSet<_>>()
    };
    server.post("tick/step", json!({}));
    let before = series(&scrape(server.address("admin")));
    let _players = ["a\"}\n\x1b[2J", "b"].map(|key| Client::join(server.address("listen"), key));
    Client::knock(server.address("listen"), &ticket("c", "elsewhere"));
    for n in 0..3 {
        fs::write(dir.path().join("bank.wasm"), variant("bank", &format!("first {n}"))).unwrap();
        server.post("reload", json!({}));
    }
    server.post("tick/step", json!({"ticks": 3}));
    let (after, status) = (scrape(server.address("admin")), server.get("status"));
    assert_eq!(series(&after), before);
    let readings = [
        ("players", ""),
        ("reloads_total", "live"),
        ("refusals_total", "wrong-shard"),
        ("system_runs_total", "bank/open"),
    ];
    assert_eq!(readings.map(|(name, label)| reading(&after, name, label)), [2.0, 4.0, 1.0, 1.0]);
    assert!(
        reading(&after, "system_fuel_total", "bank/shuffle") > 0.0
            && reading(&after, "system_memory_bytes", "bank/shuffle") > 65_535.0
    );
    assert!(
        (reading(&after, "tick_p99_seconds", "") * 1e3 - status["tick_p99_ms"].as_f64().unwrap())
            .abs()
            < 0.002
    );
}

#[test]
fn the_slowest_ticks_are_kept_with_where_their_time_went() {
    let clock = VirtualClock::default();
    let system = |name: &str, tick: u64, ms: u64| {
        let clock = clock.clone();
        SystemSpec::new(name).native(move |batch| {
            clock.advance(Duration::from_millis(if batch.moment().tick == tick { ms } else { 1 }));
            Ok(())
        })
    };
    let mut driver = Driver::new(
        builder(&[], "workers = 1")
            .clock(clock.clone())
            .system(system("a", 30, 9))
            .system(system("b", 70, 40))
            .build()
            .unwrap(),
    );
    let admin =
        Admin::bind("127.0.0.1:0".parse().unwrap(), &mut driver, AdminOptions::default()).unwrap();
    let get = |route: &str| http(admin.address(), &format!("GET /v1/{route}"), &[], "").json();
    driver.run_for(100, |_| {});
    let slowest = get("slowest")["ticks"].take();
    assert_eq!(
        (slowest.as_array().unwrap().len(), &slowest[1]["tick"], &slowest[0]["parts"]),
        (
            16,
            &json!(30),
            &json!([{"name": "native/b", "ms": 40.0}, {"name": "native/a", "ms": 1.0}])
        )
    );
    let trace = get("trace?tick=70")["traceEvents"].take();
    let slice = |name: &str| {
        ["ts", "dur"].map(|key| {
            trace
                .as_array()
                .unwrap()
                .iter()
                .find(|it| it["name"] == name && it["ph"] == "X")
                .unwrap()[key]
                .as_f64()
                .unwrap()
                .round()
        })
    };
    assert_eq!(
        [slice("native/b"), slice("tick 70")],
        [[slice("native/a")[0] + 1000.0, 40_000.0], [slice("native/a")[0], 41_000.0]]
    );
    assert_eq!(
        (&get("status")["costliest"], get("ticks?since=98")["ticks"].as_array().unwrap().len()),
        (&json!("native/b"), 2)
    );
    driver.run_for(18_100, |_| {});
    assert_eq!(get("slowest")["ticks"][0]["ms"], 2.0);
}

#[test]
fn the_api_answers_in_the_middle_of_a_stalled_tick_and_only_then_fails_its_health_check() {
    let (clock, (release, released), (enter, entered)) =
        (VirtualClock::default(), mpsc::channel::<()>(), mpsc::channel());
    let released = std::sync::Mutex::new(released);
    let stall = SystemSpec::new("stall")
        .native(move |_| Ok(_ = (enter.send(()), released.lock().unwrap().recv())));
    let mut driver =
        Driver::new(builder(&[], "").clock(clock.clone()).system(stall).build().unwrap());
    let admin =
        Admin::bind("127.0.0.1:0".parse().unwrap(), &mut driver, AdminOptions::default()).unwrap();
    let ticking = std::thread::spawn(move || driver.run_for(1, |_| {}));
    entered.recv().unwrap();
    let statuses = || {
        ["healthz", "v1/status", "v1/systems", "metrics"]
            .map(|it| http(admin.address(), &format!("GET /{it}"), &[], "").status)
    };
    assert_eq!(statuses(), [200; 4]);
    clock.advance(Duration::from_secs(11));
    assert_eq!(statuses(), [503, 200, 200, 200]);
    drop(release);
    ticking.join().unwrap();
    assert_eq!(statuses(), [200; 4]);
}

#[test]
fn a_failing_critical_system_fails_readiness_and_the_inspector_shows_the_world() {
    let (_dir, mut server) = bank_server(
        "systems.'bank/shuffle'.priority = 'critical'\nplugins.bank.broken = [3, 999999999]",
    );
    server.next("fault");
    server.post("tick/step", json!({}));
    assert_contains(
        &http(server.address("admin"), "GET /readyz", &[], "").body,
        "a Critical system is failing: `bank/shuffle`",
    );
    assert_eq!(server.get("status")["not_ready"], "a Critical system is failing: `bank/shuffle`");
    let systems = server.get("systems")["systems"].take();
    let faults = systems.as_array().unwrap().iter().filter_map(|it| it["last_fault"].as_str());
    assert_contains(&faults.collect::<String>(), "robbed");
    let listed = server.get("entities?with=account&offset=18&limit=5");
    assert_eq!((&listed["total"], listed["entities"].as_array().unwrap().len()), (&json!(20), 2));
    assert_eq!(
        server.get(&format!("entities/{}", listed["entities"][1]["id"].as_str().unwrap())),
        listed["entities"][1]
    );
    assert_eq!(
        server.get("world")["schemas"][0],
        json!({"kind": "component", "name": "account", "rows": 20, "fields": [{"name": "gold", "type": "u32", "default": 0}]})
    );
}

#[test]
fn stuck_viewers_and_pipes_that_nobody_reads_stop_no_tick() {
    let dir = folder(
        &["faulty"],
        "tick.rate = 1000\ndoor.heartbeat_ms = 10\nplugins.faulty = { misdeed = 'panic', until_tick = 999999999 }\nlimits.max_backoff_ticks = 1\nsystems.'faulty/act'.priority = 'critical'",
    );
    let mut child = command(&[&"run", &dir.path(), &"--json", &"--admin", &"127.0.0.1:0"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(child.stdout.as_mut().unwrap())
        .lines()
        .map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let address: SocketAddr = lines.find_map(|it| it["admin"].as_str()?.parse().ok()).unwrap();
    let mut viewers: Vec<TcpStream> =
        (0..20).map(|_| TcpStream::connect(address).unwrap()).collect();
    viewers.iter_mut().for_each(|it| {
        it.write_all("GET /v1/history HTTP/1.1\r\n\r\n".repeat(50).as_bytes()).unwrap()
    });
    // Each fault is over 500 bytes on both pipes, which hold 64 KiB.
    eventually(|| http(address, "GET /v1/status", &[], "").json()["faults"].as_u64() > Some(500));
    child.kill().unwrap();
    child.wait().unwrap();
}
