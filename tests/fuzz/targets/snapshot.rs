//! A snapshot's body. Whatever opens must also run, and be saved again.

#![no_main]

use std::{
    io::{Read, Write},
    sync::LazyLock,
};

use ciborium::Value;
use fuzz::Edit;
use lz4_flex::frame::{FrameDecoder, FrameEncoder};
use sha2::{Digest, Sha256};
use tickwright::Snapshot;

/// The magic number and the version.
const PREFIX_BYTES: usize = 12;

struct Sound {
    prefix: Vec<u8>,
    head: Value,
    rows: Vec<u8>,
}

static SOUND: LazyLock<Sound> = LazyLock::new(|| {
    let (mut host, mut players) = (fuzz::game().build().unwrap(), Vec::new());
    for _ in 0..6 {
        fuzz::disturb(&mut host, &mut players);
        host.tick();
    }
    let (mut file, mut body) = (Vec::new(), Vec::new());
    host.snapshot().write_to(&mut file).unwrap();
    FrameDecoder::new(&file[PREFIX_BYTES..file.len() - 32]).read_to_end(&mut body).unwrap();
    let (length, rest) = body.split_first_chunk().unwrap();
    let (head, rows) = rest.split_at(u64::from_le_bytes(*length) as usize);
    Sound {
        prefix: file[..PREFIX_BYTES].to_vec(),
        head: ciborium::from_reader(head).unwrap(),
        rows: rows.to_vec(),
    }
});

#[derive(arbitrary::Arbitrary, Debug)]
struct Input {
    edits: Vec<Edit>,
    in_rows: Vec<(u16, u8)>,
    in_body: Option<(u16, u8)>,
    in_frame: Option<(u16, u8)>,
}

libfuzzer_sys::fuzz_target!(|input: Input| {
    let (mut head, mut rows) = (SOUND.head.clone(), SOUND.rows.clone());
    fuzz::edit(&mut head, &input.edits);
    for (at, byte) in input.in_rows {
        fuzz::set_byte(&mut rows, at, byte);
    }
    let head = fuzz::to_cbor(&head);
    // The zeros are for any rows that the edits have added.
    let mut body = [&(head.len() as u64).to_le_bytes(), &head[..], &rows, &[0; 8192]].concat();
    if let Some((at, byte)) = input.in_body {
        fuzz::set_byte(&mut body, at, byte);
    }
    let mut frame = FrameEncoder::new(SOUND.prefix.clone());
    frame.write_all(&body).unwrap();
    let mut file = frame.finish().unwrap();
    if let Some((at, byte)) = input.in_frame {
        fuzz::set_byte(&mut file, at, byte);
    }
    file.extend(Sha256::digest(&file));

    let Ok(mut snapshot) = Snapshot::from_bytes(&file) else { return };
    snapshot.world().schemas();
    if let Ok(mut host) = fuzz::game().restore(snapshot).build() {
        fuzz::exercise(&mut host);
    }
});
