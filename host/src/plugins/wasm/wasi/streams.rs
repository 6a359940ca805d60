//! The streams of `wasmtime-wasi`, with no runtime. Every stream here is always ready, so a blocking
//! call is the plain one. What is printed goes to the log by the line.

use std::pin::pin;

use bytes::Bytes;
use wasmtime::{Result, component::Resource};
use wasmtime_wasi::{
    p2::{
        DynInputStream, DynOutputStream, DynPollable, OutputStream, Pollable, StreamError,
        StreamResult,
        bindings::sync::{cli, io::streams},
    },
    runtime::poll_noop,
};
use wasmtime_wasi_io::bindings::wasi::io::streams::{
    HostInputStream as Input, HostOutputStream as Output,
};

use crate::{
    plugins::wasm::{guest::Guest, wasi_state::Printed},
    systems::api::{Failure, FaultKind},
};

const MAX_WRITE_BYTES: usize = 16 << 10;

type In = Resource<DynInputStream>;
type Out = Resource<DynOutputStream>;

/// Standard output or error, by its number.
struct Printer(usize, Printed);

#[wasmtime_wasi::async_trait]
impl Pollable for Printer {
    async fn ready(&mut self) {}
}

impl OutputStream for Printer {
    fn write(&mut self, text: Bytes) -> StreamResult<()> {
        if text.len() > MAX_WRITE_BYTES {
            let why = format_args!(
                "it printed {} bytes at once; print at most {MAX_WRITE_BYTES}",
                text.len()
            );
            return Err(StreamError::Trap(Failure::of(FaultKind::Quota, why).into()));
        }
        *self.1.lock() = Some((self.0, text));
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(MAX_WRITE_BYTES)
    }
}

fn at_once(future: impl Future<Output = Result<()>>) -> Result<()> {
    poll_noop(pin!(future)).unwrap_or_else(|| Err(wasmtime::format_err!("a stream was not ready")))
}

impl Guest {
    fn printer(&mut self, stream: usize) -> Result<Out> {
        let printer: DynOutputStream = Box::new(Printer(stream, self.wasi.printed.clone()));
        Ok(self.wasi.table.push(printer)?)
    }

    fn log_printed<T>(&mut self, result: StreamResult<T>) -> StreamResult<T> {
        let printed = self.wasi.printed.lock().take();
        if let Some((stream, text)) = printed {
            self.print(stream, &text).map_err(|failure| StreamError::Trap(failure.into()))?;
        }
        result
    }
}

impl cli::stdout::Host for Guest {
    fn get_stdout(&mut self) -> Result<Out> {
        self.printer(0)
    }
}

impl cli::stderr::Host for Guest {
    fn get_stderr(&mut self) -> Result<Out> {
        self.printer(1)
    }
}

impl streams::Host for Guest {
    fn convert_stream_error(&mut self, error: StreamError) -> Result<streams::StreamError> {
        streams::Host::convert_stream_error(&mut self.wasi.table, error)
    }
}

impl streams::HostInputStream for Guest {
    fn read(&mut self, stream: In, length: u64) -> StreamResult<Vec<u8>> {
        let bytes = Input::read(&mut self.wasi.table, stream, length)?;
        self.charge_bytes(bytes.len() as u64)
            .map_err(|failure| StreamError::Trap(failure.into()))?;
        Ok(bytes)
    }

    fn blocking_read(&mut self, stream: In, length: u64) -> StreamResult<Vec<u8>> {
        self.read(stream, length)
    }

    fn skip(&mut self, stream: In, length: u64) -> StreamResult<u64> {
        Input::skip(&mut self.wasi.table, stream, length)
    }

    fn blocking_skip(&mut self, stream: In, length: u64) -> StreamResult<u64> {
        self.skip(stream, length)
    }

    fn subscribe(&mut self, stream: In) -> Result<Resource<DynPollable>> {
        Input::subscribe(&mut self.wasi.table, stream)
    }

    fn drop(&mut self, stream: In) -> Result<()> {
        at_once(Input::drop(&mut self.wasi.table, stream))
    }
}

impl streams::HostOutputStream for Guest {
    fn check_write(&mut self, stream: Out) -> StreamResult<u64> {
        Output::check_write(&mut self.wasi.table, stream)
    }

    fn write(&mut self, stream: Out, text: Vec<u8>) -> StreamResult<()> {
        let result = Output::write(&mut self.wasi.table, stream, text);
        self.log_printed(result)
    }

    fn blocking_write_and_flush(&mut self, stream: Out, text: Vec<u8>) -> StreamResult<()> {
        self.write(stream, text)
    }

    fn write_zeroes(&mut self, stream: Out, length: u64) -> StreamResult<()> {
        let result = Output::write_zeroes(&mut self.wasi.table, stream, length);
        self.log_printed(result)
    }

    fn blocking_write_zeroes_and_flush(&mut self, stream: Out, length: u64) -> StreamResult<()> {
        self.write_zeroes(stream, length)
    }

    fn flush(&mut self, stream: Out) -> StreamResult<()> {
        Output::flush(&mut self.wasi.table, stream)
    }

    fn blocking_flush(&mut self, stream: Out) -> StreamResult<()> {
        self.flush(stream)
    }

    fn splice(&mut self, stream: Out, source: In, length: u64) -> StreamResult<u64> {
        let result = Output::splice(&mut self.wasi.table, stream, source, length);
        self.log_printed(result)
    }

    fn blocking_splice(&mut self, stream: Out, source: In, length: u64) -> StreamResult<u64> {
        self.splice(stream, source, length)
    }

    fn subscribe(&mut self, stream: Out) -> Result<Resource<DynPollable>> {
        Output::subscribe(&mut self.wasi.table, stream)
    }

    fn drop(&mut self, stream: Out) -> Result<()> {
        at_once(Output::drop(&mut self.wasi.table, stream))
    }
}
