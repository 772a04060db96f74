//! A figure to a scene, whose axes kuva lays out and which it writes as SVG or PNG.

use std::fmt::Write;
use std::sync::Arc;

use kuva::backend::png::PngBackend;
use kuva::backend::svg::SvgBackend;
use kuva::render::axis::add_axes_and_grid;
use kuva::render::color::Color;
use kuva::render::layout::{ComputedLayout, Layout, TickFormat};
use kuva::render::render::{PathData, Primitive, Scene, TextAnchor};
use kuva::render::render_utils::generate_ticks_with_step;
use kuva::render::theme::Theme;

use super::figure::{Colour, Figure, Mark, Series};
use crate::wording::{decimals_for, number, thousands};

const FONT_SIZE: u32 = 13;
/// A generous mean width of a character, and the height of a line.
const LETTER: f64 = 7.6;
const LINE: f64 = 18.0;
/// The room for a mark in the legend.
const SWATCH: f64 = 18.0;
const MOST_ROW_LETTERS: usize = 24;
/// Pixels of a PNG for each unit of the figure.
const PNG_SCALE: f32 = 4.0;

/// A figure's width and height.
pub(super) type Size = [f64; 2];

/// Text that XML allows, cut to `most` characters, and with kuva's `$maths$` turned off.
fn literal(text: &str, most: usize) -> String {
    let allowed = |letter: char| !letter.is_control() && !matches!(letter, '\u{fffe}' | '\u{ffff}');
    let mut letters: Vec<char> = text.chars().map(|c| if allowed(c) { c } else { '\u{fffd}' }).collect();
    if letters.len() > most {
        // Labels tend to differ at their ends.
        letters.splice(most / 3..letters.len() + 1 + most / 3 - most, ['…']);
    }
    String::from_iter(letters).replace('$', "\\$")
}

fn width_of(text: &str) -> f64 {
    LETTER * text.chars().count() as f64
}

/// One axis's range and ticks.
struct Scale {
    range: (f64, f64),
    step: f64,
    label: Arc<dyn Fn(f64) -> String + Send + Sync>,
}

impl Scale {
    /// Covers `values` with about one tick for each `spacing` of its `length`, and more room for long labels.
    fn covering(values: impl Iterator<Item = f64>, length: f64, is_across: bool, whole: bool) -> Self {
        let bounded = values.map(|value| value.clamp(-1e300, 1e300));
        let (low, high) = bounded.fold((f64::MAX, f64::MIN), |(low, high), x| (low.min(x), high.max(x)));
        let (low, high) = if low > high { (0.0, 1.0) } else { (low, high) };
        let size = low.abs().max(high.abs());
        let margin = match high - low {
            width if width > 1e-13 * size && width > 1e-300 => 0.04 * width,
            _ if size > 1e-290 => 0.1 * size,
            _ => 1.0,
        };
        let range = (if low == 0.0 && !is_across { 0.0 } else { low - margin }, high + margin);
        let width = range.1 - range.0;
        let unit = libm::exp10(libm::log10(width / 20.0).floor());
        let with_step = |step: f64| Self { range, step, label: Arc::new(move |tick| tick_label(tick, step)) };
        let steps = [1.0, 2.0, 5.0, 10.0, 20.0, 50.0, 100.0].map(|multiple| multiple * unit);
        let allowed = steps.into_iter().map(|step| if whole { step.max(1.0) } else { step });
        let fits = |scale: &Self| {
            let needed = if is_across { (scale.widest() + 14.0).max(40.0) } else { 28.0 };
            scale.step / width * length >= needed
        };
        allowed.map(with_step).find(fits).unwrap_or_else(|| with_step(steps[6]))
    }

    /// A name at each of 0, -1, -2 and so on.
    fn of_rows(rows: &[String]) -> Self {
        let names: Vec<_> = rows.iter().map(|name| literal(name, MOST_ROW_LETTERS)).collect();
        let label = move |tick: f64| names.get((-tick).round() as usize).cloned().unwrap_or_default();
        Self { range: (0.4 - rows.len() as f64, 0.6), step: 1.0, label: Arc::new(label) }
    }

