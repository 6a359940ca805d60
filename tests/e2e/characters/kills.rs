//! Two shards and their store, which are killed while players loot, trade, leave and travel.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::{SocketAddr, TcpStream},
    sync::{
        Mutex,
        atomic::{AtomicBool, AtomicU64, Ordering::SeqCst},
    },
    thread,
    time::Duration,
};

use serde_json::Value;
use tokio_tungstenite::tungstenite::{self, Message, WebSocket};

use super::market::{ITEMS_PER_SHARD, SHARDS, Shard, Store};
use crate::support::{postgres::Postgres, *};

const PLAYERS: u64 = 8;
/// These stay when they are transferred, and join both shards at once.
const ALTERED: u64 = 2;
const SETTINGS: &str = "characters = { save_seconds = 0.3, wait_seconds = 1 }\n\
                        state = { save_seconds = 1.5, log_ms = 100 }\ndoor.transfer_seconds = 2";

#[derive(Default)]
struct Game {
    addresses: Mutex<[Option<SocketAddr>; 2]>,
    is_over: AtomicBool,
    trades: AtomicU64,
    confirmed: Mutex<BTreeSet<u64>>,
    /// Characters that were loaded after a transfer.
    arrivals: AtomicU64,
}

/// Ends the players' threads, also if the test fails.
struct Ending<'a>(&'a Game);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.is_over.store(true, SeqCst);
    }
}

/// A connection that may break at any moment.
struct Seat {
    shard: usize,
    socket: WebSocket<TcpStream>,
    has_travelled: bool,
    has_character: bool,
}

impl Seat {
    fn take(game: &Game, shard: usize, ticket: &str, has_travelled: bool) -> Option<Self> {
        let address = game.addresses.lock().unwrap()[shard]?;
        let stream = TcpStream::connect(address).ok()?;
        let (mut socket, _) = tungstenite::client(format!("ws://{address}/play"), stream).ok()?;
        socket.send(Message::text(ticket)).ok()?;
        socket.get_ref().set_nonblocking(true).ok()?;
        Some(Self { shard, socket, has_travelled, has_character: false })
    }

    /// Takes all that has come, and gives any ticket for the other shard. `Err` once it is of no more use.
    fn listen(&mut self, game: &Game) -> Result<Option<String>, ()> {
        loop {
            match self.socket.read() {
                Ok(Message::Text(text)) => {
                    let notice: Value = serde_json::from_str(&text).unwrap();
                    if let Some(ticket) = notice["transfer"]["ticket"].as_str() {
                        return Ok(Some(ticket.to_owned()));
                    }
                }
                Ok(Message::Binary(bytes)) if bytes[0] != 1 => {
                    let text = String::from_utf8_lossy(&bytes[1..]);
                    if let Some(number) = text.strip_prefix("traded ") {
                        game.confirmed.lock().unwrap().insert(number.parse().unwrap());
                    } else if text == "loaded" {
                        self.has_character = true;
                        game.arrivals
                            .fetch_add(std::mem::take(&mut self.has_travelled).into(), SeqCst);
                    } else if text.starts_with("failed") {
                        assert!(["failed held", "failed store-down"].contains(&&*text), "{text}");
                        return Err(());
                    }
                }
                Ok(_) => {}
                Err(tungstenite::Error::Io(error))
                    if error.kind() == std::io::ErrorKind::WouldBlock =>
                {
                    return Ok(None);
                }
                Err(_) => return Err(()),
            }
        }
    }
}

fn play(game: &Game, player: u64, seed: u64) {
    let (mut random, key) =
        (fastrand::Rng::with_seed(seed * 100 + player), format!("player {player}"));
    let (mut seats, is_altered) = (Vec::<Seat>::new(), player < ALTERED);
    while !game.is_over.load(SeqCst) {
        thread::sleep(Duration::from_millis(random.u64(10..60)));
        let shard = random.usize(..2);
        if seats.is_empty() || (is_altered && seats.iter().all(|it| it.shard != shard)) {
            seats.extend(Seat::take(game, shard, &ticket(&key, SHARDS[shard]), false));
        }
        for mut seat in std::mem::take(&mut seats) {
            let Ok(transfer) = seat.listen(game) else { continue };
            if let Some(ticket) = transfer {
                seats.extend(Seat::take(game, 1 - seat.shard, &ticket, true));
                seats.extend(is_altered.then_some(seat));
                continue;
            }
            let input = match random.u32(..30) {
                _ if !seat.has_character => String::new(),
                0 => continue,
                1..3 => "go".to_owned(),
                3..11 => format!("give {}", game.trades.fetch_add(1, SeqCst) + 1),
                11..21 => "loot".to_owned(),
                _ => "drop".to_owned(),
            };
            _ = seat.socket.send(Message::text(input));
            seats.push(seat);
        }
    }
}

