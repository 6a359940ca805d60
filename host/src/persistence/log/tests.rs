use std::{collections::BTreeMap, fs};

use super::{
    changes::{Changes, Encoder},
    file::{Reader, Writer},
};
use crate::{
    persistence::snapshot::{BlockKey, Blocks},
    players::admission::UsedTickets,
};

type State = BTreeMap<BlockKey, Vec<u8>>;

/// Blocks that come, go, grow, shrink and change.
fn states(count: usize) -> Vec<State> {
    let (mut random, mut state) = (fastrand::Rng::with_seed(1), State::new());
    let next = |_| {
        for _ in 0..4 {
            let key = BlockKey { section: random.u8(..3), major: random.u64(..2), minor: 0 };
            let mut bytes = state.remove(&key).unwrap_or_default();
            bytes.resize_with(random.usize(..30).saturating_sub(5), || random.u8(..));
            state.extend((!bytes.is_empty()).then_some((key, bytes)));
        }
        state.clone()
    };
    (0..count).map(next).collect()
}

#[test]
fn a_log_that_is_cut_or_damaged_at_any_byte_gives_the_entries_before_it_and_says_what_is_lost() {
    let (dir, states) = (tempfile::tempdir().unwrap(), states(8));
    let (mut writer, mut old, mut ends) =
        (Writer::new(dir.path(), 1, 7), Blocks::default(), vec![]);
    for (tick, state) in (1..).zip(&states) {
        let new = Blocks(state.iter().map(|(key, bytes)| (*key, bytes.clone().into())).collect());
        let mut payload = Vec::new();
        Encoder::default().encode(&old, &new, &UsedTickets::default(), &mut payload);
        writer.append(tick, &payload).unwrap();
        ends.push(writer.length as usize);
        old = new;
    }
    let path = dir.path().join("log-00000001.twl");
    let whole = fs::read(&path).unwrap();
    let read = |bytes: &[u8]| {
        fs::write(&path, bytes).unwrap();
        let (mut reader, mut state, mut count) = (Reader::open(&path).unwrap(), State::new(), 0);
        while reader.follows(7) || count > 0 {
            let Some(changes) = reader.next(Changes::decode).unwrap() else { break };
            changes.apply(&mut state, &mut UsedTickets::default());
            assert_eq!(state, states[count]);
            count += 1;
        }
        (count, reader.remainder().unwrap())
    };
    assert!(matches!(read(&whole), (8, rest) if rest.bytes == 0));

    for at in 0..whole.len() {
        let sound = ends.partition_point(|&end| end <= at);
        let start = sound.checked_sub(1).map_or(if at < 24 { 0 } else { 24 }, |it| ends[it]);
        let (count, rest) = read(&whole[..at]);
        assert_eq!((count, rest.bytes as usize, rest.is_cut_short), (sound, at - start, true));

        let mut damaged = whole.clone();
        damaged[at] ^= 1 << (at % 8);
        let (count, rest) = read(&damaged);
        assert_eq!(
            (count, rest.bytes as usize, rest.is_cut_short),
            (sound, whole.len() - start, false)
        );
        let is_in_last_header = (ends[6]..ends[6] + 32).contains(&at);
        assert_eq!(rest.last_tick, Some(8).filter(|_| !is_in_last_header), "{at}");
    }

    let spliced = [&whole[..ends[2]], &whole[ends[3]..]].concat();
    assert_eq!(read(&spliced).0, 3);
}

#[test]
fn no_payload_panics_or_takes_much_more_memory_than_it_has_bytes() {
    let new = Blocks(states(5)[4].iter().map(|(key, it)| (*key, it.clone().into())).collect());
    let mut payload = Vec::new();
    Encoder::default().encode(&Blocks::default(), &new, &UsedTickets::default(), &mut payload);
    let mut refused = 0;
    for at in 0..payload.len() {
        let mut changed = payload.clone();
        changed[at] = 0xff;
        let used = allocation_counter::measure(|| match Changes::decode(&changed) {
            Some(changes) => changes.apply(&mut State::new(), &mut UsedTickets::default()),
            None => refused += 1,
        });
        assert!(used.bytes_max < 1 << 16, "{at}: {used:?}");
    }
    assert!(refused > 8);
}
