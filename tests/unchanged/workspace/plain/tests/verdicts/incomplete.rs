use std::ffi::c_void;
use std::io::{Read, Write};

#[test]
fn a_thread_of_the_c_library() {
    extern "C" fn work(_: *mut c_void) -> *mut c_void {
        std::ptr::null_mut()
    }
    let mut thread = 0;
    unsafe {
        libc::pthread_create(&mut thread, std::ptr::null(), work, std::ptr::null_mut());
        assert_eq!(libc::pthread_join(thread, std::ptr::null_mut()), 0);
    }
}

#[test]
fn a_read_that_blocks() {
    let (mut reader, mut writer) = std::io::pipe().unwrap();
    let write = move || writer.write_all(b"x").unwrap();
    crate::both(write, || reader.read_exact(&mut [0]).unwrap());
}

#[test]
fn an_execution_that_does_not_fit() {
    let mut list = vec![0u64; 1 << 10];
    loop {
        std::hint::black_box(&mut list)
            .iter_mut()
            .for_each(|it| *it += 1);
    }
}
