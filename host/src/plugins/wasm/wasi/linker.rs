//! Gives a component each WASI function that it imports: a simulated one, or one that faults.

use wasmtime::{
    Result, bail,
    component::{
        Component, Linker, Resource, ResourceType,
        types::{ComponentFunc, ComponentItem, Type},
    },
};

use super::{
    console, random, time,
    types::{Interface, Unobtainable},
};
use crate::{
    plugins::wasm::{guest::Guest, interface::wasi_interface},
    systems::api::{Failure, FaultKind},
    util::text::printable,
};

/// Defines what the component imports, under the very versions that it names.
pub(in crate::plugins::wasm) fn define(
    linker: &mut Linker<Guest>,
    component: &Component,
) -> Result<()> {
    let (engine, ty) = (component.engine(), component.component_type());
    for (import, item) in ty.imports(engine) {
        let (Some(interface), ComponentItem::ComponentInstance(items)) =
            (wasi_interface(import), item.ty)
        else {
            continue;
        };
        let it = &mut linker.instance(import)?;
        for (name, item) in items.exports(engine) {
            match item.ty {
                ComponentItem::Resource(_) => define_resource(it, name)?,
                ComponentItem::ComponentFunc(function) => {
                    let simulated = [time::define, random::define, console::define, define_process];
                    match simulated.iter().find_map(|define| define(it, interface, name)) {
                        Some(defined) => defined?,
                        None => deny(it, interface, name, &function)?,
                    }
                }
                _ => {}
            }
        }
    }
    Ok(())
}

fn define_resource(it: &mut Interface<'_>, name: &str) -> Result<()> {
    let ty = match name {
        "pollable" => return time::define_pollable(it, name),
        "input-stream" => ResourceType::host::<console::Input>(),
        "output-stream" => ResourceType::host::<console::Output>(),
        _ => ResourceType::host::<Unobtainable>(),
    };
    it.resource(name, ty, |_, _| Ok(()))
}

fn define_process(it: &mut Interface<'_>, interface: &str, name: &str) -> Option<Result<()>> {
    let exited = || -> Result<()> {
        Err(Failure::new("it called `exit`; return from the system instead").into())
    };
    Some(match (interface, name) {
        ("cli/environment", "get-environment") => {
            it.func_wrap(name, |_, (): ()| Ok((Vec::<(String, String)>::new(),)))
        }
        ("cli/environment", "get-arguments") => {
            it.func_wrap(name, |_, (): ()| Ok((Vec::<String>::new(),)))
        }
        ("cli/environment", "initial-cwd") => it.func_wrap(name, |_, (): ()| Ok((None::<String>,))),
        ("cli/exit", "exit") => it.func_wrap(name, move |_, _: (Result<(), ()>,)| exited()),
        ("cli/exit", "exit-with-code") => it.func_wrap(name, move |_, _: (u8,)| exited()),
        (_, "get-terminal-stdin" | "get-terminal-stdout" | "get-terminal-stderr") => {
            it.func_wrap(name, |_, (): ()| Ok((None::<Resource<Unobtainable>>,)))
        }
        ("filesystem/preopens", "get-directories") => {
            it.func_wrap(name, |_, (): ()| Ok((Vec::<(Resource<Unobtainable>, String)>::new(),)))
        }
        _ => return None,
    })
}

/// Runtimes import files and sockets whether or not they use them, so only a call is a fault.
fn deny(
    it: &mut Interface<'_>,
    interface: &str,
    name: &str,
    function: &ComponentFunc,
) -> Result<()> {
    // Arguments are copied before the denial, a list at many times its size. That cannot happen
    // to a method of something that the guest cannot have.
    let owner = name.strip_prefix("[method]").and_then(|rest| rest.split('.').next());
    let unreachable =
        owner.is_some_and(|owner| !["pollable", "input-stream", "output-stream"].contains(&owner));
    let small = |ty| matches!(ty, Type::Enum(_) | Type::Borrow(_) | Type::String);
    let shown = printable(&format!("wasi:{interface}#{name}"), 200).into_owned();
    if !unreachable && !function.params().all(|(_, ty)| small(ty)) {
        bail!("it imports `{shown}`, which is not in WASI 0.2");
    }
    it.func_new(name, move |_, _, _, _| {
        let why = format_args!(
            "it called `{shown}`, but plugins get no files or network; use assets and events"
        );
        Err(Failure::of(FaultKind::Access, why).into())
    })
}
