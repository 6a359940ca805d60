//! A game that is nothing like the arena, from logging in to the last save of a drain.

use std::{
    collections::BTreeMap,
    fs,
    sync::{Arc, Mutex},
};

use serde_json::{Value, json};

use crate::support::*;

fn character(client: &Client, name: &str) -> Value {
    client
        .sight
        .entities()
        .into_values()
        .find(|it| it["village.character"]["name"] == name)
        .unwrap_or_default()
}

#[track_caller]
fn wait_for_items(client: &mut Client, name: &str, items: &[u32]) {
    client.until(|it| character(it, name)["village.character"]["items"] == json!(items));
}

#[test]
fn no_item_is_duplicated_or_lost_through_trades_a_dungeon_a_mod_a_crash_and_a_drain() {
    let records = Arc::new(Mutex::new(BTreeMap::from([
        ("/ann".to_owned(), "1,2,3".to_owned()),
        ("/bob".to_owned(), "4".to_owned()),
    ])));
    let (store, calls) = (records.clone(), Mutex::new(0));
    let service = Mock::start(move |request| {
        let ((method, path), mut store, mut calls) =
            (request.line.split_once(' ').unwrap(), store.lock().unwrap(), calls.lock().unwrap());
        *calls += 1;
        match method {
            _ if *calls % 3 == 0 => (503, String::new()),
            "PUT" => (200, store.insert(path.to_owned(), request.body.clone()).unwrap()),
            _ => (200, store[path].clone()),
        }
    });
    let config = format!(
        "space.position = 'village.place'\ndoor.silence_ms = 200000\ndoor.drain_settle_seconds = 200\nstate.save_seconds = 0\n\
         sandbox = {{ limit_unnamed = true, trusted = ['village'] }}\nservices.characters = {{ url = 'http://{}', plugins = ['village'] }}",
        service.address
    );
    let (dir, state) = (folder(&["village"], &config), tempfile::TempDir::new().unwrap());
    fs::write(dir.path().join("keys"), KEY_FILE).unwrap();
    let start = || {
        let server = Server::open(dir.path(), &[&"--state", &state.path(), &"--rate", &"30"]);
        let clients = ["ann", "bob"].map(|key| Client::join(server.address("listen"), key));
        (server, clients)
    };

    let (server, [mut ann, mut bob]) = start();
    wait_for_items(&mut ann, "ann", &[1, 2, 3]);
    wait_for_items(&mut bob, "bob", &[4]);
    ["give bob 2", "give bob 2", "give ann 1", "give bob 9", "say done"]
        .iter()
        .for_each(|it| ann.say(it));
    bob.hear("ann: done");
    wait_for_items(&mut bob, "bob", &[4, 2]);
    assert_eq!(character(&bob, "ann"), json!({"village.character": {"name": "ann"}}));
    ann.say("descend");
    bob.until(|it| character(it, "ann").is_null());
    fs::write(dir.path().join("titles.wasm"), guest("village-mod")).unwrap();
    ann.until(|it| character(it, "ann")["mod.title"]["text"] == "the Bold");
    // A tick's frames can leave before its figures reach the admin API.
    eventually(|| {
        let is_the_mod = |it: &Value| it["plugin"] == "titles" && it["limited"] == true;
        server.get("systems")["systems"].as_array().unwrap().iter().any(is_the_mod)
    });

    // The crash takes the second trade back, on both sides.
    server.post("snapshot", json!({}));
    bob.say("give ann 4");
    wait_for_items(&mut ann, "ann", &[1, 3, 4]);
    drop((server, ann, bob));

    let (mut server, [mut ann, mut bob]) = start();
    wait_for_items(&mut ann, "ann", &[1, 3]);
    wait_for_items(&mut bob, "bob", &[4, 2]);
    ann.say("give bob 3");
    wait_for_items(&mut bob, "bob", &[4, 2, 3]);
    server.signal(rustix::process::Signal::TERM);
    server.next("draining");
    server.post("tick/freeze", json!({}));
    drop((ann, bob));
    assert_eq!(server.summary()["faults"], 0);
    assert_eq!(records.lock().unwrap().values().collect::<Vec<_>>(), ["1", "4,2,3"]);
}
