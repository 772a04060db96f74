//! Counts short lines that have been read before, without reading them again.
//!
//! A million counts are some forty distinct lines. Each fits in a machine word, so a repeat costs one
//! look-up, and no branch depends on how many digits it has.

use crate::data::tuning::{HitRate, tuned};

/// The longest line that is remembered, in bytes with its line end.
const LONGEST: usize = 8;
/// The table then takes 256 KB, which fits the second-level cache.
const SLOT_BITS: u32 = 14;
const SLOTS: usize = 1 << SLOT_BITS;
/// Line ends are found this many bytes at a time.
const BLOCK: usize = 64;

/// A line, or 0 if the slot is free, and how often it has come again.
#[derive(Clone, Copy, Default)]
struct Slot {
    line: u64,
    repeats: u64,
}

/// An open-addressed table of lines, at most a quarter full.
#[derive(Default)]
pub(super) struct Repeats {
    slots: Vec<Slot>,
    /// The slot of each line, in the order that they were remembered.
    order: Vec<usize>,
    hit_rate: HitRate,
}

impl Repeats {
    /// Whether `line` is of a kind that can be remembered, in a file whose lines do repeat.
    #[inline]
    pub fn suits(&self, line: &[u8]) -> bool {
        self.hit_rate.pays() && line.len() <= LONGEST && line.ends_with(b"\n")
    }

    /// Adds a line that [suits](Self::suits), unless it is known or the table is full.
    pub fn remember(&mut self, line: &[u8]) -> bool {
        self.slots.resize(SLOTS, Slot::default());
        let mut word = [0; LONGEST];
        word[LONGEST - line.len()..].copy_from_slice(line);
        let line = u64::from_le_bytes(word) | length_tag(line.len());
        match find(&self.slots, line) {
            Err(free) if self.order.len() < tuned(SLOTS / 4) => {
                self.slots[free].line = line;
                self.order.push(free);
                true
            }
            Err(_) => {
                self.hit_rate.miss();
                false
            }
            Ok(_) => false,
        }
    }

    /// Counts the known lines at the start of `text`. Returns their length in bytes, and their number.
    pub fn count(&mut self, text: &[u8]) -> (usize, u64) {
        let (bytes, lines) = self.count_known(text);
        self.hit_rate.hit(lines);
        (bytes, lines)
    }

    fn count_known(&mut self, text: &[u8]) -> (usize, u64) {
        let Some(slots) = self.slots.first_chunk_mut::<SLOTS>() else { return (0, 0) };
        let (mut start, mut lines) = (0, 0);
        // The bytes past a block let a word be loaded from any line that starts in it.
        while let Some(block) = text[start..].first_chunk::<{ BLOCK + LONGEST }>() {
            let mut ends = line_ends(block);
            let mut at = 0;
            loop {
                let next = ends.trailing_zeros() as usize + 1;
                let length = next - at;
                if length > LONGEST {
                    return (start + at, lines);
                }
                let word = u64::from_le_bytes(std::array::from_fn(|byte| block[at % BLOCK + byte]));
                let line = word << (8 * (LONGEST - length)) | length_tag(length);
                let Ok(slot) = find(slots, line) else { return (start + at, lines) };
                slots[slot].repeats += 1;
                lines += 1;
                at = next;
                ends &= ends - 1;
                if ends == 0 {
                    break;
                }
            }
            start += at;
        }
        (start, lines)
    }

    /// How often each line came again, in the order that they were remembered.
    pub fn counts(&self) -> impl Iterator<Item = u64> {
        self.order.iter().map(|&slot| self.slots[slot].repeats)
    }
}

/// Goes in the spare bits of a line's final LF, to tell the line from itself with NULs in front.
#[inline]
fn length_tag(length: usize) -> u64 {
    (length as u64) << 60
}

/// The slot that holds `line`, or else the free one where it belongs.
#[inline]
fn find(slots: &[Slot], line: u64) -> Result<usize, usize> {
    let mut slot = (line.swap_bytes().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SLOT_BITS)) as usize;
    while slots[slot].line != line {
        if slots[slot].line == 0 {
            return Err(slot);
        }
        slot = (slot + 1) % SLOTS;
    }
    Ok(slot)
}

/// A bit for each LF in the first [`BLOCK`] bytes.
#[inline]
fn line_ends(block: &[u8; BLOCK + LONGEST]) -> u64 {
    let flags: [u8; BLOCK] = std::array::from_fn(|at| u8::from(block[at] == b'\n'));
    // The product gathers the lowest bit of each byte into the top byte.
    let gather = |word: &[u8; 8]| u64::from_le_bytes(*word).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().enumerate().fold(0, |ends, (index, word)| ends | gather(word) << (8 * index))
}
