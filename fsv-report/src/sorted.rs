//! Small sets, kept as sorted vectors.
//!
//! Each use of a `BTreeSet` or of `sort` compiles its own large copy, and users rebuild fsv in every
//! project. These cost a shift for each item that is added out of order.

/// Adds `item`, unless one with the same key is there. Returns the index of that key.
pub fn insert_by<T, K: Ord>(set: &mut Vec<T>, item: T, key: impl Fn(&T) -> K) -> usize {
    let found = set.binary_search_by_key(&key(&item), key);
    found.unwrap_or_else(|index| {
        set.insert(index, item);
        index
    })
}

pub fn extend<T: Ord>(set: &mut Vec<T>, items: impl IntoIterator<Item = T>) {
    for item in items {
        if let Err(index) = set.binary_search(&item) {
            set.insert(index, item);
        }
    }
}

pub fn set<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut set = Vec::new();
    extend(&mut set, items);
    set
}
