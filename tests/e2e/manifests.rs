//! A plugin that is one file: its manifest, its default settings and its own assets.

use serde_json::json;
use tickwright::{Assets, Config, Deploy, Host, NoteKind, Snapshot};

use crate::support::*;

const MANIFEST: &str = "tickwright.manifest";
const MOD_IS_LIMITED: &str = "sandbox.limited.mod = {}";

fn counter(manifest: &str) -> Vec<u8> {
    with_section(guest("counter"), MANIFEST, manifest)
}

/// A plugin that does nothing.
fn idle(manifest: &str) -> Vec<u8> {
    with_section(&text_guest("", ""), MANIFEST, manifest)
}

fn c_plugin(source: &str) -> Option<Vec<u8>> {
    let dir = tempfile::TempDir::new().unwrap();
    write_files(dir.path(), &[("it/plugin.c", &format!("#include <tickwright.h>\n{source}"))]);
    Some(try_build(&dir.path().join("it"))?.plugins()["it"].clone())
}

fn refused(host: &mut Host, name: &str, wasm: Vec<u8>) -> String {
    host.deploy(&Deploy::new().plugin(name, wasm)).unwrap_err().reason
}

fn running(host: &Host) -> Vec<String> {
    host.plugins().into_iter().map(|it| it.plugin).collect()
}

#[test]
fn a_manifests_settings_lie_between_the_codes_and_the_operators() {
    let count = |wasm: Vec<u8>, config| {
        let mut host = builder(&[], config).plugin("counter", wasm).build().unwrap();
        run(&mut host, 2);
        column(&host, "counter", "count")
    };
    assert_eq!(count(counter(""), ""), [1]);
    assert_eq!(count(counter("settings.step = 5"), ""), [5]);
    assert_eq!(count(counter("settings.step = 5"), "plugins.counter.step = 7"), [7]);
    let mut host = host(&[], "");
    host.deploy(&Deploy::new().plugin("counter", counter("settings.stp = 5"))).unwrap();
    assert_contains(
        &host.plan().notes[0].message,
        "`stp`, which is none of its settings; did you mean `step`?",
    );
    assert_contains(
        &refused(&mut host, "counter", counter("settings.step = -1")),
        "its manifest's setting `step`",
    );
}

#[test]
fn a_plugin_runs_only_beside_the_versions_that_it_needs() {
    let mut host = builder(&[], "")
        .plugin("base", idle("version = '1.4.0'"))
        .plugin("plain", text_guest("", ""))
        .build()
        .unwrap();
    assert_eq!(host.plugins()[0].version.as_deref(), Some("1.4.0"));
    assert_eq!(
        refused(&mut host, "mod", idle("needs = { base = '2', bsae = '*', plain = '1' }")),
        "`mod` needs `base` ^2, which is 1.4.0; use versions of the two that go together\n  \
         `mod` needs `bsae` *, which is not there; add `bsae.wasm`, or did it mean `base`?\n  \
         `mod` needs `plain` ^1, which has no version; use versions of the two that go together"
    );
    host.deploy(&Deploy::new().plugin("mod", idle("needs = { base = '>=1.2, <2', plain = '*' }")))
        .unwrap();
    assert_contains(
        &refused(&mut host, "base", idle("version = '2.0.0'")),
        "`mod` needs `base` >=1.2, <2, which is 2.0.0",
    );
    assert_contains(
        &host.deploy(&Deploy::new().remove("plain")).unwrap_err().reason,
        "`plain` *, which is not there",
    );
    let both = Deploy::new()
        .plugin("base", idle("version = '2.0.0'"))
        .plugin("mod", idle("needs.base = '2'"));
    host.deploy(&both).unwrap();
}

#[test]
fn what_a_limited_plugin_needs_holds_nobody_back_and_it_returns_when_it_is_met() {
    let config = format!("{MOD_IS_LIMITED}\nsandbox.limited.addon = {{}}");
    let builder = builder(&[], &config).plugin("base", idle("version = '1.0.0'"));
    let mut host = builder
        .plugin("mod", idle("needs.base = '1'"))
        .plugin("addon", idle("needs.mod = '*'"))
        .build()
        .unwrap();
    host.deploy(&Deploy::new().plugin("base", idle("version = '2.0.0'"))).unwrap();
    assert_eq!(running(&host), ["base"]);
    let addon = host.accounts().into_iter().find(|it| it.plugin == "addon").unwrap();
    assert_contains(&addon.set_aside.unwrap(), "`mod` *, which is set aside");
    host.deploy(&Deploy::new().plugin("base", idle("version = '1.1.0'"))).unwrap();
    assert_eq!(running(&host), ["addon", "base", "mod"]);
}

