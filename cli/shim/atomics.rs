//! The functions that LLVM's `tsan` pass calls in place of atomic operations.
//!
//! Each calls the hook, if the library has set one, and then does its operation, always as
//! sequentially consistent. This is compiled alone, and must need no symbol from elsewhere.

#![no_std]

use core::{
    mem, ptr,
    sync::atomic::{self, AtomicBool, AtomicPtr, Ordering::*},
};

/// Null, or a [`Hook`].
#[unsafe(no_mangle)]
#[allow(non_upper_case_globals)]
pub static __interleavings_atomic_hook: AtomicPtr<()> = AtomicPtr::new(ptr::null_mut());

/// The orderings are 0 relaxed, 2 acquire, 3 release, 4 both and 5 sequentially consistent. A
/// compare-exchange gives its ordering on success, and its new value.
type Hook = extern "C" fn(address: usize, operation: u8, ordering: u8, operand: u64);

const LOAD: u8 = 0;
const STORE: u8 = 1;
const SWAP: u8 = 2;
const ADD: u8 = 3;
const SUB: u8 = 4;
const OTHER_UPDATE: u8 = 5;
const COMPARE_EXCHANGE: u8 = 6;

#[inline(always)]
fn announce<T>(address: &T, operation: u8, ordering: u32, operand: u64) {
    let hook = __interleavings_atomic_hook.load(Acquire);
    if !hook.is_null() {
        // SAFETY: the library stores nothing else here.
        let hook = unsafe { mem::transmute::<*mut (), Hook>(hook) };
        hook(ptr::from_ref(address).addr(), operation, ordering as u8, operand);
    }
}

/// The pass does not extend a narrow argument, so it is taken as `$argument` and cut down.
macro_rules! operations {
    ($bits:literal, $atomic:ty, $value:ty, $argument:ty) => {
        const _: () = {
            #[unsafe(export_name = concat!("__tsan_atomic", $bits, "_load"))]
            extern "C" fn load(atomic: &$atomic, ordering: u32) -> $value {
                announce(atomic, LOAD, ordering, 0);
                atomic.load(SeqCst)
            }

            #[unsafe(export_name = concat!("__tsan_atomic", $bits, "_store"))]
            extern "C" fn store(atomic: &$atomic, value: $argument, ordering: u32) {
                announce(atomic, STORE, ordering, value as $value as u64);
                atomic.store(value as $value, SeqCst)
            }

            #[unsafe(export_name = concat!("__tsan_atomic", $bits, "_compare_exchange_val"))]
            extern "C" fn compare_exchange(
                atomic: &$atomic,
                expected: $argument,
                new: $argument,
                ordering: u32,
                _ordering_on_failure: u32,
            ) -> $value {
                announce(atomic, COMPARE_EXCHANGE, ordering, new as $value as u64);
                let (Ok(old) | Err(old)) =
                    atomic.compare_exchange(expected as $value, new as $value, SeqCst, SeqCst);
                old
            }

            operations!(@updates $bits, $atomic, $value, $argument:
                "exchange" swap SWAP,
                "fetch_add" fetch_add ADD,
                "fetch_sub" fetch_sub SUB,
                "fetch_and" fetch_and OTHER_UPDATE,
                "fetch_or" fetch_or OTHER_UPDATE,
                "fetch_xor" fetch_xor OTHER_UPDATE,
                "fetch_nand" fetch_nand OTHER_UPDATE
            );
        };
    };
    (@updates $bits:literal, $atomic:ty, $value:ty, $argument:ty:
        $($name:literal $method:ident $operation:ident),*
    ) => {$(
        #[unsafe(export_name = concat!("__tsan_atomic", $bits, "_", $name))]
        extern "C" fn $method(atomic: &$atomic, value: $argument, ordering: u32) -> $value {
            announce(atomic, $operation, ordering, value as $value as u64);
            atomic.$method(value as $value, SeqCst)
        }
    )*};
}

operations!(8, atomic::AtomicU8, u8, u32);
operations!(16, atomic::AtomicU16, u16, u32);
operations!(32, atomic::AtomicU32, u32, u32);
#[cfg(target_has_atomic = "64")]
operations!(64, atomic::AtomicU64, u64, u64);
operations!(128, Locked128, u128, u128);

/// Stable Rust has no 128-bit atomics, so one lock guards them all.
#[repr(transparent)]
struct Locked128(core::cell::UnsafeCell<u128>);

macro_rules! locked_updates {
    ($($method:ident $update:expr),*) => {$(
        fn $method(&self, value: u128, _: atomic::Ordering) -> u128 {
            let update: fn(u128, u128) -> u128 = $update;
            self.update(|old| Some(update(old, value)))
        }
    )*};
}

impl Locked128 {
    fn update(&self, new: impl FnOnce(u128) -> Option<u128>) -> u128 {
        static IS_LOCKED: AtomicBool = AtomicBool::new(false);
        while IS_LOCKED.swap(true, SeqCst) {
            core::hint::spin_loop();
        }
        // SAFETY: every access to such a value comes here, and we hold the lock.
        let old = unsafe {
            let old = *self.0.get();
            if let Some(new) = new(old) {
                *self.0.get() = new;
            }
            old
        };
        IS_LOCKED.store(false, SeqCst);
        old
    }

    fn load(&self, _: atomic::Ordering) -> u128 {
        self.update(|_| None)
    }

    fn store(&self, value: u128, _: atomic::Ordering) {
        self.update(|_| Some(value));
    }

    fn compare_exchange(
        &self,
        expected: u128,
        new: u128,
        _: atomic::Ordering,
        _: atomic::Ordering,
    ) -> Result<u128, u128> {
        let old = self.update(|old| (old == expected).then_some(new));
        if old == expected { Ok(old) } else { Err(old) }
    }

    locked_updates!(
        swap |_, new| new,
        fetch_add u128::wrapping_add,
        fetch_sub u128::wrapping_sub,
        fetch_and |old, bits| old & bits,
        fetch_or |old, bits| old | bits,
        fetch_xor |old, bits| old ^ bits,
        fetch_nand |old, bits| !(old & bits)
    );
}

#[unsafe(no_mangle)]
extern "C" fn __tsan_atomic_thread_fence(_ordering: u32) {
    atomic::fence(SeqCst);
}

#[unsafe(no_mangle)]
extern "C" fn __tsan_atomic_signal_fence(_ordering: u32) {
    atomic::compiler_fence(SeqCst);
}

#[unsafe(no_mangle)]
extern "C" fn __tsan_init() {}
