//! What users call inside a run.

mod callback;
mod cancel;
mod data;
mod direction;
mod future;
mod must_call;
mod pause;
pub(crate) mod reach;
mod sometimes;
mod spawn;
mod stream;
pub mod time;

pub use callback::{async_callback, async_callback_mut, defer};
pub use cancel::{MaybeCancel, maybe_cancel};
#[cfg(feature = "temp-dir")]
pub use data::temp_dir;
pub use data::{TestRng, choose, rng};
pub use future::{AsyncWrap, async_wrap};
pub use must_call::must_call;
pub use pause::{Settle, YieldNow, settle, yield_now};
pub use sometimes::sometimes;
pub use spawn::{JoinError, JoinHandle, Spawner, spawn};
pub use stream::{AsyncWrapStream, async_wrap_stream};