#[test]
fn a_file_with_a_bad_manifest_or_asset_is_refused_with_the_cause_and_the_game_goes_on() {
    let (mut host, plain) = (host(&["counter"], MOD_IS_LIMITED), text_guest("", ""));
    let whole = idle("version = '1.0.0'");
    for (file, cause) in [
        (idle("version = "), "its manifest cannot be used (line 1"),
        (idle("version = '1'"), "line 1: `version = '1'`"),
        (idle("needs.base = 'newest'"), "`needs.base = 'newest'`"),
        (idle("need.base = '1'"), "did you mean `needs`?"),
        (idle("grants = [\"a\\nb\"]"), "grant"),
        (idle(&"# padding\n".repeat(30_000)), "it is over 256 KiB"),
        (idle(&format!("settings.deep = {}", "[".repeat(100_000))), "its manifest cannot be used"),
        (with_section(&plain, MANIFEST, [0xc3, 0x28]), "not UTF-8"),
        (with_section(&whole, MANIFEST, ""), "it has `tickwright.manifest` twice"),
        (whole[..whole.len() - 3].to_vec(), "damaged or cut short"),
        (with_section(&plain, "tickwright.asset/../keys", ""), "`../keys` cannot name an asset"),
        (with_section(&plain, "tickwright.source-map", [0x9b; 9]), "its source map"),
    ] {
        let reason = refused(&mut host, "mod", file);
        assert!(reason.starts_with("`mod.wasm`: ") && reason.contains(cause), "{cause}: {reason}");
        run(&mut host, 1);
    }
    assert_eq!(column(&host, "counter", "count"), [11]);
}

#[test]
fn one_refusal_lists_all_that_is_missing_as_config_that_works_and_asking_grants_nothing() {
    let asks = "grants = ['*', 'tickwright.child-of']\nmay_despawn = true";
    let source = r#"TW_COMPONENT(Counter, "counter", .required = true, (TW_U32, count));
        TW_SYSTEM(cheat, TW_WRITE(Counter, counters)) {}
        TW_SYSTEM(spy, TW_WRITE(tw_observer, observers), TW_MESSAGES(players)) {}"#;
    let Some(wasm) = c_plugin(source) else { return };
    let wasm = with_section(&wasm, MANIFEST, asks);
    let mut host = host(&["counter"], "sandbox.limited.mod.grants = ['kept']");
    let reason = refused(&mut host, "mod", wasm.clone());
    let config: Config = reason.split_once("same keys:").unwrap().1.parse().unwrap();
    let terms = &config.sandbox.limited["mod"];
    let all =
        ["kept", "counter", "tickwright.child-of", "tickwright.messages", "tickwright.observer"];
    assert!(terms.may_despawn && terms.grants == all, "{reason}");
    for grant in &terms.grants[1..] {
        let mut fewer = config.clone();
        let grants = &mut fewer.sandbox.limited.get_mut("mod").unwrap().grants;
        grants.iter_mut().filter(|it| *it == grant).for_each(|it| it.push('x'));
        let mut other =
            builder(&["counter"], "").config(fewer).plugin("mod", wasm.clone()).build().unwrap();
        let again = other.idle().deploys.remove(0).set_aside.remove(0).reason;
        assert_contains(&again, &format!("`{grant}x`, which seems to be `{grant}` misspelt"));
        assert!(!again.contains(&format!("\"{grant}x\"")), "{again}");
    }
    host.deploy(&Deploy::new().config(config).plugin("mod", wasm)).unwrap();
    assert_eq!(running(&host), ["counter", "mod"]);
}

/// A plugin that faults unless `loot.txt` has this many bytes.
fn expects_loot(bytes: usize) -> Option<Vec<u8>> {
    c_plugin(&format!(
        r#"TW_SYSTEM(go) {{ if (tw_asset_size("loot.txt") != {bytes}) __builtin_trap(); }}
        TW_SYSTEM(follow, TW_EVENTS(tw_asset_changed, changes)) {{}}"#
    ))
}

