//! `tickwright characters`, and the stores and logs that releases have written.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::market::{Shard, Store};
use crate::support::*;

fn line(key: &str, gold: i64) -> Value {
    let entities = [json!({"components": {"market.purse": {"gold": gold}}})];
    json!({"key": key, "character": {"format": 1, "history": {}, "entities": entities}})
}

#[test]
fn characters_are_listed_exported_and_imported_whole_or_not_at_all() {
    Store::each(|store| {
        let dir = TempDir::new().unwrap();
        let import = |bytes: &[u8], flags: &[&dyn AsRef<std::ffi::OsStr>]| {
            fs::write(dir.path().join("file"), bytes).unwrap();
            store.run(&[&[&"import" as _, &dir.path().join("file") as _], flags].concat())
        };
        assert_contains(store.run(&[&"list"]).error(), "characters");

        let hostile = "'); DROP TABLE tickwright_characters; --\u{1b}[2J $1 é";
        let all: Vec<Value> =
            (0..600).map(|it| line(&format!("p{it:03}"), it)).chain([line(hostile, 1)]).collect();
        let text: String = all.iter().map(|it| format!("{it:#}\r\n\r\n")).collect();
        let utf16: Vec<u8> =
            format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_contains(&import(&utf16, &[]).stderr, "imported 601 characters into `");
        let exported = store.run(&[&"export"]).json_lines();
        assert!(exported.len() == all.len() && all.iter().all(|it| exported.contains(it)));
        let listing = store.run(&[&"list"]).stdout;
        assert!(listing.lines().count() == 602 && !listing.contains('\u{1b}'));
        assert_contains(
            store.run(&[&"export", &"p001", &"nobody"]).error(),
            "nothing is saved under `nobody`",
        );

        let shard = Shard::new(0, "");
        let server = shard.start(&store);
        let _held = [hostile, "p002"].map(|key| shard.join(&server, key));
        shard.knock(&server, "a\0b").hear("failed bad-key");
        let [mut later, mut orphan] = [line("odd", 0), line("odd", 0)];
        later["character"]["format"] = json!(2);
        orphan["character"]["entities"][0]["parent"] = json!(0);
        for (second, flags, complaint) in [
            (line("p001", 7), &[][..], "`p001` is there already; add `--replace`"),
            (line("p002", 7), &[&"--replace" as _], "the shard `west` holds `p002`"),
            (line("new", 7), &[], "it is there twice"),
            (line("", 7), &[], "a key is 1 to 128 bytes"),
            (later, &[], "it is in format 2"),
            (orphan, &[], "needs an earlier one as its `parent`"),
            (json!({"kye": "x"}), &[], "unknown field `kye`"),
            (json!({"character": {"format": "one"}, "key": "x"}), &[], "at line 2 column 28"),
            (json!([line("x", 7)]), &[], "each line must be one object"),
        ] {
            let file = format!("{}\n{second}", line("new", 7));
            assert_contains(import(file.as_bytes(), flags).error(), complaint);
        }
        assert!(!store.characters().contains_key("new"));
        assert_contains(&store.run(&[&"export"]).stderr, "shards hold 2 of the characters");
        assert_eq!(store.run(&[&"export", &"p001"]).stderr, "");
        assert_eq!(import(line("p001", 7).to_string().as_bytes(), &[&"--replace"]).status, 0);
        assert_eq!(store.characters()["p001"].gold, Some(7));
    });
}

#[test]
fn a_store_that_is_no_store_or_is_too_new_is_refused_by_name() {
    let dir = folder(&[], "");
    for (flag, address, remedy) in [
        ("--characters", "mysql://ann:secret@host/db", "give a `postgres://` URL"),
        ("--characters", "postgres:/ann:secret@host/db", "give a `postgres://` URL"),
        ("--characters", "host=db password=secret", "give a `postgres://` URL"),
        ("--characters", "127.0.0.1:5432", "give a `postgres://` URL"),
        ("--state", "postgres://ann:secret@host/db", "URL to `--characters`"),
    ] {
        for words in [["run", ".", "--ticks=1"], ["characters", "import", "-"]] {
            let refused = finish(command(&[]).args(words).args([flag, address]).current_dir(&dir));
            assert_contains(refused.error(), remedy);
            assert!(!refused.error().contains("secret"));
        }
    }
    assert_contains(
        tickwright(&[&"characters", &"list"]).error(),
        "`--characters URL` or `--state DIR`",
    );

    let store = Store::sqlite();
    assert_eq!(store.run(&[&"import", &"-"]).status, 0);
    let database = rusqlite::Connection::open(store.url()).unwrap();
    database.execute_batch("UPDATE tickwright_format SET version = 2").unwrap();
    assert_contains(
        store.run(&[&"list"]).error(),
        "it is in format 2, and this host reads up to 1",
    );
}

#[test]
fn an_import_makes_a_state_folder_that_is_not_there_yet() {
    let dir = TempDir::new().unwrap();
    let (file, state) = (dir.path().join("export"), dir.path().join("new=state"));
    fs::write(&file, line("ann", 7).to_string()).unwrap();
    assert_eq!(tickwright(&[&"characters", &"import", &file, &"--state", &state]).status, 0);
    assert!(state.join("characters.sqlite").is_file());
    let exported = tickwright(&[&"characters", &"export", &"--state", &state]).json_lines();
    assert_eq!(exported, [line("ann", 7)]);
}

/// The fixture is a state folder as a kill left it. Its store is behind its log, in which Ann has
/// sold Bob a second item.
#[test]
fn the_first_format_of_the_log_and_of_the_store_opens_and_its_recording_replays() {
    let (fixture, shard) = (repository().join("tests/formats/2/market"), Shard::new(0, ""));
    fs::create_dir(shard.state()).unwrap();
    for entry in fs::read_dir(fixture.join("state")).unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), shard.state().join(entry.file_name())).unwrap();
    }
    let digest = tickwright::Snapshot::open(&shard.state()).unwrap().world().digest();
    assert_eq!(digest.to_string(), fs::read_to_string(fixture.join("digest")).unwrap().trim());
    let items = || {
        let lines =
            tickwright(&[&"characters", &"export", &"bob", &"--state", &shard.state()]).stdout;
        lines.matches("market.item").count()
    };
    assert_eq!(items(), 1);
    let _server = shard.start_with(&[&"--state", &shard.state()]);
    eventually(|| items() == 2);

    let replayed =
        tickwright::Replay::open(&fixture.join("recording")).unwrap().run(|_, _| {}).unwrap();
    assert_eq!(
        (replayed.divergence, replayed.host.world().entities_with("market.receipt").len()),
        (None, 4)
    );
}
