//! Lets the caller cancel a long call.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use crate::{Error, Result};

/// Asking may be costly (Python must take its lock), so it is rationed.
pub const POLL_INTERVAL: Duration = Duration::from_millis(50);

pub struct StopSignal<'a> {
    should_stop: &'a (dyn Fn() -> bool + Sync),
    caller: ThreadId,
    last_poll: Mutex<Instant>,
    cancelled: AtomicBool,
}

impl<'a> StopSignal<'a> {
    /// `should_stop` only ever runs on the thread that makes this, where signals arrive.
    pub fn new(should_stop: &'a (dyn Fn() -> bool + Sync)) -> Self {
        Self {
            should_stop,
            caller: thread::current().id(),
            last_poll: Mutex::new(Instant::now()),
            cancelled: AtomicBool::new(false),
        }
    }

    /// Fails once the caller has asked to stop. Cheap, and callable from any thread.
    pub fn check(&self) -> Result<()> {
        if self.cancelled.load(Ordering::Relaxed) {
            return Err(Error::Cancelled);
        }
        if thread::current().id() == self.caller && self.poll_is_due() && (self.should_stop)() {
            self.cancelled.store(true, Ordering::Relaxed);
            return Err(Error::Cancelled);
        }
        Ok(())
    }

    fn poll_is_due(&self) -> bool {
        let mut last_poll = self.last_poll.lock().expect("nothing panics under this lock");
        let due = last_poll.elapsed() >= POLL_INTERVAL;
        if due {
            *last_poll = Instant::now();
        }
        due
    }
}
