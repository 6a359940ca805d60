//! The timeline as a picture: load against budget, over bands that show the state.

use std::fmt::Write;

use tickwright::Level;

use super::timeline::{Span, Timeline};

const WIDTH: f64 = 860.0;
const LEFT: f64 = 52.0;
const PLOT_WIDTH: f64 = 784.0;
const PLOT_HEIGHT: f64 = 160.0;
const PANEL_HEIGHT: f64 = 236.0;
const LEGEND_HEIGHT: f64 = 56.0;

const INK: &str = "#1f2933";
const LOAD_COLOUR: &str = "#1d5fa8";
const DROP_COLOUR: &str = "#b3261e";
const BANDS: [(Level, &str); 5] = [
    (Level::Normal, "#eef3ee"),
    (Level::SystemThrottling, "#fbf0bd"),
    (Level::ScopeReduction, "#fad9a1"),
    (Level::TickRateModulation, "#f6bc9b"),
    (Level::PlayerShedding, "#e8919a"),
];

/// The whole picture. No text from the scenario goes into it, so nothing needs escaping.
pub fn draw(timelines: &[Timeline]) -> String {
    let height = PANEL_HEIGHT * timelines.len() as f64 + LEGEND_HEIGHT;
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{height}\" viewBox=\"0 0 {WIDTH} {height}\" \
         font-family=\"sans-serif\" font-size=\"12\" fill=\"{INK}\">\n<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n"
    );
    // One stall should not flatten all the rest, so the scale ends a little above the last budget.
    let columns = timelines.iter().flat_map(|timeline| &timeline.columns);
    let top = columns
        .map(|span| span.mean_load().max(span.state.multiplier.into()))
        .fold(1.0, f64::max)
        .min(9.0)
        .floor()
        + 1.0;
    for (index, timeline) in timelines.iter().enumerate() {
        _ = writeln!(
            svg,
            "<g transform=\"translate({LEFT} {})\">",
            PANEL_HEIGHT * index as f64 + 36.0
        );
        Panel { svg: &mut svg, timeline, top }.draw();
        svg.push_str("</g>\n");
    }
    legend(&mut svg, height - LEGEND_HEIGHT + 16.0);
    svg + "</svg>"
}

struct Panel<'a> {
    svg: &'a mut String,
    timeline: &'a Timeline,
    /// The load at the top of the plot.
    top: f64,
}

impl Panel<'_> {
    fn x(&self, tick: u64) -> f64 {
        tick as f64 / self.timeline.whole.ticks as f64 * PLOT_WIDTH
    }

    fn y(&self, load: f64) -> f64 {
        (1.0 - load.min(self.top) / self.top) * PLOT_HEIGHT
    }

    fn draw(&mut self) {
        _ = writeln!(
            self.svg,
            "<text y=\"-12\" font-size=\"14\" font-weight=\"bold\">{}</text>",
            self.timeline.headline()
        );
        self.bands(0.0, PLOT_HEIGHT, |span| {
            BANDS.iter().find(|band| band.0 == span.state.level).map(|band| band.1)
        });
        self.bands(PLOT_HEIGHT + 2.0, 5.0, |span| (span.dropped > 0).then_some(DROP_COLOUR));
        self.axes();
        self.steps(&format!("stroke=\"{INK}\" stroke-dasharray=\"4 3\""), |span| {
            span.state.multiplier.into()
        });
        self.steps(&format!("stroke=\"{LOAD_COLOUR}\" stroke-width=\"2\""), Span::mean_load);
    }

    fn bands(&mut self, y: f64, height: f64, colour: impl Fn(&Span) -> Option<&'static str>) {
        for band in self.timeline.columns.chunk_by(|a, b| colour(a) == colour(b)) {
            let Some(fill) = colour(&band[0]) else { continue };
            let (x, width) =
                (self.x(band[0].first_tick), self.x(band.iter().map(|span| span.ticks).sum()));
            _ = writeln!(
                self.svg,
                "<rect x=\"{x:.1}\" y=\"{y}\" width=\"{width:.1}\" height=\"{height}\" fill=\"{fill}\"/>"
            );
        }
    }

    fn steps(&mut self, style: &str, value: impl Fn(&Span) -> f64) {
        let mut path = String::new();
        for step in self.timeline.columns.chunk_by(|a, b| (value(a) - value(b)).abs() < 1e-6) {
            let end = step[0].first_tick + step.iter().map(|span| span.ticks).sum::<u64>();
            let command = if path.is_empty() { "M0 " } else { "V" };
            _ = write!(path, "{command}{:.1}H{:.1}", self.y(value(&step[0])), self.x(end));
        }
        _ = writeln!(self.svg, "<path d=\"{path}\" fill=\"none\" {style}/>");
    }

    fn axes(&mut self) {
        for load in 0..=self.top as u32 {
            let y = self.y(load.into());
            _ = writeln!(
                self.svg,
                "<text x=\"-8\" y=\"{:.1}\" text-anchor=\"end\">{load}</text>",
                y + 4.0
            );
        }
        let middle = PLOT_HEIGHT / 2.0;
        _ = writeln!(
            self.svg,
            "<text transform=\"translate(-34 {middle}) rotate(-90)\" text-anchor=\"middle\">×1 intervals</text>"
        );
        let ticks = self.timeline.whole.ticks;
        let mut round_steps =
            (0..9).flat_map(|power| [1, 2, 5].map(|digit| digit * 10u64.pow(power)));
        let step = round_steps.find(|step| ticks / step <= 10).unwrap_or(ticks);
        for tick in (0..=ticks).step_by(step as usize) {
            let (x, y, unit) =
                (self.x(tick), PLOT_HEIGHT + 22.0, if tick == 0 { "tick " } else { "" });
            _ = writeln!(
                self.svg,
                "<text x=\"{x:.1}\" y=\"{y}\" text-anchor=\"middle\">{unit}{tick}</text>"
            );
        }
    }
}

fn legend(svg: &mut String, y: f64) {
    let mut entry = |column: usize, y: f64, mark: String, label: &str| {
        let x = LEFT + 160.0 * column as f64;
        _ = writeln!(
            svg,
            "<g transform=\"translate({x} {y})\">{mark}<text x=\"26\" y=\"4\">{label}</text></g>"
        );
    };
    for (column, (level, fill)) in BANDS.iter().enumerate() {
        entry(
            column,
            y,
            format!("<rect y=\"-6\" width=\"20\" height=\"12\" fill=\"{fill}\"/>"),
            &level.to_string(),
        );
    }
    let lines = [
        ("load", format!("stroke=\"{LOAD_COLOUR}\" stroke-width=\"2\"")),
        ("budget (multiplier)", format!("stroke=\"{INK}\" stroke-dasharray=\"4 3\"")),
        ("ticks dropped", format!("stroke=\"{DROP_COLOUR}\" stroke-width=\"5\"")),
    ];
    for (column, (label, style)) in lines.into_iter().enumerate() {
        entry(column, y + 22.0, format!("<path d=\"M0 0H20\" {style}/>"), label);
    }
}
