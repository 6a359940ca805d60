//! What the targets share: a small game that fills every part of a snapshot, and edits of stored data.
//!
//! A checksum stops nearly any changed byte, and a length nearly any added one. So the targets edit
//! a sound file's structure, and seal it again.

use arbitrary::Arbitrary;
use ciborium::Value;
use serde_json::json;
use tickwright::{
    Connection, Entity, Failure, FieldType, HookFallback, Host, HostBuilder, Mode, SystemSpec,
    View, VirtualClock,
};

const CONFIG: &str =
    "workers = 1\nspace.position = 'place'\nservices.bank.plugins = []\nevents.queue_length = 8";

pub fn game() -> HostBuilder {
    let place = || View::component("place").define("x", 0f32).define("y", 0f32);
    let name = || {
        View::component("name")
            .define_as("text", FieldType::String(6))
            .renamed_from("text", "title")
            .index("text")
    };
    let note = || View::event("note").define("number", 0u32).allow_hooks(HookFallback::Pass, 3);
    let badge = || View::component("badge").define("number", 0u32).unique("number");
    let child_of = || View::component("tickwright.child-of").require::<Entity>("parent");

    let mut spec = SystemSpec::new("breed");
    let (spawns, notes, asks) = (spec.spawns([place()]), spec.emits(note()), spec.asks("bank"));
    let count = spec.private_resource(View::resource("count").define("runs", 0u32));
    let breed = spec.native(move |batch| {
        let runs = batch.value::<u32>(count)?.wrapping_add(1);
        let child = batch.spawn(spawns, &[&[0; 8]])?;
        batch.ask(asks, ("GET", "/", b""), child, 0)?;
        batch.emit(notes, runs)?;
        batch.emit(notes, runs)?;
        batch.set_value(count, runs)
    });

    let mut spec = SystemSpec::new("award");
    let (awards, despawns) = (spec.spawns([badge(), child_of()]), spec.despawns());
    let (badges, families) = (spec.index(badge(), "number"), spec.index(child_of(), "parent"));
    let (timers, (named, ())) = (spec.timers(note()), spec.all(|it| _ = it.with(name())));
    let award = spec.native(move |batch| {
        let number = batch.moment().tick as u32;
        let parent = batch.entities(named)?.last().copied().unwrap_or_default();
        batch.spawn(awards, &[&number.to_le_bytes(), &parent.0.to_le_bytes()])?;
        batch.find::<Entity, Entity>(families, None, 9)?;
        batch.start_timer(timers, 0.05, number)?;
        let old = batch.holder(badges, number.wrapping_sub(3))?;
        old.map_or(Ok(()), |old| batch.despawn(despawns, old))
    });

    let mut spec = SystemSpec::new("revise");
    let (hook, lost) = (spec.tick_divisor(4).hooks(note()), spec.removed(badge(), None));
    let revise = spec.native(move |batch| {
        batch.removed::<u32>(lost)?;
        batch.revise(hook, |number: &mut u32| *number != 2)
    });

    let mut spec = SystemSpec::new("walk");
    let places = spec.tier(0).tier(3).cell_amortize(2).column(place(), Mode::Write);
    let near = spec.nearby(name(), Mode::Snapshot);
    let walk = spec.native(move |batch| {
        batch.near::<[u32; 3]>(near, Entity::NONE, [0.0; 3], 50.0, 4)?;
        batch.update_column(places, |rows: &mut [[f32; 2]]| {
            rows.iter_mut().for_each(|it| it[0] += 9.0)
        })
    });

    let mut spec = SystemSpec::new("watch");
    spec.changed(place()).consumes(note(), Some(1));
    let watch = spec.native(|_| Ok(()));

    let mut spec = SystemSpec::new("serve");
    let input = View::event("tickwright.player-input").require::<u32>("sequence");
    let inputs = spec.consumes(input, None);
    spec.consumes(View::event("tickwright.player-left").require::<Entity>("player"), Some(1));
    let serve = spec.native(move |batch| match batch.events::<u32>(inputs)?.contains(&13) {
        true => Err(Failure::new("unlucky")),
        false => Ok(()),
    });

    let builder =
        Host::builder().config(CONFIG.parse().expect("it is sound")).clock(VirtualClock::default());
    let builder =
        builder.service("bank", |_| Err("closed".into())).hold_asks().without_background_threads();
    [breed, award, revise, walk, watch, serve].into_iter().fold(builder, HostBuilder::system)
}

