//! The timeline for a terminal.

use std::fmt::Write;

use tickwright::Level;

use super::timeline::{MAX_PERIODS, Period, Span, Timeline};

const STRIP_WIDTH: usize = 72;
const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

pub fn describe(timeline: &Timeline) -> String {
    let mut text = format!("{}\n\n{}\n", timeline.headline(), strips(&timeline.columns));
    _ = write!(
        text,
        "\n{:>9}  {:<24}  {:>5}  {:>9}  {:>7}  CAUSE",
        "FROM TICK", "STATE", "LOAD", "MOST LATE", "DROPPED"
    );
    let left_out = timeline.changes + 1 - timeline.periods.len() as u64;
    for (index, Period { span, signal, costliest }) in timeline.periods.iter().enumerate() {
        if left_out > 0 && index == MAX_PERIODS - 1 {
            _ = write!(text, "\n{:>9}  {left_out} more changes", "…");
        }
        let cause = match (signal, costliest) {
            (Some(signal), Some(system)) => format!("{signal}: {system}"),
            (Some(signal), None) => signal.to_string(),
            (None, _) => String::new(),
        };
        let (state, late_ms) = (span.state.to_string(), span.most_late.as_secs_f64() * 1e3);
        let row = format!(
            "\n{:>9}  {state:<24}  {:>5.2}  {late_ms:>6.1} ms  {:>7}  {cause}",
            span.first_tick,
            span.mean_load(),
            span.dropped
        );
        text.push_str(row.trim_end());
    }
    if !timeline.runs.is_empty() {
        let runs: Vec<String> =
            timeline.runs.iter().map(|(system, runs)| format!("{system} {runs}")).collect();
        _ = write!(text, "\n\nruns: {}", runs.join(", "));
    }
    text
}

fn strips(columns: &[Span]) -> String {
    let merged = |part: &[Span]| part.iter().copied().fold(Span::default(), Span::merge);
    let spans: Vec<Span> =
        columns.chunks(columns.len().div_ceil(STRIP_WIDTH).max(1)).map(merged).collect();
    let peak = spans.iter().map(Span::mean_load).fold(1.0, f64::max);
    let strip = |symbol: &dyn Fn(&Span) -> char| spans.iter().map(symbol).collect::<String>();

    let load = strip(&|span| BARS[(span.mean_load() / peak * 7.0).round() as usize]);
    let state = strip(&|span| match span.state.level {
        Level::Normal => '·',
        Level::SystemThrottling => 't',
        Level::ScopeReduction => 's',
        Level::TickRateModulation => char::from_digit(span.state.multiplier, 10).unwrap_or('m'),
        Level::PlayerShedding => 'P',
    });
    let drops = strip(&|span| if span.dropped > 0 { 'x' } else { '·' });
    format!(
        "load   {load}\nstate  {state}\ndrops  {drops}\n       \
         █ is a load of {peak:.2}; t throttling, s scope, 2 to 6 the multiplier, P player-shedding"
    )
}