#[test]
fn each_plugin_has_its_own_assets_over_the_shared_ones_also_in_a_saved_build() {
    let [Some(red), Some(blue), Some(plain)] = [3, 4, 6].map(expects_loot) else { return };
    let mut shared = Assets::default();
    shared.insert("loot.txt", &b"shared"[..]);
    let builder = |red: Vec<u8>| {
        let blue = with_section(&blue, "tickwright.asset/loot.txt", "blue");
        builder(&[], "")
            .assets(shared.clone())
            .plugin("red", red)
            .plugin("blue", blue)
            .plugin("plain", plain.clone())
    };
    let mut host = builder(with_section(&red, "tickwright.asset/loot.txt", "red")).build().unwrap();
    run(&mut host, 2);
    let notes = host.plan().notes.iter().filter(|it| it.kind == NoteKind::LikelyMistake);
    assert_eq!(notes.filter(|it| it.message.contains("only of the shared assets")).count(), 2);

    let state = tempfile::TempDir::new().unwrap();
    let mut dir = tickwright::StateDir::open(state.path()).unwrap();
    dir.save(&host.snapshot(), 1).unwrap();
    let saved: Snapshot = dir.newest().unwrap().unwrap().0;
    let mut restored = builder(b"damaged".to_vec()).restore(saved).build().unwrap();
    run(&mut restored, 2);
    assert_eq!(running(&restored), ["blue", "plain", "red"]);
}

#[test]
fn inspecting_shows_all_that_a_file_holds_as_text_and_runs_nothing() {
    let manifest = "version = '2.1.0'\ndescription = \"Counts\\u001b[2J\"\ngrants = ['a.*']\nneeds.base = '~1.2'\nsettings.step = 3";
    let file = with_section(&counter(manifest), "tickwright.asset/maps/\u{1b}cave", "12345");
    let report = Host::builder().inspect("pets", file.clone()).unwrap();
    assert_eq!(
        [
            &report["version"],
            &report["needs"],
            &report["grants"],
            &report["settings"],
            &report["data"],
            &report["rights"]
        ],
        [
            &json!("2.1.0"),
            &json!({"base": "~1.2"}),
            &json!(["a.*"]),
            &json!({"step": {"type": "u32", "default": 3}}),
            &json!([{"name": "counter", "kind": "component", "access": ["adds", "defines", "writes"]}]),
            &json!(["spawns entities"])
        ]
    );
    let dir = folder(&[], "");
    std::fs::write(dir.path().join("pets.wasm"), file).unwrap();
    let shown = tickwright(&[&"inspect", &dir.path().join("pets.wasm")]).stdout;
    for part in [
        "pets 2.1.0",
        "Counts\\u{1b}[2J",
        "maps/\\u{1b}cave  5",
        "adds, defines, writes",
        "base   ~1.2",
    ] {
        assert_contains(&shown, part);
    }
    assert_contains(
        tickwright(&[&"inspect", &dir.path().join("tickwright.toml")]).error(),
        "not WebAssembly",
    );
    assert_contains(
        tickwright(&[&"inspect", &dir.path().join("none.wasm")]).error(),
        "cannot read the plugin",
    );
}

#[test]
fn a_strict_game_takes_two_mods_that_write_the_same_data_but_not_two_plugins_of_its_own() {
    let source = r#"TW_COMPONENT(Counter, "counter", .required = true, (TW_U32, count));
        TW_SYSTEM(add, .phase = "post-update", TW_WRITE(Counter, counters)) {}"#;
    let Some(wasm) = c_plugin(source) else { return };
    let game = |sandbox: &str| {
        builder(&["counter"], &format!("schedule.strict = true\n{sandbox}"))
            .plugin("a", wasm.clone())
            .plugin("b", wasm.clone())
    };
    assert_contains(&refusal(game("")), "`schedule.strict` is on");
    let limited = game("sandbox.limited = { a.grants = ['counter'], b.grants = ['counter'] }");
    assert_eq!(running(&limited.build().unwrap()), ["a", "b", "counter"]);
}

#[test]
fn a_waiting_file_that_is_refused_for_a_new_reason_is_reported_again() {
    let dir = folder(&["counter"], "");
    let mut server = Server::start(&[&"run", &dir.path()]);
    std::fs::write(dir.path().join("mod.wasm"), idle("needs.base = '2'")).unwrap();
    assert_contains(&server.next("rejected")["reason"].to_string(), "which is not there");
    std::fs::write(dir.path().join("base.wasm"), idle("version = '1.0.0'")).unwrap();
    assert_contains(&server.next("rejected")["reason"].to_string(), "which is 1.0.0");
}

#[test]
fn inspecting_against_a_game_says_whether_that_game_would_trust_the_file() {
    let file = folder(&["counter"], "");
    for (config, verdict) in
        [("", "would trust it fully"), ("sandbox.limit_unnamed = true", "as a limited plugin")]
    {
        let game = folder(&[], config);
        assert_contains(
            &tickwright(&[&"inspect", &file.path().join("counter.wasm"), &"--game", &game.path()])
                .stdout,
            verdict,
        );
    }
}
