//! What a plugin may import and may not use. Runtimes import sockets whether or not they use them, so
//! only a call is a fault.

use wasmtime::{
    Result, bail,
    component::{
        Component, Linker, LinkerInstance, ResourceType,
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

/// Defines the component's imports of sockets and time zones, under the very versions that it names.
pub(in crate::plugins::wasm) fn deny_the_rest(
    linker: &mut Linker<Guest>,
    component: &Component,
) -> Result<()> {
    let (engine, ty) = (component.engine(), component.component_type());
    let is_denied = |it: &&str| it.starts_with("sockets/") || *it == "clocks/timezone";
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

fn deny(
    it: &mut LinkerInstance<'_, Guest>,
    interface: &str,
    name: &str,
    function: &ComponentFunc,
) -> Result<()> {
    // Arguments are copied before the denial, a list at many times its size. That cannot happen
    // to a method of something that the guest cannot have.
    let owner = name.strip_prefix("[method]").and_then(|rest| rest.split('.').next());
    let unreachable =
        owner.is_some_and(|it| resource_type(it) == ResourceType::host::<Unobtainable>());
    let small = |ty| matches!(ty, Type::Enum(_) | Type::Borrow(_) | Type::String);
    let shown = printable(&format!("wasi:{interface}#{name}"), 200).into_owned();
    if !unreachable && !function.params().all(|(_, ty)| small(ty)) {
        bail!("it imports `{shown}`, which is not in WASI 0.2");
    }
    it.func_new(name, move |_, _, _, _| {
        let why =
            format_args!("it called `{shown}`, but plugins get no network; ask a service instead");
        Err(Failure::of(FaultKind::Access, why).into())
    })
}
