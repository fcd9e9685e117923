//! The functions that LLVM's `tsan` pass calls in place of atomic operations.
//!
//! Each calls the hook, if the engine has set one, and then does its operation, always as
//! sequentially consistent. This is compiled alone, and must need no symbol from elsewhere.

#![no_std]

// The command copies this module in from the protocol crate.
#[allow(dead_code)]
#[rustfmt::skip]
mod operation;

use core::{
    mem, ptr,
    sync::atomic::{self, AtomicBool, AtomicPtr, Ordering::*},
};

use operation::{Hook, Kind, Operation};

/// Null, or a [`Hook`].
#[unsafe(no_mangle)]
#[allow(non_upper_case_globals)]
pub static __interleavings_atomic_hook: AtomicPtr<()> = AtomicPtr::new(ptr::null_mut());

#[inline(always)]
fn announce<T>(address: &T, kind: Kind, ordering: u32, value: u32) {
    let hook = __interleavings_atomic_hook.load(Acquire);
    if !hook.is_null() {
        // SAFETY: the engine stores nothing else here.
        let hook = unsafe { mem::transmute::<*mut (), Hook>(hook) };
        hook(Operation {
            address: ptr::from_ref(address).addr(),
            kind,
            ordering: ordering as u8,
            value,
        });
    }
}

/// The pass does not extend a narrow argument, so it is taken as `$argument` and cut down.
macro_rules! operations {
    ($bits:literal, $atomic:ty, $value:ty, $signed:ty, $argument:ty) => {
        const _: () = {
            #[unsafe(export_name = concat!("__tsan_atomic", $bits, "_load"))]
            extern "C" fn load(atomic: &$atomic, ordering: u32) -> $value {
                announce(atomic, Kind::Load, ordering, 0);
                let value = atomic.load(SeqCst);
                announce(atomic, Kind::AfterLoad, ordering, value as u32);
                value
            }

            #[unsafe(export_name = concat!("__tsan_atomic", $bits, "_store"))]
            extern "C" fn store(atomic: &$atomic, value: $argument, ordering: u32) {
                announce(atomic, Kind::Store, ordering, 0);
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
                announce(atomic, Kind::CompareExchange, ordering, 0);
                let (Ok(old) | Err(old)) =
                    atomic.compare_exchange(expected as $value, new as $value, SeqCst, SeqCst);
                old
            }

            operations!(@updates $bits, $atomic, $value, $argument:
                "exchange" swap Swap,
                "fetch_add" fetch_add Add,
                "fetch_sub" fetch_sub Subtract,
                "fetch_and" fetch_and Update,
                "fetch_or" fetch_or Update,
                "fetch_xor" fetch_xor Update,
                "fetch_nand" fetch_nand Update
            );
            operations!(@extremes $bits, $atomic, $value, $argument:
                "fetch_min" signed_min $signed, min;
                "fetch_max" signed_max $signed, max;
                "fetch_umin" unsigned_min $value, min;
                "fetch_umax" unsigned_max $value, max;
            );
        };
    };
    (@extremes $bits:literal, $atomic:ty, $value:ty, $argument:ty:
        $($name:literal $function:ident $compared_as:ty, $pick:ident;)*
    ) => {$(
        #[unsafe(export_name = concat!("__tsan_atomic", $bits, "_", $name))]
        extern "C" fn $function(atomic: &$atomic, value: $argument, ordering: u32) -> $value {
            announce(atomic, Kind::Update, ordering, 0);
            loop {
                let old = atomic.load(SeqCst);
                let new = (old as $compared_as).$pick(value as $compared_as) as $value;
                if atomic.compare_exchange(old, new, SeqCst, SeqCst).is_ok() {
                    return old;
                }
            }
        }
    )*};
    (@updates $bits:literal, $atomic:ty, $value:ty, $argument:ty:
        $($name:literal $method:ident $kind:ident),*
    ) => {$(
        #[unsafe(export_name = concat!("__tsan_atomic", $bits, "_", $name))]
        extern "C" fn $method(atomic: &$atomic, value: $argument, ordering: u32) -> $value {
            announce(atomic, Kind::$kind, ordering, value as $value as u32);
            atomic.$method(value as $value, SeqCst)
        }
    )*};
}

operations!(8, atomic::AtomicU8, u8, i8, u32);
operations!(16, atomic::AtomicU16, u16, i16, u32);
operations!(32, atomic::AtomicU32, u32, i32, u32);
#[cfg(target_has_atomic = "64")]
operations!(64, atomic::AtomicU64, u64, i64, u64);
operations!(128, Locked128, u128, i128, u128);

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
