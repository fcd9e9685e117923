//! Tells one chain of calls from another, quickly enough to do so at each atomic operation.
//!
//! The command compiles all code with frame pointers, and std comes with them. Each frame then
//! begins with the address of its caller's frame, and with its own return address.

use crate::model::mix;

/// Code is loaded at a new place in each process, but always at the start of a page.
pub(super) const WITHIN_A_PAGE: usize = 0xFFF;
/// A frame's link to its caller takes two words.
const LINK_SIZE: usize = 2 * size_of::<usize>();
/// Code that has switched to a stack of its own is further than this from where its stretch began.
const LARGEST_STACK: usize = 8 << 20;

/// The frame of a function that has not returned yet.
#[derive(Clone, Copy)]
pub struct Frame(usize);

#[expect(unsafe_code)]
impl Frame {
    /// The caller's own frame. On other processors than these two, no calls are known.
    #[inline(always)]
    pub fn here() -> Self {
        #[allow(unused_mut, unused_assignments, reason = "only some processors assign to it")]
        let mut address = 0_usize;
        #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
        // SAFETY: each of these only copies a register.
        unsafe {
            #[cfg(target_arch = "x86_64")]
            std::arch::asm!("mov {}, rbp", out(reg) address, options(nomem, nostack));
            #[cfg(target_arch = "aarch64")]
            std::arch::asm!("mov {}, x29", out(reg) address, options(nomem, nostack));
        }
        Self(address)
    }

    /// How far the stack has grown from `base`, which is an earlier position of it. That is less than
    /// nothing for a `main` that is shallower than what ran before it.
    #[inline]
    pub fn depth_from(self, base: usize) -> isize {
        let depth = base.wrapping_sub(self.0).cast_signed();
        if depth.unsigned_abs() <= LARGEST_STACK { depth } else { 0 }
    }

    /// A hash of the calls between `base` and this frame, which is the same in every process.
    #[inline]
    pub fn calls_from(self, base: usize) -> u64 {
        let end = self.0 + self.depth_from(base).max(0).cast_unsigned();
        let (mut frame, mut hash) = (self.0, 0);
        while frame.is_multiple_of(align_of::<usize>()) && frame.saturating_add(LINK_SIZE) <= end {
            // SAFETY: the address is aligned, and lies between two live frames of this stack.
            let [caller, return_address] =
                unsafe { std::ptr::with_exposed_provenance::<[usize; 2]>(frame).read_volatile() };
            hash = mix(hash, (return_address & WITHIN_A_PAGE) as u64);
            // Code in C may keep anything in the place of a frame pointer.
            frame = if caller > frame { caller } else { end };
        }
        hash
    }
}
