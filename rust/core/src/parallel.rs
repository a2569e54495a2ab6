//! The only module that starts threads.
//!
//! Threads live for one call, so there is no pool for a forked child to inherit half alive.
//! Results come back in task order, so they never depend on the number of threads.

mod crew;

use std::sync::{Mutex, mpsc};
use std::thread;

use crate::Result;
use crate::simd::SimdLevel;
use crate::stop_signal::{POLL_INTERVAL, StopSignal};

pub use crew::Crew;

/// How a call runs. None of it changes a result.
#[derive(Clone, Copy)]
pub struct Runtime<'a> {
    pub simd: SimdLevel,
    pub threads: usize,
    pub stop_signal: Option<&'a StopSignal<'a>>,
}

impl Runtime<'_> {
    /// A runtime that cannot be cancelled.
    pub fn new(simd: SimdLevel, threads: usize) -> Self {
        Self { simd, threads, stop_signal: None }
    }

    /// The same runtime on one thread, for use inside a task.
    pub fn serial(self) -> Self {
        Self { threads: 1, ..self }
    }

    /// Fails once the caller has cancelled. Tasks longer than about 0.1 s call it themselves.
    pub fn check(&self) -> Result<()> {
        self.stop_signal.map_or(Ok(()), StopSignal::check)
    }

    /// Runs `work` on every task.
    pub fn map<T: Send, R: Send>(
        &self,
        tasks: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator + Send>,
        work: impl Fn(T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        self.map_with(tasks, || (), |(), task| work(task))
    }

    /// Like [`Self::map`], with scratch space that each thread makes once.
    pub fn map_with<T: Send, Scratch, R: Send>(
        &self,
        tasks: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator + Send>,
        scratch: impl Fn() -> Scratch + Sync,
        work: impl Fn(&mut Scratch, T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let tasks = tasks.into_iter();
        let extra_threads = self.usable_threads().min(tasks.len()).saturating_sub(1);
        let queue = Mutex::new(tasks.enumerate());
        let next_task = || queue.lock().expect("no task runs under this lock").next();
        let drain = || {
            let mut scratch = scratch();
            let mut done = Vec::new();
            while let Some((index, task)) = next_task() {
                let result = self.check().and_then(|()| work(&mut scratch, task));
                let failed = result.is_err();
                done.push((index, result));
                while failed && next_task().is_some() {}
            }
            done
        };
        let mut done =
            if extra_threads == 0 { drain() } else { self.fan_out(extra_threads, drain) };
        done.sort_unstable_by_key(|&(index, _)| index);
        done.into_iter().map(|(_, result)| result).collect()
    }

    #[inline(always)]
    fn usable_threads(&self) -> usize {
        if cfg!(feature = "threads") { self.threads } else { 1 }
    }

    fn fan_out<R: Send>(&self, extra_threads: usize, drain: impl Fn() -> Vec<R> + Sync) -> Vec<R> {
        thread::scope(|scope| {
            let (sender, receiver) = mpsc::channel();
            for _ in 0..extra_threads {
                let (sender, drain) = (sender.clone(), &drain);
                // If the system refuses a thread, the others take its share.
                let _ = thread::Builder::new().spawn_scoped(scope, move || sender.send(drain()));
            }
            drop(sender);
            let mut done = drain();
            for _ in 0..extra_threads {
                loop {
                    match receiver.recv_timeout(POLL_INTERVAL) {
                        Ok(part) => break done.extend(part),
                        // Only this thread sees signals; the others learn of them from the stop signal.
                        Err(mpsc::RecvTimeoutError::Timeout) => drop(self.check()),
                        Err(mpsc::RecvTimeoutError::Disconnected) => break,
                    }
                }
            }
            done
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;

    #[test]
    fn results_keep_task_order() {
        for threads in [1, 2, 7] {
            let squares = Runtime::new(SimdLevel::best(), threads).map(0..100, |n| Ok(n * n));
            assert_eq!(squares, Ok((0..100).map(|n| n * n).collect()));
        }
    }

    #[test]
    fn the_earliest_failure_is_reported() {
        let result = Runtime::new(SimdLevel::best(), 4)
            .map(0..100, |n| if n < 40 { Ok(n) } else { Err(Error::Invalid(n.to_string())) });
        assert_eq!(result, Err(Error::Invalid("40".into())));
    }

    #[test]
    fn cancelling_reaches_every_thread() {
        let stop_signal = StopSignal::new(&|| true);
        let runtime =
            Runtime { simd: SimdLevel::best(), threads: 3, stop_signal: Some(&stop_signal) };
        let endless = runtime.map(0..3, |_| -> Result<()> {
            loop {
                runtime.check()?;
            }
        });
        assert_eq!(endless, Err(Error::Cancelled));
    }
}
