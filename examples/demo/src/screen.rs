//! What the viewer sees. Colour is used only on a terminal.

use std::fmt::Display;

use anstream::{eprintln, println};
use anstyle::{AnsiColor, Style};
use crudline::{Event, EventKind};

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const GOOD: Style = AnsiColor::Green.on_default().bold();
const TROUBLE: Style = AnsiColor::Yellow.on_default();
const BAD: Style = AnsiColor::Red.on_default();

const MARGIN: usize = 28;
const WIDTH: usize = 100;

pub fn line(text: impl Display) {
    println!("{text}");
}

pub fn scene(title: &str, story: &str) {
    println!("\n{BOLD}{title}{BOLD:#}\n   {story}");
}

pub fn verdict(text: impl Display) {
    println!("   {GOOD}✓ {text}{GOOD:#}");
}

pub fn error(text: impl Display) {
    eprintln!("{BAD}error: {text}{BAD:#}");
}

/// A runner's observer.
pub fn event(event: &Event<'_>) {
    let style = match event.kind {
        EventKind::Attempt { .. } => return,
        EventKind::Retry { .. } | EventKind::CutOff { .. } => TROUBLE,
        EventKind::Failed(_) => BAD,
        _ => Style::new(),
    };
    let id = event.id.map(ToString::to_string).unwrap_or_default();
    let mut margin = format!(
        "{:>6.1}s  {:<7}{id}",
        event.elapsed.as_secs_f64(),
        event.op.to_string()
    );
    for text in textwrap::wrap(&event.kind.to_string(), WIDTH - MARGIN) {
        println!("{DIM}{margin:<MARGIN$}{DIM:#}{style}{text}{style:#}");
        margin.clear();
    }
}
