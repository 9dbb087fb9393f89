Require Import Spec.

Fixpoint insert (x : N) (l : list N) : list N :=
  match l with
  | [] => [x]
  | y :: rest => if N.leb x y then x :: l else y :: insert x rest
  end.

Definition sort (l : list N) : list N := fold_right insert [] l.

Lemma insert_sorted : forall x l, Sorted N.le l -> Sorted N.le (insert x l).
Proof.
  induction 1 as [|y rest Hrest IH Hy]; simpl; [auto|].
  destruct (N.leb_spec x y); [auto|].
  constructor; [assumption|].
  destruct Hy; simpl; [|destruct (N.leb x b)]; constructor; auto using N.lt_le_incl.
Qed.

Lemma insert_permutation : forall x l, Permutation (x :: l) (insert x l).
Proof.
  induction l as [|y rest IH]; simpl; [auto|].
  destruct (N.leb x y); [auto|]. rewrite perm_swap. auto.
Qed.

Theorem sort_sorted : forall l, Sorted N.le (sort l).
Proof. induction l; simpl; auto using insert_sorted. Qed.

Theorem sort_permutation : forall l, Permutation l (sort l).
Proof. induction l; simpl; [constructor|]. rewrite <- insert_permutation. auto. Qed.
