//! What `check` and `--verify` find.

use std::fs;

use tempfile::TempDir;
use tickwright::{Audience, FaultKind, HookFallback, NoteKind, View, build::Project};

use crate::support::{things::*, *};

#[test]
fn likely_mistakes_are_named_with_what_was_probably_meant() {
    let game_system = native("game", |spec| {
        spec.spawns([thing()]);
        spec.emits(hit());
        |_| Ok(())
    });
    let host = game([game_system], "").plugin("quest", quest("mistakes")).build().unwrap();
    let notes = host.plan().notes.iter().filter(|it| it.kind == NoteKind::LikelyMistake);
    let notes: Vec<&str> = notes.map(|it| &*it.message).collect();
    let expected = [
        ("`quest/crown`", "seems to sum up its query"),
        ("`quest/respawn`", "seems to count its query"),
        ("`hti`, which no system emits", "did you mean `hit`?"),
        ("`thnig`, which no system spawns or inserts", "did you mean `thing`?"),
        ("`quest.belll`, which no system consumes", "did you mean `quest.bell`?"),
        ("`quest.sen`, which no system writes", "did you mean `quest.seen`?"),
        ("`rank` in plugin `native`", "`rnak` in plugin `quest`"),
    ];
    assert_eq!(notes.len(), expected.len(), "{notes:#?}");
    for (note, (subject, remark)) in notes.into_iter().zip(expected) {
        assert_contains(note, subject);
        assert_contains(note, remark);
    }
}

#[test]
fn what_would_leave_players_an_empty_view_is_named() {
    let place = || View::component("game.postion").define("x", 0f32).define("y", 0f32);
    let notes = |views: Vec<View>, settings: &str| {
        let fill = native("fill", |spec| {
            spec.spawns(views);
            |_| Ok(())
        });
        let host = game([fill], settings).build().unwrap();
        host.plan().notes.iter().map(|it| it.message.clone()).collect::<Vec<_>>().join("\n")
    };
    assert_eq!(
        notes(vec![place()], "space.position = 'game.position'"),
        "`space.position` is `game.position`, which no system declares; did you mean `game.postion`?"
    );
    let (seen, settings) =
        (place().replicate("", Audience::Nearby), "space.position = 'game.postion'");
    assert_contains(&notes(vec![seen.clone()], settings), "no system inserts `Observer`");
    assert_eq!(
        notes(vec![seen, View::component("tickwright.observer").require_name()], settings),
        ""
    );
}

#[test]
fn a_misspelt_hook_gets_the_near_name_and_an_unlisted_component_the_authors_line() {
    let striker = native("strike", |spec| {
        spec.emits(hit().allow_hooks(HookFallback::Pass, 0));
        |_| Ok(())
    });
    let misspelt = game([striker], "").plugin("quest", quest("hooks-misspelt"));
    assert_contains(&refusal(misspelt), "did you mean `hit`?");

    let mut host = game([], "").plugin("quest", quest("unlisted")).build().unwrap();
    let fault = next_fault(&mut host);
    assert_contains(&fault.message, "Toy` is not among the components");
    assert_contains(&fault.message, "quest/lib.rs:");
}

#[test]
fn the_template_has_no_warning_counts_past_one_batch_and_says_when_it_lacks_its_plugin_macro() {
    let dir = TempDir::new().unwrap();
    let (project, out) = (dir.path().join("forgotten"), dir.path().join("out"));
    tickwright(&[&"new", &project]);
    let build =
        || Project::new(&project).target_dir(guest_target_dir()).build(&|line| eprintln!("{line}"));
    build().unwrap().write_to(&out).unwrap();
    fs::write(out.join("tickwright.toml"), "plugins.forgotten.count = 3000").unwrap();
    assert!(!tickwright(&[&"check", &out]).stdout.contains("warning"));
    assert_contains(
        &tickwright(&[&"run", &out, &"--sprint", &"--ticks", &"130"]).stderr,
        "3000 entities are moving",
    );

    let source = fs::read_to_string(project.join("src/lib.rs")).unwrap();
    fs::write(project.join("src/lib.rs"), source.replace("plugin!", "// ")).unwrap();
    assert_contains(&build().unwrap_err().to_string(), "`plugin!(");
}

#[test]
fn verify_names_the_system_and_the_data_that_hidden_state_reaches() {
    for (build, system, data) in [
        ("cached-map", "quest/count", "field `winners` of `quest.ballot` on entity"),
        ("rings", "quest/ring_by_memory", "field `number` of `quest.bell`: 1 and then 0"),
        (
            "spawns",
            "quest/spawn_by_memory",
            "giving entity 2 `quest.ballot` {\"winners\":1}, and then",
        ),
    ] {
        let mut host = game([], "").plugin("quest", quest(build)).verify(true).build().unwrap();
        let fault = next_fault(&mut host);
        assert_eq!((fault.kind, &*fault.system), (FaultKind::Verify, system));
        assert_contains(&fault.message, data);
    }
}

#[test]
fn maps_repeat_at_any_worker_count_and_verifying_changes_neither_world_nor_fuel() {
    for build in ["std-map", "sdk-map"] {
        let results = [(1, false), (4, false), (2, true)].map(|(workers, verifies)| {
            let votes = game([], &format!("workers = {workers}")).plugin("quest", quest(build));
            let mut host = votes.verify(verifies).build().unwrap();
            run(&mut host, 20);
            (host.world().digest(), host.report().system("quest/count").unwrap().host_fuel)
        });
        assert_eq!(results, [results[0]; 3], "{build}");
    }
}

#[test]
fn a_verified_run_exits_with_an_error_if_anything_differed() {
    let dir = TempDir::new().unwrap();
    for (build, status) in [("sdk-map", 0), ("std-map", 0), ("cached-map", 1)] {
        fs::write(dir.path().join("quest.wasm"), quest(build)).unwrap();
        let ran = tickwright(&[&"run", &dir.path(), &"--verify", &"--sprint", &"--ticks", &"20"]);
        assert_eq!(
            (ran.status, ran.stderr.contains("do not repeat, in `quest/count`")),
            (status, status == 1)
        );
    }
}
