//! mimalloc, tuned, and made unable to report failure.
//!
//! `Box::new` must be ready to drop its value if allocation fails, so the value is built on the
//! stack and then copied. Pingora boxes a future of 14 KB for each request, nearly all of it unset.
//! Once the compiler sees that failure never returns, it builds such values in place.

use std::alloc::{GlobalAlloc, Layout};

use mimalloc::MiMalloc;

pub struct Infallible;

/// Call before any thread starts.
pub fn tune() {
    // With a full page left in its queue, mimalloc frees an empty one at once. A block that lives for
    // a moment then makes and frees a page for each request.
    mimalloc::option_set(mimalloc::sys::mi_option_page_full_retain, 0);
}

// SAFETY: each method passes its arguments to `MiMalloc`, and returns its result or never returns.
#[expect(unsafe_code, reason = "the trait is unsafe")]
unsafe impl GlobalAlloc for Infallible {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let block = unsafe { MiMalloc.alloc(layout) };
        if block.is_null() { out_of_memory() } else { block }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        unsafe { MiMalloc.alloc_zeroed(layout) }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        unsafe { MiMalloc.realloc(block, layout, size) }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { MiMalloc.dealloc(block, layout) }
    }
}

/// The C ABI promises that it does not unwind.
#[cold]
extern "C" fn out_of_memory() -> ! {
    _ = nix::unistd::write(std::io::stderr(), b"robotgate: out of memory\n");
    std::process::abort()
}
