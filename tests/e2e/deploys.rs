//! Changing plugins under a live world, through the library.

use serde_json::json;
use tickwright::{Assets, Deploy, Digest, Host};

use crate::support::*;

fn counter(host: &Host) -> serde_json::Value {
    let [entity] = host.world().entities_with("counter")[..] else {
        panic!("start-up should run just once")
    };
    host.world().component(entity, "counter").unwrap()
}

#[test]
fn a_new_build_goes_live_between_ticks_and_keeps_the_world() {
    let mut host = host(&["counter"], "");
    run(&mut host, 3);
    let deployer = host.deployer();
    let deploy = Deploy::new().plugin("counter", guest("counter-next"));
    std::thread::spawn(move || deployer.stage(&deploy)).join().unwrap().unwrap();
    assert_eq!(counter(&host), json!({"count": 2}));

    let [deploy] = &host.tick().deploys[..] else { panic!() };
    let loaded = &deploy.loaded[0];
    assert_eq!(
        (deploy.tick, loaded.generation, loaded.sha256),
        (3, 2, Digest::of(guest("counter-next")))
    );
    assert_eq!(counter(&host), json!({"count": 1002, "lucky": 7}));

    host.deploy(&Deploy::new().plugin("counter", guest("counter"))).unwrap();
    run(&mut host, 1);
    assert_eq!(counter(&host), json!({"count": 1003, "lucky": 7}));
}

#[test]
fn one_plugin_adds_a_field_and_the_other_is_not_rebuilt() {
    let mut host = host(&["counter"], "");
    run(&mut host, 2);
    host.deploy(&Deploy::new().plugin("mod", guest("counter-mod"))).unwrap();
    assert_eq!(counter(&host), json!({"count": 1, "label": "new"}));
    run(&mut host, 2);
    host.deploy(&Deploy::new().remove("mod")).unwrap();
    run(&mut host, 1);
    assert_eq!(counter(&host), json!({"count": 4, "label": "at 3"}));
}

#[test]
fn a_deploy_with_one_bad_part_changes_nothing() {
    let mut host = host(&["counter", "counter-mod"], "");
    run(&mut host, 1);
    let good = || Deploy::new().plugin("counter", guest("counter-next"));
    let mut refused = |deploy: Deploy| host.deploy(&deploy).unwrap_err().reason;
    assert_contains(
        &refused(good().plugin("zebra", &b"stripes"[..])),
        "`zebra.wasm`: the file is not WebAssembly",
    );
    assert_contains(
        &refused(good().config("seed = 5".parse().unwrap())),
        "`seed` cannot change in a running host",
    );
    assert_contains(
        &refused(Deploy::new().remove("counter")),
        "requires field `count` of `counter`, which no plugin defines",
    );
    assert!(host.tick().deploys.is_empty());
    assert_eq!(counter(&host), json!({"count": 1, "label": "at 1"}));
}

#[test]
fn the_same_bytes_reload_nothing() {
    let mut host = host(&["counter"], "");
    run(&mut host, 1);
    host.deploy(&Deploy::new().plugin("counter", guest("counter")).remove("absent")).unwrap();
    assert!(host.tick().deploys.is_empty());
}

#[test]
fn queued_events_outlast_a_reload() {
    let run_with = |reload: bool| {
        let mut host = host(&["post"], "");
        run(&mut host, 4);
        if reload {
            // A custom section makes it another file with the same logic.
            host.deploy(&Deploy::new().plugin("post", [guest("post"), &[0, 2, 1, b'x']].concat()))
                .unwrap();
        }
        assert_eq!(host.tick().deploys.len(), usize::from(reload));
        host.world().digest()
    };
    assert_eq!(run_with(true), run_with(false));
}

#[test]
fn settings_and_assets_deploy_like_builds() {
    let mut host = host(&["counter", "world"], "");
    run(&mut host, 2);
    let mut assets = Assets::default();
    assets.insert("maps/one.txt", &b"1234"[..]);
    host.deploy(&Deploy::new().config("plugins.counter.step = 50".parse().unwrap()).assets(assets))
        .unwrap();
    run(&mut host, 1);
    assert_eq!(counter(&host), json!({"count": 51}));
    assert_eq!(resource(&host, "world/observe:notes")["asset_size"], 4);
}

#[test]
fn a_file_that_cannot_be_a_plugin_is_refused_with_its_cause() {
    let wat = |text: &str| wat::parse_str(text).unwrap();
    let exporting = |imports: &str, version: &str| {
        wat(&format!(
            r#"(component {imports} (instance $none) (export "tickwright:plugin/systems@{version}" (instance $none)))"#
        ))
    };
    let whole = guest("counter");
    for (bytes, cause) in [
        (Vec::new(), "the file is not WebAssembly"),
        (wat("(module)"), "a core wasm module, not a component"),
        (whole[..whole.len() / 2].to_vec(), "damaged or cut short"),
        (wat("(component)"), "does not export `tickwright:plugin/systems`"),
        (exporting("", "1.7.0"), "built for tickwright:plugin@1.7.0, but this host has 1.0.0"),
        (
            exporting(r#"(import "evil:net/socket" (instance))"#, "1.0.0"),
            "it imports `evil:net/socket`",
        ),
        (exporting("", "1.0.0"), "has no `declare`"),
        (vec![0; 2 << 20], "over 1 MiB"),
    ] {
        let reason = refusal(builder(&[], "limits.plugin_mb = 1").plugin("odd", bytes));
        assert!(reason.starts_with("`odd.wasm`: ") && reason.contains(cause), "{reason}");
    }
    assert_contains(
        &refusal(builder(&[], "").plugin("a copy", whole)),
        "`a copy` cannot name a plugin",
    );
}
