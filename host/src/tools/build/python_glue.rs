//! Mends a leak in the code that componentize-py puts between Python and the host.
//!
//! That code allocates for every list that crosses, and frees only those that are not empty. So each
//! search that finds nothing would cost 16 bytes, until the instance ran out of memory.

use wasmparser::{Operator, Parser, Payload, TypeRef};

const FREE: &str = "wit_dylib_dealloc_bytes";
/// `i32.const 1`, which is as long as the `local.get` that it replaces.
const TRUE: [u8; 2] = [0x41, 1];

/// Makes each `if (length) free(…)` free always, and gives how many there were.
pub(super) fn free_empty_lists(component: &mut [u8]) -> wasmparser::Result<usize> {
    let (mut free, mut conditions) = (None, Vec::new());
    for payload in Parser::new(0).parse_all(component) {
        match payload? {
            Payload::ModuleSection { .. } => free = None,
            Payload::ImportSection(section) => {
                let imports = section.into_imports().collect::<Result<Vec<_>, _>>()?;
                let mut functions = imports.iter().filter(|it| matches!(it.ty, TypeRef::Func(_)));
                free = functions.position(|it| it.name == FREE);
            }
            Payload::CodeSectionEntry(body) if free.is_some() => {
                let code = body.get_operators_reader()?.into_iter_with_offsets();
                for window in code.collect::<Result<Vec<_>, _>>()?.windows(9) {
                    if let [
                        (Operator::LocalGet { local_index: tested }, condition),
                        (Operator::If { .. }, branch),
                        _,
                        _,
                        (Operator::LocalGet { local_index: length }, _),
                        _,
                        _,
                        (Operator::Call { function_index }, _),
                        (Operator::End, _),
                    ] = *window
                        && tested == length
                        && free == Some(function_index as usize)
                        && branch - condition == TRUE.len()
                    {
                        conditions.push(condition..branch);
                    }
                }
            }
            _ => {}
        }
    }
    for condition in &conditions {
        component[condition.clone()].copy_from_slice(&TRUE);
    }
    Ok(conditions.len())
}
