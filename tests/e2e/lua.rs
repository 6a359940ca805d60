//! What is particular to Lua. `languages` holds it to Rust's digests, and `profiles` has its faults.

use std::{fs, path::Path, process::Command};

use serde_json::json;
use tempfile::TempDir;
use tickwright::Host;

use crate::support::*;

const COUNTER: &str = r#"
local tw = require("tickwright")
local Seen = tw.resource("seen", { text = tw.string(200) })
tw.system("look", { uses = { tw.write(Seen) }, run = function(seen) seen.text = require("look")() end })
"#;

/// A project whose system stores what the module `look` returns a function for.
fn looking(files: &[(&str, &str)]) -> TempDir {
    let dir = TempDir::new().unwrap();
    write_files(&dir.path().join("it"), &[&[("plugin.lua", COUNTER)], files].concat());
    dir
}

fn seen(host: &mut Host) -> String {
    run(host, 1);
    resource(host, "seen")["text"].as_str().unwrap().to_owned()
}

#[test]
fn files_work_as_people_save_them_and_lines_stay_right() {
    let look = "\u{feff}#!/usr/bin/env lua\r\n\r\nlocal function größe() end\r\n";
    let fine = "\u{feff}#!/usr/bin/env lua\r\n\r\nlocal function fail()\r\n  error(require('däta \"x') .. '\\255')\r\nend\r\nreturn fail";
    let dir = looking(&[
        ("look.lua", fine),
        ("däta \"x.lua", "return (require 'wide')"),
        ("unused.lua", look),
    ]);
    let wide = "\u{feff}return 'grüß'".encode_utf16().flat_map(u16::to_le_bytes);
    fs::write(dir.path().join("it/wide.lua"), wide.collect::<Vec<_>>()).unwrap();
    let Some(mut host) = host_of(&dir.path().join("it"), "") else { return };
    let fault = next_fault(&mut host);
    assert_eq!(fault.message, "grüß? at look.lua:4");
    assert_eq!(fault.backtrace, ["fail (look.lua:4)", "run (plugin.lua:4)"]);
}

#[test]
fn a_top_level_that_fails_fails_the_build_with_its_line() {
    let dir = looking(&[("broken.lua", "\nreturn +")]);
    let (project, out) = (dir.path().join("it"), dir.path().join("out"));
    if try_build(&project).is_none() {
        return;
    }
    for (source, complaint) in [
        ("require('broken')", "unexpected symbol near '+' at broken.lua:2"),
        ("\nrequire('socket')", "the project has none of socket.lua, socket/init.lua"),
        (
            "\nlocal n = require('tickwright').tick.number",
            "when the plugin is built at plugin.lua:2",
        ),
        ("\nrequire('tickwright').component(7)", "must be a string, not 7 at plugin.lua:2"),
        ("local function f() return 1 + f() end f()", "stack overflow at plugin.lua:1"),
    ] {
        fs::write(project.join("plugin.lua"), source).unwrap();
        let built = tickwright(&[&"build", &project, &"--out", &out]);
        assert!(built.status == 1 && built.stderr.contains(complaint), "{}", built.stderr);
    }
    fs::write(project.join("plugin.lua"), "").unwrap();
    let empty = builder(&[], "").plugin("it", &try_build(&project).unwrap().plugins()["it"][..]);
    assert_contains(&refusal(empty), "it declares no system; call tw.system");

    fs::write(project.join("huge.lua"), " ".repeat(17 << 20)).unwrap();
    assert_contains(
        &tickwright(&[&"build", &project, &"--out", &out]).stderr,
        "over 16 MiB of Lua",
    );
}

#[test]
fn the_order_of_pairs_and_sorts_and_math_random_depend_on_no_instance() {
    let look = r#"return function()
      local words, rows, text = {}, {}, ""
      for n = 1, 12 do words["w" .. n] = true end
      for word in pairs(words) do text = text .. word end
      for n = 1, 3000 do rows[n] = { id = n, key = n < 2900 and 0 or n % 2 } end
      table.sort(rows, function(a, b) return a.key < b.key end)
      return text .. rows[1].id .. rows[1500].id .. " " .. math.random(1 << 40)
    end"#;
    let dir = looking(&[("look.lua", look)]);
    let of = |config| host_of(&dir.path().join("it"), config);
    let Some(mut first) = of("limits.call_ms = 5000") else { return };
    let (early, late) = (seen(&mut first), seen(&mut first));
    assert!(early != late && early.split(' ').next() == late.split(' ').next(), "{early} {late}");

    let wasm = try_build(&dir.path().join("it")).unwrap().plugins()["it"].clone();
    let mut reloaded = of("limits.call_ms = 5000").unwrap();
    assert_eq!(seen(&mut reloaded), early);
    reloaded
        .deploy(&tickwright::Deploy::new().plugin("it", with_section(&wasm, "other", "")))
        .unwrap();
    assert_eq!(seen(&mut reloaded), late);
    assert_ne!(seen(&mut of("limits.call_ms = 5000\nseed = 1").unwrap()), early);
}

