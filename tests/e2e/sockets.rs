//! The real binary, with real WebSocket clients.

use std::{
    fs,
    io::{Read, Write},
    net::TcpStream,
    sync::{Arc, Barrier, Mutex},
    thread,
};

use rustix::process::Signal;
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::{Message, protocol::CloseFrame};

use crate::support::*;

#[test]
fn two_hundred_clients_racing_for_fifty_seats_seat_exactly_fifty() {
    let dir = colony_folder("door.handshake_ms = 200000\ndoor.silence_ms = 200000", &pantry());
    let server = Server::open(dir.path(), &[&"--capacity", &"50", &"--rate", &"5"]);
    let (address, start) = (server.address("listen"), Arc::new(Barrier::new(200)));
    let race = |n: usize| {
        let start = start.clone();
        thread::spawn(move || {
            (start.wait(), Client::knock(address, &ticket(&format!("p{n}"), "main"))).1
        })
    };
    let racers: Vec<_> = (0..200).map(race).collect();
    let outcomes: Vec<(Client, Value)> = racers.into_iter().map(|it| it.join().unwrap()).collect();
    let mut ids: Vec<u64> =
        outcomes.iter().filter_map(|(_, answer)| answer["admitted"]["id"].as_u64()).collect();
    ids.sort_unstable();
    assert_eq!(ids, (1..=50).collect::<Vec<_>>());
    assert_eq!(
        outcomes.iter().filter(|(_, answer)| *answer == json!({"refused": "full"})).count(),
        150
    );
    assert_eq!(
        server.get("players")["refusals"],
        json!([{"reason": "full", "detail": null, "count": 150}])
    );
}

#[test]
fn clients_that_never_speak_never_read_flood_or_vanish_lose_their_seats_and_nobody_else_does() {
    let dir = colony_folder(
        "door.handshake_ms = 3000\ndoor.silence_ms = 6000\ndoor.handshakes = 8",
        &pantry(),
    );
    let server = Server::open(dir.path(), &[&"--rate", &"20"]);
    let address = server.address("listen");
    let mut mute: Vec<TcpStream> = (0..40).map(|_| TcpStream::connect(address).unwrap()).collect();
    let mut honest = Client::join(address, "honest");
    let honest = thread::spawn(move || {
        ["deaf timed-out", "flooder flooding", "ghost closed", "giant too-big", "babbler protocol"]
            .iter()
            .for_each(|it| honest.hear(it));
        honest.socket.send(Message::binary(&b"\x07\0\0\0still here"[..])).unwrap();
        honest.hear("still here");
        honest.until(|it| it.sight.last_input == 7);
        honest
    });
    let [_deaf, mut flooder, ghost, mut giant, mut babbler] =
        ["deaf", "flooder", "ghost", "giant", "babbler"].map(|key| Client::join(address, key));
    drop(ghost);
    _ = giant.socket.send(Message::binary(vec![0; 100_000]));
    babbler.socket.get_mut().write_all(&[0xff; 64]).unwrap();
    while flooder.socket.send(Message::text("b")).is_ok() {}

    let mut shy = Client::silent(address);
    assert_eq!(shy.notice("refused"), "no-ticket");
    assert!(mute.iter_mut().all(|it| it.read(&mut [0]).unwrap_or(0) == 0));
    let _honest = honest.join().unwrap();
    assert_eq!(server.get("status")["population"], 1);
}

#[test]
fn a_reload_disconnects_nobody_and_ctrl_c_says_goodbye() {
    let dir = colony_folder("door.silence_ms = 200000", &pantry());
    let mut server = Server::open(dir.path(), &[&"--rate", &"20"]);
    let mut ann = Client::join(server.address("listen"), "ann");
    ann.hear("jam");
    fs::write(dir.path().join("onlooker.wasm"), guest("onlooker")).unwrap();
    ann.until(|it| it.sight.entities().values().any(|it| it["colony.ant"]["mood"].is_u64()));
    server.interrupt();
    assert_eq!(ann.notice("closed"), "shutdown");
}

