//! Windows wakes sleepers on a 15.6 ms grid unless it is asked for a finer one.

/// Holds a 1 ms timer on Windows, and does nothing elsewhere.
pub(super) struct FineTimer(());

impl FineTimer {
    pub(super) fn request() -> Self {
        #[cfg(windows)]
        #[allow(unsafe_code, reason = "there is no safe way to ask")]
        // SAFETY: the call takes a plain number and has no preconditions.
        unsafe {
            windows_sys::Win32::Media::timeBeginPeriod(1);
        }
        Self(())
    }
}

#[cfg(windows)]
impl Drop for FineTimer {
    #[allow(unsafe_code, reason = "there is no safe way to ask")]
    fn drop(&mut self) {
        // SAFETY: it pairs with the call in `request`.
        unsafe {
            windows_sys::Win32::Media::timeEndPeriod(1);
        }
    }
}
