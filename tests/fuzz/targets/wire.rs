//! All that a client can send to the players' port: its request, its ticket, and its frames or reports.

#![no_main]

use std::{
    io::{Read, Write},
    net::{Ipv4Addr, Shutdown, TcpStream},
    sync::{LazyLock, Mutex},
};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use tickwright::{Entity, Host, Keys, SystemSpec, View, net::Listener};

const SECRET: &str = "0123456789abcdef0123456789abcdef";
const UPGRADE: &str = "GET /play HTTP/1.1\r\nHost: here\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\
    Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n\r\n";
const TEXT: u8 = 0x81;
const BINARY: u8 = 0x82;

static SERVER: LazyLock<(Mutex<Host>, Listener)> = LazyLock::new(|| {
    let mut spec = SystemSpec::new("listen");
    for event in ["player-input", "player-joined", "player-left"] {
        spec.consumes(View::event(format!("tickwright.{event}")).require_name(), None);
    }
    let fields = "struct{a: list<option<f32>, 3>, b: string<8>, c: enum{x, y}}".parse().unwrap();
    let order = View::event("order").define("player", Entity::NONE).define_as("fields", fields);
    spec.consumes(order.from_clients(), None);
    let config =
        "workers = 1\ndoor = { used_tickets = 16_000_000, resume_seconds = 0 }".parse().unwrap();
    let host = Host::builder().config(config).system(spec.native(|_| Ok(()))).build().unwrap();
    host.door().set_keys(Keys::parse(format!("k {SECRET}").as_bytes()).unwrap());
    let listener = Listener::bind((Ipv4Addr::LOCALHOST, 0).into(), host.door()).unwrap();
    (Mutex::new(host), listener)
});

#[derive(arbitrary::Arbitrary, Debug)]
struct Input<'a> {
    in_request: Option<(u16, u8)>,
    /// Members that are added to the ticket's header and claims before it is signed.
    in_header: Option<&'a str>,
    in_claims: Option<(u8, &'a str)>,
    in_token: Option<(u16, u8)>,
    /// Asks for protocol 2, with these members added to the notice.
    in_hello: Option<&'a str>,
    /// Inputs in sound reports, each with its command's number.
    inputs: Vec<(u8, &'a [u8])>,
    /// Each with its first byte.
    frames: Vec<(u8, &'a [u8])>,
    rest: &'a [u8],
}

fn frame(first: u8, payload: &[u8]) -> Vec<u8> {
    let length = match payload.len() as u16 {
        short @ ..126 => vec![0x80 | short as u8],
        long => [&[0xfe], &long.to_be_bytes()[..]].concat(),
    };
    [&[first], &length[..], &[0; 4], payload].concat()
}

fn token(host: &Host, input: &Input<'_>) -> Vec<u8> {
    let (sound, number) = (host.door().ticket_for(""), host.ticks());
    let mut claims = [
        ("sub", format!("\"p{number}\"")),
        ("aud", "\"main\"".to_owned()),
        ("exp", sound.expires.to_string()),
        ("jti", format!("\"{number}\"")),
        ("nbf", "0".to_owned()),
        ("epoch", "0".to_owned()),
        ("role", "\"\"".to_owned()),
        ("data", "{}".to_owned()),
    ];
    if let Some((which, value)) = input.in_claims {
        claims[usize::from(which) % 8].1 = value.to_owned();
    }
    let claims = claims.map(|(name, value)| format!("\"{name}\":{value}")).join(",");
    let header = format!(r#""alg":"HS256","kid":"k"{}"#, input.in_header.unwrap_or_default());
    let signed =
        [header, claims].map(|it| BASE64_URL_SAFE_NO_PAD.encode(format!("{{{it}}}"))).join(".");
    let signature =
        Hmac::<Sha256>::new_from_slice(SECRET.as_bytes()).unwrap().chain_update(&signed).finalize();
    format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature.into_bytes())).into_bytes()
}

libfuzzer_sys::fuzz_target!(|input: Input<'_>| {
    let (host, listener) = &*SERVER;
    let host = &mut *host.lock().unwrap();
    let (mut request, mut token) = (UPGRADE.as_bytes().to_vec(), token(host, &input));
    for (bytes, change) in [(&mut request, input.in_request), (&mut token, input.in_token)] {
        if let Some((at, byte)) = change {
            fuzz::set_byte(bytes, at, byte);
        }
    }
    let mut frames = Vec::new();
    if let Some(more) = input.in_hello {
        token = [br#"{"protocol":2,"ticket":""#, &token[..], b"\"", more.as_bytes(), b"}"].concat();
        for (sequence, &(number, bytes)) in (1..128).zip(&input.inputs) {
            let report = [&[1][..], &[0; 10], &[sequence, number % 3, bytes.len() as u8], bytes];
            frames.extend(frame(BINARY, &report.concat()));
        }
    }
    frames.extend(input.frames.iter().flat_map(|&(first, payload)| frame(first, payload)));

    // The server may close at any point, so errors say nothing.
    let mut client = TcpStream::connect(listener.address()).unwrap();
    _ = client.write_all(&request);
    if input.in_request.is_none() {
        _ = client.read(&mut [0]);
        _ = client.write_all(&[&frame(TEXT, &token), &frames, input.rest].concat());
    }
    _ = client.shutdown(Shutdown::Write);
    _ = client.read_to_end(&mut Vec::new());
    assert_eq!(host.tick().faults, []);
    assert!(host.door().stats().population <= 64, "seats are not given back");
});
