//! A share over time, drawn as SVG inside the page.

use super::page::Series;
use crate::explain::inert::as_html as escape;

const WIDTH: f64 = 640.0;
const HEIGHT: f64 = 200.0;
const LEFT: f64 = 56.0;
const RIGHT: f64 = 48.0;
const TOP: f64 = 14.0;
const BOTTOM: f64 = 30.0;
const MAX_LABELS: usize = 6;
/// The axis ends at the first of these percentages that holds every point.
const AXIS_ENDS: [f64; 7] = [1.0, 2.0, 5.0, 10.0, 20.0, 50.0, 100.0];

pub(super) fn plot(Series { points }: &Series) -> String {
    let highest = points.iter().map(|(_, share, _)| 100.0 * share).fold(0.0, f64::max);
    let end = AXIS_ENDS.into_iter().find(|end| *end >= highest).unwrap_or(100.0);
    let y = |percent: f64| HEIGHT - BOTTOM - (HEIGHT - TOP - BOTTOM) * percent / end;
    let x = |position: usize| {
        LEFT + 16.0
            + (WIDTH - LEFT - RIGHT - 16.0) * position as f64 / (points.len().max(2) - 1) as f64
    };

    let grid = [0.0, end / 2.0, end].map(|percent| {
        let (y, text_x) = (y(percent), LEFT - 8.0);
        format!(r#"<line x1="{LEFT}" x2="{WIDTH}" y1="{y:.1}" y2="{y:.1}"/><text x="{text_x}" y="{y:.1}" dy="4" text-anchor="end">{percent}%</text>"#)
    });
    let (mut line, mut marks) = (String::new(), String::new());
    for (position, (when, share, words)) in points.iter().enumerate() {
        let (x, y, when, words) = (x(position), y(100.0 * share), escape(when), escape(words));
        line += &format!("{x:.1},{y:.1} ");
        marks += &format!(
            r#"<circle cx="{x:.1}" cy="{y:.1}" r="4"><title>{when}: {words}</title></circle>"#
        );
        if position.is_multiple_of(points.len().div_ceil(MAX_LABELS)) {
            marks += &format!(
                r#"<text x="{x:.1}" y="{}" text-anchor="middle">{when}</text>"#,
                HEIGHT - 8.0
            );
        }
    }
    let [first, last] = [points.first(), points.last()]
        .map(|point| point.map(|(.., words)| escape(words)).unwrap_or_default());
    format!(
        "<figure><svg viewBox=\"0 0 {WIDTH} {HEIGHT}\" role=\"img\">{}<polyline points=\"{line}\"/>{marks}</svg><figcaption>From {first} to {last}.</figcaption></figure>\n",
        grid.concat()
    )
}
