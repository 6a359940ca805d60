//! What it takes to add code around the calls in a compiled module.

use wasm_encoder::{CodeSection, ConstExpr, Encode, GlobalType, SectionId};
use wasmparser::{
    BinaryReader, Export, FunctionBody, Operator, Parser, Payload, Result, TypeRef, ValType,
};

use super::binary::{Edit, contents, edit_sections};

#[derive(Default)]
pub(super) struct Module<'a> {
    bytes: &'a [u8],
    results_of_types: Vec<Vec<ValType>>,
    /// Their names. They are numbered before the functions that have bodies.
    pub imported_functions: Vec<&'a str>,
    pub functions: Vec<Function>,
    pub exports: Vec<Export<'a>>,
    /// The number that a new global gets.
    pub next_global: u32,
}

/// Its offsets are in the module.
pub(super) struct Function {
    pub number: usize,
    ty: u32,
    /// Where its locals are declared, where its instructions begin, and where they end.
    start: usize,
    pub code: usize,
    pub end: usize,
    pub calls: Vec<Call>,
}

pub(super) struct Call {
    /// `None` if it is indirect.
    pub callee: Option<usize>,
    pub start: usize,
    pub end: usize,
}

fn calls_of(body: &FunctionBody<'_>) -> Result<Vec<Call>> {
    let (mut reader, mut calls) = (body.get_operators_reader()?, Vec::new());
    while !reader.eof() {
        let (callee, start) = match reader.read_with_offset()? {
            (Operator::Call { function_index }, start) => (Some(function_index as usize), start),
            (Operator::CallIndirect { .. }, start) => (None, start),
            _ => continue,
        };
        calls.push(Call { callee, start, end: reader.original_position() });
    }
    Ok(calls)
}

impl<'a> Module<'a> {
    pub(super) fn parse(bytes: &'a [u8]) -> Result<Self> {
        let (mut module, mut types) = (Self { bytes, ..Self::default() }, Vec::new());
        for payload in Parser::new(0).parse_all(bytes) {
            match payload? {
                Payload::TypeSection(section) => {
                    for ty in section.into_iter_err_on_gc_types() {
                        module.results_of_types.push(ty?.results().to_vec());
                    }
                }
                Payload::ImportSection(section) => {
                    for import in section.into_imports() {
                        let import = import?;
                        match import.ty {
                            TypeRef::Func(_) => module.imported_functions.push(import.name),
                            TypeRef::Global(_) => module.next_global += 1,
                            _ => {}
                        }
                    }
                }
                Payload::FunctionSection(it) => types = it.into_iter().collect::<Result<_>>()?,
                Payload::GlobalSection(it) => {
                    module.next_global = module.next_global.saturating_add(it.count())
                }
                Payload::ExportSection(it) => {
                    module.exports = it.into_iter().collect::<Result<_>>()?
                }
                Payload::CodeSectionEntry(body) => module.functions.push(Function {
                    number: module.imported_functions.len() + module.functions.len(),
                    ty: types.get(module.functions.len()).copied().unwrap_or_default(),
                    start: body.range().start,
                    code: body.get_operators_reader()?.original_position(),
                    end: body.range().end,
                    calls: calls_of(&body)?,
                }),
                _ => {}
            }
        }
        Ok(module)
    }

    pub(super) fn is_exported_as(&self, function: usize, name: &str) -> bool {
        self.exports.iter().any(|it| it.name == name && it.index as usize == function)
    }

    pub(super) fn results_of(&self, function: &Function) -> &[ValType] {
        self.results_of_types.get(function.ty as usize).map_or(&[], |it| it)
    }

    /// The module with more globals, and with code added to its functions. For each function,
    /// `additions` gives offsets in order, and the code that goes there.
    pub(super) fn extended(
        &self,
        globals: &[(wasm_encoder::ValType, ConstExpr)],
        additions: impl Fn(&Function) -> Vec<(usize, Vec<u8>)>,
    ) -> Result<Vec<u8>> {
        let mut section = CodeSection::new();
        for function in &self.functions {
            let (mut body, mut next) = (Vec::new(), function.start);
            for (offset, code) in additions(function) {
                body.extend(&self.bytes[std::mem::replace(&mut next, offset)..offset]);
                body.extend(code);
            }
            body.extend(&self.bytes[next..function.end]);
            section.raw(&body);
        }
        edit_sections(self.bytes, |id, old| {
            Ok(if id == SectionId::Code as u8 {
                Edit::Replace(contents(&section)?)
            } else if id == SectionId::Global as u8 {
                Edit::Replace(with_globals(old, globals)?)
            } else {
                Edit::Keep
            })
        })
    }
}

fn with_globals(section: &[u8], globals: &[(wasm_encoder::ValType, ConstExpr)]) -> Result<Vec<u8>> {
    let (mut reader, mut longer) = (BinaryReader::new(section, 0), Vec::new());
    reader.read_var_u32()?.saturating_add(globals.len() as u32).encode(&mut longer);
    longer.extend(&section[reader.current_position()..]);
    for (val_type, initial) in globals {
        GlobalType { val_type: *val_type, mutable: true, shared: false }.encode(&mut longer);
        initial.encode(&mut longer);
    }
    Ok(longer)
}

/// The bytes of some instructions.
pub(super) fn instructions(write: impl FnOnce(&mut wasm_encoder::InstructionSink<'_>)) -> Vec<u8> {
    let mut code = Vec::new();
    write(&mut wasm_encoder::InstructionSink::new(&mut code));
    code
}
