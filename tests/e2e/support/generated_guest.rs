//! Plugins whose declarations a test chooses as it runs.

use std::{fmt::Write, sync::LazyLock};

use tickwright::FieldType;
use wit_component::{ComponentEncoder, StringEncoding};
use wit_parser::{Resolve, WorldId};

use super::repository;

/// What a system does with its one view in each run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Spawn,
    Read,
    /// Filters by change.
    Watch,
    /// Adds 1 to every byte, as do the next four.
    Write,
    Migrate,
    MigrateResource,
    WriteResource,
    WritePrivate,
    Emit,
    Consume,
    /// Puts it on those entities with this component that lack it, and whose ids have all bits of the mask.
    Insert {
        on: &'static str,
        mask: u64,
    },
    /// Looks for the nearest that has it.
    Search,
}

#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    pub ty: String,
    pub is_required: bool,
    pub was: Option<String>,
}

#[derive(Clone, Debug)]
pub struct System {
    pub action: Action,
    pub data: String,
    pub fields: Vec<Field>,
    /// How many times a run does it.
    pub times: u32,
    /// About the fuel that each call burns besides.
    pub fuel: u32,
    /// It traps from this tick on.
    pub breaks_at: Option<u64>,
    pub requires: Option<String>,
}

impl System {
    /// Each field is `name:type`, then `?` if it is required, then `<former` if it is renamed.
    pub fn new(action: Action, data: &str, fields: &[&str]) -> Self {
        let field = |text: &&str| {
            let (text, was) = text.split_once('<').map_or((*text, None), |(a, b)| (a, Some(b)));
            let (name, ty) = text.trim_end_matches('?').split_once(':').unwrap();
            let (is_required, was) = (text.ends_with('?'), was.map(String::from));
            Field { name: name.into(), ty: ty.into(), is_required, was }
        };
        let fields = fields.iter().map(field).collect();
        Self {
            action,
            data: data.into(),
            fields,
            times: 1,
            fuel: 0,
            breaks_at: None,
            requires: None,
        }
    }

    pub fn times(self, times: u32) -> Self {
        Self { times, ..self }
    }

    pub fn breaks_at(self, tick: u64) -> Self {
        Self { breaks_at: Some(tick), ..self }
    }

    pub fn requires(self, other: &str) -> Self {
        Self { requires: Some(other.into()), ..self }
    }
}

static WIT: LazyLock<(Resolve, WorldId)> = LazyLock::new(|| {
    let mut resolve = Resolve::default();
    let package = resolve.push_file(repository().join("tests/released/plugin-1.0.0.wit")).unwrap();
    let world = resolve.select_world(&[package], None).unwrap();
    (resolve, world)
});

/// The first page of memory has the strings, the second is all ones, and the third takes lists.
const ONES: usize = 1 << 16;
const LISTS: usize = 2 << 16;
const ZEROS: usize = 7 << 16;
const RESULT: usize = ONES - 16;

fn repeated(times: u32, body: &str) -> String {
    format!(
        "(local.set $left (i32.const {times}))
         (block (loop (br_if 1 (i32.eqz (local.get $left))) {body}
           (local.set $left (i32.sub (local.get $left) (i32.const 1))) (br 0)))"
    )
}

