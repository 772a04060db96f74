//! A plot as plain numbers, before it has a size or a format.

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::store::Table;

/// Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
const PALETTE: [&str; 8] =
    ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#6b6b6b", "#c9bb1c"];

/// What a series stands for, which decides its colour.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Colour {
    /// A chain or a component, from 0.
    Numbered(usize),
    /// The model as a whole.
    Ink,
    /// Data in the background.
    Pale,
    /// Whatever needs attention.
    Alert,
}

impl Colour {
    pub(super) fn css(self) -> &'static str {
        match self {
            Self::Numbered(index) => PALETTE[index % PALETTE.len()],
            Self::Ink => "#222222",
            Self::Pale => "#b4bdc7",
            Self::Alert => "#d55e00",
        }
    }
}

/// How a series is drawn, and what its spans mean.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Mark {
    /// A line, inside a band.
    Line,
    /// A thin line, for many that overlap.
    Hairline,
    /// A line to compare with.
    Dashed,
    /// The band alone.
    Band,
    /// Dots, on error bars.
    Points,
    /// Bars of this width, which cover their spans or else rise from 0.
    Bars(f64),
}

/// Points that are drawn alike.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Series {
    /// Its entry in the legend, if not empty.
    pub name: String,
    pub mark: Mark,
    pub colour: Colour,
    /// All finite.
    pub points: Vec<[f64; 2]>,
    /// A lower and an upper y for each point, or none at all.
    pub spans: Vec<[f64; 2]>,
}

impl Series {
    /// Leaves out points that are not finite.
    pub fn new(name: &str, mark: Mark, colour: Colour, points: impl IntoIterator<Item = [f64; 2]>) -> Self {
        let points = points.into_iter().filter(|[x, y]| x.is_finite() && y.is_finite()).collect();
        Self { name: name.to_owned(), mark, colour, points, spans: Vec::new() }
    }

    /// From rows of x, y, lower and upper.
    pub fn spanned(name: &str, mark: Mark, colour: Colour, rows: impl IntoIterator<Item = [f64; 4]>) -> Self {
        let finite = rows.into_iter().filter(|row| row.iter().all(|number| number.is_finite()));
        let (points, spans) = finite.map(|[x, y, lower, upper]| ([x, y], [lower, upper])).unzip();
        Self { name: name.to_owned(), mark, colour, points, spans }
    }
}

/// One plot.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Figure {
    pub title: String,
    /// How to read it.
    pub caption: String,
    /// The labels of x and y.
    pub axes: [String; 2],
    /// The last is drawn on top.
    pub series: Vec<Series>,
    /// Names for x = 0, 1 and so on. If there are any, x runs down the side.
    pub rows: Vec<String>,
    /// Whether the y axis must reach 0.
    pub from_zero: bool,
}

impl Figure {
    pub fn new(title: &str, axes: [&str; 2], series: impl IntoIterator<Item = Series>) -> Self {
        let series = series.into_iter().filter(|series| !series.points.is_empty()).collect();
        Self { title: title.to_owned(), axes: axes.map(str::to_owned), series, ..Self::default() }
    }

    pub fn with_caption(self, caption: impl Into<String>) -> Self {
        Self { caption: caption.into(), ..self }
    }

    pub fn with_zero(self) -> Self {
        Self { from_zero: true, ..self }
    }

    /// Roughly its size as SVG.
    pub fn bytes(&self) -> usize {
        let bytes = |series: &Series| match series.mark {
            Mark::Points => 100 * series.points.len() + 24 * series.spans.len(),
            _ => 12 * series.points.len() + 24 * series.spans.len(),
        };
        4000 + self.series.iter().map(bytes).sum::<usize>()
    }

    /// A row for each point.
    pub(super) fn numbers(&self) -> Table<'_> {
        let [x, y] = &self.axes;
        Table::new(["series", x, y, "lower", "upper"].map(str::to_owned).to_vec(), move || {
            self.series.iter().flat_map(move |series| {
                series.points.iter().enumerate().map(move |(index, &[x, y])| {
                    let x = self.rows.get(x as usize).map_or(json!(x), |name| json!(name));
                    let [lower, upper] =
                        [0, 1].map(|end| json!(series.spans.get(index).map(|span| span[end])));
                    vec![json!(series.name), x, json!(y), lower, upper]
                })
            })
        })
    }
}
