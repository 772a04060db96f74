//! A whole report: its HTML page, and its plots as files.

use std::fmt::{self, Display, Formatter};
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use html_escape::{encode_double_quoted_attribute as attribute, encode_text as text};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::drawing::{Size, png, svg};
use super::estimates::{Variable, estimate_blocks, most_telling};
use super::figure::Figure;
use super::plots::chains::{MOST_PLOTTED, ReadChain, chain_blocks};
use super::section::{Block, Section};
use crate::Result;
use crate::store::{Existing, UserFiles, replace_file};

/// How every report begins, which tells it from other people's files.
const OPENING: &str = "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\"><meta name=\"generator\" content=\"gibbous\">";
const LARGE: Size = [460.0, 300.0];
const SMALL: Size = [250.0, 200.0];
const MOST_NAME_LETTERS: usize = 60;

/// A verdict, and the tables and plots behind it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    pub(crate) title: String,
    pub(crate) converged: bool,
    /// A line each. One that begins with a space is a detail of the one before.
    pub(crate) verdict: Vec<String>,
    pub(crate) sections: Vec<Section>,
}

impl Report {
    /// The report on any sampler's draws: the verdict a line at a time, the estimates, and plots of the
    /// chains. `read` is asked only for the few variables and chains that are plotted, a variable at a time.
    pub fn of_draws(
        title: &str,
        converged: bool,
        verdict: Vec<String>,
        variables: &[Variable],
        chains: usize,
        read: &mut ReadChain,
    ) -> Result<Self> {
        let (plotted, total) = most_telling(variables, MOST_PLOTTED);
        let sections = vec![
            Section::new("Estimates", estimate_blocks(variables)),
            Section::new("Chains", chain_blocks(&plotted, total, chains, read)?),
        ];
        Ok(Self { title: title.to_owned(), converged, verdict, sections })
    }

    pub(crate) fn figures(&self) -> impl Iterator<Item = &Figure> {
        self.sections.iter().flat_map(|section| &section.blocks).flat_map(Block::figures)
    }

    /// One page, which runs no script and loads nothing.
    pub fn html(&self) -> String {
        Html(self).to_string()
    }

    /// Writes the page to `path`, replacing any file there.
    pub fn write_html(&self, path: &Path) -> Result<()> {
        replace_file(path, self.html().as_bytes())
    }

    /// Writes each plot into `folder` as SVG, PNG and CSV, and returns how many plots there are.
    /// If one file is refused, none is written.
    pub fn write_plots(&self, folder: &Path, existing: Existing) -> Result<usize> {
        let figures: Vec<_> = self.figures().collect();
        let pictures: Vec<_> =
            figures.par_iter().map(|figure| (svg(figure, LARGE), png(figure, LARGE))).collect();
        let mut files = UserFiles::new(existing, &[]);
        for (index, (figure, (svg, png))) in figures.iter().zip(pictures).enumerate() {
            let path = |extension| folder.join(file_stem(index, figure)).with_extension(extension);
            files.add(&path("svg"), |out| out.write_all(svg.as_bytes()))?;
            files.add(&path("png"), |out| out.write_all(&png.map_err(io::Error::other)?))?;
            files.add(&path("csv"), |out| figure.numbers().write_csv(out))?;
        }
        files.commit().map(|()| figures.len())
    }
}

/// Whether a report may take this path: nothing is there, or an earlier report is.
pub(crate) fn is_replaceable(path: &Path) -> bool {
    let mut start = Vec::new();
    let read = File::open(path).and_then(|file| file.take(OPENING.len() as u64).read_to_end(&mut start));
    !path.exists() || read.is_ok() && OPENING.as_bytes().starts_with(&start)
}

/// Such as `07-trace-of-rate-1`, which any file system and shell accept.
fn file_stem(index: usize, figure: &Figure) -> String {
    let words =
        figure.title.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    format!("{:02}-{:.MOST_NAME_LETTERS$}", index + 1, words.collect::<Vec<_>>().join("-").to_lowercase())
}

/// A part of a report as HTML, in which all text is escaped.
struct Html<'a, T>(&'a T);

impl Display for Html<'_, Report> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let Report { title, converged, verdict, sections } = self.0;
        let (title, style) = (text(title), include_str!("style.css"));
        writeln!(
            out,
            "{OPENING}<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\
             <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\
             <title>{title}</title>\n<style>{style}</style></head><body><main><h1>{title}</h1>"
        )?;
        write!(out, "<div class=\"verdict {}\">", if *converged { "sound" } else { "unsound" })?;
        for line in verdict {
            let class = if line.starts_with(' ') { " class=\"detail\"" } else { "" };
            writeln!(out, "<p{class}>{}</p>", text(line))?;
        }
        writeln!(out, "</div>")?;
        for Section { heading, blocks } in sections.iter().filter(|section| !section.blocks.is_empty()) {
            writeln!(out, "<section><h2>{}</h2>", text(heading))?;
            blocks.iter().try_for_each(|block| writeln!(out, "{}", Html(block)))?;
            writeln!(out, "</section>")?;
        }
        writeln!(out, "<footer>gibbous {}</footer></main></body></html>", env!("CARGO_PKG_VERSION"))
    }
}

fn picture(figure: &Figure, size: Size) -> String {
    format!("<div role=\"img\" aria-label=\"{}\">{}</div>", attribute(&figure.title), svg(figure, size))
}

impl Display for Html<'_, Block> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self.0 {
            Block::Text(words) => write!(out, "<p class=\"note\">{}</p>", text(words)),
            Block::Item(name, line) => write!(out, "<p><b>{}</b>: {}.</p>", text(name), text(line)),
            Block::Facts(facts) => {
                write!(out, "<dl>")?;
                for (heading, lines) in facts.iter().filter(|(_, lines)| !lines.is_empty()) {
                    write!(out, "<dt>{}</dt>", text(heading))?;
                    lines.iter().try_for_each(|line| write!(out, "<dd>{}</dd>", text(line)))?;
                }
                write!(out, "</dl>")
            }
            Block::Table { header, words, rows } => {
                write!(out, "<div class=\"table\" tabindex=\"0\"><table>")?;
                for (tag, row) in [("th", header)].into_iter().chain(rows.iter().map(|row| ("td", row))) {
                    write!(out, "<tr>")?;
                    for column in 0..header.len() {
                        let class = if column < *words { " class=\"words\"" } else { "" };
                        write!(
                            out,
                            "<{tag}{class}>{}</{tag}>",
                            text(row.get(column).map_or("", String::as_str))
                        )?;
                    }
                    writeln!(out, "</tr>")?;
                }
                write!(out, "</table></div>")
            }
            Block::Figures(figures) => {
                write!(out, "<div class=\"figures\">")?;
                for figure in figures {
                    let [title, caption] = [&figure.title, &figure.caption].map(text);
                    let picture = picture(figure, LARGE);
                    writeln!(
                        out,
                        "<figure><h3>{title}</h3>{picture}<figcaption>{caption}</figcaption></figure>"
                    )?;
                }
                write!(out, "</div>")
            }
            Block::Panel(name, figures) => {
                write!(out, "<h3>{}</h3><div class=\"panel\">", text(name))?;
                figures.iter().try_for_each(|figure| writeln!(out, "{}", picture(figure, SMALL)))?;
                write!(out, "</div>")
            }
        }
    }
}