    fn widest(&self) -> f64 {
        let ticks = generate_ticks_with_step(self.range.0, self.range.1, self.step);
        ticks.into_iter().map(|tick| width_of(&(self.label)(tick))).fold(0.0, f64::max)
    }
}

fn tick_label(tick: f64, step: f64) -> String {
    match (tick / step).round() * step {
        tick if step >= 1000.0 && tick.abs() < 1e7 => {
            format!("{}{}", if tick < 0.0 { "-" } else { "" }, thousands(tick.abs().round() as u64))
        }
        tick => number(tick, decimals_for(step * 1.01, 1)),
    }
}

/// A scene, and where the numbers fall on it.
struct Canvas {
    scene: Scene,
    frame: ComputedLayout,
    sideways: bool,
}

impl Canvas {
    fn place(&self, [x, y]: [f64; 2]) -> [f64; 2] {
        let [x, y] = if self.sideways { [y, -x] } else { [x, y] }.map(|value| value.clamp(-1e300, 1e300));
        [self.frame.map_x(x), self.frame.map_y(y)]
    }

    /// Path commands through some points, to a tenth of a unit.
    fn trail(&self, points: impl IntoIterator<Item = [f64; 2]>) -> String {
        let mut path = String::new();
        for point in points {
            let [x, y] = self.place(point).map(|at| (10.0 * at).round() as u32);
            let command = if path.is_empty() { 'M' } else { 'L' };
            let _ = write!(path, "{command}{}.{} {}.{}", x / 10, x % 10, y / 10, y % 10);
        }
        path
    }

    fn stroke(&mut self, d: String, series: &Series, stroke_width: f64) {
        let stroke_dasharray = (series.mark == Mark::Dashed).then(|| "5 4".to_owned());
        let stroke = series.colour.css().into();
        let path = PathData { d, fill: None, stroke, stroke_width, opacity: None, stroke_dasharray };
        self.scene.add(Primitive::Path(Box::new(path)));
    }

    fn fill(&mut self, d: String, colour: Colour, opacity: f64) {
        let (fill, opacity) = (Some(colour.css().into()), Some(opacity));
        let path =
            PathData { d, fill, stroke: Color::None, stroke_width: 0.0, opacity, stroke_dasharray: None };
        self.scene.add(Primitive::Path(Box::new(path)));
    }

    fn dots(&mut self, places: impl Iterator<Item = [f64; 2]>, colour: Colour, r: f64) {
        let (cx, cy) = places.map(|[x, y]| (x, y)).unzip();
        let (fill, fill_opacity) = (colour.css().into(), Some(0.8));
        self.scene.add(Primitive::CircleBatch {
            cx,
            cy,
            r,
            fill,
            fill_opacity,
            stroke: None,
            stroke_width: None,
        });
    }

    fn text(&mut self, content: String, [x, y]: [f64; 2], anchor: TextAnchor, rotate: Option<f64>) {
        self.scene.add(Primitive::Text {
            x,
            y,
            content,
            size: FONT_SIZE,
            anchor,
            rotate,
            bold: false,
            color: None,
        });
    }

