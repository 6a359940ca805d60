//! Whole sets, from native systems. The guest `guild` has them from the SDKs.

use serde_json::json;
use tickwright::{FaultKind, Mode, Outcome, Skip, SystemSpec, View};

use crate::support::{things::*, *};

fn score() -> View {
    View::component("score").define("points", 0u32)
}

fn bonus() -> View {
    View::component("bonus").define("points", 0u32)
}

fn scores(count: u32) -> tickwright::NativeSystem {
    native("fill", |spec| {
        let (plain, lucky) = (spec.startup().spawns([score()]), spec.spawns([score(), bonus()]));
        move |batch| {
            for points in 0..count {
                match points % 1000 {
                    7 => batch.spawn(lucky, &[&points.to_le_bytes(), &[1, 0, 0, 0]])?,
                    _ => batch.spawn(plain, &[&points.to_le_bytes()])?,
                };
            }
            Ok(())
        }
    })
}

#[test]
fn a_set_has_every_match_in_one_call_also_when_there_are_none() {
    let log = Log::new();
    let rank = native("rank", |spec| {
        let (all, (ids, points, bonuses)) = spec.all(|set| {
            (
                set.entities(),
                set.column(score(), Mode::Read),
                set.optional_column(bonus(), Mode::Write),
            )
        });
        let ((plain, _), log) =
            (spec.all(|set| _ = set.with(score()).without(bonus())), log.handle());
        move |batch| {
            let (points, has_bonus) = (batch.column::<u32>(points)?, batch.presence(bonuses)?);
            assert_eq!(batch.entities(ids)?.len(), points.len());
            assert!(points.iter().zip(has_bonus).all(|(points, has)| has == (points % 1000 == 7)));
            log.extend([(batch.count(all)?, batch.count(plain)?, points.iter().max().copied())]);
            batch.update_column(bonuses, |rows: &mut [u32]| {
                rows.iter_mut().zip(points.iter()).for_each(|(bonus, points)| *bonus += points);
            })
        }
    });
    let mut host = game([scores(5000), rank], "").build().unwrap();
    run(&mut host, 2);
    assert_eq!(log.take(), [(0, 0, None), (5000, 4995, Some(4999))]);
    assert_eq!(column(&host, "bonus", "points"), [8, 1008, 2008, 3008, 4008]);
}

#[test]
fn a_set_counts_towards_the_bytes_of_its_run() {
    let reader = native("read", |spec| {
        let (_, points) = spec.all(|set| set.column(score(), Mode::Read));
        move |batch| (0..100).try_for_each(|_| batch.column::<u32>(points).map(drop))
    });
    let mut host = game([scores(5000), reader], "limits.transfer_mb_per_run = 1").build().unwrap();
    let fault = next_fault(&mut host);
    assert_eq!((fault.tick, fault.kind), (1, FaultKind::Quota));
}

#[test]
fn sets_that_would_hide_each_others_writes_are_refused() {
    let try_with = |declare: fn(&mut SystemSpec)| {
        let system = native("it", |spec| {
            declare(spec);
            |_| Ok(())
        });
        game([system], "").build().map(drop).map_err(|it| it.to_string())
    };
    type Declare = fn(&mut SystemSpec);
    let refused: [(Declare, &str); 4] = [
        (
            |it| {
                _ = (
                    it.all(|it| it.column(score(), Mode::Write)),
                    it.all(|it| it.column(score(), Mode::Read)),
                )
            },
            "keep them apart",
        ),
        (
            |it| _ = (it.entities(), it.all(|it| it.column(score(), Mode::Write))),
            "once for each batch",
        ),
        (|it| _ = it.all(|it| _ = it.changed(score())), "cannot filter by change"),
        (|it| _ = it.all(|it| it.despawns()), "takes only ids"),
    ];
    for (declare, why) in refused {
        assert_contains(&try_with(declare).unwrap_err(), why);
    }
    let apart = try_with(|it| {
        it.all(|it| it.with(bonus()).column(score(), Mode::Write));
        it.all(|it| it.without(bonus()).column(score(), Mode::Write));
    });
    assert_eq!(apart, Ok(()));
}

#[test]
fn a_system_that_was_not_called_has_not_run() {
    let idle = native("idle", |spec| {
        spec.with(score());
        |_| Ok(())
    });
    let mut host = game([idle], "").build().unwrap();
    assert_eq!(host.tick().systems[0].outcome, Outcome::Skipped(Skip::Empty));
    host.spawn(&json!({"score": {}})).unwrap();
    assert_eq!(host.tick().systems[0].outcome, Outcome::Ran);
}
