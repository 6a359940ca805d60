//! Typed commands and messages.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tickwright::{
    Audience, Deploy, Entity, Failure, HookFallback, Mode, NativeSystem, SystemSpec, View,
};
use tickwright_client::{Event, SendError};

use super::tavern;
use crate::support::{
    wire::{PERFECT, Wire},
    *,
};

type Log = Arc<Mutex<Vec<Vec<u64>>>>;

fn order(fields: &[&str]) -> View {
    let view = View::event("order").define("player", Entity::NONE);
    fields.iter().fold(view, |view, name| view.define(name, 0u64)).from_clients()
}

/// Logs each event's words, and fails on one whose last is 13.
fn taker<const WORDS: usize>(name: &str, view: View, log: &Log) -> NativeSystem {
    let (mut spec, log) = (SystemSpec::new(name), log.clone());
    let events = spec.consumes(view, None);
    spec.native(move |batch| {
        let events = batch.events::<[u64; WORDS]>(events)?;
        if events.iter().any(|it| it[WORDS - 1] == 13) {
            return Err(Failure::new("that is unlucky"));
        }
        log.lock().unwrap().extend(events.iter().map(|it| it.to_vec()));
        Ok(())
    })
}

/// A report with one input.
fn report(sequence: u8, number: u8, bytes: &[u8]) -> Vec<u8> {
    [&[1; 1][..], &[0; 10], &[sequence, number, bytes.len() as u8], bytes].concat()
}

#[test]
fn a_command_that_is_unsound_costs_its_sender_the_seat_and_reaches_no_system() {
    let ty = |text: &str| text.parse().unwrap();
    let cases: [(&str, &[u8], &[u8]); 8] = [
        ("f32", &1.5f32.to_le_bytes(), &f32::NAN.to_le_bytes()),
        ("f64", &1.5f64.to_le_bytes(), &f64::INFINITY.to_le_bytes()),
        ("bool", &[1], &[2]),
        ("enum{a, b}", &[1], &[2]),
        ("string<2>", &[2, 0xc3, 0xa9], &[1, 0xc3]),
        ("list<u8, 2>", &[2, 7, 7], &[3, 7, 7, 7]),
        ("option<u16>", &[1, 7, 0], &[1, 7]),
        ("u8", &[7], &[7, 7]),
    ];
    for (text, sound, unsound) in cases {
        let log = Log::default();
        let sender = View::event("order").require::<Entity>("player");
        let mut spec = SystemSpec::new("declare");
        spec.consumes(order(&[]).define_as("value", ty(text)), None);
        let mut wire = Wire::new(
            builder(&[], "")
                .system(spec.native(|_| Ok(())))
                .system(taker::<1>("take", sender, &log)),
            1,
        );
        let ann = wire.join("ann", PERFECT);
        wire.remotes[0].connection.receive(&report(1, 1, sound));
        wire.run(1);
        wire.remotes[0].connection.receive(&report(2, 1, unsound));
        wire.run(1);
        assert_eq!(*log.lock().unwrap(), [[ann.0]], "{text}");
        assert!(
            matches!(wire.remotes[0].events.last(), Some(Event::Closed { reason, .. }) if reason == "protocol"),
            "{text}"
        );
    }
}

