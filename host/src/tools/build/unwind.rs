//! Gives Lua's interpreter a way to raise errors, with no `longjmp`.
//!
//! WebAssembly's exceptions need a feature of the engine that is off. So the export `throw` is made to set a
//! flag, and after each call that may reach it, the caller returns at once if the flag is set. The export
//! `try` does not: it clears the flag, and puts the stack pointer back.

use wasm_encoder::{BlockType, ConstExpr, ExportSection, SectionId};
use wasmparser::{Result, ValType};

use super::{
    binary::{Edit, contents, edit_sections},
    module::{Call, Function, Module, instructions},
};

const THROW: &str = "throw";
const TRY: &str = "try";
/// The C library starts up as the image loads a project. A second start would undo what that left.
const INITIALIZE: &str = "_initialize";
/// The linker makes this the first global.
const STACK_POINTER: u32 = 0;

fn may_throw(call: &Call, throwing: &[bool]) -> bool {
    call.callee.is_none_or(|it| throwing[it])
}

/// For each function, whether it may return with the flag set.
fn throwing(module: &Module<'_>) -> Vec<bool> {
    let count = module.imported_functions.len() + module.functions.len();
    let mut throwing: Vec<bool> = (0..count).map(|it| module.is_exported_as(it, THROW)).collect();
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        for Function { number, calls, .. } in &module.functions {
            if !throwing[*number]
                && !module.is_exported_as(*number, TRY)
                && calls.iter().any(|it| may_throw(it, &throwing))
            {
                (throwing[*number], has_grown) = (true, true);
            }
        }
    }
    throwing
}

fn return_if_set(flag: u32, results: &[ValType]) -> Vec<u8> {
    instructions(|code| {
        code.global_get(flag).if_(BlockType::Empty);
        for result in results {
            match result {
                ValType::I64 => code.i64_const(0),
                ValType::F32 => code.f32_const(0.0.into()),
                ValType::F64 => code.f64_const(0.0.into()),
                ValType::V128 => code.v128_const(0),
                _ => code.i32_const(0),
            };
        }
        code.return_().end();
    })
}

pub(super) fn rewrite(bytes: &[u8]) -> Result<Vec<u8>> {
    let module = Module::parse(bytes)?;
    let (throwing, flag) = (throwing(&module), module.next_global);
    let globals = [(wasm_encoder::ValType::I32, ConstExpr::i32_const(0))];
    let rewritten = module.extended(&globals, |function| {
        if module.is_exported_as(function.number, THROW) {
            vec![(function.code, instructions(|code| _ = code.i32_const(1).global_set(flag)))]
        } else if module.is_exported_as(function.number, TRY) {
            // The body's own `end` closes the block.
            let before =
                instructions(|code| _ = code.global_get(STACK_POINTER).block(BlockType::Empty));
            let after = instructions(|code| {
                code.global_set(STACK_POINTER).i32_const(0).global_set(flag).end();
            });
            vec![(function.code, before), (function.end, after)]
        } else {
            let calls = function.calls.iter().filter(|it| may_throw(it, &throwing));
            calls.map(|it| (it.end, return_if_set(flag, module.results_of(function)))).collect()
        }
    })?;

    let mut exports = ExportSection::new();
    for export in module.exports.iter().filter(|it| ![THROW, TRY, INITIALIZE].contains(&it.name)) {
        exports.export(export.name, export.kind.into(), export.index);
    }
    edit_sections(&rewritten, |id, _| {
        Ok(if id == SectionId::Export as u8 {
            Edit::Replace(contents(&exports)?)
        } else {
            Edit::Keep
        })
    })
}
