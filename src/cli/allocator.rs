//! The command's allocator.
//!
//! The GNU C library serves aligned requests without its cache of small blocks, and splinters the heap as it does.
//! Small fits make very many such requests, for vectors.

use std::alloc::{GlobalAlloc, Layout, System};

/// The system's allocator, with the alignment of vectors made by padding.
pub struct Allocator;

/// The alignment that the system gives unasked.
const PLAIN: usize = 16;

/// The larger, plainly aligned block that holds one of this layout, if it needs one and its padding fits in a byte.
fn padded(layout: Layout) -> Option<Layout> {
    let needs_padding = (PLAIN + 1..=usize::from(u8::MAX)).contains(&layout.align());
    needs_padding.then(|| Layout::from_size_align(layout.size() + layout.align(), PLAIN).ok())?
}

// SAFETY: a padded block has `align` spare bytes. The pointer that is handed out lies from 1 to `align` bytes into
// it, and the byte before that pointer holds how many. `padded` decides alike for a layout in every call.
#[expect(unsafe_code, reason = "it makes many small fits a tenth faster")]
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let Some(whole) = padded(layout) else { return unsafe { System.alloc(layout) } };
        let block = unsafe { System.alloc(whole) };
        if block.is_null() {
            return block;
        }
        let padding = layout.align() - (block.addr() & (layout.align() - 1));
        unsafe {
            block.add(padding - 1).write(padding as u8);
            block.add(padding)
        }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        match padded(layout) {
            Some(whole) => unsafe { System.dealloc(start.sub(start.sub(1).read().into()), whole) },
            None => unsafe { System.dealloc(start, layout) },
        }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        if padded(layout).is_none() {
            return unsafe { System.alloc_zeroed(layout) };
        }
        let start = unsafe { self.alloc(layout) };
        if !start.is_null() {
            unsafe { start.write_bytes(0, layout.size()) };
        }
        start
    }

    unsafe fn realloc(&self, start: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        if layout.align() <= PLAIN {
            return unsafe { System.realloc(start, layout, size) };
        }
        unsafe {
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(start, layout.size().min(size));
                self.dealloc(start, layout);
            }
            moved
        }
    }
}