    fn draw(&mut self, series: &Series, radius: f64) {
        let points = series.points.iter().copied();
        let edge =
            |end: usize| series.points.iter().zip(&series.spans).map(move |([x, _], span)| [*x, span[end]]);
        match series.mark {
            Mark::Bars(width) => {
                let bar = |(index, [x, y]): (usize, [f64; 2])| {
                    let [low, high] = series.spans.get(index).copied().unwrap_or([0.0, y]);
                    let [left, right] = [x - 0.46 * width, x + 0.46 * width];
                    self.trail([[left, low], [left, high], [right, high], [right, low]]) + "Z"
                };
                self.fill(points.enumerate().map(bar).collect(), series.colour, 1.0);
            }
            Mark::Points => {
                if !series.spans.is_empty() {
                    self.stroke(edge(0).zip(edge(1)).map(|(a, b)| self.trail([a, b])).collect(), series, 1.3);
                }
                let places: Vec<_> = points.map(|point| self.place(point)).collect();
                self.dots(places.into_iter(), series.colour, radius);
            }
            mark => {
                if !series.spans.is_empty() {
                    self.fill(self.trail(edge(0).chain(edge(1).rev())) + "Z", series.colour, opacity(series));
                }
                if mark != Mark::Band {
                    self.stroke(self.trail(points), series, thickness(mark));
                }
            }
        }
    }

    fn key(&mut self, series: &Series, label: String, [x, y]: [f64; 2]) {
        let block = format!("M{x:.0} {}h12v10h-12Z", y - 5.0);
        match series.mark {
            Mark::Points => self.dots([[x + 7.0, y]].into_iter(), series.colour, 3.5),
            Mark::Bars(_) => self.fill(block, series.colour, 1.0),
            Mark::Band => self.fill(block, series.colour, opacity(series)),
            _ => self.stroke(format!("M{x:.0} {y}h14"), series, 2.0),
        }
        self.text(label, [x + SWATCH, y + 4.5], TextAnchor::Start, None);
    }
}

fn opacity(series: &Series) -> f64 {
    if matches!(series.colour, Colour::Pale) { 0.4 } else { 0.2 }
}

fn thickness(mark: Mark) -> f64 {
    if mark == Mark::Hairline { 0.6 } else { 1.6 }
}

/// Each named series with its label and its place, in lines of at most `width`.
fn legend(figure: &Figure, width: f64) -> Vec<(&Series, String, [f64; 2])> {
    let (mut entries, mut place, mut last_noun) = (Vec::new(), [10.0, 10.0], None);
    for series in figure.series.iter().filter(|series| !series.name.is_empty()) {
        // "chain 1, chain 2" reads as well as "chain 1, 2".
        let numbered = series.name.rsplit_once(' ').filter(|(_, end)| end.parse::<u32>().is_ok());
        let short = numbered.filter(|(noun, _)| last_noun == Some(*noun)).map(|(_, number)| number);
        last_noun = numbered.map(|(noun, _)| noun);
        let label = literal(short.unwrap_or(&series.name), MOST_ROW_LETTERS);
        let needed = SWATCH + width_of(&label);
        if place[0] + needed > width {
            place = [10.0, place[1] + LINE];
        }
        entries.push((series, label, place));
        place[0] += needed + 9.0;
    }
    entries
}

fn scales(figure: &Figure, [width, height]: Size) -> [Scale; 2] {
    let points = || figure.series.iter().flat_map(|series| &series.points);
    let xs = figure.series.iter().flat_map(|series| {
        let reach = if let Mark::Bars(width) = series.mark { 0.5 * width } else { 0.0 };
        series.points.iter().flat_map(move |[x, _]| [x - reach, x + reach])
    });
    let spans = figure.series.iter().flat_map(|series| series.spans.as_flattened()).copied();
    let ys = points().map(|[_, y]| *y).chain(spans).chain(figure.from_zero.then_some(0.0));
    let [whole_x, whole_y] = [0, 1].map(|axis| points().all(|point| point[axis].fract() == 0.0));
    if figure.rows.is_empty() {
        let up = Scale::covering(ys, height, false, whole_y);
        [Scale::covering(xs, width - up.widest(), true, whole_x), up]
    } else {
        let up = Scale::of_rows(&figure.rows);
        [Scale::covering(ys, width - up.widest(), true, whole_y), up]
    }
}

