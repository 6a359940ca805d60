//! The guest `guild`, which uses sets, indexes, children, timers, hooks and removals together.

use serde_json::json;
use tickwright::{Assets, Deploy, Digest, Host, HostBuilder};

use crate::support::*;

/// An interpreter can outlast the default deadline on a slow machine.
pub fn guild(wasm: &[u8], settings: &str) -> HostBuilder {
    builder(&[], &format!("{settings}\nlimits = {{ call_ms = 5000, run_ms = 9000 }}"))
        .configure(|it| it.wasm.cache_dir = Some(cache_dir()))
        .plugin("guild", wasm)
}

pub fn assets(files: &[(&str, &str)]) -> Assets {
    let mut assets = Assets::default();
    for (name, text) in files {
        assets.insert(*name, text.as_bytes());
    }
    assets
}

/// `twin` takes over halfway, and must refuse bad assets and settings.
pub fn scenario(wasm: &[u8], twin: &[u8]) -> Digest {
    let mut host = guild(wasm, "").build().unwrap();
    run(&mut host, 50);
    host.deploy(&Deploy::new().plugin("guild", twin).assets(assets(&[("motto.txt", "dig")])))
        .unwrap();
    let empty = Deploy::new().assets(assets(&[("motto.txt", "")]));
    assert_contains(&host.deploy(&empty).unwrap_err().reason, "the motto is empty");
    let mut config = host.config().clone();
    config.plugins.entry("guild".to_owned()).or_default().insert("pebbles".to_owned(), 6000.into());
    assert_contains(
        &host.deploy(&Deploy::new().config(config)).unwrap_err().reason,
        "too many pebbles",
    );
    run(&mut host, 50);

    let (totals, board) = (resource(&host, "guild.totals"), resource(&host, "guild.board"));
    assert!(totals.as_object().unwrap().values().all(|it| it != 0), "{totals}");
    assert_eq!(
        (&totals["asset_letters"], &board["heaviest"], &board["ghosts"]),
        (&json!(9), &json!(2099), &json!(20))
    );
    assert_eq!(resource(&host, "guild.map")["tiles"], json!(b"grass"));
    host.world().digest()
}

#[test]
fn one_digest_at_any_worker_count_under_verify_and_across_restarts() {
    let digest = |settings: &str, verifies: bool, parts: &[u64]| {
        let start = || guild(guest("guild"), settings).verify(verifies);
        let mut host: Option<Host> = None;
        for &ticks in parts {
            let builder =
                host.iter().fold(start(), |builder, old| builder.restore(through_bytes(old)));
            run(host.insert(builder.build().unwrap()), ticks);
        }
        host.unwrap().world().digest()
    };
    let expected = digest("workers = 1", false, &[90]);
    assert_eq!(digest("workers = 4", false, &[90]), expected);
    assert_eq!(digest("workers = 2", true, &[90]), expected);
    assert_eq!(digest("workers = 2", false, &[1, 29, 17, 43]), expected);
}

#[test]
fn every_item_hangs_on_a_living_hero() {
    let mut host = guild(guest("guild"), "").build().unwrap();
    for _ in 0..20 {
        run(&mut host, 10);
        let count = |name| host.world().entities_with(name).len();
        assert_eq!(count("guild.item"), 2 * count("guild.hero"));
    }
    assert!(resource(&host, "guild.totals")["burnt"].as_u64() > Some(10));
}

#[test]
fn assets_that_changed_while_the_host_was_down_are_announced_and_validated() {
    let start = |files| guild(guest("guild"), "").assets(assets(files));
    let mut host = start(&[("motto.txt", "dig"), ("same", "1"), ("gone", "")]).build().unwrap();
    run(&mut host, 2);
    assert_eq!(resource(&host, "guild.totals")["asset_letters"], 0);

    assert_contains(&refusal(start(&[("motto.txt", "")])), "validator `guild/check`");
    let next = start(&[("motto.txt", "dug"), ("same", "1"), ("a", "")]);
    let mut host = next.restore(through_bytes(&host)).build().unwrap();
    run(&mut host, 2);
    assert_eq!(resource(&host, "guild.totals")["asset_letters"], "motto.txtgonea".len());
}

/// The client of these tests knows only the field types of the first release.
#[test]
fn rich_fields_reach_a_client_inside_bytes() {
    let mut host = guild(guest("guild"), "").build().unwrap();
    let ann = admit(&host, "ann");
    run(&mut host, 1);
    let rune = json!({"element": "frost", "power": -2, "ward": null});
    let owner = json!({"player": id(ann.player().entity())});
    let item = json!({"guild.item": {"runes": [rune]}, "tickwright.owner": owner});
    let item = host.spawn(&item).unwrap();
    let mut sight = Sight::default();
    for _ in 0..6 {
        run(&mut host, 1);
        host.door().flush();
        sight.read(&ann);
    }
    assert_eq!(
        sight.schema["fields"][0],
        json!({"component": "guild.item", "field": "maker", "type": "bytes<16>", "holds": "option<entity>", "audience": "owner"})
    );
    assert_eq!(
        sight.entities()[&item.0]["guild.item"],
        json!({"maker": [0], "runes": [1, 2, 254, 255, 255, 255, 0], "seal": [1, 5, 0, 0, 0, 1, 9, 0]})
    );
}
