//! Programs that pass when their actors run one after another, and else can panic or deadlock.
//!
//! They are held out: a search that is tuned on them can no longer be judged by them.
//! At most two actors of a program wait for a message or a signal, so four workers are enough.

use std::sync::{Arc, atomic::Ordering::SeqCst};

use super::sync::{
    Condvar, Mutex, RwLock,
    atomic::{AtomicBool, AtomicUsize},
    mpsc,
};
use crate::Actor;

/// Makes `count` actors that share `state`, and that are told their numbers.
fn numbered<S: Send + Sync + 'static>(
    count: usize,
    state: S,
    work: impl Fn(&S, usize) + Copy + Send + 'static,
) -> Vec<Actor> {
    let state = Arc::new(state);
    let actor = |number| -> Actor {
        let state = Arc::clone(&state);
        Box::new(move || work(&state, number))
    };
    (0..count).map(actor).collect()
}

/// Makes an actor for each role.
fn roles<S: Send + Sync + 'static, const N: usize>(state: S, roles: [fn(&S); N]) -> Vec<Actor> {
    numbered(N, state, move |state, number| roles[number](state))
}

/// Is like [`numbered`], but the last actor to finish checks the state.
fn checked<S: Send + Sync + 'static>(
    count: usize,
    state: S,
    work: fn(&S, usize),
    check: fn(&S),
) -> Vec<Actor> {
    numbered(count, (state, AtomicUsize::new(count)), move |(state, left), number| {
        work(state, number);
        if left.fetch_sub(1, SeqCst) == 1 {
            check(state);
        }
    })
}

/// An order is enough: an edit comes after the save and before the close.
pub fn editor() -> Vec<Actor> {
    #[derive(Default)]
    struct Document {
        is_open: bool,
        is_dirty: bool,
    }
    let open = |document: &Mutex<Document>| document.lock().unwrap().is_open = true;
    let edit = |document: &Mutex<Document>| {
        let mut document = document.lock().unwrap();
        document.is_dirty = document.is_open;
    };
    let save = |document: &Mutex<Document>| document.lock().unwrap().is_dirty = false;
    let close = |document: &Mutex<Document>| {
        let closed = std::mem::take(&mut *document.lock().unwrap());
        assert!(!closed.is_dirty);
    };
    roles(Mutex::default(), [open, edit, save, close])
}

/// A name is checked under the read lock, and then taken under the write lock.
pub fn sign_up() -> Vec<Actor> {
    numbered(4, RwLock::new(Vec::new()), |names, number| {
        let name = ["ada", "bo", "cy", "ada"][number];
        if !names.read().unwrap().contains(&name) {
            names.write().unwrap().push(name);
        }
        let owners = names.read().unwrap().iter().filter(|taken| **taken == name).count();
        assert_eq!(owners, 1);
    })
}

/// Among 64 clients, one actor sorts a copy of a shard and puts it back.
pub fn shards() -> Vec<Actor> {
    const CLIENTS: usize = 64;
    const SORTER: usize = 40;
    checked(
        CLIENTS + 1,
        <[Mutex<Vec<usize>>; 16]>::default(),
        |shards, number| {
            if number == SORTER {
                let mut keys = shards[5].lock().unwrap().clone();
                keys.sort_unstable();
                *shards[5].lock().unwrap() = keys;
            } else {
                shards[number % shards.len()].lock().unwrap().push(number);
            }
        },
        |shards| {
            let keys: usize = shards.iter().map(|shard| shard.lock().unwrap().len()).sum();
            assert_eq!(keys, CLIENTS);
        },
    )
}

/// Two preemptions: the reader misses an update that starts after its first check, and ends after
/// its second.
pub fn price_feed() -> Vec<Actor> {
    #[derive(Default)]
    struct Quote {
        is_changing: AtomicBool,
        version: AtomicUsize,
        bid: AtomicUsize,
        ask: AtomicUsize,
    }
    let publish = |quote: &Quote| {
        for price in [10, 20] {
            quote.is_changing.store(true, SeqCst);
            quote.bid.store(price, SeqCst);
            quote.ask.store(price + 1, SeqCst);
            quote.version.fetch_add(1, SeqCst);
            quote.is_changing.store(false, SeqCst);
        }
    };
    let read = |quote: &Quote| {
        let version = quote.version.load(SeqCst);
        if !quote.is_changing.load(SeqCst) {
            let (bid, ask) = (quote.bid.load(SeqCst), quote.ask.load(SeqCst));
            assert!(quote.version.load(SeqCst) != version || bid <= ask);
        }
    };
    roles(Quote::default(), [publish, read])
}

