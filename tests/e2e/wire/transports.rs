//! The players' port: HTTP, TLS and WebTransport, and the bots that load it.

use std::{
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
    process::Command,
    thread,
    time::Duration,
};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustix::process::Signal;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{clients::Shard, puppets::Puppet, relay::Relay};
use crate::support::*;

const PATIENT: &str = "door = { handshake_ms = 60000, silence_ms = 60000 }";

/// Writes `chain.pem` and `key.pem`, from a new authority. Gives that authority's file.
fn certify(dir: &Path, name: &str) -> PathBuf {
    let (mut params, key) = (CertificateParams::default(), KeyPair::generate().unwrap());
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, name);
    let authority = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
    let leaf = CertificateParams::new(["localhost", "127.0.0.1"].map(String::from)).unwrap();
    let chain = leaf.signed_by(&key, &authority).unwrap().pem() + &authority.pem();
    let as_saved_on_windows = format!("\u{feff}{}", chain.replace('\n', "\r\n"));
    write_files(
        dir,
        &[
            ("chain.pem", &as_saved_on_windows),
            ("key.pem", &key.serialize_pem()),
            (name, &authority.pem()),
        ],
    );
    dir.join(name)
}

fn certified(dir: &Path) -> Shard {
    Shard::start(
        "main",
        PATIENT,
        &[&"--tls-cert", &dir.join("chain.pem"), &"--tls-key", &dir.join("key.pem")],
    )
}

fn bots(shard: &Shard, url: &str, flags: &[&dyn AsRef<OsStr>]) -> Command {
    let mut bots = command(&[
        &"bots",
        &"--url",
        &url,
        &"--keys",
        &shard.folder.path().join("keys"),
        &"--seconds",
        &"1",
    ]);
    bots.args(flags);
    bots
}

#[test]
fn a_request_that_is_no_handshake_gets_an_http_error() {
    let shard = Shard::start("main", PATIENT, &[]);
    let old_version = [
        "Connection: upgrade",
        "Upgrade: websocket",
        "Sec-WebSocket-Version: 8",
        "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==",
    ];
    for (request, headers, status, words) in [
        ("GET /", &[][..], 404, "players connect at /play"),
        ("GET /play", &[], 426, "connect here with a WebSocket"),
        ("POST /play", &[], 426, "connect here with a WebSocket"),
        ("GET /play", &old_version, 426, "Sec-WebSocket-Version"),
        ("no request at all", &[], 400, ""),
    ] {
        let response = http(shard.server.address("listen"), request, headers, "");
        assert_eq!(response.status, status, "{request}");
        assert_contains(&response.body, words);
    }
}

#[test]
fn a_certificate_serves_both_transports_and_is_renewed_while_the_server_runs() {
    let dir = TempDir::new().unwrap();
    let first = certify(dir.path(), "first");
    let mut shard = certified(dir.path());
    let url = shard.url.replace("ws:", "wss:");
    let report = |shard: &Shard, authority: &Path| -> Value {
        let finished = finish(
            bots(shard, &url, &[&"--count", &"2", &"--json"])
                .env("SSL_CERT_FILE", authority)
                .env_remove("SSL_CERT_DIR"),
        );
        serde_json::from_str(&finished.stdout).expect(&finished.stderr)
    };
    eventually(|| report(&shard, &first)["on_webtransport"] == 2);

    let second = certify(dir.path(), "second");
    eventually(|| report(&shard, &second)["on_webtransport"] == 2);
    assert_contains(&report(&shard, &first)["failures"].to_string(), "UnknownIssuer");

    fs::write(dir.path().join("key.pem"), "half a").unwrap();
    assert_eq!(report(&shard, &second)["joined"], 2);
    assert_eq!(report(&shard, &second)["joined"], 2);
    assert_contains(
        &shard.server.logged("holds no private key"),
        "the last good certificate stays",
    );
}

#[test]
fn a_certificate_that_cannot_serve_is_refused_with_a_remedy() {
    let (dir, other) = (folder(&[], ""), TempDir::new().unwrap());
    certify(dir.path(), "one");
    certify(other.path(), "other");
    let [chain, key, missing] =
        ["chain.pem", "key.pem", "missing.pem"].map(|it| dir.path().join(it));
    for (chain, key, words) in [
        (&missing, &key, "check the path"),
        (&key, &key, "holds no certificate"),
        (&chain, &chain, "holds no private key"),
        (&chain, &other.path().join("key.pem"), "give the key of the first certificate"),
    ] {
        let run = tickwright(&[
            &"run",
            &dir.path(),
            &"--listen",
            &"127.0.0.1:0",
            &"--tls-cert",
            chain,
            &"--tls-key",
            key,
        ]);
        assert_contains(run.error(), words);
    }
    assert_contains(
        tickwright(&[&"run", &dir.path(), &"--self-signed"]).error(),
        "add `--listen ADDR`",
    );
}

