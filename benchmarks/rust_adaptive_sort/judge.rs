// Sorts the arrays on standard input, each of which follows its length, and writes them back in the same form.
use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::io::FromRawFd;

extern "C" {
    fn dup(from: i32) -> i32;
    fn dup2(from: i32, to: i32) -> i32;
}

/// Moves a standard stream out of the sort's reach, or it could read the integers and answer for itself.
fn take(stream: i32) -> File {
    unsafe {
        let moved = File::from_raw_fd(dup(stream));
        dup2(2, stream);
        moved
    }
}

fn main() {
    let standard = std::env::args().len() > 1;
    // Unbuffered, and one array at a time, so that little of the time goes on anything but sorting.
    let (mut input, mut output) = (take(0), take(1));
    let (mut length, mut items) = ([0; 4], Vec::<u32>::new());
    while input.read_exact(&mut length).is_ok() {
        items.resize(u32::from_ne_bytes(length) as usize, 0);
        input.read_exact(bytes(&mut items)).unwrap();
        if standard {
            items.sort_unstable();
        } else {
            sort::run(&mut items);
        }
        output.write_all(&length).unwrap();
        output.write_all(bytes(&mut items)).unwrap();
    }
}

fn bytes(items: &mut [u32]) -> &mut [u8] {
    unsafe { std::slice::from_raw_parts_mut(items.as_mut_ptr().cast(), 4 * items.len()) }
}
