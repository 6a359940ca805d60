use std::time::Duration;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};
use tickwright::{Door, Flaw, Host, Keys, Refusal, VirtualClock};

use crate::support::*;

const NOW: u64 = 1_000_000;

fn door(settings: &str) -> (Host, Door, VirtualClock) {
    let clock = VirtualClock::default();
    clock.advance(Duration::from_secs(NOW));
    let host = builder(&[], settings).clock(clock.clone()).build().unwrap();
    let door = host.door();
    door.set_keys(keys());
    (host, door, clock)
}

fn mint_with(algorithm: Algorithm, kid: &str, secret: &str, changes: Value) -> String {
    let mut claims = json!({"sub": "ann", "aud": "main", "exp": NOW + 60, "jti": "1"});
    claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    let header = Header { kid: Some(kid.to_owned()), ..Header::new(algorithm) };
    jsonwebtoken::encode(&header, &claims, &EncodingKey::from_secret(secret.as_bytes())).unwrap()
}

fn mint(changes: Value) -> String {
    mint_with(Algorithm::HS256, "one", SECRET, changes)
}

#[test]
fn a_stock_library_mints_tickets_that_are_admitted_and_accepts_the_doors() {
    let (mut host, door, _) = door("");
    let token = mint(
        json!({"aud": ["east", "main"], "exp": NOW as f64 + 0.5, "nbf": NOW + 5, "epoch": 3, "role": "gm", "iat": 1}),
    );
    let ann = door.admit(&token).unwrap();
    run(&mut host, 1);
    assert_eq!(
        host.world().component(ann.player().entity(), "tickwright.player").unwrap(),
        json!({"id": 1, "key": "ann", "role": "gm", "epoch": 3})
    );

    let mut rules = Validation::default();
    rules.set_audience(&["main"]);
    let read = jsonwebtoken::decode::<Value>(
        &ticket("bob", "main"),
        &DecodingKey::from_secret(SECRET.as_bytes()),
        &rules,
    )
    .unwrap();
    assert_eq!((read.header.kid.as_deref(), &read.claims["sub"]), (Some("one"), &json!("bob")));
}

#[test]
fn each_flaw_has_its_own_refusal_and_count() {
    let (_host, door, _) = door("");
    let good = mint(json!({"nbf": NOW, "epoch": 1, "role": "gm", "data": "x"}));
    let altered = |part: usize, key: &str, value: Value| {
        let mut parts: Vec<String> = good.split('.').map(String::from).collect();
        let mut fields: Value =
            serde_json::from_slice(&BASE64.decode(&parts[part]).unwrap()).unwrap();
        fields[key] = value;
        parts[part] = BASE64.encode(fields.to_string());
        parts.join(".")
    };
    let mut cases = vec![
        (altered(0, "alg", json!("none")), Flaw::Algorithm),
        (altered(0, "crit", json!(["x"])), Flaw::Algorithm),
        (altered(0, "kid", json!(null)), Flaw::UnknownKey),
        (altered(0, "typ", json!("x")), Flaw::Forged),
        (good.rsplit_once('.').unwrap().0.to_owned() + ".", Flaw::Forged),
        (mint_with(Algorithm::HS512, "one", SECRET, json!({})), Flaw::Algorithm),
        (mint_with(Algorithm::HS256, "two", SECRET, json!({})), Flaw::UnknownKey),
        (mint_with(Algorithm::HS256, "one", &SECRET.to_uppercase(), json!({})), Flaw::Forged),
        (mint(json!({"aud": "east"})), Flaw::WrongShard),
        (mint(json!({"exp": NOW - 5})), Flaw::Expired),
        (mint(json!({"exp": -1})), Flaw::Expired),
        (mint(json!({"nbf": NOW + 6})), Flaw::NotYetValid),
        (mint(json!({"exp": NOW + 606})), Flaw::TooLongLived),
        (mint(json!({"exp": 1e300})), Flaw::TooLongLived),
    ];
    cases.extend(
        ["sub", "aud", "exp", "jti", "nbf", "epoch", "role", "data"]
            .map(|claim| (altered(1, claim, json!(7)), Flaw::Forged)),
    );
    cases.extend(
        ["sub", "aud", "exp", "jti"].map(|claim| (mint(json!({claim: null})), Flaw::Claims)),
    );
    cases.extend(
        [("sub", 129), ("sub", 0), ("role", 33), ("data", 4097)]
            .map(|(claim, length)| (mint(json!({claim: "x".repeat(length)})), Flaw::Claims)),
    );
    for (token, flaw) in &cases {
        assert_eq!(door.admit(token).unwrap_err(), Refusal::BadTicket(*flaw), "{token}");
    }
    for token in ["", "hello", "a.b", "a.b.c", &format!("{good}.d")] {
        assert_eq!(door.admit(token).unwrap_err(), Refusal::NoTicket);
    }
    let refusals = door.stats().refusals;
    assert_eq!(
        (refusals[&Refusal::NoTicket], refusals[&Flaw::Claims.into()], refusals.values().sum()),
        (5, 8, cases.len() as u64 + 5)
    );
    door.admit(&mint(json!({"exp": NOW - 4}))).unwrap();
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 16, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_altered_or_arbitrary_bytes_are_admitted(edits in prop::collection::vec((any::<usize>(), 1..128u8, any::<Vec<u8>>()), 200)) {
        let ((_host, door, _), good) = (door(""), mint(json!({})));
        for (at, flip, noise) in edits {
            let mut bytes = good.clone().into_bytes();
            bytes[at % good.len()] ^= flip;
            for token in [bytes, noise] {
                let refusal = door.admit(&String::from_utf8_lossy(&token)).unwrap_err();
                prop_assert!(matches!(refusal, Refusal::NoTicket | Refusal::BadTicket(Flaw::Forged | Flaw::Algorithm | Flaw::UnknownKey)));
            }
        }
    }
}

