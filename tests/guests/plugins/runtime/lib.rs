//! Does what a language's runtime does through WASI.

use tickwright_sdk::prelude::*;
use wasi::{
    cli::{environment, exit, stderr, stdin, stdout},
    clocks::{monotonic_clock, wall_clock},
    filesystem::preopens,
    io::poll,
    random::random,
    sockets::instance_network,
};

wit_bindgen::generate!({ path: "wasi.wit", world: "runtime", generate_all });

const MILLISECOND: u64 = 1_000_000;

#[derive(Settings)]
struct Plot {
    deed: Text<16>,
}

#[derive(Resource)]
#[resource(name = "seen")]
struct Seen {
    /// Variables, folders and bytes of input.
    outside: u32,
    monotonic_ms: u64,
    wall_seconds: u64,
    napped_ms: u64,
    first_ready: u32,
    random: [u64; 2],
}

fn print(text: &str) {
    _ = stdout::get_stdout().blocking_write_and_flush(text.as_bytes());
}

#[system]
fn act(plot: Config<Plot>, mut seen: ResMut<Seen>) {
    let input = stdin::get_stdin().blocking_read(9).unwrap_or_default();
    seen.outside = (environment::get_environment().len()
        + preopens::get_directories().len()
        + input.len()) as u32;
    seen.wall_seconds = wall_clock::now().seconds;
    seen.random = [random::get_random_u64(), random::get_random_u64()];
    let start = monotonic_clock::now();
    seen.monotonic_ms = start / MILLISECOND;
    match &*plot.deed {
        "nap" => {
            let [long, short] =
                [9999, 7].map(|ms| monotonic_clock::subscribe_duration(ms * MILLISECOND));
            seen.first_ready = poll::poll(&[&long, &short])[0];
            seen.napped_ms = (monotonic_clock::now() - start) / MILLISECOND;
        }
        "sleep" => monotonic_clock::subscribe_duration(3_600_000 * MILLISECOND).block(),
        "doze" => loop {
            monotonic_clock::subscribe_duration(MILLISECOND).block();
        },
        "chatter" => (0..200).for_each(|line| {
            ["line ", &line.to_string(), "\u{1b}[2J\n"].into_iter().for_each(print)
        }),
        "flood" => loop {
            print("again\n");
        },
        "dice" => _ = random::get_random_bytes(1 << 40),
        "timers" => loop {
            std::mem::forget(monotonic_clock::subscribe_duration(1));
        },
        "socket" => _ = instance_network::instance_network(),
        "exit" => exit::exit(Ok(())),
        "abort" => {
            _ = stderr::get_stderr().blocking_write_and_flush(b"assertion failed:\n  x > 0");
            std::process::abort();
        }
        _ => {}
    }
}

plugin!(act);