#[test]
fn rows_that_are_kept_stay_whole_while_errors_and_garbage_leave_memory_flat() {
    let source = r#"
      local tw = require("tickwright")
      local Tag = tw.component("tag", { name = tw.string(60), age = tw.u32, marks = tw.list(tw.option(tw.u8), 2) })
      tw.system("make", { startup = true, uses = { tw.spawns(Tag) }, run = function(tags) tags:spawn_many(3) end })
      local kept = {}
      tw.system("age", { uses = { tw.query(tw.write(Tag)) }, run = function(tags)
        for _, tag in tags:each() do
          tag.age, tag.marks = tag.age + 1, { tw.NONE, tag.age % 256 }
          tag.name = ("x"):rep(tag.age % 50) .. tag.age
          kept[tag.age % 97] = tag
        end
        local old = kept[tw.tick.number * 7 % 97]
        assert(not old or old.name == ("x"):rep(old.age % 50) .. old.age and old.age % 97 == tw.tick.number * 7 % 97)
        assert(not pcall(coroutine.wrap(string.gsub), "a", ".", error))
      end })"#;
    let dir = looking(&[("plugin.lua", source)]);
    let Some(mut host) = host_of(&dir.path().join("it"), "") else { return };
    assert_memory_is_flat(&mut host);
    // They are spawned at the end of the first tick.
    assert_eq!(column(&host, "tag", "age"), [99_999; 3]);
}

#[test]
fn with_no_clang_the_first_build_installs_a_compiler() {
    let dir =
        looking(&[("look.lua", "return function() return select(2, pcall(error, _VERSION)) end")]);
    let mut build = command(&[&"build", &dir.path().join("it"), &"--out", &dir.path().join("out")]);
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("no-clang");
    let built = finish(build.env("TICKWRIGHT_CLANG", "none").env("TICKWRIGHT_CACHE", &cache));
    if built.stderr.contains("there is no Python") {
        return report_missing(&built.stderr);
    }
    assert!(built.status == 0 && cache.join("tools/ziglang-0.15.2").is_dir(), "{}", built.stderr);
    let wasm = fs::read(dir.path().join("out/it.wasm")).unwrap();
    assert_eq!(seen(&mut builder(&[], "").plugin("it", wasm).build().unwrap()), "Lua 5.4");
}

#[test]
fn the_language_server_knows_the_types_of_a_games_rows() {
    if Command::new("lua-language-server").arg("--version").output().is_err() {
        return report_missing("there is no lua-language-server");
    }
    let (dir, game) = (TempDir::new().unwrap(), folder(&["guild"], ""));
    let project = dir.path().join("it");
    assert_eq!(
        tickwright(&[&"new", &project, &"--lang", &"lua", &"--game", &game.path()]).status,
        0
    );
    let source = r#"local game = require("game")
---@param heroes tw.Query<GuildHero, GuildItem>
---@param items tw.Lookup<GuildItem>
---@param hits tw.Events<GuildHit>
return function(heroes, items, hits)
  for id, hero, item in heroes:each() do
    print(id + hero.score + item.seal.power + item.runes[1].power, hero.name:upper())
    print(hero.scroe)
    print(items:get(id).sael)
    print(hits[1].amount, hits[1].amonut)
  end
  require("tickwright").system("it", { uses = { game.GuildBoard }, run = print, priority = "top" })
end
"#;
    write_files(&project, &[("typed.lua", source)]);
    let mut check = Command::new("lua-language-server");
    let said =
        finish(check.arg("--check").arg(&project).arg("--logpath").arg(dir.path().join("log")))
            .stdout;
    let mut places: Vec<&str> =
        said.split(".lua:").skip(1).map(|it| it.split(':').next().unwrap()).collect();
    places.sort_by_key(|line| line.parse::<u32>().unwrap());
    places.dedup();
    assert_eq!(places, ["8", "9", "10", "12"], "{said}");
}

#[test]
fn the_recipe_for_a_leaderboard_ranks_heroes() {
    let dir = TempDir::new().unwrap();
    write_files(dir.path(), &[("ranks/plugin.lua", &blocks("recipes.md", "lua")[0])]);
    let Some(mut host) = host_of(&dir.path().join("ranks"), "") else { return };
    for (name, score) in [("ann", 3), ("bob", 9)] {
        host.spawn(&json!({"game.hero": {"name": name, "score": score}})).unwrap();
    }
    run(&mut host, 30);
    assert_eq!(resource(&host, "game.leaders")["names"], json!(["bob", "ann", ""]));
}