#[test]
fn the_first_refusal_that_applies_is_given() {
    let (_host, door, _) = door("door.capacity = 1");
    let (first, second, bob) =
        (mint(json!({})), mint(json!({"jti": "2"})), mint(json!({"sub": "bob", "jti": "3"})));
    let ann = door.admit(&first).unwrap();
    assert_eq!(
        [&first, &second, &bob].map(|it| door.admit(it).unwrap_err()),
        [Refusal::AlreadyHere, Refusal::AlreadyHere, Refusal::Full]
    );
    assert!(ann.is_seated());
    drop(ann);
    assert_eq!(door.admit(&first).unwrap_err(), Flaw::Reused.into());
    let ann = door.admit(&second).unwrap();
    assert_eq!(ann.player().id, 2);
    door.drain();
    assert_eq!(
        [&first, &second, &bob].map(|it| door.admit(it).unwrap_err()),
        [Flaw::Reused.into(), Refusal::Draining, Refusal::Draining]
    );
}

#[test]
fn reuse_is_refused_when_the_store_is_full_and_after_a_restart() {
    let (host, door, clock) = door("door.used_tickets = 3");
    let tokens =
        [0, 1, 2, 3].map(|n| mint(json!({"jti": n.to_string(), "exp": NOW + 10 + 100 * n})));
    tokens[..3].iter().for_each(|token| drop(door.admit(token).unwrap()));
    assert_eq!(
        [0, 3].map(|n| door.admit(&tokens[n]).unwrap_err()),
        [Flaw::Reused.into(), Refusal::TooManyTickets]
    );
    clock.advance(Duration::from_secs(15));
    door.admit(&tokens[3]).unwrap();

    // The new host's clock is behind, so the first ticket looks good again.
    let behind = VirtualClock::default();
    behind.advance(Duration::from_secs(NOW));
    let restarted = builder(&[], "").clock(behind).restore(host.snapshot()).build().unwrap();
    restarted.door().set_keys(keys());
    assert_eq!(
        [0, 1].map(|n| restarted.door().admit(&tokens[n]).unwrap_err()),
        [Flaw::Expired.into(), Flaw::Reused.into()]
    );
}

#[test]
fn key_files_work_as_people_save_them_and_errors_quote_no_secret() {
    let text = format!("\u{feff}# spring\r\n\r\n  one\t{SECRET}  \r\ntwo {SECRET}x");
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), &utf16] {
        assert_eq!(Keys::parse(bytes).unwrap().only("one"), Some(keys()));
    }
    for (file, why) in [
        (SECRET.to_owned(), "line 1: it needs an id"),
        ("\na 0123456".to_owned(), "line 2: the secret is shorter"),
        (KEY_FILE.repeat(2), "same id"),
        ("#".to_owned(), "no key"),
    ] {
        let error = Keys::parse(file.as_bytes()).unwrap_err().to_string();
        assert!(error.contains(why) && !error.contains("0123"), "{error}");
    }
    assert_eq!(format!("{:?}", keys()), r#"["one"]"#);
}