/// Two preemptions: each candidate sees the other, so both stand down.
pub fn election() -> Vec<Actor> {
    checked(
        2,
        <([AtomicBool; 2], Mutex<Option<usize>>)>::default(),
        |(stands, leader), me| {
            stands[me].store(true, SeqCst);
            if !stands[1 - me].load(SeqCst) {
                leader.lock().unwrap().get_or_insert(me);
            }
            stands[me].store(false, SeqCst);
        },
        |(_, leader)| assert_ne!({ *leader.lock().unwrap() }, None),
    )
}

/// Two preemptions: a line reaches the old file after it is measured and before it is sealed.
pub fn log_rotation() -> Vec<Actor> {
    #[derive(Default)]
    struct Log {
        current: AtomicUsize,
        /// Each file has a count of lines, and may be sealed.
        files: [Mutex<(usize, bool)>; 2],
    }
    let write = |log: &Log| {
        for file in &log.files[log.current.load(SeqCst)..] {
            if let (lines, false) = &mut *file.lock().unwrap() {
                *lines += 1;
                break;
            }
        }
    };
    let rotate = |log: &Log| {
        log.current.store(1, SeqCst);
        let archived = log.files[0].lock().unwrap().0;
        log.files[0].lock().unwrap().1 = true;
        let lines = log.files[0].lock().unwrap().0;
        assert_eq!(archived, lines);
    };
    roles(Log::default(), [write, rotate, write])
}

/// Three preemptions: a row is let in before the compaction, is added after the copy, and is
/// announced after the swap.
pub fn compaction() -> Vec<Actor> {
    #[derive(Default)]
    struct Table {
        rows: Mutex<Vec<u32>>,
        is_compacting: AtomicBool,
        has_changed: AtomicBool,
    }
    let insert = |table: &Table| {
        if !table.is_compacting.load(SeqCst) {
            table.rows.lock().unwrap().push(7);
            table.has_changed.store(true, SeqCst);
            let is_kept = table.rows.lock().unwrap().contains(&7);
            assert!(is_kept);
        }
    };
    let compact = |table: &Table| {
        table.is_compacting.store(true, SeqCst);
        let copy = table.rows.lock().unwrap().clone();
        let mut rows = table.rows.lock().unwrap();
        if !table.has_changed.load(SeqCst) {
            *rows = copy;
        }
        table.is_compacting.store(false, SeqCst);
    };
    roles(Table::default(), [insert, compact])
}

/// ABA: the head is the same slot again, but what follows it has been given out.
pub fn free_list() -> Vec<Actor> {
    struct Slots {
        head: AtomicUsize,
        next: [AtomicUsize; 4],
        is_taken: [AtomicBool; 4],
    }
    impl Slots {
        /// An update is repeated only if another has succeeded, so it cannot spin.
        fn update_head(&self, new: impl Fn(usize) -> usize) -> usize {
            loop {
                let head = self.head.load(SeqCst);
                if self.head.compare_exchange(head, new(head), SeqCst, SeqCst).is_ok() {
                    return head;
                }
            }
        }

        fn take(&self) -> usize {
            let slot = self.update_head(|head| self.next[head].load(SeqCst));
            assert!(!self.is_taken[slot].swap(true, SeqCst));
            slot
        }

        fn give_back(&self, slot: usize) {
            self.is_taken[slot].store(false, SeqCst);
            self.update_head(|head| {
                self.next[slot].store(head, SeqCst);
                slot
            });
        }
    }
    let keep_both = |slots: &Slots| assert_ne!(slots.take(), slots.take());
    let keep_second = |slots: &Slots| {
        let (first, _) = (slots.take(), slots.take());
        slots.give_back(first);
    };
    let next = [1, 2, 3, 4].map(AtomicUsize::new);
    let slots = Slots { head: AtomicUsize::new(0), next, is_taken: Default::default() };
    roles(slots, [keep_both, keep_second])
}