#[test]
fn draining_one_of_two_shards_moves_its_players_with_their_data_but_for_one_that_is_blocked() {
    let settings = "door.heartbeat_ms = 50\ndoor.drain_deadline_seconds = 0\ndoor.silence_ms = 200000\ndoor.transfer_seconds = 200";
    let [east_dir, dir] = [(); 2].map(|()| colony_folder(settings, &pantry()));
    let east = Server::open(east_dir.path(), &[&"--shard", &"east", &"--rate", &"20"]);
    let mut config =
        fs::File::options().append(true).open(dir.path().join("tickwright.toml")).unwrap();
    write!(config, "\n[shards]\neast = 'ws://{}/play'", east.address("listen")).unwrap();
    fs::write(dir.path().join("usher.wasm"), guest("usher")).unwrap();
    let mut main = Server::open(dir.path(), &[&"--rate", &"20"]);
    let [ann, bob, mut raider] =
        ["ann", "bob", "raider"].map(|key| Client::join(main.address("listen"), key));
    raider.say("b");
    main.wait(|it| it["event"] == "health" && it["blocked"] == 1);

    main.signal(Signal::TERM);
    main.next("draining");
    assert_eq!(
        Client::knock(main.address("listen"), &ticket("late", "main")).1,
        json!({"refused": "draining"})
    );
    assert_eq!(http(main.address("admin"), "GET /readyz", &[], "").status, 503);
    let _moved = [(ann, "ann"), (bob, "bob")].map(|(mut here, key)| {
        let transfer = here.notice("transfer");
        assert_eq!(transfer["url"], format!("ws://{}/play", east.address("listen")));
        let (mut there, _) =
            Client::knock(east.address("listen"), transfer["ticket"].as_str().unwrap());
        here.socket.close(Some(CloseFrame { code: 4001.into(), reason: "".into() })).unwrap();
        there.hear(&format!("hello {key} the bags of {key}"));
        raider.hear(&format!("{key} transferred"));
        there
    });
    assert_eq!(east.get("players")["players"][1]["epoch"], 1);
    let health = main
        .wait(|it| it["event"] == "health" && it["population"] == 1 && it["state"] == "draining");
    assert_eq!(
        (
            &health["blocked"],
            &main.seen.iter().find(|it| it["event"] == "drain-overdue").unwrap()["blocked"]
        ),
        (&json!(1), &json!(1))
    );
    drop(raider);
    assert_eq!(main.summary()["faults"], 0);
}

#[test]
fn a_second_sigterm_stops_at_once() {
    let dir = colony_folder("door.silence_ms = 200000", &pantry());
    let mut server = Server::open(dir.path(), &[&"--rate", &"20"]);
    let mut ann = Client::join(server.address("listen"), "ann");
    server.signal(Signal::TERM);
    assert_eq!(server.next("draining")["population"], 1);
    server.signal(Signal::TERM);
    server.summary();
    assert_eq!(ann.notice("closed"), "shutdown");
}

/// A sidecar as the Agones documentation describes it, which is not there for its first calls.
fn sidecar(server: Arc<Mutex<Value>>) -> Mock {
    let calls = Mutex::new(0);
    Mock::start(move |request| {
        let (mut server, mut calls, body) = (
            server.lock().unwrap(),
            calls.lock().unwrap(),
            serde_json::from_str::<Value>(&request.body).unwrap_or_default(),
        );
        *calls += 1;
        match &*request.line {
            _ if *calls < 4 => return (503, String::new()),
            "GET /gameserver" => {}
            "POST /health" | "POST /shutdown" if body == json!({}) => {}
            "POST /ready" if body == json!({}) => server["status"]["state"] = json!("Ready"),
            "PUT /metadata/label" if body["value"].is_string() => {
                server["object_meta"]["labels"]
                    [format!("agones.dev/sdk-{}", body["key"].as_str().unwrap())] =
                    body["value"].clone()
            }
            "PATCH /v1beta1/counters/players" => server["status"]["counters"]["players"] = body,
            _ => return (400, String::new()),
        }
        (200, server.to_string())
    })
}

#[test]
fn agones_hears_ready_once_health_players_labels_and_shutdown_and_can_order_a_drain() {
    for (first_state, readies) in [("Scheduled", 1), ("Allocated", 0)] {
        let state = Arc::new(Mutex::new(
            json!({"object_meta": {"deletion_timestamp": "0"}, "status": {"state": first_state}}),
        ));
        let (sidecar, dir) = (
            sidecar(state.clone()),
            colony_folder("door.heartbeat_ms = 50\ndoor.silence_ms = 200000", &pantry()),
        );
        let mut command = command(&[
            &"run",
            &dir.path(),
            &"--listen",
            &"127.0.0.1:0",
            &"--keys",
            &dir.path().join("keys"),
            &"--rate",
            &"20",
        ]);
        let mut server =
            Server::launch(command.env("AGONES_SDK_HTTP_PORT", sidecar.address.port().to_string()));
        let ann = Client::join(server.address("listen"), "ann");
        eventually(|| {
            state.lock().unwrap()["status"]["counters"]["players"]
                == json!({"count": "1", "capacity": "1000"})
        });
        let labels = state.lock().unwrap()["object_meta"]["labels"].clone();
        assert!(
            labels["agones.dev/sdk-level"].is_string()
                && labels["agones.dev/sdk-tick-p99-ms"].is_string(),
            "{labels}"
        );

        state.lock().unwrap()["status"]["state"] = json!("Allocated");
        let pings = sidecar.count("POST /health");
        eventually(|| sidecar.count("POST /health") > pings + 3);
        let players = || state.lock().unwrap()["status"]["counters"]["players"].clone();
        state.lock().unwrap()["status"]["counters"]["players"]["count"] = json!("5");
        eventually(|| players()["count"] == "1");

        state.lock().unwrap()["object_meta"]["labels"]["tickwright-drain"] = json!("true");
        server.next("draining");
        eventually(|| players() == json!({"count": "1", "capacity": "1"}));
        assert_eq!(
            state.lock().unwrap()["object_meta"]["labels"]["agones.dev/sdk-draining"],
            "true"
        );
        drop(ann);
        server.summary();
        let served = |line: &str| sidecar.requests().iter().filter(|it| it.line == line).count();
        assert!(
            served("POST /shutdown") == 1
                && (readies..=2 * readies).contains(&served("POST /ready"))
        );
        assert_eq!(state.lock().unwrap()["status"]["state"], "Allocated");
    }
}

