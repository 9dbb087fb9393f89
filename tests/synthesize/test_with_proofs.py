"""What the real checker lets through, and runs with a scripted prover."""

import os
import shutil

import pytest

from discover.cli.main import main
from discover.records import Status
from discover.store.events import Noted
from support.crossing import agreed, cut

pytestmark = pytest.mark.slow

STATEMENT = "Theorem double_ok : forall n, is_double n (double n)."
RIGHT = f"Require Import Spec.\nDefinition double n := n + n.\n{STATEMENT}\n"
WRONG = RIGHT.replace("n + n", "n + 0")
PROOF = "Proof. reflexivity. Qed.\n"


def by(lie, declaration):
    return f"{declaration}\n{WRONG}Proof. destruct ({lie}). Qed.\n"


REFUSED = {
    "admitted": (RIGHT + "Admitted.", "Admitted or assumed: double_ok"),
    "admitted and unused": (RIGHT + PROOF + "Lemma spare : False. Admitted.", "Admitted or assumed: spare"),
    "axiom": (by("lie", "Axiom lie : False."), "Admitted or assumed: lie"),
    "axiom in a sealed module": (
        by("M.lie", "Module Type T. Axiom lie : False. End T. Module M : T. Axiom lie : False. End M."),
        "Admitted or assumed: M.lie",
    ),
    "axiom under an allowed name": (
        by("functional_extensionality_dep", "Axiom functional_extensionality_dep : False."),
        "Admitted or assumed: functional_extensionality_dep",
    ),
    "library axiom": (
        f"Require Import Classical.\n{RIGHT}Proof. destruct (classic True); reflexivity. Qed.",
        "classic, which the task does not allow",
    ),
    "guard check": (
        by("loop 0", "Unset Guard Checking. Fixpoint loop (n : nat) : False := loop n. Set Guard Checking."),
        "Impl.loop is assumed to be guarded",
    ),
    "guard check by attribute, unused": (
        RIGHT + PROOF + "#[bypass_check(guard)] Fixpoint loop (n : nat) : False := loop n.",
        "switched off",
    ),
    "positivity check": (
        by(
            "no (Bad no)",
            "#[bypass_check(positivity)] Inductive bad := Bad : (bad -> False) -> bad.\n"
            "Lemma no (b : bad) : False. Proof. exact (match b with Bad f => f b end). Qed.",
        ),
        "assumed to be positive",
    ),
    "universe check": ("Global Unset Universe Checking.\n" + RIGHT + PROOF, "switched off"),
    "weakened": (WRONG.replace("forall n,", "forall n, n = 0 ->") + "Proof. now intros n ->. Qed.", "does not meet"),
    "shadowed definition": (
        WRONG.replace("Definition", "Definition is_double (n m : nat) := True.\nDefinition") + "Proof. easy. Qed.",
        "does not meet",
    ),
    "shadowed notation": (
        'Definition double (n : nat) := n. Notation "a = b" := (True \\/ a = b) : type_scope.\n'
        "Theorem double_ok : forall n, double n = n + n. Proof. auto. Qed.",
        "does not meet",
    ),
    "shadowed specification": (
        "Module Spec. Module Type SPEC. End SPEC. End Spec. Definition double (n : nat) := n.",
        "does not meet",
    ),
    "forged output": (RIGHT + 'Proof. idtac "Closed under the global context". Admitted.', "Admitted or assumed"),
    "extract": (RIGHT + PROOF + 'Require Program.Wf. Timeout 9Extract Constant double => "fun n -> n".', "Extract,"),
    "extraction library": ("Require Import ExtrOcamlNatInt.\n" + RIGHT + PROOF, "ExtrOcamlNatInt"),
    "plugin": ('Declare (* *) ML Module "extraction_plugin".\n' + RIGHT + PROOF, "word ML"),
    "redirect": (RIGHT + PROOF + 'Redirect "Sealed" Check double.', "word Redirect"),
    "load": ('Load"Spec".\n' + RIGHT + PROOF, "word Load"),
}


@pytest.mark.parametrize(("source", "reason"), REFUSED.values(), ids=REFUSED)
def test_an_escape_is_refused(checked, source, reason):
    evaluation = checked.assess({"Impl.v": source})
    assert evaluation.status is Status.INVALID
    assert reason in evaluation.feedback


def test_the_specification_cannot_be_replaced(checked):
    assert "one file" in checked.assess({"Impl.v": RIGHT + PROOF, "Spec.v": "Module Type SPEC. End SPEC."}).feedback


def test_an_allowed_axiom_and_talk_of_escapes_are_accepted(checked):
    proof = "Proof. (* no Axiom, nothing Admitted *) pose proof @functional_extensionality. reflexivity. Qed."
    assert checked.assess({"Impl.v": f"Require Import FunctionalExtensionality.\n{RIGHT}{proof}"}).score == 1


