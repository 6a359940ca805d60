//! Renames, migrations and pruning.

use serde_json::json;
use tickwright::{Deploy, Host};

use crate::support::*;

fn fields(host: &Host) -> Vec<String> {
    let account = host.world().component(host.world().entities_with("account")[0], "account");
    account.unwrap().as_object().unwrap().keys().cloned().collect()
}

#[test]
fn reloading_unchanged_logic_gives_the_digest_of_no_reload() {
    let digest = |reload: bool| {
        let plugins = || DEMO.plugins().iter();
        let config = std::fs::read_to_string(repository().join("systems/tickwright.toml")).unwrap();
        let dir = folder(&[], "");
        DEMO.write_to(dir.path()).unwrap();
        let builder = tickwright::PluginFolder::open(dir.path()).unwrap().host_builder();
        let config = config.replace("population = 5000", "population = 600").parse().unwrap();
        let mut host =
            builder.config(config).clock(tickwright::VirtualClock::default()).build().unwrap();
        run(&mut host, 37);
        if reload {
            // A custom section makes it another file with the same logic.
            let again = |deploy: Deploy, (name, bytes): (&String, &Vec<u8>)| {
                deploy.plugin(name, [bytes, &[0, 2, 1, b'x'][..]].concat())
            };
            host.deploy(&plugins().fold(Deploy::new(), again)).unwrap();
            assert_eq!(host.idle().deploys[0].loaded.len(), plugins().len());
        }
        run(&mut host, 63);
        host.world().digest()
    };
    assert_eq!(digest(true), digest(false));
}

#[test]
fn a_renamed_field_keeps_its_data_and_answers_to_both_names() {
    let mut host = bank_host("");
    host.deploy(&Deploy::new().plugin("auditor", variant("bank", "auditor"))).unwrap();
    let before = column(&host, "account", "gold");
    host.deploy(&bank("renamed")).unwrap();
    assert_eq!(
        (fields(&host), column(&host, "account", "coins")),
        (vec!["coins".to_owned()], before)
    );
    run(&mut host, 20);
    assert_eq!(resource(&host, "audit")["gold"], 2000);

    let latest = column(&host, "account", "coins");
    host.deployer().roll_back(None).unwrap();
    host.idle();
    assert_eq!(column(&host, "account", "gold"), latest);
}

#[test]
fn a_rename_onto_a_field_that_holds_data_is_refused() {
    let views = |view: tickwright::View| {
        let mut spec = tickwright::SystemSpec::new("both");
        spec.column(view, tickwright::Mode::Read);
        builder(&[], "").system(spec.native(|_| Ok(())))
    };
    let both = || tickwright::View::component("account").define("gold", 0u32).define("coins", 0u32);
    assert_contains(
        &refusal(views(both().renamed_from("coins", "gold"))),
        "two names of one field",
    );
    let mut host = views(both()).build().unwrap();
    assert_contains(
        &host.deploy(&bank("renamed")).unwrap_err().reason,
        "the world holds both `coins` and `gold`",
    );
}

#[test]
fn migrations_run_once_in_order_before_the_new_build_does() {
    let mut host = bank_host("");
    let gold = column(&host, "account", "gold");
    host.deploy(&bank("cents")).unwrap();
    assert_eq!(host.idle().deploys[0].migrations, ["bank/to_cents", "bank/to_stars"]);
    assert_eq!((total(&host, "cents"), column(&host, "rank", "stars")), (200_000, gold.clone()));
    assert!(host.plan().systems.iter().all(|system| !system.name.contains("to_")));

    run(&mut host, 20);
    let cents = column(&host, "account", "cents");
    host.deploy(&bank("cents again")).unwrap();
    assert_eq!(host.idle().deploys[0].migrations, [""; 0]);
    assert_eq!(
        (column(&host, "account", "cents"), column(&host, "account", "gold")),
        (cents, gold)
    );
}

#[test]
fn a_world_that_never_held_the_old_data_is_not_migrated() {
    let mut fresh = builder(&[], "").plugin("bank", variant("bank", "cents")).build().unwrap();
    assert_eq!(fresh.idle().deploys[0].migrations, [""; 0]);
    let mut unrelated = host(&["counter"], "");
    unrelated.deploy(&bank("cents")).unwrap();
    assert!(!unrelated.idle().deploys[1].migrations.contains(&"bank/to_cents".to_owned()));
}

