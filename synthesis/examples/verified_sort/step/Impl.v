Require Import Spec.

Fixpoint insert (x : N) (l : list N) : list N :=
  match l with
  | [] => [x]
  | y :: rest => if N.leb x y then x :: l else y :: insert x rest
  end.

Definition sort (l : list N) : list N := fold_right insert [] l.

Lemma insert_sorted : forall x l, Sorted N.le l -> Sorted N.le (insert x l).
Admitted.

Lemma insert_permutation : forall x l, Permutation (x :: l) (insert x l).
Admitted.

Theorem sort_sorted : forall l, Sorted N.le (sort l).
Proof. induction l; simpl; auto using insert_sorted. Qed.

Theorem sort_permutation : forall l, Permutation l (sort l).
Proof. induction l; simpl; [constructor|]. rewrite <- insert_permutation. auto. Qed.
