//! The program's heap.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout};

use libmimalloc_sys::{
    mi_collect, mi_free, mi_malloc, mi_malloc_aligned, mi_realloc, mi_realloc_aligned, mi_zalloc_aligned,
};

/// Every block of mimalloc is aligned to a word at least.
const NATURAL_ALIGNMENT: usize = size_of::<usize>();

/// mimalloc, asked for an alignment only where one is needed. Its aligned calls often take a slow path and a larger
/// block for sizes that are no power of two.
struct Heap;

#[global_allocator]
static HEAP: Heap = Heap;

// SAFETY: each call gives a block of the layout's size and alignment, or null, and `mi_free` takes any of them.
unsafe impl GlobalAlloc for Heap {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        match layout.align() {
            ..=NATURAL_ALIGNMENT => unsafe { mi_malloc(layout.size()) }.cast(),
            alignment => unsafe { mi_malloc_aligned(layout.size(), alignment) }.cast(),
        }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        unsafe { mi_zalloc_aligned(layout.size(), layout.align()) }.cast()
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        match layout.align() {
            ..=NATURAL_ALIGNMENT => unsafe { mi_realloc(block.cast(), size) }.cast(),
            alignment => unsafe { mi_realloc_aligned(block.cast(), size, alignment) }.cast(),
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, _: Layout) {
        unsafe { mi_free(block.cast()) }
    }
}

/// Returns freed memory to the system now. Otherwise that waits a second, and for a later allocation.
pub fn release_freed() {
    // SAFETY: any thread may call it at any time, and it touches no block that is in use.
    unsafe { mi_collect(true) }
}