fn scene(figure: &Figure, [width, height]: Size) -> Scene {
    let (legend, sideways) = (legend(figure, width), !figure.rows.is_empty());
    let top = legend.last().map_or(10.0, |(.., [_, y])| y + 16.0);
    let (bottom, side) = (44.0, if sideways { 14.0 } else { 32.0 });
    let height =
        if sideways { top + bottom + LINE * (figure.rows.len() as f64 + 1.0).max(4.0) } else { height };
    let [across, up] = scales(figure, [width - side - 16.0, height - top - bottom]);
    let (left, right) = (side + up.widest(), (0.5 * across.widest()).max(10.0));
    let theme = Theme { grid_color: "#ececec".into(), axis_color: "#555555".into(), ..Theme::light() };
    let layout = Layout::new(across.range, up.range)
        .with_theme(theme)
        .with_width(width)
        .with_height(height)
        .with_force_margins(left, right)
        .with_force_margins_y(top, bottom)
        .with_tick_size(FONT_SIZE - 1)
        .with_x_axis_min(across.range.0)
        .with_x_axis_max(across.range.1)
        .with_y_axis_min(up.range.0)
        .with_y_axis_max(up.range.1)
        .with_x_tick_step(across.step)
        .with_y_tick_step(up.step)
        .with_x_tick_format(TickFormat::Custom(across.label))
        .with_y_tick_format(TickFormat::Custom(up.label));
    let mut canvas =
        Canvas { scene: Scene::new(width, height), frame: ComputedLayout::from_layout(&layout), sideways };
    canvas.scene.font_family = Some("Helvetica, Arial, 'DejaVu Sans', sans-serif".to_owned());
    add_axes_and_grid(&mut canvas.scene, &canvas.frame, &layout);

    let dotted = figure.series.iter().filter(|series| series.mark == Mark::Points);
    let dots = dotted.map(|series| series.points.len()).sum::<usize>() as f64;
    figure.series.iter().for_each(|series| canvas.draw(series, (40.0 / dots.sqrt()).clamp(1.5, 3.2)));
    legend.into_iter().for_each(|(series, label, place)| canvas.key(series, label, place));
    let label = |axis: usize, room: f64| literal(&figure.axes[axis], (room / 6.5) as usize);
    let middle = [0.5 * (left + width - right), 0.5 * (top + height - bottom)];
    canvas.text(
        label(usize::from(sideways), width - left),
        [middle[0], height - 7.0],
        TextAnchor::Middle,
        None,
    );
    if !sideways {
        canvas.text(label(1, height - top), [14.0, middle[1]], TextAnchor::Middle, Some(-90.0));
    }
    canvas.scene
}

/// A picture that scales with its surroundings.
pub(super) fn svg(figure: &Figure, size: Size) -> String {
    let scene = scene(figure, size);
    let opening = format!("<svg viewBox=\"0 0 {} {}\" ", scene.width, scene.height);
    SvgBackend::new().render_scene(&scene).replacen("<svg ", &opening, 1)
}

pub(super) fn png(figure: &Figure, size: Size) -> Result<Vec<u8>, String> {
    PngBackend::new().with_scale(PNG_SCALE).render_scene(&scene(figure, size))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_are_distinct_at_any_scale() {
        for (low, high) in
            [(0.0, 1.0), (1e9, 1e9 + 0.01), (3e-20, 9e-20), (-4e200, 1e200), (7.0, 7.0), (0.0, 0.0)]
        {
            let scale = Scale::covering([low, high].into_iter(), 400.0, false, false);
            let ticks = generate_ticks_with_step(scale.range.0, scale.range.1, scale.step);
            let labels: Vec<_> = ticks.iter().map(|&tick| (scale.label)(tick)).collect();
            assert!((2..=15).contains(&labels.len()), "{labels:?}");
            for (label, tick) in labels.iter().zip(ticks) {
                let read: f64 = label.replace(',', "").parse().unwrap();
                assert!((read - tick).abs() < 0.01 * scale.step, "{label} for {tick}");
            }
        }
    }
}
