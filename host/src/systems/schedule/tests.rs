use super::*;
use crate::{
    data::schema::View,
    systems::api::{Mode, NativeProgram, SystemSpec},
};

/// Systems from lines such as `plugin/name w:position r:velocity after:other`.
fn declare(lines: &[&str]) -> Vec<Declared> {
    let program = NativeProgram::of(Vec::new()).1;
    let system = |(line, text): (u32, &&str)| {
        let mut words = text.split(' ');
        let (plugin, name) = words.next().unwrap().split_once('/').unwrap();
        let mut spec = SystemSpec::new(name);
        spec.source("game.rs", line, name);
        for (key, value) in words.map(|word| word.split_once(':').unwrap()) {
            match key {
                "r" => _ = spec.lookup(View::component(value), Mode::Read),
                "s" => _ = spec.lookup(View::component(value), Mode::Snapshot),
                "w" => _ = spec.lookup(View::component(value), Mode::Write),
                "emit" => _ = spec.emits(View::event(value)),
                "take" => _ = spec.consumes(View::event(value), None),
                "after" => _ = spec.after(value),
                "before" => _ = spec.before(value),
                "requires" => _ = spec.requires(value),
                "phase" => _ = spec.phase(value),
                "every" => _ = spec.tick_divisor(value.parse().unwrap()),
                "throttled" => _ = spec.throttled_tick_divisor(value.parse().unwrap()),
                "offset" => _ = spec.tick_offset(value.parse().unwrap()),
                _ => panic!("{key}"),
            }
        }
        Declared::all_of(plugin, vec![spec], &program).unwrap()
    };
    (1..).zip(lines).flat_map(system).collect()
}

fn planned(lines: &[&str]) -> Plan {
    plan(declare(lines), &Config::default(), &mut Offsets::new()).unwrap().0
}

fn refusal(lines: &[&str]) -> String {
    let strict = "schedule.strict = true".parse().unwrap();
    plan(declare(lines), &strict, &mut Offsets::new())
        .err()
        .map(|rejection| rejection.reason)
        .unwrap_or_default()
}

fn edges(plan: &Plan) -> Vec<String> {
    let name = |index: usize| &plan.systems[index].name;
    plan.edges
        .iter()
        .map(|edge| format!("{} {} {}", name(edge.from), name(edge.to), edge.reason.kind()))
        .collect()
}

fn note_kinds(plan: &Plan) -> Vec<NoteKind> {
    plan.notes.iter().map(|note| note.kind).collect()
}

#[test]
fn writers_precede_readers_and_producers_their_consumers() {
    let plan = planned(&["p/a r:x take:e", "p/b w:x", "p/c emit:e", "p/d s:x"]);
    assert_eq!(edges(&plan), ["p/b p/a access", "p/c p/a event"]);
    assert_eq!(plan.notes, []);
}

#[test]
fn across_phases_the_earlier_goes_first_but_only_if_they_share_something() {
    let plan = planned(&["p/a w:x emit:e phase:last", "p/b r:x phase:first", "p/c w:y take:e"]);
    assert_eq!(edges(&plan), ["p/b p/a phase"]);
    assert_eq!(plan.systems.iter().map(|it| &*it.name).collect::<Vec<_>>(), ["p/b", "p/c", "p/a"]);
    assert_eq!(note_kinds(&plan), [NoteKind::TickBehind]);
}

#[test]
fn an_event_edge_wins_over_an_access_edge_and_an_explicit_edge_over_both() {
    let lines = ["p/a w:x take:e", "p/b r:x emit:e"];
    assert_eq!(edges(&planned(&lines)), ["p/b p/a event"]);
    assert_eq!(note_kinds(&planned(&lines)), [NoteKind::EdgeLeftOut]);
    assert!(
        refusal(&lines).contains("`p/b` (game.rs:2) reads `x` before `p/a` (game.rs:1) writes it")
    );

    let settled = ["p/a w:x take:e before:b", "p/b r:x emit:e"];
    assert_eq!(edges(&planned(&settled)), ["p/a p/b before"]);
    assert_eq!(refusal(&settled), "");
}

