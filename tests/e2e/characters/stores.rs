//! Leases, outages and restarts, one case at a time.

use std::{collections::BTreeMap, fs};

use serde_json::json;

use super::market::{Belongings, Shard, Store, trade};
use crate::support::{postgres::Postgres, *};

fn held(pairs: &[(&str, &str)]) -> BTreeMap<String, String> {
    pairs.iter().map(|&(key, shard)| (key.into(), shard.into())).collect()
}

fn after_one_trade() -> BTreeMap<String, Belongings> {
    let side = |items, gold| Belongings { items, receipts: vec![1], gold: Some(gold) };
    [("ann".into(), side(vec![], 1007)), ("bob".into(), side(vec![1], 993))].into()
}

#[test]
fn a_state_folder_keeps_characters_through_a_kill_with_nothing_set_up_and_its_recording_replays() {
    let shard = Shard::new(0, "");
    let (state, recording) = (shard.state(), shard.dir().join("recording"));
    let server = shard.start_with(&[&"--state", &state]);
    assert!(!state.join("characters.sqlite").exists());
    let [mut ann, _bob] = ["ann", "bob"].map(|key| shard.join(&server, key));
    trade(&mut ann, 1);
    drop(server);

    let mut server = shard.start_with(&[&"--state", &state, &"--record", &recording]);
    let [_ann, mut bob] = ["ann", "bob"].map(|key| shard.join(&server, key));
    bob.say("give 2");
    bob.hear("traded 2");
    let digest = server.interrupt()["digest"].take();
    let lines = tickwright(&[&"characters", &"export", &"ann", &"--state", &state]).json_lines();
    let entities = lines[0]["character"]["entities"].as_array().unwrap();
    assert_eq!(entities[0]["components"], json!({"market.purse": {"gold": 1000}}));
    let item =
        json!({"parent": 0, "spawner": "market", "components": {"market.item": {"serial": 1}}});
    assert!(entities.len() == 4 && entities.contains(&item), "{entities:?}");

    let replayed = tickwright::Replay::open(&recording).unwrap().run(|_, _| {}).unwrap();
    assert_eq!((replayed.divergence, json!(replayed.host.world().digest())), (None, digest));
}

#[test]
fn an_altered_client_has_its_character_on_one_shard_at_a_time() {
    Store::each(|store| {
        let settings =
            "characters.wait_seconds = 2\ndoor.transfer_seconds = 4\ndoor.leeway_seconds = 0";
        let [west, east] = [0, 1].map(|it| Shard::new(it, settings));
        let (in_west, in_east) = (west.start(&store), east.start(&store));
        let mut ann = west.join(&in_west, "ann");
        east.knock(&in_east, "ann").hear("failed held");
        eventually(|| in_east.get("status")["population"] == 0);

        // She uses the ticket, and also stays.
        ann.say("loot");
        ann.say("go");
        let ticket = ann.notice("transfer")["ticket"].as_str().unwrap().to_owned();
        let (mut double, _) = Client::knock(in_east.address("listen"), &ticket);
        double.hear("loaded");
        ann.say("loot");
        ann.hear("failed held");
        assert_eq!(store.holders(), held(&[("ann", "east")]));
        assert_eq!(store.characters()["ann"].items, [1]);

        // He never uses his, and gets his character back.
        let mut bob = west.join(&in_west, "bob");
        bob.say("go");
        bob.until(|it| it.sight.messages.iter().filter(|it| *it == "loaded").count() == 2);
        assert_eq!(store.holders(), held(&[("ann", "east"), ("bob", "west")]));
    });
}

