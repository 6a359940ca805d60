//! Standard input is empty, and what is printed goes to the log by the line.

use wasmtime::{
    Result,
    component::{ComponentType, Lower, Resource, WasmList},
};

use super::{
    time::Pollable,
    types::{Context, Interface, Unobtainable},
};
use crate::systems::api::{Failure, FaultKind};

const MAX_WRITE_BYTES: u64 = 16 << 10;

pub(super) struct Input;
pub(super) struct Output;

#[derive(ComponentType, Lower)]
#[component(variant)]
enum StreamError {
    #[component(name = "last-operation-failed")]
    #[expect(dead_code, reason = "the type needs the case")]
    Failed(Resource<Unobtainable>),
    #[component(name = "closed")]
    Closed,
}

type Answer<T> = Result<(Result<T, StreamError>,)>;

fn check_size(bytes: u64) -> Result<usize, Failure> {
    if bytes > MAX_WRITE_BYTES {
        let why = format_args!("it printed {bytes} bytes at once; print at most {MAX_WRITE_BYTES}");
        return Err(Failure::of(FaultKind::Quota, why));
    }
    Ok(bytes as usize)
}

fn write(mut store: Context<'_>, (stream, text): (Resource<Output>, WasmList<u8>)) -> Answer<()> {
    check_size(text.len() as u64)?;
    let text = text.as_le_slice(&store).to_vec();
    Ok((Ok(store.data_mut().print(stream.rep() as usize, &text)?),))
}

fn write_zeroes(mut store: Context<'_>, (stream, count): (Resource<Output>, u64)) -> Answer<()> {
    Ok((Ok(store.data_mut().print(stream.rep() as usize, &vec![0; check_size(count)?])?),))
}

pub(super) fn define(it: &mut Interface<'_>, interface: &str, name: &str) -> Option<Result<()>> {
    fn closed<A, T>(_: Context<'_>, _: A) -> Answer<T> {
        Ok((Err(StreamError::Closed),))
    }
    type In = Resource<Input>;
    type Out = Resource<Output>;
    Some(match (interface, name.trim_start_matches("[method]")) {
        ("cli/stdin", "get-stdin") => it.func_wrap(name, |_, (): ()| Ok((In::new_own(0),))),
        ("cli/stdout", "get-stdout") => it.func_wrap(name, |_, (): ()| Ok((Out::new_own(0),))),
        ("cli/stderr", "get-stderr") => it.func_wrap(name, |_, (): ()| Ok((Out::new_own(1),))),
        ("io/streams", method) => match method.split_once('.')? {
            ("input-stream", "read" | "blocking-read") => {
                it.func_wrap(name, closed::<(In, u64), Vec<u8>>)
            }
            ("input-stream", "skip" | "blocking-skip") => {
                it.func_wrap(name, closed::<(In, u64), u64>)
            }
            ("input-stream", "subscribe") => {
                it.func_wrap(name, |_, _: (In,)| Ok((Pollable::ready(),)))
            }
            ("output-stream", "subscribe") => {
                it.func_wrap(name, |_, _: (Out,)| Ok((Pollable::ready(),)))
            }
            ("output-stream", "check-write") => {
                it.func_wrap(name, |_, _: (Out,)| -> Answer<u64> { Ok((Ok(MAX_WRITE_BYTES),)) })
            }
            ("output-stream", "write" | "blocking-write-and-flush") => it.func_wrap(name, write),
            ("output-stream", "write-zeroes" | "blocking-write-zeroes-and-flush") => {
                it.func_wrap(name, write_zeroes)
            }
            ("output-stream", "flush" | "blocking-flush") => {
                it.func_wrap(name, |_, _: (Out,)| -> Answer<()> { Ok((Ok(()),)) })
            }
            ("output-stream", "splice" | "blocking-splice") => {
                it.func_wrap(name, closed::<(Out, In, u64), u64>)
            }
            _ => return None,
        },
        _ => return None,
    })
}
