From Coq Require Export List NArith Permutation Sorted.
Export ListNotations.

Module Type SPEC.
  Parameter sort : list N -> list N.
  Axiom sort_sorted : forall l, Sorted N.le (sort l).
  Axiom sort_permutation : forall l, Permutation l (sort l).
End SPEC.
