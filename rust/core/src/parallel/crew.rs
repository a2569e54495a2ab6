//! Threads that stay together for many short steps, such as the layers of a network.
//!
//! A step may take only microseconds, so the threads wait for the next one by spinning. They still
//! live for one call.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError, RwLock, TryLockError};
use std::thread;

use super::Runtime;

/// Past this many spins, a waiting thread lets others have its core.
const SPINS: usize = 200;

type Step<'a> = &'a (dyn Fn(usize) + Sync);

#[derive(Default)]
struct Board {
    /// A thread holds this for reading while it works on the step.
    step: RwLock<Option<Step<'static>>>,
    steps_posted: AtomicUsize,
    is_closed: AtomicBool,
}

pub struct Crew<'a> {
    board: Option<&'a Board>,
    threads: usize,
}

impl Runtime<'_> {
    /// Runs `work` on this thread, with up to `most` threads at its command.
    pub fn with_crew<R>(&self, most: usize, work: impl FnOnce(&mut Crew<'_>) -> R) -> R {
        let threads = self.usable_threads().min(most);
        if threads <= 1 {
            return work(&mut Crew::alone());
        }
        let board = &Board::default();
        thread::scope(|scope| {
            let _closing = OnDrop(|| board.is_closed.store(true, Ordering::Release));
            for member in 1..threads {
                // If the system refuses a thread, the others take its share.
                let _ = thread::Builder::new().spawn_scoped(scope, move || board.serve(member));
            }
            work(&mut Crew { board: Some(board), threads })
        })
    }
}

impl Crew<'_> {
    pub fn alone() -> Self {
        Self { board: None, threads: 1 }
    }

    pub fn threads(&self) -> usize {
        self.threads
    }

    /// Runs `work` on every task. `scratch` has an entry for each thread.
    ///
    /// A thread starts on the same share of the tasks at every step, so that it finds their data in
    /// its own cache, and then takes what the others have left.
    pub fn each<T: Send, Scratch: Send>(
        &mut self,
        scratch: &mut [Scratch],
        tasks: impl IntoIterator<Item = T>,
        work: impl Fn(&mut Scratch, T) + Sync,
    ) {
        let Some(board) = self.board else {
            return tasks.into_iter().for_each(|task| work(&mut scratch[0], task));
        };
        let tasks = Vec::from_iter(tasks.into_iter().map(|task| Mutex::new(Some(task))));
        let scratch = Vec::from_iter(scratch.iter_mut().map(Mutex::new));
        board.run(&|member| {
            let mut scratch = scratch[member].lock().expect("each thread has its own");
            let [start, end] = [member, member + 1].map(|at| at * tasks.len() / self.threads);
            let others = (0..start).rev().chain((end..tasks.len()).rev());
            for index in (start..end).chain(others) {
                let task = tasks[index].lock().expect("no task runs under this lock").take();
                if let Some(task) = task {
                    work(&mut scratch, task);
                }
            }
        });
    }

    /// [`Self::each`] for work that needs no scratch space.
    pub fn for_each<T: Send>(
        &mut self,
        tasks: impl IntoIterator<Item = T>,
        work: impl Fn(T) + Sync,
    ) {
        self.each(&mut vec![(); self.threads], tasks, |(), task| work(task));
    }
}

impl Board {
    fn run(&self, step: Step<'_>) {
        // SAFETY: the reference is used only under the read lock, and `_withdrawal` takes it back
        // under the write lock before this function returns or unwinds.
        let lasting = unsafe { std::mem::transmute::<Step<'_>, Step<'static>>(step) };
        let _withdrawal = OnDrop(|| self.post(None));
        self.post(Some(lasting));
        self.steps_posted.fetch_add(1, Ordering::Release);
        step(0);
    }

    fn post(&self, step: Option<Step<'static>>) {
        let mut posted = wait_for(|| match self.step.try_write() {
            Ok(guard) => Some(guard),
            Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
            Err(TryLockError::WouldBlock) => None,
        });
        *posted = step;
    }

    fn serve(&self, member: usize) {
        let mut seen = 0;
        while let Some(posted) = wait_for(|| {
            let posted = self.steps_posted.load(Ordering::Acquire);
            if self.is_closed.load(Ordering::Acquire) {
                return Some(None);
            }
            (posted != seen).then_some(Some(posted))
        }) {
            seen = posted;
            let guard = self.step.read().unwrap_or_else(PoisonError::into_inner);
            if let Some(step) = *guard {
                step(member);
            }
        }
    }
}

fn wait_for<T>(mut poll: impl FnMut() -> Option<T>) -> T {
    let mut spins = 0;
    loop {
        if let Some(value) = poll() {
            return value;
        }
        if spins < SPINS {
            spins += 1;
            std::hint::spin_loop();
        } else {
            thread::yield_now();
        }
    }
}

struct OnDrop<F: Fn()>(F);

impl<F: Fn()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

#[cfg(test)]
mod tests {
    use crate::Runtime;
    use crate::simd::SimdLevel;

    #[test]
    fn each_step_is_whole_before_the_next() {
        for threads in [1, 2, 5] {
            let mut values = vec![0usize; 13];
            Runtime::new(SimdLevel::best(), threads).with_crew(8, |crew| {
                for step in 0..500 {
                    crew.for_each(&mut values, |value| *value += 1);
                    assert_eq!(values, [step + 1; 13]);
                }
            });
        }
    }

    #[test]
    #[should_panic]
    fn a_panic_on_any_thread_reaches_the_caller() {
        Runtime::new(SimdLevel::best(), 3)
            .with_crew(3, |crew| crew.for_each(0..30, |task| assert_ne!(task, 29)));
    }
}