/// `TICKWRIGHT_KILLS` and `TICKWRIGHT_SEED` make it a soak.
fn survives_kills(mut store: Store) {
    let setting = |name, usual| std::env::var(name).map_or(usual, |it: String| it.parse().unwrap());
    let (kills, seed): (u64, u64) =
        (setting("TICKWRIGHT_KILLS", 30), setting("TICKWRIGHT_SEED", 1));
    let (game, shards) = (Game::default(), [0, 1].map(|it| Shard::new(it, SETTINGS)));
    let start = |number: usize, store: &Store| {
        let server = shards[number].start(store);
        game.addresses.lock().unwrap()[number] = Some(server.address("listen"));
        Some(server)
    };
    let (mut servers, mut random) =
        ([0, 1].map(|it| start(it, &store)), fastrand::Rng::with_seed(seed));
    let confirmed = || game.confirmed.lock().unwrap().len();
    thread::scope(|scope| {
        let (game, _ending) = (&game, Ending(&game));
        for player in 0..PLAYERS {
            scope.spawn(move || play(game, player, seed));
        }
        for _ in 0..kills {
            // Each kill comes amid play, some trades after the last and anywhere within a few ticks.
            let goal = confirmed() + random.usize(1..8);
            eventually(|| confirmed() >= goal);
            thread::sleep(Duration::from_micros(random.u64(..50_000)));
            let (victim, kills_the_store) = (random.usize(..3), random.u32(..6) == 0);
            let kills_the_store = kills_the_store || victim == 2;
            if kills_the_store {
                store.go_down();
                thread::sleep(Duration::from_millis(random.u64(..600)));
            }
            if victim < 2 {
                game.addresses.lock().unwrap()[victim] = None;
                servers[victim] = None;
                servers[victim] = start(victim, &store);
            }
            if kills_the_store {
                store.come_back();
            }
        }
        eventually(|| game.arrivals.load(SeqCst) > 0);
    });
    for server in servers.iter_mut().flatten() {
        eventually(|| {
            let characters = &server.get("status")["characters"];
            ["held", "loading", "releasing"].iter().all(|it| characters[it] == 0)
                && characters["store_down"] == false
        });
        assert_eq!(server.interrupt()["faults"], 0);
    }

    assert_eq!(store.holders(), BTreeMap::new());
    let characters = store.characters();
    let carried = characters.values().flat_map(|it| it.items.iter().copied());
    let mut items: Vec<u64> = carried.chain(shards.iter().flat_map(Shard::items)).collect();
    items.sort_unstable();
    assert_eq!(items, Vec::from_iter(1..=2 * ITEMS_PER_SHARD), "each item is there exactly once");
    let mut receipts: BTreeMap<u64, u32> = BTreeMap::new();
    for &number in characters.values().flat_map(|it| &it.receipts) {
        *receipts.entry(number).or_default() += 1;
    }
    assert!(
        receipts.values().all(|&it| it == 2),
        "both sides have a trade, or neither: {receipts:?}"
    );
    let confirmed = game.confirmed.lock().unwrap();
    assert_eq!(
        confirmed.iter().find(|it| !receipts.contains_key(it)),
        None,
        "a confirmed trade is lost"
    );
    assert_eq!(characters.values().map(|it| it.gold.unwrap() - 1000).sum::<i64>(), 0);
    println!(
        "{kills} kills; {} trades, of which {} were confirmed; {} transfers",
        receipts.len(),
        confirmed.len(),
        game.arrivals.load(SeqCst)
    );
}

#[test]
fn on_postgres_no_item_is_lost_or_doubled_and_no_confirmed_trade_is_undone() {
    if let Some(server) = Postgres::start() {
        survives_kills(Store::Postgres(server));
    }
}

#[test]
fn on_sqlite_no_item_is_lost_or_doubled_and_no_confirmed_trade_is_undone() {
    survives_kills(Store::sqlite());
}
