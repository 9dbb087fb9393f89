(* Merge sort, driven by a binary counter: the stack's k-th place is empty, or holds a sorted run of 2^k numbers. *)
Require Import Spec.

Fixpoint merge (a : list N) : list N -> list N :=
  fix with_a (b : list N) : list N :=
    match a, b with
    | [], _ => b
    | _, [] => a
    | x :: a', y :: b' => if N.leb x y then x :: merge a' b else y :: with_a b'
    end.

Fixpoint push (run : list N) (stack : list (list N)) : list (list N) :=
  match stack with
  | [] => [run]
  | [] :: rest => run :: rest
  | top :: rest => [] :: push (merge top run) rest
  end.

Definition runs (l : list N) : list (list N) := fold_right (fun x => push [x]) [] l.

Definition sort (l : list N) : list N := fold_right merge [] (runs l).

Lemma merge_permutation : forall a b, Permutation (a ++ b) (merge a b).
Proof.
  induction a as [|x a IHa]; [destruct b; reflexivity|].
  induction b as [|y b IHb]; [simpl; now rewrite app_nil_r|].
  cbn [merge] in *. destruct (N.leb x y).
  - simpl. auto.
  - rewrite <- IHb. symmetry. apply Permutation_middle.
Qed.

Lemma merge_head : forall z a b, HdRel N.le z a -> HdRel N.le z b -> HdRel N.le z (merge a b).
Proof.
  intros z a b [|x a' Hx] [|y b' Hy]; simpl; auto. destruct (N.leb x y); auto.
Qed.

Lemma merge_sorted : forall a b, Sorted N.le a -> Sorted N.le b -> Sorted N.le (merge a b).
Proof.
  intros a b Ha. revert b.
  induction Ha as [|x a Ha IHa Hx]; [destruct b; auto|].
  induction 1 as [|y b Hb IHb Hy]; [simpl; auto|].
  cbn [merge]. destruct (N.leb_spec x y); constructor.
  - auto.
  - auto using merge_head.
  - exact IHb.
  - apply (merge_head y (x :: a) b); auto using N.lt_le_incl.
Qed.

Lemma push_sorted : forall stack, Forall (Sorted N.le) stack ->
  forall run, Sorted N.le run -> Forall (Sorted N.le) (push run stack).
Proof.
  induction 1 as [|top rest Htop Hrest IH]; intros run Hrun; [simpl; auto|].
  destruct top; cbn [push]; auto using merge_sorted.
Qed.

Lemma push_permutation : forall stack run, Permutation (run ++ concat stack) (concat (push run stack)).
Proof.
  induction stack as [|top rest IH]; intros run; [reflexivity|].
  destruct top as [|x top]; [reflexivity|].
  cbn [push concat]. rewrite app_nil_l, <- IH, <- merge_permutation, app_assoc.
  apply Permutation_app_tail, Permutation_app_comm.
Qed.

Theorem sort_sorted : forall l, Sorted N.le (sort l).
Proof.
  intros l. unfold sort.
  assert (H : Forall (Sorted N.le) (runs l)) by (induction l; simpl; auto using push_sorted).
  induction H; simpl; auto using merge_sorted.
Qed.

Theorem sort_permutation : forall l, Permutation l (sort l).
Proof.
  intros l. unfold sort. transitivity (concat (runs l)).
  - induction l; simpl; [constructor|]. rewrite <- push_permutation. simpl. auto.
  - induction (runs l); simpl; [constructor|]. rewrite <- merge_permutation. auto using Permutation_app_head.
Qed.
