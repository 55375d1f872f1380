//! A chart from data. The tool returns SVG; the runtime draws it for models, which take only pixels.

use tool_sdk::{Image, ToolError, tool, tool_type};

const WIDTH: f64 = 720.0;
const HEIGHT: f64 = 420.0;
const LEFT: f64 = 72.0;
const RIGHT: f64 = WIDTH - 24.0;
const TOP: f64 = 56.0;
const BOTTOM: f64 = HEIGHT - 44.0;
const INK: &str = "#2563c9";

/// One value of the series.
#[tool_type]
pub struct Point {
    /// The name under the axis.
    #[schemars(length(max = 24))]
    label: String,
    #[schemars(range(min = -1e15, max = 1e15))]
    value: f64,
}

#[tool_type]
#[derive(Default)]
#[serde(rename_all = "lowercase")]
pub enum Style {
    /// For comparing categories.
    #[default]
    Bar,
    /// For change over time.
    Line,
}

/// Draws a chart of one series of values.
#[tool(read_only, idempotent)]
pub fn render_chart(
    /// The heading.
    #[schemars(length(max = 60))]
    title: &str,
    /// The values, from left to right.
    #[schemars(length(min = 1, max = 60))]
    points: &[Point],
    #[serde(default)] style: Style,
) -> Result<(String, Image), ToolError> {
    let (low, high) = points
        .iter()
        .fold((0.0_f64, 0.0_f64), |(low, high), point| {
            (low.min(point.value), high.max(point.value))
        });
    let step = round_step((high - low) / 5.0);
    let first = (low / step).floor() as i64;
    let last = ((high / step).ceil() as i64).max(first + 1);
    let y_of = |value: f64| {
        BOTTOM - (value / step - first as f64) / (last - first) as f64 * (BOTTOM - TOP)
    };
    let slot = (RIGHT - LEFT) / points.len() as f64;

    let mut shapes = vec![format!(
        r#"<text x="{LEFT}" y="32" font-size="19" font-weight="bold">{}</text>"#,
        escape(title)
    )];
    let decimals = (-step.log10().floor()).max(0.0) as usize;
    for tick in first..=last {
        let (value, stroke) = (tick as f64 * step, if tick == 0 { "#555" } else { "#ddd" });
        let y = y_of(value);
        shapes.push(format!(
            r#"<path d="M{LEFT} {y:.1}H{RIGHT}" stroke="{stroke}"/>"#
        ));
        let label = if step >= 1e6 {
            format!("{value:.1e}")
        } else {
            format!("{value:.decimals$}")
        };
        shapes.push(format!(
            r#"<text x="{}" y="{:.1}" text-anchor="end">{label}</text>"#,
            LEFT - 8.0,
            y + 4.0
        ));
    }
    // Labels that would overlap are thinned out.
    let longest = points
        .iter()
        .map(|point| point.label.chars().count())
        .max()
        .unwrap_or(0);
    let every = ((longest + 1) as f64 * 7.5 / slot).ceil().max(1.0) as usize;
    let mut line = Vec::new();
    for (index, point) in points.iter().enumerate() {
        let (x, y) = (LEFT + slot * (index as f64 + 0.5), y_of(point.value));
        shapes.push(match style {
            Style::Bar => format!(
                r#"<path d="M{x:.1} {:.1}V{y:.1}" stroke="{INK}" stroke-width="{:.1}"/>"#,
                y_of(0.0),
                slot * 0.7
            ),
            Style::Line => {
                line.push(format!("{x:.1},{y:.1}"));
                format!(r#"<circle cx="{x:.1}" cy="{y:.1}" r="4" fill="{INK}"/>"#)
            }
        });
        if index % every == 0 {
            shapes.push(format!(
                r#"<text x="{x:.1}" y="{}" text-anchor="middle">{}</text>"#,
                BOTTOM + 22.0,
                escape(&point.label)
            ));
        }
    }
    let svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" font-family="sans-serif" font-size="13">
<rect width="100%" height="100%" fill="white"/>
{}
<polyline points="{}" fill="none" stroke="{INK}" stroke-width="2.5"/>
</svg>"#,
        shapes.join("\n"),
        line.join(" ")
    );
    Ok((
        format!("A chart of {} values.", points.len()),
        Image::from_bytes(svg)?,
    ))
}

/// The next 1, 2 or 5 times a power of ten.
fn round_step(rough: f64) -> f64 {
    let rough = if rough > 1e-9 { rough } else { 1.0 };
    let power = 10_f64.powf(rough.log10().floor());
    [1.0, 2.0, 5.0]
        .into_iter()
        .map(|factor| factor * power)
        .find(|step| *step >= rough)
        .unwrap_or(power * 10.0)
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace(char::is_control, " ")
}