#[test]
fn the_client_refuses_what_the_server_would() {
    let mut wire = Wire::new(tavern(""), 1);
    wire.join("ann", PERFECT);
    let session = &mut wire.remotes[0].session;
    let step = |extra: Value| {
        let mut fields = json!({"dx": 1, "join": 0, "hide": false, "show": false});
        fields.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
        fields
    };
    for (extra, why) in [
        (json!({"dx": 1e60}), "field `dx` of `tavern.step` must fit the type f32"),
        (json!({"hide": null}), "field `hide` of `tavern.step` must fit the type bool"),
        (json!({"player": 1}), r#"is not among its fields, ["dx", "hide", "join", "show"]"#),
    ] {
        assert_contains(
            &session.send_named("tavern.step", &step(extra)).unwrap_err().to_string(),
            why,
        );
    }
    assert_eq!(
        session.send_named("tavern.heard", &json!({})),
        Err(SendError::UnknownCommand("tavern.heard".into()))
    );
    assert_eq!(
        (session.send_raw(&[0; 1025]), session.send_raw(&[0; 1024])),
        (Err(SendError::TooBig), Ok(1))
    );
}

#[test]
fn a_command_on_its_way_survives_a_deploy_that_changes_it() {
    let mut wire = Wire::new(builder(&[], "").plugin("spy", variant("spy", "clerk")), 1);
    wire.join("ann", PERFECT);
    wire.remotes[0].send("spy.order", json!({"gone": 1, "kept": 2}));
    wire.host.deploy(&Deploy::new().plugin("spy", variant("spy", "new-clerk"))).unwrap();
    wire.run(2);
    wire.remotes[0].send("spy.order", json!({"added": 3, "kept": 4}));
    wire.run(2);
    assert_eq!(resource(&wire.host, "spy.book")["orders"], json!([[0, 2], [3, 4]]));
    assert_eq!(wire.remotes[0].view().last_input(), 2);
}

#[test]
fn a_command_that_makes_a_system_fault_is_blamed_on_its_sender_whoever_it_names() {
    let (log, view) = (Log::default(), View::event("order").define("accused", Entity::NONE));
    let view = view.define("player", Entity::NONE).define("number", 0u64).from_clients();
    let mut wire = Wire::new(builder(&[], "").system(taker::<3>("take", view, &log)), 1);
    let [_, bob] = ["ann", "bob"].map(|key| wire.join(key, PERFECT));
    wire.remotes[0].send("order", json!({"accused": bob.0, "number": 13}));
    wire.pass();
    let set_aside = (0..100).find_map(|_| wire.host.tick().faults.first()?.set_aside.clone());
    assert_eq!(set_aside.unwrap().key.as_deref(), Some("ann"));
}

#[test]
fn a_flood_of_one_command_waits_at_the_door_and_holds_up_no_other_player() {
    let (log, mut slow) = (Log::default(), SystemSpec::new("slow"));
    slow.tick_divisor(4)
        .consumes(View::event("chat").define("player", Entity::NONE).from_clients(), Some(8));
    let builder = builder(&[], "events = { queue_length = 16, per_run = 16 }");
    let mut wire = Wire::new(
        builder.system(slow.native(|_| Ok(()))).system(taker::<2>("take", order(&["n"]), &log)),
        1,
    );
    let [_, bob] = ["ann", "bob"].map(|key| wire.join(key, PERFECT));
    for _ in 0..100 {
        wire.remotes[0].send("chat", json!({}));
    }
    wire.remotes[1].send("order", json!({"n": 1}));
    wire.run(2);
    assert_eq!(*log.lock().unwrap(), [[bob.0, 1]]);
    assert!(wire.remotes[0].view().last_input() <= 8);
    for _ in 0..60 {
        assert_eq!(wire.host.tick().dropped_events, 0);
        wire.pass();
    }
    assert_eq!(wire.remotes[0].view().last_input(), 100);
}

fn news(audience: Audience) -> View {
    View::event(format!("to-{audience}"))
        .define("who", Entity::NONE)
        .replicate("", audience)
        .about("who")
}

#[test]
fn a_message_goes_to_the_audience_of_what_it_is_about_even_if_that_is_despawned_with_it() {
    let mut spec = SystemSpec::new("slay");
    let (victims, despawner) = (spec.entities(), spec.despawns());
    spec.with(View::component("doomed"));
    let ports =
        [Audience::Owner, Audience::Nearby, Audience::Everybody].map(|it| spec.emits(news(it)));
    let slay = spec.native(move |batch| {
        for &victim in batch.entities(victims)?.iter() {
            for port in ports {
                batch.emit(port, victim)?;
            }
            batch.despawn(despawner, victim)?;
        }
        Ok(())
    });
    let mut wire = Wire::new(tavern("door.frame_divisor = 100").system(slay), 1);
    let [owner, _, far] = ["owner", "near", "far"].map(|key| wire.join(key, PERFECT));
    wire.run(1);
    for player in [owner, far] {
        wire.set(player, "tavern.spot", json!({"x": 151}));
    }
    let heard = |wire: &mut Wire| {
        wire.run(1);
        let names = wire
            .remotes
            .iter_mut()
            .map(|it| it.take_messages().iter().map(|it| it[0].clone()).collect());
        names.collect::<Vec<Value>>()
    };
    let victim =
        json!({"doomed": {}, "tavern.spot": {"x": 50}, "tickwright.owner": {"player": id(owner)}});
    let gone = wire.spawn(victim.clone());
    let [to_owner, nearby, everybody] = ["to-owner", "to-nearby", "to-everybody"];
    assert_eq!(
        heard(&mut wire),
        [json!([everybody, nearby, to_owner]), json!([everybody, nearby]), json!([everybody])]
    );

    let hidden = wire.spawn(victim);
    wire.set(hidden, "tickwright.visible-only-to", json!({"group": id(far)}));
    assert_eq!(
        heard(&mut wire),
        [json!([everybody, nearby, to_owner]), json!([]), json!([everybody])]
    );

    // Nothing says any more whether it was hidden.
    wire.host.inbox().inject(everybody, &json!({"who": id(gone)})).unwrap();
    wire.host.inbox().inject(to_owner, &json!({"who": id(far)})).unwrap();
    assert_eq!(heard(&mut wire), [json!([]), json!([]), json!([to_owner])]);
}

#[test]
fn a_message_goes_out_as_its_hooks_leave_it_and_also_from_a_timer() {
    let chime = || View::event("chime").define("hour", 0u32).replicate("", Audience::Everybody);
    let mut spec = SystemSpec::new("wind");
    let timers = spec.startup().timers(chime());
    let (now, plain) =
        (spec.emits(chime().allow_hooks(HookFallback::Pass, 0)), View::event("gong"));
    let gongs = spec.timers(plain.define("hour", 0u32).replicate("", Audience::Everybody));
    let wind = spec.native(move |batch| {
        batch.start_timer(timers, 0.1, 3u32)?;
        batch.start_timer(gongs, 0.2, 4u32)?;
        [1u32, 2].into_iter().try_for_each(|hour| batch.emit(now, hour))
    });
    let mut spec = SystemSpec::new("muffle");
    let chimes = spec.hooks(chime());
    let muffle = spec.native(move |batch| {
        batch.revise(chimes, |hour: &mut u32| {
            *hour *= 10;
            *hour != 20
        })
    });
    let mut wire = Wire::new(builder(&[], "").system(wind).system(muffle), 1);
    wire.join("ann", PERFECT);
    wire.run(20);
    let heard = [("chime", 10), ("chime", 30), ("gong", 4)]
        .map(|(name, hour)| json!([name, {"hour": hour}]));
    assert_eq!(wire.remotes[0].take_messages(), heard);
}

#[test]
fn messages_count_against_a_runs_limit_by_how_many_could_get_them() {
    let mut spec = SystemSpec::new("shout");
    let shouts = spec.emits(View::event("shout").replicate("", Audience::Everybody));
    let shout = spec.native(move |batch| (0..4).try_for_each(|_| batch.emit(shouts, ())));
    let mut wire = Wire::new(builder(&[], "limits.messages_per_run = 10").system(shout), 1);
    for key in ["ann", "bob"] {
        wire.join(key, PERFECT);
    }
    wire.run(1);
    assert_eq!(wire.remotes[1].take_messages().len(), 4);
    wire.join("cat", PERFECT);
    assert_contains(&next_fault(&mut wire.host).message, "more than 10 messages");
}

#[test]
fn senseless_or_contested_declarations_are_refused_with_their_remedy() {
    let float = |view: View| view.define("x", 0f32).define("n", 0u8).define("who", Entity::NONE);
    let (component, event) = (|| float(View::component("thing")), || float(View::event("thing")));
    let spot = || View::component("tavern.spot").require::<f32>("x");
    let heard = || View::event("tavern.heard").require::<Entity>("who");
    let cases = [
        (component().precision("x", 0.0), "a precision of 0; make it from"),
        (component().precision("x", f64::NAN), "a precision of NaN"),
        (component().precision("n", 1.0), "field `n` has a precision, but no floats"),
        (component().precision("y", 1.0), "`y`, which is not one of its fields"),
        (
            component().precision("x", 1.0),
            "field `x` of `thing` has a precision, but goes to no client",
        ),
        (component().importance(2.0), "`thing` has an importance, but goes to no client"),
        (component().importance(1000.0), "make it from 0.01 to 100"),
        (component().from_clients(), "only an event can come from clients"),
        (component().about("who"), "only a message is about an entity"),
        (
            spot().precision("", 1.0),
            "a precision of 1 in plugin `native` and of 0.25 in plugin `tavern`",
        ),
        (
            spot().importance(3.0),
            "an importance of 3 in plugin `native` and of 2 in plugin `tavern`",
        ),
        (event().from_clients(), "give it an `entity` field `player`"),
        (event().replicate("", Audience::Nearby), "name the `entity` field that it is `about`"),
        (event().replicate("", Audience::Nearby).about("n"), "`n`, which is no `entity` field"),
        (event().about("who"), "but goes to no client"),
        (event().importance(2.0), "events are never put off"),
        (
            event().replicate("x", Audience::Owner).replicate("n", Audience::Nearby).about("who"),
            "several audiences",
        ),
        (order(&[]).replicate("", Audience::Everybody), "use an event for each way"),
        (
            heard().define("player", Entity::NONE).from_clients(),
            "comes from clients in plugin `native` and goes to them in plugin `tavern`",
        ),
        (
            heard().replicate("", Audience::Everybody),
            "to everybody in plugin `native` and to nearby in plugin `tavern`",
        ),
        (
            View::event("tickwright.player-left").require::<Entity>("player").from_clients(),
            "that event is the host's",
        ),
    ];
    for (view, why) in cases {
        let mut spec = SystemSpec::new("use");
        if format!("{view:?}").contains("kind: Event") {
            spec.consumes(view, None)
        } else {
            spec.lookup(view, Mode::Read)
        };
        assert_contains(&refusal(tavern("").system(spec.native(|_| Ok(())))), why);
    }
}
