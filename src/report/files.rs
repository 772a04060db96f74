//! A report's files: the page, and each plot as SVG, PNG and CSV.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use rayon::prelude::*;

use super::page::{LARGE, OPENING};
use super::{Figure, Report};
use crate::store::{Existing, UserFiles};
use crate::{Error, Result};

const MOST_NAME_LETTERS: usize = 60;

/// Whether a report may take this path: nothing is there, or an earlier report is.
pub(crate) fn is_replaceable(path: &Path) -> bool {
    let mut start = Vec::new();
    let read = File::open(path).and_then(|file| file.take(OPENING.len() as u64).read_to_end(&mut start));
    !path.exists() || read.is_ok() && OPENING.as_bytes().starts_with(&start)
}

/// Writes a file that appears whole. It can be made again, so it is not worth a sync.
pub(crate) fn replace_file(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        let folder = path.parent().unwrap_or(path);
        let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        file.write_all(bytes)?;
        io::Result::Ok(file.persist(path)?)
    };
    write().map(drop).map_err(|cause| Error::system("write", path, cause))
}

/// Such as `07-trace-of-rate-1`, which any file system and shell accept.
fn file_stem(index: usize, figure: &Figure) -> String {
    let words =
        figure.title.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    format!("{:02}-{:.MOST_NAME_LETTERS$}", index + 1, words.collect::<Vec<_>>().join("-").to_lowercase())
}

impl Report {
    /// Writes the page to `path`, replacing any file there.
    pub fn write_html(&self, path: &Path) -> Result<()> {
        replace_file(path, self.html().as_bytes())
    }

    /// Writes each plot into `folder` as SVG, PNG and CSV, and returns how many plots there are.
    /// If one file is refused, none is written.
    pub fn write_plots(&self, folder: &Path, existing: Existing) -> Result<usize> {
        let figures: Vec<_> = self.figures().collect();
        let pictures: Vec<_> =
            figures.par_iter().map(|figure| (figure.svg(LARGE), figure.png(LARGE))).collect();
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
