//! Ordinary tests with one thread.

use std::collections::{BTreeMap, HashMap};
use std::hint::black_box;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

fn numbers(count: usize) -> impl Iterator<Item = u64> {
    let next = |last: &u64| Some(last.wrapping_mul(6364136223846793005).wrapping_add(1));
    std::iter::successors(Some(black_box(1)), next)
        .map(|it| it >> 40)
        .take(count)
}

#[test]
fn sort() {
    let mut list = Vec::from_iter(numbers(4_000_000));
    list.sort_unstable();
    assert!(list.is_sorted());
}

#[test]
fn hash_map() {
    let mut counts = HashMap::<u64, u32>::new();
    numbers(4_000_000).for_each(|key| *counts.entry(key % 100_000).or_default() += 1);
    assert_eq!(counts.values().sum::<u32>(), 4_000_000);
}

#[test]
fn tree_of_strings() {
    let tree = BTreeMap::from_iter(numbers(500_000).map(|key| (key.to_string(), key)));
    assert!(tree.iter().all(|(text, key)| text.parse() == Ok(*key)));
}

#[test]
fn matrix_product() {
    const N: usize = 500;
    let (a, mut product) = (Vec::from_iter(numbers(N * N)), vec![0u64; N * N]);
    for (row, column) in (0..N).flat_map(|row| (0..N).map(move |column| (row, column))) {
        product[row * N + column] = (0..N).map(|k| a[row * N + k] * a[k * N + column]).sum();
    }
    assert!(black_box(product)[0] > 0);
}

#[test]
fn atomics_and_arcs() {
    let count = Arc::new(AtomicU64::new(0));
    (0..10_000_000).for_each(|_| _ = black_box(count.clone()).fetch_add(1, SeqCst));
    assert_eq!(count.load(SeqCst), 10_000_000);
}
