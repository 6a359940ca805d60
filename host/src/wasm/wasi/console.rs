//! Standard input is empty, and what is printed goes to the log by the line.

use std::collections::VecDeque;

use wasmtime::{
    Result,
    component::{ComponentType, Lower, Resource, WasmList},
};

use super::{Context, Interface, Unobtainable, time::Pollable};
use crate::{
    system::{Failure, FaultKind, Severity},
    wasm::guest::Guest,
};

const MAX_WRITE_BYTES: u64 = 16 << 10;
/// The rest of a longer line is dropped.
const MAX_LINE_BYTES: usize = 1100;
const LAST_WORDS_BYTES: usize = 1024;
/// By the numbers of their handles: standard output, and standard error.
const STREAMS: [Severity; 2] = [Severity::Info, Severity::Warn];

pub(super) struct Input;
pub(super) struct Output;

#[derive(Default)]
pub(in crate::wasm) struct Console {
    unfinished: [Vec<u8>; STREAMS.len()],
    /// The end of what the present call wrote to standard error, where runtimes explain an abort.
    last_words: VecDeque<u8>,
    /// Something has been printed in the present call.
    pub is_used: bool,
}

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

impl Guest {
    fn print(&mut self, stream: usize, text: &[u8]) -> Answer<()> {
        self.call.iter().try_for_each(|call| call.charge_bytes(text.len() as u64))?;
        let console = &mut self.wasi.console;
        console.is_used = true;
        if matches!(STREAMS[stream], Severity::Warn) {
            console.last_words.extend(&text[text.len().saturating_sub(LAST_WORDS_BYTES)..]);
            console.last_words.drain(..console.last_words.len().saturating_sub(LAST_WORDS_BYTES));
        }
        for part in text.split_inclusive(|&byte| byte == b'\n') {
            let line = &mut self.wasi.console.unfinished[stream];
            line.extend(part.iter().take(MAX_LINE_BYTES - line.len()));
            if part.ends_with(b"\n") {
                self.finish_line(stream);
            }
        }
        Ok((Ok(()),))
    }

    fn finish_line(&mut self, stream: usize) {
        let mut line = std::mem::take(&mut self.wasi.console.unfinished[stream]);
        if !line.trim_ascii_end().is_empty() {
            self.log(STREAMS[stream], &String::from_utf8_lossy(line.trim_ascii_end()));
        }
        line.clear();
        self.wasi.console.unfinished[stream] = line;
    }

    /// Ends a call's printing, and gives the last that it wrote to standard error.
    #[cold]
    pub(in crate::wasm) fn finish_printing(&mut self) -> String {
        (0..STREAMS.len()).for_each(|stream| self.finish_line(stream));
        self.wasi.console.is_used = false;
        let words: Vec<u8> = self.wasi.console.last_words.drain(..).collect();
        String::from_utf8_lossy(&words).split_whitespace().collect::<Vec<_>>().join(" ")
    }
}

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
    store.data_mut().print(stream.rep() as usize, &text)
}

fn write_zeroes(mut store: Context<'_>, (stream, count): (Resource<Output>, u64)) -> Answer<()> {
    store.data_mut().print(stream.rep() as usize, &vec![0; check_size(count)?])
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
