//! Calls over time, as an SVG picture.

use super::api::Calls;
use super::clients::Run;

const SERVED: &str = "#0b6bcb";
const REFUSED: &str = "#e8a06a";
const WIDTH: f64 = 690.0;
const HEIGHT: f64 = 90.0;
const PANEL: usize = 135;
/// Calls a second at the top of a panel.
const TOP: u32 = 60;

/// One panel for each run, on the same scales.
pub fn draw(runs: &[(&str, &Run)]) -> String {
    let longest = runs.iter().map(|(_, run)| run.by_second.len()).max();
    let seconds = longest.unwrap_or(0).next_multiple_of(30).max(30);
    let panels: String = (runs.iter().enumerate())
        .map(|(index, (name, run))| {
            let (y, panel) = (30 + index * PANEL, panel(name, run, seconds));
            format!("<g transform=\"translate(45 {y})\">\n{panel}</g>\n")
        })
        .collect();
    let (height, legend) = (runs.len() * PANEL + 35, runs.len() * PANEL + 22);
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 760 {height}" font-family="sans-serif" font-size="12">
<rect width="760" height="{height}" fill="white"/>
{panels}<text x="45" y="{legend}" fill="{SERVED}">■ served</text>
<text x="115" y="{legend}" fill="{REFUSED}">■ refused</text>
<text x="200" y="{legend}">Calls in each second, cut off at {TOP}. The limit is 10.</text>
</svg>
"#
    )
}

fn panel(name: &str, run: &Run, seconds: usize) -> String {
    let x = |second: usize| second as f64 * WIDTH / seconds as f64;
    let y = |calls: u32| HEIGHT * (1.0 - f64::from(calls.min(TOP)) / f64::from(TOP));
    let area = |colour: &str, height: fn(&Calls) -> u32| {
        let steps: String = (run.by_second.iter().zip(1..))
            .map(|(calls, end)| format!("V{:.1}H{:.1}", y(height(calls)), x(end)))
            .collect();
        format!("<path d=\"M0 {HEIGHT}{steps}V{HEIGHT}z\" fill=\"{colour}\"/>\n")
    };
    let mut svg = format!(
        "<text y=\"-10\"><tspan font-weight=\"bold\">{name}:</tspan> {:.0}s, {} served, {} refused</text>\n",
        run.seconds,
        run.served(),
        run.refused()
    );
    for calls in [0, 10, TOP / 2, TOP] {
        let y = y(calls);
        svg += &format!(
            "<path d=\"M0 {y:.1}H{WIDTH}\" stroke=\"#ddd\"/><text x=\"-8\" y=\"{y:.1}\" dy=\"4\" text-anchor=\"end\">{calls}</text>\n"
        );
    }
    for second in (0..=seconds).step_by(30) {
        let (x, y) = (x(second), HEIGHT + 15.0);
        svg += &format!("<text x=\"{x:.1}\" y=\"{y}\" text-anchor=\"middle\">{second}s</text>\n");
    }
    svg + &area(REFUSED, |calls| calls.served + calls.refused) + &area(SERVED, |calls| calls.served)
}
