//! A cache that loads each key once, however many callers ask for it at the same time.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;
use tokio::sync::watch;

enum Entry {
    /// Its receivers are woken when it is dropped.
    Loading(watch::Sender<()>),
    Ready(u32),
}

#[derive(Default)]
pub struct Cache {
    entries: Mutex<HashMap<u32, Entry>>,
    /// How many loads have got to their end.
    pub loads: AtomicU32,
    /// Without this, a caller that is cancelled leaves its key `Loading` for ever.
    pub cleans_up: bool,
}

/// The right to load a key.
struct Flight<'a> {
    cache: &'a Cache,
    key: u32,
    value: Option<u32>,
}

impl Drop for Flight<'_> {
    fn drop(&mut self) {
        let mut entries = self.cache.entries.lock().unwrap();
        match self.value {
            Some(value) => _ = entries.insert(self.key, Entry::Ready(value)),
            None if self.cache.cleans_up => _ = entries.remove(&self.key),
            None => {}
        }
    }
}

impl Cache {
    pub fn new(cleans_up: bool) -> Self {
        Self {
            cleans_up,
            ..Self::default()
        }
    }

    pub async fn get(&self, key: u32) -> u32 {
        let mut flight = loop {
            let mut landed = {
                let mut entries = self.entries.lock().unwrap();
                match entries.get(&key) {
                    Some(Entry::Ready(value)) => return *value,
                    Some(Entry::Loading(sender)) => sender.subscribe(),
                    None => {
                        entries.insert(key, Entry::Loading(watch::Sender::new(())));
                        break Flight {
                            cache: self,
                            key,
                            value: None,
                        };
                    }
                }
            };
            let _ = landed.changed().await;
        };
        *flight.value.insert(self.load(key).await)
    }

    async fn load(&self, key: u32) -> u32 {
        tokio::time::sleep(Duration::from_secs(2)).await;
        self.loads.fetch_add(1, Relaxed);
        key * 10
    }
}
