//! Guests that go for the host itself, and the traps in wasmtime.

use tickwright::{Deploy, FaultKind, Level, Outcome};

use crate::support::*;

#[test]
fn absurd_declarations_are_refused_by_name_while_the_game_goes_on() {
    let mut host = host(&["counter"], "limits.call_ms = 2000\nlimits.fuel_per_call = 50_000_000");
    let stranger = |build| variant("stranger", build);
    for (bytes, complaint) in [
        (stranger("million"), "more than 256 systems"),
        (stranger("gigabyte"), "1073741824 bytes are over the limit"),
        (stranger("control"), "`a\\n\\u{1b}[2Jb` cannot name a system"),
        (stranger("names"), "more than 1024 components, resources and events"),
        (stranger("handles"), "failed to declare its systems"),
        (stranger("endless"), "perhaps in an endless loop"),
        (text_guest("(func $spin (loop (br 0))) (start $spin)", ""), "perhaps in an endless loop"),
        (text_guest("(memory 65536)", ""), "more than 256 MiB"),
        (text_guest("(table 100000000 funcref)", ""), "more than 256 MiB"),
    ] {
        let rejection = host.deploy(&Deploy::new().plugin("odd", bytes)).unwrap_err();
        assert_eq!(rejection.plugins, ["odd"]);
        assert_contains(&rejection.reason, complaint);
        assert!(!rejection.reason.contains(char::is_control));
        run(&mut host, 1);
    }
    assert_eq!(column(&host, "counter", "count"), [8]);
}

#[test]
fn an_endless_start_up_system_in_a_live_server_gets_no_more_time_than_any_other() {
    let mut host = host(
        &["counter"],
        "limits = { fuel_per_call = 1_000_000_000_000, fuel_per_run = 1_000_000_000_000 }",
    );
    run(&mut host, 1);
    host.deploy(&Deploy::new().plugin("mod", variant("stranger", "staller"))).unwrap();
    let fault = next_fault(&mut host);
    assert_eq!(&*fault.system, "mod/stall");
    assert_contains(&fault.message, "over 80 ms");
    assert_eq!(host.report().system("counter/count").unwrap().outcome, Outcome::Ran);
    assert_eq!(rollback(&mut host).removed, ["mod"]);
}

#[test]
fn faults_do_not_degrade_the_shard() {
    let config = "overload.fuel_per_tick = 100_000\nlimits.fuel_per_call = 5_000_000\nlimits.max_backoff_ticks = 1";
    let mut host = builder(&["counter"], config)
        .plugin("odd", text_guest("", "(loop (br 0))"))
        .build()
        .unwrap();
    for _ in 0..8 {
        assert_eq!(host.tick().faults.len(), 1);
    }
    assert_eq!(host.load_state().level, Level::Normal);
}

#[test]
fn memory_counts_over_all_of_an_instances_memories() {
    // The other memory has one page, so each is within the limit alone.
    let guest = text_guest("(memory 1)", "(drop (memory.grow (i32.const 15)))");
    let mut host = builder(&[], "limits.memory_mb = 1").plugin("odd", guest).build().unwrap();
    assert_eq!(host.tick().faults[0].kind, FaultKind::Memory);
}

#[test]
fn endless_recursion_is_a_fault_also_on_a_thread_with_little_stack() {
    let guest = text_guest("(func $again (call $again) (call $again))", "(call $again)");
    let mut host = builder(&[], "workers = 1").plugin("odd", guest).build().unwrap();
    let small = std::thread::Builder::new().stack_size(128 << 10);
    let fault = small.spawn(move || host.tick().faults[0].clone()).unwrap().join().unwrap();
    assert_contains(&fault.message, "endless recursion");
    assert!(fault.backtrace.len() <= 32);
}

#[test]
fn relaxed_simd_gives_the_same_on_every_processor() {
    // Left to itself, x86 makes 0x80000000 of a NaN.
    let run_body = "(if (i32x4.extract_lane 0 (i32x4.relaxed_trunc_f32x4_s (f32x4.splat (f32.div (f32.sub (local.get 2) (local.get 2)) (f32.const 0))))) (then unreachable))";
    run(&mut builder(&[], "").plugin("odd", text_guest("", run_body)).build().unwrap(), 1);
}

#[test]
fn imports_that_could_not_be_served_are_refused_at_load() {
    for (import, complaint) in [
        (r#"(import "wasi:nn/graph@0.2.0" (instance))"#, "it imports `wasi:nn/graph@0.2.0`"),
        (
            r#"(import "wasi:http/types@0.2.0" (instance (export "gulp" (func (param "a" string) (param "b" string)))))"#,
            "`wasi:http/types#gulp`, which is not in WASI 0.2",
        ),
        (r#"(import "wasi:cli/exit@0.3.0" (instance))"#, "it imports `wasi:cli/exit@0.3.0`"),
        (
            r#"(import "wasi:cli/exit@0.2.0" (instance (export "gulp" (func (param "all" (list u8))))))"#,
            "`gulp`",
        ),
        (
            r#"(import "wasi:sockets/tcp@0.2.0" (instance (export "gulp" (func (param "all" (list u8))))))"#,
            "`wasi:sockets/tcp#gulp`, which is not in WASI 0.2",
        ),
    ] {
        let text = format!(
            r#"(component {import} (core module $m (func (export "f"))) (core instance $i (instantiate $m))
            (func $f (canon lift (core func $i "f")))
            (instance $s (export "declare" (func $f)) (export "run" (func $f)) (export "should-run" (func $f)) (export "count-chunks" (func $f)))
            (export "tickwright:plugin/systems@1.0.0" (instance $s)))"#
        );
        assert_contains(
            &refusal(builder(&[], "").plugin("odd", wat::parse_str(text).unwrap())),
            complaint,
        );
    }
}

#[cfg(unix)]
#[test]
fn a_suspended_process_blames_nobody_and_makes_no_burst() {
    use std::{
        thread::sleep,
        time::{Duration, Instant},
    };

    use rustix::process::Signal;

    // Busy for much of each tick, so that most stops land inside a call.
    let dir = folder(&[], "plugins.mod.fuel = 40_000_000");
    std::fs::write(dir.path().join("mod.wasm"), variant("stranger", "burner")).unwrap();
    let (start, mut server) = (Instant::now(), Server::start(&[&"run", &dir.path()]));
    let stops = [2000, 200, 200, 200, 200, 200].map(Duration::from_millis);
    for stop in stops {
        sleep(Duration::from_millis(53));
        server.signal(Signal::STOP);
        sleep(stop);
        server.signal(Signal::CONT);
    }
    sleep(Duration::from_millis(100));
    let summary = server.interrupt();
    let awake = start.elapsed() - stops.iter().sum::<Duration>();
    assert_eq!(summary["faults"], 0);
    assert!(
        summary["ticks"].as_f64().unwrap() <= awake.as_secs_f64() * 60.0 + 6.0 * stops.len() as f64
    );
    assert!(summary["dropped"].as_u64().unwrap() >= 50);
}