#[test]
#[cfg(unix)]
fn keys_from_the_commands_rotate_in_a_running_server_and_reach_no_log() {
    let dir = folder(&[], "");
    let (file, line) = (dir.path().join("keys"), |id: &str| {
        tickwright(&[&"ticket", &"keygen", &"--id", &id]).stdout
    });
    let issue = |player: &str| {
        tickwright(&[
            &"ticket",
            &"issue",
            &"--keys",
            &file,
            &"--player",
            &player,
            &"--shard",
            &"east",
            &"--ttl",
            &"500",
        ])
        .stdout
    };
    let (old, new) = (line("old"), line("new"));
    std::fs::write(&file, &old).unwrap();
    let mut server = Server::open(dir.path(), &[&"--shard", &"east"]);
    let (address, tokens) = (server.address("listen"), [issue("ann"), issue("bob")]);
    let inspected = tickwright(&[&"ticket", &"inspect", &tokens[0], &"--keys", &file]);
    assert_eq!(
        (
            inspected.status,
            &serde_json::from_str::<Value>(&inspected.stdout).unwrap()["claims"]["sub"]
        ),
        (0, &json!("ann"))
    );
    assert_contains(
        &tickwright(&[&"ticket", &"inspect", &tokens[0], &"--keys", &file, &"--shard", &"west"])
            .stderr,
        "wrong-shard",
    );

    std::fs::write(&file, "broken").unwrap();
    server.logged("the last good keys stay");
    let (_ann, answer) = Client::knock(address, &tokens[0]);
    assert_eq!(answer, json!({"admitted": {"id": 1, "key": "ann"}}));
    std::fs::write(&file, &new).unwrap();
    server.logged("the keys are now");
    assert_eq!(
        Client::knock(address, &tokens[1]).1,
        json!({"refused": "bad-ticket", "detail": "unknown-key"})
    );
    let (_bob, answer) = Client::knock(address, &issue("bob"));
    assert_eq!(
        (&answer["admitted"]["id"], &server.get("status")["population"]),
        (&json!(2), &json!(2))
    );
    server.interrupt();
    let said = json!(server.seen).to_string();
    assert!(
        [&old[4..], &new[4..], &tokens[0], &tokens[1]]
            .iter()
            .all(|secret| !said.contains(secret.trim()))
    );
}

#[test]
fn inspect_names_the_claim_that_is_wrong_and_a_comment_in_a_secret_is_warned_of() {
    let dir = folder(&[], "");
    let (file, secret) = (dir.path().join("keys"), format!("{SECRET} # from March"));
    std::fs::write(&file, format!("one {secret}\ntwo {SECRET}#2\n")).unwrap();
    let header = jsonwebtoken::Header { kid: Some("one".to_owned()), ..Default::default() };
    let key = jsonwebtoken::EncodingKey::from_secret(secret.as_bytes());
    for (claim, value, complaint) in [
        ("sub", json!(17), "`sub` has the wrong type; make it the player's key, as a string"),
        ("sub", json!("x".repeat(129)), "`sub` has 129 bytes; keep it within 128"),
        ("jti", Value::Null, "`jti` is missing"),
        ("jti", json!(""), "`jti` is empty"),
        ("aud", json!([1]), "`aud` has the wrong type"),
        ("exp", json!("soon"), "`exp` has the wrong type"),
        ("epoch", json!(-1), "`epoch` has the wrong type"),
        ("role", json!("r".repeat(33)), "`role` has 33 bytes"),
    ] {
        let mut claims = json!({"sub": "ann", "aud": "main", "exp": 1, "jti": "1"});
        claims[claim] = value;
        let token = jsonwebtoken::encode(&header, &claims, &key).unwrap();
        let inspected = tickwright(&[&"ticket", &"inspect", &token, &"--keys", &file]);
        assert_contains(&inspected.stderr, &format!("bad-ticket (claims), as {complaint}"));
        assert_contains(&tickwright(&[&"ticket", &"inspect", &token]).stdout, complaint);
    }

    let mut server = Server::open(dir.path(), &[]);
    server.logged("the `#` after the key `one`, and all after it, is part of the secret");
    server.interrupt();
    let said = json!(server.seen).to_string();
    assert!(!said.contains("March") && !said.contains("the key `two`"), "{said}");
}