#[test]
fn while_the_store_is_down_those_who_are_on_play_on_and_their_saves_wait() {
    Store::each(|mut store| {
        let shard = Shard::new(0, "characters = { save_seconds = 0.1, wait_seconds = 0.5 }");
        let mut server = shard.start(&store);
        let [mut ann, bob] = ["ann", "bob"].map(|key| shard.join(&server, key));
        store.go_down();
        eventually(|| server.metric("character_store_down") == Some(1.0));
        assert!(!server.logged("their saves wait").contains(postgres::PASSWORD));
        trade(&mut ann, 1);
        ann.say("go");
        ann.hear("stayed store-down");
        shard.knock(&server, "cat").hear("failed store-down");
        drop((ann, bob));
        eventually(|| server.metric(r#"characters{state="releasing"}"#) == Some(2.0));

        // They outlast a stop too.
        server.interrupt();
        server.logged("the store has not taken 2 characters");
        store.come_back();
        let _server = shard.start(&store);
        eventually(|| store.holders().is_empty());
        assert_eq!(store.characters(), after_one_trade());
    });
}

#[test]
fn a_stale_holder_is_refused_whole_and_keeps_what_it_had_for_the_operator() {
    Store::each(|store| {
        let settings = "characters = { save_seconds = 3600, wait_seconds = 0.2 }";
        let [west, east] = [0, 1].map(|it| Shard::new(it, settings));
        let (in_west, in_east) = (west.start(&store), east.start(&store));
        let [mut ann, _bob] = ["ann", "bob"].map(|key| west.join(&in_west, key));
        ann.say("loot");
        // A leave saves all who have changed.
        drop(west.join(&in_west, "cat"));
        eventually(|| store.characters().get("ann").is_some_and(|it| it.items == [1]));
        ann.say("give 1");
        ann.hear("traded 1");
        drop(in_west);

        east.knock(&in_east, "ann").hear("failed held");
        assert_contains(store.run(&[&"break-lease", &"wset"]).error(), "did you mean `west`?");
        assert_eq!(
            store.run(&[&"break-lease", &"west", &"--force"]).stderr.trim(),
            "freed 2 characters, as last saved"
        );
        eventually(|| in_east.get("status")["population"] == 0);
        let _ann = east.join(&in_east, "ann");

        // Bob's save would have the item that Ann has again.
        let mut in_west = west.start(&store);
        in_west.logged("dropped 2 characters");
        let characters = store.characters();
        assert_eq!([&characters["ann"].items[..], &characters["bob"].items], [&[1][..], &[]]);
        let mut files = fs::read_dir(west.state()).unwrap().map(|it| it.unwrap().path());
        let (lost, elsewhere) =
            (files.find(|it| it.extension() == Some("jsonl".as_ref())).unwrap(), Store::sqlite());
        assert_eq!(elsewhere.run(&[&"import", &lost]).status, 0);
        assert_eq!(elsewhere.characters(), after_one_trade());
        west.join(&in_west, "bob");
    });
}

#[test]
fn with_no_disk_a_trade_is_confirmed_only_by_the_store_and_a_dead_shards_lease_runs_out() {
    Store::each(|mut store| {
        let settings = "characters = { save_seconds = 3600, wait_seconds = 100 }";
        let [west, east] = [0, 1].map(|it| Shard::new(it, settings));
        let in_west = west.start_with(&[&"--characters", &store.url(), &"--lease-seconds", &"3"]);
        let [mut ann, _bob] = ["ann", "bob"].map(|key| west.join(&in_west, key));
        store.go_down();
        ann.say("loot");
        ann.say("give 1");
        eventually(|| in_west.metric("character_store_down") == Some(1.0));
        eventually(|| in_west.metric(r#"queued_events{event="market.traded"}"#) == Some(1.0));
        store.come_back();
        ann.hear("traded 1");
        drop(in_west);
        assert_eq!(store.characters(), after_one_trade());

        let mut in_east = east.start(&store);
        let _bob = east.join(&in_east, "bob");
        in_east.logged("the lease of the shard `west` has run out");
        assert_eq!(store.holders(), held(&[("bob", "east")]));
    });
}

#[test]
fn a_live_shard_whose_lease_is_broken_confirms_nothing_more_of_its_characters() {
    let store = Store::sqlite();
    let shard = Shard::new(0, "characters.save_seconds = 3600");
    let server = shard.start_with(&[&"--characters", &store.url()]);
    let [mut ann, bob] = ["ann", "bob"].map(|key| shard.join(&server, key));
    assert_contains(store.run(&[&"break-lease", &"west"]).error(), "may be alive");
    assert_eq!(store.run(&[&"break-lease", &"west", &"--force"]).status, 0);
    ann.say("give 1");
    ann.hear("failed lost");

    let [mut cat, _dan] = ["cat", "dan"].map(|key| shard.join(&server, key));
    trade(&mut cat, 2);
    let tick = cat.sight.tick;
    ann.until(|it| it.sight.tick > tick + 2);
    assert_eq!(ann.sight.messages, ["loaded", "failed lost"]);
    assert_eq!(server.metric("characters_lost_total"), Some(2.0));
    drop(bob);
}

#[test]
fn a_world_that_is_restored_from_before_its_last_save_overwrites_no_character() {
    let (store, shard) = (Store::sqlite(), Shard::new(0, ""));
    let mut server = shard.start(&store);
    let [mut ann, _bob] = ["ann", "bob"].map(|key| shard.join(&server, key));
    let old = server.post("snapshot", json!({}))["file"].as_str().unwrap().to_owned();
    trade(&mut ann, 1);
    server.interrupt();
    shard
        .start_with(&[
            &"--state",
            &shard.state(),
            &"--characters",
            &store.url(),
            &"--restore",
            &old,
        ])
        .logged("this world is older than the store");
    assert_eq!(store.characters(), after_one_trade());
}

#[test]
fn a_second_host_under_a_shards_name_or_from_a_copy_of_its_folder_takes_nothing_from_it() {
    Store::each(|store| {
        let [first, second] = [0, 0].map(|it| Shard::new(it, "characters.wait_seconds = 0.2"));
        let mut server = first.start(&store);
        let [mut ann, _bob] = ["ann", "bob"].map(|key| first.join(&server, key));
        let copy = server.post("snapshot", json!({}))["file"].as_str().unwrap().to_owned();
        drop(first.join(&server, "cat"));
        eventually(|| store.holders().len() == 2);

        for flags in [&[][..], &[&"--restore" as _, &copy as _]] {
            let url = store.url();
            let mut other =
                second.start_with(&[&[&"--characters" as _, &url as _], flags].concat());
            other.logged("another run of the shard `west` holds 2 characters");
            second.knock(&other, "ann").hear("failed held");
        }
        trade(&mut ann, 1);
        assert_eq!(server.metric("characters_lost_total"), Some(0.0));
        server.interrupt();
        let characters = store.characters();
        assert!(after_one_trade().iter().all(|(key, it)| characters[key] == *it));
    });
}

#[test]
fn a_dead_shards_characters_go_to_its_successor_unless_a_state_folder_may_have_later_data() {
    Store::each(|store| {
        let [shard, next] = [0, 0].map(|it| Shard::new(it, "characters.wait_seconds = 0.2"));
        let (with_folder, without) =
            (shard.start(&store), shard.start_with(&[&"--characters", &store.url()]));
        let players = (shard.join(&with_folder, "ann"), shard.join(&without, "bob"));
        drop((with_folder, without, players));
        store.execute("UPDATE tickwright_leases SET renewed_at = renewed_at - 30");
        assert_contains(&store.run(&[&"list"]).stdout, "west, silent for");

        let mut server = next.start(&store);
        server.logged("if that is lost, run `characters break-lease west`");
        let _bob = next.join(&server, "bob");
        next.knock(&server, "ann").hear("failed held");
        // The live host has that name too, and keeps Bob.
        assert_eq!(
            store.run(&[&"break-lease", &"west"]).stderr.trim(),
            "freed 1 character, as last saved"
        );
        assert_eq!(store.holders(), held(&[("bob", "west")]));
    });
}

#[test]
fn a_world_takes_no_store_but_its_own_unless_it_is_told_to_change() {
    Store::each(|store| {
        let (shard, other) = (Shard::new(0, "characters.save_seconds = 3600"), Store::sqlite());
        let (state, server) = (shard.state(), shard.start(&store));
        let [mut ann, _bob] = ["ann", "bob"].map(|key| shard.join(&server, key));
        trade(&mut ann, 1);
        drop(server);

        assert_eq!(other.run(&[&"import", &"-"]).status, 0);
        let (url, mistyped, mut old_id) =
            (other.url(), shard.dir().join("mistyped"), String::new());
        for flags in
            [&[][..], &["--characters", &url], &["--characters", mistyped.to_str().unwrap()]]
        {
            let refused = finish(
                command(&[&"run", &shard.dir(), &"--ticks=1", &"--state", &state]).args(flags),
            );
            assert_eq!(refused.status, 1);
            assert_contains(&refused.stderr, "it is not this world's store, which was last at");
            assert!(!refused.stderr.contains(postgres::PASSWORD));
            old_id =
                refused.stderr.rsplit(' ').next().unwrap().trim_end_matches(['`', '\n']).to_owned();
        }
        assert!(!mistyped.exists() && !state.join("characters.sqlite").exists());
        shard.start(&store).interrupt();
        assert_eq!(store.characters(), after_one_trade());

        let export = shard.dir().join("export");
        fs::write(&export, store.run(&[&"export"]).stdout).unwrap();
        assert_eq!(other.run(&[&"import", &export]).status, 0);
        let mut server = shard.start_with(&[
            &"--state",
            &state,
            &"--characters",
            &url,
            &"--change-store",
            &old_id,
        ]);
        server.logged("this world leaves its store at");
        let [_ann, mut bob] = ["ann", "bob"].map(|key| shard.join(&server, key));
        bob.say("give 2");
        bob.hear("traded 2");
        server.interrupt();
        shard.start(&other).interrupt();
        assert_eq!(other.characters()["ann"].items, [1]);
        // A flag that is left in a script lets in no third store.
        let refused = tickwright(&[
            &"run",
            &shard.dir(),
            &"--ticks=1",
            &"--state",
            &state,
            &"--change-store",
            &old_id,
        ]);
        assert_contains(&refused.stderr, "it is not this world's store");
    });
}

#[test]
fn a_store_that_is_restored_from_a_backup_gets_no_half_of_a_trade() {
    Store::each(|store| {
        let shard = Shard::new(0, "characters.save_seconds = 0.1");
        let server = shard.start(&store);
        let [mut ann, _bob] = ["ann", "bob"].map(|key| shard.join(&server, key));
        ann.say("loot");
        eventually(|| {
            let characters = store.characters();
            characters.values().all(|it| it.gold.is_some())
                && characters.get("ann").is_some_and(|it| it.items == [1])
        });
        let before = store.characters();
        let for_each_table = |sql: &str| {
            store.execute(&["leases", "characters"].map(|it| sql.replace('%', it)).concat());
        };
        for_each_table("CREATE TABLE old_% AS SELECT * FROM tickwright_%;");
        ann.say("give 1");
        ann.hear("traded 1");
        drop(ann);
        eventually(|| store.holders().len() == 1);
        eventually(|| server.get("status")["characters"]["releasing"] == 0);
        let tick = server.get("status")["tick"].as_u64();
        eventually(|| server.get("status")["log"]["durable_tick"].as_u64() > tick);
        drop(server);
        for_each_table("DELETE FROM tickwright_%; INSERT INTO tickwright_% SELECT * FROM old_%;");

        // Bob's save would have the item that Ann has again.
        let mut server = shard.start(&store);
        server.logged("the store has lost writes of this world");
        server.logged("as the store is older than this world");
        assert_eq!(store.characters(), before);
    });
}

#[test]
fn a_wrong_store_that_was_down_at_the_start_is_given_nothing_and_costs_nothing() {
    let Some(mut wrong) = Postgres::start().map(Store::Postgres) else { return };
    let (shard, store) = (
        Shard::new(0, "characters = { save_seconds = 3600, wait_seconds = 0.2 }"),
        Store::sqlite(),
    );
    let server = shard.start(&store);
    let [mut ann, _bob] = ["ann", "bob"].map(|key| shard.join(&server, key));
    trade(&mut ann, 1);
    drop(server);

    wrong.go_down();
    let mut server = shard.start(&wrong);
    wrong.come_back();
    server.logged("it is not this world's store");
    shard.knock(&server, "cat").hear("failed store-down");
    drop(server);
    shard.start(&store).interrupt();
    assert_eq!(store.characters(), after_one_trade());
}

#[test]
fn a_database_that_is_set_up_wrongly_stops_the_start_with_a_remedy() {
    let Some(server) = Postgres::start() else { return };
    server
        .execute("CREATE USER guest PASSWORD 'sesame'; REVOKE CREATE ON SCHEMA public FROM PUBLIC");
    let (dir, url) = (folder(&[], ""), server.url());
    fs::write(dir.path().join("notes"), "no database").unwrap();
    for (url, remedy) in [
        (url.replace("/postgres?", "/arena?"), "create it, or check its name"),
        (url.replace("sesame", "barley"), "check the user, the password"),
        (url.replace("game:", "guest:"), "grant this user CREATE"),
        (url.replace("localhost", "127.0.0.1"), "not valid for name"),
        (dir.path().join("notes").to_str().unwrap().to_owned(), "check the path"),
    ] {
        let refused = tickwright(&[&"run", &dir.path(), &"--ticks=1", &"--characters", &url]);
        assert_eq!(refused.status, 1);
        assert_contains(&refused.stderr, remedy);
    }
    assert_contains(
        tickwright(&[&"run", &dir.path(), &"--change-store=1"]).error(),
        "has no store to change to",
    );
}

#[test]
fn postgres_is_trusted_only_by_a_certificate_for_its_name_from_a_known_authority() {
    let Some(server) = Postgres::start() else { return };
    let import = |url: &str, variables: &[(&str, &dyn AsRef<std::ffi::OsStr>)]| {
        let mut import = command(&[&"characters", &"import", &"-", &"--characters", &url]);
        finish(import.env_remove("SSL_CERT_DIR").envs(variables.iter().copied()))
    };
    let (url, root) = (server.url(), server.root_file());
    let plain = url.split_once("&sslrootcert").unwrap().0;
    assert_contains(
        import(plain, &[]).error(),
        "name the server's authority with `sslrootcert=FILE`",
    );
    assert_contains(
        import(&url.replace("localhost", "127.0.0.1"), &[]).error(),
        "not valid for name",
    );
    assert_contains(
        import(&plain.replace("verify-full", "prefer"), &[]).error(),
        "say `verify-full`",
    );
    let wrong = import(&url.replace("sesame", "barley"), &[]);
    assert!(
        wrong.error().contains("password authentication failed")
            && !wrong.error().contains("barley")
    );
    assert_eq!(import(plain, &[("SSL_CERT_FILE", &root)]).status, 0);
    assert_eq!(import(&url.replace(":sesame", ""), &[("PGPASSWORD", &"sesame")]).status, 0);
}
