//! Rolling back, by fault and by request.

use tickwright::{Deploy, Digest, Host, Rollback};

use crate::support::*;

fn sha(build: &str) -> Digest {
    Digest::of(&variant("bank", build))
}

/// A rollback would be under way by now, and this deploy would have to follow it.
fn assert_no_rollback(host: &mut Host) {
    std::thread::sleep(std::time::Duration::from_millis(100));
    assert!(host.idle().deploys.iter().all(|deploy| deploy.rollback.is_none()));
}

#[test]
fn a_deploy_that_faults_is_rolled_back_whole_and_its_bytes_are_held() {
    let mut host = bank_host("");
    host.deploy(
        &bank("faulty")
            .plugin("counter", guest("counter"))
            .config("events.per_run = 7".parse().unwrap()),
    )
    .unwrap();
    let fault = next_fault(&mut host);
    let undone = rollback(&mut host);
    assert_eq!(undone.rollback, Some(Rollback::Fault(fault)));
    assert_eq!((undone.loaded[0].sha256, undone.loaded[0].generation), (sha("first"), 3));
    assert_eq!((undone.removed, host.config().events.per_run), (vec!["counter".to_owned()], 4096));
    run(&mut host, 30);
    assert_eq!(total(&host, "gold"), 2000);

    assert_contains(&host.deploy(&bank("faulty")).unwrap_err().reason, "was rolled back");
    host.deploy(&Deploy::new().plugin("counter", guest("counter"))).unwrap();
    host.deploy(&bank("faulty").force()).unwrap();
    assert_contains(&next_fault(&mut host).message, "robbed");
}

#[test]
fn a_rollback_after_a_schema_change_loses_nothing_and_forgets_the_migration() {
    let mut host = bank_host("");
    let gold = column(&host, "account", "gold");
    host.deploy(&bank("cents-faulty")).unwrap();
    next_fault(&mut host);
    let cents = column(&host, "account", "cents");
    rollback(&mut host);
    assert_eq!(
        [column(&host, "account", "gold"), column(&host, "account", "cents")],
        [gold, cents]
    );

    run(&mut host, 20);
    host.deploy(&bank("cents")).unwrap();
    let hundredfold: Vec<u64> =
        column(&host, "account", "gold").iter().map(|it| it.as_u64().unwrap() * 100).collect();
    assert_eq!(column(&host, "account", "cents"), hundredfold);
}

#[test]
fn probation_ends_after_its_ticks_but_not_for_a_system_that_has_yet_to_run() {
    let mut host = bank_host("plugins.bank.broken = [123, 124]");
    host.deploy(&bank("yearly")).unwrap();
    assert_eq!(next_fault(&mut host).tick, 123);
    assert_no_rollback(&mut host);
    assert_eq!(&*next_fault(&mut host).system, "bank/yearly");
    assert_eq!(rollback(&mut host).loaded[0].sha256, sha("first"));

    let mut host = bank_host("plugins.bank.broken = [122, 123]");
    host.deploy(&bank("first again")).unwrap();
    next_fault(&mut host);
    assert_eq!(rollback(&mut host).tick, 123);
}

#[test]
fn the_first_deploy_and_other_plugins_are_not_on_probation_and_it_can_be_turned_off() {
    let mut host = bank_host("plugins.bank.broken = [5, 6]");
    host.deploy(&Deploy::new().plugin("counter", guest("counter"))).unwrap();
    next_fault(&mut host);
    assert_no_rollback(&mut host);

    let mut host = bank_host("reload.probation_ticks = 0");
    host.deploy(&bank("faulty")).unwrap();
    next_fault(&mut host);
    assert_no_rollback(&mut host);
}

#[test]
fn two_bad_deploys_in_a_row_unwind_to_the_last_good_one_and_leave_others_standing() {
    let mut host = bank_host("");
    for deploy in
        [bank("faulty"), Deploy::new().plugin("counter", guest("counter")), bank("renamed-faulty")]
    {
        host.deploy(&deploy).unwrap();
    }
    for build in ["faulty", "first"] {
        next_fault(&mut host);
        assert_eq!(rollback(&mut host).loaded[0].sha256, sha(build));
    }
    run(&mut host, 30);
    assert_eq!(total(&host, "gold"), 2000);
    assert!(host.report().system("counter/count").is_some());
}

