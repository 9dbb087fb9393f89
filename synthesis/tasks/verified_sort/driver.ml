(* Each line of the input is a list of numbers. Prints each list sorted. *)
open BinNums

let rec positive n =
  if n = 1 then Coq_xH else if n land 1 = 0 then Coq_xO (positive (n / 2)) else Coq_xI (positive (n / 2))

let rec of_positive = function Coq_xH -> 1 | Coq_xO p -> 2 * of_positive p | Coq_xI p -> (2 * of_positive p) + 1
let read word = match int_of_string word with 0 -> N0 | n -> Npos (positive n)
let show = function N0 -> "0" | Npos p -> string_of_int (of_positive p)

let () =
  try
    while true do
      let numbers = List.map read (String.split_on_char ' ' (read_line ())) in
      print_endline (String.concat " " (List.map show (Verified.sort numbers)))
    done
  with End_of_file -> ()
