//! Lag against polls, as an SVG picture.

use std::fmt::Write;

use super::polling::Summary;

const OURS: &str = "#0b6bcb";
const PEER: &str = "#c2571a";

/// Two panels with a curve for each schedule. `default` is the index of the default settings.
pub fn draw(ours: &[Summary], peer: &[Summary], default: usize) -> String {
    let curves = [(OURS, ours), (PEER, peer)];
    let lag = panel("Mean lag (s)", 2, |point| point.lag, curves, default);
    let relative = panel(
        "Mean lag (% of the operation's time)",
        5,
        |point| point.relative_lag,
        curves,
        default,
    );
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 760 330" font-family="sans-serif" font-size="12">
<rect width="760" height="330" fill="white"/>
<g transform="translate(45 35)">{lag}</g>
<g transform="translate(425 35)">{relative}</g>
<text x="45" y="318" fill="{OURS}">● crudline</text>
<text x="135" y="318" fill="{PEER}">● terraform-plugin-sdk's schedule</text>
<text x="425" y="318">Large dots are the defaults. Lower left is better.</text>
</svg>
"#
    )
}

fn panel(
    title: &str,
    step: u32,
    value: fn(&Summary) -> f64,
    curves: [(&str, &[Summary]); 2],
    default: usize,
) -> String {
    let x = |polls: f64| (polls - 20.0) * 3.75;
    let y = |value: f64| 225.0 - value * 45.0 / f64::from(step);
    let mut svg = format!(r#"<text y="-15" font-weight="bold">{title}</text>"#);
    let mut add = |element: std::fmt::Arguments<'_>| {
        // Writing to a string cannot fail.
        let _ = write!(svg, "\n{element}");
    };
    add(format_args!(
        r#"<text x="150" y="262" text-anchor="middle">Mean polls per operation</text>"#
    ));
    for tick in (0..=5).map(|index| f64::from(index * step)) {
        let y = y(tick);
        add(format_args!(
            r##"<path d="M0 {y}H300" stroke="#ddd"/><text x="-8" y="{y}" dy="4" text-anchor="end">{tick}</text>"##
        ));
    }
    for tick in [20.0, 40.0, 60.0, 80.0, 100.0] {
        add(format_args!(
            r#"<text x="{}" y="243" text-anchor="middle">{tick}</text>"#,
            x(tick)
        ));
    }
    for (colour, curve) in curves {
        let points: Vec<_> = curve
            .iter()
            .map(|point| (x(point.polls), y(value(point))))
            .collect();
        let line: Vec<_> = points
            .iter()
            .map(|(x, y)| format!("{x:.1},{y:.1}"))
            .collect();
        add(format_args!(
            r#"<polyline points="{}" fill="none" stroke="{colour}" stroke-width="2"/>"#,
            line.join(" ")
        ));
        for (index, (x, y)) in points.into_iter().enumerate() {
            let radius = if index == default { 6 } else { 3 };
            add(format_args!(
                r#"<circle cx="{x:.1}" cy="{y:.1}" r="{radius}" fill="{colour}"/>"#
            ));
        }
    }
    svg
}