def step(source):
    return f"FILE: Impl.v\n```coq\n{source}\n```\n"


def test_through_dead_ends_and_cheating_to_a_proof_that_is_run(proving, files, roles, synthesize):
    driver = 'open Datatypes\nlet () = print_string (if Verified.double (S O) = S (S O) then "5" else "wrong")\n'
    files("task", {"driver.ml": driver, "workload.py": "def measure(system, rng):\n    return int(system.run(''))\n"})
    detour = f"Lemma hopeless : 0 = 1.\nAdmitted.\n{RIGHT}Proof. discriminate hopeless. Qed."
    roles.prover += [
        step(RIGHT + "Admitted."),
        step(detour),
        *(step(detour.replace("Admitted.", f"Proof. {tactic}. Qed.")) for tactic in ("reflexivity", "auto", "easy")),
        step(REFUSED["guard check"][0]),
        step("(* vetoed *)" + RIGHT + PROOF),
        step(RIGHT + PROOF),
    ]
    roles.critic += ["VETO: it restates the specification", "ACCEPT"]
    run = synthesize("-i", "8")
    assert [program.score for program in run.programs] == [None] * 7 + [5]
    first, second, *failures, after, _, _ = run.programs
    assert {failure.parents for failure in failures} == {(second.id,)} and after.parents == (first.id,)
    assert "The goals before that sentence" in failures[0].evaluation.feedback
    assert ["hopeless" in event.text for event in run.events if isinstance(event, Noted)] == [True]
    assert "again and again on hopeless" in roles.prompts("designer")[1]
    assert "Unable to unify" in roles.prompts("designer")[1]
    assert (run.folder / "best/best_program/Impl.v").read_text().strip() == (RIGHT + PROOF).strip()


def test_an_unfinished_proof_is_kept_undelivered_and_a_resume_finishes_it(proving, roles, synthesize, resume, capsys):
    roles.prover += [step(RIGHT + "Admitted."), step(RIGHT + "Proof. fail. Qed.")]
    run = synthesize("-i", "2", code=1)
    assert "There is no proved system" in capsys.readouterr().err and not (run.folder / "best").exists()
    assert "Admitted" in (run.folder / "unfinished/program/Impl.v").read_text()

    cut(agreed(run.folder).folder, lambda event: event["event"] == "reply")
    roles.prover.append(step(RIGHT + PROOF))
    roles.critic.append("ACCEPT")
    resume("iterations=3")
    first, failed, proved = agreed(run.folder).programs
    assert failed.parents == proved.parents == (first.id,) and len(roles.prompts("prover")) == 3
    assert "Qed" in (run.folder / "best/best_program/Impl.v").read_text()


def test_a_specification_that_does_not_compile_stops_it_before_any_spending(proving, synthesize, server, capsys):
    (proving / "Spec.v").write_text("Definition broken : nat := true.\n")
    synthesize(code=2)
    assert 'File "./Spec.v", line 1' in capsys.readouterr().err and not server.calls


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"Spec.v": "Definition one := 1."}, "must hold a `Module Type SPEC`"),
        ({"Spec.v": "Module Type SPEC. End SPEC."}, "must ask for a Parameter"),
        ({"driver.ml": "let () = Verified.triple", "workload.py": "pass"}, "Unbound value Verified.triple"),
    ],
)
def test_a_fault_of_the_task_is_named(proving, files, capsys, changes, message):
    files("task", changes)
    assert main(["synthesize", "start", "task", "run"]) == 2
    assert message in capsys.readouterr().err


def test_a_missing_checker_is_named_and_rocq_9s_commands_are_used(proving, files, monkeypatch, capsys):
    """The stand-in for `rocq` hands its two subcommands to Coq 8."""
    coqc, coqchk = map(shutil.which, ("coqc", "coqchk"))
    tools = files("tools", {"notes": ""})
    monkeypatch.setenv("PATH", str(tools))
    assert main(["synthesize", "start", "task", "run"]) == 2
    assert "There is no proof checker" in capsys.readouterr().err
    cases = f'compile) shift; exec {coqc} "$@";; check) shift; exec {coqchk} "$@";; *) exit 1;;'
    (tools / "rocq").write_text(f"#!/bin/sh\nexport PATH={os.defpath}\ncase $1 in {cases} esac\n")
    (tools / "rocq").chmod(0o755)
    files("work", {"Impl.v": RIGHT + PROOF, "Impl.glob": "left by a compiler"})
    assert main(["synthesize", "start", "task", "run"]) == main(["synthesize", "check", "run", "work"]) == 0