#[test]
fn a_setting_that_breaks_a_plugin_is_rolled_back() {
    let mut host = bank_host("");
    host.deploy(&Deploy::new().config("plugins.bank.broken = [0, 999]".parse().unwrap())).unwrap();
    next_fault(&mut host);
    assert!(rollback(&mut host).config_changed);
    run(&mut host, 5);
}

#[test]
fn one_bad_setting_leaves_no_system_unguarded_against_the_next() {
    let builder = builder(&[], "").plugin("bank", variant("bank", "first"));
    let mut host = builder.without_background_threads().build().unwrap();
    run(&mut host, 3);
    for last in 997..1000 {
        let config = format!("plugins.bank.broken = [0, {last}]");
        host.deploy(&Deploy::new().config(config.parse().unwrap())).unwrap();
        next_fault(&mut host);
        assert!(host.idle().deploys.pop().unwrap().rollback.is_some());
        run(&mut host, 2);
    }
}

#[test]
fn a_rollback_that_would_not_hold_together_is_reported() {
    let mut host = host(&["counter"], "");
    host.deploy(&bank("faulty")).unwrap();
    host.deploy(&Deploy::new().plugin("auditor", variant("bank", "auditor"))).unwrap();
    next_fault(&mut host);
    let rejection =
        std::iter::repeat_with(|| host.idle().rejections.pop()).flatten().next().unwrap();
    assert_contains(
        &rejection.reason,
        "faulted on probation, but cannot be rolled back: plugin `auditor` requires",
    );
}

#[test]
fn the_operator_rolls_back_the_latest_deploy_or_one_plugins() {
    let mut host = bank_host("");
    host.deploy(&bank("renamed")).unwrap();
    host.deploy(&Deploy::new().plugin("counter", guest("counter"))).unwrap();
    let deployer = host.deployer();
    deployer.roll_back(Some("bank")).unwrap();
    let undone = rollback(&mut host);
    assert_eq!(
        (undone.rollback, undone.loaded[0].sha256),
        (Some(Rollback::Requested), sha("first"))
    );
    assert!(deployer.is_held("bank", sha("renamed")));
    deployer.roll_back(None).unwrap();
    assert_eq!(rollback(&mut host).removed, ["counter"]);
    assert_contains(&deployer.roll_back(Some("bank")).unwrap_err().reason, "no deploy of `bank`");
}

#[test]
fn entries_that_were_written_for_the_new_build_do_not_block_its_rollback() {
    let config = "systems.'bank/yearly'.tick_divisor = 400\nplugins.crowd.entities = 3";
    let with = |text: &str| Deploy::new().config(text.parse().unwrap());
    let (old_bank, old_crowd) = (variant("bank", "first"), guest("counter"));
    let start = |text| builder(&[], text).plugin("bank", &old_bank[..]).plugin("crowd", old_crowd);
    let mut host = start("").build().unwrap();
    host.deploy(&bank("yearly").plugin("crowd", guest("crowd"))).unwrap();
    host.deploy(&with(config)).unwrap();
    _ = host.deployer().roll_back(Some("bank")).unwrap();
    assert_eq!(rollback(&mut host).loaded[0].sha256, sha("first"));
    let ignored = |host: &Host| {
        host.plan().notes.iter().filter(|note| note.message.contains("is ignored")).count()
    };
    assert_eq!(ignored(&host), 2);

    // They stay excused through other deploys and a restart, and a new slip does not.
    host.deploy(&with(&format!("{config}\nevents.per_run = 7"))).unwrap();
    let slip = host.deploy(&with(&format!("{config}\nplugins.crowd.entitis = 3"))).unwrap_err();
    assert_contains(&slip.reason, "unknown setting `entitis`");
    assert_eq!(ignored(&start(config).restore(host.snapshot()).build().unwrap()), 2);

    host.deploy(&bank("yearly mended")).unwrap();
    assert_eq!(ignored(&host), 1);
}
