//! What a plugin may import and may not use. Runtimes import sockets and HTTP whether or not they use
//! them, so only a call is a fault.

use wasmtime::{
    Result, bail,
    component::{
        Component, ComponentType, Linker, LinkerInstance, Lower, Resource, ResourceType, WasmList,
        WasmStr,
        types::{ComponentFunc, ComponentItem, Type},
    },
};
use wasmtime_wasi::p2::{DynInputStream, DynOutputStream, DynPollable, IoError};

use crate::{
    plugins::wasm::{guest::Guest, interface::wasi_interface},
    systems::api::{Failure, FaultKind},
    util::text::printable,
};

/// The type of every resource that a guest can never have.
struct Unobtainable;

/// The one function that any guest can pass a list to.
const HEADERS_FROM_LIST: &str = "[static]fields.from-list";

#[derive(Clone, Copy, ComponentType, Lower)]
#[component(variant)]
#[expect(dead_code, reason = "it only completes the type of a function that never returns")]
enum HeaderError {
    #[component(name = "invalid-syntax")]
    InvalidSyntax,
    #[component(name = "forbidden")]
    Forbidden,
    #[component(name = "immutable")]
    Immutable,
}

/// Defines the component's imports of sockets, HTTP and time zones, under the very versions that it names.
pub(in crate::plugins::wasm) fn deny_the_rest(
    linker: &mut Linker<Guest>,
    component: &Component,
) -> Result<()> {
    let (engine, ty) = (component.engine(), component.component_type());
    let is_denied = |it: &&str| {
        it.starts_with("sockets/") || it.starts_with("http/") || *it == "clocks/timezone"
    };
    for (import, item) in ty.imports(engine) {
        let (Some(interface), ComponentItem::ComponentInstance(items)) =
            (wasi_interface(import).filter(is_denied), item.ty)
        else {
            continue;
        };
        let it = &mut linker.instance(import)?;
        for (name, item) in items.exports(engine) {
            match item.ty {
                ComponentItem::Resource(_) => {
                    it.resource(name, resource_type(name), |_, _| Ok(()))?
                }
                ComponentItem::ComponentFunc(function) => deny(it, interface, name, &function)?,
                _ => {}
            }
        }
    }
    Ok(())
}

fn resource_type(name: &str) -> ResourceType {
    match name {
        "pollable" => ResourceType::host::<DynPollable>(),
        "input-stream" => ResourceType::host::<DynInputStream>(),
        "output-stream" => ResourceType::host::<DynOutputStream>(),
        "error" => ResourceType::host::<IoError>(),
        _ => ResourceType::host::<Unobtainable>(),
    }
}

/// The most strings that a value of this type can hold. `None` if there is no telling.
fn most_strings(ty: &Type) -> Option<usize> {
    let most = |cases: &mut dyn Iterator<Item = Option<Type>>| {
        cases.flatten().try_fold(0, |most, ty| Some(most_strings(&ty)?.max(most)))
    };
    match ty {
        Type::String => Some(1),
        Type::Enum(_) | Type::Own(_) | Type::Borrow(_) => Some(0),
        Type::U8 | Type::U16 | Type::U32 | Type::U64 => Some(0),
        Type::Record(it) => it.fields().map(|field| most_strings(&field.ty)).sum(),
        Type::Option(it) => most_strings(&it.ty()),
        Type::Result(it) => most(&mut [it.ok(), it.err()].into_iter()),
        Type::Variant(it) => most(&mut it.cases().map(|case| case.ty)),
        _ => None,
    }
}

fn deny(
    it: &mut LinkerInstance<'_, Guest>,
    interface: &str,
    name: &str,
    function: &ComponentFunc,
) -> Result<()> {
    let shown = printable(&format!("wasi:{interface}#{name}"), 200).into_owned();
    // Arguments are copied before the denial, a list at many times its size. That cannot happen
    // to a method of something that the guest cannot have, or to a list that is only borrowed.
    let owner = name.strip_prefix("[method]").and_then(|rest| rest.split('.').next());
    let unreachable =
        owner.is_some_and(|it| resource_type(it) == ResourceType::host::<Unobtainable>());
    let strings: Option<usize> = function.params().map(|(_, ty)| most_strings(&ty)).sum();
    if !unreachable && name != HEADERS_FROM_LIST && strings.is_none_or(|it| it > 1) {
        bail!("it imports `{shown}`, which is not in WASI 0.2");
    }
    let denial = move || {
        let why =
            format_args!("it called `{shown}`, but plugins get no network; ask a service instead");
        wasmtime::Error::from(Failure::of(FaultKind::Access, why))
    };
    if name == HEADERS_FROM_LIST {
        type Headers = WasmList<(WasmStr, WasmList<u8>)>;
        type Made = std::result::Result<Resource<Unobtainable>, HeaderError>;
        return it.func_wrap(name, move |_, _: (Headers,)| -> Result<(Made,)> { Err(denial()) });
    }
    it.func_new(name, move |_, _, _, _| Err(denial()))
}