/// The systems are named after their actions and places, such as `Spawn0`.
pub fn generated_guest(systems: &[System]) -> Vec<u8> {
    let (mut strings, mut declare, mut run) = (String::new(), String::new(), String::new());
    let mut text = |text: &str| {
        strings.push_str(text);
        format!("(i32.const {}) (i32.const {})", strings.len() - text.len(), text.len())
    };
    for (index, System { action, data, fields, times, fuel, breaks_at, requires }) in
        systems.iter().enumerate()
    {
        let (mut members, mut size) = (String::new(), 0);
        for Field { name, ty, is_required, was } in fields {
            let place = format!("(local.get $view) {} {} (i32.const {size})", text(name), text(ty));
            members += &match is_required {
                true => format!("(call $require {place})"),
                false => format!("(call $define {place} (i32.const 0) (i32.const 0))"),
            };
            if let Some(former) = was {
                write!(
                    members,
                    "(call $renamed (local.get $view) {} {})",
                    text(name),
                    text(former)
                )
                .unwrap();
            }
            size += ty.parse::<FieldType>().unwrap().size();
        }
        let (system, view) = ("(local.get $system)", "(local.get $view)");
        let (port, ones) = ("(i32.const 0)", format!("(i32.const {ONES}) (i32.const {size})"));
        let column = |mode| format!("(call $column {system} {view} (i32.const {mode}) {port})");
        let (rows, value) = (format!("{port} (i32.const {RESULT})"), RESULT + 4);
        let bump_column = format!(
            "(call $read-column {rows}) (call $write-column {port} (call $bump (i32.const {value})))"
        );
        let bump_value = format!(
            "(call $read-value {rows}) (call $write-value {port} (call $bump (i32.const {RESULT})))"
        );
        let (kind, access, body) = match action {
            Action::Spawn => (
                0,
                format!(
                    "(i32.store (i32.const {RESULT}) {view}) (call $spawns {system} (i32.const {RESULT}) (i32.const 1))"
                ),
                format!("(call $spawn {port} (i32.const 1) {ones} (i32.const {RESULT}))"),
            ),
            Action::Watch => (0, format!("(call $changed {system} {view})"), String::new()),
            Action::Read => (0, column(0), String::new()),
            Action::Write => (0, column(2), bump_column),
            Action::Migrate => {
                (0, format!("(call $migration {system}) {}", column(2)), bump_column)
            }
            Action::MigrateResource => (
                1,
                format!("(call $migration {system}) (call $shared {system} {view} (i32.const 2))"),
                bump_value,
            ),
            Action::WriteResource => {
                (1, format!("(call $shared {system} {view} (i32.const 2))"), bump_value)
            }
            Action::WritePrivate => (1, format!("(call $private {system} {view})"), bump_value),
            Action::Emit => (
                2,
                format!("(call $emits {system} {view})"),
                format!("(call $emit {port} (i32.const 1) {ones})").repeat(2),
            ),
            Action::Consume => {
                (2, format!("(call $consumes {system} {view} (i32.const 1))"), String::new())
            }
            Action::Insert { on, mask } => (
                0,
                format!(
                    "(drop (call $inserts {system} {view})) (drop (call $without {system} {view}))
                     (local.set $view (call $view (i32.const 0) {} (i32.const 0))) (call $require-name {view})
                     (drop (call $with {system} {view})) (call $entities {system})",
                    text(on)
                ),
                format!("(call $insert-all (i64.const {mask}) (i32.const {size}))"),
            ),
            Action::Search => (
                0,
                format!("(call $nearby {system} {view} (i32.const 0))"),
                format!("(call $near {port} (i64.const 0) (i32.const {ZEROS}) (i32.const 1) (f64.const 1) (i32.const 1) (i32.const {}))", RESULT - 32),
            ),
        };
        let action = format!("{action:?}");
        let (name, data) =
            (text(&format!("{}{index}", action.split(' ').next().unwrap())), text(data));
        if let Some(other) = requires {
            write!(members, "(call $requires {system} {})", text(other)).unwrap();
        }
        let (breaks_at, steps) = (breaks_at.unwrap_or(u64::MAX), fuel / 8);
        let body = format!(
            "(if (i64.ge_u (call $tick) (i64.const {breaks_at})) (then unreachable))
             {} {}",
            repeated(steps, ""),
            repeated(*times, &body)
        );
        writeln!(
            declare,
            "(local.set $system (call $system {name}))
             (local.set $view (call $view (i32.const {kind}) {data} (i32.const {size})))
             {members} {access} drop"
        )
        .unwrap();
        writeln!(run, "(if (i32.eq (local.get 0) (i32.const {index})) (then {body}))").unwrap();
    }

    let import = |(interface, function, id, params, results): (&str, &str, &str, usize, usize)| {
        let (params, results) = (" i32".repeat(params), " i32".repeat(results));
        format!(
            r#"(import "tickwright:plugin/{interface}@1.0.0" "{function}" (func ${id} (param{params}) (result{results})))"#
        )
    };
    let imports = [
        ("declarations", "[constructor]view", "view", 4, 1),
        ("declarations", "[method]view.define", "define", 8, 0),
        ("declarations", "[method]view.require", "require", 6, 0),
        ("declarations", "[method]view.renamed-from", "renamed", 5, 0),
        ("declarations", "[constructor]system", "system", 2, 1),
        ("declarations", "[method]system.migration", "migration", 1, 0),
        ("declarations", "[method]system.column", "column", 4, 1),
        ("declarations", "[method]system.changed", "changed", 2, 1),
        ("declarations", "[method]system.spawns", "spawns", 3, 1),
        ("declarations", "[method]system.shared-resource", "shared", 3, 1),
        ("declarations", "[method]system.private-resource", "private", 2, 1),
        ("declarations", "[method]system.emits", "emits", 2, 1),
        ("declarations", "[method]system.consumes", "consumes", 3, 1),
        ("declarations", "[method]view.require-name", "require-name", 1, 0),
        ("declarations", "[method]system.requires", "requires", 3, 0),
        ("declarations", "[method]system.entities", "entities", 1, 1),
        ("declarations", "[method]system.with", "with", 2, 1),
        ("declarations", "[method]system.without", "without", 2, 1),
        ("declarations", "[method]system.inserts", "inserts", 2, 1),
        ("declarations", "[method]system.nearby", "nearby", 3, 1),
        ("data", "entities", "ids", 2, 0),
        ("commands", "insert", "insert", 5, 0),
        ("data", "read-column", "read-column", 2, 0),
        ("data", "write-column", "write-column", 3, 0),
        ("data", "read-value", "read-value", 2, 0),
        ("data", "write-value", "write-value", 3, 0),
        ("events", "emit", "emit", 4, 0),
        ("commands", "spawn", "spawn", 5, 0),
    ]
    .map(import)
    .concat();
    let export = r#"export "tickwright:plugin/systems@1.0.0"#;
    let mut module = wat::parse_str(format!(
        r#"(module {imports}
          (import "tickwright:plugin/context@1.0.0" "tick" (func $tick (result i64)))
          (import "tickwright:plugin/space@1.0.0" "near" (func $near (param i32 i64 i32 i32 f64 i32 i32)))
          (memory (export "memory") 8)
          (data (i32.const 0) "{strings}")
          (func (export "cabi_realloc") (param i32 i32 i32 i32) (result i32) (i32.const {LISTS}))
          (func $bump (param $list i32) (result i32 i32) (local $at i32)
            (local.set $at (i32.load offset=4 (local.get $list)))
            (block (loop
              (br_if 1 (i32.eqz (local.get $at)))
              (local.set $at (i32.sub (local.get $at) (i32.const 1)))
              (i32.store8 offset={LISTS} (local.get $at)
                (i32.add (i32.load8_u offset={LISTS} (local.get $at)) (i32.const 1)))
              (br 0)))
            (i32.const {LISTS}) (i32.load offset=4 (local.get $list)))
          (func $insert-all (param $mask i64) (param $size i32) (local $at i32)
            (call $ids (i32.const 3) (i32.const {RESULT}))
            (local.set $at (i32.shl (i32.load offset=4 (i32.const {RESULT})) (i32.const 3)))
            (block (loop
              (br_if 1 (i32.eqz (local.get $at)))
              (local.set $at (i32.sub (local.get $at) (i32.const 8)))
              (if (i64.eq (i64.and (i64.load offset={LISTS} (local.get $at)) (local.get $mask)) (local.get $mask))
                (then (call $insert (i32.const 0) (i32.add (local.get $at) (i32.const {LISTS})) (i32.const 1)
                  (i32.const {ONES}) (local.get $size))))
              (br 0))))
          (func ({export}#declare") (local $system i32) (local $view i32) {declare})
          (func ({export}#run") (param i32 i32 f32) (local $left i32) {run})
          (func $fill (memory.fill (i32.const {ONES}) (i32.const 1) (i32.const 32768)))
          (start $fill)
          (func ({export}#should-run") (param i32 f32) (result i32) (i32.const 1))
          (func ({export}#count-chunks") (param i32 f32) (result i32) (i32.const 1)))"#
    ))
    .unwrap();
    wit_component::embed_component_metadata(&mut module, &WIT.0, WIT.1, StringEncoding::UTF8)
        .unwrap();
    ComponentEncoder::default().module(&module).unwrap().encode().unwrap()
}
