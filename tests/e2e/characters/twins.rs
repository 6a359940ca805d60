//! The guest `inn` in every language, and as native systems.

use serde_json::{Value, json};
use tickwright::{Entity, FieldType, HostBuilder, Mail, Mode, SystemSpec, View};

use crate::support::*;

fn scenario(builder: HostBuilder) -> Value {
    let (mut host, mut heard) = (builder.build().unwrap(), Vec::new());
    let door = host.door();
    let join = |player: &str, character: &str| {
        let mut ticket = door.ticket_for(player);
        ticket.data = character.into();
        door.admit(&door.sign(&ticket)).unwrap()
    };
    let mut listen = |host: &mut tickwright::Host| {
        for tick in 0..4 {
            run(host, 1);
            for mail in &host.report().mail {
                if let Mail::Message { bytes, .. } = mail {
                    heard.push(format!("{tick}: {}", String::from_utf8_lossy(bytes)));
                }
            }
        }
    };
    let ann = join("ann", "knight");
    listen(&mut host);
    let _bob = join("bob", "knight");
    listen(&mut host);
    drop(ann);
    listen(&mut host);
    let cat = join("cat", "knight");
    listen(&mut host);
    // `tell` runs after `book`, and hears of a booking only in the next tick.
    assert_eq!(heard, ["2: booked knight", "1: knight in-use", "2: booked knight"]);
    assert_eq!(column(&host, "inn.stay", "nights"), [2]);
    assert_eq!(column(&host, "inn.stay", "guest"), [id(cat.player().entity())]);
    json!(host.world().digest())
}

fn conforms(language: &str) {
    let Some(twin) = twin(language, "inn", "") else { return };
    assert_eq!(scenario(twin), scenario(builder(&["inn"], "")));
}

#[test]
fn in_c() {
    conforms("c");
}

#[test]
fn in_lua() {
    conforms("lua");
}

#[test]
fn in_javascript() {
    conforms("js");
}

#[test]
fn in_python() {
    conforms("python");
}

#[test]
fn in_native_systems() {
    type Text<const WORDS: usize> = [u32; WORDS];
    fn text(words: &[u32]) -> &str {
        str::from_utf8(&bytemuck::cast_slice(&words[1..])[..words[0] as usize]).unwrap()
    }
    let about = |name: &str| View::event(format!("tickwright.{name}")).require::<Entity>("player");
    let (player_in, key) = (
        |row: &[u32]| Entity(bytemuck::pod_read_unaligned(bytemuck::cast_slice(&row[..2]))),
        FieldType::String(128),
    );
    let stay =
        View::component("inn.stay").define("guest", Entity::NONE).define("nights", 0u32).persist();
    let booked = View::event("inn.booked")
        .define("player", Entity::NONE)
        .define("character", Entity::NONE)
        .durable();

    let mut spec = SystemSpec::new("book");
    let joins =
        spec.consumes(about("player-joined").require_as("data", FieldType::String(128)), None);
    let loaded = spec.consumes(about("character-loaded").require::<Entity>("character"), None);
    let loads = spec.emits(about("load-character").require_as("key", key.clone()));
    let (stays, rooms, bookings) =
        (spec.lookup(stay.clone(), Mode::Read), spec.inserts(stay), spec.emits(booked.clone()));
    let book = spec.native(move |batch| {
        for &join in batch.events::<[u64; 18]>(joins)?.iter() {
            batch.emit(loads, join)?;
        }
        for &[player, character] in batch.events::<[Entity; 2]>(loaded)?.iter() {
            let [_, nights] = batch.get::<[u64; 2]>(stays, character)?.unwrap_or_default();
            batch.insert(rooms, character, [player.0, nights + 1])?;
            batch.emit(bookings, [player, character])?;
        }
        Ok(())
    });

    let mut spec = SystemSpec::new("tell");
    let failed = about("character-failed")
        .require_as("key", key.clone())
        .require_as("reason", FieldType::String(32));
    let (bookings, failed) =
        (spec.after("book").consumes(booked, None), spec.consumes(failed, None));
    let characters =
        spec.lookup(View::component("tickwright.character").require_as("key", key), Mode::Read);
    let messages = spec.messages();
    let tell = spec.native(move |batch| {
        for &[player, character] in batch.events::<[Entity; 2]>(bookings)?.iter() {
            let key = batch.get::<Text<33>>(characters, character)?.unwrap();
            batch.send(messages, &[player], format!("booked {}", text(&key)).as_bytes())?;
        }
        for row in batch.events::<[u32; 44]>(failed)?.iter() {
            let message = format!("{} {}", text(&row[2..]), text(&row[35..]));
            batch.send(messages, &[player_in(row)], message.as_bytes())?;
        }
        Ok(())
    });
    assert_eq!(
        scenario(builder(&[], "").system(book).system(tell)),
        scenario(builder(&["inn"], ""))
    );
}

#[test]
fn a_durable_message_reaches_its_client_only_once_its_tick_is_durable() {
    let mut wire = wire::Wire::new(builder(&["market"], ""), 1);
    let [ann, _] = ["ann", "bob"].map(|key| wire.join(key, wire::PERFECT));
    wire.run(3);
    wire.remotes[0].session.send_raw(b"give 5").unwrap();
    wire.pass();
    wire.run(1);
    assert_eq!(
        (wire.host.world().entities_with("market.receipt").len(), wire.remotes[0].take_messages()),
        (2, vec![])
    );

    // It waits in a snapshot too.
    let mut restored = builder(&["market"], "").restore(through_bytes(&wire.host)).build().unwrap();
    run(&mut restored, 1);
    assert_eq!(restored.world().waiting_events("market.traded").len(), 1);
    run(&mut restored, 1);
    assert_eq!(restored.world().waiting_events("market.traded").len(), 0);

    wire.run(1);
    assert_eq!(
        wire.remotes[0].take_messages(),
        [json!(["market.traded", {"number": 5, "player": ann.0}])]
    );
    assert_eq!(wire.remotes[1].take_messages(), Vec::<Value>::new());
}
