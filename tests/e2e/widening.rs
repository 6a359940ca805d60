//! Fields that grow with no migration, beside a plugin that was built before.

use serde_json::json;
use tickwright::Deploy;

use crate::support::{things::*, *};

#[test]
fn an_older_plugin_goes_on_working_and_destroys_nothing_that_it_cannot_see() {
    let mut host = game([], "").plugin("old", quest("old")).build().unwrap();
    let first = json!({"gold": 7, "motto": "hi", "items": [{"kind": "bow", "count": 9}]});
    let first = host.spawn(&json!({"quest.bag": first})).unwrap();
    host.deploy(&Deploy::new().plugin("new", quest("new"))).unwrap();

    let item = |kind, count, wear: Option<u16>| json!({"kind": kind, "count": count, "wear": wear});
    let bag = |count| {
        let items = [item("wand", count, Some(3)), item("bow", 1, None), item("sword", 2, Some(4))];
        json!({"gold": 100_000, "motto": "héllo", "items": items})
    };
    let second = host.spawn(&json!({"quest.bag": bag(9)})).unwrap();
    run(&mut host, 2);
    let has_worn = |host: &tickwright::Host, count| {
        let bags = [first, second].map(|it| host.world().component(it, "quest.bag").unwrap());
        assert_eq!(
            bags,
            [json!({"gold": 7, "motto": "hi", "items": [item("bow", count, None)]}), bag(count)]
        );
        assert_eq!(resource(host, "quest.seen"), json!({"richest": 255, "with_seven": id(first)}));
    };
    has_worn(&host, 7);

    // Without the build that widened them, the types stay wide.
    let mut host =
        game([], "").plugin("old", quest("old")).restore(through_bytes(&host)).build().unwrap();
    run(&mut host, 2);
    has_worn(&host, 5);
}

#[test]
fn the_order_of_deploys_does_not_decide_the_types() {
    let types = |order: [&str; 2]| {
        let mut host = game([], "").plugin(order[0], quest(order[0])).build().unwrap();
        host.deploy(&Deploy::new().plugin(order[1], quest(order[1]))).unwrap();
        let bag = host.world().schemas().into_iter().find(|it| it.name == "quest.bag").unwrap();
        let mut fields: Vec<_> =
            bag.fields.iter().map(|it| format!("{} = {}", it.ty, it.default)).collect();
        fields.sort();
        fields
    };
    let items = "list<struct{kind: enum{sword, wand, bow}, count: u8, wear: option<u16>}, 8> = []";
    assert_eq!(types(["old", "new"]), [items, "string<8> = \"\"", "u32 = 5"]);
    assert_eq!(types(["new", "old"]), types(["old", "new"]));
}

#[test]
fn check_lists_what_a_deploy_widens_and_who_would_misread_a_variant() {
    let (dir, state) = (folder(&[], ""), tempfile::tempdir().unwrap());
    let host = game([], "").plugin("old", quest("old")).build().unwrap();
    tickwright::StateDir::open(state.path()).unwrap().save(&host.snapshot(), 1).unwrap();
    for build in ["old", "new"] {
        std::fs::write(dir.path().join(format!("{build}.wasm")), quest(build)).unwrap();
    }
    let said = tickwright(&[&"check", &dir.path(), &"--snapshot", &state.path()]).stdout;
    assert_contains(&said, "wider: quest.bag:gold, from u8 to u32");
    assert_contains(&said, "the variant `wand`, which plugin `old` lacks and reads as `sword`");
}
