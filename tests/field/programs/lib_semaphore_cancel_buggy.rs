//! A fair async semaphore with one permit. A request for two heads the queue and is then cancelled.
//! Cancelling does not wake the next request, which sleeps although its permit is there.
//! expect: fail deadlock

use fsv::{future::block_on, sync::Mutex};
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

struct Line {
    permits: u32,
    waiting: Vec<(u32, Waker)>,
}

/// Its size is also its identity.
struct Request<'a>(&'a Mutex<Line>, u32);

impl Future for Request<'_> {
    type Output = ();
    fn poll(self: Pin<&mut Self>, cx: &mut Context) -> Poll<()> {
        let (mut line, size) = (self.0.lock().unwrap(), self.1);
        if line.waiting.first().is_none_or(|head| head.0 == size) && line.permits >= size {
            line.permits -= size;
            return Poll::Ready(());
        }
        match line.waiting.iter_mut().find(|entry| entry.0 == size) {
            Some(entry) => entry.1 = cx.waker().clone(),
            None => line.waiting.push((size, cx.waker().clone())),
        }
        Poll::Pending
    }
}

impl Drop for Request<'_> {
    fn drop(&mut self) {
        let mut line = self.0.lock().unwrap();
        line.waiting.retain(|entry| entry.0 != self.1);
    }
}

pub fn main() {
    fsv::model(|| {
        let line = Mutex::new(Line {
            permits: 1,
            waiting: Vec::new(),
        });
        fsv::threads! {
            impatient: || {
                let mut request = Request(&line, 2);
                assert!(Pin::new(&mut request).poll(&mut Context::from_waker(Waker::noop())).is_pending());
            },
            modest: || block_on(Request(&line, 1)),
        };
    });
}