#[test]
fn a_long_heartbeat_starves_no_health_ping_even_while_frozen() {
    let (sidecar, dir) =
        (sidecar(Arc::default()), folder(&["counter"], "door.heartbeat_ms = 3_600_000"));
    let mut command = command(&[&"run", &dir.path(), &"--admin", &"127.0.0.1:0"]);
    let server =
        Server::launch(command.env("AGONES_SDK_HTTP_PORT", sidecar.address.port().to_string()));
    server.post("tick/freeze", json!({}));
    let pings = sidecar.count("POST /health");
    eventually(|| sidecar.count("POST /health") > pings + 2);
}

/// Process 1 of a container gets only the signals that it handles.
#[test]
fn a_sigterm_during_start_up_is_handled() {
    let (sidecar, dir) = (
        sidecar(Arc::default()),
        folder(&["conformance", "world", "spatial"], "wasm.cache_mb = 0"),
    );
    let mut command = command(&[&"run", &dir.path()]);
    command.env("AGONES_SDK_HTTP_PORT", sidecar.address.port().to_string());
    let mut child = command.stderr(std::process::Stdio::null()).spawn().unwrap();
    eventually(|| sidecar.count("POST /health") > 0);
    rustix::process::kill_process(rustix::process::Pid::from_child(&child), Signal::TERM).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(0));
}

#[test]
fn https_trusts_the_systems_authorities_and_a_plugin_hears_what_is_wrong_with_a_certificate() {
    let (authority, pantry) = (tls::Authority::new(), pantry());
    let port = authority.proxy(pantry.address);
    let config =
        colony_config("").replace("http://127.0.0.1:9", &format!("https://localhost:{port}"));
    let dir = folder(&["conformance"], &config);
    write_files(dir.path(), &[("keys", KEY_FILE), ("roots", &authority.root)]);
    let trusting = |arguments: &[&str]| {
        let mut command = command(&[]);
        command.args(arguments).current_dir(&dir).env("SSL_CERT_FILE", "roots");
        command
    };
    let ports = ["--listen", "127.0.0.1:0", "--admin", "127.0.0.1:0"];
    let server = Server::launch(trusting(&["run", ".", "--keys", "keys"]).args(ports));
    Client::join(server.address("listen"), "ann").hear("jam");
    let admin = format!("https://localhost:{}", authority.proxy(server.address("admin")));
    assert_eq!(finish(&mut trusting(&["ctl", "--admin", &admin, "status"])).status, 0);
    assert_contains(tickwright(&[&"ctl", &"--admin", &admin, &"status"]).error(), "certificate");

    let mut host = builder(&["conformance"], &config).build().unwrap();
    let _ann = admit(&host, "ann");
    run(&mut host, 1);
    host.inbox().disable("conformance/greet").unwrap();
    let answers =
        |host: &tickwright::Host| host.world().waiting_events("tickwright.answer:conformance");
    eventually(|| host.tick().faults.is_empty() && !answers(&host).is_empty());
    assert_contains(
        answers(&host)[0]["failure"].as_str().unwrap(),
        "its certificate is from an unknown authority",
    );
}

#[test]
fn silent_connections_take_no_descriptor_that_a_snapshot_a_player_or_the_operator_needs() {
    let dir = folder(&["counter"], "door.handshake_ms = 600_000");
    std::fs::write(dir.path().join("keys"), KEY_FILE).unwrap();
    let run = r#"ulimit -n 128 && exec "$0" run . --admin 127.0.0.1:0 --listen 127.0.0.1:0 --keys keys --state state "$@""#;
    let mut shell = std::process::Command::new("sh");
    let mut server =
        Server::launch(shell.args(["-c", run, env!("CARGO_BIN_EXE_tickwright")]).current_dir(&dir));
    server.logged("leaves room for 56 players, and `door.capacity` is 1000");

    let connect = |port| std::net::TcpStream::connect(server.address(port)).unwrap();
    let _silent: Vec<_> = (0..140).flat_map(|_| ["listen", "admin"].map(connect)).collect();
    let _ann = Client::join(server.address("listen"), "ann");
    assert!(server.post("snapshot", serde_json::json!({}))["file"].is_string());
}
