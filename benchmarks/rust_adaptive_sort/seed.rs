// EVOLVE-BLOCK-START
/// A merge sort that takes no notice of any order that is already there.
pub fn adaptive_sort<T: Ord + Clone>(arr: &mut [T]) {
    if arr.len() < 2 {
        return;
    }
    let middle = arr.len() / 2;
    adaptive_sort(&mut arr[..middle]);
    adaptive_sort(&mut arr[middle..]);
    let left = arr[..middle].to_vec();
    let (mut right, mut next) = (middle, 0);
    for item in left {
        while right < arr.len() && arr[right] < item {
            arr.swap(next, right);
            (right, next) = (right + 1, next + 1);
        }
        arr[next] = item;
        next += 1;
    }
}
// EVOLVE-BLOCK-END
