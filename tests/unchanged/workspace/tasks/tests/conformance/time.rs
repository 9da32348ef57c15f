use crate::{both, ms, panic_of, watched};
use std::future::pending;
use std::time::Duration;
use tokio::sync::oneshot;
use tokio::task::{JoinSet, LocalSet, spawn, spawn_blocking, yield_now};
use tokio::time::*;

both! {
    async fn a_sleep_lasts_as_long_as_it_says() {
        let (start, real) = (Instant::now(), std::time::Instant::now());
        sleep(ms(5)).await;
        assert!(start.elapsed() >= ms(5) && real.elapsed() >= ms(5) && real.elapsed() < ms(60_000));
        let deadline = Instant::now() + ms(3);
        sleep_until(deadline).await;
        assert!(Instant::now() >= deadline && Instant::from_std(real).into_std() == real);
    }

    async fn a_timeout_drops_its_future() {
        let (value, is_dropped) = watched();
        let error = timeout(ms(2), async { (pending::<()>().await, value).0 }).await.unwrap_err();
        assert!(is_dropped() && error.to_string() == "deadline has elapsed");
        assert_eq!(std::io::Error::from(error).kind(), std::io::ErrorKind::TimedOut);
    }

    async fn a_future_that_is_ready_never_times_out() {
        assert_eq!(timeout(Duration::ZERO, async { 1 }).await, Ok(1));
        assert_eq!(timeout(Duration::MAX, spawn(async { 2 })).await.unwrap().unwrap(), 2);
        assert_eq!(timeout_at(Instant::now() - ms(9), async { 3 }).await, Ok(3));
    }

    async fn a_sleep_moves_to_another_task() {
        let mut nap = Box::pin(sleep(ms(50)));
        let _ = futures::poll!(&mut nap);
        spawn(nap).await.unwrap();
    }

    async fn a_sleep_is_polled_by_another_executor() {
        spawn_blocking(|| futures::executor::block_on(sleep(ms(2)))).await.unwrap();
    }

    async fn a_local_task_sleeps_between_two_runs() {
        let local = LocalSet::new();
        let task = local.spawn_local(sleep(ms(20)));
        local.run_until(sleep(ms(1))).await;
        local.run_until(task).await.unwrap();
    }

    async fn an_interval_ticks_at_once_and_then_in_steps() {
        let mut ticks = interval(ms(2));
        let first = ticks.tick().await;
        assert_eq!((ticks.tick().await - first, ticks.period()), (ms(2), ms(2)));
    }

    async fn a_send_times_out() {
        let (send, _receive) = tokio::sync::mpsc::channel(1);
        send.send_timeout(1, ms(2)).await.unwrap();
        assert!(send.send_timeout(2, ms(2)).await.is_err());
    }
}

#[tokio::test(start_paused = true)]
async fn a_paused_clock_jumps_to_each_timer() {
    let start = Instant::now();
    let nap = |length| async move { (sleep(ms(length)).await, start.elapsed()).1 };
    let ends = JoinSet::from_iter([30, 3_600_000, 10].map(nap)).join_all().await;
    assert_eq!(ends, [10, 30, 3_600_000].map(ms));
    sleep(Duration::from_micros(1)).await;
    assert_eq!(start.elapsed(), ms(3_600_001));
}

#[tokio::test(start_paused = true)]
async fn a_paused_clock_is_advanced_and_resumed() {
    let (start, mut nap) = (Instant::now(), Box::pin(sleep(ms(10))));
    advance(ms(9)).await;
    assert!(futures::poll!(&mut nap).is_pending() && !nap.is_elapsed());
    advance(ms(1)).await;
    assert!(futures::poll!(&mut nap).is_ready() && nap.is_elapsed() && nap.deadline() == start + ms(10));
    assert!(panic_of(pause).contains("already frozen"));
    resume();
    sleep(ms(1)).await;
    assert!(start.elapsed() >= ms(11) && panic_of(resume).contains("not frozen"));
    pause();
    let frozen = Instant::now();
    yield_now().await;
    assert_eq!(frozen, Instant::now());
}

#[tokio::test(start_paused = true)]
async fn a_paused_clock_waits_for_a_blocking_task() {
    let (send, receive) = oneshot::channel();
    spawn_blocking(|| (std::thread::sleep(ms(5)), send.send(())));
    assert!(timeout(ms(1), receive).await.is_ok());
    assert!(timeout(ms(1), spawn_blocking(|| ())).await.is_ok());
}

#[tokio::test(start_paused = true)]
async fn a_sleep_is_reset() {
    let (start, mut nap) = (Instant::now(), Box::pin(sleep(ms(10))));
    let _ = futures::poll!(&mut nap);
    for end in [40, 45] {
        nap.as_mut().reset(start + ms(end));
        (&mut nap).await;
        assert_eq!(start.elapsed(), ms(end));
    }
}

#[tokio::test(start_paused = true)]
async fn missed_ticks() {
    use MissedTickBehavior::*;
    for (behavior, ends) in [(Burst, [25, 25, 30]), (Delay, [25, 35, 45]), (Skip, [25, 30, 40])] {
        let start = Instant::now();
        let mut ticks = interval_at(start + ms(10), ms(10));
        ticks.set_missed_tick_behavior(behavior);
        advance(ms(25)).await;
        for end in ends {
            ticks.tick().await;
            assert_eq!((start.elapsed(), ticks.missed_tick_behavior()), (ms(end), behavior));
        }
        let resets: [(fn(&mut Interval), _); 3] =
            [(Interval::reset, 10), (Interval::reset_immediately, 0), (|it| it.reset_after(ms(3)), 3)];
        for (reset, wait) in resets {
            let start = Instant::now();
            reset(&mut ticks);
            assert_eq!(ticks.tick().await - start, ms(wait));
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn only_one_thread_can_pause() {
    assert!(panic_of(pause).contains("requires the `current_thread`"));
}
