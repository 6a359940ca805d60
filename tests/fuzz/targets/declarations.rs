//! Plugins that make any calls of the interface, with any arguments, and whose files may be damaged.
//!
//! The calls come from the WIT package, so a new function is covered as soon as it is there.

#![no_main]

use std::{fmt::Write, sync::LazyLock};

use arbitrary::{Result, Unstructured};
use tickwright::{Deploy, Host, VirtualClock};
use wit_component::{ComponentEncoder, StringEncoding};
use wit_parser::{
    Function, FunctionKind, Handle, Resolve, Type, TypeDefKind, WorldId,
    abi::{AbiVariant, WasmType},
};

const CONFIG: &str = "workers = 1\nspace.position = 'a'\nservices.a = { url = 'http://127.0.0.1:9', plugins = ['a'] }\n\
    limits = { memory_mb = 16, transfer_mb_per_run = 4, commands_per_run = 5000, compile_mb = 256 }\n[sandbox.limited.b]";
const WORDS: &[&str] = &[
    "a",
    "b",
    "x",
    "y",
    "a/a",
    "last",
    "main",
    "",
    "u8",
    "f32",
    "entity",
    "bool",
    "string<3>",
    "[f32; 2]",
    "list<bool, 2>",
    "enum{a, b}",
    "option<entity>",
    "list<struct{a: u8, b: option<f32>}, 2>",
    "tickwright.child-of",
    "tickwright.owner",
    "parent",
    "tickwright.player-input",
    "tickwright.in-realm",
    "tickwright.realm",
    "tickwright.answer",
    "player",
    "realm",
    "GET",
    "/",
];
const NUMBERS: &[u64] = &[0, 0, 1, 2, 4, 8, 12, 16, 16_384, 1 << 31, u32::MAX as u64, u64::MAX];
/// The first page of memory has the strings and lists, and the rest takes results.
const RESULTS: usize = 1 << 16;
/// Each kind of resource has this many locals, which take its handles in turn.
const HANDLES: usize = 4;

static WIT: LazyLock<(Resolve, WorldId)> = LazyLock::new(|| {
    let mut resolve = Resolve::default();
    let package = resolve.push_str("plugin.wit", include_str!("../../../wit/plugin.wit")).unwrap();
    let world = resolve.select_world(&[package], None).unwrap();
    (resolve, world)
});

#[derive(Default)]
struct Module {
    imports: Vec<String>,
    data: Vec<u8>,
    /// How many views, and how many systems, have been made.
    made: [usize; 2],
}

impl Module {
    fn store(&mut self, bytes: &[u8], items: usize) -> String {
        self.data.resize(self.data.len().next_multiple_of(8), 0);
        self.data.extend_from_slice(bytes);
        format!("(i32.const {}) (i32.const {items})", self.data.len() - bytes.len())
    }

    fn handle(&self, resource: wit_parser::TypeId, back: usize) -> String {
        let kind = usize::from(WIT.0.types[resource].name.as_deref() == Some("system"));
        format!(
            "{}",
            kind * HANDLES
                + (self.made[kind] + HANDLES - 1 - back % self.made[kind].clamp(1, HANDLES))
                    % HANDLES
        )
    }

    fn argument(&mut self, ty: &Type, u: &mut Unstructured<'_>) -> Result<String> {
        let number = |u: &mut Unstructured<'_>| u.choose(NUMBERS).copied();
        Ok(match ty {
            Type::String => {
                let text: &str = if u.ratio(1, 8)? { u.arbitrary()? } else { u.choose(WORDS)? };
                self.store(text.as_bytes(), text.len())
            }
            Type::U64 => format!("(i64.const {})", number(u)?),
            Type::F64 => format!("(f64.reinterpret_i64 (i64.const {}))", u.arbitrary::<u64>()?),
            Type::Id(id) => match &WIT.0.types[*id].kind {
                TypeDefKind::Type(ty) => self.argument(ty, u)?,
                TypeDefKind::Enum(it) => format!("(i32.const {})", u.choose_index(it.cases.len())?),
                TypeDefKind::Handle(Handle::Borrow(it) | Handle::Own(it)) => {
                    format!("(local.get {})", self.handle(*it, u.arbitrary::<u8>()?.into()))
                }
                // Handles are small numbers, and so are the serial numbers of ids.
                _ => {
                    let words: Vec<u32> = (0..u.int_in_range(0..=6)?)
                        .map(|_| u.int_in_range(0..=3))
                        .collect::<Result<_>>()?;
                    let bytes: Vec<u8> = words.iter().flat_map(|it| it.to_le_bytes()).collect();
                    self.store(&bytes, *u.choose(&[bytes.len(), words.len(), 0, 1])?)
                }
            },
            _ => format!("(i32.const {})", number(u)? as u32),
        })
    }