#[test]
fn a_migration_that_fails_changes_nothing() {
    let (mut host, mut twin) = (bank_host(""), bank_host(""));
    for (build, complaint) in [
        ("cents-traps", "it faulted (panic): halfway"),
        ("cents-traps-late", "`bank/to_stars`"),
        ("cents-loops", "perhaps in an endless loop"),
        ("cents-vandal", "it altered `gold` of `account`, which is not new"),
        ("misspelt", "did you mean `gold`?"),
        ("spawning", "it cannot spawn, despawn or remove"),
        ("gated", "it takes no `tick_divisor = 2`"),
        ("overwriting", "it inserts `account`, which is not new"),
    ] {
        _ = [&host, &twin].map(|host| host.inbox().inject("note", &json!({"number": 5})).unwrap());
        let rejection = host.deploy(&bank(build)).unwrap_err();
        assert_eq!(rejection.plugins, ["bank"]);
        assert_contains(&rejection.reason, complaint);
        _ = [&mut host, &mut twin].map(|host| run(host, 2));
        assert_eq!(
            (fields(&host), host.world().digest()),
            (fields(&twin), twin.world().digest()),
            "{build}"
        );
    }
    host.deploy(&bank("cents")).unwrap();
    assert_eq!(total(&host, "cents"), 200_000);
}

#[test]
fn what_was_staged_behind_a_failed_migration_is_refused_and_events_are_not() {
    let mut host = bank_host("");
    let deployer = host.deployer();
    deployer.stage(&bank("cents-traps")).unwrap();
    let behind = deployer.stage(&Deploy::new().plugin("counter", guest("counter"))).unwrap();
    host.inbox().inject("note", &json!({"number": 5})).unwrap();
    let [unheard] = &host.tick().rejections[..] else { panic!() };
    assert_contains(&unheard.reason, "halfway");
    assert_contains(&behind.wait().unwrap_err().reason, "deploy it again");
    assert_eq!(resource(&host, "notes")["sum"], 5);

    let abandoned = deployer.stage(&Deploy::new().plugin("counter", guest("counter"))).unwrap();
    drop(host);
    assert_contains(&abandoned.wait().unwrap_err().reason, "the host stopped");
}

#[test]
fn pruning_drops_just_what_nobody_declares() {
    let mut host = bank_host("");
    host.deploy(&Deploy::new().plugin("counter", guest("counter"))).unwrap();
    run(&mut host, 1);
    host.deploy(&bank("cents").remove("counter")).unwrap();
    let cents = column(&host, "account", "cents");
    assert_eq!((fields(&host).len(), host.world().entity_count()), (2, 21));

    let pruning = host.deployer().prune().unwrap();
    host.idle();
    assert_eq!(pruning.wait().unwrap().unwrap().pruned, ["account:gold", "counter", "rank"]);
    assert_eq!((fields(&host), host.world().entity_count()), (vec!["cents".to_owned()], 20));
    assert_eq!(column(&host, "account", "cents"), cents);
    assert!(host.deployer().prune().unwrap().wait().unwrap().is_none());
    assert_contains(&host.deployer().roll_back(None).unwrap_err().reason, "no deploy to roll back");

    host.deploy(&Deploy::new().plugin("other", guest("counter-next"))).unwrap();
    run(&mut host, 5);
    assert_eq!(
        (total(&host, "cents"), column(&host, "counter", "count")),
        (200_000, vec![json!(4000)])
    );
}

#[test]
fn a_plugin_whose_data_was_pruned_starts_up_again() {
    let mut host = bank_host("");
    for is_pruned in [false, true] {
        host.deploy(&tickwright::Deploy::new().remove("bank")).unwrap();
        if is_pruned {
            host.deployer().prune().unwrap();
            run(&mut host, 1);
            assert_eq!(host.world().entity_count(), 0);
        }
        host.deploy(&bank("first")).unwrap();
        run(&mut host, 3);
        assert_eq!(total(&host, "gold"), 2000);
    }
}
