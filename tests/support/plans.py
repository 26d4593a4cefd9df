"""What a scripted model says to the compiler."""

CLEAN = {"findings": []}
"""A second reading that finds nothing."""


def plan(*steps, inputs=(), tail=""):
    """A reply with these steps, each as `[1] Do it. `call``, with any sub-items."""
    head = "".join(f"- {name}\n" for name in inputs)
    items = "".join(f"{n}. {step}\n".replace("\n-", "\n   -") for n, step in enumerate(steps, 1))
    return (f"## Inputs\n{head}\n" if inputs else "") + f"## Steps\n{items}\n{tail}"


def found(kind, problem, sentence=None, step=None):
    return {"findings": [{"kind": kind, "sentence": sentence, "step": step, "problem": problem}]}