#[test]
fn an_independent_quic_client_is_admitted_and_its_input_applied_once() {
    let tools = Path::new(env!("CARGO_TARGET_TMPDIR")).join("aioquic");
    let (python, clients) = (tools.join("bin/python"), repository().join("tests/clients"));
    if !tools.join("bin/pip").exists()
        && !Command::new("python3")
            .args(["-m", "venv"])
            .arg(&tools)
            .status()
            .is_ok_and(|it| it.success())
    {
        return report_missing("there is no venv; run `sudo apt install python3-venv`");
    }
    let installed = finish(
        Command::new(&python)
            .args(["-m", "pip", "install", "--requirement"])
            .arg(clients.join("requirements.txt")),
    );
    assert_eq!(installed.status, 0, "{}", installed.stderr);

    let dir = TempDir::new().unwrap();
    let (authority, shard) = (certify(dir.path(), "authority"), certified(dir.path()));
    let port = shard.server.address("listen").port().to_string();
    let told = |path: &str, ticket: &str| {
        finish(
            Command::new(&python)
                .arg(clients.join("quic.py"))
                .args([&port, path])
                .arg(&authority)
                .arg(ticket),
        )
        .json_lines()
        .remove(0)
    };
    let ann = ticket("ann", "main");
    let visit = told("/play", &ann);
    assert_eq!(
        (&visit["admitted"]["key"], &visit["echoes"]),
        (&json!("ann"), &json!(["first", "second"]))
    );
    assert_eq!(
        told("/play", &ticket("bob", "east")),
        json!({"status": 200, "refused": "bad-ticket", "detail": "wrong-shard"})
    );
    assert_eq!(told("/", &ann), json!({"status": 404}));
}

#[test]
fn a_client_plays_on_its_websocket_where_udp_is_blocked() {
    let shard = Shard::start("main", PATIENT, &[&"--self-signed"]);
    let (relay, mut ann) = (Relay::to(shard.server.address("listen")), Puppet::rust(true));
    relay.block_udp();
    shard.join_at(&relay.url, &mut ann, "ann");
    eventually(|| relay.blocked_datagrams() > 0);
    assert_eq!(ann.ask("raw hello", "raw"), "hello");
    assert_eq!(ann.ask("look", "view")["transport"], "websocket");
}

/// Only a real pause of a real process shows this.
#[test]
fn the_servers_own_pause_times_nobody_out() {
    let shard = Shard::start(
        "main",
        "door = { silence_ms = 3000, resume_seconds = 0 }",
        &[&"--self-signed"],
    );
    let (mut ann, mut old) =
        (Puppet::rust(false), Client::join(shard.server.address("listen"), "old"));
    let listener = thread::spawn(move || old.hear("awake"));
    shard.join(&mut ann, "ann");
    shard.server.signal(Signal::STOP);
    thread::sleep(Duration::from_millis(3500));
    shard.server.signal(Signal::CONT);
    let tick = ann.ask("look", "view")["tick"].as_u64().unwrap();
    ann.sees(|it| it["tick"].as_u64().unwrap() > tick + 10);
    assert_eq!(ann.ask("raw awake", "raw"), "awake");
    listener.join().unwrap();
}

#[test]
fn bots_play_and_report_what_they_felt_and_then_leave() {
    let shard = Shard::start(
        "main",
        "door = { handshake_ms = 60000, silence_ms = 60000, resume_seconds = 300 }",
        &[&"--self-signed"],
    );
    let mut watcher = Puppet::rust(false);
    shard.join(&mut watcher, "watcher");
    let walk = r#"echo.walk={"type": "frost", "steps": 1}"#;
    let mut run = bots(
        &shard,
        &shard.url,
        &[&"--count", &"5", &"--command", &walk, &"--websocket-only", &"--json"],
    );
    let run = thread::spawn(move || finish(&mut run).json_lines().remove(0));
    let has_walked = |it: &&Value| {
        it["echo.walker"]["steps"].as_u64().is_some_and(|steps| steps > 0 && steps % 3 == 0)
    };
    watcher.sees(|it| it["entities"].as_object().unwrap().values().filter(has_walked).count() == 5);
    let report = run.join().unwrap();
    assert_eq!(
        [&report["joined"], &report["on_webtransport"], &report["failures"]],
        [&json!(5), &json!(0), &json!({})]
    );
    for figure in [
        &report["bytes_per_second"],
        &report["frames_per_second"],
        &report["first_frame_ms"]["max"],
    ] {
        assert!(figure.as_f64().unwrap() > 0.0, "{report}");
    }
    watcher.sees(|it| it["in_view"] == 2);
    assert_contains(&finish(&mut bots(&shard, &shard.url, &[&"--count", &"1"])).stdout, "1 of 1");
}

#[test]
fn bots_say_what_is_wrong() {
    let shard = Shard::start("main", PATIENT, &[]);
    for (flag, value, words) in [
        ("--shard", "east", "give its name with `--shard`"),
        ("--command", "echo.fly", "no command `echo.fly`"),
        ("--command", r#"echo.walk={"steps": 300}"#, "steps"),
    ] {
        let finished = finish(&mut bots(&shard, &shard.url, &[&"--count", &"2", &flag, &value]));
        assert_eq!(finished.status, 1);
        assert_contains(&finished.stderr, words);
    }
}