    fn call(
        &mut self,
        interface: &str,
        function: &Function,
        u: &mut Unstructured<'_>,
    ) -> Result<String> {
        let signature = WIT.0.wasm_signature(AbiVariant::GuestImport, function);
        let types = |all: &[WasmType]| -> String {
            let name = |ty: &WasmType| match ty {
                WasmType::I64 | WasmType::PointerOrI64 => " i64",
                WasmType::F32 => " f32",
                WasmType::F64 => " f64",
                _ => " i32",
            };
            all.iter().map(name).collect()
        };
        let (params, results) = (types(&signature.params), types(&signature.results));
        let import = format!(
            r#"(import "{interface}" "{}" (func (param{params}) (result{results})))"#,
            function.name
        );
        if !self.imports.contains(&import) {
            self.imports.push(import.clone());
        }
        let mut call =
            format!("(call {}", self.imports.iter().position(|it| *it == import).unwrap());
        for param in &function.params {
            write!(call, " {}", self.argument(&param.ty, u)?).unwrap();
        }
        if signature.retptr {
            write!(call, " (i32.const {RESULTS})").unwrap();
        }
        Ok(match function.kind {
            FunctionKind::Constructor(resource) => {
                self.made[usize::from(WIT.0.types[resource].name.as_deref() == Some("system"))] +=
                    1;
                format!("(local.set {} {call}))", self.handle(resource, 0))
            }
            _ => format!("{call}){}", " drop".repeat(signature.results.len())),
        })
    }

    /// Calls of the functions that declare, or of the others. The first two declare a view and a system.
    fn calls(&mut self, declares: bool, u: &mut Unstructured<'_>) -> Result<String> {
        let interfaces =
            WIT.0.interfaces.iter().filter(|(_, it)| it.name.as_deref() != Some("systems"));
        let functions: Vec<(String, &Function)> = interfaces
            .filter(|(_, it)| (it.name.as_deref() == Some("declarations")) == declares)
            .flat_map(|(id, it)| {
                it.functions.values().map(move |function| (WIT.0.id_of(id).unwrap(), function))
            })
            .collect();
        let mut chosen: Vec<_> = functions
            .iter()
            .filter(|it| matches!(it.1.kind, FunctionKind::Constructor(_)))
            .collect();
        for _ in 0..u.int_in_range(0..=if declares { 16 } else { 4 })? {
            chosen.push(u.choose(&functions)?);
        }
        chosen.into_iter().map(|(interface, function)| self.call(interface, function, u)).collect()
    }
}

fn plugin(u: &mut Unstructured<'_>) -> Result<Vec<u8>> {
    let mut module = Module::default();
    let (declare, run) = (module.calls(true, u)?, module.calls(false, u)?);
    let data: String = module.data.iter().map(|byte| format!("\\{byte:02x}")).collect();
    let systems =
        WIT.0.interfaces.iter().find(|(_, it)| it.name.as_deref() == Some("systems")).unwrap();
    let export = format!("export \"{}", WIT.0.id_of(systems.0).unwrap());
    let mut core = wat::parse_str(format!(
        r#"(module {} (memory (export "memory") 8) (data (i32.const 0) "{data}")
          (func (export "cabi_realloc") (param i32 i32 i32 i32) (result i32) (i32.const {}))
          ({func}#declare") (local{}) {declare})
          ({func}#run") (param i32 i32 f32) {run})
          ({func}#should-run") (param i32 f32) (result i32) (i32.const 1))
          ({func}#count-chunks") (param i32 f32) (result i32) (i32.const 2)))"#,
        module.imports.concat(),
        RESULTS + 64,
        " i32".repeat(2 * HANDLES),
        func = format_args!("func ({export}"),
    ))
    .unwrap();
    wit_component::embed_component_metadata(&mut core, &WIT.0, WIT.1, StringEncoding::UTF8)
        .unwrap();
    let mut file = ComponentEncoder::default().module(&core).unwrap().encode().unwrap();
    if u.ratio(1, 16)? {
        fuzz::set_byte(&mut file, u.arbitrary()?, u.arbitrary()?);
    }
    Ok(file)
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let builder = Host::builder().config(CONFIG.parse().unwrap()).clock(VirtualClock::default());
    let (mut host, mut u) = (
        builder.hold_asks().without_background_threads().build().unwrap(),
        Unstructured::new(bytes),
    );
    for name in ["a", "b", "a"] {
        let Ok(file) = plugin(&mut u) else { break };
        if host.deploy(&Deploy::new().plugin(name, file)).is_ok() {
            fuzz::exercise(&mut host);
        }
        if u.is_empty() {
            break;
        }
    }
});
