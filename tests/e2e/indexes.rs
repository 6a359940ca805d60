//! Unique keys and what indexes may cost. `model.rs` holds their contents to plain maps.

use bytemuck::bytes_of;
use serde_json::json;
use tickwright::{Deploy, FaultKind, Mode, NativeSystem};

use crate::support::{things::*, *};

const LIMITED: &str = "sandbox.limit_unnamed = true";

/// Spawns a thing named 7 in the first tick. If it `asks`, it does so only where that name is free.
fn claimant(name: &str, rank: i8, asks: bool) -> NativeSystem {
    native(name, |spec| {
        let spawns = spec.spawns([thing().unique("name")]);
        let names = spec.index(thing(), "name");
        move |batch| {
            for _ in 0..1 + u8::from(asks) {
                if batch.moment().tick == 0 && !(asks && batch.holder(names, 7u8)?.is_some()) {
                    batch.spawn(spawns, &[bytes_of(&Thing { name: 7, rank })])?;
                }
            }
            Ok(())
        }
    })
}

#[test]
fn of_two_runs_that_claim_a_key_the_first_in_the_plan_gets_it() {
    for workers in [1, 4] {
        let config = format!("workers = {workers}\nschedule.strict = true");
        let systems = [claimant("a", 1, true), claimant("b", 2, true), claimant("c", 3, false)];
        let mut host = game(systems, &config).build().unwrap();
        assert_eq!(host.plan().edges[0].reason.to_string(), "by name, as thing has a unique field");
        let faults = host.tick().faults.clone();
        assert_eq!(
            (faults.len(), &*faults[0].system, faults[0].kind),
            (1, "native/c", FaultKind::Data)
        );
        assert_contains(
            &faults[0].message,
            "field `name` of `thing` is unique, and entity 1 has 7",
        );
        assert_eq!(column(&host, "thing", "rank"), [1]);
    }
}

#[test]
fn a_run_may_swap_keys_and_any_number_may_have_the_default() {
    let swap = native("swap", |spec| {
        let things = spec.column(thing().unique("name"), Mode::Write);
        move |batch| batch.update_column(things, <[Thing]>::reverse)
    });
    let mut host = game([swap], "").build().unwrap();
    for name in [1, 0, 0, 2] {
        host.spawn(&json!({"thing": {"name": name}})).unwrap();
    }
    run(&mut host, 1);
    assert_eq!(column(&host, "thing", "name"), [2, 0, 0, 1]);

    let taken = host.spawn(&json!({"thing": {"name": 2}})).unwrap_err().to_string();
    assert_contains(&taken, "is unique, and entity 1 has 2");
    assert_eq!(host.world().entity_count(), 4);
}

#[test]
fn a_changed_key_counts_as_a_command_and_an_unchanged_one_is_free() {
    let promote = native("promote", |spec| {
        let things = spec.column(thing().index("rank"), Mode::Write);
        move |batch| {
            let count = batch.moment().tick as usize;
            batch.update_column(things, |rows: &mut [Thing]| {
                rows[..count].iter_mut().for_each(|it| it.rank += 1)
            })
        }
    });
    let mut host = game([promote], "limits.commands_per_run = 3").build().unwrap();
    for _ in 0..10 {
        host.spawn(&json!({"thing": {}})).unwrap();
    }
    let fault = next_fault(&mut host);
    assert_eq!(fault.tick, 4);
    assert_contains(&fault.message, "3 commands and changes of indexed fields");
}

#[test]
fn a_deploy_cannot_make_a_field_unique_over_rows_that_share_a_value() {
    let mut host = game([], "").plugin("quest", quest("old")).build().unwrap();
    let [_, twin] = [(); 2].map(|()| host.spawn(&json!({"quest.bag": {"motto": "hi"}})).unwrap());
    let unique = Deploy::new().plugin("quest", quest("unique"));
    assert_contains(
        &host.deploy(&unique).unwrap_err().reason,
        "entities 1 and 2 both have \"hi\" in `motto`",
    );
    run(&mut host, 1);

    host.set_component(twin, "quest.bag", &json!({"motto": "ho"})).unwrap();
    host.deploy(&unique).unwrap();
    assert!(host.set_component(twin, "quest.bag", &json!({"motto": "hi"})).is_err());
}

#[test]
fn a_mod_searches_the_games_indexes_adds_one_by_grant_and_makes_none_unique() {
    let with_mod = |build: &str, view: tickwright::View, config: &str| {
        let game_system = native("game", |spec| {
            spec.spawns([view]);
            |_| Ok(())
        });
        let mut host = game([game_system], config).build().unwrap();
        host.deploy(&Deploy::new().plugin("quest", quest(build))).map_err(|it| it.reason)
    };
    let granted = "sandbox.limited.quest.grants = ['thing']";
    assert_eq!(with_mod("searches", thing().index("rank"), LIMITED), Ok(()));
    assert_contains(
        &with_mod("searches", thing(), LIMITED).unwrap_err(),
        "[sandbox.limited.quest]\ngrants = [\"thing\"]",
    );
    assert_eq!(with_mod("searches", thing(), granted), Ok(()));
    assert_contains(
        &with_mod("constrains", thing(), granted).unwrap_err(),
        "would make `rank` unique",
    );
    assert_eq!(with_mod("constrains", thing().unique("rank"), LIMITED), Ok(()));
}
