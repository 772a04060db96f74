//! The bytes of a stored value, and the version of their layout.
//!
//! Postcard writes fields by position and without names. So adding, removing or reordering a field or a
//! variant, at any depth, makes a new layout. To change one:
//!
//! 1. Copy the present type, under a name such as `AnswersV1`.
//! 2. Raise [`Versioned::VERSION`].
//! 3. Implement [`Versioned::upgrade`]: decode the copy, and convert it.

use std::io;
use std::path::Path;

use bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, ErrorKind, Result};

/// From version 2, a value begins with these bytes and then its version. Version 1 has no such tag, and
/// cannot be mistaken for it: this is zero as an overlong varint, which neither postcard nor JSON begins with.
const TAG: [u8; 2] = [0x80, 0x00];

/// A type that a run folder stores.
pub(crate) trait Versioned: Serialize + DeserializeOwned {
    /// What errors call it.
    const NAME: &str;
    /// The layout that this build writes, from 1.
    const VERSION: u8;

    /// Reads a value that was stored in an earlier layout.
    fn upgrade(_version: u8, _body: &[u8]) -> Option<Self> {
        None
    }

    /// The value's bytes, without their tag.
    fn to_body(&self) -> io::Result<Vec<u8>> {
        postcard::to_stdvec(self).map_err(io::Error::other)
    }

    /// The inverse of [`Self::to_body`]. Bytes that are left over show that the layout was another.
    fn from_body(body: &[u8]) -> Option<Self> {
        decode_body(body)
    }
}

/// A value that takes up the whole of `body`.
pub(crate) fn decode_body<T: DeserializeOwned>(body: &[u8]) -> Option<T> {
    postcard::take_from_bytes(body).ok().and_then(|(value, rest)| rest.is_empty().then_some(value))
}

pub(crate) fn encode<T: Versioned>(value: &T) -> io::Result<Bytes> {
    let mut bytes = value.to_body()?;
    if T::VERSION > 1 {
        bytes.splice(0..0, TAG.into_iter().chain([T::VERSION]));
    }
    Ok(bytes.into_boxed_slice().into())
}

/// Reads bytes from the file at `path`. Damage is an error of the system, and a later version one of input.
pub(crate) fn decode<T: Versioned>(bytes: &[u8], path: &Path) -> Result<T> {
    let (version, body) = match bytes.strip_prefix(&TAG) {
        Some([version, body @ ..]) => (*version, body),
        _ => (1, bytes),
    };
    if version > T::VERSION {
        return Err(from_later_version(path, T::NAME, version.into(), T::VERSION.into()));
    }
    let value = if version == T::VERSION { T::from_body(body) } else { T::upgrade(version, body) };
    value.ok_or_else(|| Error::system("read", path, format!("{} cannot be decoded", T::NAME)))
}

/// The error for a file that holds `what` in a layout beyond the `latest` that this build knows.
pub(super) fn from_later_version(path: &Path, what: &str, version: u64, latest: u64) -> Error {
    let path = path.display();
    Error::input(format!(
        "{path} holds {what} in format {version}, and this gibbous reads up to format {latest}"
    ))
    .with_help("use the later gibbous that wrote it, or run it afresh with --force")
}

/// Takes a missing or damaged value as absent, for callers that can make it again.
/// A value from a later version stays an error, so that it is not overwritten.
pub(crate) fn unless_damaged<T>(read: Result<T>) -> Result<Option<T>> {
    match read {
        Err(error) if error.kind() == ErrorKind::System => Ok(None),
        read => read.map(Some),
    }
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;

    use super::*;

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct First(u64);

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Second(u64, bool);

    impl Versioned for First {
        const NAME: &str = "a count";
        const VERSION: u8 = 1;
    }

    impl Versioned for Second {
        const NAME: &str = "a count";
        const VERSION: u8 = 2;

        fn upgrade(version: u8, body: &[u8]) -> Option<Self> {
            First::from_body(body).filter(|_| version == 1).map(|First(count)| Self(count, false))
        }
    }

    #[test]
    fn an_earlier_layout_is_upgraded_and_a_later_one_is_refused() {
        let path = Path::new("state");
        // 128 and 16,384 begin with the tag's first byte.
        for count in [0, 1, 128, 16_384, u64::MAX] {
            let (first, second) = (encode(&First(count)).unwrap(), encode(&Second(count, true)).unwrap());
            assert_eq!(first, postcard::to_stdvec(&count).unwrap());
            assert_eq!(decode::<Second>(&first, path).unwrap(), Second(count, false));
            assert_eq!(decode::<Second>(&second, path).unwrap(), Second(count, true));
            let error = unless_damaged(decode::<First>(&second, path)).unwrap_err();
            assert!(error.message().contains("a count in format 2"), "{error}");
        }
    }

    #[test]
    fn a_field_added_without_a_new_version_is_not_misread() {
        let untagged = Second(7, true).to_body().unwrap();
        assert_eq!(unless_damaged(decode::<First>(&untagged, Path::new("state"))).unwrap(), None);
    }
}