#[test]
fn rival_writers_follow_one_order_by_name() {
    let lines = ["p/c w:x", "p/a w:x after:d", "p/b w:x", "p/d"];
    assert_eq!(edges(&planned(&lines)), ["p/b p/c conflict", "p/c p/a conflict", "p/d p/a after"]);
    assert!(refusal(&lines).contains("both write `x`"));
}

#[test]
fn a_bare_name_means_a_sibling_and_failing_that_a_plugin() {
    let plan = planned(&[
        "a/regen after:b",
        "b/one",
        "b/regen after:one",
        "b-side/x",
        "c/y after:b/regne",
    ]);
    assert_eq!(
        edges(&plan),
        ["b/one b/regen after", "b/one a/regen after", "b/regen a/regen after"]
    );
    assert!(plan.notes[0].message.ends_with("which is not loaded; did you mean `b/regen`?"));
}

#[test]
fn a_cycle_is_printed_whole() {
    assert_eq!(
        refusal(&["p/a after:q/c", "p/b requires:a before:q", "q/c", "q/d"]),
        "these orderings form a cycle; drop one of them:\n  \
         `p/a` (game.rs:1) runs after `q/c`\n  \
         `p/b` (game.rs:2) requires `p/a`\n  \
         `p/b` (game.rs:2) runs before `q/c`"
    );
    assert!(refusal(&["p/a after:p/a"]).ends_with("`p/a` (game.rs:1) runs after `p/a`"));
}

#[test]
fn refusals_name_the_systems_their_lines_and_a_remedy() {
    assert_eq!(
        refusal(&["p/a", "p/a"]),
        "system `p/a` (game.rs:2): it has the same name as `p/a` (game.rs:1); rename one"
    );
    assert!(refusal(&["p/a phase:updaet"]).ends_with("did you mean `update`?"));
    assert!(
        refusal(&["p/a requires:zzz"])
            .ends_with("which is not loaded; add its plugin, or use `after`")
    );
    assert!(
        refusal(&["p/a after:b", "p/b phase:last"]).contains("its phase `last` follows `update`")
    );
}

/// The offsets in name order, and the kinds of the notes.
fn offsets(lines: &[&str], remembered: &mut Offsets) -> (Vec<Option<u32>>, Vec<NoteKind>) {
    let mut plan = plan(declare(lines), &Config::default(), remembered).unwrap().0;
    plan.systems.sort_by_key(|system| system.name.clone());
    (plan.systems.iter().map(|system| system.offset).collect(), note_kinds(&plan))
}

#[test]
fn automatic_offsets_spread_systems_over_the_ticks() {
    let lines = ["p/a every:2", "p/b every:4", "p/c throttled:4", "p/d every:4 offset:2", "p/e"];
    let (offsets, notes) = offsets(&lines, &mut Offsets::new());
    assert_eq!((offsets, notes), (vec![Some(1), Some(0), Some(0), Some(2), None], vec![]));
}

#[test]
fn gated_systems_with_a_direct_edge_share_an_offset_below_all_their_gates() {
    let lines = [
        "p/a every:8",
        "p/b every:8 emit:e",
        "p/c every:8 throttled:2 take:e",
        "p/d after:c",
        "p/e every:8 after:d",
    ];
    assert_eq!(offsets(&lines, &mut Offsets::new()).0, [Some(0), Some(1), Some(1), None, Some(2)]);
}

#[test]
fn an_offset_never_moves_and_a_newcomer_takes_its_first_neighbours() {
    let mut remembered = Offsets::new();
    assert_eq!(
        offsets(&["p/x every:4", "p/y every:4", "p/z every:4"], &mut remembered).0,
        [0, 1, 2].map(Some)
    );
    assert_eq!(offsets(&["p/z every:4"], &mut remembered).0, [Some(2)]);
    let joined = ["p/a every:4 after:z after:y", "p/y every:4", "p/z every:4"];
    assert_eq!(
        offsets(&joined, &mut remembered),
        ([1, 1, 2].map(Some).into(), vec![NoteKind::OffsetMismatch])
    );
    assert_eq!(offsets(&["p/z every:2"], &mut remembered).0, [Some(0)], "unless it no longer fits");
}
