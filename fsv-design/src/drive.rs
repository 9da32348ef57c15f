//! Runs the engines, each on a thread of its own, and keeps the time.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Sender, channel};
use std::time::{Duration, Instant};

use super::board::Board;
use super::options::Engine;
use fsv_report::progress::{self, Meter};
use fsv_report::{terminal, words};

/// Under `auto`, how long the explicit engine works alone. It settles most designs in that time.
const HEAD_START: Duration = Duration::from_millis(500);
const TICK: Duration = Duration::from_millis(100);
/// Engines recurse as deep as expressions nest.
const STACK: usize = 32 << 20;

/// Tells the driver that an engine has ended, even by a panic.
struct Farewell(Sender<(Engine, bool)>, Engine);

impl Drop for Farewell {
    fn drop(&mut self) {
        let _ = self.0.send((self.1, std::thread::panicking()));
    }
}

fn work(board: &Board, engine: Engine) {
    match engine {
        #[cfg(feature = "symbolic")]
        Engine::Bdd => super::symbolic::bdd::run(board),
        #[cfg(feature = "symbolic")]
        Engine::Sat => super::symbolic::sat::run(board),
        Engine::Auto | Engine::Explicit => super::explicit::run(board),
        _ => super::unbounded::run(board, engine),
    }
}

/// `started` is when the check began.
pub fn drive(board: &Board, started: Instant) {
    let (title, (sender, endings)) = (board.model.title(), channel());
    let (first, unit, mut reserves) = match board.settings.engine {
        Engine::Auto if board.counting && !board.model.is_relational() => {
            (Engine::Explicit, "state", vec![Engine::Bdd])
        }
        Engine::Auto => (Engine::Explicit, "state", vec![Engine::Bdd, Engine::Sat]),
        Engine::Explicit => (Engine::Explicit, "state", Vec::new()),
        Engine::Bdd => (Engine::Bdd, "BDD operation", Vec::new()),
        engine @ (Engine::Sat | Engine::Integers) => (engine, "solver step", Vec::new()),
        Engine::Counters => (Engine::Counters, "search step", Vec::new()),
        engine => (engine, "set", Vec::new()),
    };
    let meter = Meter::new(&title, unit, "");
    std::thread::scope(|scope| {
        let start = |engine: Engine| {
            let farewell = Farewell(sender.clone(), engine);
            let thread =
                std::thread::Builder::new().name(format!("fsv {engine}")).stack_size(STACK);
            let job = move || {
                work(board, engine);
                drop(farewell);
            };
            thread.spawn_scoped(scope, job).expect("a thread can be started");
            engine
        };
        let (mut running, mut racing, mut told) = (vec![start(first)], false, 0);
        while !running.is_empty() {
            let mut stop = match endings.recv_timeout(if racing { TICK / 10 } else { TICK }) {
                Ok((engine, panicked)) => {
                    running.retain(|&other| other != engine);
                    panicked
                }
                Err(_) => false,
            };
            let elapsed = started.elapsed();
            if let Some(limit) =
                board.settings.chosen.max_duration.filter(|&limit| elapsed >= limit)
            {
                board.leave_open(
                    &format!("the budget of {} ran out", words::time(limit)),
                    (first, "timer"),
                );
                stop = true;
            }
            // After a failure, the explicit engine ends as soon as it is no longer quick.
            let settled = board.is_done() || (board.has_enough() && !running.contains(&first));
            board.stop.fetch_or(stop || (racing && settled), Relaxed);
            if !settled && !board.is_stopped() && (elapsed >= HEAD_START || running.is_empty()) {
                racing |= !reserves.is_empty();
                running.extend(reserves.drain(..).map(start));
            }
            // The others may search for a long time, so this cannot wait for the report.
            if elapsed >= HEAD_START && !running.is_empty() && !board.is_stopped() {
                for setback in &board.setbacks()[told..] {
                    terminal::announce(&format!("fsv: {title}: {setback}; the check goes on\n"));
                    told += 1;
                }
            }
            if cfg!(unoptimised) {
                progress::note_unoptimised("fsv-design", elapsed);
            }
            meter.update(board.progress.load(Relaxed), None, elapsed);
        }
    });
}
