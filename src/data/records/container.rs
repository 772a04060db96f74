//! A path to UTF-8 text or Parquet. The first bytes decide, never the file's name.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use super::cell::shown;
use crate::{Error, Result};

/// The format and encoding are guessed from this many bytes, so that a pipe need not be read whole.
const HEAD: usize = 1 << 16;

/// What a file turned out to hold.
pub(crate) enum Container {
    /// Text as UTF-8, and the encoding that it had.
    Text(Box<dyn Read>, &'static Encoding),
    ParquetFile(File),
    /// Parquet from a pipe or from gzip, which cannot be read from its end.
    ParquetBytes(bytes::Bytes),
}

/// The file's name in messages.
pub(crate) fn display_name(path: &Path) -> &Path {
    if path == "-" { Path::new("standard input") } else { path }
}

impl Container {
    /// Opens `path`, or standard input for `-`.
    pub fn open(path: &Path, encoding: Option<&str>) -> Result<Self> {
        let name = display_name(path);
        let failed = |cause| read_failure(name, &cause);
        let mut input: Box<dyn Read> =
            if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path).map_err(failed)?) };
        let mut seekable = path != "-" && path.is_file();
        let mut head = read_head(&mut input).map_err(failed)?;
        if head.starts_with(b"\x1f\x8b") {
            input = Box::new(MultiGzDecoder::new(Cursor::new(head).chain(input)));
            head = read_head(&mut input).map_err(failed)?;
            seekable = false;
        }
        // Thrift's first byte tells Parquet from a text file whose first column is the gene PAR1.
        if head.starts_with(b"PAR1") && head.get(4).is_some_and(|byte| (0x10..0x20).contains(byte)) {
            if seekable {
                return Ok(Self::ParquetFile(File::open(path).map_err(failed)?));
            }
            input.read_to_end(&mut head).map_err(failed)?;
            return Ok(Self::ParquetBytes(head.into()));
        }
        if let Some(error) = other_format(&head) {
            return Err(error.at(name, None, None));
        }
        let encoding = choose_encoding(&head, encoding)?;
        let decoder = DecodeReaderBytesBuilder::new()
            .encoding((encoding != UTF_8).then_some(encoding))
            .utf8_passthru(true)
            .strip_bom(true)
            .build(Cursor::new(head).chain(input));
        Ok(Self::Text(Box::new(decoder), encoding))
    }
}

fn read_head(input: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut head = Vec::with_capacity(HEAD);
    input.take(HEAD as u64).read_to_end(&mut head)?;
    Ok(head)
}

fn other_format(head: &[u8]) -> Option<Error> {
    let starts = |signatures: &[&[u8]]| signatures.iter().any(|signature| head.starts_with(signature));
    if starts(&[b"PK\x03\x04", b"\xd0\xcf\x11\xe0"]) {
        let error = Error::input("this is a workbook or a zip archive, not a table of text");
        Some(error.with_help("save the sheet as CSV, or unpack the archive"))
    } else if starts(&[b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"BZh9"]) {
        let error = Error::input("this file is compressed, but not with gzip");
        Some(error.with_help("unpack it, or pipe it in and give `-` as the file"))
    } else {
        None
    }
}

fn choose_encoding(head: &[u8], label: Option<&str>) -> Result<&'static Encoding> {
    let named = label.map(|label| {
        Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
            Error::input(format!("{} is not a known encoding", shown(label)))
                .for_key("data.encoding")
                .with_help("set data.encoding to a label such as utf-8, windows-1252, utf-16le or shift_jis")
        })
    });
    let marked = Encoding::for_bom(head).map(|(encoding, _)| encoding);
    Ok(marked.or(named.transpose()?).unwrap_or_else(|| {
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(head, head.len() < HEAD);
        detector.guess(None, Utf8Detection::Allow)
    }))
}

/// Sorts a failed read into the user's mistakes and the system's.
pub(super) fn read_failure(path: &Path, cause: &io::Error) -> Error {
    use io::ErrorKind::{InvalidData, InvalidInput, IsADirectory, NotADirectory, NotFound, UnexpectedEof};
    let (message, help) = match cause.kind() {
        // The mistake's place is the config or command that names the file.
        NotFound | NotADirectory => {
            return Error::input(format!("there is no such file as {}", path.display()))
                .with_help("check the path; one in a config starts from the config's folder");
        }
        IsADirectory => ("this is a folder".to_owned(), "name a CSV or Parquet file inside it"),
        InvalidData | InvalidInput | UnexpectedEof => {
            (format!("the file is damaged or cut short ({cause})"), "copy or compress it again")
        }
        _ => return Error::system("read", path, cause),
    };
    Error::input(message).at(path, None, None).with_help(help)
}
