use super::*;
use crate::data::schema::View;

fn queue(producers: usize, consumers: &[&str]) -> EventQueue {
    let mut queue = EventQueue::new(&Layout::of_view(&View::event("e").define("n", 0u8)));
    queue.rewire(producers, &consumers.iter().map(|&name| name.into()).collect::<Vec<_>>());
    queue
}

fn holding(events: u32) -> Config {
    format!("events.queue_length = {events}").parse().unwrap()
}

fn emit(queue: &EventQueue, producer: usize, values: &[u8]) {
    queue.commit(producer, &mut EventRows::new(values.len(), values.to_vec()));
}

fn take(
    queue: &EventQueue,
    consumer: usize,
    producers: usize,
    limit: usize,
) -> (Vec<u8>, u64, u64) {
    let view = View::event("e").define("n", 0u8);
    let mut batch = EventBatch::default();
    queue.read(
        consumer,
        producers,
        limit,
        &Projection::new(&view, &Layout::of_view(&view)),
        &mut batch,
    );
    queue.acknowledge(consumer, &batch);
    (batch.rows.to_vec(), batch.dropped, batch.left)
}

#[test]
fn consumers_see_plan_order_whichever_producer_finishes_first() {
    let mut queue = queue(2, &["between", "last"]);
    emit(&queue, 1, &[3]);
    emit(&queue, 0, &[1, 2]);
    assert_eq!(take(&queue, 0, 1, 9), (vec![1, 2], 0, 0));
    assert_eq!(take(&queue, 1, 2, 1), (vec![1], 0, 2));
    assert_eq!(queue.trim(&holding(99)), 0);
    emit(&queue, 0, &[4]);
    assert_eq!(take(&queue, 0, 1, 9), (vec![3, 4], 0, 0));
    assert_eq!(take(&queue, 1, 2, 9), (vec![2, 3, 4], 0, 0));
}

#[test]
fn overflow_drops_the_oldest_and_tells_only_who_missed_them() {
    let mut queue = queue(1, &["prompt", "asleep"]);
    emit(&queue, 0, &[1, 2, 3, 4, 5]);
    take(&queue, 0, 1, 9);
    assert_eq!(queue.trim(&holding(2)), 3);
    assert_eq!(queue.trim(&holding(2)), 0);
    assert_eq!(take(&queue, 0, 1, 9), (vec![], 0, 0));
    assert_eq!(take(&queue, 1, 1, 9), (vec![4, 5], 3, 0));
    assert_eq!(take(&queue, 1, 1, 9), (vec![], 0, 0));
}

#[test]
fn a_consumer_keeps_its_place_across_plans() {
    let mut queue = queue(1, &["old"]);
    emit(&queue, 0, &[1, 2]);
    queue.trim(&holding(99));
    queue.rewire(0, &["new".into(), "old".into()]);
    assert_eq!(take(&queue, 0, 0, 9).0, [0u8; 0]);
    assert_eq!(take(&queue, 1, 0, 9).0, [1, 2]);
}

#[test]
fn input_takes_the_room_of_what_it_holds_and_reads_back_whole() {
    let layout = Layout::of_view(&builtin::definition(builtin::INPUT).unwrap());
    let config = "events.queue_mb = 1".parse().unwrap();
    let (mut queue, mut random) = (EventQueue::new(&layout), fastrand::Rng::with_seed(1));
    queue.rewire(0, &["asleep".into()]);
    let mut send = |queue: &mut EventQueue, count: usize, most: usize| {
        let data = |_| vec![random.u8(..2); random.usize(..=most)];
        let rows: Vec<_> =
            (0..count).map(data).map(|data| layout.assemble(&[("data", &data)])).collect();
        let dropped: u64 = rows.iter().map(|row| (queue.inject(row), queue.trim(&config)).1).sum();
        assert!(queue.waiting_bytes() <= 1 << 20);
        (rows, dropped)
    };
    let (small, dropped) = send(&mut queue, 40_000, 1);
    assert!(dropped == 0 && queue.waiting_rows().eq(small));
    let (large, dropped) = send(&mut queue, 9000, 1024);
    assert_eq!(dropped as usize, 49_000 - queue.waiting());
    assert!(queue.waiting_bytes() > (1 << 20) - layout.row_bytes());
    assert!(queue.waiting_rows().eq(large[9000 - queue.waiting()..].iter().map(Vec::as_slice)));
}