/// What happens to the game before one of its ticks. It ends in the middle of a search for a bad input.
pub fn disturb(host: &mut Host, players: &mut Vec<Connection>) {
    let (door, tick) = (host.door(), host.ticks());
    players.extend(door.admit(&door.sign(&door.ticket_for(format!("p{tick}")))));
    if tick % 3 == 2 {
        players.drain(..2);
    }
    for (sequence, player) in (9 + tick as u32..).zip(&*players) {
        player.input(sequence, b"go");
    }
    let realm = host.spawn(&json!({"tickwright.realm": {}})).expect("there is room");
    let inside = json!({"place": {}, "name": {"text": "ann"}, "tickwright.observer": {}, "tickwright.in-realm": {"realm": realm.to_string()}});
    host.spawn(&inside).expect("there is room");
}

/// Reads all of a host's world, and holds it to the promise that whatever runs can be saved.
pub fn exercise(host: &mut Host) {
    for _ in 0..3 {
        host.tick();
    }
    for entity in host.world().entities() {
        host.world().entity(entity);
    }
    host.accounts();
    let mut bytes = Vec::new();
    host.snapshot().write_to(&mut bytes).expect("a list takes any bytes");
    let mut saved = tickwright::Snapshot::from_bytes(&bytes).expect("what a host saves must open");
    assert_eq!(saved.world().digest(), host.world().digest());
}

/// A change to one value of a tree.
#[derive(Arbitrary, Debug)]
pub struct Edit {
    /// Counted depth first.
    node: u16,
    change: Change,
}

#[derive(Arbitrary, Debug)]
enum Change {
    Small(u8),
    /// One less than 2 to this power, and then this much less.
    Large(u8, u8),
    Flip,
    Null,
    Text(String),
    Byte(u16, u8),
    CopyOf(u16),
    Drop(u8),
    Repeat(u8),
}

/// The `number`th value of a tree, or how many it is short of that.
fn find(value: &mut Value, number: usize) -> Result<&mut Value, usize> {
    let Some(mut left) = number.checked_sub(1) else { return Ok(value) };
    let children: Vec<&mut Value> = match value {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Map(entries) => entries.iter_mut().flat_map(|(key, value)| [key, value]).collect(),
        _ => Vec::new(),
    };
    for child in children {
        match find(child, left) {
            Ok(found) => return Ok(found),
            Err(rest) => left = rest,
        }
    }
    Err(left)
}

fn nth(tree: &mut Value, number: u16) -> &mut Value {
    let size = usize::MAX - find(tree, usize::MAX).expect_err("no tree is so large");
    find(tree, usize::from(number) % size).expect("it has so many")
}

fn resize<T: Clone>(items: &mut Vec<T>, change: &Change) {
    match *change {
        _ if items.is_empty() => {}
        Change::Drop(at) => _ = items.remove(usize::from(at) % items.len()),
        Change::Repeat(at) => items.push(items[usize::from(at) % items.len()].clone()),
        _ => {}
    }
}

pub fn edit(tree: &mut Value, edits: &[Edit]) {
    for Edit { node, change } in edits.iter().take(8) {
        let copy = if let Change::CopyOf(other) = change {
            nth(tree, *other).clone()
        } else {
            Value::Null
        };
        match (change, nth(tree, *node)) {
            (&Change::Small(number), value) => *value = number.into(),
            (&Change::Large(power, less), value) => {
                *value = (u64::MAX >> (power % 64)).saturating_sub(less.into()).into()
            }
            (Change::Null | Change::CopyOf(_), value) => *value = copy,
            (Change::Text(text), value) => *value = text.as_str().into(),
            (Change::Flip, Value::Bool(flag)) => *flag = !*flag,
            (&Change::Byte(at, byte), Value::Bytes(bytes)) => set_byte(bytes, at, byte),
            (_, Value::Array(items)) => resize(items, change),
            (_, Value::Map(entries)) => resize(entries, change),
            (_, Value::Bytes(bytes)) => resize(bytes, change),
            _ => {}
        }
    }
}

pub fn set_byte(bytes: &mut [u8], at: u16, byte: u8) {
    if !bytes.is_empty() {
        bytes[usize::from(at) % bytes.len()] = byte;
    }
}

pub fn to_cbor(tree: &Value) -> Vec<u8> {
    let mut bytes = Vec::new();
    ciborium::into_writer(tree, &mut bytes).expect("a list takes any bytes");
    bytes
}
