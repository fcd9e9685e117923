//! What every stand-in needs: the real function, and `errno`.

use std::{
    ffi::{CStr, c_int, c_void},
    sync::atomic::{AtomicPtr, Ordering::Relaxed},
};

/// Defines functions of the C library's. In a body, `real` is the function that it stands in for.
///
/// A body may rely on what the C library's function asks of its caller, and on nothing more.
macro_rules! stand_in {
    ($real:ident: $(fn $name:ident($($argument:ident: $type:ty),* $(,)?) -> $output:ty $body:block)+) => {$(
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name($($argument: $type),*) -> $output {
            static REAL: $crate::sys::real::Real =
                $crate::sys::real::Real::named(concat!(stringify!($name), "\0"));
            #[allow(unused_variables, reason = "a body may not need it")]
            let $real = |$($argument: $type),*| {
                // SAFETY: the C library's function of this name has this signature. The arguments are
                // the caller's, or are made from them in the same way.
                unsafe {
                    let real: unsafe extern "C" fn($($type),*) -> $output =
                        std::mem::transmute(REAL.address());
                    real($($argument),*)
                }
            };
            $body
        }
    )+};
}

/// A function of the C library's, which is looked up when it is first needed.
pub struct Real {
    name: &'static CStr,
    address: AtomicPtr<c_void>,
}

impl Real {
    pub const fn named(name: &'static str) -> Self {
        let Ok(name) = CStr::from_bytes_with_nul(name.as_bytes()) else {
            panic!("it must end with a nul")
        };
        Self { name, address: AtomicPtr::new(std::ptr::null_mut()) }
    }

    pub fn address(&self) -> *mut c_void {
        let known = self.address.load(Relaxed);
        if known.is_null() { self.find() } else { known }
    }

    #[cold]
    fn find(&self) -> *mut c_void {
        // On x86-64, `dlsym` may give the condition variables from before this version, which are
        // laid out in another way.
        let has_old_version =
            cfg!(target_arch = "x86_64") && self.name.to_bytes().starts_with(b"pthread_cond_");
        let has_old_version = has_old_version && self.name != c"pthread_cond_clockwait";
        // SAFETY: both names are C strings.
        let address = unsafe {
            match has_old_version {
                true => libc::dlvsym(libc::RTLD_NEXT, self.name.as_ptr(), c"GLIBC_2.3.2".as_ptr()),
                false => libc::dlsym(libc::RTLD_NEXT, self.name.as_ptr()),
            }
        };
        assert!(!address.is_null(), "the C library has no {:?}", self.name);
        self.address.store(address, Relaxed);
        address
    }
}

pub fn errno() -> c_int {
    // SAFETY: the C library keeps an `errno` for each thread, for as long as that lives.
    unsafe { *libc::__errno_location() }
}

pub fn set_errno(code: c_int) {
    // SAFETY: the C library keeps an `errno` for each thread, for as long as that lives.
    unsafe { *libc::__errno_location() = code };
}

/// Fails as most functions of the C library do.
pub fn fail<T: From<i8>>(code: c_int) -> T {
    set_errno(code);
    T::from(-1)
}

/// For work that comes between a call of the test's and its look at `errno`.
pub fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    let code = errno();
    let value = work();
    set_errno(code);
    value
}