/// A lost wake-up: only a job that finds the queue empty wakes a worker.
pub fn work_queue() -> Vec<Actor> {
    type Queue = (Mutex<Vec<u32>>, Condvar);
    let submit = |(jobs, has_jobs): &Queue| {
        for job in 0..2 {
            let mut jobs = jobs.lock().unwrap();
            jobs.push(job);
            if jobs.len() == 1 {
                has_jobs.notify_one();
            }
        }
    };
    let work = |(jobs, has_jobs): &Queue| {
        let mut jobs = jobs.lock().unwrap();
        while jobs.pop().is_none() {
            jobs = has_jobs.wait(jobs).unwrap();
        }
    };
    roles(Queue::default(), [submit, work, work])
}

/// Three locks make a cycle, though no two of the actors can deadlock.
pub fn shop() -> Vec<Actor> {
    #[derive(Default)]
    struct Shop {
        orders: Mutex<u32>,
        stock: Mutex<u32>,
        price: RwLock<u32>,
    }
    let order = |shop: &Shop| {
        let mut orders = shop.orders.lock().unwrap();
        *orders += u32::from(*shop.stock.lock().unwrap() > 0);
    };
    let restock = |shop: &Shop| {
        let mut stock = shop.stock.lock().unwrap();
        *stock += 100 / (1 + *shop.price.read().unwrap());
    };
    let reprice = |shop: &Shop| {
        let mut price = shop.price.write().unwrap();
        *price += *shop.orders.lock().unwrap();
    };
    roles(Shop::default(), [order, restock, reprice])
}

/// Two workers can get one number for their spans, amid hundreds of sound updates.
pub fn telemetry() -> Vec<Actor> {
    #[derive(Default)]
    struct Metrics {
        requests: AtomicUsize,
        sizes: Mutex<[usize; 8]>,
        next_span: AtomicUsize,
        is_open: [AtomicBool; 2],
    }
    numbered(4, Metrics::default(), |metrics, worker| {
        for request in 0..30 {
            metrics.requests.fetch_add(1, SeqCst);
            metrics.sizes.lock().unwrap()[(request + worker) % 8] += 1;
            if matches!((worker, request), (1, 12) | (3, 15)) {
                let span = metrics.next_span.load(SeqCst);
                metrics.next_span.store(span + 1, SeqCst);
                assert!(!metrics.is_open[span].swap(true, SeqCst));
            }
        }
    })
}

/// Late in a long run, both ends take themselves for the last to leave.
pub fn upload() -> Vec<Actor> {
    const CHUNKS: usize = 150;
    fn leave((users, is_removed): &(AtomicUsize, AtomicBool)) {
        users.fetch_sub(1, SeqCst);
        if users.load(SeqCst) == 0 {
            assert!(!is_removed.swap(true, SeqCst));
        }
    }
    let (sender, receiver) = mpsc::channel();
    let file = Arc::new((AtomicUsize::new(2), AtomicBool::new(false)));
    let same_file = Arc::clone(&file);
    let send = move || {
        (0..CHUNKS).for_each(|chunk| sender.send(chunk).unwrap());
        leave(&file);
    };
    let receive = move || {
        (0..CHUNKS).for_each(|chunk| assert_eq!(receiver.recv(), Ok(chunk)));
        leave(&same_file);
    };
    vec![Box::new(send), Box::new(receive)]
}

/// The spare buffer has no guard, and is used only by those who find the main one busy.
pub fn scratch_space() -> Vec<Actor> {
    numbered(3, <(AtomicBool, [AtomicUsize; 2])>::default(), |(is_busy, [main, spare]), me| {
        let encode_in = |buffer: &AtomicUsize| {
            buffer.store(me, SeqCst);
            assert_eq!(buffer.load(SeqCst), me);
        };
        if is_busy.swap(true, SeqCst) {
            encode_in(spare);
        } else {
            encode_in(main);
            is_busy.store(false, SeqCst);
        }
    })
}

/// A message is stranded if it arrives when the one who drains the box is about to stop.
pub fn mailbox() -> Vec<Actor> {
    let (sender, receiver) = mpsc::channel();
    checked(
        3,
        (sender, Mutex::new(receiver), AtomicBool::new(false), AtomicUsize::new(0)),
        |(sender, receiver, is_draining, handled), _| {
            sender.send(()).unwrap();
            if !is_draining.swap(true, SeqCst) {
                while receiver.lock().unwrap().try_recv().is_ok() {
                    handled.fetch_add(1, SeqCst);
                }
                is_draining.store(false, SeqCst);
            }
        },
        |(.., handled)| assert_eq!(handled.load(SeqCst), 3),
    )
}
